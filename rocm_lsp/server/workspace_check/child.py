"""Starts the worker, and relays what it says."""

import pickle
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

from rocm_lsp.server.children import start_python
from rocm_lsp.server.workspace_check.jobs import FileResult, Job, Survey

ARGUMENTS = ["-m", f"{__package__}.worker"]

Listener = Callable[[Survey | FileResult | None], None]
"""Is called on another thread, and last with `None`."""


def start_child(job: Job, listener: Listener) -> subprocess.Popen[bytes]:
    process = start_python(ARGUMENTS, job.folders)
    threading.Thread(target=_relay, args=(process, job, listener), daemon=True).start()
    return process


def _relay(process: subprocess.Popen[bytes], job: Job, listener: Listener) -> None:
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError), process:
            assert process.stdin and process.stdout
            process.stdin.write(pickle.dumps(job))
            process.stdin.flush()
            while True:
                listener(pickle.load(process.stdout))
    finally:
        listener(None)
