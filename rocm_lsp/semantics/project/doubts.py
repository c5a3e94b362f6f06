"""The tests in one evaluation of a run that were not decided, and what lies behind each."""

import ast
from functools import partial
from itertools import takewhile
from operator import is_not

from rocm_lsp.semantics.domain.events import Event, Failure
from rocm_lsp.semantics.domain.launches import Chosen, Undecided, is_count
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import names_in, walk


class Doubts:
    def __init__(self, block: Block, events: list[Event]) -> None:
        self._taken = {each.handler for each in events if type(each) is Failure}
        self._tree = block.tree
        undecided: dict[ast.If | ast.IfExp, list[Undecided]] = {}
        for event in events:
            if type(event) is Undecided and (test := _tested_by(block, event)):
                undecided.setdefault(test, []).append(event)
        self._open = [
            test
            for test, parts in undecided.items()
            if not (
                _holds_at_some_time(block, test.test, parts) or _picks_items(block, test, test.test)
            )
        ]
        # One that may return leaves all that follows in doubt. One that raises is taken not to.
        self._leaving = [
            e for e in self._open if type(e) is ast.If and type(e.body[-1]) is ast.Return
        ]
        self._has_handler = "except" in block.code
        cases = (block.tree.parent(e.node) for e in events if type(e) is Undecided)
        chosen = (each.node for each in events if type(each) is Chosen)
        self.choices = {
            each for each in chosen if not _picks_items(block, each, getattr(each, "func", each))
        }
        parts = (each for each in events if type(each) is Undecided and not each.is_lost)
        self._open_parts = {
            each.node
            for each in parts
            if isinstance(block.tree.parent(each.node), ast.BoolOp | ast.UnaryOp)
            and not (
                _holds_at_some_time(block, each.node, [each])
                or _picks_items(block, each.node, each.node)
            )
        }
        self._open_cases = {each for each in cases if isinstance(each, ast.match_case)}

    def before(self, node: ast.AST) -> list[tuple[ast.AST, bool, bool]]:
        tree, inner, found = self._tree, node, list[tuple[ast.AST, bool, bool]]()
        is_open = self._open or self._open_cases or self._open_parts or self._has_handler
        for outer in tree.ancestors(node) if is_open else ():
            if isinstance(outer, ast.ExceptHandler) and outer not in self._taken:
                found.append((outer, True, False))
            elif outer in self._open and (side := tree.field(inner)) != "test":
                other = getattr(outer, "orelse" if side == "body" else "body")
                is_only = isinstance(other, list) and ast.Raise in map(type, other)
                found.append((outer, side == "body", is_only))
            elif isinstance(outer, ast.BoolOp):
                earlier = takewhile(partial(is_not, inner), outer.values)
                found += (
                    (e, True, False) for e in earlier if self._open_parts.intersection(walk(e))
                )
            elif isinstance(outer, ast.Match) and isinstance(inner, ast.match_case):
                tried = outer.cases[: outer.cases.index(inner) + 1]
                found += ((e.pattern, e is inner, False) for e in tried if e in self._open_cases)
            inner = outer
        passed = (e for e in self._leaving if tree.range(e)[1] <= tree.range(node)[0])
        found += ((each, False, False) for each in passed)
        return sorted(found, key=lambda each: tree.range(each[0])[0])


def _tested_by(block: Block, event: Undecided) -> ast.If | ast.IfExp | None:
    test = event.node if event.is_lost else block.tree.within(event.node, "test")
    owner = test if event.is_lost or not test else block.tree.parent(test)
    return owner if isinstance(owner, ast.If | ast.IfExp) else None


def _holds_at_some_time(block: Block, test: ast.AST, undecided: list[Undecided]) -> bool:
    """A count does, and so does the test of what the function itself sets on its first call."""
    stored = {key.lstrip(".") for key in block.stores} if block.name != "__init__" else set()

    def holds(part: Undecided) -> bool:
        node = test if part.is_lost else part.node
        return part.is_count or is_count(node) or bool(stored & names_in(node))

    is_enough = any if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else all
    return is_enough(map(holds, undecided))


def _picks_items(block: Block, place: ast.AST, test: ast.AST) -> bool:
    """Of a loop's items, some are taken to pass."""
    loops = (each for each in block.tree.ancestors(place) if isinstance(each, ast.For))
    return any(names_in(test) & names_in(loop.target) for loop in loops)
