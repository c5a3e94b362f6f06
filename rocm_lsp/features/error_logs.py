"""Finds known errors and traceback lines in a log, a piece at a time."""

from collections.abc import Iterable, Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind
from msgspec import Struct, field

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.text.patterns import regex

PIECE = 1 << 20
MOST_FRAMES = 2_000
_OVERLAP = 4_096
"""Bytes, in which a message or a frame that two pieces share is whole."""

_COLOUR = regex(rb"\x1b\[[0-9;?]*[A-Za-z]")
# A rank, a worker, a container, a task's number or a time, as launchers put them before a line.
_PREFIX = (
    rb"[ \t]*(?:\[[^\]\n]{1,60}\](?:<\w+>)?:?|\([^)\n]{1,80}\)|[\w.-]{1,40} +\||\d+:(?= )"
    rb"|#\d+ [\d.]+|\d\d[\d/-]*[-/:]\d\d[\w:.,+-]*|E(?= ))"
)
_PREFIXES = regex(rb"\n(?:[\w.-]{1,40}\d:(?= )|%b)(?:%b)*" % (_PREFIX, _PREFIX))
_FRAME = regex(rb'File "([^"\n]{1,400})", line (\d{1,9})')
_SIGNIFICANT = b"abcdefghijklmnopqrstuvwxyz0123456789"
_DROPPED = bytes(set(range(256)) - set(_SIGNIFICANT))


class Log(Struct):
    errors: dict[Entry, None] = field(default_factory=dict)
    """In the order in which they first appear."""
    frames: dict[tuple[str, int], None] = field(default_factory=dict)
    """The last few files and rows of its tracebacks."""


def read_log(pieces: Iterable[bytes]) -> Log:
    log, (searcher, entries) = Log(), _searcher()
    for piece in _overlapping(pieces):
        plain = _COLOUR.sub(b"", piece) if b"\x1b" in piece else piece
        found = searcher.find_matches_as_indexes(_squeezed(_PREFIXES.sub(b"", plain)))
        # What looked like a prefix may be the start of a message's next line.
        found += searcher.find_matches_as_indexes(_squeezed(plain))
        log.errors |= dict.fromkeys(entries[index] for index, _, _ in found)
        for path, row in dict.fromkeys(_FRAME.findall(plain)):
            log.frames[path.decode(errors="replace"), int(row)] = None
        log.frames = dict.fromkeys([*log.frames][-MOST_FRAMES:])
    # The start of a status says less than the whole, which the end of a piece may have cut off.
    whole = [each.name for each in log.errors]
    log.errors = {e: None for e in log.errors if sum(n.startswith(e.name) for n in whole) == 1}
    return log


def _overlapping(pieces: Iterable[bytes]) -> Iterator[bytes]:
    tail = b""
    for piece in pieces:
        # PowerShell redirects to UTF-16.
        yield (joined := tail + piece.replace(b"\0", b""))
        tail = joined[-_OVERLAP:]


def _squeezed(text: bytes) -> bytes:
    """Letters and digits alone, so that no wrap, box or quoting matters."""
    return text.replace(b"\\n", b"").lower().translate(None, _DROPPED)


@cache
def _searcher() -> tuple[BytesAhoCorasick, list[Entry]]:
    known = catalogue().names(Kind.MESSAGE)
    texts = [_squeezed(name.encode()) for name in known]
    return BytesAhoCorasick(texts, matchkind=MatchKind.LeftmostLongest), [*known.values()]
