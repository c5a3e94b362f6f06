"""Leaves nvcc's flags out of a list on ROCm, each with its value."""

import ast
import re
from collections.abc import Iterator, Sequence

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor, bound_name
from rocm_lsp.rules.fixes.imports import in_scope
from rocm_lsp.rules.fixes.scopes import scope_at
from rocm_lsp.rules.model import Fix, Unfixable
from rocm_lsp.semantics.domain.events import Event
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.syntax.nodes import text_in
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

_TAKES_VALUE = regex(
    r"-(?:gencode|arch|code|t|maxrregcount|X\w+|[IDULl]|ccbin|include|isystem)"
    r"|--(?:generate-code|gpu-\w+|threads|maxrregcount|\w+-options|diag-suppress)"
    r"|--(?:split-compile|compress-mode|compiler-bindir)|--?(?:ftz|fmad|prec-div|prec-sqrt)"
)
_FOR_THE_HOST = "-Xcompiler"
"""What follows it is wanted on ROCm too."""


def flag_entry(text: str) -> Entry | None:
    is_for_amd = text.startswith("-arch=gfx")
    return None if is_for_amd else catalogue().get(Kind.FLAG, re.split("[= ]", text)[0])


def omit_on_rocm(context: Context, atom: Const) -> list[Fix]:
    if not atom.site or atom.site.module is not context.module:
        return []
    editor = Editor(context).of(atom.site.block)
    element = atom.site.node
    holder = editor.context.parent(element)
    if not isinstance(holder, ast.List):
        return []
    runs = editor.context.shared((holder, "flags"), lambda: list(_runs(editor, holder.elts)))
    if not any(element in run for run in runs):
        return []
    choice = f"[] if {_torch(editor, holder)}.version.hip else "
    count = sum(map(len, runs))
    title = f"Leave the flag{'s' * (count > 1)} out on ROCm"
    if count == len(holder.elts):
        return [Fix(title, (editor.replace_loosely(holder, choice + editor.text(holder)),))]
    return [Fix(title, tuple(_spliced(editor, run, choice) for run in runs))]


def _runs(editor: Editor, elements: Sequence[ast.expr]) -> Iterator[list[ast.expr]]:
    """Flags for nvcc alone that stand together."""
    run: list[ast.expr] = []
    remaining = iter(elements)
    for element in remaining:
        text = _start_of(element)
        option = [element]
        if _TAKES_VALUE.fullmatch(text):
            option += filter(None, [next(remaining, None)])
        is_whole = len(option) > bool(_TAKES_VALUE.fullmatch(text))
        line = editor.lines.text[slice(*editor.whole_lines(element))]
        is_wanted = text.startswith(_FOR_THE_HOST) or re.search(r"#.*(?:rocm:|ROC8)", line)
        is_plain = not any(isinstance(each, ast.Starred) for each in option)
        if flag_entry(text) and is_whole and is_plain and not is_wanted:
            run += option
        elif run:
            yield run
            run = []
    yield from filter(None, [run])


def _start_of(element: ast.expr) -> str:
    match element:
        case ast.JoinedStr(values=[first, *rest]):
            return text_in(first) + "…" * bool(rest)
    return text_in(element)


def _spliced(editor: Editor, run: list[ast.expr], choice: str) -> Edit:
    span = Span(editor.outer_span(run[0]).start, editor.outer_span(run[-1]).end)
    flags = editor.lines.text[span.start : span.end]
    rows = [row.strip() for row in flags.splitlines()]
    if len(rows) == 1:
        return Edit(span, f"*({choice}[{flags}])")
    margin, unit = editor.indentation(run[0]), editor.indent_unit
    line = editor.whole_lines(run[-1])
    has_own_lines = editor.whole_lines(run[0]).start + len(margin) == span.start
    if "#" in editor.lines.text[span.end : line.end] and has_own_lines:
        rows[-1] += editor.lines.text[span.end : line.end]
        span, closing = Span(span.start, line.end), "),"
    else:
        rows[-1], closing = rows[-1] + ",", ")"
    if "#" not in "".join(rows):
        short = f"*({choice}[{' '.join(rows)[:-1]}])"
        if len(f"{margin}{short},") <= editor.line_length or not has_own_lines:
            return Edit(span, short)
    empty, test = choice.removesuffix(" else ").split(" ", 1)
    body = [empty, test, "else [", *(unit + row for row in rows), "]"]
    lines = ["*(", *(margin + unit + row for row in body), margin + closing]
    return Edit(span, editor.lines.newline.join(lines))


def _torch(editor: Editor, node: ast.AST) -> str:
    """Only an import that is sure to have run: a build may start where there is no torch."""
    at = Event(node, function=editor.context.enclosing(node, ast.FunctionDef))
    for importer, event in editor.visible_imports("torch", at):
        name, meaning = bound_name(event)
        if meaning == "torch" and editor.has_run(importer, event, at):
            if scope_at(editor.context.block.tree, name, node) is event.function:
                bindings = (e for e in in_scope(editor, name, event.function) if e[1].binds)
                if all(user.context.enclosing(found.node, ast.Import) for user, found in bindings):
                    return name
    raise Unfixable
