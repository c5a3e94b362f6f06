"""What a shared rule gives. Its place and its fix depend on the format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.rules.definition import Report


@dataclass(frozen=True)
class Ruling:
    code: str
    verdict: Verdict
    entry: Entry
    message: str


def reported(code: str, ruling: Ruling | None, **place: Any) -> Iterator[Report]:
    """For the Python rule with this code. The keywords are those of `Report`."""
    if ruling and ruling.code == code:
        yield Report(ruling.message, ruling.entry, verdict=ruling.verdict, **place)
