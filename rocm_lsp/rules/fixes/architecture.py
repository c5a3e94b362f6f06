"""Cuts the feature suffixes off `gcnArchName`, for the code that cannot do with them."""

import ast
import re

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.scopes import reads_or_itself
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.values import Const, Site, Value
from rocm_lsp.syntax.nodes import dotted_name, is_string
from rocm_lsp.text.edits import Edit


def cut_features(context: Context, site: Site) -> list[Fix]:
    reads_features = re.search("xnack|sramecc", context.block.uncommented.lower())
    if not context.is_here(site) or reads_features or _may_be_absent(site.node):
        return []
    reads = reads_or_itself(context.block.tree, site.node)
    is_used_up = all(_is_used_up(context, read) for read in reads)
    places = [site.node] if is_used_up else _operands(context, site)
    editor = Editor(context)
    edits = (
        Edit.insert(editor.span(node).end, f".split({editor.string(':', node)})[0]")
        for node in places
    )
    return [Fix("Cut the feature suffixes off", tuple(edits))] if places else []


def _may_be_absent(read: ast.AST) -> bool:
    """As with `getattr(properties, "gcnArchName", None)`."""
    defaults = read.args[2:] if isinstance(read, ast.Call) else []
    return any(not is_string(each) for each in defaults)


def _is_used_up(context: Context, node: ast.AST) -> bool:
    """Whether the name gets no further than a test, a look-up or a number."""
    match parent := context.parent(node):
        case ast.Compare() | ast.Match():
            return True
        case ast.Subscript() if parent.slice is node:
            return True
        case ast.Call(func=function) if function is not node:
            is_key = isinstance(function, ast.Attribute) and function.attr == "get"
            return (is_key and parent.args[:1] == [node]) or dotted_name(function) == "int"
        case ast.Subscript() | ast.Attribute() | ast.Call():
            return _is_used_up(context, parent) or _is_test_method(parent)
    return False


def _is_test_method(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("startswith", "endswith")


def _operands(context: Context, site: Site) -> list[ast.AST]:
    """The variables that hold the whole name, where they are compared."""

    def is_whole_name(value: Value) -> bool:
        is_it = any(origin.site == site for origin in value.origins)
        is_text = all(not isinstance(a, Const) or isinstance(a.value, str) for a in value.atoms())
        return is_it and is_text and any(":" in text for _, text, _ in value.strings())

    found: dict[ast.AST, None] = {}
    for event in context.events(Comparison):
        if isinstance(test := event.node, ast.Compare) and len(test.ops) == 1:
            sides = [(test.left, event.left), (test.comparators[0], event.right)]
            for node, value in sides if event.operator in ("==", "!=") else sides[:1]:
                if isinstance(node, ast.Name | ast.Attribute) and is_whole_name(value):
                    found[node] = None
    return list(found)
