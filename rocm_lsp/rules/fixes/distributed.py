"""Asks whether `torch.distributed` is there before it is used."""

import ast

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix


def ask_if_available(context: Context, node: ast.AST) -> list[Fix]:
    call = context.parent(node)
    if (
        not isinstance(node, ast.Attribute)
        or node.attr != "is_initialized"
        or not isinstance(call, ast.Call)
    ):
        return []
    editor = Editor(context)
    text = f"{editor.text(node.value)}.is_available() and {editor.text(call)}"
    return [Fix("Test `is_available()` first", (editor.replace_loosely(call, text),))]
