"""Lists, tuples, sets and dictionaries: building them, changing them and looping over them."""

from __future__ import annotations

import ast

from msgspec import Struct, field
from msgspec.structs import replace

from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.facts import result_of
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.taint import is_notable
from rocm_lsp.semantics.domain.values import (
    MOST_ITEMS,
    NONE,
    UNKNOWN,
    Atom,
    Axis,
    Closure,
    Const,
    Map,
    Origin,
    Ref,
    Seq,
    Unknown,
    Value,
    axes,
    choice,
    join,
    just,
    parts,
    sequence,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, EVERYWHERE, Mask, union
from rocm_lsp.semantics.python import conditions, expressions, operators, statements, subscripts
from rocm_lsp.syntax.nodes import Comprehension, last_name, text_in

MOST_UNROLLED = 32

_KINDS: dict[type[ast.AST], type] = {ast.Tuple: tuple, ast.List: list, ast.Set: set}


def display(frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> Value:
    kind = _KINDS[type(node)]
    built = None
    items: list[Value] = []
    for element in node.elts:
        if isinstance(element, ast.Starred):
            value = expressions.evaluate(frame, element.value)
            before = sequence(kind, items)
            built = operators.concatenate(built, before) if built else before
            built, items = operators.concatenate(built, value), []
        else:
            items.append(expressions.evaluate(frame, element))
    rest = sequence(kind, items)
    return operators.concatenate(built, rest) if built else rest


def dictionary(frame: Frame, node: ast.Dict) -> Value:
    pairs: list[tuple[Value, Value]] = []
    exact = True
    by_vendor = any(map(_is_amds_key, node.keys))
    for written, item in zip(node.keys, node.values, strict=True):
        if written:
            key, here = expressions.evaluate(frame, written), frame.reach
            # In a table of functions by vendor, each serves its own vendor only.
            if by_vendor and isinstance(item, ast.Name | ast.Attribute):
                amd = frame.worlds.amd
                frame.reach &= amd | ANY_BRANCH if _is_amds_key(written) else ~amd
            pairs.append((key, expressions.evaluate(frame, item)))
            frame.reach = here
        else:
            other = expressions.evaluate(frame, item).only()
            pairs += other.pairs if isinstance(other, Map) else ()
            exact &= isinstance(other, Map) and other.exact
    return just(Map(tuple(pairs[:MOST_ITEMS]), exact and len(pairs) <= MOST_ITEMS))


def _is_amds_key(key: ast.expr | None) -> bool:
    return (text_in(key) or last_name(key)).lower() in ("rocm", "hip", "amd")


def elements(frame: Frame, iterable: Value) -> list[Value] | None:
    """The items in order, where it pays to follow a loop round by round."""
    atom = iterable.only(frame.reach & frame.worlds.real)
    if not isinstance(atom, Seq | Map) or not atom.exact or frame.evaluation.exhausted:
        return None
    items = list(atom.items) if isinstance(atom, Seq) else [key for key, _ in atom.pairs]
    worthwhile = frame.is_helper or len(items) <= 8 or is_notable(iterable)
    if not items or len(items) > MOST_UNROLLED or not worthwhile:
        return None
    return [item.derived(iterable) for item in items]


def with_no_items(frame: Frame, iterable: Value) -> Mask:
    """The worlds for which a test of the machine has chosen an empty one, or a run has one."""
    if not (axes(iterable.guards) or frame.evaluation.launch):
        return 0
    filled = union(
        mask
        for mask, atom in iterable.alternatives
        if not (isinstance(atom, Seq | Map) and atom.exact and not parts(atom))
    )
    return iterable.covered & ~filled & ~ANY_BRANCH


def any_element(iterable: Value) -> Value:
    options = []
    for mask, atom in iterable.alternatives:
        if isinstance(atom, Seq | Map):
            items = atom.items if isinstance(atom, Seq) else [key for key, _ in atom.pairs]
            options += [(mask, item) for item in items[:MOST_UNROLLED]]
            is_whole = atom.exact or (isinstance(atom, Seq) and atom.is_covered)
            if is_whole and 0 < len(items) <= MOST_UNROLLED:
                continue
        if isinstance(atom, Ref):
            options.append((mask, just(result_of(f"{atom.name}[]"))))
        else:
            options.append((mask, unknown(iterable.doubt)))
    return join(options).derived(iterable)


def common_length(value: Value) -> int:
    """Of a tuple that differs from machine to machine, as a capability does. 0 if it has none."""
    known = [atom for atom in value.atoms() if not isinstance(atom, Unknown)]
    lengths = {len(atom.items) if isinstance(atom, Seq) and atom.exact else 0 for atom in known}
    return lengths.pop() if len(lengths) == 1 and value.origins else 0


def part(value: Value, index: int) -> Value:
    """What unpacking gives at this position."""
    return join(
        (mask, atom.items[index])
        if isinstance(atom, Seq) and atom.exact and -len(atom.items) <= index < len(atom.items)
        else (mask, unknown(value.doubt))
        for mask, atom in value.alternatives
    )


def rest(value: Value, before: int, after: int) -> Value:
    """What a starred target gets."""
    return join(
        (mask, sequence(list, atom.items[before : len(atom.items) - after]))
        if isinstance(atom, Seq) and atom.exact
        else (mask, unknown(value.doubt))
        for mask, atom in value.alternatives
    )


def popped(container: Value, arguments: list[Argument]) -> Value:
    index = arguments[0].value.only() if arguments else Const(-1)
    is_known = isinstance(index, Const) and isinstance(index.value, int)
    return part(container, index.value).derived(container) if is_known else UNKNOWN  # type: ignore


def note_stored(frame: Frame, values: list[Value]) -> None:
    for _, leaf in (each for value in values if frame.is_helper for each in value.leaves()):
        for _, atom in leaf.alternatives:
            if isinstance(atom, Closure) and atom.is_live:
                atom.stored = (atom.stored or 0) | frame.reach


class _Gathered(Struct):
    """What a comprehension has made so far."""

    items: list[tuple[Mask, Value]] = field(default_factory=list)
    filters: set[Origin] = field(default_factory=set)
    is_exact: bool = True
    """Whether each round was followed."""
    dropping: Mask = 0
    """The worlds in which a filter may drop an item."""
    unsure: Mask = 0
    """Those in which it may keep that as well."""
    filled: Mask = 0
    """Those in which some item is sure to pass."""


def comprehension(frame: Frame, node: Comprehension) -> Value:
    outer, made, amd = frame.leave(), _Gathered(), frame.worlds.amd
    frame.enter(outer)
    _generate(frame, node, node.generators, made)
    frame.enter(outer)

    def build(items: list[Value], exact: bool) -> Value:
        if not isinstance(node, ast.DictComp):
            return sequence(list, items, exact)
        return just(Map(tuple(zip(items[::2], items[1::2], strict=True))[:MOST_ITEMS], exact))

    if frame.evaluation.launch and made.is_exact and not (made.unsure & amd or made.filters):
        return build([value for worlds, value in made.items if worlds & amd], True)
    exact = made.is_exact and not made.dropping & frame.worlds.real
    built = build([value for _, value in made.items], exact)
    if not (exact or made.filters) and is_notable(built) and isinstance(row := built.only(), Seq):
        return just(replace(row, is_covered=len(made.items) <= MOST_UNROLLED))
    if exact or not axes(made.filters) & Axis.VENDOR:
        return built
    # Its length now depends on the vendor, as that of a list of missing packages does.
    if made.is_exact and not made.unsure & amd:
        if all(worlds & amd in (0, outer.reach & amd) for worlds, _ in made.items):
            own = build([value for worlds, value in made.items if worlds & amd], True)
            return join([(~amd, built), (amd, own)]).guarded(frozenset(made.filters))
    is_filled = made.is_exact and not outer.reach & amd & ~made.filled
    if is_filled and isinstance(row := built.only(), Seq):
        own = just(replace(row, is_filled=True))
        return join([(~amd, built), (amd, own)]).guarded(frozenset(made.filters))
    return join([(EVERYWHERE, built), (amd, unknown(Axis.VENDOR))])


def _generate(
    frame: Frame, node: Comprehension, clauses: list[ast.comprehension], made: _Gathered
) -> None:
    clause, *inner = clauses
    iterable = expressions.evaluate(frame, clause.iter)
    here, was_precise = frame.reach & ~with_no_items(frame, iterable), frame.precise
    groups = [(here, iterable)]
    if 1 < len(iterable.alternatives) <= 4:
        # The parts of a version or of an architecture's name differ from world to world.
        groups = [(mask & here, iterable.within(mask)) for mask, _ in iterable.alternatives]
    made.is_exact &= len(groups) == 1
    for worlds, group in groups:
        frame.reach = worlds
        known = elements(frame, group)
        if known and len(groups) == 1:
            frame.retract(clause.iter, iterable)  # Each round shows what becomes of its function.
        made.is_exact &= known is not None
        frame.precise = was_precise or known is not None
        for element in known or [any_element(group)]:
            frame.reach = sure = worlds
            statements.assign(frame, clause.target, element)
            for condition in clause.ifs:
                paths = conditions.fork(frame, condition, clause)
                frame.enter(paths.true)
                made.filters |= paths.origins
                made.dropping |= paths.false.reach | paths.lost
                sure &= ~(paths.false.reach | paths.lost)
                made.unsure |= paths.false.reach & paths.true.reach | paths.lost
            made.filled |= sure if len(node.generators) == 1 else 0
            if inner:
                _generate(frame, node, inner, made)
            elif isinstance(node, ast.DictComp):
                pair = [expressions.evaluate(frame, each) for each in (node.key, node.value)]
                made.items += ((frame.reach, each) for each in pair)
            else:
                value = expressions.evaluate(frame, node.elt)
                value = value if frame.reach == here else value.within(frame.reach)
                made.items.append((frame.reach, value))
    frame.precise = was_precise


def changed(container: Value, method: str, arguments: list[Argument]) -> Value | None:
    """What a list or a set holds after this method, if the method changes it."""
    values = [argument.value for argument in arguments]
    if method in ("append", "add") and len(values) == 1:
        return operators.concatenate(container, sequence(list, values))
    if method in ("extend", "update") and len(values) == 1:
        return operators.concatenate(container, values[0])
    if method == "insert" and len(values) == 2:
        return operators.concatenate(container, sequence(list, values[1:], exact=False))
    if method == "pop" and isinstance(atom := container.only(), Seq) and atom.exact:
        index, items = _text_of(values[0]) if values else -1, list(atom.items)
        if (
            isinstance(index, int)
            and -len(items) <= index < len(items)
            and all(map(Value.only, values))
        ):
            del items[index]
            return sequence(list, items)
    if method in ("remove", "discard") and (left := less(container, sequence(list, values))):
        return left
    if method in ("remove", "discard", "pop", "clear", "sort", "reverse"):
        return unknown(container.doubt)
    return None


def less(container: Value, gone: Value) -> Value | None:
    """Where all are plain constants, and none is there twice."""
    row, others = container.only(), gone.only()
    if not (isinstance(row, Seq) and isinstance(others, Seq) and others.exact):
        return None
    own, unwanted = ([e.only() and _text_of(e) for e in each.items] for each in (row, others))
    if not all([*own, *unwanted]) or len(set(own)) < len(own):
        return None
    return sequence(row.kind, (e for e in row.items if _text_of(e) not in unwanted), row.exact)


def keywords(table: Value) -> dict[str, Value]:
    """What `**table` passes, each in the worlds in which it surely does.

    Options are gathered like this so that some can be left out, so the condition is their guard.
    """
    tables = [(mask, _by_name(atom)) for mask, atom in table.alternatives]
    passed = {}
    for name in {name: None for _, each in tables for name in each}:
        sure = ~union(mask for mask, each in tables if name not in each)
        if values := [(m, each[name].within(m & sure)) for m, each in tables if m & sure]:
            passed[name] = join(values)
    return passed


def _by_name(table: Atom) -> dict[str, Value]:
    if isinstance(table, Unknown):
        return {name: value for name, value in table.fields if not name.startswith("_")}
    pairs = table.pairs if isinstance(table, Map) and table.exact else ()
    return {name: value for key, value in pairs for _, name, _ in key.strings() if name}


def changed_table(table: Value, method: str, arguments: list[Argument]) -> Value:
    """What a dictionary holds after a method that changes it."""
    if method == "setdefault" and len(arguments) == 2 and isinstance(own := table.only(), Map):
        key, value = (each.value for each in arguments)
        if own.exact and all(_text_of(pair[0]) != _text_of(key) for pair in own.pairs):
            return with_entry(table, key, value)
    if method == "pop" and arguments and isinstance(gone := arguments[0].value.only(), Const):
        return _without_entry(table, gone.value)
    if method == "update" and (result := _updated(table, arguments)):
        return result
    return choice(
        (mask, Map(atom.pairs, exact=False) if isinstance(atom, Map) else atom)
        for mask, atom in table.alternatives
    ).derived(table)


def _without_entry(table: Value, key: object) -> Value:
    def cut(atom: Map) -> Map:
        return Map(tuple(pair for pair in atom.pairs if _text_of(pair[0]) != key), atom.exact)

    tables = ((mask, cut(e) if isinstance(e, Map) else e) for mask, e in table.alternatives)
    return choice(tables).derived(table)


def _updated(result: Value, arguments: list[Argument]) -> Value | None:
    for argument in arguments:
        other = argument.value.only()
        if argument.keyword:
            result = with_entry(result, just(Const(argument.keyword)), argument.value)
        elif isinstance(other, Map) and other.exact and len(other.pairs) <= MOST_UNROLLED:
            for key, value in other.pairs:
                result = with_entry(result, key, value)
        else:
            return None
    return result


def with_entry(table: Value, key: Value, value: Value) -> Value:
    """What a dictionary holds after `table[key] = value`."""
    literal = next(key.strings(), (0, None))[1]

    def others(atom: Map) -> list[tuple[Value, Value]]:
        return [pair for pair in atom.pairs if _text_of(pair[0]) != literal]

    def changed(atom: Atom) -> Atom:
        if isinstance(atom, Map):
            return Map(
                (*others(atom)[:MOST_ITEMS], (key, value)), atom.exact and literal is not None
            )
        if not isinstance(atom, Seq):
            return atom
        index, items = _text_of(key), list(atom.items)
        if atom.exact and isinstance(index, int) and -len(items) <= index < len(items):
            items[index] = value
            return Seq(atom.kind, tuple(items))
        return Seq(atom.kind, (*items, value)[:MOST_ITEMS], exact=False)

    return choice((mask, changed(atom)) for mask, atom in table.alternatives).derived(table)


def label_for(key: Value) -> str:
    """The field in which a table that is out of sight keeps an entry that is known."""
    text = _text_of(key) if key.only() else ""
    return f"[{text}]" if isinstance(text, str) and text.isidentifier() else ""


def known_entry(table: Atom | None, key: Value) -> Value | None:
    return (
        dict(table.fields).get(label_for(key))
        if isinstance(table, Unknown) and table.fields
        else None
    )


def _text_of(key: Value) -> object:
    atom = key.alternatives[0][1] if key.alternatives else None
    return atom.value if isinstance(atom, Const) and atom.value is not None else ""


def map_method(
    frame: Frame, node: ast.Call, table: Map, method: str, arguments: list[Argument]
) -> Value:
    if method in ("get", "pop", "setdefault") and arguments:
        default = arguments[1].value if len(arguments) > 1 else NONE
        return subscripts.entry(frame, node, table, arguments[0].value, default)
    if method == "items":
        return sequence(list, (sequence(tuple, pair) for pair in table.pairs), table.exact)
    if method in ("keys", "values"):
        return sequence(list, (pair[method == "values"] for pair in table.pairs), table.exact)
    return just(table) if method == "copy" else UNKNOWN
