"""What every fix for Python goes through, whichever rule made it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.layout import laid_out
from rocm_lsp.rules.model import Fix, Unfixable
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex
from rocm_lsp.text.shrinking import shrunk

_MAY_SHOW_ITSELF = regex(r"=\s*[!:}]")


def vetted(context: Context, fixes: Callable[[], Iterable[Fix]]) -> list[Fix]:
    try:
        return [_finished(Editor(context), fix) for fix in fixes()]
    except Unfixable:
        return []


def _finished(editor: Editor, fix: Fix) -> Fix:
    unsafe = fix.unsafe
    if not unsafe and any(_changes_label(editor, edit.span) for edit in fix.edits):
        unsafe = "the f-string prints this code as its label"
    claims = tuple(laid_out(editor, dict.fromkeys(fix.edits)))
    edits = tuple(small for edit in claims for small in shrunk(editor.lines.text, edit))
    return replace(fix, edits=edits, unsafe=unsafe, claims=claims)


def _changes_label(editor: Editor, span: Span) -> bool:
    if editor.code[span.start : span.start + 1] != '"':
        return False
    block = editor.document.block_at(span.start)
    if block is None:
        return False
    labels = editor.context.shared((block, "labels"), lambda: _labels(editor, block))
    return any(label.covers(span) for label in labels)


def _labels(editor: Editor, block: Block) -> list[Span]:
    may_have_any = _MAY_SHOW_ITSELF.search(block.text) and isinstance(block.parse(), Tree)
    return editor.of(block).labels() if may_have_any else []
