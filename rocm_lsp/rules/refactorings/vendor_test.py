"""Narrows "is there a GPU" to one vendor's."""

from collections.abc import Iterator

import libcst as cst

from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Use

_TESTS = {"an AMD GPU (ROCm)": "is not None", "an NVIDIA GPU": "is None"}


def for_availability(editor: Editor, use: Use) -> Iterator[Fix]:
    context, call = editor.context, use.call
    if use.name != "torch.cuda.is_available" or not call:
        return
    reach = context.reach(use)
    condition = editor.text(_condition(editor, call))
    if not (reach & context.worlds.amd and reach & context.worlds.nvidia):
        return
    if "version.hip" not in condition and (torch := editor.module_name("torch", use)):
        for vendor, test in _TESTS.items():
            text = f"{editor.text(call)} and {torch.name}.version.hip {test}"
            yield Fix(f"Test for {vendor} only", (editor.replace_loosely(call, text), *torch.edits))


def _condition(editor: Editor, node: cst.CSTNode) -> cst.CSTNode:
    """The whole of the `and`, `or` and `not` around the node."""
    while isinstance(
        parent := editor.context.parent(node), cst.BooleanOperation | cst.UnaryOperation
    ):
        node = parent
    return node
