"""Remembers results, and computes each again only if something that it read has changed.

Results that read one another start from their fallbacks and are computed until none changes, so
it does not matter which of them is asked for first. Tarjan's algorithm finds such cycles.

To know what each result read takes as much memory as the results do, so a run in which no file
changes seals the memo.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from msgspec import Struct, field

from rocm_lsp.semantics.domain.inputs import Basis, Inputs
from rocm_lsp.semantics.domain.worlds import union

T = TypeVar("T")

MOST_NESTED = 600
MOST_ROUNDS = 4
"""For one result in a cycle. A value that grows with each round would never settle."""

_MOST_RECHECKED = 32
_FEW_READS = 6
_NO_READS: set[Hashable] = set()


class _Cycle(Struct):
    members: frozenset[Hashable]
    is_broken: bool = False
    """Then all start afresh, since their old values might only bear one another out."""


class _Result(Struct, eq=False):
    value: Any
    fallback: Any
    compute: Callable[[], Any]
    reads: set[Hashable]
    is_stale: bool = False
    doubts: dict[Hashable, None] | None = None
    """Results that it read, and that may come out differently when they are next computed."""
    cycle: _Cycle | None = None
    basis: Basis = 0
    """What it read from the disk, itself or through other results."""

    is_vetted: bool = False
    """`keep_only` has kept it before."""

    def seal(self) -> None:
        self.compute, self.reads, self.cycle, self.fallback = object, _NO_READS, None, None

    def spoil(self) -> None:
        self.is_stale = True
        if self.cycle:
            self.cycle.is_broken = True


class _Open(Struct, eq=False):
    """A result that is under way, or that rests on one which is."""

    key: Hashable
    result: _Result
    index: int
    lowest: int
    """The earliest open result that it rests on."""
    is_repeat: bool
    readers: dict["_Open", None] = field(default_factory=dict)
    rounds: int = 0


class Memo:
    def __init__(self, inputs: Inputs | None = None) -> None:
        self._inputs = inputs or Inputs()
        self._bases: dict[Basis, Basis] = {}
        """One object for each, since they are long and mostly alike."""
        self._results: dict[Hashable, _Result] = {}
        self._readers: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._open: dict[Hashable, _Open] = {}
        self._active: list[_Open] = []
        self._due: list[_Open] = []
        """Open results that read a value which has since been revised."""
        self.is_sealed = False

    def __len__(self) -> int:
        return len(self._results)

    @property
    def has_room(self) -> bool:
        """Whether work that only saves time can be nested here without starving other work."""
        return len(self._active) < MOST_NESTED // 6

    def get(
        self,
        key: Hashable,
        compute: Callable[[], T],
        fallback: T,
    ) -> T:
        """A cycle starts from the fallback, and too long a chain ends in it."""
        known = self._results.get(key)
        if known is None or known.is_stale or known.doubts:
            if key not in self._open and len(self._active) >= MOST_NESTED:
                return fallback
            if key not in self._open:
                fresh = _Result(fallback, fallback, compute, _NO_READS if self.is_sealed else set())
                self._bring_up(key, fresh, known is not None)
            if entry := self._open.get(key):
                reader = self._active[-1]
                reader.lowest = min(reader.lowest, entry.lowest)
                entry.readers[reader] = None
            known = entry.result if entry else self._results[key]
        if self._active and not self.is_sealed:
            self._active[-1].result.reads.add(key)
        if known.basis:
            self._inputs.current |= known.basis
        value: T = known.value
        return value

    def is_under_way(self, key: Hashable) -> bool:
        return key in self._open and self._open[key] in self._active

    def is_current(self, key: Hashable) -> bool:
        """Finds out by bringing up to date what the result read, but never the result itself."""
        if (known := self._results.get(key)) is None:
            return False
        if known.doubts and not known.is_stale:
            cycle = known.cycle or _Cycle(frozenset([key]))
            members = [] if cycle.is_broken else [self._results[each] for each in cycle.members]
            doubted = {read: None for each in members for read in each.doubts or ()}
            for read in doubted:
                if read not in cycle.members and not self._refresh(read):
                    known.spoil()
                if known.is_stale or cycle.is_broken:
                    break
            known.is_stale |= cycle.is_broken
            if not known.is_stale:
                basis = union(self._results[read].basis for read in doubted)
                for each in members:
                    each.basis, each.doubts = each.basis | basis, None
        return not known.is_stale

    def read(self, key: Hashable) -> None:
        """Make the result being computed depend on the key, which need have no result."""
        if self._active and not self.is_sealed:
            self._active[-1].result.reads.add(key)

    def seal(self) -> None:
        """Stop noting what is read. A change after this costs every result, and ends the seal."""
        if not self.is_sealed:
            self._results = {k: r for k, r in self._results.items() if not (r.is_stale or r.doubts)}
            self._readers.clear()
            self.is_sealed = True
            for result in self._results.values():
                result.seal()

    def keep_only(self, is_kept: Callable[[Hashable, Any], bool]) -> None:
        """Of a sealed memo, where no result needs another."""
        assert self.is_sealed
        for key, result in [*self._results.items()]:
            result.is_vetted = result.is_vetted or is_kept(key, result.value)
            if not result.is_vetted:
                del self._results[key]

    def _unseal(self) -> None:
        if self.is_sealed:
            self._results, self.is_sealed = {}, False

    def changed(self, key: Hashable) -> None:
        """Its readers will be computed again, and theirs only if that makes a difference."""
        self._unseal()
        self._spoil(list(self._readers.get(key, ())))

    def recheck(self, key: Hashable) -> None:
        """As `changed`, for a change that seldom makes a difference, once all else is taken up.

        Its simple readers are computed at once, which spares doubting all that rests on them.
        """
        self._unseal()
        readers = self._readers.get(key, ())
        simple = [each for each in readers if self._is_simple(each)][:_MOST_RECHECKED]
        self._spoil([each for each in readers if each not in simple])
        try:
            while simple:
                self._results[simple[-1]].spoil()
                self._refresh(simple[-1])
                simple.pop()
        finally:
            self._spoil(simple)

    def _is_simple(self, key: Hashable) -> bool:
        result = self._results[key]
        is_settled = not (result.is_stale or result.doubts or result.cycle)
        return is_settled and len(result.reads) <= _FEW_READS and key in self._readers

    def _spoil(self, pending: list[Hashable]) -> None:
        for reader in pending:
            self._results[reader].spoil()
        while pending:
            read = pending.pop()
            for reader in self._readers.get(read, ()):
                result = self._results[reader]
                if result.doubts is None:
                    result.doubts = {}
                    pending.append(reader)
                result.doubts[read] = None

    def forget(self, key: Hashable) -> None:
        """Drop all that came from something which is gone, so that nothing keeps it in memory."""
        self._unseal()
        pending = [key]
        while pending:
            key = pending.pop()
            pending.extend(self._readers.pop(key, ()))
            self.drop(key)

    def _refresh(self, key: Hashable) -> bool:
        """Says whether the key then has a current result."""
        known = self._results[key]
        self.get(key, known.compute, known.fallback)
        return not (self._results[key].is_stale or self._results[key].doubts)

    def _bring_up(self, key: Hashable, result: _Result, is_repeat: bool) -> None:
        entry = self._open[key] = _Open(key, result, len(self._open), len(self._open), is_repeat)
        first_due = len(self._due)
        self._active.append(entry)
        try:
            if is_repeat and self.is_current(key):
                del self._open[key]
                return
            result.reads.clear()
            self._compute(entry)
            while len(self._due) > first_due and entry.lowest == entry.index:
                self._revise(entry, self._due.pop())
        except BaseException:
            del self._due[first_due:]
            self._close(entry)
            raise
        finally:
            self._active.pop()
        if entry.lowest == entry.index:
            self._keep(self._close(entry))

    def _compute(self, entry: _Open) -> None:
        result = entry.result
        result.is_stale, entry.rounds = False, entry.rounds + 1
        # What it read in an earlier round helped to decide where the cycle settles.
        before, inputs = result.value, self._inputs
        outer, inputs.current = inputs.current, result.basis
        try:
            result.value = result.compute()
        finally:
            result.basis, inputs.current = inputs.current, outer
        if entry.readers and before != result.value:
            for reader in entry.readers:
                if not reader.result.is_stale and reader.rounds < MOST_ROUNDS:
                    reader.result.is_stale = True
                    self._due.append(reader)

    def _revise(self, root: _Open, entry: _Open) -> None:
        self._active.append(entry)
        try:
            self._compute(entry)
        finally:
            self._active.pop()
        root.lowest = min(root.lowest, entry.lowest)

    def _close(self, root: _Open) -> list[_Open]:
        if len(self._open) == root.index + 1:
            return [self._open.popitem()[1]]
        return [self._open.popitem()[1] for _ in range(len(self._open) - root.index)]

    def _keep(self, entries: list[_Open]) -> None:
        first, readers = entries[0], self._readers
        cycle, basis, is_repeat = None, first.result.basis, first.is_repeat
        if len(entries) > 1 or first.readers:
            cycle = _Cycle(frozenset(each.key for each in entries))
            basis = union(each.result.basis for each in entries)
            is_repeat = any(each.is_repeat for each in entries)
        if is_repeat:
            replaced = [(each, old) for each in entries if (old := self.drop(each.key))]
            for entry, old in replaced:
                if old.value != entry.result.value:
                    self.changed(entry.key)
        basis = basis and self._bases.setdefault(basis, basis)
        for entry in entries:
            key, result = entry.key, entry.result
            result.cycle, result.basis = cycle, basis
            self._results[key] = result
            if self.is_sealed:
                result.seal()
            for read in result.reads:
                readers[read].add(key)

    def drop(self, key: Hashable) -> _Result | None:
        """For a result that no other reads."""
        if old := self._results.pop(key, None):
            old.spoil()
            for read in old.reads:
                if readers := self._readers.get(read):
                    readers.discard(key)
                    if not readers:
                        del self._readers[read]
        return old
