"""A notebook's code cells as one text, so that names flow from each to the next."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

CELL_BREAK = "assert __rocm_lsp_cell__"
"""Stands between two cells. As a statement it ends whatever the first has left open."""
INDENT_OPENER = "if 1:"
"""The line after a break has room for this, since a whole cell may be indented."""

_ROOM = " " * len(INDENT_OPENER)
_SEPARATOR = regex(rf"(\r\n|\r|\n)\1{CELL_BREAK}\1(?:{_ROOM}|{INDENT_OPENER})\1")


class JoinedCells:
    def __init__(self, sources: Sequence[str]) -> None:
        # Fixes end their new lines as the text's first line ends.
        newline = LineIndex(" ".join(sources)).newline
        separator = newline.join(["", "", CELL_BREAK, _ROOM, ""])
        self.text = "".join(separator + source for source in sources)
        ends = accumulate(len(separator) + len(source) for source in sources)
        self.spans = [Span(end - len(each), end) for each, end in zip(sources, ends, strict=True)]

    def index_at(self, offset: int) -> int:
        """The last cell that starts at or before the offset."""
        return max(bisect_right(self.spans, offset, key=lambda cell: cell.start) - 1, 0)

    def locate(self, span: Span) -> tuple[int, Span]:
        """The cell in which the span starts, and the part of that cell which it covers."""
        index = self.index_at(span.start)
        start, end = self.spans[index]
        return index, Span(*(min(max(offset, start), end) - start for offset in span))


def cell_spans(text: str) -> Iterator[Span]:
    """Where the cells are in joined text. Any other text is one cell."""
    start = 0
    for separator in _SEPARATOR.finditer(text):
        if separator.start():
            yield Span(start, separator.start())
        start = separator.end()
    yield Span(start, len(text))


def row_in_cell(lines: LineIndex, offset: int) -> int:
    start = max((cell.start for cell in cell_spans(lines.text) if cell.start <= offset), default=0)
    return lines.position(offset)[0] - lines.position(start)[0]
