"""Reads a project's own files, again only when they change on disk."""

import stat
import time
from collections.abc import Callable
from configparser import ConfigParser
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar

import tomli

from rocm_lsp.features.files.sources import Source, SourceError
from rocm_lsp.syntax.formats import Format
from rocm_lsp.syntax.readers.faults import Fault, check_size, check_toml_keys

T = TypeVar("T")

_COARSEST_STAMP_NS = 2_000_000_000


def until_changed(read: Callable[[Path], T]) -> Callable[[Path], T | None]:
    """Cache a reader by the state of its file. Anything but a regular file reads as `None`.

    Editors' watchers miss changes made outside the editor, so every call asks the disk.
    """

    @lru_cache(maxsize=256)
    def read_version(path: Path, _stamp: tuple[int, ...]) -> T:
        return read(path)

    @wraps(read)
    def read_current(path: Path) -> T | None:
        try:
            status = path.stat()
        except OSError:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return read_version(path, stamp)

    return read_current


def until_entries_change(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Cache a reader of a folder's names. Raises `OSError`.

    Two changes close together may leave one time stamp, so a recent one is not trusted.
    """

    @lru_cache(maxsize=256)
    def read_version(folder: Path, _stamp: int) -> T:
        return read(folder)

    @wraps(read)
    def read_current(folder: Path) -> T:
        stamp = folder.stat().st_mtime_ns
        is_recent = abs(time.time_ns() - stamp) < _COARSEST_STAMP_NS
        return read(folder) if is_recent else read_version(folder, stamp)

    return read_current


def read_text(path: Path) -> str:
    """Raises `OSError` or `ValueError`."""
    try:
        return Source.decode(path.read_bytes(), Format.REQUIREMENTS).text
    except SourceError as error:
        raise ValueError(str(error)) from None


def read_setup_cfg(path: Path) -> ConfigParser:
    """Raises `OSError`, `ValueError` or `configparser.Error`."""
    parser = ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    parser.read_string(read_text(path))
    return parser


def read_toml(path: Path) -> dict[str, Any]:
    """Raises `OSError` or `ValueError`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        check_size(text)
        check_toml_keys(text)
        return tomli.loads(text)
    except Fault as fault:
        raise ValueError(fault.reason) from None
    except UnicodeDecodeError as error:
        raise ValueError(f"TOML must be saved as UTF-8 ({error})") from None
    except RecursionError:
        raise ValueError("values are nested too deeply") from None
