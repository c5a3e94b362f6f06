"""Changes a list of ONNX Runtime's providers, and keeps its layout."""

import ast
from typing import NamedTuple

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.text.edits import Edit, Span

_WARNS = "a build of ONNX Runtime without that provider warns about it"


class _Item(NamedTuple):
    """A name that is written in a list."""

    editor: Editor
    literal: ast.AST
    holder: ast.List
    position: int

    def quoted(self, name: str) -> str:
        quote = self.editor.text(self.literal)[-1]
        return f"{quote}{name}{quote}"

    @property
    def has_own_line(self) -> bool:
        start, end = self.editor.whole_lines(self.literal)
        code = self.editor.lines.text[start:end].partition("#")[0]
        return code.strip().removesuffix(",") == self.editor.text(self.literal)


def add_provider(context: Context, after: Const, name: str) -> list[Fix]:
    if not (item := _find(context, after)):
        return []
    editor, new = item.editor, item.quoted(name)
    end = editor.span(item.literal).end
    if item.has_own_line:
        has_comma = "," in editor.code[end : editor.span(item.holder).end]
        line = f"{editor.lines.newline}{editor.indentation(item.literal)}{new}{',' * has_comma}"
        rest = Span(end, editor.whole_lines(item.literal).end)
        edit = Edit.insert(rest.end, line)
        if not has_comma:
            edit = Edit(rest, f",{editor.lines.text[rest.start : rest.end]}{line}")
    else:
        edit = Edit.insert(end, f", {new}")
    return [Fix(f"Add `{name}`", (edit,), _WARNS)]


def drop_provider(context: Context, removed: Const, replacement: str) -> list[Fix]:
    if not (item := _find(context, removed)):
        return []
    editor, elements = item.editor, item.holder.elts
    if replacement:
        edit = editor.replace(item.literal, item.quoted(replacement))
        return [Fix(f"Use `{replacement}`", (edit,), _WARNS)]
    start, end = editor.span(item.literal)
    if item.has_own_line:
        start, end = editor.whole_lines(item.literal).start, editor.next_line(end)
    elif item.position + 1 < len(elements):
        end = editor.outer_span(elements[item.position + 1]).start
    elif item.position:
        start = editor.outer_span(elements[item.position - 1]).end
    else:
        return []
    unsafe = "ROCm builds of ONNX Runtime that still have that provider stop using it"
    return [Fix(f"Remove `{removed.value}`", (Edit(Span(start, end), ""),), unsafe)]


def _find(context: Context, name: Const) -> _Item | None:
    if name.site is None or name.site.module is not context.module:
        return None
    editor, literal = Editor(context).of(name.site.block), name.site.node
    holder = editor.context.parent(literal)
    # A tuple may be a provider with its options, which MIGraphX would not understand.
    if not isinstance(holder, ast.List) or editor.text(literal)[1:-1] != name.value:
        return None
    # Some other use of the list may pair it with options.
    blocks = context.module.containing("provider_options")
    if editor.is_parenthesised(literal) or any(
        "provider_options" in block.uncommented for block in blocks
    ):
        return None
    position = next(index for index, each in enumerate(holder.elts) if each is literal)
    return _Item(editor, literal, holder, position)
