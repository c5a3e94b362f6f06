"""The builtins that convert or inspect one value."""

from __future__ import annotations

from collections.abc import Callable

from rocm_lsp.semantics.domain import facts
from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.guesses import assume, is_other_vendor
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Class,
    Const,
    Instance,
    Map,
    Ref,
    Seq,
    Unknown,
    Value,
    choice,
    join,
    just,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE
from rocm_lsp.semantics.models.registry import as_text, positional, pure, register
from rocm_lsp.semantics.python import access, conditions, containers, objects, special_methods
from rocm_lsp.semantics.python.calls import Model

_BUILTINS: dict[Atom | None, type] = {
    Ref(each.__name__): each for each in (str, int, float, bool, list, tuple, dict)
}


def _truth(frame: Frame, call: Call) -> Value | None:
    values = [special_methods.tested(frame, call.node, each) for each in positional(call)]
    return conditions.negation(conditions.negation(values[0])) if values else None


def _getattr(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) < 2:
        return None
    owner, label, default = values[0], values[1], values[2] if len(values) > 2 else None

    def get(atom: Atom) -> Value:
        if not (isinstance(atom, Const) and isinstance(atom.value, str) and atom.value):
            return unknown(label.doubt)
        exists = _exists(frame, call, owner, atom.value) if default else None
        if default is None or exists is None:
            known = default is None or not any(isinstance(a, Const) for a in owner.atoms())
            return access.member(frame, call.node, owner, atom.value) if known else UNKNOWN
        name = atom.value

        def arm(present: Atom) -> Value:
            if present == Const(False):
                return default
            return access.member(frame, call.node, owner, name)

        return access.each(frame, exists, arm).guarded(exists.origins)

    return access.each(frame, label, get)


def _hasattr(frame: Frame, call: Call) -> Value | None:
    values = positional(call)
    label = next(values[1].strings(), None) if len(values) == 2 else None
    return _exists(frame, call, values[0], label[1]) if label else None


def _exists(frame: Frame, call: Call, owner: Value, label: str) -> Value | None:
    if is_other_vendor(label) and label != "mps":
        return assume(frame, call.node, label, False)
    if frame.evaluation.launch and isinstance(own := owner.only(), Class | Instance | Unknown):
        of = own.of if isinstance(own, Instance) else own
        is_member = isinstance(of, Class) and of.module.member(of.block, label) is not None
        if is_member or (not isinstance(own, Class) and label in dict(own.fields)):
            return just(Const(True))
        if isinstance(own, Class) and not objects.library_bases(own):
            return just(Const(False))
    names = [atom.name for atom in owner.atoms(frame.reach) if isinstance(atom, Ref)]
    if names == ["torch"] and label == "version":
        return just(Const(True))
    return facts.existence(frame, call.node, f"{names[0]}.{label}") if names else None


def _isinstance(frame: Frame, call: Call) -> Value | None:
    values = positional(call)
    if len(values) == 2 and (own := _is_of_class(frame, *values)):
        return own
    if len(values) == 2 and frame.evaluation.launch and (plain := _is_of_builtin(*values)):
        return plain
    kinds = {Ref(each.__name__): each for each in (str, int, bool)}
    kind = next((kinds[a] for a in values[1].atoms() if a in kinds), None) if values[1:] else None
    if kind is None or not isinstance(values[1].only(), Ref):
        return unknown(values[0].doubt) if values else None
    result = compute(frame, call.node, lambda value: isinstance(value, kind), values[:1])
    exact = ((m, Const(a.value) if isinstance(a, Const) else a) for m, a in result.alternatives)
    return choice(exact).derived(result)


def _is_of_builtin(value: Value, named: Value) -> Value | None:
    """A string may stand for a path or an enum's member, so no other class is told."""
    listed = row.items if isinstance(row := named.only(), Seq) else [named]
    kinds = [_BUILTINS.get(each.only()) for each in listed]
    match value.only():
        case Const(value=str() | int() | float() | None as plain):
            own: type = type(plain)
        case Seq(kind=own):
            pass
        case Map():
            own = dict
        case _:
            return None
    return just(Const(issubclass(own, tuple(filter(None, kinds))))) if all(kinds) else None


def _is_of_class(frame: Frame, value: Value, named: Value) -> Value | None:
    """For an object that the vendor chooses. Any other may be of a subclass."""
    of = access.meant(frame, named) if value.is_by_vendor else None
    if not isinstance(of, Class):
        return None
    answers = (
        (
            mask,
            Const(of in objects.ancestry(a.of))
            if isinstance(a, Instance)
            else Unknown(value.doubt),
        )
        for mask, a in value.alternatives
    )
    return choice(answers).derived(value)


def _extreme(choose: Callable[..., object]) -> Model:
    """`min` or `max`. Beside operands that are not known, one that is may be the result."""
    exactly = pure(choose)

    def of_known(*operands: object) -> object:
        known = [operand for operand in operands if operand is not OPAQUE]
        return choose(known) if known else OPAQUE

    def model(frame: Frame, call: Call) -> Value | None:
        values = positional(call)
        result = exactly(frame, call)
        if result is None or not any(
            isinstance(atom, Unknown) for atom in result.atoms(frame.worlds.amd)
        ):
            return result
        if len(values) > 1:
            bound = compute(frame, call.node, of_known, values, takes_opaque=True)
            cap = bound.only()
            if choose is min and isinstance(cap, Const) and isinstance(cap.value, int):
                result = result if result.doubt else just(Unknown(at_most=cap.value))
        else:
            bound = containers.any_element(values[0])
            if isinstance(row := values[0].only(), Seq) and row.is_covered and not row.items[1:]:
                return bound
        return join([(EVERYWHERE, result), (EVERYWHERE, bound)])

    return model


register(pure(int), "int")
register(pure(float), "float")
register(pure(len, compares=True), "len")
register(_extreme(min), "min")
register(_extreme(max), "max")
register(pure(as_text, rejects_none=False), "str")
register(lambda frame, call: just(Const(frame.site(call.node))), "object")
register(_truth, "bool")
register(_getattr, "getattr")
register(_hasattr, "hasattr")
register(_isinstance, "isinstance")
register(lambda frame, call: objects.type_of(call), "type")
register(lambda frame, call: objects.parent(frame), "super")
