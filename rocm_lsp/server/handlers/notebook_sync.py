"""Keeps our copy of each notebook equal to the editor's."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lsprotocol import types
from msgspec.structs import replace

from rocm_lsp.server.documents import Document
from rocm_lsp.server.handlers import diagnostics
from rocm_lsp.server.handlers.synchronization import forget
from rocm_lsp.server.notebooks import Cell, Notebook, notebook_path, notebook_uri
from rocm_lsp.server.positions import Positions
from rocm_lsp.server.server import Server
from rocm_lsp.text.lines import LineIndex


def register(server: Server) -> None:
    server.feature(types.NOTEBOOK_DOCUMENT_DID_OPEN)(did_open)
    server.feature(types.NOTEBOOK_DOCUMENT_DID_CHANGE)(did_change)
    server.feature(types.NOTEBOOK_DOCUMENT_DID_CLOSE)(did_close)


def did_open(server: Server, params: types.DidOpenNotebookDocumentParams) -> None:
    opened = params.notebook_document
    for uri in {notebook_uri(cell.document) for cell in opened.cells}:
        forget(server, uri or opened.uri)
    path = notebook_path(opened.uri, server.session.folder)
    cells = _cells(opened.cells, _documents(params.cell_text_documents, path), path)
    server.session.put(Notebook.of(opened.uri, path, opened.version, cells, is_synced=True))


def did_change(server: Server, params: types.DidChangeNotebookDocumentParams) -> None:
    session, changed = server.session, params.notebook_document
    notebook = session.documents.get(changed.uri)
    if not isinstance(notebook, Notebook):
        server.messages.log(f"Ignoring changes to {changed.uri}, which is not open")
        return
    changes = params.change.cells or types.NotebookDocumentCellChanges()
    cells = [*notebook.cells]
    if changes.structure:
        cells = _restructured(cells, changes.structure, notebook.path)
    cells = _edited(cells, changes, session.positions)
    if tuple(cells) == notebook.cells:
        return  # Running a cell is a change too, but leaves the fixes on offer valid.
    current = notebook.with_cells(cells, changed.version)
    session.put(current)
    session.hints_in_doubt = True
    diagnostics.clear(server, notebook, set(notebook.uris).difference(current.uris))


def did_close(server: Server, params: types.DidCloseNotebookDocumentParams) -> None:
    forget(server, params.notebook_document.uri)


def _restructured(
    cells: list[Cell], change: types.NotebookDocumentCellChangeStructure, path: Path
) -> list[Cell]:
    # A cell that moves is not opened again.
    known = {cell.document.uri: cell.document for cell in cells}
    known |= _documents(change.did_open or (), path)
    start, end = change.array.start, change.array.start + change.array.delete_count
    return [*cells[:start], *_cells(change.array.cells or (), known, path), *cells[end:]]


def _edited(
    cells: list[Cell], changes: types.NotebookDocumentCellChanges, positions: Positions
) -> list[Cell]:
    by_uri = {cell.document.uri: cell for cell in cells}
    for data in changes.data or ():
        if cell := by_uri.get(data.document):
            by_uri[data.document] = replace(cell, is_code=_is_code(data))
    for content in changes.text_content or ():
        if cell := by_uri.get(content.document.uri):
            document = cell.document.edited(content.document.version, content.changes, positions)
            by_uri[document.uri] = replace(cell, document=document)
    return [*by_uri.values()]


def _documents(items: Iterable[types.TextDocumentItem], path: Path) -> dict[str, Document]:
    return {
        item.uri: Document(item.uri, path, item.version, LineIndex(item.text), item.language_id)
        for item in items
    }


def _cells(
    listed: Sequence[types.NotebookCell], documents: dict[str, Document], path: Path
) -> list[Cell]:
    """One whose text the editor withholds still takes up its place."""
    return [
        Cell(
            documents.get(cell.document) or Document(cell.document, path, 0, LineIndex(""), ""),
            _is_code(cell),
        )
        for cell in listed
    ]


def _is_code(cell: types.NotebookCell) -> bool:
    return cell.kind == types.NotebookCellKind.Code
