"""Cuts the feature suffixes off `gcnArchName`, for the code that cannot do with them."""

import re

import libcst as cst

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.scopes import reads_or_itself
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.values import Const, Site, Value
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


def _may_be_absent(read: cst.CSTNode) -> bool:
    """As with `getattr(properties, "gcnArchName", None)`."""
    defaults = read.args[2:] if isinstance(read, cst.Call) else []
    return any(not isinstance(each.value, cst.SimpleString) for each in defaults)


def _is_used_up(context: Context, node: cst.CSTNode) -> bool:
    """Whether the name gets no further than a test, a look-up or a number."""
    match parent := context.parent(node):
        case cst.Comparison() | cst.ComparisonTarget() | cst.Index() | cst.Match():
            return True
        case cst.Subscript() | cst.Attribute() | cst.Call():
            return _is_used_up(context, parent) or _is_test_method(parent)
        case cst.Arg():
            call = context.parent(parent)
            function = call.func if isinstance(call, cst.Call) else None
            if isinstance(function, cst.Attribute) and function.attr.value == "get":
                return isinstance(call, cst.Call) and call.args[0] is parent
            return isinstance(function, cst.Name) and function.value == "int"
    return False


def _is_test_method(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Attribute) and node.attr.value in ("startswith", "endswith")


def _operands(context: Context, site: Site) -> list[cst.CSTNode]:
    """The variables that hold the whole name, where they are compared."""

    def is_whole_name(value: Value) -> bool:
        is_it = any(origin.site == site for origin in value.origins)
        is_text = all(not isinstance(a, Const) or isinstance(a.value, str) for a in value.atoms())
        return is_it and is_text and any(":" in text for _, text, _ in value.strings())

    found: dict[cst.CSTNode, None] = {}
    for event in context.events(Comparison):
        if isinstance(test := event.node, cst.Comparison) and len(test.comparisons) == 1:
            sides = [(test.left, event.left), (test.comparisons[0].comparator, event.right)]
            for node, value in sides if event.operator in ("==", "!=") else sides[:1]:
                if isinstance(node, cst.Name | cst.Attribute) and is_whole_name(value):
                    found[node] = None
    return list(found)
