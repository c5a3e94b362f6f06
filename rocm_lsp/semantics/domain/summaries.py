"""What a call does, as far as its caller can tell."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from rocm_lsp.semantics.domain.events import Event, ModuleImport, Reference
from rocm_lsp.semantics.domain.frames import Raise
from rocm_lsp.semantics.domain.queries import Query
from rocm_lsp.semantics.domain.values import (
    NO_ORIGINS,
    UNKNOWN,
    Closure,
    Function,
    Given,
    Origins,
    Unknown,
    Value,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask

ANYTHING = (Given(UNKNOWN, starred=True),)


class Request(NamedTuple):
    """A call, less the place where it is made. Calls that are equal share a summary."""

    callee: Function | Closure
    query: Query
    depth: int
    arguments: tuple[Given, ...] = ANYTHING
    caught: frozenset[str] = frozenset()
    """What the handlers around it take, and so ends it."""
    reach: Mask = EVERYWHERE
    is_specific: bool = False
    """The arguments bring something of the machine's, for which the caller answers."""
    sizes_launch: bool = False


class Question(NamedTuple):
    """What a function that only returns a test of an option asks of it."""

    name: str
    """A parameter, or an attribute or entry of one."""
    if_true: frozenset[object]
    if_false: frozenset[object]
    reasons: Origins


class Summary(Struct, frozen=True):
    result: Value = UNKNOWN
    going_on: Mask = EVERYWHERE
    """The worlds in which the call may return."""
    raises: tuple[Raise, ...] = ()
    """In order."""
    reads: Origins = NO_ORIGINS
    """The facts that went into the above."""
    changes: tuple[tuple[int, Value], ...] = ()
    """What it makes of the arguments at these positions."""
    events: tuple[Event, ...] = ()
    """Those that befall the arguments."""
    references: tuple[tuple[str, Reference], ...] = ()
    """Its uses of the definitions that it was passed."""
    imports: tuple[ModuleImport, ...] = ()
    hands_out: bool = False
    """Whether it calls a parameter with something of the machine's."""
    swallows: frozenset[str] = frozenset()
    """For a context manager, the exceptions that it takes from the body."""
    steps: int = 0
    """They count for a caller whether or not it is the first, so that order never matters."""
    is_cut: bool = False
    refused: tuple[tuple[str, Unknown], ...] = ()
    """What the target is left with for these parameters, if the call returns."""
    question: Question | None = None

    @property
    def may_stop(self) -> bool:
        return bool(self.raises or self.refused) or self.going_on != EVERYWHERE

    @property
    def holds_closure(self) -> bool:
        return any(leaf.may_be(Closure) for _, leaf in self.result.leaves())


NOTHING_KNOWN = Summary()
