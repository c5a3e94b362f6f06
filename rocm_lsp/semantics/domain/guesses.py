"""What to assume about a vendor test that cannot be followed. A guess can only silence a rule."""

import ast
import re
import sys
from functools import lru_cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.semantics.domain.facts import is_absent, module_entry, on_target
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Axes, Axis, Value, unknown
from rocm_lsp.text.patterns import regex

NVIDIA_PRODUCT = regex(
    r"(?<![a-z0-9])(?:nvidia|geforce|tesla|quadro|titan|[rg]tx|jetson|tegra|dgx|volta|turing|ampere"
    r"|hopper|blackwell|sm_?\d\d+[a-z]?|[pv]100|t4|l4|l20|l40s?|a10g?|a[348]0|[ah][18]00|a[456]000"
    r"|h20|g?h200|g?b[123]00|gb10)(?![a-z0-9])"
)
_AMD = regex(r"(?<![a-z0-9])(?:amd(?:gpu)?(?![a-z0-9])|hip(?![a-z])|rocm)")
AMD_PRODUCT = regex(r"(?<![a-z])(?:gfx|mi\d{2,3}|[cr]dna|radeon|instinct|aiter|fnuz)")
_OTHER_VENDOR = regex(
    r"(?<![a-z0-9])(?:xpu|npu|musa|mlu|hpu|mps|tpu|xla|ascend|habana|neuron|sdaa|dipu)(?![a-z0-9])"
)
_CUDA = regex(r"(?<![a-z])(?:cuda|cudnn|cublas|nvml|nvlink|nvcc|nv)(?![a-z])")
_NVIDIAS_FEATURE = regex(r"(?<![a-z0-9])(?:tf32|tma|wgmma|pdl|nvfp4)(?![a-z0-9])")
_PRESENCE = regex(r"(?:^|_)(?:has|have|available|installed|found|present)(?:_|$)")
_ALWAYS_THERE = regex(r"cuda|gpu|torch|triton|accelerator|device|fp8|bf16|dist|is_available$")
_QUESTION = regex(r"^(?:is|on|can|supports?|check|requires?)_|_(?:supported|enabled)$")
_TORCH_RELEASE = regex(
    r"(?:^|_)(?:py)?torch_?(?:v?\d|ver|release|ge|gte?|lte?|le|greater|less|at_)"
)
_HAS_TORCH = regex(r"(?:is_)?(?:py)?torch_(?:available|installed)|(?:has|have)_(?:py)?torch")
_BARE_FLAGS = ("rocm", "hip", "amd", "jetson", "nvidia")
_ANY_QUESTION = regex(r"^(?:is|has|on)_|_available$")
_NOT_WORTH_READING = frozenset(["", "torch", "triton", "jax", "numpy", *sys.stdlib_module_names])
_WORD_BREAK = regex(r"(?<=[a-z])(?=[A-Z])")


def by_name(frame: Frame, node: ast.AST, name: str, called: bool) -> Value | None:
    """For a flag or a helper whose definition is out of sight or tells nothing."""
    answer = _reading(name, called)
    if isinstance(answer, bool):
        return assume(frame, node, name, answer)
    return unknown(answer) if answer else None


@lru_cache(16384)
def is_telling(name: str, called: bool) -> bool:
    return _reading(name, called) is not Axis.NONE


def may_be_vendor_test(name: str, called: bool) -> bool:
    """Whether an outside name is worth looking up in the installed packages."""
    if not is_unread(name):
        return False
    is_question = called and _ANY_QUESTION.search(name.rpartition(".")[2]) is not None
    return is_question or is_telling(name, called)


def asks_presence(name: str) -> bool:
    return _PRESENCE.search(name.lower()) is not None


def asks_for_optional_package(name: str) -> bool:
    """And not for a GPU, for what torch brings along, or for a feature of either."""
    return asks_presence(name) and not _ALWAYS_THERE.search(name.lower())


def is_unread(name: str) -> bool:
    """Whether it is in a package of which neither the catalogue nor Python's manual speaks."""
    return name.partition(".")[0] not in _NOT_WORTH_READING


def reading_of_text(text: str) -> bool | None:
    """Whether an unknown string on the target probably is, or holds, this text."""
    lowered = text.lower()
    if len(text) > 40:
        return None
    if (
        NVIDIA_PRODUCT.search(lowered)
        or lowered in ("pcie", "sxm", "nvl")
        or lowered.startswith(("+cu", "sm_", "compute_"))
        or is_other_vendor(text)
    ):
        return False
    return True if _AMD.search(lowered) else None


def mentions_amd(text: str) -> bool:
    lowered = text.lower()
    return any(each in lowered for each in _BARE_FLAGS[:3]) and _AMD.search(lowered) is not None


def mentions_vendor(text: str) -> bool:
    return any(mark.search(text.lower()) for mark in (NVIDIA_PRODUCT, _AMD, AMD_PRODUCT, _CUDA))


@lru_cache(4096)
def names_vendor_thing(text: str) -> bool:
    """Whether a call that is given this text probably looks for a vendor's package or device."""
    lowered = text.lower()
    if lowered.startswith(("/dev/", "/proc/", "/sys/", "/etc/", "/usr/", "/opt/")):
        return "kfd" in lowered or "nvidia" in lowered or mentions_vendor(text)
    name = re.split(r"[<>=!~ ]", lowered, maxsplit=1)[0]
    entry = catalogue().get(Kind.DISTRIBUTION, name) or catalogue().get(Kind.TOOL, name)
    return (entry is not None and entry.verdict is Verdict.BREAKS) or is_absent(module_entry(name))


def is_requirement(decorator: str) -> bool:
    """Whether a decorator's name says that it keeps the function from the target."""
    name = decorator.rpartition(".")[2].lower()
    if not re.match(r"_?(?:requires?|needs?|skip|only)_", name):
        return False
    return mentions_vendor(name.replace("cuda", "")) or _names_package(name)


def is_other_vendor(name: str) -> bool:
    return _OTHER_VENDOR.search(name.lower()) is not None


def assume(frame: Frame, node: ast.AST, name: str, on_amd: object) -> Value:
    return on_target(frame, node, f"guess {name}", on_amd, assumed=True)


@lru_cache(8192)
def _reading(dotted: str, called: bool) -> bool | Axes:
    owner, _, name = dotted.rpartition(".")
    words = _WORD_BREAK.sub("_", name).lower().strip("_")
    if _TORCH_RELEASE.search(words):
        return Axis.RELEASE
    if _HAS_TORCH.fullmatch(words):
        return True
    if words == "platform_version":
        return Axis.VENDOR  # JAX's starts with "cuda" or "rocm".
    if not (asks_presence(words) or _QUESTION.search(words) or words in _BARE_FLAGS):
        return Axis.NONE
    if words == "is_available":
        words = owner.rpartition(".")[2].lower()
    signs = [
        bool(NVIDIA_PRODUCT.search(words) or _OTHER_VENDOR.search(words)),
        bool(_AMD.search(words)),
        # `tensor.is_cuda` and `args.cuda_enabled` only ask whether there is a GPU.
        bool(AMD_PRODUCT.search(words) or (_CUDA.search(words) and (called or owner))),
    ]
    if signs == [True, False, False] or signs == [False, True, False]:
        return Axis.VENDOR if re.search(r"(?:^|_)no[tn]?_", words) else signs[1]
    if _NVIDIAS_FEATURE.search(words) and (asks_presence(words) or "support" in words):
        return Axis.VENDOR
    if any(signs) or ((asks_presence(words) or called) and _names_package(words)):
        return Axis.VENDOR
    return Axis.NONE


def _names_package(words: str) -> bool:
    squeezed = words.replace("_", "")
    absent = (name for name, entry in catalogue().names(Kind.MODULE).items() if is_absent(entry))
    if re.search(r"(?:^|_)(?:trt|trtllm|te|dali|fa[234]?|flash)(?:_|$)", words):
        return True
    return any(re.sub(r"[._]", "", name.lower()) in squeezed for name in absent)
