"""The names that a module makes up when they are asked for, by its `__getattr__`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.queries import Need, Query
from rocm_lsp.semantics.domain.values import UNKNOWN, Const, Function, Given, Value, just
from rocm_lsp.semantics.python import summaries
from rocm_lsp.syntax.blocks import Block, BlockKind

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module

HOOK = "__getattr__"


def hook_of(module: Module) -> Block | None:
    blocks = module.binders(HOOK) if module.may_bind(HOOK) else ()
    return next((each for each in blocks if each.kind is BlockKind.FUNCTION), None)


def made_up(module: Module, name: str, depth: int) -> Value:
    if name.startswith("__") or not (hook := hook_of(module)):
        return UNKNOWN
    request = summaries.request_for(Function(module, hook), Query(Need.ANY, depth))
    found = summaries.summary_of(request._replace(arguments=(Given(just(Const(name))),))).result
    return UNKNOWN if found.only() == UNKNOWN.only() else found
