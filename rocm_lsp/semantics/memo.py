"""Remembers results, and computes each again only if something that it read has changed."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

MOST_NESTED = 200


@dataclass(slots=True)
class _Result:
    value: Any
    compute: Callable[[], Any]
    same: Callable[[Any, Any], bool]
    reads: set[Hashable]
    is_stale: bool = False
    doubts: dict[Hashable, None] | None = None
    """Results that it read, and that may come out differently when they are next computed."""


@dataclass(slots=True)
class _Computation:
    reads: set[Hashable] = field(default_factory=set)
    provisional: bool = False
    """Saw the fallback of a computation still under way, so holds for this caller only."""
    borrowed: dict[Hashable, Any] = field(default_factory=dict)


class Memo:
    def __init__(self) -> None:
        self._results: dict[Hashable, _Result] = {}
        self._readers: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._active: list[_Computation] = []
        self._depths: dict[Hashable, int] = {}
        """For each result that is under way or borrowed, the computation that has it."""

    @property
    def has_room(self) -> bool:
        """Whether work that only saves time can be nested here without starving other work."""
        return len(self._active) < MOST_NESTED // 3

    def get(
        self,
        key: Hashable,
        compute: Callable[[], T],
        fallback: T,
        same: Callable[[T, T], bool] = operator.eq,
    ) -> T:
        """The result for the key. A cycle, or too long a chain, sees the fallback."""
        known = self._results.get(key)
        if known is None or known.is_stale or known.doubts:
            if (depth := self._depths.get(key)) is not None:
                for dependent in self._active[depth + 1 :]:
                    dependent.provisional = True
                borrowed: T = self._active[depth].borrowed.get(key, fallback)
                return borrowed
            if len(self._active) >= MOST_NESTED:
                return fallback
            if known is None or not self.is_current(key):
                return self._compute(key, compute, same)
        if self._active:
            self._active[-1].reads.add(key)
        value: T = known.value
        return value

    def is_current(self, key: Hashable) -> bool:
        """Finds out by bringing up to date what the result read, but never the result itself."""
        if (known := self._results.get(key)) is None:
            return False
        if known.doubts and not known.is_stale:
            self._begin(key)
            try:
                for read in list(known.doubts):
                    if not self._refresh(read) or known.is_stale:
                        known.is_stale = True
                        break
            finally:
                self._end(key)
            known.doubts = None
        return not known.is_stale

    def basis(self, key: Hashable) -> set[Hashable]:
        """All that the result read, itself or through other results."""
        found, pending = set[Hashable](), [key]
        while pending:
            if result := self._results.get(pending.pop()):
                pending += result.reads - found
                found |= result.reads
        return found

    def read(self, key: Hashable) -> None:
        """Make the result being computed depend on the key, which need have no result."""
        if self._active:
            self._active[-1].reads.add(key)

    def changed(self, key: Hashable) -> None:
        """Its readers will be computed again, and theirs only if that makes a difference."""
        pending = []
        for reader in self._readers.get(key, ()):
            self._results[reader].is_stale = True
            pending.append(reader)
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
        pending = [key]
        while pending:
            key = pending.pop()
            pending.extend(self._readers.pop(key, ()))
            self._drop(key)

    def _refresh(self, key: Hashable) -> bool:
        """Says whether the key then has a current result."""
        known = self._results[key]
        self.get(key, known.compute, None, known.same)
        return not (self._results[key].is_stale or self._results[key].doubts)

    def _compute(self, key: Hashable, compute: Callable[[], T], same: Callable[[T, T], bool]) -> T:
        computation = self._begin(key)
        try:
            value = compute()
        finally:
            self._end(key)
        if computation.provisional:
            caller = self._active[-1]
            caller.reads |= computation.reads
            caller.borrowed |= (borrowed := {**computation.borrowed, key: value})
            self._depths |= dict.fromkeys(borrowed, len(self._active) - 1)
            return value
        if (old := self._drop(key)) and not same(old.value, value):
            self.changed(key)
        self._results[key] = _Result(value, compute, same, computation.reads)
        for read in computation.reads:
            self._readers[read].add(key)
        self.read(key)
        return value

    def _begin(self, key: Hashable) -> _Computation:
        self._depths[key] = len(self._active)
        self._active.append(computation := _Computation())
        return computation

    def _end(self, key: Hashable) -> None:
        for each in (key, *self._active.pop().borrowed):
            del self._depths[each]

    def _drop(self, key: Hashable) -> _Result | None:
        if old := self._results.pop(key, None):
            for read in old.reads:
                if readers := self._readers.get(read):
                    readers.discard(key)
                    if not readers:
                        del self._readers[read]
        return old
