"""Converts between the client's positions and our offsets. Nothing else counts code units."""

from bisect import bisect_left

from lsprotocol import types
from msgspec import Struct

from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex


class Positions(Struct, frozen=True):
    encoding: str = types.PositionEncodingKind.Utf16

    def offset(self, lines: LineIndex, position: types.Position) -> int:
        """A position past the end of its line is clamped; one inside a character moves past it."""
        line = lines.line(position.line)
        column = position.character
        if not line.isascii():
            column = bisect_left(range(len(line)), column, key=lambda n: self._units(line[:n]))
        return lines.offset(position.line, column)

    def span(self, lines: LineIndex, range_: types.Range) -> Span:
        return Span(*sorted((self.offset(lines, range_.start), self.offset(lines, range_.end))))

    def position(self, lines: LineIndex, offset: int) -> types.Position:
        row, column = lines.position(offset)
        return types.Position(row, self._units(lines.text[offset - column : offset]))

    def range(self, lines: LineIndex, span: Span) -> types.Range:
        return types.Range(self.position(lines, span.start), self.position(lines, span.end))

    def range_in_line(self, row: int, line: str, columns: Span) -> types.Range:
        start, end = (types.Position(row, self._units(line[:column])) for column in columns)
        return types.Range(start, end)

    def _units(self, text: str) -> int:
        if self.encoding == types.PositionEncodingKind.Utf8:
            return len(text.encode("utf-8", "surrogatepass"))
        if self.encoding == types.PositionEncodingKind.Utf16:
            return len(text.encode("utf-16-le", "surrogatepass")) // 2
        return len(text)
