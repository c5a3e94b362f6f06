"""Guards an NVIDIA-only import, so that the module loads and its users get a clear error."""

import ast
import re
import textwrap
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor, bound_name
from rocm_lsp.rules.fixes.dependants import Dependants, Place, is_nothing_without
from rocm_lsp.rules.fixes.imports import ImportStatement, aliases_of, lines_without
from rocm_lsp.rules.model import Fix, Unfixable
from rocm_lsp.rules.safety.handlers import handled, ready_for
from rocm_lsp.semantics.domain.events import Failure, Import
from rocm_lsp.semantics.domain.facts import module_entry
from rocm_lsp.semantics.project.usages import is_test
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.nodes import walk
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Edit, Span

_NARROWEST = 40
_UNSAFE = "the code that needs the package still cannot run on ROCm"


def guard_import(context: Context, failure: Failure, entry: Entry) -> list[Fix]:
    if entry.verdict is not Verdict.BREAKS or not isinstance(failure.node, ImportStatement):
        return []
    if is_test(context.module.path):
        return []  # It should be skipped, and would only fail in other words.
    if _stays_fatal(context, failure):
        return [_explained(Editor(context), failure.node, entry)]
    if is_all_for(context, failure):
        return []
    fix = _FlagGuard(Editor(context), entry).fix()
    # An importer that handles the failure would take the module for usable.
    return [] if handled(context, failure.node, ready_for(failure.exception)) else [fix]


def is_all_for(context: Context, failure: Failure) -> bool:
    """Whether the import is at the top of a module that is nothing without the package."""
    if _stays_fatal(context, failure) or not (entry := failure.cause):
        return False
    module = context.module
    having = module.containing(entry.name.partition(".")[0])
    blocks = (b for b in having if "import" in b.code and b.kind is not BlockKind.FUNCTION)
    imports = (e for block in blocks for e in Context(module, block).events(Import))
    names = {bound_name(e)[0] for e in imports if module_entry(e.name) is entry and not e.function}
    return is_nothing_without(module, names)


def _stays_fatal(context: Context, failure: Failure) -> bool:
    """Whether the code imports the package only once it has decided that it needs it."""
    is_retry = context.enclosing(failure.node, ast.ExceptHandler) is not None
    return failure.function is not None or is_retry or context.block.is_script_body


def _raising(editor: Editor, entry: Entry, margin: str, end: str = "") -> list[str]:
    """The statement's lines, less the margin. A tab stands for an indent."""
    route = f"; on ROCm, use {entry.route}" if entry.route else " and has no ROCm build"
    text = f"{entry.title} is not installed. It needs an NVIDIA GPU{route}."
    line = f"raise ImportError({editor.string(text)}){end}"
    room = editor.line_length - len(margin)
    if len(line) <= room:
        return [line]
    width = max(room - len(editor.indent_unit) - len('""'), _NARROWEST)
    pieces = (
        [text] if len(text) <= width else textwrap.wrap(text, width - 1, break_on_hyphens=False)
    )
    pieces[:-1] = (f"{piece} " for piece in pieces[:-1])
    return ["raise ImportError(", *(f"\t{editor.string(piece)}" for piece in pieces), f"){end}"]


def _explained(editor: Editor, statement: ImportStatement, entry: Entry) -> Fix:
    error = editor.unused_name("error", editor.context.block.code)
    margin = editor.indentation(statement) + editor.indent_unit
    raising = (f"\t{line}" for line in _raising(editor, entry, margin, f" from {error}"))
    failing = (each for each in editor.context.events(Failure) if each.cause is entry)
    statements = {each.node for each in failing if editor.context.fatal(each)}
    imports = [node for node in statements if isinstance(node, ImportStatement)]
    places: list[Place] = [(editor, node) for node in imports if editor.own_line(node)]
    run = next((run for run in _runs(places, entry) if (editor, statement) in run), None)
    if run is None:
        raise Unfixable
    edit = _wrapped(run, entry, "try:", f"except ImportError as {error}:", *raising)
    title = f"Name the ROCm alternative when {entry.title} is missing"
    return Fix(title, (edit,), _UNSAFE, editor_only=True)


def _aliases(editor: Editor, statement: ast.AST, entry: Entry) -> list[Import]:
    events = (event for event in editor.context.events(Import) if event.statement is statement)
    return list({e.node: e for e in events if module_entry(e.name) is entry}.values())


def _is_mixed(editor: Editor, statement: ast.AST, entry: Entry) -> bool:
    """Whether it imports the package and something else, which must not be guarded with it."""
    if not isinstance(statement, ImportStatement):
        return False
    if not editor.own_line(statement):
        raise Unfixable
    return 0 < len(_aliases(editor, statement, entry)) < len(statement.names)


def _wrapped(run: list[Place], entry: Entry, header: str, *footer: str) -> Edit:
    """Statements one level in, between other lines. A tab in those stands for an indent."""
    (editor, first), (last_editor, last) = run[0], run[-1]
    span = Span(editor.whole_lines(first).start, last_editor.whole_lines(last).end)
    margin = editor.indentation(first)
    before, body = [], editor.indented(span)
    if _is_mixed(editor, first, entry) and isinstance(first, ImportStatement):
        ours = [event.node for event in _aliases(editor, first, entry)]
        start = f"from {first.module} " if isinstance(first, ast.ImportFrom) else ""
        before = [lines_without(editor, first, ours)]
        body = f"{margin}{editor.indent_unit}{start}import {', '.join(map(editor.text, ours))}"
    after = (margin + line.replace("\t", editor.indent_unit) for line in footer)
    return Edit(span, editor.lines.newline.join([*before, margin + header, body, *after]))


def _runs(places: list[Place], entry: Entry) -> list[list[Place]]:
    """Statements in order, with neighbours together so that they can share a guard."""
    runs: list[list[Place]] = []
    for editor, statement in sorted(places, key=lambda place: place[0].span(place[1])):
        if not _is_mixed(editor, statement, entry) and runs:
            neighbour, previous = runs[-1][-1]
            gap = slice(neighbour.whole_lines(previous).end, editor.whole_lines(statement).start)
            if (
                not re.sub(r"#[^\r\n]*", "", editor.lines.text[gap]).strip()
                and neighbour.indentation(previous) == editor.indentation(statement)
                and not _is_mixed(neighbour, previous, entry)
            ):
                runs[-1].append((editor, statement))
                continue
        runs.append([(editor, statement)])
    return runs


class _FlagGuard:
    """Sets a flag where the package is imported, and tests it wherever the package is needed."""

    def __init__(self, editor: Editor, entry: Entry) -> None:
        self.editor, self.entry = editor, entry
        word, text = re.sub(r"\W", "_", entry.name), editor.lines.text
        self.flag = editor.unused_name(f"HAS_{word.upper()}", text)
        self.check = editor.unused_name(f"_require_{word.lower()}", text)
        self.imports = list({place[1]: place for place in self._failing_imports()}.values())
        if not self.imports:
            raise Unfixable
        events = [(e, i) for e, statement in self.imports for i in _aliases(e, statement, entry)]
        self.dependants = Dependants(self.imports, {bound_name(i)[0] for _, i in events})

    def fix(self) -> Fix:
        guards = list(self._statements())
        helpers = [self._helper(guards)] if self.dependants.users else []
        edits = (*guards, *self._uses(), *helpers)
        return Fix(f"Guard the import of {self.entry.title} with a flag", edits, _UNSAFE)

    def _failing_imports(self) -> Iterator[Place]:
        for block in self.editor.context.module.containing(self.entry.name.partition(".")[0]):
            if "import" not in block.code or block.kind is BlockKind.FUNCTION:
                continue
            editor = self.editor.of(block)
            for failure in editor.context.events(Failure):
                if failure.cause is self.entry and editor.context.fatal(failure):
                    if _stays_fatal(editor.context, failure):
                        continue
                    # Under a condition, the project has a flag of its own.
                    if editor.indentation(failure.node):
                        raise Unfixable
                    if not isinstance(failure.node, ImportStatement):
                        raise Unfixable
                    aliases_of(failure.node)  # Nobody knows what a star brings in.
                    yield editor, failure.node

    def _statements(self) -> Iterator[Edit]:
        first, *later = _runs(self.imports, self.entry)
        outcome = (
            "except ImportError:",
            f"\t{self.flag} = False",
            "else:",
            f"\t{self.flag} = True",
        )
        yield _wrapped(first, self.entry, "try:", *outcome)
        for run in later:
            yield _wrapped(run, self.entry, f"if {self.flag}:")

    def _uses(self) -> Iterator[Edit]:
        for annotation, editor in self.dependants.annotations.items():
            yield editor.replace(annotation, editor.string(editor.text(annotation)))
        for editor, statement in self.dependants.users:
            yield editor.insert_before(statement, f"{self.check}()")

    def _helper(self, guards: list[Edit]) -> Edit:
        raising = _raising(self.editor, self.entry, self.editor.indent_unit * 2)
        lines = ["", "", f"def {self.check}() -> None:", f"\tif not {self.flag}:"]
        lines += (f"\t\t{line}" for line in raising)
        end, text = self._end_of_imports(guards), self.editor.lines.text
        gap = re.compile(r"\s*").match(text, end)
        blank_lines = gap[0].count(self.editor.lines.newline) - 1 if gap else 0
        lines += [""] * (2 - blank_lines if text[end:].strip() else 0)
        added = self.editor.lines.newline.join(["", *lines])
        return Edit.insert(end, added.replace("\t", self.editor.indent_unit))

    def _end_of_imports(self, guards: list[Edit]) -> int:
        """After the imports that follow the guard, but before any code that needs helpers."""
        blocks = self.editor.document.blocks
        imports = [self.imports[0][0].context.block]
        for block in blocks[blocks.index(imports[0]) + 1 :]:
            if block.kind is not BlockKind.STATEMENT or block.children:
                break
            tree = block.parse()
            nodes = [n for s in tree.statements for n in walk(s)] if isinstance(tree, Tree) else []
            if not any(isinstance(node, ImportStatement) for node in nodes):
                break
            if any(isinstance(node, ast.Call) for node in nodes):
                break
            imports.append(block)
        for block in reversed(imports):
            end = self.editor.of(block).whole_lines(block.tree.statements[-1]).end
            if not block.children and not any(e.span.start < end < e.span.end for e in guards):
                return end
        raise Unfixable
