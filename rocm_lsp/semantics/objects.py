"""Instances of the project's classes, and records such as dataclasses."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from rocm_lsp.semantics import calls
from rocm_lsp.semantics.events import Argument, Call
from rocm_lsp.semantics.frames import Frame
from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.values import Axis, Class, Instance, Unknown, Value, just, unknown

_FIELD = re.compile(r"\s*(\w+) *:(?!.*\b(?:ClassVar|KW_ONLY)\b)")


def instance(of: Class, arguments: list[Argument], doubt: Axis) -> Value:
    """One that was given something of the machine's is in doubt, since any part may hold that."""
    if not doubt:
        return just(Instance(of))
    module, block = of.module, of.block
    if any(module.member(block, name, assigned=False) for name in ("__init__", "__post_init__")):
        return unknown(doubt)
    # A base's fields come first, so that only keywords can be placed.
    return record(arguments, () if any(module.bases(block)) else _fields(of))


def record(arguments: list[Argument], order: Sequence[str]) -> Value:
    positional = takewhile(lambda each: not (each.keyword or each.starred), arguments)
    given = {each.keyword: each for each in arguments if each.keyword}
    given.update(zip(order, positional, strict=False))
    fields = tuple((name, each.value) for name, each in given.items() if is_notable(each.value))
    return just(Unknown(calls.doubt_of(arguments), fields))


def _fields(of: Class) -> list[str]:
    of.module.depend_on_rows()
    members = (child.as_mended for child in of.block.children if _FIELD.match(child.code))
    return [found[1] for member in members if (found := _FIELD.match(member.code))]


def field_default(frame: Frame, call: Call) -> Value | None:
    """`dataclasses.field`, where its default depends on the machine."""
    value = None
    if default := call.argument(None, "default"):
        value = default.value
    elif factory := call.argument(None, "default_factory"):
        value = calls.invoke(frame, Call(call.node, ".", []), factory.value)
    return value if value and (value.doubt or value.guards) else None


def type_of(call: Call) -> Value | None:
    atom = call.arguments[0].value.only() if len(call.arguments) == 1 else None
    return just(atom.of) if isinstance(atom, Instance) else None


def parent(frame: Frame) -> Value | None:
    """`super()`."""
    owner = frame.block.owner
    base = next(frame.module.bases(owner), None) if owner else None
    return just(Instance(base)) if base else None
