"""`operator`'s getters and comparisons, and `functools.reduce`."""

from __future__ import annotations

from functools import reduce

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Const, Given, Partial, Ref, Value, just, sequence
from rocm_lsp.semantics.models.registry import positional, register
from rocm_lsp.semantics.python import access, calls, containers, operators, subscripts

_SYMBOLS = {
    "operator.eq": "==",
    "operator.lt": "<",
    "operator.le": "<=",
    "operator.ne": "!=",
    "operator.gt": ">",
    "operator.ge": ">=",
}


def _getter(_: Frame, call: Call) -> Value | None:
    keys = tuple(map(Given, positional(call)))
    return just(Partial(just(Ref(f"{call.callee}()")), keys)) if keys else None


def _get(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) < 2:
        return None
    *keys, owner = values

    def member(of: Value, label: str) -> Value:
        return access.member(frame, call.node, of, label)

    def get(key: Value) -> Value:
        if "attrgetter" in call.callee and isinstance(path := key.only(), Const):
            return reduce(member, str(path.value).split("."), owner)
        return subscripts.item(frame, call.node, owner, key)

    return sequence(tuple, map(get, keys)) if keys[1:] else get(keys[0])


def _item(frame: Frame, call: Call) -> Value | None:
    values = positional(call)
    return subscripts.item(frame, call.node, *values) if len(values) == 2 else None


def _compare(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) != 2:
        return None
    return operators.compare(frame, call.node, values[0], _SYMBOLS[call.callee], values[1])


def _reduce(frame: Frame, call: Call) -> Value | None:
    values = positional(call)
    if not (items := values[1:] and containers.elements(frame, values[1])):
        return None

    def step(*operands: Value) -> Value:
        given = [Argument(call.node, each) for each in operands]
        return calls.invoke(frame, Call(call.node, ".", given), values[0], False)

    return reduce(step, [*values[2:3], *items])


register(_getter, "operator.attrgetter", "operator.itemgetter")
register(_get, "operator.attrgetter()", "operator.itemgetter()")
register(_item, "operator.getitem")
register(_compare, *_SYMBOLS)
register(_reduce, "functools.reduce")
