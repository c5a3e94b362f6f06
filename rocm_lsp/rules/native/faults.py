"""What a check of C++ gives."""

from collections.abc import Hashable, Iterable

from msgspec import Struct

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Gpu, Kind, Verdict
from rocm_lsp.rules.model import Fix, Rule
from rocm_lsp.semantics.domain.builds import Place
from rocm_lsp.semantics.native.streams import Spot

_EXPANDED = "The macro is used here."


class Fault(Struct, frozen=True):
    rule: Rule
    verdict: Verdict
    entry: Entry | None
    message: str
    place: Place
    related: tuple[tuple[Place, str], ...] = ()
    fix: Fix | None = None
    """Its edits are in the file of `place`."""
    gpus: tuple[Gpu, ...] | None = None
    """If not all that get this code."""
    once: Hashable = None
    """Those of one file that have it in common are one problem."""
    needs_rewrite: bool = False
    """The source is written for NVIDIA's own units, and no edit of its other lines helps."""
    waits_for: "Fault | None" = None


def fact(name: str) -> Entry:
    return catalogue().names(Kind.NATIVE)[name]


def fault(
    rule: Rule,
    entry: Entry,
    at: Spot | Place,
    lead: str = "",
    *,
    behind: Iterable[tuple[Spot, str]] = (),
    fix: Fix | None = None,
    gpus: Iterable[Gpu] | None = None,
    once: Hashable = None,
    verdict: Verdict | None = None,
) -> Fault:
    """`lead` is a sentence that goes before the entry's."""
    spot = at if isinstance(at, Spot) else Spot(at)
    related = [(spot.used, _EXPANDED)] if spot.used else []
    related += ((each.used or each.place, note) for each, note in behind)
    message, hit = f"{lead} {entry.message}".strip(), None if gpus is None else tuple(gpus)
    verdict = verdict or entry.verdict
    return Fault(rule, verdict, entry, message, spot.place, tuple(related), fix, hit, once)
