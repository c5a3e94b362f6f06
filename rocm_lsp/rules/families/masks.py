"""ROC65x: lists of visible GPUs that leave the wrong ones, or none."""

import re
from collections.abc import Iterator

import libcst as cst

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.visibility import (
    HIP_MASK,
    INNER_MASKS,
    MASKS,
    OUTER_MASK,
    REFUSED_BY_RAY,
    can_be_applied_twice,
    hidden_message,
    hides_by_mistake,
    stacked_message,
)
from rocm_lsp.semantics.events import Call, Event, Variable
from rocm_lsp.semantics.values import HOLE, UNKNOWN
from rocm_lsp.syntax.trees import dotted_name


@rule("ROC653", "stacked-visibility", Verdict.DIFFERS, Variable)
def stacked_visibility(context: Context, event: Variable) -> Iterator[Report]:
    """`ROCR_VISIBLE_DEVICES` gets the same list as the HIP or CUDA variable, and both apply.

    ROCR filters first and renumbers from 0, so `4,5` in both leaves no GPU at all.

    ```python
    os.environ["HIP_VISIBLE_DEVICES"] = os.environ["ROCR_VISIBLE_DEVICES"] = ids
    ```

    Keep the list in `HIP_VISIBLE_DEVICES`, beside the CUDA variable for NVIDIA, and leave the ROCR
    one out, or unset it if the list came from there. Ray, for one, reads only the HIP variable.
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
    same = [
        other.name
        for other in events
        if other.name in INNER_MASKS
        and other.function is event.function
        and other.reach & context.targets(event)
        and _same_list(context, event, other)
    ]
    if same:
        yield Report(stacked_message(min(same, key=INNER_MASKS.index)), entry)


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


@rule("ROC655", "mask-hides-every-gpu", Verdict.DIFFERS, Variable)
def mask_hides_every_gpu(context: Context, event: Variable) -> Iterator[Report]:
    """A variable that lists the visible GPUs gets a value such as `all`, which hides them all.

    The HIP, CUDA and ROCR variables take indices or `GPU-` ids, separated by commas, and the list
    ends at the first other entry. Only the container runtimes' `NVIDIA_VISIBLE_DEVICES` and
    `AMD_VISIBLE_DEVICES` know `all`. A value that is meant to hide the GPUs, such as `-1` or
    `none`, is not reported.

    ```python
    os.environ["HIP_VISIBLE_DEVICES"] = "all"
    ```

    To use every GPU, leave the variable unset.
    """
    if event.name not in MASKS or not event.value:
        return
    entry = catalogue().names(Kind.VARIABLE)[HIP_MASK]
    for _, text, atom in event.value.strings(context.targets(event)):
        # A value from elsewhere may be a keyword of the program's own, which a test takes out.
        if hides_by_mistake(text) and atom.site and context.is_here(atom.site):
            if _statement_of(context, atom.site.node) is _statement_of(context, event.node):
                yield Report(hidden_message(event.name, text), entry)


def _statement_of(context: Context, node: cst.CSTNode) -> cst.CSTNode | None:
    ancestors = context.block.tree.ancestors(node)
    return next((up for up in ancestors if isinstance(up, cst.BaseStatement)), None)


@rule("ROC656", "rocr-mask-under-ray", Verdict.BREAKS, Variable)
def rocr_mask_under_ray(context: Context, event: Variable) -> Iterator[Report]:
    """Ray is started with `ROCR_VISIBLE_DEVICES` as the only list of GPUs, which it refuses.

    From version 2.45, Ray gives each worker its AMD GPUs through `HIP_VISIBLE_DEVICES`, and raises
    RuntimeError if only the ROCR variable is set. The first of those versions raises even if both
    are. It does not take its list from the CUDA variable.

    ```python
    os.environ["ROCR_VISIBLE_DEVICES"] = "4,5"
    ray.init()
    ```

    Give the list to `HIP_VISIBLE_DEVICES` instead.
    """
    if event.name != OUTER_MASK or not event.value or not _sets_own_environment(event):
        return
    module = context.module
    evaluations = map(module.evaluate, module.containing("_VISIBLE_DEVICES"))
    if any(_mends_for_ray(other) for each in evaluations for other in each.events):
        return
    for call in _later_calls(context, event):
        starts_cluster = call.callee == "ray.init" and not call.argument(0, "address")
        if starts_cluster and call.reach & context.targets(event):
            yield Report(REFUSED_BY_RAY, catalogue().names(Kind.VARIABLE)[OUTER_MASK])


def _sets_own_environment(event: Variable) -> bool:
    """Rather than that of a child process."""
    node = event.node
    owner = node.value if isinstance(node, cst.Subscript) else getattr(node, "func", None)
    return "environ" in dotted_name(owner).split(".")


def _mends_for_ray(event: Event) -> bool:
    if isinstance(event, Variable):
        return event.name == HIP_MASK and event.value is not None
    if isinstance(event, Call) and event.callee in ("os.environ.pop", "os.unsetenv"):
        return any(text == OUTER_MASK for each in event.operands() for _, text, _ in each.strings())
    return False


def _later_calls(context: Context, event: Variable) -> Iterator[Call]:
    """Those further on in the function or, after a statement at import, anywhere further on."""
    events = context.evaluation.events
    yield from (each for each in events[events.index(event) :] if isinstance(each, Call))
    for block in context.module.containing("ray.init") if event.function is None else ():
        if block is not context.block:
            calls = Context(context.module, block).events(Call)
            yield from (c for c in calls if c.function or block.start > context.block.start)
