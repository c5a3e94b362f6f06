"""Turns a hard-coded GPU into a device that is chosen at run time."""

import ast
import re
from collections.abc import Iterator

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.families.devices import device_arguments
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Call, Literal, Use
from rocm_lsp.syntax.nodes import dotted_name, is_string
from rocm_lsp.text.patterns import regex

_TITLE = "Choose the device at run time"
_GPU = regex(r"cuda(?::.+)?")
_DEVICE_NAME = regex(r"(?:^|[._])(?:device|dev)$", re.IGNORECASE)


def for_literal(editor: Editor, literal: Literal) -> Iterator[Fix]:
    node, texts = literal.node, [text for _, text, _ in literal.value.strings()]
    if not (is_string(node) and texts and all(map(_GPU.fullmatch, texts))):
        return
    if _is_device(editor.context, node) and _runs_without_gpu(editor.context, literal):
        if torch := editor.module_name("torch", literal):
            choice = _choice(editor, node, editor.text(node), torch.name)
            yield Fix(_TITLE, (editor.replace_loosely(node, choice), *torch.edits))


def for_cuda_method(editor: Editor, use: Use) -> Iterator[Fix]:
    node, call = use.node, use.call
    if use.name != "torch.Tensor.cuda" or not isinstance(node, ast.Attribute) or not call:
        return
    names_no_device = not call.args and all(e.arg not in (None, "device") for e in call.keywords)
    if names_no_device and _runs_without_gpu(editor.context, use):
        if torch := editor.module_name("torch", use):
            choice = _choice(editor, node, editor.string("cuda", node), torch.name)
            edits = (editor.rename(node, "to"), editor.prepend_argument(call, choice))
            yield Fix(_TITLE, (*edits, *torch.edits))


def _runs_without_gpu(context: Context, event: Literal | Use) -> bool:
    return bool(context.reach(event) & context.worlds.cpu)


def _choice(editor: Editor, near: ast.AST, gpu: str, torch: str) -> str:
    return f"{gpu} if {torch}.cuda.is_available() else {editor.string('cpu', near)}"


def _is_device(context: Context, node: ast.AST) -> bool:
    """Whether the string names a device, in a place that takes the CPU as well."""
    calls = list(context.events(Call))
    around = set(context.block.tree.ancestors(node))
    if any(call.node in around and call.callee.startswith("torch.cuda.") for call in calls):
        return False
    if any(argument.node is node for call in calls for argument in device_arguments(call)):
        return True
    match context.parent(node):
        case ast.Assign(targets=[name, *_]) | ast.AnnAssign(target=name):
            return _DEVICE_NAME.search(dotted_name(name)) is not None
    return _DEVICE_NAME.search(context.keyword_of(node)) is not None
