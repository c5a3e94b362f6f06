"""What a shared rule gives. Its place and its fix depend on the format."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.rules.definition import Report


class Ruling(Struct, frozen=True):
    code: str
    verdict: Verdict
    entry: Entry
    message: str


def reported(code: str, ruling: Ruling | None, **place: Any) -> Iterator[Report]:
    """For the Python rule with this code. The keywords are those of `Report`."""
    if ruling and ruling.code == code:
        yield Report(ruling.message, ruling.entry, verdict=ruling.verdict, **place)
