"""Functions that never return, such as `die(message)`. Calling one is like raising."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.frames import NO_STORES
from rocm_lsp.semantics.domain.values import UNKNOWN, Function
from rocm_lsp.syntax.binders import has_exit
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.exits import ENDS, SKIPS, last_names, on_every_path
from rocm_lsp.syntax.nodes import last_name

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module

_STOPS = last_names(*ENDS, *SKIPS)
_MOST_LINES = 12
"""Of one that has no exit of its own. A longer one is not read."""


def always_stops(function: Function) -> bool:
    module, block = function.module, function.block

    def stops(node: ast.Raise | ast.Call) -> bool:
        if isinstance(node, ast.Raise):
            raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
            # Such a method is only a place for its heirs' own.
            return not (block.owner and last_name(raised) == "NotImplementedError")
        is_named = isinstance(node.func, ast.Name) and never_returns(module, None, node.func.id)
        return is_named or last_name(node.func) in _STOPS

    def compute() -> bool:
        module.depend_on(block)
        is_read = has_exit(block) or block.text.count("\n") <= _MOST_LINES
        return is_read and any(map(stops, on_every_path(block.definition)))

    return module.project.memo.get((block, "always stops"), compute, False)


def calls_on_some_paths(module: Module, block: Block) -> Iterator[str]:
    """Of its own class's methods and of its module's names."""
    members = module.own_members(block.owner) if block.owner else frozenset[str]()
    return (e for e in block.slicer.called_under_tests if e in members or module.may_bind(e))


def never_returns(module: Module, owner: Block | None, name: str) -> bool:
    found = module.member(owner, name) if owner and name in module.own_members(owner) else None
    if not found and module.may_bind(name):
        found = module.project.exported(module.path, name, NO_STORES)
    return isinstance(function := (found or UNKNOWN).only(), Function) and always_stops(function)
