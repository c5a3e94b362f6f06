"""The methods that Python calls for an object of the project, as for `x[key]` or `if x:`."""

from __future__ import annotations

import ast

from msgspec.structs import replace

from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.taint import varies
from rocm_lsp.semantics.domain.values import UNKNOWN, Atom, Const, Instance, Value, just
from rocm_lsp.semantics.python import access, invocation, objects
from rocm_lsp.syntax.nodes import dotted_name, has_decorator, walk

_ORDERINGS = {"<": "__lt__", "<=": "__le__", ">": "__gt__", ">=": "__ge__"}


def answer(frame: Frame, node: ast.AST, owner: Atom, name: str, *given: Value) -> Value | None:
    """None unless the object has the method, and what that gives depends on the machine."""
    method = objects.bound(owner, name) if isinstance(owner, Instance) else None
    if method is None:
        return None
    here = frame.reach
    result = invocation.follow(frame, node, method, [Argument(node, each) for each in given], "")
    frame.reach = here  # It may refuse a name that is there by a way which is not seen.
    return result if varies(result) else None


def tested(frame: Frame, node: ast.AST, value: Value) -> Value:
    """What stands for the value in a condition."""
    if not value.may_be(Instance):
        return value

    def truth(atom: Atom) -> Value:
        return answer(frame, node, atom, "__bool__") or just(atom)

    return access.each(frame, value, truth).derived(value)


def ordering(frame: Frame, node: ast.AST, left: Value, symbol: str, right: Value) -> Value | None:
    owner = left.only() if symbol in _ORDERINGS else None
    return answer(frame, node, owner, _ORDERINGS[symbol], right) if owner else None


def through_descriptor(frame: Frame, node: ast.AST, owner: Atom, held: Value) -> Value | None:
    descriptor = held.only()
    return answer(frame, node, descriptor, "__get__", just(owner), UNKNOWN) if descriptor else None


def store(frame: Frame, target: ast.Attribute, value: Value) -> None:
    """A property's setter is given the value."""
    owner = (frame.lookup(dotted_name(target.value)) or UNKNOWN).only()
    setter = objects.bound(owner, target.attr) if isinstance(owner, Instance) else None
    if setter and setter.block.definition and has_decorator(setter.block.definition, "setter"):
        setter.module.depend_on(setter.block)
        given = [Argument(target, value)]
        invocation.follow(frame, target, replace(setter, is_bare=True), given, "", False)


def may_swallow(manager: Instance) -> bool:
    """Whether its `__exit__` may say that an exception has been dealt with."""
    method = objects.method(manager.of, "__exit__") or objects.method(manager.of, "__aexit__")
    if not (method and method.block.definition):
        return False
    method.module.depend_on(method.block)
    nodes = walk(*method.block.definition.body)
    answers = (each.value for each in nodes if isinstance(each, ast.Return))
    return any(isinstance(e, ast.Compare | ast.BoolOp) or _is_true(e) for e in answers)


def _is_true(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and bool(node.value)


def missing_attribute(frame: Frame, node: ast.AST, owner: Atom, label: str) -> Value | None:
    if frame.evaluation.launch:
        return None
    return answer(frame, node, owner, "__getattr__", just(Const(label)))
