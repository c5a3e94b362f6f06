"""Lines as the protocol and Python count them: only LF, CRLF and CR end one."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate, repeat
from operator import add

from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.patterns import regex

LINE_END = regex(r"\r\n|\r|\n")


class LineIndex:
    """Converts between offsets and rows and columns, all from 0 and in code points."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def starts(self) -> list[int]:
        if "\r" in self.text:
            return [0, *(end.end() for end in LINE_END.finditer(self.text))]
        lengths = map(len, self.text.split("\n")[:-1])
        return [0, *accumulate(map(add, lengths, repeat(1)))]

    def edited(self, edit: Edit, text: str | None = None) -> "LineIndex":
        """Only the lines around the edit are read again. `text` is the outcome, if known."""
        new = LineIndex(apply_edits(self.text, [edit]) if text is None else text)
        if "starts" not in vars(self):
            return new
        starts, growth = self.starts, len(new.text) - len(self.text)
        first = max(bisect_left(starts, edit.span.start) - 1, 0)
        last = bisect_right(starts, edit.span.end + 1)
        stop = starts[last] + growth if last < len(starts) else len(new.text)
        around = (end.end() for end in LINE_END.finditer(new.text, starts[first], stop))
        new.starts = [*starts[: first + 1], *around, *map(add, starts[last + 1 :], repeat(growth))]
        return new

    @cached_property
    def newline(self) -> str:
        """The line end that new lines should use."""
        first = LINE_END.search(self.text)
        return first[0] if first else "\n"

    def position(self, offset: int) -> tuple[int, int]:
        row = bisect_right(self.starts, offset) - 1
        return row, offset - self.starts[row]

    def offset(self, row: int, column: int) -> int:
        """Positions past the end of a line, or of the text, are clamped to it."""
        line = self.line_span(row)
        return min(line.start + column, line.end)

    def line_span(self, row: int) -> Span:
        """The row without its line end."""
        if row >= len(self.starts):
            return Span(len(self.text), len(self.text))
        if row + 1 == len(self.starts):
            return Span(self.starts[row], len(self.text))
        start, end = self.starts[row : row + 2]
        return Span(start, end - 1 - self.text.endswith("\r\n", start, end))

    def line(self, row: int) -> str:
        start, end = self.line_span(row)
        return self.text[start:end]
