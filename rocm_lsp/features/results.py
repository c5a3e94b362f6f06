"""What the front ends show, as plain data with offsets into the analysed text."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.model import Fix, Rule
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex


class Related(Struct, frozen=True):
    """A place that explains a finding. It may be in another file, hence rows and columns."""

    path: Path
    row: int
    line: str
    """The text of that row, for converting the columns."""
    columns: Span
    message: str

    @classmethod
    def at(cls, path: Path, lines: LineIndex, span: Span, message: str) -> "Related":
        """As much of the span as lies on its first row."""
        row, column = lines.position(span.start)
        line = lines.line(row)
        end = min(column + span.end - span.start, len(line))
        return cls(path, row, line, Span(column, end), message)


class Obstacle(NamedTuple):
    """A problem, such as a failing import, that keeps every target from getting to others."""

    code: str
    path: Path
    row: int


class Finding(Struct, frozen=True):
    rule: Rule
    verdict: Verdict
    message: str
    span: Span
    at_import: bool = False
    sources: tuple[str, ...] = ()
    related: tuple[Related, ...] = ()
    behind: Obstacle | None = None
    fixes: Callable[[], Sequence[Fix]] = tuple
    """Computes the fixes, the preferred one first. Valid until the file is analysed again."""

    def without_fixes(self) -> "Finding":
        """For comparing and keeping: a function equals only itself, and holds on to its project."""
        return replace(self, fixes=tuple)
