"""The libcst tree of a block, for what `ast` leaves out: parentheses, and the parts of strings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

N = TypeVar("N", bound=cst.CSTNode)


class Piece(NamedTuple):
    """Of a string: a stretch of text between its quotes, or a field of an f-string."""

    span: Span
    is_field: bool = False


class Concrete:
    """Its spans are in the source that it was given."""

    def __init__(self, source: str, module: cst.Module) -> None:
        self._lines = LineIndex(source)
        self._ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)

    @staticmethod
    def of(source: str) -> Concrete | None:
        try:
            return Concrete(source, cst.parse_module(source.encode(errors="replace").decode()))
        except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError):
            return None

    def span(self, node: cst.CSTNode) -> Span:
        place, offset = self._ranges[node], self._lines.offset
        return Span(*(offset(each.line - 1, each.column) for each in (place.start, place.end)))

    def nodes(self, *kinds: type[N]) -> Iterator[N]:
        return (node for node in self._ranges if isinstance(node, kinds))

    def with_parentheses(self, expression: Span) -> Span:
        return self._parenthesised.get(expression, expression)

    def pieces(self, string: Span) -> list[Piece]:
        """`ast` joins the literals that stand side by side, and gives their parts no place."""
        return list(self._pieces(node)) if (node := self._strings.get(string)) else []

    def quotes_around(self, inner: Span) -> set[str]:
        """Those of the f-strings that hold it."""
        return {quote for span, quote in self._formatted if span.covers(inner) and span != inner}

    def labels(self) -> list[Span]:
        """The expressions that are written as `{value=}`."""
        fields = self.nodes(cst.FormattedStringExpression)
        return [self.span(each.expression) for each in fields if each.equal]

    @cached_property
    def _parenthesised(self) -> dict[Span, Span]:
        found = {}
        for node in self.nodes(cst.BaseExpression):  # type: ignore[type-abstract]
            pairs = zip(node.lpar, reversed(node.rpar), strict=True)
            if around := [Span(self.span(a).start, self.span(b).end) for a, b in pairs]:
                # For `ast`, the innermost pair is part of a tuple or a generator.
                found[self.span(node)] = found[around[-1]] = around[0]
        return found

    @cached_property
    def _strings(self) -> dict[Span, cst.BaseString]:
        return {self.span(each): each for each in self.nodes(cst.BaseString)}  # type: ignore[type-abstract]

    @cached_property
    def _formatted(self) -> list[tuple[Span, str]]:
        return [(self.span(each), each.quote) for each in self.nodes(cst.FormattedString)]

    def _pieces(self, node: cst.BaseString) -> Iterator[Piece]:
        for literal in literals(node):
            if isinstance(literal, cst.SimpleString):
                start, end = self.span(literal)
                yield Piece(
                    Span(start + len(literal.prefix + literal.quote), end - len(literal.quote))
                )
            else:
                for part in getattr(literal, "parts", ()):
                    yield Piece(self.span(part), hasattr(part, "expression"))


def literals(node: cst.BaseString) -> Iterator[cst.BaseString]:
    """Those that stand side by side to make this string."""
    while isinstance(node, cst.ConcatenatedString):
        yield node.left
        node = node.right
    yield node
