"""Runs pure operations for real, on every combination of known operands."""

import ast
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import (
    HOLE,
    MOST_ITEMS,
    UNKNOWN,
    Atom,
    Axes,
    Axis,
    Const,
    Seq,
    Unknown,
    Value,
    axes,
    choice,
    is_beyond_us,
    just,
)
from rocm_lsp.semantics.domain.worlds import Mask, union

MOST_CHARACTERS = 4_000
MOST_COMBINATIONS = 256

OPAQUE = object()
"""Stands for an operand that is not known, and as a result means the same."""

Grounded = tuple[Mask, tuple[Any, ...], bool]
"""Worlds, the Python objects there, and whether one of them is only a sample."""


def lift(value: object, sample: bool = False, made_from: frozenset[object] = frozenset()) -> Atom:
    if isinstance(value, list | tuple):
        items = tuple(just(lift(item, sample, made_from)) for item in value[:MOST_ITEMS])
        return Seq(type(value), items, len(value) <= MOST_ITEMS)
    too_long = isinstance(value, str) and len(value) > MOST_CHARACTERS
    if value is OPAQUE or too_long or (isinstance(value, int) and value.bit_length() > 64):
        return Unknown()
    return Const(value, sample, None, made_from) if isinstance(value, str) else Const(value, sample)


def ground(values: Sequence[Value], worlds: Mask, depth: int = 3) -> list[Grounded]:
    combinations: list[Grounded] = [(worlds, (), False)]
    for value in values:
        options = list(_objects(value, worlds, depth))
        longer = (
            (both, (*objects, item), sample or is_sample)
            for mask, objects, sample in combinations
            for within, item, is_sample in options
            if (both := mask & within)
        )
        combinations = list(islice(longer, MOST_COMBINATIONS + 1))
        if len(combinations) > MOST_COMBINATIONS:
            return [(worlds, (OPAQUE,) * len(values), False)]
    return combinations


def _objects(value: Value, worlds: Mask, depth: int) -> Iterator[tuple[Mask, object, bool]]:
    for mask, atom in value.alternatives:
        if not (mask := mask & worlds):
            continue
        if isinstance(atom, Const):
            too_long = isinstance(atom.value, str) and len(atom.value) > MOST_CHARACTERS
            yield mask, OPAQUE if too_long else atom.value, atom.sample
        elif isinstance(atom, Seq) and atom.exact and depth and len(atom.items) <= 32:
            kind = tuple if atom.kind is tuple else list
            for within, items, sample in ground(atom.items, mask, depth - 1):
                yield within, OPAQUE if any(i is OPAQUE for i in items) else kind(items), sample
        else:
            yield mask, OPAQUE, False


def compute(
    frame: Frame,
    node: ast.AST,
    operation: Callable[..., object],
    operands: Sequence[Value],
    *,
    rejects_none: bool = False,
    takes_opaque: bool = False,
    compares: bool = False,
) -> Value:
    """The operation's result in each world. Where a fact makes it raise, that is a failure.

    `rejects_none`: it raises on None whatever the other operands are.
    `compares`: its result says nothing about the real value if an operand is a sample.
    """
    origins = frozenset().union(*(operand.all_origins() for operand in operands))
    doubt = Axis.NONE
    for operand in operands:
        for _, atom in operand.alternatives:
            if isinstance(atom, Unknown) and atom.doubt:
                doubt |= atom.doubt
    results: list[tuple[Mask, Atom]] = []
    failures: dict[str, Mask] = {}
    unmodelled, given = _unmodelled(operands), frame.strings_passed_in(operands)
    for mask, objects, sample in ground(operands, frame.reach):
        partial = any(isinstance(item, str) and HOLE in item for item in objects)
        result: object = OPAQUE
        is_rejected = rejects_none and any(item is None for item in objects)
        try:
            if is_rejected:
                raise TypeError
            if takes_opaque or not any(item is OPAQUE for item in objects):
                result = operation(*objects)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            if origins and (is_rejected or not partial):
                name = type(error).__name__
                failures[name] = failures.get(name, 0) | mask
            results.append((mask, Unknown()))
            continue
        is_text = isinstance(result, str | list | tuple)
        if result is OPAQUE or (partial and not is_text):
            results.append((mask, Unknown(doubt | axes(origins) | unmodelled)))
        elif sample and compares and not any(item is None for item in objects):
            results.append((mask, Unknown()))
        else:
            results.append((mask, lift(result, (sample and not compares) or partial, given)))
    targets = frame.reach & frame.worlds.amd
    for exception, mask in failures.items():
        frame.fail(node, exception, mask, values=operands)
        if targets and not targets & ~mask:
            return UNKNOWN  # Carry on as though it had worked, so that one cause is one finding.
    guards = frozenset().union(*(operand.guards for operand in operands))
    value = choice(results)
    is_blank = not (origins or guards) and value.only() == UNKNOWN.only()
    return UNKNOWN if is_blank else Value(value.alternatives, origins, guards)


def _unmodelled(operands: Sequence[Value]) -> Axes:
    texts = (text for each in operands for _, text, _ in each.strings())
    return Axis.VENDOR * (is_beyond_us(operands) and not any(HOLE in each for each in texts))


def reject_none(frame: Frame, node: ast.AST, value: Value, exception: str = "TypeError") -> None:
    """Raise where a fact makes the value None, for an operation whose result does not matter."""
    if value.origins:
        missing = union(mask for mask, atom in value.alternatives if atom == Const(None))
        frame.fail(node, exception, missing, values=[value])
