"""The problems that a team has accepted for now, so that only new ones are reported."""

import json
import os
from collections import Counter
from pathlib import Path

from rocm_lsp.cli.reports import Diagnostic, FileReport
from rocm_lsp.features.files import sources

HEADER = "# rocm-lsp baseline, format 1"
_Entry = tuple[str, str, str]
"""A path from the baseline's folder, a code and a fingerprint."""


class BaselineError(Exception):
    """Its text is for the user."""


def without_accepted(path: Path, reports: list[FileReport]) -> int:
    """Takes them out of the reports, and says how many there were."""
    accepted = Counter(_read(path))
    before = accepted.total()
    for report in reports:
        kept = []
        for each in report.diagnostics:
            if each.fails and accepted[entry := _entry(path, each)]:
                accepted[entry] -= 1
            else:
                kept.append(each)
        report.diagnostics = kept
    return before - accepted.total()


def update(path: Path, reports: list[FileReport]) -> None:
    """Entries for files that are still there, and were not checked in this run, stay."""
    checked = {_name(path, report.path) for report in reports}
    old = _read(path) if path.exists() else []
    entries = [e for e in old if e[0] not in checked and (path.parent / e[0]).exists()]
    entries += (_entry(path, e) for report in reports for e in report.diagnostics if e.fails)
    data = "".join(f"{line}\n" for line in (HEADER, *map(json.dumps, sorted(entries)))).encode()
    try:
        if path.exists():
            sources.rewrite(path, sources.read(path), data)
        else:
            path.write_bytes(data)
    except (sources.SourceError, OSError) as error:
        raise BaselineError(f"{path.name} was not written: {error}") from None


def _read(path: Path) -> list[_Entry]:
    try:
        header, *lines = sources.read(path).decode("utf-8-sig").splitlines() or [""]
    except (sources.SourceError, UnicodeError) as error:
        raise BaselineError(f"{path.name} cannot be read: {error}") from None
    if header.strip() != HEADER:
        raise BaselineError(f"{path.name} does not start with `{HEADER}`")
    return [_parsed(path, row, line) for row, line in enumerate(lines, 2) if line.strip()]


def _parsed(path: Path, row: int, line: str) -> _Entry:
    try:
        match json.loads(line):
            case [str(name), str(code), str(fingerprint)]:
                return name, code, fingerprint
    except (ValueError, RecursionError):
        pass
    raise BaselineError(f"{path.name}:{row}: this is no entry of a baseline")


def _entry(path: Path, diagnostic: Diagnostic) -> _Entry:
    return _name(path, diagnostic.path), diagnostic.code, diagnostic.fingerprint


def _name(baseline: Path, file: Path) -> str:
    return Path(os.path.relpath(file, baseline.parent)).as_posix()
