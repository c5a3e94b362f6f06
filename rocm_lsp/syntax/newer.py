"""Parses syntax that is newer than the running Python.

libcst finds it, and it is overwritten with older syntax that leaves all else in its place.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

import libcst as cst

from rocm_lsp.syntax.concrete import Concrete, literals
from rocm_lsp.syntax.grammar import parse_standard
from rocm_lsp.syntax.nodes import text_in, walk
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_OPENS = regex(r"\s*\(")
_COLON = regex(r"\s*: ?")
_LAZY = regex(r"lazy\s+(\w+)")


def parse_newer(source: str) -> ast.Module | None:
    if (tree := Concrete.of(source)) is None:
        return None
    try:
        return _Lowering(source, tree).parse(Span(0, len(source)), "")
    except SyntaxError:
        return None


class _Lowering:
    def __init__(self, source: str, tree: Concrete) -> None:
        self._source, self._tree, self._lines = source, tree, LineIndex(source)
        strings = tree.nodes(cst.BaseString)  # type: ignore[type-abstract]
        self._strings = {
            tree.span(each): each
            for each in strings
            if not all(isinstance(part, cst.SimpleString) for part in literals(each))
        }
        # An f-string leaves `()`, which is filled in once that is parsed.
        hollow = (Edit(span, f"({self._blank(span)[1:-1]})") for span in self._strings)
        edits = [*hollow, *(each for node in tree.nodes(cst.CSTNode) for each in self._edits(node))]  # type: ignore[type-abstract]
        self._all = sorted(edits, key=lambda edit: (edit.span.start, -edit.span.end))

    def parse(self, span: Span, opening: str) -> ast.Module:
        """With `opening`, it is an expression that gets parentheses, and keeps its place."""
        edits: list[Edit] = []
        for edit in (each for each in self._all if span.covers(each.span)):
            if not edits or edits[-1].span.end <= edit.span.start:
                edits.append(edit)
        row, column = self._lines.position(span.start)
        margin = (opening + "\n" * row + " " * (column - (not row))) if opening else ""
        text = apply_edits(self._source[: span.end], edits)[span.start :]
        module = parse_standard(f"{margin}{text}\n{')' * bool(opening)}")
        for node in list(walk(module)):
            if isinstance(node, ast.Tuple) and (string := self._strings.get(self._span(node))):
                vars(node)["values"] = list(self._values(string, node))
                node.__class__ = ast.JoinedStr  # type: ignore[assignment]
        return module

    def _span(self, node: ast.expr) -> Span:
        offset = self._lines.offset
        end = offset((node.end_lineno or 0) - 1, node.end_col_offset or 0)
        return Span(offset(node.lineno - 1, node.col_offset), end)

    def _values(self, string: cst.BaseString, place: ast.expr) -> Iterator[ast.expr]:
        for literal in literals(string):
            any_literal: Any = literal
            for part in getattr(literal, "parts", [literal]):
                value: ast.expr
                if isinstance(part, cst.SimpleString):
                    value = ast.Constant(part.evaluated_value)
                elif hasattr(part, "expression"):
                    value = self._field(part)
                else:
                    value = ast.Constant(_text(any_literal.prefix, any_literal.quote, part.value))
                yield ast.copy_location(value, place)

    def _field(self, part: Any) -> ast.FormattedValue:
        (statement,) = self.parse(self._tree.span(part.expression), "(").body
        assert isinstance(statement, ast.Expr)
        conversion = ord(part.conversion or "r") if part.conversion or part.equal else -1
        form = ast.copy_location(ast.JoinedStr([]), statement.value) if part.format_spec else None
        return ast.FormattedValue(statement.value, conversion, form)

    def _blank(self, span: Span) -> str:
        return re.sub(r".", " ", self._source[span.start : span.end])

    def _edits(self, node: cst.CSTNode) -> Iterator[Edit]:
        source, span = self._source, self._tree.span(node)
        start, kind = span.start, type(node).__name__
        if isinstance(node, cst.TypeAlias):
            span = Span(start, self._tree.with_parentheses(self._tree.span(node.value)).end)
            yield Edit(span, "pass" + self._blank(span)[len("type") :])
        elif isinstance(node, cst.TypeParameters):
            if opens := _OPENS.match(source, span.end):
                yield Edit(span := Span(start, opens.end()), "(" + self._blank(span)[1:])
            else:
                yield Edit(span, f"({self._blank(span)[1:-1]})")
        elif kind in ("LazyImport", "LazyImportFrom") and (lazy := _LAZY.match(source, start)):
            yield Edit(Span(*lazy.span()), lazy[1].ljust(len(lazy[0])))
        elif isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler) and node.type:
            yield from self._handler(start + len("except"), node.type)
        elif kind == "StarredDictComp":
            stars = source.index("**", start)
            yield Edit(Span(stars, stars + 2), "_:")
        elif isinstance(node, cst.Index) and node.star:
            yield Edit(Span(start, start + 1), " ")
        elif isinstance(node, cst.Annotation | cst.BaseSimpleComp):
            inner = node.annotation if isinstance(node, cst.Annotation) else node.elt
            if isinstance(inner, cst.StarredElement):
                star = self._tree.span(inner).start
                yield Edit(Span(star, star + 1), " ")

    def _handler(self, after_keyword: int, caught: cst.BaseExpression) -> Iterator[Edit]:
        """`except* A` and `except A, B`."""
        start, end = self._tree.with_parentheses(self._tree.span(caught))
        gap = Span(after_keyword, start)
        colon = _COLON.match(self._source, end)
        if isinstance(caught, cst.Tuple) and not caught.lpar and colon:
            yield Edit(gap, "(" + self._blank(gap)[1:])
            yield Edit(Span(*colon.span()), "):".ljust(len(colon[0])))
        elif "*" in self._source[gap.start : gap.end]:
            yield Edit(gap, self._blank(gap))


def _text(prefix: str, quote: str, written: str) -> str:
    plain = written.replace("{{", "{").replace("}}", "}")
    if "r" in prefix.lower() or "\\" not in plain:
        return plain
    (statement,) = parse_standard(f"{quote}{plain} {quote}").body
    return text_in(getattr(statement, "value", None))[:-1]
