"""An open notebook, as one document that is joined from its cells."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from rocm_lsp.server.documents import Document, Part, document_path
from rocm_lsp.server.uris import CELL_SCHEME, notebook_of
from rocm_lsp.syntax.cells import JoinedCells
from rocm_lsp.syntax.ipynb import is_python_cell
from rocm_lsp.text.lines import LineIndex

_SUFFIX = ".ipynb"


class Cell(Struct, frozen=True):
    document: Document
    is_code: bool = True

    @property
    def is_checked(self) -> bool:
        return self.is_code and is_python_cell(self.document.language, self.document.lines.text)


class Notebook(Document, frozen=True, kw_only=True, dict=True):
    cells: tuple[Cell, ...]
    """Of every kind, in order."""
    is_synced: bool
    """If not, the editor opens its cells as plain documents, and they stand in that order."""
    checked: Sequence[Document]
    joined: JoinedCells

    @classmethod
    def of(
        cls, uri: str, path: Path, version: int, cells: Iterable[Cell], *, is_synced: bool
    ) -> "Notebook":
        cells = tuple(cells)
        checked = [cell.document for cell in cells if cell.is_checked]
        joined = JoinedCells([each.lines.text for each in checked])
        return cls(
            *(uri, path, version, LineIndex(joined.text)),
            cells=cells,
            is_synced=is_synced,
            checked=checked,
            joined=joined,
        )

    @cached_property
    def parts(self) -> dict[str, Part]:
        spans = zip(self.checked, self.joined.spans, strict=True)
        return {cell.uri: Part(cell, span.start) for cell, span in spans}

    @property
    def uris(self) -> list[str]:
        return [cell.document.uri for cell in self.cells]

    def part_at(self, offset: int) -> Part:
        return self.parts[self.checked[self.joined.index_at(offset)].uri]

    def with_cells(self, cells: Iterable[Cell], version: int = 0) -> "Notebook":
        return self.of(self.uri, self.path, version, cells, is_synced=self.is_synced)


def notebook_path(uri: str, folder: Path) -> Path:
    """The suffix is what makes it a notebook to the analysis."""
    path = document_path(notebook_of(uri), folder)
    return path if path.suffix == _SUFFIX else Path(f"{path}{_SUFFIX}")


def notebook_uri(cell_uri: str) -> str | None:
    """What the cells of one notebook have in common when they are opened as plain documents."""
    return cell_uri.partition("#")[0] if cell_uri.startswith(f"{CELL_SCHEME}:") else None
