"""Builds small text edits in the style of the file."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.fixes.import_order import ImportRun
from rocm_lsp.rules.fixes.scopes import Occurrence, occurrences, scope_at
from rocm_lsp.rules.model import Unfixable
from rocm_lsp.semantics.domain.events import Event, Import
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.cells import CELL_BREAK
from rocm_lsp.syntax.formatting import Formatting
from rocm_lsp.syntax.magics import MAGIC_MARK
from rocm_lsp.syntax.masking import mask, strings
from rocm_lsp.syntax.nodes import arguments_of, is_constant, is_simple
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.syntax.concrete import Concrete

_PREAMBLE = regex(rf"""\s*(?:[rRuU]?"+\s*\Z|from __future__ |{CELL_BREAK}|{MAGIC_MARK})""")
_FALLBACK = "None"
_DEVICE = regex(r"cuda(?::\w+)?")
_FIRST_INDENT = regex(r"(?m)^(?:def|class|if|try|for|with)\b.*:\s*\n([ \t]+)\S")
_TAKES_ANY_EXPRESSION = (
    *(ast.keyword, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.If, ast.While),
    *(ast.Assert, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.arguments),
)
_CLOSES = regex(r"\s*(?:#[^\r\n]*\s*)*\)")
_LINE_LENGTHS = (88, 100, 120)


class Imported(NamedTuple):
    """How to write a module's name at some place, and the edits that make it available."""

    name: str
    edits: tuple[Edit, ...] = ()


class Editor:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.document = context.module.document
        self.lines = self.document.lines

    def of(self, block: Block) -> "Editor":
        if block is self.context.block:
            return self
        return self.context.shared(block, lambda: Editor(Context(self.context.module, block)))

    def span(self, node: ast.AST) -> Span:
        return self.document.span(self.context.block, node)

    def text(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.document.text[start:end]

    def replace(self, node: ast.AST, text: str) -> Edit:
        return Edit(self.span(node), text)

    def rename(self, node: ast.Attribute | ast.alias | ast.ImportFrom, name: str) -> Edit:
        return Edit(self.document.name_span(self.context.block, node), name)

    def outer_span(self, node: ast.AST) -> Span:
        """With the expression's own parentheses."""
        span = self.span(node)
        if not isinstance(node, ast.expr) or not _CLOSES.match(self.lines.text, span.end):
            return span
        return self._placed(self._concrete.with_parentheses(self.context.block.tree.span(node)))

    def is_parenthesised(self, node: ast.AST) -> bool:
        return self.outer_span(node) != self.span(node)

    def pieces(self, string: ast.AST) -> list[tuple[Span, bool]]:
        """The stretches of text between a string's quotes and, with True, its fields."""
        pieces = self._concrete.pieces(self.context.block.tree.span(string))
        return [(self._placed(span), is_field) for span, is_field in pieces]

    def labels(self) -> list[Span]:
        """The block's expressions that are written as `{value=}`."""
        return list(map(self._placed, self._concrete.labels()))

    @property
    def _concrete(self) -> "Concrete":
        if (concrete := self.context.block.tree.concrete) is None:
            raise Unfixable
        return concrete

    def _placed(self, parsed: Span) -> Span:
        block = self.context.block
        return self.document.between(block, *map(block.tree.position, parsed))

    def replace_loosely(self, node: ast.expr, text: str) -> Edit:
        """Replace with an expression that binds loosely, in parentheses where it needs them."""
        parent, field = self.context.parent(node), self.context.field(node)
        is_free = isinstance(parent, _TAKES_ANY_EXPRESSION) or field in ("args", "slice")
        if isinstance(parent, ast.Dict) and None in parent.keys:
            is_free = False  # It may follow `**`.
        return self.replace(node, text if is_free or self.is_parenthesised(node) else f"({text})")

    def string(self, text: str, near: ast.AST | None = None) -> str:
        """A literal in the project's quotes. Before Python 3.12, an f-string's own are taken."""
        taken = set[str]()
        if near and self.context.enclosing(near, ast.JoinedStr):
            taken = self._concrete.quotes_around(self.context.block.tree.span(near))
        for quote in (self._quote(near), '"', "'"):
            if quote not in taken and quote not in text:
                return f"{quote}{text}{quote}"
        raise Unfixable

    @property
    def line_length(self) -> int:
        """The formatter's, or else the least of the usual ones that the file keeps to."""

        def by_habit() -> int:
            lengths = sorted(len(line.rstrip()) for line in self.code.splitlines() if line.strip())
            longest = lengths[len(lengths) * 49 // 50] if lengths else 0
            return next((most for most in _LINE_LENGTHS if longest <= most), _LINE_LENGTHS[-1])

        return self._formatting.line_length or self.context.shared("line length", by_habit)

    @property
    def code(self) -> str:
        """The file with its strings and comments masked."""
        return self.context.shared("code", lambda: mask(self.lines.text))

    def prepend_argument(self, call: ast.Call, text: str) -> Edit:
        if arguments := arguments_of(call):
            return Edit.insert(self.outer_span(arguments[0]).start, text + self._separator(call))
        return Edit.insert(self.span(call).end - 1, text)

    def append_argument(self, call: ast.Call, text: str) -> Edit:
        if arguments := arguments_of(call):
            return Edit.insert(self.outer_span(arguments[-1]).end, self._separator(call) + text)
        return Edit.insert(self.span(call).end - 1, text)

    def indentation(self, node: ast.AST) -> str:
        line = self.lines.line(self.lines.position(self.span(node).start)[0])
        return line[: len(line) - len(line.lstrip(" \t"))]

    @property
    def indent_unit(self) -> str:
        found = self.context.shared("indent", lambda: _FIRST_INDENT.search(self.code))
        return found[1] if found else "    "

    def whole_lines(self, node: ast.AST) -> Span:
        """From the start of the node's first line to the end of its last, less the line end."""
        first, last = (self.lines.position(offset)[0] for offset in self.span(node))
        return Span(self.lines.starts[first], self.lines.line_span(last).end)

    def next_line(self, offset: int) -> int:
        """Where the line after this offset's starts."""
        return self.lines.line_span(self.lines.position(offset)[0] + 1).start

    def indented(self, lines: Span) -> str:
        """Whole lines, a level deeper. Blank lines and the insides of strings stay as they are."""
        text = self.lines.text[lines.start : lines.end]
        literals = list(strings(text))

        def deeper(line_start: re.Match[str]) -> str:
            is_text = any(start < line_start.start() < end for start, end in literals)
            return "" if is_text else self.indent_unit

        return re.sub(r"(?<![^\r\n])(?=[^\r\n])", deeper, text)

    def own_line(self, statement: ast.AST) -> bool:
        """Whether it is a simple statement with no other code on its lines."""
        if not is_simple(statement):
            return False
        (start, end), code = self.span(statement), self.code
        line_end = code.find("\n", end)
        around = (
            code[code.rfind("\n", 0, start) + 1 : start] + code[end : line_end % (len(code) + 1)]
        )
        return around.strip() in ("", ";")

    def insert_before(self, statement: ast.AST, *lines: str) -> Edit:
        if is_simple(statement) and not self.own_line(statement):
            return Edit.insert(self.span(statement).start, "".join(f"{line}; " for line in lines))
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) and statement.decorator_list:
            statement = statement.decorator_list[0]
        margin = self.indentation(statement)
        text = "".join(f"{margin}{line}{self.lines.newline}" for line in lines)
        return Edit.insert(self.whole_lines(statement).start, text)

    def insert_after(self, statement: ast.AST, *lines: str) -> Edit:
        if not self.own_line(statement):
            return Edit.insert(self.span(statement).end, "".join(f"; {line}" for line in lines))
        margin = self.indentation(statement)
        text = "".join(f"{self.lines.newline}{margin}{line}" for line in lines)
        return Edit.insert(self.whole_lines(statement).end, text)

    def visible_imports(self, word: str, at: Event) -> Iterator[tuple["Editor", Import]]:
        """Those from outside the project, with the word, that may be in scope at an event here."""
        for editor, event in self.context.shared(("imports", word), lambda: self._imports(word)):
            if at.function or editor.span(event.node).start < self.span(at.node).start:
                yield editor, event
        local = self.context.shared((self.context.block, "imports"), self._local_imports)
        for function in self.context.block.tree.ancestors(at.node) if local else ():
            for event in local.get(function, ()):
                if self.span(event.node).start < self.span(at.node).start:
                    yield self, event

    def _imports(self, word: str) -> list[tuple["Editor", Import]]:
        blocks = (b for b in self.context.module.containing(word) if "import" in b.code)
        editors = (self.of(b) for b in blocks if b.owner is None and b.kind is BlockKind.STATEMENT)
        return [
            (e, each) for e in editors for each in e.context.events(Import) if not each.function
        ]

    def _local_imports(self) -> dict[ast.AST, list[Import]]:
        by_function: dict[ast.AST, list[Import]] = {}
        for event in self.context.events(Import):
            if event.function:
                by_function.setdefault(event.function, []).append(event)
        return by_function

    def has_run(self, importer: "Editor", source: Import, at: Event) -> bool:
        """Whether there is no way to the event but through the import."""
        suite = importer.context.block.tree.suite(source.statement)
        if suite is None:
            return importer.context.block.parent is None
        return self.context.block.tree.is_in(at.node, suite)

    def module_name(self, module: str, at: Event) -> Imported | None:
        """A name for a top-level module at the event, importing it if need be."""
        relatives = [
            (editor, event)
            for editor, event in self.visible_imports(module, at)
            if event.name.partition(".")[0] == module
            and not at.reach & ~event.reach & self.context.worlds.real
        ]
        done = [(editor, event) for editor, event in relatives if self._follows(editor, event, at)]
        tree = self.context.block.tree
        for _, event in done:
            name, meaning = bound_name(event)
            if meaning == module and scope_at(tree, name, at.node) is event.function:
                if not self._is_taken(name, module, event.function):
                    return Imported(name)
        if scope_at(tree, module, at.node) or self._is_taken(module, module, None):
            return None
        if relatives and not done:
            return None  # The file treats the module as optional.
        for editor, event in sorted(done, key=lambda each: each[1].function is None):
            # Beside an import that loads the module anyway, so that it loads no earlier.
            if event.function is None or not occurrences(tree, module):
                return Imported(module, (editor._import_beside(event.statement, module),))
        return Imported(module, (self.import_at_top(f"import {module}"),))

    def _import_beside(self, statement: ast.AST, module: str) -> Edit:
        edit = self.insert_before(statement, f"import {module}")
        if module != "torch" or not self.own_line(statement):
            return edit
        run = ImportRun(self.lines, self.code, self.whole_lines(statement), self.line_length)
        return Edit.insert(run.span.start, edit.text)

    def _follows(self, editor: "Editor", source: Import, at: Event) -> bool:
        """Whether the import has run by the time of the event, or the code assumes that it has."""
        tree = self.context.block.tree
        suites = [suite for suite, _ in editor.context.block.tree.suites(source.node)]
        branches = (ast.If, ast.ExceptHandler)
        is_optional = any(isinstance(e.owner, branches) or e.field == "orelse" for e in suites)
        if not is_optional or tree.is_in(at.node, suites[0]):
            return True
        return any(not found.binds for found in occurrences(tree, bound_name(source)[0]))

    def _is_taken(self, name: str, module: str, scope: ast.AST | None) -> bool:
        """Whether the scope gives the name to anything but the module."""
        key = ("taken", name, module, scope)
        return self.context.shared(key, lambda: self._has_other_binding(name, module, scope))

    def _has_other_binding(self, name: str, module: str, scope: ast.AST | None) -> bool:
        binders = (b for b in self.context.module.containing(name) if name in b.binds)
        for block in [self.context.block] if scope else (b for b in binders if not b.owner):
            if isinstance(tree := block.parse(), Tree):
                for found in occurrences(tree, name):
                    if found.binds and found.scope is scope:
                        if _source(tree, found) not in (module, _FALLBACK):
                            return True
        return False

    def import_at_top(self, statement: str) -> Edit:
        first = next(block for block in self.document.blocks if not _PREAMBLE.match(block.code))
        gap = self.lines.newline * (1 if first.kind is BlockKind.STATEMENT else 3)
        return Edit.insert(first.start, statement + gap)

    def unused_name(self, wanted: str, code: str) -> str:
        name, number = wanted, 1
        while re.search(rf"(?<![\w.]){name}\b", code):
            name = f"{wanted}_{(number := number + 1)}"
        return name

    @property
    def _formatting(self) -> Formatting:
        module = self.context.module
        return self.context.shared("formatting", lambda: module.project.formatting(module.path))

    def _quote(self, near: ast.AST | None) -> str:
        """The formatter's; else those of the nearest device name; else the file's usual."""
        devices, usual = self.context.shared("quotes", self._count_quotes)
        if self._formatting.quote or not (devices and near):
            return self._formatting.quote or usual
        here = self.span(near).start
        after = bisect_left(devices, here)
        return self.lines.text[
            min(devices[max(after - 1, 0) : after + 1], key=lambda d: abs(d - here))
        ]

    def _count_quotes(self) -> tuple[list[int], str]:
        text = self.lines.text
        short = [span for span in strings(text) if not text.startswith(("'''", '"""'), span.start)]
        singles = sum(text[start] == "'" for start, _ in short)
        devices = [start for start, end in short if _DEVICE.fullmatch(text, start + 1, end - 1)]
        return devices, "'" if singles * 2 > len(short) else '"'

    def _separator(self, call: ast.Call) -> str:
        """A call with an argument a line keeps that layout."""
        spans = list(map(self.outer_span, arguments_of(call)))
        row, column = self.lines.position(spans[0].start)
        margin = self.lines.line(row)[:column]
        rows = {self.lines.position(each.start)[0] for each in spans}
        has_last_comma = "," in self.lines.text[spans[-1].end : self.span(call).end]
        spread = len(rows) == len(spans) and has_last_comma
        # A trailing comment would end up beside the wrong argument.
        plain = "#" not in self.text(call)
        return f",{self.lines.newline}{margin}" if spread and plain and margin.isspace() else ", "


def bound_name(event: Import) -> tuple[str, str]:
    """The name that an import binds, and what it then means."""
    alias = event.node
    if not isinstance(alias, ast.alias) or alias.name == "*":
        return "*", event.name
    if alias.asname:
        return alias.asname, event.name
    if isinstance(event.statement, ast.Import):
        package = event.name.partition(".")[0]
        return package, package
    return alias.name, event.name


def _source(tree: Tree, binding: Occurrence) -> str:
    """The module that an `import` gives the name, `_FALLBACK` for `name = None`, or nothing."""
    if isinstance(alias := binding.node, ast.alias) and isinstance(tree.parent(alias), ast.Import):
        return alias.name if alias.asname else alias.name.partition(".")[0]
    statement = next(
        (up for up in tree.ancestors(binding.node) if isinstance(up, ast.Assign)), None
    )
    return _FALLBACK if statement and is_constant(statement.value, None) else ""
