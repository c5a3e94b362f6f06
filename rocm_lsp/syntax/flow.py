"""Which code goes into each name of a block, and under which tests: its definitions and uses."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rocm_lsp.syntax.exits import IMPORT_OR_SKIP, MAY_STOP
from rocm_lsp.syntax.nodes import dotted_name, text_in, walk
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

RESULT = "return"
EXIT = "raise"
"""Names for what a function gives back and for what may end it. No variable can have them."""

CHANGING_METHODS = (
    "append",
    "extend",
    "insert",
    "add",
    "update",
    "setdefault",
    "remove",
    "discard",
)

_SKIPS_IMPORT = IMPORT_OR_SKIP.rpartition(".")[2]
_PICKS = (ast.Constant, ast.Name, ast.Attribute, ast.Lambda, ast.Tuple, ast.List, ast.Dict)
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


class Test(NamedTuple):
    span: Span
    is_attempt: bool = False
    """The body of a `try`, which decides by raising."""


class Source(NamedTuple):
    span: Span
    tests: tuple[Test, ...] = ()
    is_pick: bool = False
    """It is only written down, so the tests around it are what makes the value."""
    callee: Span | None = None


class Flow:
    """An attribute goes by its own name, without its owner's."""

    def __init__(self, text: str, tree: Tree) -> None:
        self.sources: defaultdict[str, list[Source]] = defaultdict(list)
        self.statements: list[Source] = []
        """The simple ones, and the headers of the others."""
        self.calls: list[Source] = []
        """Those that are made for their effect, or on every path."""
        self.decorators: list[Source] = []
        self._text = text
        self._containers: set[str] = set()
        """A helper that is handed one may fill it."""
        self._starts = [0] * tree.first_row + LineIndex(text).starts
        self._has_walrus, self._has_yield = ":=" in text, "yield" in text
        statements = tree.statements
        if len(statements) == 1 and isinstance(own := statements[0], _DEFINITIONS):
            self.decorators = [self._source(each, ()) for each in own.decorator_list]
            if not isinstance(own, ast.ClassDef):
                self._defaults(own.args)
            statements = own.body
        self._suite(statements, ())

    def _defaults(self, parameters: ast.arguments) -> None:
        ordered = [*parameters.posonlyargs, *parameters.args]
        for parameter, default in [
            *zip(reversed(ordered), reversed(parameters.defaults), strict=False),
            *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
        ]:
            if default and not (isinstance(default, ast.Constant) and default.value is None):
                self.sources[parameter.arg].append(self._source(default, ()))

    def _suite(self, statements: Sequence[ast.stmt], tests: tuple[Test, ...]) -> None:
        for node in statements:
            match node:
                case ast.If() | ast.While():
                    test = Test(self._read(node.test, tests).span)
                    self._suite([*node.body, *node.orelse], (*tests, test))
                case ast.For():
                    source = self._read(node.iter, tests, node.target)
                    self._suite([*node.body, *node.orelse], (*tests, Test(source.span)))
                case ast.With():
                    for item in node.items:
                        self.calls.append(self._read(item.context_expr, tests, item.optional_vars))
                    self._suite(node.body, tests)
                case ast.Try():
                    attempt = Test(self.span(node.body[0], node.body[-1]), is_attempt=True)
                    self._suite(node.body[:1], tests)
                    self._suite([*node.body[1:], *node.orelse], (*tests, attempt))
                    self._suite(node.finalbody, tests)
                    for handler in node.handlers:
                        self._suite(handler.body, (*tests, attempt))
                case ast.Match():
                    subject = Test(self._read(node.subject, tests).span)
                    for case in node.cases:
                        guard = [Test(self._read(case.guard, tests).span)] if case.guard else []
                        self._suite(case.body, (*tests, subject, *guard))
                case _:
                    self._simple(node, tests)

    def _simple(self, node: ast.stmt, tests: tuple[Test, ...]) -> None:
        match node:
            case ast.Assign(value=value):
                if isinstance(value, ast.List | ast.Dict):
                    self._containers.update(map(dotted_name, node.targets))
                self._note_call(self._read(value, tests, *node.targets))
            case ast.AnnAssign(value=ast.expr() as value) | ast.AugAssign(value=value):
                self._note_call(self._read(value, tests, node.target))
            case ast.Return():
                self.sources[RESULT].append(source := self._read(node.value or node, tests))
                self._note_call(source)
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(ast.Call() as call)):
                self.calls.append(source := self._read(call, tests))
                label = next(_names(call.func), "")
                if label in MAY_STOP:
                    self.sources[EXIT].append(source._replace(is_pick=True))
                elif label.strip("_") == "setattr" and len(call.args) == 3:
                    self.sources[text_in(call.args[1])].append(self._source(call.args[2], tests))
                elif label in CHANGING_METHODS and isinstance(call.func, ast.Attribute):
                    for name in _names(call.func.value):
                        self.sources[name].append(source._replace(is_pick=True, callee=None))
                elif isinstance(call.func, ast.Name):
                    for name in self._containers.intersection(map(dotted_name, call.args)):
                        self.sources[name].append(source._replace(is_pick=True))
            case ast.Expr(value=value) if not isinstance(value, ast.Constant):
                self._read(value, tests)
                later = value.values[1:] if isinstance(value, ast.BoolOp) else ()
                self.calls += (self._source(e, tests) for e in later if isinstance(e, ast.Call))
            case ast.Assert():
                self.sources[EXIT].append(self._read(node.test, tests)._replace(is_pick=True))
            case ast.Raise() | ast.Break() | ast.Continue():
                self._read(node, tests)
                self.sources[EXIT].append(Source(Span(0, 0), tests, is_pick=True))
            case ast.Import() | ast.ImportFrom():
                self.statements.append(Source(self.span(node), tests, is_pick=True))
                for alias in node.names:
                    source = Source(self.span(alias), tests, is_pick=True)
                    self.sources[alias.asname or alias.name.partition(".")[0]].append(source)
            case ast.FunctionDef() | ast.ClassDef():
                first = node.decorator_list[0] if node.decorator_list else node
                self.statements.append(source := Source(self.span(first, node), tests, True))
                self.sources[node.name].append(source)

    def _note_call(self, source: Source) -> None:
        if source.callee and not source.tests:
            self.calls.append(source)
        if source.callee and self._text.endswith(_SKIPS_IMPORT, *source.callee):
            self.sources[EXIT].append(source._replace(is_pick=True))

    def _read(
        self, node: ast.stmt | ast.expr, tests: tuple[Test, ...], *targets: ast.expr | None
    ) -> Source:
        self.statements.append(source := self._source(node, tests))
        for name in (name for target in targets for name in _names(target)):
            self.sources[name].append(source)
        for part in walk(node) if self._has_walrus or self._has_yield else ():
            if isinstance(part, ast.NamedExpr):
                self.sources[part.target.id].append(source)
            elif isinstance(part, ast.Yield | ast.YieldFrom):
                self.sources[RESULT].append(source._replace(is_pick=True))
        return source

    def _source(self, node: ast.stmt | ast.expr, tests: tuple[Test, ...]) -> Source:
        callee = self.span(node.func) if isinstance(node, ast.Call) else None
        return Source(self.span(node), tests, isinstance(node, _PICKS), callee)

    def span(self, first: Any, last: ast.stmt | None = None) -> Span:
        starts, end = self._starts, last or first
        return Span(
            starts[first.lineno] + first.col_offset,
            starts[end.end_lineno or 0] + (end.end_col_offset or 0),
        )


def _names(target: ast.expr | None) -> Iterator[str]:
    match target:
        case ast.Name():
            yield target.id
        case ast.Attribute():
            yield target.attr
            if isinstance(target.value, ast.Name) and target.value.id not in ("self", "cls"):
                yield target.value.id
        case ast.Subscript() | ast.Starred():
            yield from _names(target.value)
        case ast.Tuple() | ast.List():
            for element in target.elts:
                yield from _names(element)
