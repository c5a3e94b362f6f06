"""What one evaluation adds to a trace, whichever way led to it."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.semantics.domain.events import Call, Event, Failure
from rocm_lsp.semantics.domain.frames import Evaluation
from rocm_lsp.semantics.domain.launches import Entered, Executed, Helped, Loaded, Undecided
from rocm_lsp.semantics.domain.values import Function
from rocm_lsp.semantics.project.decorated_commands import may_run_command, uses_command_library
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import names_in, walk

_DYNAMIC = re.compile(r"pickle|Pickle|import_module|__import__|instantiate")


class Line(NamedTuple):
    path: Path
    row: int
    """From 0."""


class Arm(NamedTuple):
    """Of a test that could not be decided, or of a handler."""

    line: Line
    is_body: bool
    is_only: bool
    """The other arm raises."""


class Stop(NamedTuple):
    event: Event
    line: Line
    arms: tuple[Arm, ...]
    """Those on the way to it, in order."""


@dataclass
class Itinerary:
    stops: list[Stop] = field(default_factory=list)
    unresolved: set[str] = field(default_factory=set)
    """The methods that are called on objects of no known class, and the functions handed out."""
    is_dynamic: bool = False
    """Whether it unpickles, or finds code by a computed name, and so may call anything."""
    handed: Line | None = None
    """Where a function is handed to other code."""


def itinerary_of(
    module: Module,
    block: Block,
    evaluation: Evaluation,
    rows: Collection[int],
    callees: Collection[str],
) -> Itinerary:
    """It stops at statements on these rows and at calls of these functions, besides all else."""
    amd, first, found = evaluation.worlds.amd, module.document.row(block), Itinerary()
    events = [each for each in evaluation.events if each.reach & amd]
    doubts = _Doubts(block, events)
    has_commands = uses_command_library(module)
    is_watched = any(0 <= row - first <= block.text.count("\n") for row in rows)

    def line(node: ast.AST) -> Line:
        return Line(module.path, first + block.tree.range(node)[0][0])

    def stop(event: Event, at: Line | None = None) -> None:
        arms = (Arm(line(test), *side) for test, *side in doubts.before(event.node))
        found.stops.append(Stop(event, at or line(event.node), tuple(arms)))

    for event in events:
        match event:
            case Executed(node=node) if is_watched:
                start, end = _own_rows(block, node)
                for row in filter(rows.__contains__, range(first + start, first + end + 1)):
                    stop(event, Line(module.path, row))
            case Undecided(is_lost=True) | Loaded() | Entered() | Helped():
                stop(event)
            case Call(node=ast.Call() as call) if not event.in_helper:
                if event.callee in callees or (has_commands and may_run_command(module, call)):
                    stop(event)
                if event.target is None:
                    found.unresolved.add(event.callee.rpartition(".")[2])
                    found.is_dynamic |= bool(_DYNAMIC.search(event.callee))
    if "](" in block.code:
        entered = {each.node for each in events if isinstance(each, Entered)}
        found.is_dynamic |= any(map(_is_looked_up, set(walk(*block.tree.statements)) - entered))
    for name, references in evaluation.references.items():
        if any(each.reach & amd and each.arguments is None for each in references):
            found.unresolved.add(name)
            if isinstance(references[0].target, Function):
                found.handed = line(references[0].node)
    return found


class _Doubts:
    def __init__(self, block: Block, events: list[Event]) -> None:
        undecided = (each.node for each in events if type(each) is Undecided)
        self._taken = {each.handler for each in events if type(each) is Failure}
        self._tree = block.tree
        tests = (each for each in dict.fromkeys(undecided) if isinstance(each, ast.If))
        self._open = [e for e in tests if not _is_count(e.test) and not _picks_items(block, e)]
        # One that may return leaves all that follows in doubt. One that raises is taken not to.
        self._leaving = [each for each in self._open if isinstance(each.body[-1], ast.Return)]
        self._has_handler = "except" in block.code

    def before(self, node: ast.AST) -> list[tuple[ast.AST, bool, bool]]:
        tree, inner, found = self._tree, node, list[tuple[ast.AST, bool, bool]]()
        for outer in tree.ancestors(node) if self._open or self._has_handler else ():
            if isinstance(outer, ast.ExceptHandler) and outer not in self._taken:
                found.append((outer, True, False))
            elif isinstance(outer, ast.If) and outer in self._open and inner is not outer.test:
                is_body = tree.field(inner) == "body"
                other = outer.orelse if is_body else outer.body
                found.append((outer, is_body, any(type(each) is ast.Raise for each in other)))
            inner = outer
        passed = (e for e in self._leaving if tree.range(e)[1] <= tree.range(node)[0])
        found += ((each, False, False) for each in passed)
        return sorted(found, key=lambda each: tree.range(each[0])[0])


def _is_count(test: ast.expr) -> bool:
    """A test of a count, as of the step or the rank, holds sooner or later."""
    return any(isinstance(each, ast.Constant) and type(each.value) is int for each in walk(test))


def _picks_items(block: Block, test: ast.If) -> bool:
    """Of a loop's items, some are taken to pass."""
    loops = (each for each in block.tree.ancestors(test) if isinstance(each, ast.For))
    return any(names_in(test.test) & names_in(loop.target) for loop in loops)


def _own_rows(block: Block, statement: ast.AST) -> tuple[int, int]:
    """Less those of its body."""
    (start, _), (end, _) = block.tree.range(statement)
    inner = getattr(statement, "body", None)
    return start, max(block.tree.range(inner[0])[0][0] - 1, start) if inner else end


def _is_looked_up(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)
