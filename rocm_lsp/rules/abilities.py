"""What AMD GPUs have too, and a test that was written for NVIDIA may turn on or off."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rocm_lsp.knowledge.entries import Gpu, Verdict
from rocm_lsp.rules.arms import Branch
from rocm_lsp.rules.context import is_spelled_out
from rocm_lsp.rules.evidence import values_of
from rocm_lsp.semantics.domain.events import Call, Event, Failure, Import, Use
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Const, Ref
from rocm_lsp.semantics.domain.worlds import Mask, Worlds, union
from rocm_lsp.semantics.index.purposes import SHOWS_TEXT

_PLAIN = (".to", ".bfloat16", ".half", "int", "bool", "torch._scaled_mm")


class Ability(NamedTuple):
    name: str
    signs: tuple[str, ...]
    """The qualified names, calls and strings by which code asks for it."""
    is_on: Callable[[Gpu], bool] = lambda _: True

    def having(self, worlds: Worlds) -> Mask:
        return union(mask for gpu, mask in worlds.by_gpu.items() if self.is_on(gpu))

    def using(self, events: Iterable[Event]) -> Mask:
        worlds = 0
        for event in events:
            name = f"{event.callee}()" if isinstance(event, Call) else ""
            name = event.entry.name if isinstance(event, Use) else name
            worlds |= event.reach if name in self.signs else 0
            for value in values_of(event):
                for mask, atom in value.alternatives:
                    text = atom.value if isinstance(atom, Const) else None
                    if (atom.name if isinstance(atom, Ref) else text) in self.signs:
                        worlds |= event.reach & mask
        return worlds


BFLOAT16 = Ability(
    "bfloat16",
    (
        "torch.bfloat16",
        "torch.cuda.is_bf16_supported",
        ".bfloat16()",
        "bfloat16",
        "bf16",
        "bf16-mixed",
    ),
    lambda gpu: gpu.bf16,
)
FP8 = Ability(
    "fp8",
    ("torch._scaled_mm", "torch.float8_e4m3fn", "torch.float8_e5m2", "fp8", "float8"),
    lambda gpu: gpu.fp8 != "none",
)
MX = Ability("MX scaling", ("torch.float8_e8m0fnu",), lambda gpu: gpu.mx)
TF32 = Ability(
    "TF32",
    (
        *("torch.set_float32_matmul_precision", "torch.backends.cudnn.allow_tf32"),
        *("torch.backends.cuda.matmul.allow_tf32", "torch.backends.cuda.matmul.fp32_precision"),
    ),
    lambda gpu: gpu.tf32,
)
FLASH_ATTENTION = Ability(
    "flash attention",
    ("torch.nn.attention.SDPBackend.FLASH_ATTENTION", "torch.backends.cuda.enable_flash_sdp"),
    lambda gpu: gpu.fused_attention == "yes",
)
_GROUPED = ("torch._grouped_mm", "torch.nn.functional.grouped_mm")
GROUPED_PRODUCT = Ability("a grouped product", (*_GROUPED, *(f"{name}()" for name in _GROUPED)))
"""ROCm falls back on a loop of plain products: see torch's `native/cuda/GroupedBlas.cpp`."""
MIXED_PRECISION = Ability(
    "mixed precision",
    (
        *("torch.autocast()", "torch.amp.autocast()", "torch.amp.GradScaler()"),
        *("torch.cuda.amp.autocast()", "torch.cuda.amp.GradScaler()"),
    ),
)
COLLECTIVES = Ability('the `"nccl"` backend', ("nccl",))


def withheld(branch: Branch, worlds: Mask, *abilities: Ability) -> tuple[Ability, Mask] | None:
    """What the other arm gives NVIDIA, and those of the worlds that have it and go without."""
    known, events = branch.context.worlds, branch.events
    for ability in abilities:
        using = ability.using(events)
        if using & known.nvidia and (without := worlds & ability.having(known) & ~using):
            # Beside code that is out of sight, the test may be there for that code.
            return (ability, without) if is_portable(branch.other.events) else None
    return None


def is_portable(events: Iterable[Event]) -> bool:
    """Whether all that is done is known to run on ROCm."""
    for event in events:
        if isinstance(event, Import | Failure):
            return False
        if isinstance(event, Call) and not (shows_text(event) or is_spelled_out(event)):
            entry = api(event.callee)
            works = entry and entry.verdict in (Verdict.WORKS, Verdict.DEPRECATED)
            if not works and event.callee not in _PLAIN:
                return False
    return True


def shows_text(call: Call) -> bool:
    return SHOWS_TEXT.fullmatch(call.callee.rpartition(".")[2]) is not None
