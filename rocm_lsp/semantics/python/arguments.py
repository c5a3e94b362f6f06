"""Matches the arguments of a call with the parameters of a definition."""

from collections.abc import Sequence

from rocm_lsp.semantics.domain.values import (
    Class,
    Closure,
    Const,
    Function,
    Given,
    Instance,
    Map,
    Value,
    just,
    sequence,
)
from rocm_lsp.syntax.nodes import Definition, has_decorator

RECEIVER = -1
"""The position of the object that a method is called on."""


def positions(
    function: Function | Closure, definition: Definition, arguments: Sequence[Given]
) -> dict[str, int]:
    """For each named parameter that the call is seen to give, which argument that is."""
    params = definition.args
    ordered = (each.arg for each in (*params.posonlyargs, *params.args))
    found = dict(zip(ordered, _positional(function, definition, arguments), strict=False))
    named = {each.arg for each in (*params.args, *params.kwonlyargs)}
    return found | {a.keyword: index for index, a in enumerate(arguments) if a.keyword in named}


def bind(
    function: Function | Closure, definition: Definition, arguments: Sequence[Given]
) -> dict[str, Value]:
    """The parameters that the call is seen to give."""
    params, receiver = definition.args, _receiver(function, definition)
    values = [*(each.value for each in arguments), *([just(receiver)] if receiver else [])]
    landed = positions(function, definition, arguments)
    given = {name: values[index] for name, index in landed.items()}
    is_complete = not any(argument.starred for argument in arguments)
    if params.vararg:
        rest = _positional(function, definition, arguments)[len(params.posonlyargs + params.args) :]
        given[params.vararg.arg] = sequence(tuple, (values[index] for index in rest), is_complete)
    if params.kwarg:
        others = (a for i, a in enumerate(arguments) if a.keyword and landed.get(a.keyword) != i)
        pairs = tuple((just(Const(a.keyword)), a.value) for a in others)
        given[params.kwarg.arg] = just(Map(pairs, is_complete))
    return given


def _positional(
    function: Function | Closure, definition: Definition, arguments: Sequence[Given]
) -> list[int]:
    found = [RECEIVER] if _receiver(function, definition) else []
    for index, argument in enumerate(arguments):
        if argument.starred:
            break
        if not argument.keyword:
            found.append(index)
    return found


def _receiver(function: Function | Closure, definition: Definition) -> Instance | Class | None:
    receiver = function.receiver if isinstance(function, Function) else None
    if receiver and has_decorator(definition, "classmethod"):
        return receiver.of if isinstance(receiver, Instance) else receiver
    is_bound = isinstance(receiver, Instance) and not has_decorator(definition, "staticmethod")
    return receiver if is_bound else None
