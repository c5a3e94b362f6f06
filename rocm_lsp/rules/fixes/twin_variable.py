"""Treats AMD's environment variable as the code treats NVIDIA's."""

import ast
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.safety.places import place
from rocm_lsp.semantics.domain.events import Variable
from rocm_lsp.semantics.index.search import IndexedFile
from rocm_lsp.semantics.index.usages import Phrase, Purpose
from rocm_lsp.syntax.nodes import dotted_name
from rocm_lsp.text.edits import Edit


def mirror(context: Context, event: Variable, entry: Entry, unsafe: str) -> list[Fix]:
    editor, node = Editor(context), event.node
    parent = context.parent(node)
    if event.in_helper or event.name not in (text := editor.text(node)):
        return []
    twin = text.replace(event.name, entry.replacement, 1)
    title = f"Set `{entry.replacement}` too"
    if isinstance(parent, ast.Assign) and node is not parent.value:
        edit = Edit.insert(editor.span(node).end, f" = {twin}")
        start, end = editor.whole_lines(node)
        if editor.own_line(parent) and end - start + len(edit.text) > editor.line_length:
            edit = editor.insert_after(parent, f"{twin} = {text}")
    elif isinstance(parent, ast.Dict) and node in parent.keys:
        value = next(v for k, v in zip(parent.keys, parent.values, strict=True) if k is node)
        if not isinstance(value, ast.Name | ast.Constant):
            return []
        edit = Edit.insert(editor.outer_span(node).start, f"{twin}: {editor.text(value)}, ")
    elif isinstance(node, ast.Call) and dotted_name(node.func) and node.args:
        function, key = editor.text(node.func), editor.text(node.args[0])
        twin_key = key.replace(event.name, entry.replacement)
        if event.value is None and "\n" not in text:
            title = f"Read `{entry.replacement}` first"
            edit = editor.replace(node, f"{function}({twin_key}, {text})")
        elif dotted_name(node.func).endswith(".setdefault") and isinstance(parent, ast.Expr):
            environ = function.removesuffix(".setdefault")
            edit = editor.insert_after(parent, f"{function}({twin_key}, {environ}[{key}])")
        else:
            return []
    else:
        return []
    return [Fix(title, (edit,), unsafe or _read_back(context, event.name))]


def _read_back(context: Context, name: str) -> str:
    """Code that tests, restores or removes the one variable would miss its twin."""
    found = context.module.project.index.search([name], _other_uses, name)
    return f"{place(context, found[0])} knows only `{name}`" if found else ""


def _other_uses(file: IndexedFile, name: str) -> Iterator[Phrase]:
    for phrase in file.phrases(name) if file.is_python else ():
        if phrase.text == name and phrase.purpose in (Purpose.SOUGHT, Purpose.UNKNOWN):
            yield phrase
