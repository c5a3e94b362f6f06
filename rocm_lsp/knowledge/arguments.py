"""Finds the entries for what a call is given."""

from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.text.patterns import regex

_PARAMETER = regex(r"(.+)\((\w+)(?:@(\d))?\)")


class Parameter(NamedTuple):
    callee: str
    keyword: str
    position: int | None
    entry: Entry


@lru_cache(8192)
def parameters_of(callee: str) -> list[Parameter]:
    return [each for each in _parameters() if fnmatchcase(callee, each.callee)]


def holds_for(entry: Entry, value: str) -> bool:
    return any(fnmatchcase(value, each) for each in entry.values)


@lru_cache(4096)
def argument_entry(value: str) -> Entry | None:
    """For a string that means the same wherever it is given, as a hub kernel's name does."""
    entry = catalogue().get(Kind.ARGUMENT, value.partition("@")[0])
    return entry if entry and holds_for(entry, value) else None


@cache
def _parameters() -> list[Parameter]:
    entries = (each for each in catalogue().entries if each.kind is Kind.ARGUMENT)
    found = ((_PARAMETER.fullmatch(each), entry) for entry in entries for each in entry.given_to)
    return [Parameter(m[1], m[2], int(m[3]) if m[3] else None, entry) for m, entry in found if m]
