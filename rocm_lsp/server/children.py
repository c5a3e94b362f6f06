"""Starts a process of ours, so that it imports nothing of the user's."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import rocm_lsp


def start_python(arguments: list[str], workspace: Iterable[Path]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Python imports from its working folder first.
        cwd=sysconfig.get_path("stdlib"),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(_import_path(workspace))},
    )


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
