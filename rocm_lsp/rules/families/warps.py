"""ROC705: the size of a warp, which differs among AMD GPUs."""

import re
from collections.abc import Iterator

import libcst as cst

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.comparisons import PROPERTIES, numbers_in, sides_of, where
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.semantics.events import Binding, Comparison, Test
from rocm_lsp.semantics.facts import api
from rocm_lsp.semantics.values import Const
from rocm_lsp.semantics.worlds import Mask, union
from rocm_lsp.syntax.trees import dotted_name

_WARP_SIZE = (
    f"{PROPERTIES}.warp_size",
    "triton.runtime.driver.active.get_current_target().warp_size",
)
_OTHER_SIZE = {32: 64, 64: 32}
_CONSTANT = re.compile("_?(?:warp_size|threads_per_warp)", re.IGNORECASE)
_ABOUT_WARPS = re.compile("warp|wave", re.IGNORECASE)


@rule("ROC705", "warp-size", Verdict.BREAKS, Comparison, Binding)
def warp_size(context: Context, event: Comparison | Binding) -> Iterator[Report]:
    """A warp is taken to have one size, but most Instinct GPUs have 64 lanes and Radeons 32.

    Insisting on either size breaks on the other GPUs. A constant named for the warp size is
    advice, since it may describe a kernel that only some GPUs run.

    ```python
    assert torch.cuda.get_device_properties(0).warp_size == 32
    ```

    Read the size from the device properties.
    """
    return _constant(context, event) if isinstance(event, Binding) else _insisted(context, event)


def _with_lanes(context: Context, lanes: int) -> Mask:
    return union(mask for gpu, mask in context.worlds.by_gpu.items() if gpu.warp_size == lanes)


def _constant(context: Context, binding: Binding) -> Iterator[Report]:
    for assumed, lanes in _OTHER_SIZE.items():
        if binding.value.only() == Const(assumed) and _CONSTANT.fullmatch(binding.name):
            worlds = context.targets(binding) & _with_lanes(context, lanes)
            if worlds and not _knows_size(context, lanes):
                message = f"A warp has {lanes} lanes. Read `{_WARP_SIZE[0]}`."
                yield Report(message, api(_WARP_SIZE[0]), None, worlds, Verdict.ADVICE)


def _knows_size(context: Context, lanes: int) -> bool:
    """Whether the file also gives this size, or the device's own, to a name for warps."""
    module = context.module
    blocks = dict.fromkeys([*module.containing(str(lanes)), *module.containing(".warp_size")])
    return any(
        _ABOUT_WARPS.search(binding.name) and lanes in numbers_in(binding.value, -1)
        for block in blocks
        if _ABOUT_WARPS.search(block.code)
        for binding in Context(module, block).events(Binding)
    )


def _insisted(context: Context, event: Comparison) -> Iterator[Report]:
    causes, own, _ = sides_of(event, *_WARP_SIZE)
    if not causes:
        return
    true, false = (where(event.result, outcome) & event.reach for outcome in (True, False))
    for test in context.events(Test):
        if test.origins.isdisjoint(own.origins) or not test.reach & event.reach:
            continue
        stopped, going_on = _stopping_arm(context, test)
        for side, other in ((true, false), (false, true)):
            # Either the size tells apart who is stopped, or nothing else can save these worlds.
            is_cause = not stopped & other and (other or not going_on & side)
            for lanes in _OTHER_SIZE if is_cause else ():
                if worlds := stopped & side & context.targets(event) & _with_lanes(context, lanes):
                    message = (
                        f"A warp has {lanes} lanes, so this fails. Use the size as the device "
                        "reports it."
                    )
                    yield Report(message, api(_WARP_SIZE[0]), worlds=worlds, causes=causes)


def _stopping_arm(context: Context, test: Test) -> tuple[Mask, Mask]:
    """The worlds that the test sends straight to an error, and those in its other arm."""
    owner = test.owner
    if isinstance(owner, cst.Assert | cst.Call):
        return test.false, test.true
    if not isinstance(owner, cst.If):
        return 0, 0
    if _stops(ending := _last(owner.body)):
        return test.true, test.false
    otherwise: cst.BaseSuite | cst.SimpleStatementLine | None = None
    if isinstance(owner.orelse, cst.Else):
        otherwise = owner.orelse.body
    elif not owner.orelse and isinstance(ending, cst.Return):
        otherwise = _next_statement(context, owner)
    return (test.false, test.true) if otherwise and _stops(_last(otherwise)) else (0, 0)


def _next_statement(context: Context, statement: cst.If) -> cst.SimpleStatementLine | None:
    up = context.parent(statement)
    if isinstance(up, cst.If):  # An `elif`.
        return _next_statement(context, up)
    siblings = up.body if isinstance(up, cst.IndentedBlock) else [statement]
    following = next(iter(siblings[siblings.index(statement) + 1 :]), None)
    return following if isinstance(following, cst.SimpleStatementLine) else None


def _last(suite: cst.BaseSuite | cst.SimpleStatementLine) -> cst.CSTNode:
    last = suite.body[-1]
    return _last(last) if isinstance(last, cst.SimpleStatementLine) else last


def _stops(statement: cst.CSTNode) -> bool:
    if isinstance(statement, cst.Expr) and isinstance(statement.value, cst.Call):
        return dotted_name(statement.value.func) in ("sys.exit", "exit")
    return isinstance(statement, cst.Raise)
