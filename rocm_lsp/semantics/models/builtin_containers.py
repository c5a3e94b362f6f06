"""The builtins that make or walk a container."""

from __future__ import annotations

import ast
from itertools import product
from math import prod

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.taint import is_notable
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Axis,
    Const,
    Map,
    Ref,
    Seq,
    Unknown,
    Value,
    choice,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import AN_AMD, AN_NVIDIA
from rocm_lsp.semantics.models.registry import first, positional, register
from rocm_lsp.semantics.python import access, calls, conditions, containers
from rocm_lsp.semantics.python.calls import Model


def _collection(kind: type) -> Model:
    def model(frame: Frame, call: Call) -> Value | None:
        if not (values := positional(call)):
            return sequence(kind, ()) if not call.arguments else None

        def convert(atom: Atom) -> Value:
            if isinstance(atom, Seq):
                return sequence(kind, atom.items, atom.exact)
            return just(atom) if isinstance(atom, Map) else unknown(values[0].doubt)

        return access.each(frame, values[0], convert).derived(values[0])

    return model


def dictionary(_: Frame, call: Call) -> Value:
    pairs, exact = list[tuple[Value, Value]](), True
    for argument in call.arguments:
        source = argument.value.only()
        if argument.keyword:
            pairs.append((just(Const(argument.keyword)), argument.value))
        elif isinstance(source, Map) and not argument.starred:
            pairs, exact = [*pairs, *source.pairs], exact and source.exact
        elif isinstance(source, Seq) and not argument.starred:
            pairs += ((containers.part(i, 0), containers.part(i, 1)) for i in source.items)
            exact &= source.exact
        else:
            exact = False
    return just(Map(tuple(pairs), exact))


def _chained(frame: Frame, call: Call) -> Value:
    return dictionary(frame, Call(call.node, call.callee, call.arguments[::-1]))


def _zip(frame: Frame, call: Call) -> Value | None:
    columns = [containers.elements(frame, value) for value in positional(call)]
    if columns and all(columns):
        return sequence(
            list, (sequence(tuple, row) for row in zip(*filter(None, columns), strict=False))
        )
    return None


def _enumerate(frame: Frame, call: Call) -> Value | None:
    if len(call.arguments) == 1 and (items := containers.elements(frame, call.arguments[0].value)):
        rows = (sequence(tuple, [just(Const(index)), item]) for index, item in enumerate(items))
        return sequence(list, rows)
    return None


def _product(frame: Frame, call: Call) -> Value | None:
    columns = [containers.elements(frame, value) or [] for value in positional(call)]
    is_small = 0 < prod(map(len, columns)) <= containers.MOST_UNROLLED
    if columns and is_small and len(columns) == len(call.arguments):
        return sequence(list, (sequence(tuple, row) for row in product(*columns)))
    return None


def _chain(frame: Frame, call: Call) -> Value | None:
    parts = positional(call)
    if call.callee.endswith("from_iterable"):
        parts = (containers.elements(frame, parts[0]) if parts else None) or []
    known = [containers.elements(frame, each) for each in parts]
    items = [item for each in known for item in each or ()]
    return sequence(list, items) if parts and all(known) else None


def _range(frame: Frame, call: Call) -> Value | None:
    """It only tells where there is no round."""
    if len(ends := positional(call)) != 1 or not (frame.evaluation.launch or ends[0].is_by_vendor):
        return None
    found = ((m, Seq(list, ()) if a == Const(0) else Unknown()) for m, a in ends[0].alternatives)
    return choice(found).guarded(ends[0].guards)


def _reversed(frame: Frame, call: Call) -> Value | None:
    items = containers.elements(frame, call.arguments[0].value) if call.arguments else None
    return sequence(list, items[::-1]) if items else None


def _sorted(frame: Frame, call: Call) -> Value | None:
    """The order is known only for plain strings, as in a list of flags."""
    items = (
        containers.elements(frame, call.arguments[0].value) if len(call.arguments) == 1 else None
    )
    atoms = [each.only() for each in items or ()]
    texts = [e.value for e in atoms if isinstance(e, Const) and isinstance(e.value, str)]
    if not items or len(texts) < len(items):
        return sequence(list, items, exact=False) if items else None
    return sequence(list, (items[i] for i in sorted(range(len(items)), key=texts.__getitem__)))


def _next(frame: Frame, call: Call) -> Value | None:
    """Only of an iterator that is made on the spot, since a stored one may have moved on."""
    if not call.arguments:
        return None
    source = call.arguments[0]
    is_fresh = isinstance(source.node, ast.Call | ast.GeneratorExp)
    first = containers.elements(frame, source.value) if is_fresh else None
    if first:
        return first[0]
    sides = {each.covered & (AN_AMD | AN_NVIDIA) for _, each in source.value.leaves(depth=1)}
    return unknown(Axis.VENDOR if sides & {AN_AMD, AN_NVIDIA} else source.value.doubt)


def _map(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) != 2:
        return None
    function, iterable = values

    def apply(atom: Atom) -> Value:
        if iterable is UNKNOWN and function.may_be(Ref) and is_notable(function):
            any_one = Call(call.node, ".", [Argument(call.node, UNKNOWN)])
            like = calls.invoke(frame, any_one, function)
            return just(Seq(list, (like,), exact=False, is_covered=True))
        if not isinstance(atom, Seq):
            return compute(frame, call.node, lambda _: OPAQUE, [iterable], rejects_none=True)
        items = (item.derived(iterable) for item in atom.items[: containers.MOST_UNROLLED])
        each = (Call(call.node, ".", [Argument(call.node, item)]) for item in items)
        results = [calls.invoke(frame, one, function) for one in each]
        return sequence(list, results, atom.exact and len(results) == len(atom.items))

    return access.each(frame, iterable, apply)


def _quantifier(decisive: bool) -> Model:
    def model(frame: Frame, call: Call) -> Value | None:
        values = positional(call)
        items = values[0].only() if values else None
        if not isinstance(items, Seq):
            return None
        settled = unsettled = 0
        doubt = values[0].doubt
        for item in items.items:
            doubt |= item.doubt
            for mask, atom in item.alternatives:
                known = conditions.truthiness(atom)
                settled |= mask if known is decisive else 0
                unsettled |= mask if known is None else 0
        unsettled = (unsettled if items.exact or items.is_covered else frame.reach) & ~settled
        known_part = choice([(settled, Const(decisive)), (~settled, Const(not decisive))])
        return join([(~unsettled, known_part), (unsettled, unknown(doubt))]).derived(*items.items)

    return model


register(_collection(tuple), "tuple")
register(_collection(list), "list", "set", "frozenset", "collections.deque")
register(dictionary, "dict", "collections.OrderedDict")
register(_chained, "collections.ChainMap")
register(_map, "map")
register(_next, "next")
register(_product, "itertools.product")
register(_chain, "itertools.chain", "itertools.chain.from_iterable")
register(_sorted, "sorted")
register(_range, "range")
register(_reversed, "reversed")
register(_zip, "zip")
register(_enumerate, "enumerate")
register(first, "iter")
register(_quantifier(True), "any")
register(_quantifier(False), "all")
