"""The code of one file as the compiler reads it, with the way back to where it is written."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rocm_lsp.semantics.domain.builds import Place, Source
from rocm_lsp.semantics.native.macros import Token
from rocm_lsp.syntax.native.scanning import Directive, scan
from rocm_lsp.text.edits import Span


class Spot(NamedTuple):
    place: Place
    """Where it is written, which may be in a macro."""
    used: Place | None = None
    """The macro's use."""
    is_pasted: bool = False


@dataclass(eq=False)
class Visit:
    """One reading of a file."""

    source: Source
    is_converted: bool
    include: "Include | None" = None

    @property
    def code(self) -> str:
        return scan(self.source.text).code

    def place(self, span: Span) -> Place:
        start = self.source.start
        return Place(self.source.path, Span(start + span.start, start + span.end))


@dataclass(eq=False)
class Include:
    visit: Visit
    directive: Directive
    name: str
    is_own: bool
    """Whether the project has the file."""

    @property
    def place(self) -> Place:
        return self.visit.place(self.directive.span)

    @property
    def line(self) -> str:
        return self.visit.source.text[slice(*self.directive.span)]

    @property
    def is_spaced(self) -> bool:
        """As hipify needs it, to follow it."""
        return self.line.startswith(('#include "', "#include <"))


@dataclass(eq=False)
class Stream:
    _texts: list[str] = field(default_factory=list)
    _starts: list[int] = field(default_factory=list)
    _origins: list[tuple[Visit, int, Span | None, Token | None]] = field(default_factory=list)
    length: int = 0
    has_pasted: bool = False

    @cached_property
    def code(self) -> str:
        return "".join(self._texts)

    def copy(self, visit: Visit, text: str, start: int) -> None:
        self._add(text, (visit, start, None, None))

    def expansion(self, visit: Visit, use: Span, tokens: list[Token]) -> None:
        self._add(" ", (visit, use.start, None, None))
        for token, after in zip(tokens, [*tokens[1:], None], strict=False):
            self.has_pasted |= token.is_pasted
            is_close = after and after[1:3] == (token.path, token.start + len(token.text))
            text = token.text if is_close and not token.is_pasted else f"{token.text} "
            self._add(text, (visit, use.start, use, token))

    def visit_at(self, offset: int) -> Visit:
        return self._origins[bisect_right(self._starts, offset) - 1][0]

    def spot(self, start: int, end: int) -> Spot:
        """Of code that is not written in one piece, it is that of the first piece."""
        index = bisect_right(self._starts, start) - 1
        visit, origin, use, token = self._origins[index]
        if token and use:
            used = visit.place(use)
            own = token.place or used
            is_argument = own.path == used.path and used.span.covers(own.span)
            if token.is_pasted:
                own = Place(own.path, Span(own.span.start, own.span.start + 1))
            return Spot(own, None if is_argument else used, token.is_pasted)
        first = origin + start - self._starts[index]
        room = self._starts[index] + len(self._texts[index]) - start
        return Spot(visit.place(Span(first, first + min(end - start, room))))

    def _add(self, text: str, origin: tuple[Visit, int, Span | None, Token | None]) -> None:
        self._texts.append(text)
        self._starts.append(self.length)
        self._origins.append(origin)
        self.length += len(text)
