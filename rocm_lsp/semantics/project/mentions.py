"""Which files have a word. Results that asked are computed again when the answer changes."""

from collections.abc import Iterator
from pathlib import Path

from rocm_lsp.semantics.index.search import ProjectIndex, has_word
from rocm_lsp.semantics.project.memo import Memo
from rocm_lsp.syntax.formats import NATIVE_FILES
from rocm_lsp.text.edits import common_prefix, common_suffix
from rocm_lsp.text.patterns import regex

_WORD = regex(r"\w+")
NATIVE = "<C++>"
"""Stands for a word that every C++ file has."""


class Mention(str):
    """The key in the memo for a word."""


class Mentions:
    def __init__(self, index: ProjectIndex, memo: Memo) -> None:
        self._index, self._memo = index, memo
        self._files: dict[str, list[Path]] = {}
        self._nearest: dict[str, dict[Path, list[Path]]] = {}
        self._unsaved: dict[Path, str] = {}
        self._revision = -1

    def files(self, word: str, near: Path) -> list[Path]:
        """The nearest come first."""
        self._ask(word)
        if (found := self._nearest.setdefault(word, {}).get(near)) is None:
            home = str(near)
            found = sorted(self._files[word], key=lambda path: -common_prefix(home, str(path)))
            self._nearest[word][near] = found
        return found

    def native_files(self) -> list[Path]:
        """All of them, since their text is not searched."""
        self._ask(NATIVE)
        return self._files[NATIVE]

    def _ask(self, word: str) -> None:
        self._memo.read(Mention(word))
        if word not in self._files:
            if not self._files:
                self._revision, self._unsaved = self._index.revision, self._index.unsaved()
            self._files[word] = self._search(word)
        self._index.inputs.note_word(self._index.top, word, self._files[word])

    def _search(self, word: str) -> list[Path]:
        if word == NATIVE:
            return [path for path in self._index.files() if path.suffix in NATIVE_FILES]
        return self._index.mentioning(word)

    def edited(self, path: Path, buffer: str | None) -> None:
        """Only the words on the lines that differ can have come or gone."""
        if not self._files or path.suffix in NATIVE_FILES:
            return
        saved = self._index.saved_text(path)
        old, new = self._unsaved.pop(path, saved), saved if buffer is None else buffer
        if new != saved:
            self._unsaved[path] = new
        if old != new:
            lines = "\n".join(_differing_lines(old, new))
            self._search_again(self._asked_in(lines))

    def _asked_in(self, text: str) -> list[str]:
        words = {*_WORD.findall(text)}
        return [e for e in self._files if (e in words if e.isidentifier() else e in text)]

    def refresh(self) -> None:
        """Take up the changes on disk."""
        if self._files and self._revision != (revision := self._index.revision):
            self._revision, self._unsaved = revision, self._index.unsaved()
            self._search_again(list(self._files))

    def _search_again(self, words: list[str]) -> None:
        for word in words:
            if (files := self._search(word)) != self._files[word]:
                self._files[word], self._nearest[word] = files, {}
                self._memo.changed(Mention(word))


def _differing_lines(old: str, new: str) -> Iterator[str]:
    head = common_prefix(old, new)
    tail = common_suffix(old, new, head)
    for text in (old, new):
        end = text.find("\n", len(text) - tail)
        yield text[text.rfind("\n", 0, head) + 1 : end if end >= 0 else None]


def has_mention(index: ProjectIndex, path: Path, word: str) -> bool:
    """Whether a saved file is among those that `Mentions` finds for the word."""
    if word == NATIVE:
        return path.suffix in NATIVE_FILES and index.has(path)
    text = index.saved_text(path)
    return word in text and has_word(text, word)
