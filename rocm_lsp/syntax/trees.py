"""The tree of one block, with parents and concrete syntax worked out on demand."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from rocm_lsp.syntax.grammar import parse_module
from rocm_lsp.syntax.limits import refusal
from rocm_lsp.syntax.nodes import Place, fields, place_of
from rocm_lsp.syntax.slips.mending import mend
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LINE_END, LineIndex

if TYPE_CHECKING:
    from rocm_lsp.syntax.concrete import Concrete

# Code within the limits is walked recursively, by libcst and by us.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 15_000))

_SYNTAX_ERROR = "it has a syntax error"

Position = tuple[int, int]
"""A row, counted from the block's first, and a column."""


class Unparsed(Struct, frozen=True):
    """Why a block does not parse as it is written."""

    reason: str
    past_limit: bool = False
    rows: tuple[int, ...] = (0,)
    """Where, counted from the block's first."""
    mended: Tree | None = None
    """The block without those rows."""
    mended_text: str = ""


class Suite(NamedTuple):
    """The statements under one header."""

    owner: ast.AST
    field: str

    @property
    def statements(self) -> list[ast.stmt]:
        statements: list[ast.stmt] = getattr(self.owner, self.field)
        return statements


class Tree:
    def __init__(self, source: str, statements: list[ast.stmt], first_row: int) -> None:
        """`first_row` is the block's in the source, from 1."""
        self.statements, self.first_row = statements, first_row
        self._lines = LineIndex(source)

    @cached_property
    def _places(self) -> dict[ast.AST, tuple[ast.AST, str]]:
        places, pending = {}, list[ast.AST](self.statements)
        for node in pending:
            for field, child in fields(node):
                places[child] = node, field
                pending.append(child)
        return places

    @cached_property
    def concrete(self) -> Concrete | None:
        """Its spans are those of `span`. Only fixes need it."""
        from rocm_lsp.syntax.concrete import Concrete

        return Concrete.of(self._lines.text)

    @cached_property
    def _nodes(self) -> dict[Place, ast.AST]:
        # Before Python 3.12, the parts of an f-string all claim its place.
        nodes = (*self.statements, *self._places)
        return {place_of(node): node for node in reversed(nodes) if hasattr(node, "lineno")}

    def node_at(self, place: Place) -> ast.AST:
        return self._nodes[place]

    def range(self, node: ast.AST) -> tuple[Position, Position]:
        place = vars(node)
        return (
            (place["lineno"] - self.first_row, place["col_offset"]),
            (place["end_lineno"] - self.first_row, place["end_col_offset"]),
        )

    def span(self, node: ast.AST) -> Span:
        """In the text that was parsed."""
        offset, ends = self._lines.offset, self.range(node)
        return Span(*(offset(row + self.first_row - 1, column) for row, column in ends))

    def position(self, offset: int) -> Position:
        row, column = self._lines.position(offset)
        return row + 1 - self.first_row, column

    def code(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self._lines.text[start:end]

    def parent(self, node: ast.AST) -> ast.AST | None:
        return place[0] if (place := self._places.get(node)) else None

    def field(self, node: ast.AST) -> str:
        """That of its parent which holds it."""
        return place[1] if (place := self._places.get(node)) else ""

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while place := self._places.get(node):
            yield (node := place[0])

    def within(self, node: ast.AST, *names: str) -> ast.AST | None:
        """The node, or the nearest around it, that stands in a field with one of the names."""
        around = (node, *self.ancestors(node))
        return next((each for each in around if self.field(each) in names), None)

    def suites(self, node: ast.AST) -> Iterator[tuple[Suite, ast.stmt]]:
        """Innermost first, each with the statement that holds the node. `elif` opens none."""
        while place := self._places.get(node):
            if isinstance(node, ast.stmt) and not self.is_elif(node):
                yield Suite(*place), node
            node = place[0]

    def suite(self, node: ast.AST) -> Suite | None:
        return next((suite for suite, _ in self.suites(node)), None)

    def is_in(self, node: ast.AST, suite: Suite | None) -> bool:
        return any(each == suite for each, _ in self.suites(node))

    def siblings(self, statement: ast.AST) -> list[ast.stmt]:
        return suite.statements if (suite := self.suite(statement)) else self.statements

    def is_elif(self, node: ast.AST) -> bool:
        return type(node) is ast.If and self._lines.text.startswith("elif", self.span(node).start)


def parse(text: str) -> Tree | Unparsed:
    """Parse a block as it stands in its file, indented or not."""
    text = LINE_END.sub("\n", text) if "\r" in text else text
    indented = text.lstrip("\f")[:1] in (" ", "\t")
    parsed = _parse(text, indented)
    if isinstance(parsed, Unparsed) and not parsed.past_limit and (mended := mend(text)):
        if isinstance(tree := _parse(mended.text, indented and bool(mended.text.strip())), Tree):
            return Unparsed(parsed.reason, rows=mended.rows, mended=tree, mended_text=mended.text)
    return parsed


def _parse(text: str, indented: bool) -> Tree | Unparsed:
    if reason := refusal(text):
        return Unparsed(reason, past_limit=True)
    source = "if 1:\n" * indented + text + "\n"
    try:
        statements = parse_module(source).body
    except SyntaxError as error:
        row = min(max((error.lineno or 0) - 1 - indented, 0), text.rstrip().count("\n"))
        return Unparsed(_SYNTAX_ERROR, rows=(row,))
    match statements:
        case _ if not indented:
            return Tree(source, statements, 1)
        case [ast.If(body=body, orelse=[])]:
            return Tree(source, body, 2)
    return Unparsed(_SYNTAX_ERROR)
