"""Loads `data/*.toml` and looks entries up."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from rocm_lsp.knowledge.entries import Entry, Gpu, Kind, Release, TorchRelease, Values, Verdict
from rocm_lsp.knowledge.gpu_names import find_gpu

DATA = Path(__file__).with_name("data")


class Catalogue:
    def __init__(self, entries: list[Entry], gpus: list[Gpu], releases: list[TorchRelease]) -> None:
        self.entries = entries
        self.releases = releases
        """Oldest first."""
        self.gpus = {gpu.name: gpu for gpu in gpus}
        self.default_gpus = tuple(gpu for gpu in gpus if gpu.default)
        self._names: dict[Kind, dict[str, Entry]] = {kind: {} for kind in Kind}
        for entry in entries:
            for name in (entry.name, *entry.also):
                if self._names[entry.kind].setdefault(name, entry) is not entry:
                    raise ValueError(f"the catalogue has two entries for {name}")
        self._patterns = {
            kind: [(name.partition("*")[0], name) for name in names if "*" in name]
            for kind, names in self._names.items()
        }

    def get(self, kind: Kind, name: str) -> Entry | None:
        """The entry with this name, or else the first whose `*` pattern matches it."""
        if entry := self._names[kind].get(name):
            return entry
        for start, pattern in self._patterns[kind]:
            if name.startswith(start) and _pattern(pattern).fullmatch(name):
                return self._names[kind][pattern]
        return None

    def names(self, kind: Kind) -> dict[str, Entry]:
        """Every spelling of this kind."""
        return self._names[kind]

    def enclosing(self, kind: Kind, dotted_name: str) -> Entry | None:
        """The entry for a dotted name, or for the nearest parent that has one."""
        while dotted_name:
            if entry := self.get(kind, dotted_name):
                return entry
            dotted_name = dotted_name.rpartition(".")[0]
        return None

    def gpu(self, name: str) -> Gpu | None:
        """The GPU with this gfx target or product name, however that is spelled."""
        found = find_gpu(name, self.gpus.values())
        return found.gpu if found else None


@cache
def catalogue() -> Catalogue:
    entries: list[Entry] = []
    gpus: list[Gpu] = []
    releases: list[TorchRelease] = []
    for path in sorted(DATA.glob("*.toml")):
        tables = read_data(path)
        gpus += [Gpu(name, **_fields(table)) for name, table in tables.pop("gpu", {}).items()]
        releases += (
            TorchRelease(_release(name), **_fields(table))
            for name, table in tables.pop("release", {}).items()
        )
        entries += _entries(tables)
    return Catalogue(entries, gpus, releases)


def read_data(path: Path) -> dict[str, Any]:
    return tomli.loads(path.read_text(encoding="utf-8"))


def _entries(tables: dict[str, Any]) -> Iterator[Entry]:
    checked = tables.pop("checked")
    for kind, named in tables.items():
        for name, table in named.items():
            fields = {"checked": checked, **_fields(table), "verdict": Verdict(table["verdict"])}
            for key in fields.keys() & {"since", "deprecated", "fixed_in", "fails_from"}:
                fields[key] = _release(fields[key])
            if "value" in fields:
                fields["value"] = Values(**fields["value"])
            yield Entry(Kind(kind), name, **fields)


def _fields(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.replace("-", "_"): tuple(value) if isinstance(value, list) else value
        for key, value in table.items()
    }


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(re.escape(name).replace(r"\*", ".*"))


def _release(text: str) -> Release:
    major, minor = text.split(".")
    return int(major), int(minor)
