"""ROC75x: parts of PyTorch and Triton that raise or change meaning on ROCm."""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.distributed import ask_if_available
from rocm_lsp.rules.fixes.error_text import match_shared_part
from rocm_lsp.semantics.events import Call, Comparison, Failure, Use
from rocm_lsp.semantics.facts import api, failing_worlds
from rocm_lsp.semantics.tensors import fp8_dtype
from rocm_lsp.semantics.values import Const, Ref, Seq
from rocm_lsp.semantics.worlds import union

_CUDNN_ATTENTION = "torch.nn.attention.SDPBackend.CUDNN_ATTENTION"
_OTHER_ATTENTION = ("enable_flash", "enable_math", "enable_mem_efficient")
_AMD_MESSAGE = re.compile(r"(?:hip|roc)(?:blas|error|m error)")


@rule("ROC751", "unavailable-api", Verdict.BREAKS, Failure)
def unavailable_api(context: Context, failure: Failure) -> Iterator[Report]:
    """A function or device property raises on ROCm.

    The message says what to use instead, and names the torch releases if only some are hit.

    ```python
    limit = torch.cuda.get_device_properties(0).shared_memory_per_block_optin
    ```
    """
    entry = failure.cause
    if (
        entry
        and entry.rule == "unavailable-api"
        and failure.exception in (entry.raises, "ImportError")
    ):
        if context.fatal(failure) & failing_worlds(entry, context.worlds):
            yield Report(entry.message, entry, once=(entry.name, context.block))


def _called_on_target(context: Context, use: Use, name: str) -> Iterator[Report]:
    if use.entry.rule == name and context.targets(use) and not context.is_amd_arm(use):
        if not use.through_variable and not context.mentions(r"(?<![a-z])(?:hip|rocm)"):
            yield Report(use.entry.message, use.entry, once=(use.entry.name, context.block))


@rule("ROC752", "changed-meaning", Verdict.DIFFERS, Use)
def changed_meaning(context: Context, use: Use) -> Iterator[Report]:
    """A call runs on ROCm but gives something else, such as watts in place of milliwatts.

    ```python
    watts = torch.cuda.power_draw() / 1000
    ```
    """
    return _called_on_target(context, use, "changed-meaning")


@rule("ROC753", "ignored-api", Verdict.ADVICE, Use)
def ignored_api(context: Context, use: Use) -> Iterator[Report]:
    """A call or a switch has no effect on ROCm.

    ```python
    torch.cuda.profiler.start()
    ```
    """
    return _called_on_target(context, use, "ignored-api")


@rule("ROC754", "cudnn-only-attention", Verdict.BREAKS, Call)
def cudnn_only_attention(context: Context, call: Call) -> Iterator[Report]:
    """cuDNN is the only attention backend allowed, and ROCm never has it.

    ```python
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        out = scaled_dot_product_attention(q, k, v)
    ```

    Beside other backends it is harmless.
    """
    entry = api(_CUDNN_ATTENTION)
    if not entry or not call.callee.endswith(("sdpa_kernel", "sdp_kernel")):
        return
    targets = context.unprotected(call, "RuntimeError")
    switches = [call.argument(index, name) for index, name in enumerate(_OTHER_ATTENTION)]
    only = all(switch and switch.value.only(targets) == Const(False) for switch in switches)
    if backends := call.argument(0, "backends"):
        for atom in backends.value.atoms(targets):
            is_list = isinstance(atom, Seq) and atom.exact and atom.items
            allowed = (
                [a for i in atom.items for a in i.atoms(targets)]
                if isinstance(atom, Seq) and is_list
                else [atom]
            )
            only |= all(isinstance(a, Ref) and api(a.name) is entry for a in allowed)
    if targets and only and not _has_fallback(context, call):
        yield Report(entry.message, entry)


def _has_fallback(context: Context, choice: Call) -> bool:
    """The attention is what raises, so a handler may also stand inside the `with`."""
    attention = [
        call
        for call in context.events(Call)
        if call.function is choice.function and call.callee.endswith("scaled_dot_product_attention")
    ]
    if attention and not any(context.unprotected(call, "RuntimeError") for call in attention):
        return True
    return context.mentions("can_use_cudnn")


@rule("ROC755", "fp8-matmul", Verdict.BREAKS, Call)
def fp8_matmul(context: Context, call: Call) -> Iterator[Report]:
    """An fp8 matrix product runs on a GPU that has no fp8, or the other flavour of it.

    gfx942 multiplies the `fnuz` types, while gfx950 and later use NVIDIA's. Older GPUs have
    neither. Set `gpus` to the ones that you run on. A product whose error is handled is not
    reported.

    ```python
    y = torch._scaled_mm(a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).t(), one, one)
    ```

    There is no fix: the flavours have different ranges, so the scales must change with the type.
    """
    entry = api(call.callee)
    if not entry or entry.name != "torch._scaled_mm":
        return
    targets = context.unprotected(call, "RuntimeError")

    def having(flavour: str) -> int:
        return targets & union(m for gpu, m in context.worlds.by_gpu.items() if gpu.fp8 == flavour)

    for mask, atom in (each for arg in call.arguments[:2] for each in arg.value.alternatives):
        if dtype := fp8_dtype(atom):
            is_fnuz = dtype.endswith("fnuz")
            right = dtype.removesuffix("fnuz") if is_fnuz else f"{dtype}fnuz".replace("fnfn", "fn")
            right += "fn" * right.endswith("e4m3")
            if worlds := mask & having("ocp" if is_fnuz else "fnuz"):
                message = (
                    f"The GPU multiplies `{right}`, not `{dtype}`. Choose the type from "
                    "`gcnArchName`."
                )
                yield Report(message, entry, worlds=worlds)
                return
    if worlds := having("none"):
        message = (
            "There is no fp8 matrix product, so this raises. Test `gcnArchName` first, or set "
            "`gpus`."
        )
        yield Report(message, entry, worlds=worlds)


@rule("ROC756", "nvidia-error-text", Verdict.DIFFERS, Comparison)
def nvidia_error_text(context: Context, event: Comparison) -> Iterator[Report]:
    """An error is recognised by NVIDIA's wording, which ROCm does not use.

    A retry or a fallback that depends on the match never happens. It is not reported if ROCm's
    wording, or a part that both share, is matched too.

    ```python
    except RuntimeError as error:
        if "CUDA out of memory" not in str(error):
            raise
    ```

    The fix matches the shared part. For "out of memory" it is unsafe, since other errors have
    those words too.
    """
    for value in event.operands():
        for mask, text, atom in value.all_strings(event.reach & context.worlds.amd):
            if atom.sample or not (found := _error_text(text)):
                continue
            entry, is_nvidias = found
            if is_nvidias and context.is_amd_arm(event):
                continue
            missing = failing_worlds(entry, context.worlds)
            worlds = mask & context.targets(event)
            worlds &= missing if is_nvidias else ~missing & context.worlds.dated
            is_own_text = event.operator in ("==", "!=") or context.enclosing(
                event.node, cst.Assert
            )
            if worlds and not is_own_text and not _also_matches(context, text, entry, is_nvidias):
                message = entry.message
                if not is_nvidias:
                    message = (
                        f"From torch 2.11 ROCm says `{entry.name}`, so this match misses. Accept "
                        "both wordings."
                    )
                node = context.literal_or(atom, event.node)
                fixes = partial(match_shared_part, context, event, atom)
                yield Report(message, entry, node, causes=written_at(atom), fixes=fixes)


def _error_text(text: str) -> tuple[Entry, bool] | None:
    """The entry whose wording the text has, and whether that is NVIDIA's and not ROCm's."""
    lowered = text.lower()
    entries = sorted(catalogue().names(Kind.ERROR_TEXT).values(), key=lambda e: bool(e.fixed_in))
    for entry in entries:
        if entry.name.lower() in lowered:
            return entry, True
        if entry.fixed_in and entry.replacement.lower() in lowered:
            return entry, False
    return None


def _also_matches(context: Context, text: str, entry: Entry, is_nvidias: bool) -> bool:
    old, new = (entry.name, entry.replacement) if is_nvidias else (entry.replacement, entry.name)
    there = text.lower().replace(old.lower(), new.lower())
    values = (value for event in context.events(Comparison) for value in event.operands())
    others = {other.lower() for value in values for _, other, _ in value.all_strings()}
    if any(len(other) > 5 and (other in there or new.lower() in other) for other in others):
        return True
    # Beside other AMD messages than torch's, it is the text of some other program.
    if any(_AMD_MESSAGE.match(other) and not _error_text(other) for other in others):
        return True
    return "memory" in there and context.mentions("outofmemoryerror")


@rule("ROC757", "distributed-on-windows", Verdict.BREAKS, Failure)
def distributed_on_windows(context: Context, failure: Failure) -> Iterator[Report]:
    """`torch.distributed` is used without a test, but ROCm wheels for Windows may lack it.

    This is reported only if `platforms` has `windows`, and once for a function.

    ```python
    rank = dist.get_rank() if dist.is_initialized() else 0
    ```

    For `is_initialized()`, the fix tests `is_available()` first.
    """
    entry = failure.cause
    if entry and entry.kind is Kind.API and entry.fails_on == "windows" and context.fatal(failure):
        fixes = partial(ask_if_available, context, failure.node)
        yield Report(entry.message, entry, fixes=fixes, once=(context.block, failure.function))
