"""Offers `torch.accelerator` in place of `torch.cuda`, where the two do the same."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.replacement import is_spelled_in_full, root_of, too_new
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Use
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.nodes import has_star
from rocm_lsp.text.patterns import regex

_QUERIES = ("torch.cuda.is_available", "torch.cuda.device_count")
"""These answer on any machine, and then count other vendors' devices too."""
_ASSUMES_CUDA = regex(r"cuda(?!\.(?:is_available|device_count)\b)|cudnn|nccl", re.IGNORECASE)


@cache
def _equivalents() -> dict[str, str]:
    return {
        entry.replacement: entry.name
        for entry in catalogue().entries
        if entry.name.startswith("torch.accelerator.") and entry.verdict is Verdict.WORKS
    }


def for_cuda_call(editor: Editor, use: Use) -> Iterator[Fix]:
    context, new = editor.context, _equivalents().get(use.entry.name)
    if not new or not use.call or not is_spelled_in_full(use) or "#" in editor.text(use.node):
        return
    if use.call.keywords or has_star(use.call):
        return  # The new functions take no keywords.
    reach = context.reach(use)
    if _may_guard_cuda(editor, use) if use.entry.name in _QUERIES else reach & context.worlds.cpu:
        return
    edit = editor.replace(use.node, root_of(use.node) + new.removeprefix("torch"))
    yield Fix(f"Replace with `{new}`", (edit,), too_new(new, context.worlds.oldest(reach)))


def _may_guard_cuda(editor: Editor, use: Use) -> bool:
    """An answer that a function only branches on stays there. Any other may go anywhere."""
    block = editor.context.block
    is_branched_on = not editor.context.enclosing(use.node, ast.Assign, ast.AnnAssign, ast.Return)
    is_contained = block.kind is BlockKind.FUNCTION and is_branched_on
    blocks = [block] if is_contained else editor.document.walk()
    return any(_ASSUMES_CUDA.search(each.uncommented) for each in blocks)
