"""What an expression may be in each world, and where that came from."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from rocm_lsp.semantics.domain.worlds import AN_AMD, AN_NVIDIA, EVERYWHERE, Mask
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import Place, place_of

if TYPE_CHECKING:
    from rocm_lsp.semantics.domain.frames import Frame
    from rocm_lsp.semantics.project.modules import Module

MOST_ALTERNATIVES = 96
MOST_ITEMS = 256
_MOST_DEPTH = 3
_FLAGS = (bool, str, type(None))
_MOST_COMPARED = 4_096
"""Parts of a value. A larger one equals only itself."""
HOLE = "\ufffc"
"""Stands in a string for a part that is not known."""


class Axis:
    """What a value varies with. An `IntFlag` would be ten times as slow."""

    NONE, VENDOR, RELEASE = 0, 1, 2


Axes = int


class Site(NamedTuple):
    """Where an expression or a statement stands in its block. It keeps no tree alive."""

    module: Module
    block: Block
    place: Place

    @staticmethod
    def of(module: Module, block: Block, node: ast.AST) -> Site:
        return Site(module, block, place_of(node))

    @property
    def node(self) -> ast.AST:
        return self.block.tree.node_at(self.place)


class Origin(NamedTuple):
    """A fact about the machine that went into a value, and the expression that read it."""

    name: str
    axis: Axes
    site: Site
    assumed: bool = False
    """Good enough to keep quiet on, but not to show to the user as a fact."""
    on_target: bool = True
    """Whether an AMD machine gets to that expression at all."""


class Unknown(Struct, frozen=True):
    doubt: Axes = Axis.NONE
    """Set if it depends on the machine in a way that could not be followed."""
    fields: tuple[tuple[str, Value], ...] = ()
    """The attributes that are known all the same: those that a record was built with."""
    ruled_out: frozenset[object] = frozenset()
    """Strings, or a truth value, that an earlier test has shown it not to be."""
    one_of: frozenset[object] = frozenset()
    """The only strings that such a test has let through, if it was one of that kind."""
    reasons: Origins = frozenset()
    """The facts that went into that test."""
    at_most: float | None = None
    """For a number that `min` has capped."""
    is_count: bool = False
    """In a launch, the answer to a test of a step or a rank, which goes each way at some time."""

    def is_none_of(self, values: frozenset[object]) -> bool:
        left = values - self.ruled_out
        are_texts = all(isinstance(each, str) for each in left)
        return not left or (bool(self.one_of) and are_texts and left.isdisjoint(self.one_of))


class Const(Struct, frozen=True):
    value: object
    sample: bool = False
    """Only an example of the value's shape: it shows what raises, not how it compares."""
    site: Site | None = None
    """The string literal, if it is one."""
    made_from: frozenset[object] = frozenset()
    """In a helper, the traces of the arguments that went into it."""


class _Container(Struct, frozen=True, dict=True):
    """Remembers what it holds, since a large table is asked far more often than it is built."""

    @cached_property
    def origins(self) -> Origins:
        return NO_ORIGINS.union(*(leaf.origins for _, leaf in self._leaves()))

    @cached_property
    def strings(self) -> list[tuple[Mask, str, Const]]:
        return [found for mask, leaf in self._leaves() for found in leaf.strings(mask)]

    @cached_property
    def is_by_vendor(self) -> bool:
        return any(leaf.is_by_vendor for _, leaf in self._leaves())

    def _leaves(self) -> Iterator[tuple[Mask, Value]]:
        for part in parts(self):
            yield from part.leaves(depth=_MOST_DEPTH - 1)


class Seq(_Container, frozen=True):
    kind: type
    items: tuple[Value, ...]
    exact: bool = True
    """Otherwise the items are some of those that it may hold, in no known order."""
    labels: tuple[str, ...] = ()
    """Of a named tuple."""
    is_filled: bool = False
    """It is known to hold something, though it is not exact."""
    is_covered: bool = False
    """All that it holds is like one of the items, as in a list with an item for each GPU."""


class Map(_Container, frozen=True):
    pairs: tuple[tuple[Value, Value], ...]
    exact: bool = True


@dataclass(slots=True, unsafe_hash=True)
class Ref:
    """Something outside the project, by the name that the catalogue would have for it."""

    name: str
    read_before: bool = field(default=False, compare=False)
    """It was written out earlier and kept in a variable."""
    site: Site | None = None
    """Where that was, if calling it may fail."""


class Imported(Struct, frozen=True):
    """A module of the project, or a name in one. The file is read only when it is needed."""

    path: Path
    name: str = ""


class Function(Struct, frozen=True):
    module: Module
    block: Block
    receiver: Instance | Class | None = None
    is_bare: bool = False
    """Without its decorators."""

    def unbound(self) -> Function:
        """On any instance of its own class, if it has one."""
        owner = None if self.is_bare else self.block.owner
        receiver = Instance(Class(self.module, owner)) if owner else None
        return Function(self.module, self.block, receiver, self.is_bare)


class Given(NamedTuple):
    """An argument, wherever it was written."""

    value: Value
    keyword: str = ""
    starred: bool = False


class Partial(Struct, frozen=True):
    function: Value
    arguments: tuple[Given, ...]

    @property
    def values(self) -> list[Value]:
        return [self.function, *(each.value for each in self.arguments)]


@dataclass(frozen=True)
class Member:
    """Of an enumeration. It is the value of a `Const`."""

    of: Block
    name: str
    value: Value = field(compare=False)

    @property
    def is_numbered(self) -> bool:
        return self.value.only() == AUTO


class Closure(Struct, eq=False):
    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    reach: Mask
    uses: list[tuple[Mask, frozenset[str]]] = []
    """Who reaches each use, and the exceptions caught around it."""
    parameters: dict[str, Value] = {}
    """What its signature says that they may be."""
    calls: list[tuple[Mask, list[Given]]] = []
    """Those that the block itself makes, or a helper for it."""
    stored: Mask | None = None
    """The worlds in which it is put in a container, if there is code that would."""

    @property
    def is_live(self) -> bool:
        """Whether its variables may still change, and its uses are still noted."""
        return not self.frame.evaluation.is_shared

    @property
    def text(self) -> str:
        """The stand-in for a decorated function has none."""
        return self.frame.block.tree.code(self.node) if hasattr(self.node, "lineno") else ""


class Class(Struct, frozen=True):
    module: Module
    block: Block


class Instance(Struct, frozen=True):
    of: Class
    fields: tuple[tuple[str, Value], ...] = ()
    """What it was given, beyond what every instance has."""


Callee = Function | Closure | Partial | Class
Atom = Unknown | Const | Seq | Map | Ref | Imported | Instance | Callee
Origins = frozenset[Origin]
NO_ORIGINS: Origins = frozenset()


class Contents(NamedTuple):
    """What a value holds, at any depth."""

    traces: frozenset[object] = frozenset()
    closures: tuple[Closure, ...] = ()
    callees: tuple[Function | Class, ...] = ()
    """Not those in an object's attributes."""


_NO_CONTENTS = Contents()


class Value:
    """Each atom with the worlds in which the value may be it. It is never changed."""

    __slots__ = ("_contents", "_hash", "_size", "alternatives", "guards", "origins")

    def __init__(
        self,
        alternatives: tuple[tuple[Mask, Atom], ...],
        origins: Origins = NO_ORIGINS,
        guards: Origins = NO_ORIGINS,
    ) -> None:
        self.alternatives = alternatives
        """Most values have one, for all worlds."""
        self.origins = origins
        """The facts that it was computed from."""
        self.guards = guards
        """The facts that chose between its alternatives."""
        self._hash = self._size = 0
        self._contents: Contents | None = None

    def __hash__(self) -> int:
        self._hash = self._hash or hash((self.alternatives, self.origins, self.guards))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Value)
            and hash(self) == hash(other)
            and self.size <= _MOST_COMPARED
            and (self.alternatives, self.origins, self.guards)
            == (other.alternatives, other.origins, other.guards)
        )

    def __repr__(self) -> str:
        return f"Value({self.atoms()})"

    @property
    def size(self) -> int:
        held = (each.size for _, atom in self.alternatives for each in held_by(atom))
        self._size = self._size or 1 + sum(held)
        return self._size

    @property
    def contents(self) -> Contents:
        """It is remembered, since a large object is passed on far more often than it is built."""
        self._contents = self._contents or _contents_of(self)
        return self._contents

    def atoms(self, worlds: Mask = EVERYWHERE) -> list[Atom]:
        return [atom for mask, atom in self.alternatives if mask & worlds]

    def only(self, worlds: Mask = EVERYWHERE) -> Atom | None:
        found = None
        for mask, atom in self.alternatives:
            if mask & worlds:
                if found is not None:
                    return None
                found = atom
        return found

    def text(self, worlds: Mask = EVERYWHERE, unknown: str = "") -> str:
        """The one string that it is."""
        atom = self.only(worlds)
        return atom.value if isinstance(atom, Const) and isinstance(atom.value, str) else unknown

    def may_be(self, *kinds: type[Atom]) -> bool:
        for _, atom in self.alternatives:  # noqa: SIM110 (a generator costs more than all this)
            if type(atom) in kinds:
                return True
        return False

    def strings(self, worlds: Mask = EVERYWHERE) -> Iterator[tuple[Mask, str, Const]]:
        for mask, atom in self.alternatives:
            if type(atom) is Const and isinstance(atom.value, str) and mask & worlds:
                yield mask & worlds, atom.value, atom

    def leaves(
        self, worlds: Mask = EVERYWHERE, depth: int = _MOST_DEPTH
    ) -> list[tuple[Mask, Value]]:
        """The value and all that its containers hold, with the worlds in which they do."""
        found = [(worlds, self)]
        for mask, atom in self.alternatives:
            if isinstance(atom, _Container) and depth and mask & worlds:
                for part in parts(atom):
                    found += part.leaves(mask & worlds, depth - 1)
        return found

    def all_strings(self, worlds: Mask = EVERYWHERE) -> Iterator[tuple[Mask, str, Const]]:
        yield from self.strings(worlds)
        for mask, atom in self.alternatives:
            if isinstance(atom, _Container) and (here := mask & worlds):
                yield from ((m & here, text, const) for m, text, const in atom.strings if m & here)

    def all_origins(self) -> Origins:
        origins = self.origins
        for _, atom in self.alternatives:
            if isinstance(atom, _Container) and atom.origins:
                origins |= atom.origins
        return origins

    def within(self, worlds: Mask) -> Value:
        kept = tuple((mask & worlds, atom) for mask, atom in self.alternatives if mask & worlds)
        return Value(kept, self.origins, self.guards)

    def derived(self, *sources: Value) -> Value:
        origins, guards = self.origins, self.guards
        for source in sources:
            if source.origins:
                origins |= source.origins
            if source.guards:
                guards |= source.guards
        is_same = origins is self.origins and guards is self.guards
        return self if is_same else Value(self.alternatives, origins, guards)

    def guarded(self, guards: Origins) -> Value:
        return Value(self.alternatives, self.origins, self.guards | guards) if guards else self

    @property
    def covered(self) -> Mask:
        worlds = 0
        for mask, _ in self.alternatives:
            worlds |= mask
        return worlds

    @property
    def is_flag(self) -> bool:
        """Whether it may be the outcome of a test, rather than data that was merely worked on."""
        return any(type(a) is Const and isinstance(a.value, _FLAGS) for _, a in self.alternatives)

    @property
    def doubt(self) -> Axes:
        """How a result that cannot be computed from this value depends on the machine."""
        doubt = axes(self.origins) if self.origins else 0
        for _, atom in self.alternatives:
            if isinstance(atom, Unknown) and atom.doubt:
                doubt |= atom.doubt
        return doubt | Axis.VENDOR if self.guards and is_beyond_us([self]) else doubt

    @property
    def is_by_vendor(self) -> bool:
        """Whether AMD has something in it that NVIDIA has not, and the other way round."""
        if len(self.alternatives) < 2 or not (self.origins or self.guards):
            return False
        sides = {mask & (AN_AMD | AN_NVIDIA) for mask, _ in self.alternatives}
        return {AN_AMD, AN_NVIDIA} <= sides and bool(axes(self.origins | self.guards) & Axis.VENDOR)


def _contents_of(value: Value) -> Contents:
    traces, closures, callees = set[object](value.origins), set[Closure](), list[Function | Class]()
    for _, atom in value.alternatives:
        if type(atom) is Const:
            traces.update([atom.site] if atom.site else (), atom.made_from)
        elif isinstance(atom, Function | Class):
            traces.add(atom.block)
            callees.append(atom)
        elif isinstance(atom, Closure):
            traces.add(atom)
            closures.add(atom)
        elif is_record(atom):
            traces.add(atom)
        else:
            for inner in (each.contents for each in held_by(atom)):
                traces |= inner.traces
                closures.update(inner.closures)
                callees += () if isinstance(atom, Instance | Unknown) else inner.callees
    if not traces:
        return _NO_CONTENTS
    return Contents(frozenset(traces), tuple(closures), tuple(dict.fromkeys(callees)))


def is_record(atom: Atom) -> bool:
    """Whether it is an answer of torch's whose attributes are facts about the machine."""
    return isinstance(atom, Ref) and atom.name.endswith("properties()")


def is_beyond_us(operands: Sequence[Value]) -> bool:
    """Whether the vendor alone decides what comes of these, though we may not know how."""
    if any(each.may_be(Unknown) for each in operands):
        return False
    held = (atom for each in operands for _, atom in each.alternatives)
    return any(each.is_by_vendor for each in operands) or any(
        isinstance(atom, _Container) and atom.is_by_vendor for atom in held
    )


def just(atom: Atom) -> Value:
    return Value(((EVERYWHERE, atom),))


UNKNOWN = just(Unknown())
CAUGHT = Ref("BaseException()")
"""An exception, such as `except ... as name` binds."""
NONE = just(Const(None))
AUTO = Ref("enum.auto()")
KERNEL_SWITCH = Ref("triton.language.constexpr()")
"""A kernel's constant parameter. One that is tested is often set by vendor at the launch."""


def unknown(doubt: Axes) -> Value:
    return just(Unknown(doubt)) if doubt else UNKNOWN


def opaque(atom: Atom) -> Unknown:
    """The outcome of a test of the atom that cannot be decided. It keeps only the doubt."""
    return Unknown(atom.doubt) if isinstance(atom, Unknown) else Unknown()


def sequence(kind: type, items: Iterable[Value], exact: bool = True) -> Value:
    held = tuple(items)
    return just(Seq(kind, held[:MOST_ITEMS], exact and len(held) <= MOST_ITEMS))


def parts(atom: Atom | _Container) -> Iterable[Value]:
    if isinstance(atom, Map):
        return [part for pair in atom.pairs for part in pair]
    return atom.items if isinstance(atom, Seq) else ()


def held_by(atom: Atom) -> Iterable[Value]:
    """Its parts, its attributes or its arguments."""
    if isinstance(atom, (Unknown, Instance)):
        return [value for _, value in atom.fields]
    if isinstance(atom, Function) and atom.receiver:
        return held_by(atom.receiver)
    return atom.values if isinstance(atom, Partial) else parts(atom)


def axes(origins: Iterable[Origin]) -> Axes:
    found = Axis.NONE
    for origin in origins:
        found |= origin.axis
    return found


def choice(alternatives: Iterable[tuple[Mask, Atom]]) -> Value:
    live = [each for each in alternatives if each[0]]
    if len(live) < 2:
        return Value(tuple(live))
    merged: dict[Atom, Mask] = {}
    for mask, atom in live:
        merged[atom] = merged.get(atom, 0) | mask
    if len(merged) > MOST_ALTERNATIVES:
        return unknown(Axis.VENDOR)
    # A list that grows under many conditions would double each time; keep what it may hold.
    if len(merged) > 24 and len(sequences := [a for a in merged if isinstance(a, Seq)]) > 24:
        worlds: dict[Value, Mask] = {}
        covered = 0
        for atom in sequences:
            covered |= (mask := merged.pop(atom))
            for item in atom.items:
                worlds[item] = worlds.get(item, 0) | mask
        items = tuple(item.within(mask) for item, mask in worlds.items())[:MOST_ITEMS]
        merged[Seq(sequences[0].kind, items, exact=False)] = covered
    return Value(tuple(zip(merged.values(), merged, strict=True)))


def join(values: Iterable[tuple[Mask, Value]]) -> Value:
    """The value that is each of these in its worlds."""
    live = [(worlds, value) for worlds, value in values if worlds]
    if not live:
        return UNKNOWN
    if len(live) == 1 or all(value is live[0][1] for _, value in live):
        return live[0][1]
    joined = choice(
        (mask & worlds, atom) for worlds, value in live for mask, atom in value.alternatives
    )
    return joined.derived(*(value for _, value in live))
