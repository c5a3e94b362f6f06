"""What a result read from the disk, so that a later run can tell whether it still holds."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

Basis = int
"""A set of inputs, as a bit mask over their table."""


class Source(IntEnum):
    TEXT = 0
    PRESENCE = 1
    MODULES = 2
    """The names of the modules and folders in a folder."""
    WORD = 3
    """Which files below a folder have a word."""
    PARTS = 4
    """That no further file below a folder has all of some parts of words."""
    ABSENCE = 5
    """That a name was seen to be free. It holds however busy the folder is, as a home folder is."""


class Input(NamedTuple):
    source: Source
    path: str
    words: tuple[str, ...] = ()


class Recording(Struct):
    basis: Basis = 0


class Inputs:
    """The table of them. While it is off, every basis is empty and costs nothing."""

    def __init__(self, known: Iterable[Input] = (), *, is_on: bool = False) -> None:
        self.is_on, self.table = is_on, list(known)
        self.current: Basis = 0
        """Of the work that is under way."""
        self.having: dict[Input, Basis] = {}
        """The texts that have each word."""
        self._numbers = {each: number for number, each in enumerate(self.table)}
        self._probes: dict[Path, Basis] = {}

    def bit(self, wanted: Input) -> Basis:
        number = self._numbers.setdefault(wanted, len(self.table))
        if number == len(self.table):
            self.table.append(wanted)
        return 1 << number

    def text(self, path: Path) -> Basis:
        return self.bit(Input(Source.TEXT, str(path))) if self.is_on else 0

    def of(self, basis: Basis) -> Iterator[Input]:
        return map(self.table.__getitem__, numbers_in(basis))

    def note(self, source: Source, path: Path, words: tuple[str, ...] = ()) -> None:
        if self.is_on:
            self.current |= self.bit(Input(source, str(path), words))

    def note_word(self, top: Path, word: str, files: list[Path]) -> None:
        if self.is_on and (key := Input(Source.WORD, str(top), (word,))) not in self.having:
            self.having[key] = sum(map(self.text, set(files)))
        self.note(Source.WORD, top, (word,))

    def note_probe(self, path: Path) -> None:
        if self.is_on:
            self._probes[path] = self._probes.get(path) or self.bit(_deciding(path))
            self.current |= self._probes[path]

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        found, outer, self.current = Recording(), self.current, 0
        try:
            yield found
        finally:
            found.basis, self.current = self.current, self.current | outer


def numbers_in(basis: Basis) -> Iterator[int]:
    digits, at = bin(basis)[:1:-1], -1
    while (at := digits.find("1", at + 1)) >= 0:
        yield at


def is_module_name(name: str) -> bool:
    """Of an entry in a folder, less its `.py`. Logs and swap files come and go."""
    return "." not in name and name != "__pycache__"


def _deciding(path: Path) -> Input:
    """Its folder speaks for a module, since one bit for each would make every basis long."""
    is_plain = all(map(is_module_name, (path.stem, path.parent.name))) and path.suffix == ".py"
    if is_plain and path.stem != "__init__" and os.path.isdir(path.parent):  # noqa: PTH112
        return Input(Source.MODULES, str(path.parent))
    if is_plain and not os.path.lexists(path.parent) and os.path.isdir(path.parent.parent):  # noqa: PTH112
        return Input(Source.MODULES, str(path.parent.parent))
    return Input(Source.PRESENCE, str(path))
