"""ROC65x: environment variables that ROCm reads otherwise, or not at all."""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.twin_variable import mirror
from rocm_lsp.rules.visibility import CUDA_MASK, OVERRIDES_LAUNCHER, hides_by_mistake
from rocm_lsp.semantics.events import Variable
from rocm_lsp.semantics.worlds import union
from rocm_lsp.syntax.blocks import BlockKind

_HOLDS_FOR_ANY_CARD = re.compile(
    r"HSA_OVERRIDE|__name__|platform|version\.hip|is_available|(?i:is_?(?:rocm|hip|amd|linux))"
)
_TOUCHES_ENVIRON = re.compile(r"env", re.IGNORECASE)


@rule("ROC651", "cuda-visible-devices-alone", Verdict.ADVICE, Variable)
def cuda_visible_devices_alone(context: Context, event: Variable) -> Iterator[Report]:
    """`CUDA_VISIBLE_DEVICES` is used alone, but `HIP_VISIBLE_DEVICES` overrides it on ROCm.

    On its own the variable works. Under a launcher that sets the HIP one, writing it has no
    effect and reading it gives the wrong GPUs.

    ```python
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    ```

    The fix writes both variables, or reads the HIP one first. It is unsafe because a write then
    overrides the launcher's choice on ROCm, as it already does on NVIDIA.
    """
    entry = catalogue().get(Kind.VARIABLE, event.name)
    if event.name != CUDA_MASK or not entry or not context.targets(event):
        return
    if event.value and any(hides_by_mistake(text) for _, text, _ in event.value.strings()):
        return  # A copy in the HIP variable would hide the GPUs that a launcher gave.
    idle = event.value is None and context.enclosing(event.node, cst.FormattedString, cst.Assert)
    if not idle and not handles_both(context, event, entry):
        unsafe = OVERRIDES_LAUNCHER
        if event.value is None:
            unsafe = "a stray `HIP_VISIBLE_DEVICES` then counts on NVIDIA too"
        yield Report(entry.message, entry, fixes=lambda: mirror(context, event, entry, unsafe))


def handles_both(context: Context, event: Variable, entry: Entry) -> bool:
    """Whether this statement has the AMD variable too, or the file deals with it in its own way."""
    if not entry.replacement:
        return False
    beside = [_line_of(context, event.node)]
    if isinstance(suite := context.parent(beside[0]), cst.IndentedBlock):
        beside += suite.body
    if any(entry.replacement in context.uncommented(statement) for statement in beside):
        return True
    blocks = context.module.containing(entry.replacement)
    if suite is None and any(b.kind is BlockKind.STATEMENT and not b.parent for b in blocks):
        return True
    lines = (line for block in blocks for line in block.uncommented.splitlines())
    # A line that only mirrors one variable into the other says nothing about the other lines.
    return any(
        entry.replacement in line and (event.name not in line or not _TOUCHES_ENVIRON.search(line))
        for line in lines
    )


def _line_of(context: Context, node: cst.CSTNode) -> cst.CSTNode:
    """The simple statements on its line, or its part of a compound statement's header."""
    for up in context.block.tree.ancestors(node):
        if isinstance(up, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            return up
        if isinstance(up, cst.BaseCompoundStatement):
            break
        node = up
    return node


@rule("ROC652", "ignored-variable", Verdict.ADVICE, Variable)
def ignored_variable(context: Context, event: Variable) -> Iterator[Report]:
    """An environment variable is set that ROCm does not read.

    ```python
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
    ```

    Where ROCm has a variable that takes the same value, the fix sets that too.
    """
    entry = catalogue().get(Kind.VARIABLE, event.name)
    if (
        not entry
        or entry.rule != "ignored-variable"
        or not event.value
        or not context.targets(event)
    ):
        return
    if not handles_both(context, event, entry) and not context.file_mentions(
        "AMD_SERIALIZE_KERNEL"
    ):
        same_value = entry.replacement == event.name.replace("CUDA", "HIP")
        fixes = partial(mirror, context, event, entry, "") if same_value else tuple
        yield Report(entry.message, entry, fixes=fixes)


@rule("ROC654", "forced-gfx-override", Verdict.DIFFERS, Variable)
def forced_gfx_override(context: Context, event: Variable) -> Iterator[Report]:
    """`HSA_OVERRIDE_GFX_VERSION` is set for every user, so their GPU poses as another.

    Kernels for the wrong instruction set then fault or hang. `setdefault` is no protection, since
    owners of supported cards leave the variable unset. A value that is set under a condition is
    not reported.

    ```python
    os.environ.setdefault("HSA_OVERRIDE_GFX_VERSION", "10.3.0")
    ```
    """
    entry = catalogue().get(Kind.VARIABLE, event.name)
    if not entry or entry.name != "HSA_OVERRIDE_GFX_VERSION" or not event.value:
        return
    targets, by_gpu = context.targets(event), context.worlds.by_gpu
    conditions = (n for n in context.block.tree.ancestors(event.node) if isinstance(n, cst.If))
    if len(context.worlds.gpus_in(targets)) < len(by_gpu):
        return
    if all(_HOLDS_FOR_ANY_CARD.search(context.uncommented(each.test)) for each in conditions):
        for mask, text, _ in event.value.strings(targets):
            if posed := re.fullmatch(r"(\d+)\.\d+\.\d+", text):
                others = (
                    bits for gpu, bits in by_gpu.items() if str(gpu.capability[0]) != posed[1]
                )
                if mask & union(others):
                    yield Report(entry.message, entry)
