"""The editor's process. Its death may not close our input, if a child of it holds the pipe."""

import os
import sys

from msgspec import Struct


class EditorProcess(Struct, frozen=True):
    pid: int

    @classmethod
    def find(cls, pid: int | None) -> "EditorProcess | None":
        """`None` if it cannot be watched, as from inside a container."""
        # On Windows, signal 0 is Ctrl-C rather than a probe.
        if pid is None or pid <= 0 or sys.platform == "win32":
            return None
        process = cls(pid)
        return process if process.is_running() else None

    def is_running(self) -> bool:
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            return True
        return True
