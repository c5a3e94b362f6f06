"""What a block writes to outside its own variables, from its tree."""

import ast
from typing import NamedTuple

from rocm_lsp.syntax.nodes import dotted_name, last_name, text_in, walk
from rocm_lsp.syntax.trees import Tree

_PATCHERS = ("patch", "object", "setattr")
"""Those of `unittest.mock` and pytest, and the builtin."""


class Targets(NamedTuple):
    """Dotted names as they are written."""

    assigned: frozenset[str] = frozenset()
    """An item is `table[]`."""
    stepped: frozenset[str] = frozenset()
    """The attributes, by their last names, that an operator such as `+=` changes."""
    patched: frozenset[str] = frozenset()
    faked_modules: frozenset[str] = frozenset()
    """The names that it puts in `sys.modules`."""


def targets_in(tree: Tree) -> Targets:
    assigned, stepped, patched = set[str](), set[str](), set[str]()
    for node in walk(*tree.statements):
        match node:
            case ast.Attribute(ctx=ast.Store()):
                assigned.add(dotted_name(node))
            case ast.Subscript(ctx=ast.Store()):
                assigned.add(f"{dotted_name(node.value)}[]")
            case ast.AugAssign(target=ast.Attribute(attr=label)):
                stepped.add(label)
            case ast.Call(args=[first, *rest]) if last_name(node.func) in _PATCHERS:
                label = "".join(map(text_in, rest[:1]))
                patched.add(text_in(first) or f"{dotted_name(first)}.{label}")
    faked = frozenset(text_in(key) for node in walk(*tree.statements) for key in _modules_set(node))
    return Targets(frozenset(assigned), frozenset(stepped), frozenset(patched), faked)


def _modules_set(node: ast.AST) -> list[ast.expr]:
    match node:
        case (
            ast.Subscript(table, key, ast.Store())
            | ast.Call(ast.Attribute(table, "setdefault"), [key, _])
            | ast.Call(ast.Attribute(attr="setitem"), [table, key, _])
        ):
            keys = [key]
        case ast.Call(ast.Attribute(attr="dict"), [table, ast.Dict() as entries]):
            keys = [*filter(None, entries.keys)]
        case _:
            return []
    return keys if (text_in(table) or dotted_name(table)).endswith(".modules") else []
