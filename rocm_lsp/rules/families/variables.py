"""ROC65x: environment variables."""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.twin_variable import mirror
from rocm_lsp.rules.visibility import (
    CUDA_MASK,
    INNER_MASKS,
    OUTER_MASK,
    OVERRIDES_LAUNCHER,
    can_be_applied_twice,
)
from rocm_lsp.semantics.events import Variable
from rocm_lsp.semantics.values import HOLE, UNKNOWN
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
    beside = [context.enclosing(event.node, cst.SimpleStatementLine) or event.node]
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


@rule("ROC653", "stacked-visibility", Verdict.DIFFERS, Variable)
def stacked_visibility(context: Context, event: Variable) -> Iterator[Report]:
    """`ROCR_VISIBLE_DEVICES` gets the same list as the HIP or CUDA variable, and both apply.

    ROCR filters first and renumbers from 0, so `4,5` in both leaves no GPU at all.

    ```python
    os.environ["HIP_VISIBLE_DEVICES"] = os.environ["ROCR_VISIBLE_DEVICES"] = ids
    ```

    Set only the HIP and CUDA variables.
    """
    entry = catalogue().get(Kind.VARIABLE, event.name)
    if event.name != OUTER_MASK or not entry or not event.value:
        return
    texts = [text for _, text, _ in event.value.strings()]
    if texts and all(map(can_be_applied_twice, texts)):
        return
    events: list[Variable] = []
    for block in (
        context.module.containing("_VISIBLE_DEVICES") if event.function is None else [context.block]
    ):
        events += Context(context.module, block).events(Variable)
    for other in events:
        if (
            other.name in INNER_MASKS
            and other.function is event.function
            and other.reach & context.targets(event)
        ):
            if _same_list(context, event, other):
                message = (
                    f"This list is applied twice, here and through `{other.name}`, so the wrong "
                    f"GPUs or none are left. Set only `{other.name}`."
                )
                yield Report(message, entry)


def _same_list(context: Context, outer: Variable, inner: Variable) -> bool:
    # In a loop over the names, `new[name] = old[name]` gives each a list of its own.
    key = re.fullmatch(r".*\[(\w+)\]", context.code(outer.node))
    if key and re.search(rf"\b{key[1]}\b", _written_value(context, outer) or ""):
        return False
    statement = context.enclosing(outer.node, cst.Assign, cst.Expr)
    if inner.value is None:
        return statement is not None and statement in context.block.tree.ancestors(inner.node)
    texts = [{text for _, text, _ in (each.value or UNKNOWN).strings()} for each in (outer, inner)]
    if texts[0] and HOLE not in "".join(texts[0]):
        return texts[0] == texts[1]
    written = [_written_value(context, each) for each in (outer, inner)]
    return (
        written[0] is not None
        and written[0] == written[1]
        and not _in_other_arms(context, outer, inner)
    )


def _written_value(context: Context, event: Variable) -> str | None:
    holder = context.enclosing(event.node, cst.Assign, cst.DictElement)
    if isinstance(event.node, cst.Call) and event.node.args:
        return context.code(event.node.args[-1].value)
    return context.code(holder.value) if isinstance(holder, cst.Assign | cst.DictElement) else None


def _in_other_arms(context: Context, *events: Variable) -> bool:
    suites = [
        [n for n in context.block.tree.ancestors(e.node) if isinstance(n, cst.BaseSuite)]
        for e in events
    ]
    return all(suites) and suites[0][0] not in suites[1] and suites[1][0] not in suites[0]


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
