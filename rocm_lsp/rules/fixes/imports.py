"""Who uses what an import binds, and how to move names out of the statement."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.import_order import ImportRun
from rocm_lsp.rules.fixes.scopes import Occurrence, occurrences
from rocm_lsp.rules.model import Unfixable
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.patterns import regex

ImportStatement = ast.Import | ast.ImportFrom
Homes = dict[ast.AST, str | None]
"""For some names of an import, what to import instead, or None for nothing."""

_COMMA = regex(r"(?:[ \t]*,[ \t]*)?")


def in_scope(
    editor: Editor, name: str, scope: ast.AST | None = None
) -> list[tuple[Editor, Occurrence]]:
    """The occurrences of a global, or of a variable of a function in the editor's block."""
    return editor.context.shared(("in scope", name, scope), lambda: [*_find(editor, name, scope)])


def _find(editor: Editor, name: str, scope: ast.AST | None) -> Iterator[tuple[Editor, Occurrence]]:
    for block in [editor.context.block] if scope else editor.context.module.containing(name):
        if not block.mentions(name):
            continue
        if not isinstance(tree := block.parse(), Tree):
            raise Unfixable
        user = editor.of(block)
        for found in occurrences(tree, name):
            is_class_attribute = found.binds and block.owner and not scope
            if found.scope is scope and not (is_class_attribute and _is_member(user, found)):
                yield user, found


def _is_member(editor: Editor, found: Occurrence) -> bool:
    suites = editor.context.block.tree.suites(found.node)
    return not any(isinstance(suite.owner, ast.FunctionDef) for suite, _ in suites)


def is_exported(editor: Editor, name: str) -> bool:
    """Whether the file says that other modules may import the name from it."""
    module = editor.context.module
    listed = (block.uncommented for block in module.containing("__all__"))
    return (
        module.path.stem == "__init__"
        or any(re.search(rf"""["']{name}["']""", text) for text in listed)
        or re.search(rf"(?<![\w.]){name} as {name}\b", editor.lines.text) is not None
    )


def is_used(editor: Editor, name: str) -> bool:
    """Whether any scope of the file has a variable of this name."""

    def find() -> bool:
        trees = (block.parse() for block in editor.context.module.containing(name))
        return any(not isinstance(tree, Tree) or occurrences(tree, name) for tree in trees)

    return editor.context.shared(("is used", name), find)


def is_in_quoted_annotation(editor: Editor, name: str) -> bool:
    quoted = rf"""(?:\w:|->) *["'][\w.|, \[]*(?<![\w.]){name}\b"""
    return re.search(quoted, editor.lines.text) is not None


def aliases_of(statement: ImportStatement) -> Sequence[ast.alias]:
    if statement.names[0].name == "*":
        raise Unfixable
    return statement.names


def lines_without(editor: Editor, statement: ImportStatement, gone: Collection[ast.AST]) -> str:
    """The statement's whole lines, less some of its names. Comments stay."""
    dropped = {offset for span in _removals(editor, statement, gone) for offset in range(*span)}
    kept = (offset for offset in range(*editor.whole_lines(statement)) if offset not in dropped)
    return "".join(editor.lines.text[offset] for offset in kept)


def _removals(
    editor: Editor, statement: ImportStatement, gone: Collection[ast.AST]
) -> Iterator[Span]:
    text, aliases = editor.lines.text, aliases_of(statement)
    is_bracketed = editor.text(statement).endswith(")")
    last_kept = max(index for index, alias in enumerate(aliases) if alias not in gone)
    for index, alias in enumerate(aliases):
        if alias not in gone:
            continue
        (start, end), line = editor.span(alias), editor.whole_lines(alias)
        previous = editor.span(aliases[index - 1]).end
        if is_bracketed and not (text[line.start : start] + text[end : line.end]).strip(", \t"):
            yield Span(line.start, editor.next_line(line.end))
        elif index > last_kept and "#" not in text[previous:start]:
            yield Span(previous, end)
        else:
            comma = _COMMA.match(text, end)
            following = editor.span(aliases[index + 1]).start if index < last_kept else None
            if following and "#" not in text[end:following]:
                yield Span(start, following)
            else:
                yield Span(start, comma.end() if comma else end)


def change_imports(
    editor: Editor, statement: ImportStatement, homes: Homes, extra: Sequence[str] = ()
) -> Edit:
    """Move names of a statement that imports from torch, and import others beside it."""
    aliases = aliases_of(statement) if homes else []
    moved = [(home, alias) for alias in aliases if (home := homes.get(alias))]
    is_whole = bool(homes) and len(homes) == len(aliases)
    lines, margin = editor.whole_lines(statement), editor.indentation(statement)
    written = editor.lines.text[lines.start : lines.end]
    distinct = {home for home, _ in moved}
    has_one_home = len({home.rpartition(".")[0] for home in distinct}) == 1
    has_own_layout = "#" in written or "(" in written or not editor.own_line(statement)
    if has_one_home and len(distinct) == len(aliases) and has_own_layout and not extra:
        return _in_place(editor, statement, homes)
    suite = editor.context.block.tree.suite(statement)
    is_probe = is_whole and not (moved or extra) and suite and len(suite.statements) == 1
    if is_probe or not editor.own_line(statement):
        raise Unfixable
    run = ImportRun(editor.lines, editor.code, lines, editor.line_length)
    if is_whole:
        run.replace_own([margin + comment for comment in re.findall(r"#[^\r\n]*", written)])
    elif homes:
        run.replace_own([lines_without(editor, statement, homes)])
    for home, alias in moved:
        as_name = f" as {alias.asname}" if alias.asname else ""
        module, _, name = (
            ("", "", home) if isinstance(statement, ast.Import) else home.rpartition(".")
        )
        run.add(module, name + as_name)
    for home in extra:
        run.add(*home.rsplit(".", 1))
    return run.edit()


def _in_place(editor: Editor, statement: ImportStatement, homes: Homes) -> Edit:
    names: dict[ast.alias | ast.ImportFrom, str]
    names = {alias: homes[alias] or "" for alias in aliases_of(statement)}
    if isinstance(statement, ast.ImportFrom) and statement.module:
        module = next(iter(names.values())).rpartition(".")[0]
        names = {node: home.rpartition(".")[2] for node, home in names.items()}
        names[statement] = module
    start, end = editor.span(statement)
    if editor.own_line(statement):
        start = editor.whole_lines(statement).start
    edits = (editor.rename(*each) for each in names.items())
    within = (Edit(Span(span.start - start, span.end - start), text) for span, text in edits)
    return Edit(Span(start, end), apply_edits(editor.lines.text[start:end], within))
