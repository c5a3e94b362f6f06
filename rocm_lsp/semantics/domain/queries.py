"""What a definition is asked for, which decides how much of the project has to be looked at."""

from __future__ import annotations

from enum import IntEnum, auto
from typing import NamedTuple

from rocm_lsp.semantics.domain.frames import ALL_STORES, NO_STORES, below


class Need(IntEnum):
    DATA = auto()
    """A value that can be at fault where it arrives. A yes or a no can only guard."""
    ANY = auto()
    """Also a guard: whatever differs between machines."""
    STOP = auto()
    """A function that raises, or ends the program, on some machines."""
    FAIL = auto()
    """Also one in which something fails, which matters only where a handler takes that."""
    WARPS = auto()
    """A plain number, which matters only where it becomes a kernel's `num_warps`."""


class Query(NamedTuple):
    need: Need = Need.ANY
    depth: int = ALL_STORES
    """As in an evaluation, so that asking and evaluating form no cycle."""
    with_objects: bool = False
    """Data may lie in an object, so that a function which `Carriers` has cleared still counts."""

    @property
    def is_about_stops(self) -> bool:
        return self.need in (Need.STOP, Need.FAIL)

    @property
    def deeper(self) -> Query:
        return self._replace(depth=below(self.depth))


AS_WRITTEN = Query(Need.DATA, NO_STORES)
"""For what a class itself binds, whatever its methods store."""
DATA, ANY, STOP = Query(Need.DATA), Query(Need.ANY), Query(Need.STOP, NO_STORES)
FAIL = Query(Need.FAIL, NO_STORES)
