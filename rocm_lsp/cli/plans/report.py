"""A plan as plain text and places, which each format lays out in its own way."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.cli.reports import Diagnostic
from rocm_lsp.features.plan.install import Install
from rocm_lsp.knowledge.installing import Route
from rocm_lsp.rules.requirements import TORCH_FAMILY

NO_PROMISE = "Memory, speed, and the code inside dependencies. Nothing was run on a GPU."


class Step(NamedTuple):
    place: str
    code: str


class Stop(NamedTuple):
    diagnostic: Diagnostic
    way: list[Step]

    @property
    def route(self) -> str:
        return " > ".join(step.place for step in self.way)

    @property
    def text(self) -> str:
        return f"{self.diagnostic.code} {self.diagnostic.message}"


class Row(NamedTuple):
    command: str
    verdict: str
    found_at: str
    stops: list[Stop]
    ways_round: list[str]
    would_block: dict[str, str]
    not_examined: list[str]
    """The places that could hide a blocker of this command."""

    @property
    def remarks(self) -> list[str]:
        found = []
        if self.verdict == "unknown":
            found.append("It starts no script, module or console script of this project.")
        if self.ways_round:
            found.append(f"Way round: {' or '.join(f'`{each}`' for each in self.ways_round)}.")
        if self.would_block:
            options = (f"`{option}` ({place})" for option, place in self.would_block.items())
            found.append(f"Blocked with {' or '.join(options)}.")
        if self.not_examined and self.verdict == "clear":
            places, more = ", ".join(self.not_examined[:2]), len(self.not_examined) - 2
            found.append(f"Not examined: {places}{f' and {more} more' * (more > 0)}.")
        return found


class Need(NamedTuple):
    name: str
    route: str
    note: str
    source: str
    commands: list[str]

    @property
    def remark(self) -> str:
        """Of one that takes work, also how many commands that is for."""
        if (
            self.route in (Route.WORKS, Route.UNKNOWN)
            or self.name in TORCH_FAMILY
            or not self.commands
        ):
            return self.note
        count = len(self.commands)
        return f"{self.note} {count} command{'s' * (count > 1)} may load it.".lstrip()


class Plan(Struct):
    project: str
    target: str
    rows: list[Row]
    install: Install
    needs: list[Need]
    not_examined: list[tuple[str, str]]
    """Each place with its reason."""
    by_gpu: dict[str, list[str]] = field(default_factory=dict)
    """The verdict of each row on each GPU, if there are several."""

    @property
    def headline(self) -> str:
        counts = Counter(row.verdict for row in self.rows)
        names = {"clear": "with no known blocker", "unknown": "not understood"}
        order = ("blocked", "differs", "clear", "unknown")
        parts = ", ".join(
            f"{counts[each]} {names.get(each, each)}" for each in order if counts[each]
        )
        total = f"{len(self.rows)} command{'s' * (len(self.rows) != 1)}: {parts}"
        none = "No command was found; name one with `--command`"
        return f"{self.project} on {self.target}. {total if self.rows else none}."
