"""Text that remembers where in its file each character stands."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_CARRIAGE_RETURN = regex(r"\r(?=\n)")
_FIELD = regex(r"\S+")


class Excerpt(Struct, frozen=True, eq=False):
    """A piece of a file as its reader understands it: unquoted, joined or expanded."""

    text: str
    offsets: Sequence[int]
    """Of each character. Those of a variable's value lead to its assignment."""
    span: Span
    """Where the piece is written."""

    @classmethod
    def at(cls, text: str, start: int = 0) -> "Excerpt":
        end = start + len(text)
        return cls(text, range(start, end), Span(start, end))

    @classmethod
    def standing_for(cls, text: str, span: Span) -> "Excerpt":
        """Text that the file does not spell out."""
        return cls(text, [-1] * len(text), span)

    @classmethod
    def decoded(cls, text: str, written: "Excerpt") -> "Excerpt":
        """The string that a parser made by removing quotes, escapes or indentation."""
        if (start := written.text.rfind(text)) >= 0:
            return written[start : start + len(text)]
        offsets, position = [], 0
        for char in text:
            # A character that is not close by came from an escape.
            found = -1 if char.isspace() else written.text.find(char, position, position + 200)
            offsets.append(
                written.offsets[found if found >= 0 else min(position, len(written.text) - 1)]
            )
            position = max(found + 1, position)
        return cls(text, offsets, written.span)

    @classmethod
    def join(cls, pieces: Iterable["Excerpt"], span: Span) -> "Excerpt":
        pieces = list(pieces)
        if len(pieces) == 1:
            return cls(pieces[0].text, pieces[0].offsets, span)
        offsets = list(chain.from_iterable(piece.offsets for piece in pieces))
        return cls("".join(piece.text for piece in pieces), offsets, span)

    def __getitem__(self, part: slice) -> "Excerpt":
        offsets = self.offsets[part]
        is_here = offsets and self.span.start <= offsets[0] <= offsets[-1] < self.span.end
        span = Span(offsets[0], offsets[-1] + 1) if is_here else self.span
        return Excerpt(self.text[part], offsets, span)

    def without(self, pattern: re.Pattern[str]) -> "Excerpt":
        cuts = [0, *(end for match in pattern.finditer(self.text) for end in match.span()), None]
        if len(cuts) == 2:
            return self
        return Excerpt.join(
            (self[a:b] for a, b in zip(cuts[::2], cuts[1::2], strict=True)), self.span
        )

    def with_line_feeds(self) -> "Excerpt":
        joined = self.without(_CARRIAGE_RETURN)
        return Excerpt(joined.text.replace("\r", "\n"), joined.offsets, self.span)

    def matches(self, pattern: re.Pattern[str]) -> Iterator["Excerpt"]:
        return (self[match.start() : match.end()] for match in pattern.finditer(self.text))

    def fields(self) -> list["Excerpt"]:
        return list(self.matches(_FIELD))

    def strip(self) -> "Excerpt":
        return self[len(self.text) - len(self.text.lstrip()) : len(self.text.rstrip())]

    def partition(self, separator: str) -> tuple["Excerpt", "Excerpt | None"]:
        index = self.text.find(separator)
        return (self, None) if index < 0 else (self[:index], self[index + len(separator) :])

    def home(self, file: str) -> Span | None:
        """Where the file spells this text out in one piece, so that it can be edited."""
        start = self.offsets[0] if self.text else -1
        end = start + len(self.text)
        is_whole = start >= 0 and self.offsets[-1] == end - 1 and file[start:end] == self.text
        return Span(start, end) if is_whole else None
