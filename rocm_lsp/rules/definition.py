"""How a rule is written: one decorated function, whose docstring is its explanation."""

import ast
from collections.abc import Callable, Hashable, Iterable, Sequence
from inspect import cleandoc
from typing import Any, TypeVar

from msgspec import Struct

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.model import Fix, Rule
from rocm_lsp.semantics.domain.events import Event
from rocm_lsp.semantics.domain.values import Site
from rocm_lsp.semantics.domain.worlds import Mask

E = TypeVar("E", bound=Event)


class Report(Struct, frozen=True):
    message: str
    entry: Entry | None = None
    """The fact behind it, for its sources."""
    node: ast.AST | Site | None = None
    """What to mark, if not the event's own node."""
    worlds: Mask = 0
    """Given so that the message can name the GPUs, platforms or releases, if only some are hit."""
    verdict: Verdict | None = None
    """If not the rule's own."""
    causes: Sequence[tuple[Site, str]] = ()
    """Where the offending value came from. Of reports with one first cause, the first is kept."""
    fixes: Callable[[], Sequence[Fix]] = tuple
    once: Hashable = None
    """Of a rule's reports in a file that have this in common, the first is kept."""


Check = Callable[[Context, E], Iterable[Report]]

CHECKS: dict[type[Event], list[tuple[Rule, Check[Any]]]] = {}
RULES: dict[str, Rule] = {}


def register(
    code: str, name: str, verdict: Verdict, explanation: str, *, only_in_plans: bool = False
) -> Rule:
    if code in RULES:
        raise ValueError(f"two rules have the code {code}")
    RULES[code] = Rule(code, name, verdict, cleandoc(explanation), only_in_plans)
    return RULES[code]


def rule(
    code: str, name: str, verdict: Verdict, *events: type[Event]
) -> Callable[[Check[E]], Check[E]]:
    """Call the function for each event of these kinds."""

    def decorate(check: Check[E]) -> Check[E]:
        described = register(code, name, verdict, check.__doc__ or "")

        for kind in events:
            CHECKS.setdefault(kind, []).append((described, check))
        return check

    return decorate
