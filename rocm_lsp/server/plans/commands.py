"""The commands that open a project's plan, and that go to a blocker."""

import tempfile
from functools import cached_property, partial
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcRequestCancelled

from rocm_lsp.server.plans.runs import Run, Runs
from rocm_lsp.server.progress import Progress
from rocm_lsp.server.protocol import Command, RequestId
from rocm_lsp.server.server import Server
from rocm_lsp.server.uris import file_path

SHOW_PLAN = "rocm-lsp.showPlan"
SHOW_PLACE = "rocm-lsp.showPlace"


class PlanCommands:
    def __init__(self, server: Server, runs: Runs) -> None:
        self._server, self._runs = server, runs
        self._under_way: dict[RequestId, tuple[Run, Progress]] = {}
        server.protocol.add_command(SHOW_PLAN, Command(self._plan, self._cancel))
        server.protocol.add_command(SHOW_PLACE, Command(self._go_to, lambda _: None))

    def _go_to(self, request_id: RequestId, params: types.ExecuteCommandParams) -> None:
        match params.arguments:
            case [str(uri), int(row)] if file_path(uri) and row >= 0:
                self._show(uri, row)
                self._server.protocol.answer(request_id, None)
            case _:
                raise JsonRpcInvalidParams(f"{SHOW_PLACE} takes a file's URI and a line")

    def _plan(self, request_id: RequestId, params: types.ExecuteCommandParams) -> None:
        """For the project of the document that is given, or else of the last one opened."""
        session = self._server.session
        given = [file_path(each) for each in params.arguments or () if isinstance(each, str)]
        files = [*given, *(each.path for each in reversed(session.documents.values()))]
        folder = next((each.parent for each in files if each), session.folder)
        settings = session.configure(folder).settings
        run = Run(settings, ["--output-format=markdown"], partial(self._open, request_id))
        cancel = partial(self._cancel, request_id)
        progress = Progress(self._server, "Planning for ROCm", params.work_done_token, cancel)
        self._under_way[request_id] = run, progress
        self._runs.add(run)

    def _open(self, request_id: RequestId, markdown: str | None) -> None:
        self._under_way.pop(request_id)[1].end("Done")
        try:
            if markdown is None:
                raise OSError("see the server's output")
            (page := self._folder / "rocm-plan.md").write_text(markdown, encoding="utf-8")
        except OSError as error:
            self._server.messages.show(
                text := f"No plan was made: {error}.", types.MessageType.Error
            )
            failure = JsonRpcException(text, types.LSPErrorCodes.RequestFailed.value)
            self._server.protocol.refuse(request_id, failure)
        else:
            self._show(page.as_uri(), 0)
            self._server.protocol.answer(request_id, page.as_uri())

    @cached_property
    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="rocm-lsp-"))

    def _cancel(self, request_id: RequestId) -> None:
        if found := self._under_way.pop(request_id, None):
            self._runs.drop(found[0])
            found[1].end("Cancelled")
            self._server.protocol.refuse(request_id, JsonRpcRequestCancelled("Cancelled"))

    def _show(self, uri: str, row: int) -> None:
        if self._server.session.client.shows_documents:
            place = types.Range(types.Position(row, 0), types.Position(row, 0))
            self._server.window_show_document(
                types.ShowDocumentParams(uri, take_focus=True, selection=place)
            )
        else:
            self._server.messages.show(f"see {file_path(uri)}:{row + 1}", types.MessageType.Info)
