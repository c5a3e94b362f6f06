"""One pass over some files. A file that kills the child costs only itself."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.server.transport import Task
from rocm_lsp.server.workspace_check.child import start_child
from rocm_lsp.server.workspace_check.jobs import FileResult, Job, Survey


class Run:
    """The callbacks are called through `post`, and never after `stop`."""

    def __init__(
        self,
        job: Job,
        post: Callable[[Task], None],
        on_survey: Callable[[Survey], None],
        on_result: Callable[[FileResult], None],
        on_end: Callable[[bool], None],
    ) -> None:
        """`on_end` is told whether the child lived to make its survey."""
        self.remaining: deque[Path] = deque()
        self._job, self._post = job, post
        self._on_survey, self._on_result, self._on_end = on_survey, on_result, on_end
        self._is_stopped = self._has_surveyed = False
        self._start(job)

    def stop(self) -> None:
        self._is_stopped = True
        self._child.kill()

    def _start(self, job: Job) -> None:
        self._child = start_child(job, lambda message: self._post(lambda: self._receive(message)))

    def _receive(self, message: Survey | FileResult | None) -> None:
        if self._is_stopped:
            return
        if isinstance(message, Survey):
            self.remaining, self._has_surveyed = deque(message.due), True
            self._on_survey(message)
        elif message:
            self.remaining.popleft()
            self._on_result(message)
        else:
            self._go_on()

    def _go_on(self) -> None:
        if self.remaining:
            path = self.remaining.popleft()
            message = "Not checked: the process checking it died."
            self._on_result(FileResult.unchecked(path, message))
        if self.remaining:
            self._start(replace(self._job, settled={}, stamps={}, files=[*self.remaining]))
        else:
            self._on_end(self._has_surveyed)
