"""Notices changes on disk with no watcher, by looking at a few of the files at a time."""

import os
import time
from collections import deque
from collections.abc import Container, Iterable, Mapping
from itertools import islice
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple

from rocm_lsp.features.config.configuration import CONFIG_FILE, PROJECT_FILES
from rocm_lsp.features.files.walking import SKIPPED_FOLDERS
from rocm_lsp.syntax.formats import format_of

SETTINGS_FILES = (CONFIG_FILE, *PROJECT_FILES, ".gitignore")
SECONDS_PER_LOOK = 0.01
MOST_ENTRIES = 10_000
"""A larger folder holds data, and reading it again would hold up the editor."""


class Stamp(NamedTuple):
    status: tuple[int, ...] = ()
    """Empty if there is no such file."""
    entries: frozenset[str] | None = None
    """Of a folder, those that a search may care about. Logs and swap files come and go."""

    def matches(self, other: "Stamp") -> bool:
        return self == other if self.entries is None else self.entries == other.entries


def stamp_of(name: str, last: Stamp | None = None) -> Stamp:
    """Names are strings here, since there may be a hundred thousand of them."""
    try:
        found = os.stat(name)  # noqa: PTH116
    except (OSError, ValueError):
        return Stamp()
    status = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    if last and last.status == status:
        return last
    return Stamp(status, _entries(name) if S_ISDIR(found.st_mode) else None)


def _entries(folder: str) -> frozenset[str] | None:
    try:
        with os.scandir(folder) as listing:
            entries = [*islice(listing, MOST_ENTRIES + 1)]
            return frozenset(e.name for e in entries if len(entries) <= MOST_ENTRIES and _counts(e))
    except OSError:
        return None


def _counts(entry: os.DirEntry[str]) -> bool:
    if entry.name in SKIPPED_FOLDERS or entry.name.startswith(".#"):
        return False
    path = Path(entry.path)
    return bool(
        entry.name in SETTINGS_FILES or not path.suffix or format_of(path) or entry.is_dir()
    )


class Watch:
    def __init__(self, stamps: Mapping[str, Stamp]) -> None:
        self.stamps = dict(stamps)
        """As the results know them, so a change stays in sight until the next survey."""
        self._turns = deque(stamps)
        self._suspects: set[str] = set()

    def add(self, stamps: Mapping[str, Stamp]) -> None:
        """An older stamp stays, since older results rest on it."""
        for name, stamp in stamps.items():
            if name not in self.stamps:
                self.stamps[name] = stamp
                self._turns.append(name)

    def suspect(self, paths: Iterable[Path]) -> None:
        """They are looked at out of turn. The nearest known folder speaks for a new file."""
        for path in paths:
            if not path.suffix and str(path.parent) in self.stamps:
                self.add({str(path): Stamp()})  # It may just have been given a shebang.
            known = (name for name in map(str, (path, *path.parents)) if name in self.stamps)
            self._suspects.update(islice(known, 2))

    def holds(self, name: str) -> bool:
        last = self.stamps.get(name, Stamp())
        now = stamp_of(name, last)
        if now is not last and last.entries is not None and now.matches(last):
            self.stamps[name] = now
        return now.matches(last)

    def sees_change(self, but: Container[str]) -> bool:
        suspects, self._suspects = self._suspects, set()
        if not all(name in but or self.holds(name) for name in suspects):
            return True
        deadline = time.monotonic() + SECONDS_PER_LOOK
        for _ in range(len(self._turns)):
            self._turns.rotate(-1)
            if self._turns[-1] not in but and not self.holds(self._turns[-1]):
                return True
            if time.monotonic() > deadline:
                break
        return False
