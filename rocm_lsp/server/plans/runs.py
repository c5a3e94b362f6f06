"""Runs `rocm-lsp plan`, one run at a time, on the files as they are saved."""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.knowledge.entries import release_name
from rocm_lsp.server.children import start_python
from rocm_lsp.server.server import Server
from rocm_lsp.server.transport import Task

_NICENESS = 5
_VERDICT_STATUSES = (0, 1)


class Run(Struct, eq=False):
    settings: Settings
    options: list[str]
    on_end: Callable[[str | None], None]
    """Is given the output, or None after an error."""
    child: subprocess.Popen[bytes] | None = None


class Runs:
    def __init__(self, server: Server, post: Callable[[Task], None]) -> None:
        """`post` has a function called on the server's thread."""
        self._server, self._post = server, post
        self._queue: deque[Run] = deque()

    def add(self, run: Run) -> None:
        self._queue.append(run)
        self._start_next()

    def drop(self, run: Run) -> None:
        if run in self._queue:
            self._queue.remove(run)
            if run.child:
                run.child.kill()
            self._start_next()

    def stop(self) -> None:
        for run in reversed(self._queue.copy()):
            self.drop(run)

    def _start_next(self) -> None:
        if self._queue and not (run := self._queue[0]).child:
            options = [*_as_options(run.settings), *["--no-cache"] * (not self._server.has_cache)]
            arguments = ["-m", "rocm_lsp", "plan", str(run.settings.root), *options, *run.options]
            child = run.child = start_python(arguments, self._server.session.folders)
            if sys.platform != "win32":
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
            threading.Thread(target=self._await, args=(run, child), daemon=True).start()

    def _await(self, run: Run, child: subprocess.Popen[bytes]) -> None:
        output = child.communicate()[0].decode(errors="replace")
        is_sound = child.returncode in _VERDICT_STATUSES and output
        self._post(lambda: self._end(run, output if is_sound else None))

    def _end(self, run: Run, output: str | None) -> None:
        if run in self._queue:
            self.drop(run)
            run.on_end(output)


def _as_options(settings: Settings) -> list[str]:
    """The editor may have set any of them."""
    values = {
        "gpus": ",".join(settings.gpu_names),
        "platforms": ",".join(settings.platforms),
        "select": ",".join(settings.select),
        "ignore": ",".join(settings.ignore),
        "min-torch": release_name(settings.min_torch),
        "python": settings.interpreter and settings.root / settings.interpreter,
    }
    return [f"--{name}={value}" for name, value in values.items() if value]
