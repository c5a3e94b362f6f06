"""ROC75x: parts of PyTorch and Triton that raise or change meaning on ROCm."""

import ast
from collections.abc import Iterator

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.rules.abilities import BFLOAT16
from rocm_lsp.rules.arguments import catalogued_arguments
from rocm_lsp.rules.comparisons import PROPERTIES
from rocm_lsp.rules.context import NAMED_HERE, Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import (
    blocks_with,
    file_imports,
    in_project,
    knows_rocm,
    of_release,
    uses,
)
from rocm_lsp.rules.outcomes import here_or_in_callers
from rocm_lsp.rules.surroundings import named, reads_of
from rocm_lsp.semantics.domain.events import Call, Failure, Literal, Use
from rocm_lsp.semantics.domain.facts import failing_worlds
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.syntax.nodes import dotted_name, last_name
from rocm_lsp.text.patterns import regex

_BF16_TEST = "torch.cuda.is_bf16_supported"
_HIP_CALL = regex(r"hip[A-Z]")
_TAKES_KEY = ("get", "startswith", "contains", "isin", "eq", "count", "index")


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
        if worlds := context.fatal(failure) & failing_worlds(entry, context.worlds):
            is_library = ".libdevice." in entry.name  # One change mends all the calls of a file.
            verdict = of_release(context, worlds, entry.verdict) if entry.mild_when_old else None
            once = (entry.name, is_library or context.block)
            causes = [(failure.named_at, NAMED_HERE)] if failure.named_at else []
            yield Report(entry.message, entry, verdict=verdict, causes=causes, once=once)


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


@rule("ROC758", "unavailable-option", Verdict.BREAKS, Call)
def unavailable_option(context: Context, call: Call) -> Iterator[Report]:
    """A call is given a backend, a kernel or a type that ROCm lacks.

    This covers hub kernels with no ROCm build, JAX's `"cudnn"` and `"cuda"`, xFormers' NVIDIA
    operators and Triton's `float8e4b15`. An option that works, but only with another build or more
    slowly than it should, is advice that names the switch. Each is one finding for a file.

    ```python
    model = AutoModel.from_pretrained(name, attn_implementation="kernels-community/flash-attn3")
    ```
    """
    for argument, mask, atom, entry in catalogued_arguments(call):
        if entry.verdict is Verdict.WORKS or not mask & context.worlds.amd:
            continue
        if entry.beside and not any(each.callee == entry.beside for each in context.events(Call)):
            continue
        worlds = context.unprotected(call, entry.raises) if entry.raises else context.targets(call)
        worlds &= mask & failing_worlds(entry, context.worlds)
        if not worlds or (not entry.verdict.is_problem and context.is_amd_arm(call)):
            continue
        if not (entry.unless and in_project(context, entry.unless)):
            node = call.node if call.in_helper else argument.node
            causes = written_at(atom) if isinstance(atom, Const) else []
            marked = context.literal_or(atom, node) if isinstance(atom, Const) else node
            yield Report(entry.message, entry, marked, worlds, entry.verdict, causes, once=entry)


@rule("ROC760", "bfloat16-claimed", Verdict.DIFFERS, Use)
def bfloat16_claimed(context: Context, use: Use) -> Iterator[Report]:
    """`is_bf16_supported()` is asked on a GPU without bfloat16, and says yes all the same.

    It is reported only if `gpus` names such a GPU. bfloat16 is then emulated, and a Triton product
    in it can end the process.

    ```python
    dtype = torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float16
    ```

    On ROCm, also rule out a `gcnArchName` that starts with `gfx10`.
    """
    if use.entry.name != _BF16_TEST or not use.call or not context.worlds.are_chosen:
        return
    worlds = context.targets(use) & ~BFLOAT16.having(context.worlds)
    if worlds and not uses(context, f"{PROPERTIES}.gcnArchName"):
        message = (
            "`is_bf16_supported()` is true on ROCm although the GPU has no bfloat16. "
            "Rule that GPU out by `gcnArchName`."
        )
        yield Report(message, use.entry, worlds=worlds, once=context.block)


@rule("ROC761", "cuda-trace-name", Verdict.DIFFERS, Literal)
def cuda_trace_name(context: Context, event: Literal) -> Iterator[Report]:
    """A profiler's trace is searched for a CUDA runtime call, which has HIP's name on ROCm.

    It is not reported if the file has a HIP name too, or loads libraries through `ctypes`.

    ```python
    launches = [event for event in events if event.name == "cudaLaunchKernel"]
    ```
    """
    for _, text, _ in event.value.strings():
        entry = catalogue().get(Kind.TRACE_NAME, text)
        if not entry or not _is_looked_up(context, event.node) or not context.targets(event):
            continue
        names = (name for each in blocks_with(context, "hip") for name in named(each))
        if not any(map(_HIP_CALL.match, names)) and not file_imports(context, "ctypes"):
            yield Report(entry.message, entry, once=entry)


def _is_looked_up(context: Context, node: ast.AST) -> bool:
    while isinstance(up := context.parent(node), ast.List | ast.Tuple | ast.Set):
        node = up
    if call := context.call_taking(node):
        return last_name(call.func) in _TAKES_KEY
    if isinstance(up, ast.Assign) and (name := dotted_name(up.targets[0])):
        reads = ((user, r) for user in blocks_with(context, name) for r in reads_of(user, name))
        return any(isinstance(user.parent(read), ast.Compare) for user, read in reads)
    return isinstance(up, ast.Compare) or context.field(node) == "slice"
