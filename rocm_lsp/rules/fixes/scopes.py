"""Finds every occurrence of a variable, also in code that the evaluator gives no event for."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rocm_lsp.syntax.nodes import Comprehension, walk
from rocm_lsp.syntax.trees import Tree


class Occurrence(NamedTuple):
    node: ast.AST
    """A name, or what binds one without: a parameter, an import, a definition or a pattern."""
    binds: bool
    scope: ast.AST | None
    """The function or comprehension whose variable it is; None if it belongs outside the block."""


class _Variable(NamedTuple):
    occurrences: list[Occurrence]
    owners: set[ast.AST | None]


class _Names:
    """Of one tree, so that asking about each of many uses does not walk it each time."""

    def __init__(self, tree: Tree) -> None:
        self.nodes: dict[str, list[ast.AST]] = {}
        self.variables: dict[str, _Variable] = {}
        for node in walk(*tree.statements):
            for name in _names_of(node):
                self.nodes.setdefault(name, []).append(node)


def _names_of(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name) | ast.arg(arg=name):
            return [name]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.Global() | ast.Nonlocal():
            return node.names
        case ast.MatchMapping(rest=str(name)):
            return [name]
    return [own] if isinstance(own := getattr(node, "name", None), str) else []


_KNOWN: WeakKeyDictionary[Tree, _Names] = WeakKeyDictionary()


def occurrences(tree: Tree, name: str) -> list[Occurrence]:
    return _variable(tree, name).occurrences


def scope_at(tree: Tree, name: str, place: ast.AST) -> ast.AST | None:
    """The scope that the name would belong to if it were written at this place."""
    return _owner(tree, place, _variable(tree, name).owners)


def local_reads(tree: Tree, value: ast.AST) -> list[ast.AST] | None:
    """Where a value is read, if it is all that is ever assigned to one local variable."""
    match tree.parent(value):
        case (
            ast.Assign(targets=[ast.Name() as target]) | ast.AnnAssign(target=ast.Name() as target)
        ):
            return reads_of(tree, target)
    return None


def reads_or_itself(tree: Tree, value: ast.AST) -> list[ast.AST]:
    return [*(local_reads(tree, value) or [])] or [value]


def reads_of(tree: Tree, target: ast.Name) -> list[ast.AST] | None:
    """Where a local variable is read, if only this target binds it."""
    found = occurrences(tree, target.id)
    scope = next(each.scope for each in found if each.node is target)
    own = [each for each in found if each.scope is scope and each.node is not target]
    return None if scope is None or any(each.binds for each in own) else [e.node for e in own]


def _variable(tree: Tree, name: str) -> _Variable:
    if tree not in _KNOWN:
        _KNOWN[tree] = _Names(tree)
    known = _KNOWN[tree]
    if name not in known.variables:
        nodes = known.nodes.get(name, [])
        owners = _owners(tree, nodes)
        found = [
            Occurrence(node, _binds(node), _owner(tree, node, owners))
            for node in nodes
            if not isinstance(node, ast.Global | ast.Nonlocal)
        ]
        known.variables[name] = _Variable(found, owners)
    return known.variables[name]


def _owner(tree: Tree, node: ast.AST, owners: set[ast.AST | None]) -> ast.AST | None:
    return next((scope for scope in _scopes(tree, node) if scope in owners), None)


def _owners(tree: Tree, nodes: list[ast.AST]) -> set[ast.AST | None]:
    """The scopes that have a variable of this name."""
    binding, declaring = set(), set()
    for node in nodes:
        if isinstance(node, ast.Global | ast.Nonlocal):
            declaring.add(next(_scopes(tree, node), None))
        elif _binds(node):
            binding.add(next(_scopes(tree, node), None))
    return binding - declaring


def _scopes(tree: Tree, node: ast.AST) -> Iterator[ast.AST]:
    """From the innermost out. Defaults, annotations and decorators are outside their function."""
    is_parameter = isinstance(node, ast.arg)
    for child, ancestor in pairwise([node, *tree.ancestors(node)]):
        if isinstance(ancestor, ast.FunctionDef | ast.Lambda):
            if is_parameter or tree.field(child) == "body":
                yield ancestor
            is_parameter = False
        elif isinstance(ancestor, Comprehension):
            first_iterable = ancestor.generators[0].iter
            if first_iterable is not node and first_iterable not in tree.ancestors(node):
                yield ancestor


def _binds(node: ast.AST) -> bool:
    return not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
