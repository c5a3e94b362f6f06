"""ROC75x: parts of PyTorch and Triton that raise or change meaning on ROCm."""

from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import knows_rocm, uses
from rocm_lsp.rules.outcomes import here_or_in_callers
from rocm_lsp.semantics.domain.events import Call, Failure, Use
from rocm_lsp.semantics.domain.facts import api, failing_worlds
from rocm_lsp.semantics.domain.values import Const, Ref, Seq

_CUDNN_ATTENTION = "torch.nn.attention.SDPBackend.CUDNN_ATTENTION"
_OTHER_ATTENTION = ("enable_flash", "enable_math", "enable_mem_efficient")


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
            is_library = entry.name.endswith("*")  # One import mends all the calls of a file.
            yield Report(entry.message, entry, once=(entry.name, is_library or context.block))


def _called_on_target(context: Context, use: Use, name: str) -> Iterator[Report]:
    if use.entry.rule != name or not context.targets(use) & failing_worlds(
        use.entry, context.worlds
    ):
        return
    if not context.is_amd_arm(use):
        if not use.through_variable and not here_or_in_callers(context, knows_rocm):
            yield Report(use.entry.message, use.entry, once=(use.entry.name, context.block))


@rule("ROC752", "changed-meaning", Verdict.DIFFERS, Use)
def changed_meaning(context: Context, use: Use) -> Iterator[Report]:
    """A call runs on ROCm but gives something else, such as watts in place of milliwatts.

    ```python
    watts = torch.cuda.power_draw() / 1000
    ```

    What a later torch has mended is not reported once `min-torch` has reached that release.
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

    Beside other backends it is harmless. Add them on ROCm only, since NVIDIA could then choose one
    of them over cuDNN.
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
        call for call in context.events(Call) if call.function is choice.function and _attends(call)
    ]
    if attention and not any(context.unprotected(call, "RuntimeError") for call in attention):
        return True
    return uses(context, "torch.backends.cuda.can_use_cudnn_attention")


def _attends(call: Call) -> bool:
    """Itself, or as a function of the project."""
    calls = Context(call.target.module, call.target.block).events(Call) if call.target else [call]
    return any(each.callee.endswith("scaled_dot_product_attention") for each in calls)
