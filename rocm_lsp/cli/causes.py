"""One problem per cause, where the cause spans files. A file's own analysis cannot list those."""

from dataclasses import replace
from pathlib import Path

from rocm_lsp.cli.reports import Diagnostic, FileReport, Note
from rocm_lsp.features.causes import FAILING_IMPORT

FEWEST_IN_FOLDER = 5
"""Files that need one NVIDIA package, from which a package is taken to be written for it."""


def by_cause(reports: list[FileReport]) -> list[FileReport]:
    _list_dormant(reports)
    _join_folders(reports)
    return reports


def _list_dormant(reports: list[FileReport]) -> None:
    """Each problem that waits behind an import in another file goes under that import."""
    waiting: dict[tuple[Path, int], list[Note]] = {}
    for path, row, note in (each for report in reports for each in report.dormant):
        waiting.setdefault((path, row), []).append(note)
    for report in reports if waiting else ():
        for index, each in enumerate(report.diagnostics):
            if each.code == FAILING_IMPORT:
                rows = range(each.start.row, each.end.row + 1)
                notes = (note for row in rows for note in waiting.pop((each.path, row), ()))
                report.diagnostics[index] = replace(each, notes=(*each.notes, *notes))


def _join_folders(reports: list[FileReport]) -> None:
    groups: dict[tuple[Path, tuple[str, ...]], list[Diagnostic]] = {}
    for each in (each for report in reports for each in report.diagnostics):
        if each.code == FAILING_IMPORT and (each.path.parent / "__init__.py").is_file():
            groups.setdefault((each.path.parent, each.sources), []).append(each)
    joined: dict[int, Diagnostic | None] = {}
    for first, *rest in groups.values():
        if (files := len({each.path for each in (first, *rest)})) >= FEWEST_IN_FOLDER:
            notes = (
                note
                for each in rest
                for note in (Note(each.path, each.start, "This needs it too."), *each.notes)
            )
            message = f"{first.message} {files} files in this folder need it."
            joined[id(first)] = replace(first, message=message, notes=(*first.notes, *notes))
            joined |= dict.fromkeys(map(id, rest))
    for report in reports if joined else ():
        report.diagnostics = [*filter(None, (joined.get(id(d), d) for d in report.diagnostics))]
