"""Narrows the files that may have a word. It never forgets one, so its answers need checking."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_ONLY_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256)
)
_ONLY_ASCII = _ONLY_WORDS[:128] + b" " * 128
_BUCKETS = 2**16 - 1
"""To keep the words themselves would take several times the memory."""


def words_in(text: bytes) -> set[bytes]:
    """Also the ASCII parts of the others, since prose may not put a space around a name."""
    words = set(text.translate(_ONLY_WORDS).split())
    return words if text.isascii() else words.union(b" ".join(words).translate(_ONLY_ASCII).split())


class WordIndex:
    def __init__(self) -> None:
        self._buckets: defaultdict[int, list[Path]] = defaultdict(list)

    def add(self, path: Path, words: Iterable[bytes]) -> None:
        for bucket in {hash(word) & _BUCKETS for word in words}:
            self._buckets[bucket].append(path)

    def candidates(self, word: bytes) -> list[Path]:
        return list(dict.fromkeys(self._buckets.get(hash(word) & _BUCKETS, ())))
