"""Tells a restarted server that its editor had the workspace checked.

The protocol has no such memory, and Helix has no script that could keep it.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class Marks:
    """An empty temporary file for each folder, named after the editor's process."""

    def __init__(self, editor_id: int | None) -> None:
        self._editor_id = editor_id

    def has_any(self, folders: Iterable[Path]) -> bool:
        return any(map(os.path.lexists, self._files(folders)))

    def set(self, folders: Iterable[Path]) -> None:
        for file in self._files(folders):
            with suppress(OSError):
                file.touch(mode=0o600, exist_ok=False)

    def clear(self, folders: Iterable[Path]) -> None:
        for file in self._files(folders):
            with suppress(OSError):
                file.unlink()

    def _files(self, folders: Iterable[Path]) -> list[Path]:
        digests = (hashlib.sha256(os.fsencode(folder)).hexdigest()[:16] for folder in folders)
        names = (f"rocm-lsp-checked-{self._editor_id}-{digest}" for digest in digests)
        with suppress(OSError):
            return [Path(tempfile.gettempdir(), name) for name in names if self._editor_id]
        return []
