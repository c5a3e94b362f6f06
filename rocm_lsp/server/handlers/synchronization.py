"""Keeps our copy of each document equal to the editor's."""

from lsprotocol import types

from rocm_lsp.server.documents import Document, document_path
from rocm_lsp.server.handlers import diagnostics
from rocm_lsp.server.notebooks import Cell, Notebook, notebook_path, notebook_uri
from rocm_lsp.server.server import Server
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.text.lines import LineIndex


def register(server: Server) -> None:
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(did_open)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(did_change)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(did_save)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(did_close)


def did_open(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    path = document_path(item.uri, server.session.folder)
    is_raw_notebook = format_of(path) is Format.NOTEBOOK and item.language_id != "python"
    if is_raw_notebook:
        return  # Its JSON would pass for Python, and a fix would damage it.
    lines = LineIndex(item.text)
    _put(server, Document(item.uri, path, item.version, lines, item.language_id))


def did_change(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    session, changed = server.session, params.text_document
    if document := _plain_document(server, changed.uri):
        _put(server, document.edited(changed.version, params.content_changes, session.positions))
    else:
        server.messages.log(f"Ignoring changes to {changed.uri}, which is not open")


def did_save(server: Server, params: types.DidSaveTextDocumentParams) -> None:
    server.session.surroundings_changed([params.text_document.uri])


def did_close(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    holder = server.session.holder(uri)
    if holder is None or not _plain_document(server, uri):
        return
    if isinstance(holder, Notebook) and len(holder.cells) > 1:
        server.session.put(holder.with_cells(c for c in holder.cells if c.document.uri != uri))
        diagnostics.clear(server, holder, [uri])
    else:
        forget(server, holder.uri)


def lose_track(server: Server, uri: str) -> None:
    """After an edit that we could not read our copy is wrong, and a fix would damage theirs."""
    if holder := server.session.holder(uri):
        forget(server, holder.uri)
        server.messages.show(f"the editor sent an invalid edit; reopen {uri} to check it again")


def forget(server: Server, uri: str) -> None:
    if document := server.session.documents.get(uri):
        server.session.close(uri)
        diagnostics.clear(server, document, document.uris)


def _plain_document(server: Server, uri: str) -> Document | None:
    """A file or a cell, unless notebook sync looks after it."""
    holder = server.session.holder(uri)
    if not isinstance(holder, Notebook):
        return holder
    cells = () if holder.is_synced else holder.cells
    return next((cell.document for cell in cells if cell.document.uri == uri), None)


def _put(server: Server, document: Document) -> None:
    """A cell that was opened as a plain document joins the others of its notebook."""
    session = server.session
    holder = session.holder(document.uri)
    if isinstance(holder, Notebook) and holder.is_synced:
        return
    if uri := notebook_uri(document.uri):
        known = session.documents.get(uri)
        cells = {c.document.uri: c for c in known.cells} if isinstance(known, Notebook) else {}
        cells[document.uri] = Cell(document)
        path = notebook_path(uri, session.folder)
        document = Notebook.of(uri, path, 0, cells.values(), is_synced=False)
        session.hints_in_doubt = True
    session.put(document)
