"""The command, and the quiet runs that keep its list of problems current from then on."""

from collections.abc import Callable

from lsprotocol import types
from msgspec.structs import replace
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from rocm_lsp.server.pace import Paced
from rocm_lsp.server.progress import Progress
from rocm_lsp.server.protocol import Command, RequestId
from rocm_lsp.server.server import Server
from rocm_lsp.server.transport import Task
from rocm_lsp.server.workspace_check.board import Board
from rocm_lsp.server.workspace_check.jobs import FileResult, Job, Survey
from rocm_lsp.server.workspace_check.marks import Marks
from rocm_lsp.server.workspace_check.runs import Run
from rocm_lsp.server.workspace_check.summary import summary

COMMAND = "rocm-lsp.checkWorkspace"
MOST_UNANNOUNCED = 20
"""Files that a quiet run may check with no progress bar."""


class WorkspaceCheck:
    def __init__(self, server: Server, post: Callable[[Task], None], editor_id: int | None) -> None:
        """`post` has a function called on the server's thread."""
        self._server, self._session, self._post = server, server.session, post
        self._board = Board(server.text_document_publish_diagnostics)
        self._marks = Marks(editor_id)
        self._is_following = self._marks.has_any(self._session.folders)
        self._job: Job | None = None
        """The last one started, with nothing settled."""
        self._run: Run | None = None
        self._request: RequestId | None = None
        self._progress: Progress | None = None
        self._follow_samples = Paced(self._compare_samples)
        server.protocol.add_command(COMMAND, Command(self._execute, self._cancel_request))

    def shut_down(self) -> None:
        self._stop(JsonRpcRequestCancelled("Cancelled"))

    def follow_editor(self) -> None:
        """To be called after each message, which may have told of a document or of settings."""
        session = self._session
        touched, session.touched = session.touched, []
        if self._is_following:
            self._board.watch.suspect(touched)
            self._board.follow(frozenset(each.path for each in session.documents.values()))
            if self._job and self._job != self._new_job():
                self._start()

    def follow_disk(self) -> None:
        """To be called when there is time to spare."""
        if self._is_following and not self._run:
            if self._job is None or self._board.sees_change():
                self._start()
            else:
                self._follow_samples()

    def _compare_samples(self) -> None:
        """Settings also come from files that no search finds, such as those above a folder."""
        samples = self._board.survey.samples.items()
        if any(self._session.configure(folder) != known for folder, known in samples):
            self._start()

    def _execute(self, request_id: RequestId, params: types.ExecuteCommandParams) -> None:
        if not self._session.folders:
            raise self._failure("Open a folder to check first.")
        self._stop(JsonRpcRequestCancelled("A newer check has replaced this one"))
        self._board.settled.clear()
        self._start()
        self._is_following, self._request = True, request_id
        self._progress = Progress(
            self._server, "Checking for ROCm", params.work_done_token, self._cancel
        )

    def _new_job(self) -> Job:
        session = self._session
        options, has_cache = session.editor_options, self._server.has_cache
        return Job(session.client, session.positions, options, session.folders, has_cache)

    def _start(self) -> None:
        """It takes over the request and the progress bar of a run that is out of date."""
        if self._run:
            self._run.stop()
        self._job = self._new_job()
        self._marks.set(self._job.folders)
        board = self._board
        job = replace(self._job, settled=dict(board.settled), stamps=dict(board.watch.stamps))
        self._run = Run(job, self._post, self._adopt, self._record, self._finish)

    def _adopt(self, survey: Survey) -> None:
        messages = self._server.messages
        new_errors = [error for error in survey.errors if error not in self._board.survey.errors]
        for error in new_errors:
            messages.log(error)
        if new_errors and self._request is None:
            messages.show(f"Files are left out of the list of problems: {new_errors[0]}")
        self._board.adopt(survey, self._session.folders)
        if self._progress is None and len(survey.due) > MOST_UNANNOUNCED:
            self._progress = Progress(
                self._server, "Updating the ROCm problems", None, self._cancel
            )

    def _record(self, result: FileResult) -> None:
        for error in result.errors:
            self._server.messages.log(error)
        self._board.record(result)
        if self._progress and self._run:
            total = len(self._board.survey.due)
            self._progress.report(total - len(self._run.remaining), total)

    def _finish(self, has_surveyed: bool) -> None:
        self._run = None
        if not has_surveyed:
            self._give_up(self._failure("The workspace check failed; see the server's output."))
        elif (request := self._request) is None:
            self._end_progress("Done")
        else:
            text, self._request = summary(self._session, self._board), None
            self._end_progress(text)
            self._server.messages.show(text, types.MessageType.Info)
            self._server.protocol.answer(request, text)

    def _failure(self, text: str) -> JsonRpcException:
        """Helix only logs a failed command. The code tells other editors that it has been said."""
        self._server.messages.show(text, types.MessageType.Error)
        return JsonRpcException(text, types.LSPErrorCodes.RequestFailed.value)

    def _cancel_request(self, request_id: RequestId) -> None:
        if self._request == request_id:
            self._cancel()

    def _cancel(self) -> None:
        text = "The workspace check was cancelled, so only open files are listed."
        self._server.messages.show(text, types.MessageType.Info)
        self._give_up(JsonRpcRequestCancelled("Cancelled"))

    def _give_up(self, error: JsonRpcException) -> None:
        """Half a list would pass for the whole."""
        self._is_following = False
        self._marks.clear(self._session.folders)
        self._board.clear()
        self._stop(error)

    def _stop(self, error: JsonRpcException) -> None:
        if self._run:
            self._run.stop()
        self._end_progress(error.message)
        if self._request is not None:
            self._server.protocol.refuse(self._request, error)
        self._run = self._request = None

    def _end_progress(self, text: str) -> None:
        if self._progress:
            self._progress.end(text)
        self._progress = None
