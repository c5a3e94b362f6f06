"""One thread owns all state and all output: messages first, diagnostics when none wait.

So edits that queue up are coalesced with no timer, and a request sees every edit before it.
"""

from contextlib import suppress

from lsprotocol import types

from rocm_lsp.server.documents import Document
from rocm_lsp.server.handlers import (
    code_actions,
    configuration,
    diagnostics,
    hover,
    inlay_hints,
    notebook_sync,
    synchronization,
)
from rocm_lsp.server.memory import return_memory
from rocm_lsp.server.pace import Paced
from rocm_lsp.server.plans.commands import PlanCommands
from rocm_lsp.server.plans.lenses import Lenses
from rocm_lsp.server.plans.runs import Runs
from rocm_lsp.server.protocol import MalformedNotification
from rocm_lsp.server.reading import BackgroundReading
from rocm_lsp.server.server import Server
from rocm_lsp.server.transport import Inbox
from rocm_lsp.server.workspace_check.command import WorkspaceCheck

_FEATURES = (
    synchronization,
    notebook_sync,
    configuration,
    diagnostics,
    hover,
    inlay_hints,
    code_actions,
)
IDLE_SECONDS = 1.0


class MainLoop:
    _workspace_check: WorkspaceCheck
    _lenses: Lenses
    _look_at_disk: Paced
    """They exist from `initialize` on."""

    def __init__(self, server: Server, inbox: Inbox) -> None:
        self._server, self._inbox = server, inbox
        self._reading = BackgroundReading(server, lambda: bool(inbox))
        self._plans = Runs(server, inbox.post)
        server.feature(types.INITIALIZE)(lambda params: self._initialize(params))
        server.feature(types.SHUTDOWN)(lambda _: self._shut_down())

    def run(self) -> None:
        """Serve until the client says `exit` or hangs up."""
        with suppress(EOFError, BrokenPipeError):
            while True:
                if not self._inbox and self._is_serving and self._catch_up():
                    continue
                if self._is_serving and self._inbox.stays_empty(IDLE_SECONDS):
                    self._look_around()
                else:
                    self._handle_next()
        self._plans.stop()

    @property
    def _is_serving(self) -> bool:
        return self._server.protocol.is_initialized and not self._server.protocol.is_shut_down

    def _initialize(self, params: types.InitializeParams) -> None:
        self._server.begin_session(params)
        configuration.read_initialization_options(self._server, params.initialization_options)
        for feature in _FEATURES:
            feature.register(self._server)
        self._workspace_check = WorkspaceCheck(self._server, self._inbox.post, params.process_id)
        self._lenses = Lenses(self._server, self._plans)
        PlanCommands(self._server, self._plans)
        self._look_at_disk = Paced(self._server.session.look_at_disk)

    def _shut_down(self) -> None:
        self._workspace_check.shut_down()
        self._plans.stop()

    def _handle_next(self) -> None:
        server, message = self._server, self._inbox.take()
        match message:
            case {"method": types.EXIT}:
                raise EOFError
        with server.messages.containing_errors():
            try:
                if callable(message):
                    message()
                else:
                    server.protocol.receive(message, self._inbox.cancels)
            except MalformedNotification as error:
                server.messages.log(str(error))
                if uri := _edited_uri(message):
                    synchronization.lose_track(server, uri)
            if self._is_serving:
                self._workspace_check.follow_editor()
                self._lenses.follow_editor()

    def _catch_up(self) -> bool:
        """Do one step of the work that no request waits for. Says whether there was any."""
        document = None
        with self._server.messages.containing_errors():
            document = self._server.session.next_due()
        if document:
            self._report(document)
        else:
            diagnostics.ask_for_pull(self._server)
        return document is not None or self._reading.step()

    def _report(self, document: Document) -> None:
        server = self._server
        # A pull client's document is analysed too: only then do other files see its buffer.
        found = diagnostics.compute(server, document)
        server.session.settle(document)
        # Whatever arrived meanwhile may have replaced or closed this version.
        for _ in range(len(self._inbox)):
            self._handle_next()
        if self._is_serving and server.session.documents.get(document.uri) is document:
            diagnostics.push(server, document, found)

    def _look_around(self) -> None:
        session = self._server.session
        with self._server.messages.containing_errors():
            self._look_at_disk()
            self._workspace_check.follow_disk()
        if session.closed_lately > len(session.documents):
            session.forget_closed()
            return_memory()


def _edited_uri(message: object) -> str | None:
    match message:
        case {
            "method": types.TEXT_DOCUMENT_DID_CHANGE,
            "params": {"textDocument": {"uri": str(uri)}},
        } | {
            "method": types.NOTEBOOK_DOCUMENT_DID_CHANGE,
            "params": {"notebookDocument": {"uri": str(uri)}},
        }:
            return uri
    return None
