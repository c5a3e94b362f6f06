"""Calls that run the function which they are given, so that its errors come back to them."""

import ast
from collections.abc import Iterable

from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import UNKNOWN, Closure
from rocm_lsp.syntax.nodes import last_name, walk
from rocm_lsp.syntax.trees import Tree

_AT_ONCE = ("sorted", "sort", "min", "max", "reduce")
_WHEN_ITERATED = ("map", "filter", "starmap", "imap", "imap_unordered", "filterfalse")
_WHEN_AWAITED = ("to_thread", "run_in_executor", "run_sync", "run_in_threadpool")
TAKERS = frozenset([*_AT_ONCE, *_WHEN_ITERATED, *_WHEN_AWAITED, "submit"])


def runs_it_here(tree: Tree, call: ast.AST | None) -> bool:
    """Whether the handlers around the call also stand around the function that it takes."""
    if not isinstance(call, ast.Call):
        return False
    name, up = last_name(call.func), tree.parent(call)
    if name in _WHEN_ITERATED:
        return isinstance(up, ast.Call | ast.Starred) or tree.field(call) == "iter"
    if name in _WHEN_AWAITED:
        return any(isinstance(each, ast.Await) for each in tree.ancestors(call))
    if name == "submit":
        suite, _ = next(iter(tree.suites(call)), (None, None))
        called = (
            (e.func for e in walk(*suite.statements) if isinstance(e, ast.Call)) if suite else ()
        )
        return "result" in map(last_name, called)
    return name in _AT_ONCE


def note_runs(frame: Frame, call: ast.Call, arguments: Iterable[Argument]) -> None:
    """To name a function in such a call is to call it, with arguments that are not known."""
    if frame.evaluation.launch or not runs_it_here(frame.block.tree, call):
        return
    for each in arguments:
        if isinstance(closure := each.value.only(), Closure):
            frame.retract(each.node, each.value)
            closure.uses.append((frame.reach, frame.caught()))
        for reference in frame.evaluation.references.get(last_name(each.node), [])[-1:]:
            if reference.node is each.node and reference.arguments is None:
                reference.arguments = [Argument(call, UNKNOWN, starred=True)]
