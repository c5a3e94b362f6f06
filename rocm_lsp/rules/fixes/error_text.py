"""Shortens NVIDIA's wording of an error to the part that ROCm's has too."""

import ast

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.scopes import local_reads, reads_of
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.syntax.nodes import text_in
from rocm_lsp.text.edits import Edit, Span


def match_shared_part(context: Context, event: Comparison, atom: Const) -> list[Fix]:
    is_search = isinstance(event.node, ast.Compare) and event.operator.endswith("in")
    if not is_search or not atom.site or not context.is_here(atom.site):
        return []
    editor = Editor(context)
    if not text_in(node := atom.site.node) or not any(event.left.strings()):
        return []
    if not _is_only_sought(context, node):
        return []
    (start, end), _ = editor.pieces(node)[0]
    for prefix, rest, unsafe in (
        ("cu", "blas_status_", ""),
        ("cuda ", "out of memory", "other errors say that too"),
    ):
        if editor.lines.text[start:end].lower().startswith(prefix + rest):
            edit = Edit(Span(start, start + len(prefix)), "")
            return [Fix("Match the part that both vendors share", (edit,), unsafe)]
    return []


def _is_only_sought(context: Context, node: ast.AST) -> bool:
    """Whether the text, or each text of a collection, gets nowhere but to the left of `in`."""
    tree = context.block.tree
    match parent := context.parent(node):
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            return parent.left is node
        case ast.Tuple() | ast.List() | ast.Set():
            return _is_only_sought(context, parent)
        case ast.For(target=ast.Name() as each) | ast.comprehension(target=ast.Name() as each):
            reads = reads_of(tree, each)
        case _:
            reads = local_reads(tree, node)
    return reads is not None and all(_is_only_sought(context, read) for read in reads)
