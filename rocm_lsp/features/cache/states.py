"""What an input was when a result was stored, and whether it still is."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from stat import S_IFMT
from typing import NamedTuple

from rocm_lsp.features.files import sources
from rocm_lsp.semantics.domain.inputs import Input, Source, is_module_name

_TICK = 10_000_000
_COARSEST_TICK = 2_000_000_000
"""Nanoseconds. A file that is written again within a tick of its clock keeps its times."""


class State(NamedTuple):
    digest: str
    stamp: str = ""
    """While it stays the same, the file need not be read."""


def digest_of(*parts: object) -> str:
    return _digest(ascii(parts).encode())


def start_of_run() -> int:
    return time.time_ns() - _TICK


def state_of(wanted: Input, started: int, last: State | None = None) -> State | None:
    """None if it has changed since the run started, so that the run may have seen either."""
    status = _status(wanted.path)
    if wanted.source is Source.ABSENCE:
        return None if status else _MISSING
    if status is None:
        parent = _status(os.path.dirname(wanted.path))  # noqa: PTH120
        is_recent = parent and parent.st_ctime_ns >= started
        return None if is_recent and last != _MISSING else _MISSING
    if wanted.source is Source.PRESENCE:
        is_recent = status.st_ctime_ns >= started
        state = State(str(S_IFMT(status.st_mode)))
        return None if is_recent and last != state else state
    stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if last and last.stamp == stamp:
        return last
    digest = _read(wanted)
    if status.st_ctime_ns >= started and not (last and last.digest == digest):
        return None
    return State(digest, stamp if status.st_ctime_ns < started - _COARSEST_TICK else "")


_MISSING = State("missing")


def _status(path: str) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.stat(path)  # noqa: PTH116 (there may be a hundred thousand)
    return None


def _read(wanted: Input) -> str:
    """The text of a folder is all the names in it."""
    try:
        if not os.path.isdir(wanted.path):  # noqa: PTH112
            return _digest(sources.read(Path(wanted.path)))
        names = sorted(os.listdir(wanted.path))  # noqa: PTH208
    except (OSError, sources.SourceError) as error:
        return digest_of(str(error))
    is_all = wanted.source is Source.TEXT
    return digest_of([name for name in names if is_all or is_module_name(name.removesuffix(".py"))])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
