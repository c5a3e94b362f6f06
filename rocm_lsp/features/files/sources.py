"""Reads files as their own tools do, and rewrites them whole or not at all."""

import codecs
import os
import shutil
import stat
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from rocm_lsp.syntax.formats import Format, encoding_of_python, format_of

MAX_BYTES = 64 * 1024 * 1024
REWRITING = threading.RLock()
"""Held while a draft lies beside a file."""
_SHEBANG_BYTES = 256
_MARKED_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class SourceError(Exception):
    """Why a file cannot be read or written, as a clause for the user."""


class Source(Struct, frozen=True):
    data: bytes
    encoding: str
    text: str
    mark: bytes = b""
    """A byte-order mark that the encoding does not write by itself."""
    errors: str = "strict"

    @classmethod
    def decode(cls, data: bytes, kind: Format | None = Format.PYTHON) -> "Source":
        """`kind` comes from `format_of_data`."""
        if kind is Format.PYTHON:
            return cls._decode_python(data)
        # A shell does not mind a stray byte in a comment, so such bytes are carried along.
        (mark, encoding), errors = _mark_and_encoding(data), "surrogateescape"
        try:
            text = data[len(mark) :].decode(encoding, errors)
        except UnicodeError as error:
            raise SourceError(f"{error}; save it as UTF-8") from None
        if "\0" in text:
            raise SourceError("it holds null bytes, as binary files do; save it as UTF-8")
        return cls(data, encoding, text, mark, errors)

    @classmethod
    def _decode_python(cls, data: bytes) -> "Source":
        if b"\0" in data:
            raise SourceError(
                "it holds null bytes, as binary and UTF-16 files do; save it as UTF-8"
            )
        try:
            encoding = encoding_of_python(data)
            return cls(data, encoding, data.decode(encoding))
        except (SyntaxError, ValueError, LookupError) as error:
            raise SourceError(f"{error}; save it as UTF-8 or declare its encoding") from None

    def encode(self, text: str) -> bytes:
        """New text in this file's encoding."""
        try:
            if self.mark + self.text.encode(self.encoding, self.errors) == self.data:
                return self.mark + text.encode(self.encoding, self.errors)
        except UnicodeError:
            raise SourceError(f"the fixed text cannot be written as {self.encoding}") from None
        raise SourceError(f"writing it as {self.encoding} would change other bytes")


def format_of_data(path: Path, data: bytes, language: str = "") -> Format | None:
    mark, encoding = _mark_and_encoding(data)
    return format_of(path, language, data[len(mark) : _SHEBANG_BYTES].decode(encoding, "replace"))


def is_script(path: Path) -> bool:
    """Whether it starts with a shebang that we know."""
    with suppress(OSError):
        if stat.S_ISREG(path.stat().st_mode):
            with path.open("rb", buffering=0) as stream:
                return format_of_data(path, stream.read(_SHEBANG_BYTES)) is not None
    return False


def _mark_and_encoding(data: bytes) -> tuple[bytes, str]:
    marked = (each for each in _MARKED_ENCODINGS.items() if data.startswith(each[0]))
    return next(marked, (b"", "utf-8"))


def read(path: Path) -> bytes:
    try:
        status = path.stat()
        # Opening a pipe would wait for a writer.
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("it is not a regular file")
        if status.st_size > MAX_BYTES:
            raise SourceError(f"it is larger than {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise SourceError(error.strerror) from None


def rewrite(path: Path, old: bytes, new: bytes) -> None:
    """Replace a file that still holds `old`. A symbolic link is followed and stays a link."""
    try:
        with REWRITING:
            _replace(path.resolve(), old, new)
    except OSError as error:
        raise SourceError(error.strerror) from None


def _replace(path: Path, old: bytes, new: bytes) -> None:
    status = path.stat()
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise SourceError("it is read-only")
    if status.st_nlink > 1:
        raise SourceError("replacing it would break its hard links; use --diff")
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".rocm-lsp-", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(new)
            stream.flush()
            os.fsync(descriptor)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, status.st_uid, status.st_gid)
        # This brings along extended attributes, and also the old times.
        shutil.copystat(path, draft)
        os.utime(draft)
        if read(path) != old:
            raise SourceError("it changed while it was being checked")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
