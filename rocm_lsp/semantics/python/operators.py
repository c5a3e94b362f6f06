"""Comparisons, arithmetic and string formatting."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from string import Formatter
from typing import Any

from rocm_lsp.semantics.domain import guesses
from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.facts import on_target
from rocm_lsp.semantics.domain.folding import OPAQUE, compute, ground
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import COUNT, is_count
from rocm_lsp.semantics.domain.values import (
    CAUGHT,
    HOLE,
    MOST_ITEMS,
    UNKNOWN,
    Atom,
    Axis,
    Callee,
    Class,
    Const,
    Function,
    Instance,
    Map,
    Member,
    Ref,
    Seq,
    Site,
    Unknown,
    Value,
    choice,
    is_beyond_us,
    just,
    opaque,
    unknown,
)
from rocm_lsp.semantics.domain.versions import ORDERINGS, comparable
from rocm_lsp.semantics.domain.worlds import AN_AMD, AN_NVIDIA, EVERYWHERE, Mask, union
from rocm_lsp.semantics.python import (
    containers,
    environment,
    imports,
    namespaces,
    objects,
    special_methods,
)
from rocm_lsp.text.patterns import regex

DEVICE_TYPE = "torch.device().type"
CUDA_SUFFIX = "+cu in torch.__version__"

COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Is: "is",
    ast.IsNot: "is not",
}
_LOADED_MODULES = Ref("sys.modules")
_NEGATIONS = {"!=": "==", "not in": "in", "is not": "is"}
_DTYPE = regex(r"torch\.(?:b?float|u?int)\d\w*")
_WIDE_FIELD = regex(r"\d{3}|\*|:[^}]*\{")


def compare(frame: Frame, node: ast.AST, left: Value, symbol: str, right: Value) -> Value:
    plain = _NEGATIONS.get(symbol, symbol)
    if plain in ORDERINGS or plain == "==":
        left, right = _as_compared(frame, node, left, right), _as_compared(frame, node, right, left)
    if plain == "in" and environment.is_environ(right):
        return environment.has(frame, node, left, is_negated=symbol != plain)
    if plain == "in" and right.only() == _LOADED_MODULES:
        result = imports.is_loaded(frame, node, left)
    elif plain == "in" and _asks_for_cuda_suffix(left, right):
        result = on_target(frame, node, CUDA_SUFFIX, False)
    elif own := _asks_operand(frame, node, left, plain, right):
        result = own
    elif frame.evaluation.launch and plain in ("==", "is") and all(map(_is_dtype, (left, right))):
        result = just(Const(left.only() == right.only()))
    elif plain in ORDERINGS and _are_sets(left, right) and is_beyond_us([left, right]):
        result = unknown(Axis.VENDOR)
    elif plain == "is" or _is_none(right):
        result = _identity(left, right)
    else:
        result = compute(
            frame,
            node,
            lambda a, b: _relation(a, plain, b),
            [left, right],
            rejects_none=plain in ORDERINGS,
            takes_opaque=plain == "in",
            compares=True,
        )
        result = _capped(left, plain, right, guess_equality(frame, node, left, right, result))
    if plain != symbol:
        flipped = (
            (m, Const(not a.value) if isinstance(a, Const) else a) for m, a in result.alternatives
        )
        result = choice(flipped).derived(result)
    frame.emit(Comparison(node, left, symbol, right, result))
    is_open = frame.evaluation.launch and result == UNKNOWN and isinstance(node, ast.Compare)
    return just(COUNT) if is_open and is_count(node) else result


def _as_compared(frame: Frame, node: ast.AST, value: Value, other: Value) -> Value:
    """A named tuple is a tuple, and beside a number an enum's member is one."""
    atom = value.only()
    if isinstance(atom, Const) and isinstance(member := atom.value, Member) and other.origins:
        if any(isinstance(each, Const) and type(each.value) is int for each in other.atoms()):
            return member.value if member.value.may_be(Const) else value
    return objects.as_tuple(frame, node, value) if isinstance(atom, Instance) else value


def _is_dtype(value: Value) -> bool:
    return isinstance(atom := value.only(), Ref) and _DTYPE.fullmatch(atom.name) is not None


def _are_sets(*values: Value) -> bool:
    return any(isinstance(a, Seq) and a.kind is set for each in values for a in each.atoms())


def _asks_operand(
    frame: Frame, node: ast.AST, left: Value, symbol: str, right: Value
) -> Value | None:
    if symbol == "in":
        return _asks_object(frame, node, left, right)
    return special_methods.ordering(frame, node, left, symbol, right)


def _asks_object(frame: Frame, node: ast.AST, part: Value, whole: Value) -> Value | None:
    if isinstance(node, ast.Compare) and namespaces.is_globals(node.comparators[0]):
        return namespaces.holds(frame, part)
    atom, key = whole.only(), part.only()
    if frame.evaluation.launch and isinstance(atom, Map) and isinstance(key, Const):
        keys = [each.only() for each, _ in atom.pairs]
        known = [each.value for each in keys if isinstance(each, Const)]
        is_whole = atom.exact and len(known) == len(keys) and HOLE not in f"{key.value}{known}"
        return just(Const(key.value in known)) if is_whole or key.value in known else None
    if frame.evaluation.launch and isinstance(atom, Unknown) and isinstance(key, Const):
        return just(Const(True)) if any(key.value == name for name, _ in atom.fields) else None
    return special_methods.answer(frame, node, atom, "__contains__", part) if atom else None


def _capped(left: Value, symbol: str, right: Value, result: Value) -> Value:
    """Decides `size > limit` for a size that `min` keeps below it."""
    limit = right.only()
    if symbol not in ORDERINGS or not (isinstance(limit, Const) and isinstance(limit.value, int)):
        return result
    caps = [
        atom.at_most
        if isinstance(atom, Unknown)
        else atom.value
        if isinstance(atom, Const)
        else None
        for atom in left.atoms()
    ]
    if any(isinstance(atom, Unknown) for atom in left.atoms()):
        if all(
            isinstance(cap, int | float) and cap < limit.value + (symbol in (">", "<="))
            for cap in caps
        ):
            return just(Const(symbol in ("<", "<="))).derived(result)
    return result


def _asks_for_cuda_suffix(part: Value, whole: Value) -> bool:
    atom = part.only()
    is_suffix = isinstance(atom, Const) and atom.value in ("cu", "+cu")
    return is_suffix and any(origin.name == "torch.__version__" for origin in whole.origins)


def guess_equality(frame: Frame, node: ast.AST, left: Value, right: Value, result: Value) -> Value:
    """Fill in what is unknown about a match against a vendor's name."""
    amd = frame.worlds.amd & frame.reach
    if not any(isinstance(atom, Unknown) for atom in result.atoms(amd)):
        return result
    is_device_type = any(origin.name == DEVICE_TYPE for origin in left.origins | right.origins)
    for side in (left, right):
        texts = [text for _, text, atom in side.all_strings(amd) if not atom.sample]
        answers = {guesses.reading_of_text(text) for text in texts}
        # A device's type is never "hip", which is a finding, and on the target never "xpu".
        if answers and None not in answers and not (is_device_type and any(answers)):
            return guesses.assume(frame, node, texts[0], any(answers)).derived(result)
    return result


def holds(atom: Atom, symbol: str, right: Value) -> bool | None:
    """The comparison for one alternative of its left side, if it is the same everywhere."""
    others = ground([right], EVERYWHERE)
    if not isinstance(atom, Const) or len(others) != 1 or symbol in ORDERINGS:
        return None
    _, (other,), sample = others[0]
    plain = _NEGATIONS.get(symbol, symbol)
    inexact = sample or atom.sample or (isinstance(atom.value, str) and HOLE in atom.value)
    if other is OPAQUE or (inexact and other is not None):
        return None
    try:
        return bool(_relation(atom.value, plain, other)) == (plain == symbol)
    except (TypeError, ValueError):
        return None


def _relation(left: Any, symbol: str, right: Any) -> object:
    if symbol == "in":
        if right is None:
            raise TypeError
        return OPAQUE if left is OPAQUE or right is OPAQUE else left in right
    if isinstance(left, Member) != isinstance(right, Member):
        return OPAQUE  # It may be a number too.
    if isinstance(left, Member) and symbol in ORDERINGS:
        return OPAQUE
    left, right = comparable(left, right)
    return ORDERINGS[symbol](left, right) if symbol in ORDERINGS else left == right


def _is_none(value: Value) -> bool:
    atom = value.only()
    return isinstance(atom, Const) and atom.value is None


def _is_same(one: object, other: object) -> bool:
    """A string may stand for an enumeration's member, and a site for the `object()` made there."""
    return one == other if isinstance(one, Member | Site | str) else one is other


def _identity(left: Value, right: Value) -> Value:
    other = right.only()
    if isinstance(other, Class | Function) and all(type(a) is type(other) for a in left.atoms()):
        return choice((m, Const(a == other)) for m, a in left.alternatives).derived(left)
    if not isinstance(other, Const):
        return unknown(left.doubt | right.doubt)
    results: list[tuple[int, Atom]] = []
    for mask, atom in left.alternatives:
        if isinstance(atom, Const):
            results.append((mask, Const(_is_same(atom.value, other.value))))
        elif (
            isinstance(atom, Seq | Map | Callee | Instance)
            or atom in (Ref("torch"), CAUGHT)
            or (other.value is None and _is_made_for_amd(left, mask))
        ):
            results.append((mask, Const(False)))
        else:
            results.append((mask, opaque(atom)))
    return choice(results).derived(left)


def _is_made_for_amd(value: Value, worlds: Mask) -> bool:
    """As in `load() if is_rocm else None`, where it is there to be told from `None`."""
    is_none = union(mask for mask, atom in value.alternatives if atom == Const(None))
    return value.is_by_vendor and not worlds & AN_NVIDIA and not is_none & AN_AMD


def arithmetic(frame: Frame, node: ast.AST, left: Value, name: str, right: Value) -> Value:
    """`name` is that of the operator's class."""
    if (left is UNKNOWN or right is UNKNOWN) and _is_plain_number(
        right if left is UNKNOWN else left
    ):
        return UNKNOWN
    if name in ("Add", "BitOr") and (left.may_be(Seq) or right.may_be(Seq)):
        return concatenate(left, right)
    if (
        name == "BitOr"
        and isinstance(one := left.only(), Map)
        and isinstance(other := right.only(), Map)
    ):
        return just(Map((*one.pairs, *other.pairs)[:MOST_ITEMS], one.exact and other.exact))
    if name == "Sub" and (remaining := containers.less(left, right)):
        return remaining
    if name == "Mod" and next(left.strings(), None):
        return interpolate(frame, node, left, right)
    operation = _ARITHMETIC.get(name)
    if operation is None:
        return unknown(left.doubt | right.doubt)
    rejects_none = name != "BitOr"
    return compute(
        frame, node, operation, [left, right], rejects_none=rejects_none, takes_opaque=True
    )


def _is_plain_number(value: Value) -> bool:
    """Or anything unknown that no machine has a part in."""
    atom = value.only()
    is_number = value is UNKNOWN or (type(atom) is Const and isinstance(atom.value, (int, float)))
    return is_number and not (value.origins or value.guards)


def concatenate(left: Value, right: Value) -> Value:
    joined: list[tuple[int, Atom]] = []
    for left_mask, first in left.alternatives:
        for right_mask, second in right.alternatives:
            known = [atom for atom in (first, second) if isinstance(atom, Seq)]
            items = tuple(item for atom in known for item in atom.items)
            exact = len(known) == 2 and all(a.exact for a in known) and len(items) <= MOST_ITEMS
            atom = Seq(known[0].kind, items[:MOST_ITEMS], exact) if known else Unknown()
            joined.append((left_mask & right_mask, atom))
    return choice(joined).derived(left, right)


def text_of(value: object) -> str:
    return HOLE if value is OPAQUE else str(value)


def template(frame: Frame, node: ast.AST, pieces: list[Value]) -> Value:
    return compute(frame, node, lambda *all: "".join(map(text_of, all)), pieces, takes_opaque=True)


def interpolate(frame: Frame, node: ast.AST, form: Value, arguments: Value) -> Value:
    def apply(text: Any, values: Any) -> object:
        if not isinstance(text, str):
            return OPAQUE
        if values is OPAQUE or HOLE in text or _WIDE_FIELD.search(text):
            return re.sub(r"%(?:\(\w+\))?[-#0 +\d.*]*[a-z]", HOLE, text)
        return text % values

    return compute(frame, node, apply, [form, arguments], takes_opaque=True)


def format_method(text: Any, *values: Any) -> object:
    fields = (each[1:] for each in Formatter().parse(text) if each[1] == "")
    pairs = zip(fields, values, strict=False)
    if any(spec and not conversion and value is None for (_, spec, conversion), value in pairs):
        raise TypeError
    if _WIDE_FIELD.search(text) or re.search(r"\{[^}:]*[^\d}:]|\{[^}]*:", text):
        return re.sub(r"\{[^{}]*\}", HOLE, text)
    return text.format(*map(text_of, values))


def join_path(*pieces: Any) -> str:
    return "/".join(map(text_of, pieces))


def _add(left: Any, right: Any) -> object:
    if left is OPAQUE or right is OPAQUE:
        is_text = isinstance(left, str) or isinstance(right, str)
        return text_of(left) + text_of(right) if is_text else OPAQUE
    return left + right


def _divide(left: Any, right: Any) -> object:
    if isinstance(left, str) or isinstance(right, str):
        return join_path(left, right)
    return _numeric(operator.truediv)(left, right)


def _numeric(operation: Callable[[Any, Any], object]) -> Callable[[Any, Any], object]:
    def apply(left: Any, right: Any) -> object:
        numbers = isinstance(left, int | float) and isinstance(right, int | float)
        return operation(left, right) if numbers else OPAQUE

    return apply


def _bit_and(left: Any, right: Any) -> object:
    """Members of a `Flag` that `auto` numbers share no bit."""
    if isinstance(left, Member) and isinstance(right, Member) and left.of is right.of:
        if left.is_numbered and right.is_numbered:
            return left if left == right else 0
    return _numeric(operator.and_)(left, right)


_ARITHMETIC: dict[str, Callable[[Any, Any], object]] = {
    "Add": _add,
    "Div": _divide,
    "Sub": _numeric(operator.sub),
    "Mult": _numeric(operator.mul),
    "FloorDiv": _numeric(operator.floordiv),
    "Mod": _numeric(operator.mod),
    "BitAnd": _bit_and,
    "BitXor": _numeric(operator.xor),
    "LShift": _numeric(lambda number, places: number << min(places, 64)),
    "BitOr": _numeric(operator.or_),
}
