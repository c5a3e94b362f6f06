"""Starts the worker, so that it imports nothing of the user's, and relays what it says."""

import os
import pickle
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import rocm_lsp
from rocm_lsp.server.workspace_check.jobs import FileResult, Job, Survey

ARGUMENTS = ["-m", f"{__package__}.worker"]

Listener = Callable[[Survey | FileResult | None], None]
"""Is called on another thread, and last with `None`."""


def start_child(job: Job, listener: Listener) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, *ARGUMENTS],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Python imports from its working folder first.
        cwd=sysconfig.get_path("stdlib"),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(_import_path(job.folders))},
    )
    threading.Thread(target=_relay, args=(process, job, listener), daemon=True).start()
    return process


def _import_path(workspace: Iterable[Path]) -> list[str]:
    """Ours, less the user's folders. Python finds its own environment even if it is in one."""
    folders = [os.path.realpath(folder) for folder in workspace]
    home = Path(rocm_lsp.__file__).parents[1]

    def is_trusted(entry: str) -> bool:
        real = Path(os.path.realpath(entry))
        is_current = os.path.exists(real) and real.samefile(os.curdir)  # noqa: PTH110
        is_users = is_current or any(map(real.is_relative_to, folders))
        # Ours keeps its place, or another installed version could come first.
        return Path(entry) == home or not is_users

    entries = (entry for entry in sys.path if Path(entry).is_absolute() and is_trusted(entry))
    return [*entries, str(home)]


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
