"""The object that every handler receives."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInternalError, JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer

from rocm_lsp.server.client import Client
from rocm_lsp.server.editor_process import EditorProcess
from rocm_lsp.server.messages import Messages
from rocm_lsp.server.positions import Positions
from rocm_lsp.server.protocol import Protocol
from rocm_lsp.server.session import Session
from rocm_lsp.server.uris import file_path

NAME = "rocm-lsp"

# An editor may take a `%%bash` cell for shell.
_CELL_LANGUAGES = [types.NotebookCellLanguage(name) for name in ("python", "shellscript")]
_NOTEBOOK_SYNC = types.NotebookDocumentSyncOptions(
    [types.NotebookDocumentFilterWithCells(cells=_CELL_LANGUAGES)]
)


class Server(LanguageServer):
    protocol: Protocol
    session: Session
    """Exists from `initialize` on; the protocol lets nothing else through before."""

    def __init__(self, *, has_cache: bool = True) -> None:
        super().__init__(
            NAME, version(NAME), protocol_cls=Protocol, notebook_document_sync=_NOTEBOOK_SYNC
        )
        self.messages = Messages(self.protocol.notify)
        self.has_cache = has_cache
        self.cancellers: dict[types.ProgressToken, Callable[[], None]] = {}
        """What the button of each progress bar does."""
        self.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)(lambda params: self._cancel(params))
        self.editor: EditorProcess | None = None
        self._has_only_root = True

    def folders(self) -> dict[Path, str]:
        """With their URIs. The keys of pygls's own table have lost their percent-encoding."""
        root = self.workspace.root_uri if self._has_only_root else None
        uris = [*filter(None, [root]), *(each.uri for each in self.workspace.folders.values())]
        return {path: uri for uri in uris if (path := file_path(uri))}

    def begin_session(self, params: types.InitializeParams) -> None:
        self.editor = EditorProcess.find(params.process_id)
        self._has_only_root = not params.workspace_folders
        self.session = Session(
            Client.of(params.capabilities),
            Positions(self.workspace.position_encoding or types.PositionEncodingKind.Utf16),
            self.folders(),
            self.messages,
        )

    def _cancel(self, params: types.WorkDoneProgressCancelParams) -> None:
        if cancel := self.cancellers.get(params.token):
            cancel()

    def report_server_error(self, error: Exception, source: Any) -> None:
        if isinstance(error, JsonRpcMethodNotFound):
            return  # The client has its answer, and may ask for what it likes.
        self.messages.log_exception(error)
        # pygls reports a result that it could not serialise this way, and sends no answer.
        if source is JsonRpcInternalError and self.protocol.msg_id is not None:
            self.protocol.refuse(self.protocol.msg_id, JsonRpcInternalError(str(error)))
