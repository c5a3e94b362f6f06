"""Sorts the code that needs an import by what can be done for it when the import fails."""

import ast
from functools import cache
from itertools import pairwise

from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.imports import in_scope, is_exported
from rocm_lsp.rules.fixes.scopes import occurrences
from rocm_lsp.rules.model import Unfixable
from rocm_lsp.rules.safety.names import borrowed
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import dotted_name, last_name
from rocm_lsp.syntax.trees import Suite, Tree

Place = tuple[Editor, ast.AST]

_LONGEST_CHAIN = 5
"""Of helpers. A longer one is taken not to need the names."""
_BRANCHES = (ast.If, ast.IfExp, ast.Match, ast.Try)


def is_nothing_without(module: Module, names: set[str]) -> bool:
    """Whether all that the module offers needs one of these names, whatever its arguments."""
    module.depend_on_rows()
    definitions = [b for b in module.document.walk() if b.name and not b.owner]
    offered = [block for block in definitions if not block.name.startswith("_")] or definitions
    by_name = {block.name: block for block in definitions}

    @cache
    def needs(block: Block, depth: int) -> bool:
        if _always_needs(module, block, names):
            return True
        mentioned = {name for each in block.walk() for name in each.words.names if name in by_name}
        helpers = {name for name in mentioned if depth and needs(by_name[name], depth - 1)}
        return bool(helpers) and _always_needs(module, block, names | helpers)

    return bool(offered) and all(needs(by_name[each.name], _LONGEST_CHAIN) for each in offered)


def _always_needs(module: Module, block: Block, names: set[str]) -> bool:
    if block.kind is BlockKind.CLASS:
        methods = [each for each in block.children if each.kind is BlockKind.FUNCTION]
        constructors = (each for each in methods if each.name == "__init__")
        offered = [each for each in methods if not each.name.startswith("_")]
        if any(_always_needs(module, each, names) for each in constructors) or (
            offered and all(_always_needs(module, each, names) for each in offered)
        ):
            return True
    mentioned = frozenset(names.intersection(block.words.names))

    def compute() -> bool:
        module.depend_on(block)
        if not (tree := block.mended()):
            return False
        uses = (found for name in mentioned for found in occurrences(tree, name))
        return any(not (e.binds or e.scope or _is_in_branch(tree, e.node)) for e in uses)

    return bool(mentioned) and module.project.memo.get((block, "needs", mentioned), compute, False)


def _is_in_branch(tree: Tree, node: ast.AST) -> bool:
    return any(
        isinstance(parent, _BRANCHES) and child is not getattr(parent, "test", None)
        for child, parent in pairwise([node, *tree.ancestors(node)])
    )


class Dependants:
    """Raises `Unfixable` if the module cannot load without the names, or would fail obscurely."""

    def __init__(self, imports: list[Place], names: set[str]) -> None:
        self.annotations: dict[ast.AST, Editor] = {}
        self.users: list[Place] = []
        """The first statement on each path that needs the names, once the module has loaded."""
        self._editor = imports[0][0]
        self._imports = {statement for _, statement in imports}
        self._keep_first([place for name in sorted(names) for place in self._sort_uses(name)])
        # This comes last, since it searches the project.
        if any(borrowed(self._editor.context, name) for name in sorted(names)):
            raise Unfixable

    def _sort_uses(self, name: str) -> list[Place]:
        """Gives the statements that need the name later on."""
        needing: list[Place] = []
        if is_exported(self._editor, name):
            raise Unfixable
        is_lazy = _has_lazy_annotations(self._editor)
        for editor, (node, binds, _) in in_scope(self._editor, name):
            if not self._imports.isdisjoint(editor.context.block.tree.ancestors(node)):
                continue
            annotation = (
                None if binds else editor.context.block.tree.within(node, "annotation", "returns")
            )
            if _is_for_type_checkers(editor, node) or (annotation and is_lazy):
                continue
            if not binds and _runs_later(editor, node):
                needing.append((editor, _statement(editor, node)))
            elif annotation and _can_be_quoted(editor, annotation):
                self.annotations[annotation] = editor
            else:
                raise Unfixable  # Some name of the module would be missing, or mean something else.
        return needing

    def _keep_first(self, needing: list[Place]) -> None:
        checked: set[Suite | None] = set()
        for editor, statement in sorted(needing, key=lambda place: place[0].span(place[1])):
            tree = editor.context.block.tree
            if checked.isdisjoint(suite for suite, _ in tree.suites(statement)):
                checked.add(tree.suite(statement))
                self.users.append((editor, statement))


def _statement(editor: Editor, node: ast.AST) -> ast.AST:
    """The innermost statement around the node that another can stand before."""
    tree = editor.context.block.tree
    return next((statement for _, statement in tree.suites(node)), tree.statements[0])


def _runs_later(editor: Editor, node: ast.AST) -> bool:
    """Whether it runs when a function is called, or when the file is run as a script."""
    block = editor.context.block
    if block.kind is BlockKind.FUNCTION or block.is_script_body:
        return block.tree.suite(node) is not None
    return False


def _can_be_quoted(editor: Editor, annotation: ast.AST) -> bool:
    """Not if a decorator sees it, and so might not understand it as a string."""
    function = editor.context.enclosing(annotation, ast.FunctionDef)
    names = map(dotted_name, function.decorator_list if function else ())
    is_read = any(name not in ("staticmethod", "classmethod", "property") for name in names)
    return not is_read and len(editor.text(annotation).splitlines()) == 1


def _has_lazy_annotations(editor: Editor) -> bool:
    blocks = editor.context.module.containing("__future__")
    return any(b.code.startswith("from __future__") and b.mentions("annotations") for b in blocks)


def _is_for_type_checkers(editor: Editor, node: ast.AST) -> bool:
    return any(
        isinstance(owner, ast.If) and field == "body" and last_name(owner.test) == "TYPE_CHECKING"
        for (owner, field), _ in editor.context.block.tree.suites(node)
    )
