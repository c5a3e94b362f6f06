"""Finds every occurrence of a variable, also in code that the evaluator gives no event for."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import libcst as cst

from rocm_lsp.syntax.trees import Tree, walk

_ASSIGNMENTS = (
    cst.AssignTarget,
    cst.AnnAssign,
    cst.AugAssign,
    cst.NamedExpr,
    cst.For,
    cst.CompFor,
    cst.Del,
)
_DEFINITIONS = (cst.Param, cst.FunctionDef, cst.ClassDef, cst.AsName, cst.MatchAs, cst.MatchStar)
_UNPACKING = (cst.Tuple, cst.List, cst.Element, cst.StarredElement)


class Occurrence(NamedTuple):
    node: cst.Name
    binds: bool
    scope: cst.CSTNode | None
    """The function or comprehension whose variable it is; None if it belongs outside the block."""


class _Variable(NamedTuple):
    occurrences: list[Occurrence]
    owners: set[cst.CSTNode | None]


class _Names:
    """Of one tree, so that asking about each of many uses does not walk it each time."""

    def __init__(self, tree: Tree) -> None:
        self.nodes: dict[str, list[cst.Name]] = {}
        self.variables: dict[str, _Variable] = {}
        for node in (node for statement in tree.statements for node in walk(statement)):
            if isinstance(node, cst.Name):
                self.nodes.setdefault(node.value, []).append(node)


_KNOWN: WeakKeyDictionary[Tree, _Names] = WeakKeyDictionary()


def occurrences(tree: Tree, name: str) -> list[Occurrence]:
    return _variable(tree, name).occurrences


def scope_at(tree: Tree, name: str, place: cst.CSTNode) -> cst.CSTNode | None:
    """The scope that the name would belong to if it were written at this place."""
    return _owner(tree, place, _variable(tree, name).owners)


def local_reads(tree: Tree, value: cst.CSTNode) -> list[cst.Name] | None:
    """Where a value is read, if it is all that is ever assigned to one local variable."""
    match tree.parent(value):
        case (
            cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as target)])
            | cst.AnnAssign(target=cst.Name() as target)
        ):
            return reads_of(tree, target)
    return None


def reads_or_itself(tree: Tree, value: cst.CSTNode) -> list[cst.CSTNode]:
    return [*(local_reads(tree, value) or [])] or [value]


def reads_of(tree: Tree, target: cst.Name) -> list[cst.Name] | None:
    """Where a local variable is read, if only this target binds it."""
    found = occurrences(tree, target.value)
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
            Occurrence(node, _binds(tree, node), _owner(tree, node, owners))
            for node in nodes
            if not _is_label(tree, node)
        ]
        known.variables[name] = _Variable(found, owners)
    return known.variables[name]


def _owner(tree: Tree, node: cst.CSTNode, owners: set[cst.CSTNode | None]) -> cst.CSTNode | None:
    return next((scope for scope in _scopes(tree, node) if scope in owners), None)


def _owners(tree: Tree, nodes: list[cst.Name]) -> set[cst.CSTNode | None]:
    """The scopes that have a variable of this name."""
    binding, declaring = set(), set()
    for node in nodes:
        if isinstance(tree.parent(node), cst.NameItem):
            declaring.add(next(_scopes(tree, node), None))
        elif not _is_label(tree, node) and _binds(tree, node):
            binding.add(next(_scopes(tree, node), None))
    return binding - declaring


def _scopes(tree: Tree, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """From the innermost out. Defaults, annotations and decorators are outside their function."""
    parent = tree.parent(node)
    is_parameter = isinstance(parent, cst.Param) and parent.name is node
    for child, ancestor in pairwise([node, *tree.ancestors(node)]):
        if isinstance(ancestor, cst.FunctionDef | cst.Lambda):
            if is_parameter or child is ancestor.body:
                yield ancestor
            is_parameter = False
        elif isinstance(ancestor, cst.BaseComp):
            first_iterable = ancestor.for_in.iter
            if first_iterable is not node and first_iterable not in tree.ancestors(node):
                yield ancestor


def _is_label(tree: Tree, node: cst.Name) -> bool:
    """Whether the name is no variable: an attribute, a keyword, or a module in an import."""
    parent = tree.parent(node)
    if isinstance(parent, cst.Attribute) and parent.attr is node:
        return True
    if isinstance(parent, cst.Arg):
        return parent.keyword is node
    if isinstance(parent, cst.MatchKeywordElement):
        return parent.key is node
    holder = next((up for up in tree.ancestors(node) if not isinstance(up, cst.Attribute)), None)
    if isinstance(holder, cst.ImportAlias):
        return holder.asname is not None
    return isinstance(holder, cst.ImportFrom | cst.NameItem)


def _binds(tree: Tree, node: cst.Name) -> bool:
    for child, parent in pairwise([node, *tree.ancestors(node)]):
        if isinstance(parent, _ASSIGNMENTS):
            return parent.target is child
        if isinstance(parent, _DEFINITIONS):
            return parent.name is child
        if not isinstance(parent, _UNPACKING):
            break
    return any(isinstance(up, cst.ImportAlias) for up in tree.ancestors(node))
