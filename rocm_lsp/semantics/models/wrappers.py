"""`functools`, and other calls that only wrap or hand on what they are given."""

from __future__ import annotations

import ast

from rocm_lsp.semantics.domain.events import Argument, Call, Reference
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.taint import is_notable
from rocm_lsp.semantics.domain.values import (
    AUTO,
    UNKNOWN,
    Atom,
    Callee,
    Function,
    Partial,
    Ref,
    Value,
    join,
    just,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE
from rocm_lsp.semantics.models.registry import first, identity, positional, register, with_getter
from rocm_lsp.semantics.python import access, eager
from rocm_lsp.semantics.python.calls import MODELS
from rocm_lsp.syntax.nodes import dotted_name, walk


def _partial(frame: Frame, call: Call) -> Value | None:
    if not call.arguments or call.arguments[0].starred or call.arguments[0].keyword:
        return None
    function, *rest = call.arguments
    if not any(isinstance(atom, Callee) or _is_modelled(atom) for atom in function.value.atoms()):
        return None
    if isinstance(target := function.value.only(), Function):
        # Wherever it is called, it is with these arguments.
        frame.retract(function.node, function.value)
        bound = [*rest, Argument(call.node, UNKNOWN, starred=True)]
        caught = frame.caught() if _is_called_here(frame, call.node) else frozenset()
        frame.refer(target.block.name, Reference(call.node, target, caught, bound))
    return just(Partial(function.value, tuple(each.given for each in rest)))


def _is_modelled(atom: Atom) -> bool:
    """A catalogued name is judged, and fixed, where it is written."""
    return isinstance(atom, Ref) and atom.name in MODELS and not api(atom.name)


def _is_called_here(frame: Frame, made: ast.AST) -> bool:
    """At once, or by its name and in the same suite, so that the same handlers stand around."""
    tree = frame.block.tree
    match statement := tree.parent(made):
        case ast.Assign(targets=[ast.Name(name) as target]) if suite := tree.suite(statement):
            named = [n for n in walk(*tree.statements) if isinstance(n, ast.Name) and n.id == name]
            calls = {each for each in named if _is_called(frame, each)}
            return bool(calls) and {*named} - {target} == calls <= set(walk(*suite.statements))
    return tree.field(made) == "func" or eager.runs_it_here(tree, statement)


def _is_called(frame: Frame, name: ast.Name) -> bool:
    """Here, or by a thin helper that it is handed to."""
    call = frame.block.tree.parent(name)
    if not isinstance(call, ast.Call):
        return False
    helper = access.meant(frame, frame.lookup(dotted_name(call.func)) or UNKNOWN)
    if call.func is name or not isinstance(helper, Function):
        return call.func is name
    helper.module.depend_on(helper.block)
    return helper.block.is_thin and bool(helper.block.called_parameters)


def _context_variable(_: Frame, call: Call) -> Value | None:
    """It gives its default, unless something else has been set."""
    default = call.argument(None, "default")
    if not (default and is_notable(default.value)):
        return None
    return with_getter("get", join([(EVERYWHERE, UNKNOWN), (EVERYWHERE, default.value)]))


def _unchanged(_: Frame, call: Call) -> Value | None:
    """A decorator that makes no difference to us, with or without options."""
    values = positional(call)
    if call.callee != "functools.wraps" and values and isinstance(values[0].only(), Callee):
        return values[0]
    return just(Ref("functools.cache"))


register(_context_variable, "contextvars.ContextVar")
register(_partial, "functools.partial")
register(_unchanged, "functools.cache", "functools.lru_cache", "functools.wraps")
register(first, "copy.copy", "copy.deepcopy", "contextlib.nullcontext")
register(first, "types.MappingProxyType", "asyncio.run", "staticmethod")
register(identity, "typing.cast", "triton.language.constexpr")
register(lambda *_: just(AUTO), "enum.auto")
