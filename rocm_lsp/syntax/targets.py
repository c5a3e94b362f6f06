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
    return Targets(frozenset(assigned), frozenset(stepped), frozenset(patched))
