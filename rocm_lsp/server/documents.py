"""The text of an open document, as of one version."""

import hashlib
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from msgspec import Struct, field

from rocm_lsp.server.positions import Positions
from rocm_lsp.server.uris import file_path
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LineIndex


class Part(NamedTuple):
    """What the editor knows as one text: a file, or a cell of a notebook."""

    document: "Document"
    start: int
    """Its offset in the text that is analysed."""

    @property
    def extent(self) -> Span:
        return Span(self.start, self.start + len(self.document.lines.text))

    def offset(self, positions: Positions, position: types.Position) -> int:
        return self.start + positions.offset(self.document.lines, position)

    def span(self, positions: Positions, range_: types.Range) -> Span:
        return Span(*sorted(self.offset(positions, end) for end in (range_.start, range_.end)))

    def range(self, positions: Positions, span: Span) -> types.Range:
        lines = self.document.lines
        start, end = (min(max(offset - self.start, 0), len(lines.text)) for offset in span)
        return positions.range(lines, Span(start, end))


class Document(Struct, frozen=True):
    uri: str
    path: Path
    version: int
    lines: LineIndex
    language: str = "python"
    revision: int = field(default_factory=count().__next__)
    """Unlike `version`, never used again, even after the document is closed and reopened."""

    @property
    def parts(self) -> dict[str, Part]:
        return {self.uri: Part(self, 0)}

    @property
    def uris(self) -> list[str]:
        """Those that diagnostics are published for."""
        return [self.uri]

    def part_at(self, offset: int) -> Part:
        return Part(self, 0)

    def edited(
        self,
        version: int,
        changes: Iterable[types.TextDocumentContentChangeEvent],
        positions: Positions,
    ) -> "Document":
        lines = self.lines
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                lines = lines.edited(Edit(positions.span(lines, change.range), change.text))
            else:
                lines = LineIndex(change.text)
        return Document(self.uri, self.path, version, lines, self.language)


def document_path(uri: str, folder: Path) -> Path:
    """A buffer with no file gets a name in `folder` that no import can reach."""
    digest = hashlib.sha256(uri.encode(errors="surrogatepass")).hexdigest()[:16]
    return file_path(uri) or folder / f"buffer-{digest}"
