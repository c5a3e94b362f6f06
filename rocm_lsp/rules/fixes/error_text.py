"""Shortens NVIDIA's wording of an error to the part that ROCm's has too."""

import libcst as cst

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.events import Comparison
from rocm_lsp.semantics.values import Const
from rocm_lsp.text.edits import Edit, Span


def match_shared_part(context: Context, event: Comparison, atom: Const) -> list[Fix]:
    is_search = isinstance(event.node, cst.Comparison) and event.operator.endswith("in")
    if not is_search or not atom.site or not context.is_here(atom.site):
        return []
    editor = Editor(context)
    if not isinstance(node := atom.site.node, cst.SimpleString) or not any(event.left.strings()):
        return []
    start = editor.span(node).start + len(node.prefix + node.quote)
    for prefix, rest, unsafe in (
        ("cu", "blas_status_", ""),
        ("cuda ", "out of memory", "other errors say that too"),
    ):
        if node.raw_value.lower().startswith(prefix + rest):
            edit = Edit(Span(start, start + len(prefix)), "")
            return [Fix("Match the part that both vendors share", (edit,), unsafe)]
    return []
