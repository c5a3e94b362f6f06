"""The editor's progress bar."""

from collections.abc import Callable
from uuid import uuid4

from lsprotocol import types

from rocm_lsp.server.server import Server


class Progress:
    def __init__(
        self,
        server: Server,
        title: str,
        token: types.ProgressToken | None,
        cancel: Callable[[], None],
    ) -> None:
        """Without a token it asks for one, and shows nothing until the editor has agreed."""
        self.token = uuid4().hex if token is None else token
        self._server, self._title = server, title
        server.cancellers[self.token] = cancel
        self._is_shown = self._has_ended = False
        self._percentage: int | None = None
        if token is not None:
            self._begin()
        elif server.session.client.shows_progress:
            params = types.WorkDoneProgressCreateParams(self.token)
            server.window_work_done_progress_create(params, lambda _: self._begin())

    def report(self, done: int, total: int) -> None:
        percentage = 100 * done // total
        if self._is_shown and percentage != self._percentage:
            self._percentage = percentage
            message = f"{done:,} of {total:,} files"
            self._send(types.WorkDoneProgressReport(message=message, percentage=percentage))

    def end(self, message: str) -> None:
        self._has_ended = True
        self._server.cancellers.pop(self.token, None)
        if self._is_shown:
            self._send(types.WorkDoneProgressEnd(message=message))

    def _begin(self) -> None:
        if not self._has_ended:
            self._is_shown = True
            self._send(types.WorkDoneProgressBegin(self._title, cancellable=True, percentage=0))

    def _send(self, value: object) -> None:
        self._server.protocol.notify(types.PROGRESS, types.ProgressParams(self.token, value))
