"""Rounds of edits, folded into one set of small edits against the first text."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rocm_lsp.text.edits import Edit, Span

_Piece = range | str
"""Offsets that survive from the original, or new text. Both can be measured and sliced."""


class Rewrite:
    def __init__(self, original: str) -> None:
        self._length = len(original)
        self._pieces: list[_Piece] = [range(self._length)]

    def add(self, edits: Iterable[Edit]) -> None:
        """Record edits whose offsets are into the result of the earlier rounds."""
        rest = deque(self._pieces)
        pieces: list[_Piece] = []
        done = 0
        for (start, end), text in sorted(edits, key=lambda edit: edit.span):
            pieces += _take(rest, start - done)
            _take(rest, end - start)
            pieces.append(text)
            done = end
        self._pieces = [piece for piece in (*pieces, *rest) if piece]

    def origins(self, offsets: Iterable[int]) -> list[int]:
        """Where offsets of the result were in the original. New text is where it was put."""
        starts = list(accumulate(map(len, self._pieces), initial=0))
        origins = []
        for offset in offsets:
            index = bisect_right(starts, offset, hi=len(self._pieces)) - 1
            while index >= 0 and isinstance(self._pieces[index], str):
                index -= 1
            piece = self._pieces[index] if index >= 0 else range(0)
            assert isinstance(piece, range)
            origins.append(min(piece.start + offset - starts[max(index, 0)], piece.stop))
        return origins

    def edits(self) -> Iterator[Edit]:
        done = 0
        new_text = ""
        for piece in (*self._pieces, range(self._length, self._length)):
            if isinstance(piece, str):
                new_text += piece
                continue
            if new_text or piece.start > done:
                yield Edit(Span(done, piece.start), new_text)
            done, new_text = piece.stop, ""


def _take(pieces: deque[_Piece], length: int) -> list[_Piece]:
    taken = []
    while length:
        piece = pieces.popleft()
        if len(piece) > length:
            pieces.appendleft(piece[length:])
            piece = piece[:length]
        taken.append(piece)
        length -= len(piece)
    return taken
