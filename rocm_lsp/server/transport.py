"""Messages on standard input and output.

pygls's own loop loses its place after one bad header, and cannot see what is waiting.
"""

import json
import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import BinaryIO

from lsprotocol import types

from rocm_lsp.text.patterns import regex

# Not anchored at the start: after too short a length, the rest of that body comes first.
_CONTENT_LENGTH = regex(rb"content-length:\s*(\d{1,9})\s*$", re.IGNORECASE)

Task = Callable[[], None]


class Unparsable(ValueError):
    """Stands in the inbox for a body that is not JSON."""


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Take private copies of both streams, and send stray output to standard error."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return streams


class Inbox:
    """Reads ahead on its own thread, so that the server can tell when newer messages wait."""

    def __init__(self, stream: BinaryIO) -> None:
        self.closed = threading.Event()
        self._arrivals: SimpleQueue[bytes | Task | None] = SimpleQueue()
        self._waiting: deque[object] = deque()
        self._exhausted = False
        threading.Thread(target=self._read, args=(stream,), name="input", daemon=True).start()

    def __len__(self) -> int:
        while not self._arrivals.empty():
            self._accept(self._arrivals.get())
        return len(self._waiting)

    def post(self, task: Task) -> None:
        """Lets any thread put a function among the messages."""
        self._arrivals.put(task)

    def stays_empty(self, seconds: float) -> bool:
        """Wait that long at most for a message, or for the end of the input."""
        if not self and not self._exhausted:
            with suppress(Empty):
                self._accept(self._arrivals.get(timeout=seconds))
        return not self and not self._exhausted

    def take(self) -> object:
        """Wait for the next message. Raises `EOFError` after the last."""
        while not self:
            if self._exhausted:
                raise EOFError
            self._accept(self._arrivals.get())
        return self._waiting.popleft()

    def cancels(self, request_id: object) -> bool:
        """Whether the client has already withdrawn this request."""
        for message in self._waiting:
            match message:
                case {"method": types.CANCEL_REQUEST, "params": {"id": id_}} if id_ == request_id:
                    return True
        return False

    def _accept(self, body: bytes | Task | None) -> None:
        if body is None:
            self._exhausted = True
            return
        try:
            self._waiting.append(json.loads(body) if isinstance(body, bytes) else body)
        except (ValueError, RecursionError) as error:
            self._waiting.append(Unparsable(str(error)))

    def _read(self, stream: BinaryIO) -> None:
        try:
            for body in _bodies(stream):
                self._arrivals.put(body)
        finally:
            self._arrivals.put(None)
            self.closed.set()


def _bodies(stream: BinaryIO) -> Iterator[bytes]:
    length = None
    for header in stream:
        if match := _CONTENT_LENGTH.search(header):
            length = int(match[1])
        elif length is not None and not header.strip():
            yield stream.read(length)
            length = None
