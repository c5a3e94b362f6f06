"""Reads the code cells of an `.ipynb` file, and edits them without touching another byte."""

import json
import json.decoder
import json.scanner
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from rocm_lsp.syntax.cells import JoinedCells
from rocm_lsp.syntax.readers.data import lookup
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

_SPELLING = regex(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")
"""How one character is written in a JSON string."""
_CONFLICT = regex(r"<{7} |={7}")


class MalformedNotebook(Exception):
    """The cause, as a clause for the user."""


class Cell(NamedTuple):
    number: int
    """From 1, and counting cells of every kind."""
    source: str


def is_python_cell(language: str, source: str) -> bool:
    """Editors may give a cell with a magic such as `%%bash` that magic's language."""
    return "python" in language.lower() or source.lstrip().startswith("%%")


def code_cells(text: str) -> list[Cell]:
    """The Python cells that hold text. An empty file has none, nor has another kernel's."""
    if not text.strip():
        return []
    notebook = _parse(text, json.JSONDecoder())
    kernel = lookup(notebook, "metadata", "kernelspec", "language")
    language = str(kernel or lookup(notebook, "metadata", "language_info", "name") or "python")
    if not is_python_cell(language, ""):
        return []
    cells = []
    for number, cell in enumerate(_cells(notebook), 1):
        if not isinstance(lookup(cell, "cell_type"), str):
            raise MalformedNotebook(f"cell {number} has no `cell_type`")
        if cell["cell_type"] == "code":
            source = "".join(_strings(cell, number))
            own_language = lookup(cell, "metadata", "vscode", "languageId")
            if source and is_python_cell(str(own_language or language), source):
                cells.append(Cell(number, source))
    return cells


class NotebookFile:
    """Raises `MalformedNotebook`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.cells = code_cells(text)
        self.joined = JoinedCells([cell.source for cell in self.cells])
        self._sources: dict[int, _SourceInFile] = {}

    def spell(self, edits: Iterable[Edit]) -> Iterator[Edit]:
        """Edits of the joined cells, as edits of the file."""
        for span, new in edits:
            index, in_cell = self.joined.locate(span)
            if index not in self._sources:
                source = self._located[self.cells[index].number - 1]["source"]
                self._sources[index] = _SourceInFile(self._text, source)
            yield self._sources[index].spell(in_cell, new)

    @cached_property
    def _located(self) -> list[Any]:
        return _cells(_parse(self._text, _LocatingDecoder()))


def _parse(text: str, decoder: json.JSONDecoder) -> object:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        if text.startswith("version https://git-lfs"):
            raise MalformedNotebook("it is a Git LFS pointer; run `git lfs pull`") from None
        if _CONFLICT.match(text, error.pos):
            raise MalformedNotebook(f"it has a merge conflict on line {error.lineno}") from None
        raise MalformedNotebook(f"it is not valid JSON ({error})") from None
    except RecursionError:
        raise MalformedNotebook("its JSON is nested too deeply") from None
    except ValueError:
        raise MalformedNotebook("it holds a number with too many digits") from None


def _cells(notebook: object) -> list[Any]:
    if isinstance(cells := lookup(notebook, "cells"), list):
        return cells
    if lookup(notebook, "worksheets") is not None:
        raise MalformedNotebook("it is older than nbformat 4; open it in Jupyter and save it")
    raise MalformedNotebook("it has no list of `cells`")


def _strings(cell: dict[str, Any], number: int) -> list[str]:
    source = cell.get("source")
    strings: list[Any] = source if isinstance(source, list) else [source]
    if not all(isinstance(each, str) for each in strings):
        raise MalformedNotebook(f"the `source` of cell {number} is not text or a list of lines")
    return strings


class _String(str):
    span: Span
    """Where it is written, without its quotes."""


class _LocatingDecoder(json.JSONDecoder):
    def __init__(self) -> None:
        super().__init__()
        self.parse_string = self._locate
        # Only the scanner that is written in Python calls `parse_string`.
        self.scan_once = json.scanner.py_make_scanner(self)  # type: ignore[attr-defined]

    @staticmethod
    def _locate(text: str, start: int, strict: bool) -> tuple[_String, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        string = _String(value)
        string.span = Span(start, end - 1)
        return string, end


class _SourceInFile:
    """A cell's source as the file has it: one string, or a list with one for each line."""

    def __init__(self, text: str, source: _String | list[_String]) -> None:
        self._text = text
        self._strings = source if isinstance(source, list) else [source]
        *self._starts, self._length = accumulate(map(len, self._strings), initial=0)
        self._places: dict[int, list[int]] = {}
        """For a string, where each of its characters is written."""
        self._divider = self._find_divider() if isinstance(source, list) else ""
        self._spellings = {
            character: spelling[0]
            for string in self._strings
            for character, spelling in zip(string, self._written(string), strict=True)
        }

    def spell(self, span: Span, new: str) -> Edit:
        spelled = "".join(map(self._spell, new))
        if span.end == self._length and new.endswith("\n"):
            spelled = spelled.removesuffix(self._divider)
        return Edit(Span(*map(self._offset, span)), spelled)

    def _spell(self, character: str) -> str:
        spelling = self._spellings.get(character) or json.dumps(character)[1:-1]
        return spelling + self._divider * (character == "\n")

    def _find_divider(self) -> str:
        """What ends one string of the list and starts the next."""
        first, *rest = (string.span for string in self._strings)
        if rest:
            return self._text[first.end : rest[0].start]
        return '",' + self._text[self._text.rindex("[", 0, first.start) + 1 : first.start]

    def _offset(self, in_source: int) -> int:
        index = bisect_right(self._starts, in_source) - 1
        if index not in self._places:
            string = self._strings[index]
            self._places[index] = [*map(re.Match.start, self._written(string)), string.span.end]
        return self._places[index][in_source - self._starts[index]]

    def _written(self, string: _String) -> Iterator[re.Match[str]]:
        return _SPELLING.finditer(self._text, *string.span)
