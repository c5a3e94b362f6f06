"""The results of one kind of run, each with the inputs that it rests on."""

import json
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

import rocm_lsp
from rocm_lsp.features.cache import folder, payloads
from rocm_lsp.features.cache.states import State, digest_of, start_of_run, state_of
from rocm_lsp.features.files import sources
from rocm_lsp.semantics.domain.inputs import Basis, Input, Inputs, Source, numbers_in
from rocm_lsp.semantics.domain.worlds import union
from rocm_lsp.semantics.index.search import ProjectIndex
from rocm_lsp.semantics.project.mentions import has_mention

T = TypeVar("T")

MOST_SEARCHED = 100
"""Changed files that are searched for the words. With more, every word counts as changed."""

_ON_DISK = (Source.TEXT, Source.PRESENCE, Source.MODULES, Source.ABSENCE)


class Entry(NamedTuple):
    context: str
    """A digest of all else that decides the result, such as the settings."""
    basis: Basis
    payload: str


class News(NamedTuple):
    """What a worker has added to its copy of the cache."""

    shared: int
    """The length of the table when it was copied."""
    inputs: list[Input]
    having: dict[Input, Basis]
    entries: dict[str, Entry]


class _Stored(NamedTuple):
    """A basis is in hexadecimal."""

    inputs: list[tuple[Input, State | None]]
    having: list[tuple[int, str]]
    listings: dict[str, str]
    entries: dict[str, tuple[str, str, str]]


class Cache:
    """With no request it is off: it has nothing, and keeps nothing."""

    def __init__(self, *request: object) -> None:
        self._name = digest_of(_our_version(), *request) if request else ""
        self._started, stored = start_of_run(), _load(self._name)
        self.inputs = Inputs((each for each, _ in stored.inputs), is_on=bool(request))
        self.inputs.having = {self.inputs.table[n]: int(files, 16) for n, files in stored.having}
        self._states = {number: state for number, (_, state) in enumerate(stored.inputs) if state}
        self._listings = {top: int(files, 16) for top, files in stored.listings.items()}
        self._entries = {n: Entry(c, int(b, 16), p) for n, (c, b, p) in stored.entries.items()}
        self._fresh: dict[str, Entry] = {}
        self._shared, self._has_changed = 0, False

    def verify(self, indexes: Iterable[ProjectIndex]) -> None:
        """Drops what no longer holds. To be called first, with the index of each repository."""
        if not self._name:
            return
        inputs, before = self.inputs, self._listings
        by_top = {str(each.top): each for each in indexes}
        if not all(each.is_whole for each in by_top.values()):
            self._name, self._entries = "", {}
            return
        self._listings = {
            top: sum(map(inputs.text, index.files())) for top, index in by_top.items()
        }
        used = self._used()
        changed = union(1 << n for n in numbers_in(used) if self._has_moved_on(n))
        touched = {
            top: (now ^ before.get(top, 0)) | (now & changed) for top, now in self._listings.items()
        }
        for number in numbers_in(used):
            if (each := inputs.table[number]).source not in _ON_DISK:
                index = by_top.get(each.path)
                if not (index and self._is_as_before(each, index, touched[each.path])):
                    changed |= 1 << number
        inputs.having = {
            e: files for e, files in inputs.having.items() if inputs.bit(e) & used & ~changed
        }
        self._entries = {name: e for name, e in self._entries.items() if not e.basis & changed}
        self._states = {
            n: self._states[n] for n in numbers_in(used & ~changed) if n in self._states
        }
        self._has_changed |= bool(changed) or self._listings != before

    def get(
        self, name: str, context: str, kind: type[T], text: Callable[[], str] = str
    ) -> T | None:
        """The caller then rests on what the result does. `text` gives that of `put`."""
        if (entry := self._entries.get(name)) and entry.context == context:
            with suppress(ValueError, TypeError, sources.SourceError):
                value = payloads.decode(entry.payload, kind, text)
                self.inputs.current |= entry.basis
                return value
        return None

    def put(self, name: str, context: str, basis: Basis, value: object, text: str = "") -> None:
        if self._name:
            entry = Entry(context, basis, payloads.encode(value, text))
            if self._entries.get(name) != entry:
                self._entries[name] = self._fresh[name] = entry
                self._has_changed = True

    def share(self) -> None:
        """To be called before it is copied to workers."""
        self._shared, self._fresh = len(self.inputs.table), {}

    def news(self) -> News:
        entries, self._fresh = self._fresh, {}
        return News(self._shared, self.inputs.table[self._shared :], self.inputs.having, entries)

    def adopt(self, news: News) -> None:
        bits = [*map(self.inputs.bit, news.inputs)]

        @cache
        def translated(basis: Basis) -> Basis:
            own = basis >> news.shared
            return (basis ^ own << news.shared) | union(bits[n] for n in numbers_in(own))

        for word, files in news.having.items():
            if word not in self.inputs.having:
                self.inputs.having[word] = translated(files)
        for name, entry in news.entries.items():
            self._entries[name] = entry._replace(basis=translated(entry.basis))
            self._has_changed = True

    def save(self) -> None:
        if not (self._name and self._has_changed):
            return
        table, used = self.inputs.table, self._used()
        for number in numbers_in(used):
            if table[number].source in _ON_DISK and number not in self._states:
                if state := state_of(table[number], self._started):
                    self._states[number] = state
        numbers = {word: self.inputs.bit(word).bit_length() - 1 for word in self.inputs.having}
        stored = _Stored(
            [(each, self._states.get(number)) for number, each in enumerate(table)],
            [(numbers[word], f"{files:x}") for word, files in self.inputs.having.items()],
            {top: f"{files:x}" for top, files in self._listings.items()},
            {name: (e.context, f"{e.basis:x}", e.payload) for name, e in self._entries.items()},
        )
        folder.write(self._name, json.dumps(stored).encode())

    def _used(self) -> Basis:
        return union([*self._listings.values(), *(each.basis for each in self._entries.values())])

    def _has_moved_on(self, number: int) -> bool:
        if (wanted := self.inputs.table[number]).source not in _ON_DISK:
            return False
        if (last := self._states.get(number)) is None:
            return True
        now = state_of(wanted, self._started, last)
        if now and now != last:
            self._states[number], self._has_changed = now, True
        return not now or now.digest != last.digest

    def _is_as_before(self, search: Input, index: ProjectIndex, touched: Basis) -> bool:
        """Only the files that have changed, come or gone can make a difference."""
        if touched.bit_count() > MOST_SEARCHED:
            return False
        having = self.inputs.having.get(search, 0)
        for number in numbers_in(touched):
            path = Path(self.inputs.table[number].path)
            if search.source is Source.WORD:
                if has_mention(index, path, *search.words) != bool(having >> number & 1):
                    return False
            elif all(word in index.saved_text(path) for word in search.words):
                return False
        return True


def _load(name: str) -> _Stored:
    with suppress(ValueError, RecursionError):
        if name and (data := folder.read(name)):
            return msgspec.convert(json.loads(data), _Stored)
    return _Stored([], [], {}, {})


@cache
def _our_version() -> str:
    """A checkout keeps its number while it changes, and so do we while a library does."""
    stamps: list[object] = [sys.version, modified(Path(sysconfig.get_path("purelib")))]
    for parent, folders, names in os.walk(rocm_lsp.__path__[0]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        statuses = (os.stat(os.path.join(parent, name)) for name in sorted(names))  # noqa: PTH116, PTH118
        stamps += ((each.st_size, each.st_mtime_ns) for each in statuses)
    return digest_of(stamps)


def modified(path: Path) -> int:
    with suppress(OSError, ValueError):
        return path.stat().st_mtime_ns
    return 0
