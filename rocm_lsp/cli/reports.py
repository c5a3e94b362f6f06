"""The results of checking files, as plain data that outlives the analysis and its process."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.features.results import Obstacle
from rocm_lsp.knowledge.entries import FAILING, Entry, Verdict
from rocm_lsp.text.secrets import without_secrets


class Mode(Struct, frozen=True):
    fix: bool = False
    diff: bool = False
    unsafe: bool = False
    advice: bool = False
    add_ignores: bool = False
    """The edits that `fix` or `diff` stand for are suppressions."""
    survey: bool = False
    """Also gather what only a porting report needs."""


class Location(NamedTuple):
    """All count from 1, and columns count code points."""

    row: int
    column: int
    cell: int | None = None
    """In a notebook, the cell that the row is in."""


class Extent(NamedTuple):
    start: Location
    end: Location


FILE_START = Location(1, 1)


class Replacement(NamedTuple):
    start: Location
    end: Location
    text: str


class Hunk(NamedTuple):
    """Whole lines that a fix changes, each after `-`, `+` or a space."""

    start: Location
    lines: tuple[str, ...]


class Note(NamedTuple):
    path: Path
    location: Location
    message: str


class Suggestion(Struct, frozen=True):
    title: str
    unsafe: str
    replacements: tuple[Replacement, ...]
    """Empty if one would show a secret."""
    hunks: tuple[Hunk, ...] = ()
    """Only in a survey."""


class Diagnostic(Struct, frozen=True):
    path: Path
    code: str
    name: str
    verdict: Verdict
    message: str
    start: Location = FILE_START
    end: Location = FILE_START
    in_file: Extent = Extent(FILE_START, FILE_START)
    """The same, but that in a notebook it is a place in the JSON."""
    at_import: bool = False
    lines: tuple[str, ...] = ()
    """The first few rows from `start` to `end`."""
    notes: tuple[Note, ...] = ()
    spread: str = ""
    """A sentence on the other files with this cause, for the end of the message."""
    sources: tuple[str, ...] = ()
    fix: Suggestion | None = None
    fixable: bool = False
    """Whether the options in force allow `fix`."""
    shown: bool = True
    """False for advice that nobody asked for, which text output only counts."""
    fingerprint: str = ""
    """Of the words that are marked. Baselines store it, so it must never be made in another way."""

    @property
    def fails(self) -> bool:
        return self.verdict in FAILING


class Survey(NamedTuple):
    is_python: bool
    """If not, the file installs or launches."""
    target: str
    """The machines and torch releases that it was checked for."""
    working: Counter[Entry]
    guard: str
    """Why the target is taken never to use the file, if it is."""


class FileReport(Struct):
    path: Path
    diagnostics: list[Diagnostic] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fixed: int = 0
    """The number of findings that were fixed or suppressed, or would be by `patch`."""
    patch: bytes = b""
    fail_on: tuple[Verdict, ...] = ()
    survey: Survey | None = None
    dormant: list[tuple[Obstacle, Note]] = field(default_factory=list)
    """Problems that wait behind a failing import, with that import's file and row."""
    imports: frozenset[Path] = frozenset()
    """The project's files that it imports. Known only if it cannot be loaded."""


class Run(Struct, dict=True):
    mode: Mode
    reports: list[FileReport]
    errors: list[str]
    """Those of the reports, and any others."""

    def __post_init__(self) -> None:
        self.errors = [*map(without_secrets, self.errors)]

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        return [each for report in self.reports for each in report.diagnostics]

    @property
    def shown(self) -> list[Diagnostic]:
        """What a person is told of. A patch speaks for the fixable findings."""
        is_patched = self.mode.diff and not self.mode.add_ignores
        return [
            each for each in self.diagnostics if each.shown and not (is_patched and each.fixable)
        ]
