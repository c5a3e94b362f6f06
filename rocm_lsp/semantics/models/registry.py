"""How a model is registered, and the parts that several are made of."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.folding import compute
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Given, Partial, Ref, Unknown, Value, just
from rocm_lsp.semantics.python.calls import MODELS, Model


def positional(call: Call) -> list[Value]:
    plain = not any(argument.starred for argument in call.arguments)
    return [argument.value for argument in call.arguments if plain and not argument.keyword]


def pure(operation: Callable[..., object], *, rejects_none: bool = True, **options: bool) -> Model:
    def model(frame: Frame, call: Call) -> Value | None:
        if not (values := positional(call)) or len(values) < len(call.arguments):
            return None
        return compute(frame, call.node, operation, values, rejects_none=rejects_none, **options)

    return model


def in_launch(model: Model) -> Model:
    """It answers only in one run of a program."""
    return lambda frame, call: model(frame, call) if frame.evaluation.launch else None


def identity(_: Frame, call: Call) -> Value | None:
    return next(iter(positional(call)[-1:]), None)


def first(_: Frame, call: Call) -> Value | None:
    return next(iter(positional(call)), None) if len(call.arguments) == 1 else None


def as_text(value: Any) -> object:
    return value if isinstance(value, str) else str(value)


def register(model: Model, *names: str) -> None:
    MODELS.update(dict.fromkeys(names, model))


def with_getter(method: str, held: Value) -> Value:
    """An object of which only this method's result is known."""
    getter = Partial(just(Ref("copy.copy")), (Given(held),))
    return just(Unknown(fields=((method, just(getter)),)))
