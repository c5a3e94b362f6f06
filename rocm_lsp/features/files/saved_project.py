"""The files of a project as they are saved, for the index to search."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick
from msgspec import Struct

from rocm_lsp.features.files import sources
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.files.repository import repository_of
from rocm_lsp.features.files.walking import walk
from rocm_lsp.features.files.word_index import WordIndex, words_in
from rocm_lsp.semantics.domain.patience import Patience
from rocm_lsp.semantics.index.search import as_word
from rocm_lsp.syntax.formats import NATIVE_FILES
from rocm_lsp.syntax.magics import translate
from rocm_lsp.text.patterns import regex

MOST_ENTRIES = 500_000
"""Files and folders of any kind."""
MOST_BYTES = 1_000_000_000
LARGEST_TEXT = 1_000_000
"""Of a file that is not code. A larger one is data."""

_CODE = (".py", ".pyw", ".pyi", ".ipynb")
_TEXT = (
    *(".md", ".rst", ".txt", ".toml", ".cfg", ".ini", ".yml", ".yaml", ".sh", ".bash"),
    *(".ambr", ".snap", ".expected", ".stdout", ".stderr", ".doctest"),
)
_SEARCHES_OF_FULL_TEXT = 200
"""They take about as long as it does to index the words."""
_MOST_FULL_TEXT = 100_000_000
_RUN = regex(r"^[ \t]*%run (?:-\w+ )*(?:\S*/)?(\w+)", re.MULTILINE)

_Stamp = tuple[int, int, int] | None


class _File(Struct):
    stamp: _Stamp
    words: bytes = b""
    """Its text or, once that has been indexed, each word of it once."""
    is_indexed: bool = False
    text: str | None = None

    def mentions(self, word: str) -> bool:
        return re.search(as_word(word).encode(errors="replace"), self.words) is not None

    def index(self, path: Path, index: WordIndex) -> None:
        if not self.is_indexed:
            index.add(path, words := words_in(self.words))
            self.words, self.is_indexed = b" ".join(words), True


def tops_around(root: Path, folders: Iterable[Path]) -> tuple[Path, ...]:
    """Where code may lie that uses the project: in its repository, else in the user's folders."""
    outermost_first = sorted(folders, key=lambda folder: len(folder.parts))
    top = repository_of(root) or next(filter(root.is_relative_to, outermost_first), root)
    return (top, root, *(folder for folder in outermost_first if folder.is_relative_to(top)))


class SavedProject:
    """Reads nothing until it is first asked."""

    def __init__(self, unhurried: Callable[[Callable[[], None]], None], patience: Patience) -> None:
        """`unhurried` runs the reading, whose time is no one file's fault."""
        self._unhurried, self._patience = unhurried, patience
        self._tops: dict[Path, None] = {}
        self._folders: dict[Path, _Stamp] = {}
        self._files: dict[Path, _File] = {}
        self._holding: dict[str, list[Path]] = {}
        self._mentioning: dict[str, list[Path]] = {}
        self._unread: list[Path] = []
        self._index, self._is_indexed = WordIndex(), False
        self._bytes_read = 0
        self._changes: set[Path] = set()
        self._is_listed = self._in_doubt = False
        self._is_whole = True

    def include(self, tops: Iterable[Path]) -> None:
        """A folder that git ignores is read only if it is named here."""
        for top in tops:
            if top not in self._tops and top not in self._folders:
                self._tops[top], self._is_listed = None, False

    def doubt(self) -> None:
        """Anything on disk may have changed."""
        self._in_doubt = True

    def reload(self, path: Path) -> None:
        if path in self._files and self._files[path].stamp != (stamp := _stamp(path)):
            self._files[path] = file = _load(path, stamp)
            self._changes.add(path)
            self._is_indexed = False
            for word, paths in self._mentioning.items():
                paths[:] = [
                    *(each for each in paths if each != path),
                    *[path] * file.mentions(word),
                ]
            for word, paths in self._holding.items():
                if path not in paths and word.encode() in file.words:
                    paths.append(path)

    @property
    def is_whole(self) -> bool:
        self._catch_up()
        return self._is_whole

    def changes(self) -> set[Path]:
        self._catch_up()
        changes, self._changes = self._changes, set()
        return changes

    def __contains__(self, path: Path) -> bool:
        return path in self._files

    def files(self) -> list[Path]:
        self._catch_up()
        return list(self._files)

    def holding(self, word: str) -> list[Path]:
        self._catch_up()
        if not word:
            return self.files()
        if word not in self._holding:
            self._prepare_search()
            files = self._files.items()
            # It is several times as quick as `in`.
            find = BytesAhoCorasick([word.encode(errors="replace")]).find_matches_as_indexes
            self._holding[word] = [path for path, file in files if find(file.words)]
        return self._holding[word]

    def mentioning(self, word: str) -> list[Path]:
        self._catch_up()
        if word not in self._mentioning:
            self._prepare_search()
            is_indexed = self._is_indexed and word.isascii() and word.isidentifier()
            paths = self._index.candidates(word.encode()) if is_indexed else self.holding(word)
            files = ((path, self._files.get(path)) for path in paths)
            self._mentioning[word] = [path for path, file in files if file and file.mentions(word)]
        return self._mentioning[word]

    def _prepare_search(self) -> None:
        if self._unread:
            self._unhurried(self._read_words)
        self._patience.spend()
        if len(self._holding) >= _SEARCHES_OF_FULL_TEXT and not self._is_indexed:
            self._unhurried(self._index_words)

    def text(self, path: Path) -> str:
        if (file := self._files.get(path)) is None:
            return ""
        if file.text is None:
            file.text = "" if _is_passed_over(path, file.stamp) else _text(path)
        return file.text

    def _catch_up(self) -> None:
        if self._in_doubt or not self._is_listed:
            self._unhurried(self._read)

    def _read(self) -> None:
        if self._in_doubt and any(_stamp(each) != was for each, was in self._folders.items()):
            self._is_listed = False
        if not self._is_listed:
            known = set(self._files)
            self._list()
            self._changes |= known ^ self._files.keys()
        if self._in_doubt:
            for path in list(self._files):
                self.reload(path)
        self._is_listed, self._in_doubt = True, False

    def _list(self) -> None:
        known, size = self._files, 0
        self._files, self._folders, self._is_whole = {}, {}, True
        self._holding, self._mentioning, self._is_indexed = {}, {}, False
        for path in self._paths():
            self._files[path] = file = known.get(path) or _File(_stamp(path))
            self._unread += [path] * (path not in known)
            size += file.stamp[1] if file.stamp else 0
            if size > MOST_BYTES:
                self._is_whole = False
                return

    def _read_words(self) -> None:
        while self._unread:
            self._patience.spend()
            if (path := self._unread[-1]) in self._files:
                self._files[path] = file = _load(path, self._files[path].stamp)
                self._bytes_read += len(file.words)
                if self._bytes_read > _MOST_FULL_TEXT:
                    file.index(path, self._index)
            self._unread.pop()

    def _paths(self) -> Iterator[Path]:
        entries = 0
        for top in self._tops:
            for folder in () if top in self._folders else walk(top):
                self._folders[folder.path] = _stamp(folder.path)
                if (entries := entries + len(folder.names)) > MOST_ENTRIES:
                    self._is_whole = False
                    return
                if _is_shared(folder.path):
                    folder.folders = [n for n in folder.folders if _is_package(folder.path / n)]
                for name in folder.files:
                    is_known = name.lower().endswith((*_CODE, *_TEXT, *NATIVE_FILES))
                    if is_known or ("." not in name and sources.is_script(folder.path / name)):
                        if not folder.hides(name):
                            yield folder.path / name

    def _index_words(self) -> None:
        for path, file in self._files.items():
            if not file.is_indexed:
                self._patience.spend()
                file.index(path, self._index)
        self._is_indexed = True


def _is_shared(folder: Path) -> bool:
    """Whether the folder holds much that has nothing to do with a script in it."""
    home = os.path.expanduser("~")  # noqa: PTH111 (`Path.home` can raise)
    return str(folder) in (folder.anchor, home, tempfile.gettempdir())


def _is_package(folder: Path) -> bool:
    return os.path.lexists(folder / "__init__.py")


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    if path.suffix in NATIVE_FILES:
        return 0, 0, 0  # Only that it is there matters.
    return status.st_mtime_ns, status.st_size, status.st_ino


def _load(path: Path, stamp: _Stamp) -> _File:
    if _is_passed_over(path, stamp):
        return _File(stamp, text="")
    if path.suffix.lower() == ".ipynb":  # Most of such a file is output.
        text = _text(path)
        return _File(stamp, text.encode(errors="replace"), text=text)
    with suppress(sources.SourceError):
        return _File(stamp, sources.read(path))
    return _File(stamp, text="")


def _is_passed_over(path: Path, stamp: _Stamp) -> bool:
    is_data = stamp is not None and stamp[1] > LARGEST_TEXT and path.suffix.lower() in _TEXT
    return is_data or path.suffix in NATIVE_FILES


def _text(path: Path) -> str:
    try:
        data = sources.read(path)
    except sources.SourceError:
        return ""
    try:
        contents = Contents(path, data)
    except sources.SourceError:
        return data.decode(errors="replace")  # Its words still count.
    if not contents.notebook:
        return contents.text
    # `%run` leaves a script's names in the notebook.
    runs = (f"\nfrom {name} import *" for name in _RUN.findall(contents.text))
    return translate(contents.text).python + "".join(runs)
