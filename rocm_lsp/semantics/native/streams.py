"""The code of one file as the compiler reads it, with the way back to where it is written."""

from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.semantics.domain.builds import Place, Source
from rocm_lsp.semantics.native.macros import AT_USE, Expansion
from rocm_lsp.syntax.native.scanning import Directive, scan
from rocm_lsp.text.edits import Span


class Spot(NamedTuple):
    place: Place
    """Where it is written, which may be in a macro."""
    used: Place | None = None
    """The macro's use."""
    is_pasted: bool = False


class Visit(Struct, eq=False):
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


class Include(Struct, eq=False):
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


class Stream(Struct, eq=False, dict=True):
    _texts: list[str] = field(default_factory=list)
    _starts: list[int] = field(default_factory=list)
    _origins: list[tuple[Visit, Span, Expansion | None]] = field(default_factory=list)
    length: int = 0
    has_pasted: bool = False

    @cached_property
    def code(self) -> str:
        return "".join(self._texts)

    def copy(self, visit: Visit, text: str, start: int) -> None:
        self._add(text, (visit, Span(start, start + len(text)), None))

    def expansion(self, visit: Visit, use: Span, expansion: Expansion) -> None:
        self.has_pasted |= expansion.has_pasted
        self._add(expansion.text, (visit, use, expansion))

    def visit_at(self, offset: int) -> Visit:
        return self._origins[bisect_right(self._starts, offset) - 1][0]

    def spot(self, start: int, end: int) -> Spot:
        """Of code that is not written in one piece, it is that of the first piece."""
        index = bisect_right(self._starts, start) - 1
        (visit, span, expansion), inner = self._origins[index], start - self._starts[index]
        if not (expansion and expansion.tokens):
            first = min(span.start + inner, span.end)
            return Spot(visit.place(Span(first, min(first + end - start, span.end))))
        number = min(max(bisect_right(expansion.starts, inner), 1), len(expansion.tokens))
        token, used = expansion.tokens[number - 1], visit.place(span)
        own = Span(token.start, token.start + (1 if token.is_pasted else len(token.text)))
        if token.path is AT_USE:
            return Spot(
                visit.place(Span(span.start + own.start, span.start + own.end)),
                None,
                token.is_pasted,
            )
        return Spot(Place(token.path, own), used, token.is_pasted) if token.path else Spot(used)

    def _add(self, text: str, origin: tuple[Visit, Span, Expansion | None]) -> None:
        self._texts.append(text)
        self._starts.append(self.length)
        self._origins.append(origin)
        self.length += len(text)
