"""Find-usages: look a word up in every file's text, then read only the items that have it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from rocm_lsp.semantics.domain.inputs import Basis, Inputs, Source
from rocm_lsp.semantics.index.items import ImportedName, Item, imports_in, items_of
from rocm_lsp.semantics.index.reading import (
    LOADERS,
    Meanings,
    Reading,
    meanings_of,
    read_item,
    read_other,
)
from rocm_lsp.semantics.index.usages import Phrase, Usage
from rocm_lsp.syntax.formats import NATIVE_FILES, Format, format_of
from rocm_lsp.syntax.masking import mask

T = TypeVar("T")

_MOST_ANSWERS = 10_000


class Disk(Protocol):
    """The project's files as they are saved."""

    def files(self) -> list[Path]:
        """All of them."""

    def __contains__(self, path: Path) -> bool: ...

    def holding(self, word: str) -> list[Path]:
        """At least the files that have the word."""

    def mentioning(self, word: str) -> list[Path]:
        """The files that have it as a whole word. None is decoded for that."""

    def text(self, path: Path) -> str:
        """For a notebook, its cells as Python."""

    def changes(self) -> set[Path]:
        """The files that have changed, come or gone since this was last asked."""

    @property
    def is_whole(self) -> bool:
        """False if the project is too large to be read."""


def as_word(word: str) -> str:
    """A pattern. With the literal first, the search for it is quick."""
    sought = re.escape(word)
    return rf"{sought}\b(?<!\w{sought})"


def has_word(text: str, word: str) -> bool:
    return re.search(as_word(word), text) is not None


class IndexedFile:
    """Does each piece of work when it is first needed."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self.is_python = format_of(path, text=text) in (Format.PYTHON, Format.NOTEBOOK)
        self._readings: dict[int, Reading] = {}

    @cached_property
    def imports(self) -> tuple[ImportedName, ...]:
        """Of every scope."""
        code = mask(self.text) if self.is_python else ""
        return tuple(dict.fromkeys(imports_in(self.path, code)))

    @cached_property
    def loads_by_name(self) -> bool:
        return any(word in self.text for word in LOADERS)

    @cached_property
    def _items(self) -> list[Item]:
        return items_of(self.text) if self.is_python else []

    @cached_property
    def meanings(self) -> Meanings:
        return meanings_of(self.imports)

    def mentions(self, word: str) -> bool:
        return has_word(self.text, word)

    def usages(self, word: str, within: re.Pattern[str] | None = None) -> Iterator[Usage]:
        """Those with the word in their name, also by way of `import word as other`.

        `within` is what the code around a usage must match for it to be of interest.
        """
        if not self.mentions(word) or (within and not within.search(self.text)):
            return
        aliases = (each.bound for each in self.imports if word == each.meaning.split(".")[-1])
        for reading in self._read(map(as_word, {word, *aliases}), within):
            yield from reading.by_word.get(word, ())

    def usages_beside(self, part: str) -> Iterator[Usage]:
        """All those of the items that have this part of a word."""
        return (usage for reading in self._having(part) for usage in reading.usages)

    def usages_at(self, item_row: int, row: int) -> list[Usage]:
        """Those on one row of the item that starts on another."""
        number = self._by_row.get(item_row)
        return [] if number is None else self._reading(number).by_row.get(row, [])

    def phrases(self, part: str) -> Iterator[Phrase]:
        """Those that have this part of a word."""
        for reading in self._having(part):
            yield from (phrase for phrase in reading.phrases if part in phrase.text)

    def _having(self, part: str) -> Iterator[Reading]:
        return self._read([re.escape(part)], None)

    @cached_property
    def _by_row(self) -> dict[int, int]:
        return {item.row: number for number, item in enumerate(self._items)}

    @cached_property
    def _as_other(self) -> Reading:
        return read_other(self.path, self.text)

    @cached_property
    def _joined(self) -> tuple[str, list[int]]:
        """The items' texts, and where each ends. One search then serves them all."""
        texts = [f"{item.text}\n" for item in self._items]
        return "".join(texts), [*accumulate(map(len, texts))]

    def _read(self, patterns: Iterable[str], within: re.Pattern[str] | None) -> Iterator[Reading]:
        if not self.is_python:
            yield self._as_other
        text, ends = self._joined
        found = (each.start() for pattern in patterns for each in re.finditer(pattern, text))
        for number in sorted({bisect_right(ends, start) for start in found} - {len(ends)}):
            if within is None or within.search(self._items[number].text):
                yield self._reading(number)

    def _reading(self, number: int) -> Reading:
        if number not in self._readings:
            item = self._items[number]
            self._readings[number] = read_item(self.path, item, self.meanings)
        return self._readings[number]


class _Answer(Struct):
    by_file: dict[Path, list[Any]]
    due: set[Path]
    """The files that have yet to be asked, or asked again."""
    basis: Basis = 0


class ProjectIndex:
    """An open buffer stands in for its file."""

    def __init__(self, top: Path, disk: Disk, buffers: Mapping[Path, str], inputs: Inputs) -> None:
        self.top, self._disk, self._buffers, self.inputs = top, disk, buffers, inputs
        self.progress = 0
        """It grows while files that are not open are searched."""
        self._revision = 0
        self._seen: dict[Path, str] = {}
        self._files: dict[Path, IndexedFile] = {}
        self._answers: dict[Hashable, _Answer] = {}

    @property
    def is_whole(self) -> bool:
        return self._disk.is_whole

    @property
    def revision(self) -> int:
        """It grows when files change on disk."""
        self._catch_up()
        return self._revision

    def files(self) -> list[Path]:
        return sorted(self._disk.files(), key=str)

    def has(self, path: Path) -> bool:
        return path in self._disk

    def saved_text(self, path: Path) -> str:
        return self._disk.text(path)

    def unsaved(self) -> dict[Path, str]:
        return {path: text for path, text in self._buffers.items() if text != self.saved_text(path)}

    def file(self, path: Path) -> IndexedFile:
        self.inputs.note(Source.TEXT, path)
        return self._file(path)

    def _file(self, path: Path) -> IndexedFile:
        is_open = path in self._buffers and path.suffix not in NATIVE_FILES
        text = self._buffers[path] if is_open else self._disk.text(path)
        if path not in self._files or self._files[path].text != text:
            self._files[path] = IndexedFile(path, text)
        return self._files[path]

    def mentioning(self, word: str) -> list[Path]:
        saved = (path for path in self._disk.mentioning(word) if path not in self._buffers)
        texts = ((p, text) for p, text in self._buffers.items() if p.suffix not in NATIVE_FILES)
        unsaved = (path for path, text in texts if has_word(text, word))
        return sorted([*saved, *unsaved], key=str)

    def search(
        self, words: Sequence[str], ask: Callable[..., Iterable[T]], *about: Hashable
    ) -> list[T]:
        """What `ask(file, *about)` gives for each file that has all the words in its text.

        It must look at that file alone, since it is asked again only when the file changes.
        """
        self._catch_up()
        key = (*words, ask, *about)
        if key not in self._answers:
            saved = set.intersection(*(set(self._disk.holding(word)) for word in words))
            self._answers[key] = _Answer({}, saved.union(self._buffers))
        answer = self._answers[key]
        self.inputs.note(Source.PARTS, self.top, tuple(words))
        for path in list(answer.due):
            file = self._file(path)
            answer.by_file.pop(path, None)
            if all(word in file.text for word in words):
                answer.basis |= self.inputs.text(path)
                if found := list(ask(file, *about)):
                    answer.by_file[path] = found
            answer.due.remove(path)
            self.progress += path not in self._buffers
        self.inputs.current |= answer.basis
        return [each for path in sorted(answer.by_file, key=str) for each in answer.by_file[path]]

    def _catch_up(self) -> None:
        changed = self._disk.changes()
        self._revision += bool(changed)
        if self._seen != self._buffers:
            for path in {*self._seen, *self._buffers}:
                old, new = self._seen.get(path), self._buffers.get(path)
                # To open or close a file that is saved changes nothing.
                if old != new and (None not in (old, new) or (old or new) != self.saved_text(path)):
                    changed.add(path)
            self._seen = dict(self._buffers)
        if len(self._answers) > _MOST_ANSWERS:
            self._answers, self._files = {}, {}
        for answer in self._answers.values() if changed else ():
            answer.due |= changed
