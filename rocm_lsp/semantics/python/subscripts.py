"""What a subscript or a look-up in a table gives."""

from __future__ import annotations

import ast
from typing import Any

from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.facts import result_of
from rocm_lsp.semantics.domain.folding import compute, reject_none
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.taint import is_data, is_notable
from rocm_lsp.semantics.domain.values import (
    HOLE,
    NO_ORIGINS,
    UNKNOWN,
    Atom,
    Axis,
    Class,
    Const,
    Map,
    Ref,
    Seq,
    Unknown,
    Value,
    axes,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.domain.vendors import vendor_of
from rocm_lsp.semantics.python import (
    containers,
    environment,
    invocation,
    launched,
    namespaces,
    objects,
    special_methods,
)

_MOST_CHOICES = 16


def item(frame: Frame, node: ast.AST, container: Value, key: Value) -> Value:
    """`container[key]`, where a slice is a constant."""
    if environment.is_environ(container):
        return environment.read(frame, node, key)
    if isinstance(node, ast.Subscript) and namespaces.is_globals(node.value):
        return namespaces.stored(frame, key) or unknown(key.doubt)
    index = key.only()
    if frame.evaluation.launch and isinstance(node, ast.Subscript):
        if found := launched.registered(frame, node.value, key):
            return found
    results: list[tuple[int, Value]] = []
    for mask, atom in container.alternatives:
        if isinstance(atom, Const):
            part = container.within(mask & frame.reach)
            result = compute(frame, node, _character, [part, key], rejects_none=True)
        elif isinstance(atom, Seq):
            result = _element(atom, index, key)
            if container.origins and _is_past_end(atom, index):
                frame.fail(node, "IndexError", mask, values=[container])
        elif isinstance(atom, Map):
            if atom.exact and all(each.only() != Const(None) for each, _ in atom.pairs):
                reject_none(frame, node, key, "KeyError")
            result = entry(frame, node, atom, key, None)
        elif isinstance(atom, Ref):
            result = just(result_of(f"{atom.name}[]"))
        elif isinstance(atom, Class) and objects.is_enum(atom) and key.may_be(Const):
            result = objects.member_named(frame, node, atom, key)
        elif stored := containers.known_entry(atom, key):
            result = stored
        elif (
            frame.evaluation.launch
            and isinstance(atom, Unknown)
            and atom.fields
            and isinstance(index, Const)
        ):
            result = dict(atom.fields).get(str(index.value), UNKNOWN)  # OmegaConf allows both.
        else:
            own = special_methods.answer(frame, node, atom, "__getitem__", key)
            result = own or unknown(container.doubt | key.doubt)
        results.append((mask, result))
    found = join(results)
    return found if found is UNKNOWN else found.derived(container)


def _character(text: Any, index: Any) -> object:
    return text[index.bounds if isinstance(index, Slice) else index]


def _is_past_end(atom: Seq, index: Atom | None) -> bool:
    position = index.value if isinstance(index, Const) and atom.exact else None
    return isinstance(position, int) and position >= len(atom.items)


def _element(atom: Seq, index: Atom | None, key: Value) -> Value:
    position = index.value if isinstance(index, Const) and atom.exact else None
    if isinstance(position, Slice):
        return sequence(atom.kind, atom.items[position.bounds])
    if isinstance(position, int) and -len(atom.items) <= position < len(atom.items):
        return atom.items[position]
    if not atom.exact and len(atom.items) == 1 and isinstance(index, Const):
        # A list with an item for each GPU: any of them is like the one that is known.
        if isinstance(index.value, Slice):
            return just(atom)
        return containers.any_element(just(atom))
    return containers.any_element(just(atom)) if atom.is_covered else unknown(key.doubt)


class Slice:
    """`slice`, which is not hashable before Python 3.12."""

    def __init__(self, lower: int | None, upper: int | None) -> None:
        self.bounds = slice(lower, upper)


def entry(frame: Frame, node: ast.AST, table: Map, key: Value, default: Value | None) -> Value:
    """A look-up in a dictionary, which compares the key with each of its own."""
    keys = sequence(list, (own for own, _ in table.pairs), table.exact)
    if axes(key.origins) & Axis.VENDOR:
        frame.emit(Comparison(node, key, "in", keys, UNKNOWN))
    by_key = {a.value: value for own, value in table.pairs if isinstance(a := own.only(), Const)}
    complete = table.exact and len(by_key) == len(table.pairs)
    results = []
    for mask, atom in key.alternatives:
        if isinstance(atom, Const) and not atom.sample and HOLE not in str(atom.value):
            missing = default if complete and default else UNKNOWN
            results.append((mask, by_key.get(atom.value, missing)))
        elif _is_cache_of_facts(table) or (complete and _is_open_choice(frame, table, key)):
            stored = [*(each for _, each in table.pairs), *filter(None, [default])]
            results += ((mask, each) for each in stored)
        else:
            # A caller that knows the key may learn more.
            held = (each.origins | each.guards for _, each in table.pairs if frame.is_helper)
            frame.evaluation.touched += (reasons := NO_ORIGINS.union(*held))
            frame.evaluation.hands_out |= bool(reasons) and is_data(just(table))
            results.append((mask, unknown(key.doubt).guarded(reasons)))
    return join(results).guarded(key.origins | key.guards)


def _is_cache_of_facts(table: Map) -> bool:
    """As one by device is. Whatever the key, it gives what was put in."""
    return bool(table.pairs) and all(
        key is UNKNOWN and is_notable(each) for key, each in table.pairs
    )


def _is_open_choice(frame: Frame, table: Map, key: Value) -> bool:
    """Like the arms of an `if`, each entry may be taken, unless the key may name the vendor."""
    if key is not UNKNOWN or frame.evaluation.launch or not 0 < len(table.pairs) <= _MOST_CHOICES:
        return False
    values = [each for _, each in table.pairs]
    if any(each.guards or each.contents.callees or each.contents.closures for each in values):
        return False
    if not (any(map(is_data, values)) or invocation.sizes_launch(frame)):
        return False
    names = (text for own, _ in table.pairs for _, text, _ in own.strings() if text != "cuda")
    return not any(map(vendor_of, names))
