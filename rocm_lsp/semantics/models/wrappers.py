"""`functools`, and other calls that only wrap or hand on what they are given."""

from __future__ import annotations

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Callee, Partial, Ref, Value, just
from rocm_lsp.semantics.models.registry import first, identity, positional, register
from rocm_lsp.semantics.python import objects


def _partial(frame: Frame, call: Call) -> Value | None:
    if not call.arguments or call.arguments[0].starred or call.arguments[0].keyword:
        return None
    function, *rest = call.arguments
    if not any(isinstance(atom, Callee) for atom in function.value.atoms()):
        return None
    return just(Partial(function.value, tuple(each.given for each in rest)))


def _unchanged(_: Frame, call: Call) -> Value | None:
    """A decorator that makes no difference to us, with or without options."""
    values = positional(call)
    if call.callee != "functools.wraps" and values and isinstance(values[0].only(), Callee):
        return values[0]
    return just(Ref("functools.cache"))


register(_partial, "functools.partial")
register(_unchanged, "functools.cache", "functools.lru_cache", "functools.wraps")
register(first, "copy.copy", "copy.deepcopy", "contextlib.nullcontext")
register(identity, "typing.cast", "triton.language.constexpr")
register(objects.field_default, "dataclasses.field")
register(lambda frame, call: objects.record(call.arguments, ()), "types.SimpleNamespace")
