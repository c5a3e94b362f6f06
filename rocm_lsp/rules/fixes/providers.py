"""Changes a list of ONNX Runtime's providers, and keeps its layout."""

from typing import NamedTuple

import libcst as cst

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.text.edits import Edit, Span

_WARNS = "a build of ONNX Runtime without that provider warns about it"


class _Item(NamedTuple):
    """A name that is written in a list."""

    editor: Editor
    literal: cst.SimpleString
    holder: cst.List
    position: int

    def quoted(self, name: str) -> str:
        return f"{self.literal.quote}{name}{self.literal.quote}"

    @property
    def has_own_line(self) -> bool:
        start, end = self.editor.whole_lines(self.literal)
        code = self.editor.lines.text[start:end].partition("#")[0]
        return code.strip().removesuffix(",") == self.literal.value


def add_provider(context: Context, after: Const, name: str) -> list[Fix]:
    if not (item := _find(context, after)):
        return []
    editor, new = item.editor, item.quoted(name)
    end = editor.span(item.literal).end
    if item.has_own_line:
        has_comma = isinstance(item.holder.elements[item.position].comma, cst.Comma)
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
    editor, elements = item.editor, item.holder.elements
    if replacement:
        edit = editor.replace(item.literal, item.quoted(replacement))
        return [Fix(f"Use `{replacement}`", (edit,), _WARNS)]
    start, end = editor.span(item.literal)
    if item.has_own_line:
        start, end = editor.whole_lines(item.literal).start, editor.next_line(end)
    elif item.position + 1 < len(elements):
        end = editor.span(elements[item.position + 1]).start
    elif item.position:
        start = editor.span(elements[item.position - 1].value).end
    else:
        return []
    unsafe = "ROCm builds of ONNX Runtime that still have that provider stop using it"
    return [Fix(f"Remove `{removed.value}`", (Edit(Span(start, end), ""),), unsafe)]


def _find(context: Context, name: Const) -> _Item | None:
    if name.site is None or name.site.module is not context.module:
        return None
    editor, literal = Editor(context).of(name.site.block), name.site.node
    element = editor.context.parent(literal)
    holder = editor.context.parent(element) if element else None
    # A tuple may be a provider with its options, which MIGraphX would not understand.
    if not isinstance(holder, cst.List) or not isinstance(literal, cst.SimpleString):
        return None
    # Some other use of the list may pair it with options.
    blocks = context.module.containing("provider_options")
    if literal.lpar or any("provider_options" in block.uncommented for block in blocks):
        return None
    position = next(index for index, each in enumerate(holder.elements) if each is element)
    return _Item(editor, literal, holder, position)
