"""Finishes, while nothing else waits, the analyses that had to be answered in part."""

from collections.abc import Callable

from rocm_lsp.server.documents import Document
from rocm_lsp.server.progress import Progress
from rocm_lsp.server.server import Server


class BackgroundReading:
    def __init__(self, server: Server, is_wanted_elsewhere: Callable[[], bool]) -> None:
        self._server, self._is_wanted_elsewhere = server, is_wanted_elsewhere
        self._progress: Progress | None = None
        self._cancelled: set[int] = set()
        """Revisions, so that the next edit takes the work up again."""

    def step(self) -> bool:
        """Goes on until a message comes. Says whether there was anything to do."""
        session, waiting = self._server.session, self._waiting()
        if not waiting:
            self._end("Done")
            return False
        if self._progress is None:
            self._progress = Progress(self._server, "Reading the project", None, self._cancel)
        # The file stays unfinished only if this was interrupted, and not if it met a bug.
        session.unfinished.pop(waiting[-1].uri)
        with self._server.messages.containing_errors():
            session.finish(waiting[-1], self._is_wanted_elsewhere)
        return True

    def _waiting(self) -> list[Document]:
        documents = map(self._server.session.documents.__getitem__, self._server.session.unfinished)
        return [each for each in documents if each.revision not in self._cancelled]

    def _cancel(self) -> None:
        self._cancelled = {each.revision for each in self._server.session.documents.values()}
        self._end("Cancelled")

    def _end(self, message: str) -> None:
        if self._progress:
            self._progress.end(message)
        self._progress = None
