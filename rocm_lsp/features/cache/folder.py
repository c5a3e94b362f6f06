"""The cache's folder: files that are read and written whole, within a bound on their size."""

import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from rocm_lsp.features.files import sources
from rocm_lsp.text.patterns import regex

MOST_BYTES = 200_000_000

_OURS = regex(r"[0-9a-f]{32}(?:\.\w+\.draft)?")


def location() -> Path | None:
    """A relative one would lie in the project, whose files are not to be trusted."""
    with suppress(RuntimeError, KeyError):
        folder = user_cache_path("rocm-lsp", appauthor=False)
        return folder if folder.is_absolute() else None
    return None


def read(name: str) -> bytes | None:
    """The checksum of the compressed data shows any damage."""
    if folder := location():
        with suppress(sources.SourceError, zlib.error):
            data = zlib.decompress(sources.read(folder / name))
            with suppress(OSError):
                os.utime(folder / name)
            return data
    return None


def write(name: str, data: bytes) -> None:
    """Another process sees the old file or the new one, never a part."""
    if folder := location():
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(".draft", f"{name}.", folder)
            try:
                with os.fdopen(descriptor, "wb") as stream:
                    stream.write(zlib.compress(data, 1))
                Path(draft).replace(folder / name)
            finally:
                Path(draft).unlink(missing_ok=True)
            shrink(MOST_BYTES)


def shrink(most_bytes: int) -> int:
    """Removes what was used longest ago, and says how many bytes that was. Raises `OSError`."""
    folder, statuses = location(), list[tuple[os.stat_result, Path]]()
    for path in folder.iterdir() if folder and folder.is_dir() else ():
        with suppress(FileNotFoundError):
            statuses += [(path.stat(), path)] * bool(_OURS.fullmatch(path.name))
    kept = removed = 0
    for status, path in sorted(statuses, key=lambda each: -each[0].st_mtime_ns):
        if (kept := kept + max(status.st_size, 1)) > most_bytes:
            path.unlink(missing_ok=True)
            removed += status.st_size
    return removed
