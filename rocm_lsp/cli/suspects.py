"""The findings of the project in the working folder that may explain a log."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from rocm_lsp.cli.causes import by_cause
from rocm_lsp.cli.interruption import leaving_on_signals
from rocm_lsp.cli.parallel import check_all
from rocm_lsp.cli.reports import Diagnostic, Mode
from rocm_lsp.cli.terminal import printable_lines, short_path
from rocm_lsp.features.config.configuration import CONFIG_FILE, PROJECT_FILES
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.discovery import Discovery
from rocm_lsp.features.error_logs import Log
from rocm_lsp.semantics.project.search_paths import SOURCE_FOLDERS

MOST_SHOWN = 20


def print_suspects(log: Log) -> None:
    here = Path.cwd()
    markers = (CONFIG_FILE, ".git", *PROJECT_FILES)
    root = next(
        (f for f in (here, *here.parents) if any(os.path.lexists(f / m) for m in markers)), None
    )
    if root is None and not any(here.glob("*.py")):
        return
    targets = Discovery(Options(), isolated=False, strict=False).targets([str(root or here)])
    lines = _lines_of(log, [each.path for each in targets], root or here)
    codes = {code for each in log.errors for code in each.codes}
    files = {path for path, _ in lines}
    with leaving_on_signals():
        wanted = [each for each in targets if codes or each.path in files]
        reports = by_cause(check_all(wanted, Mode(advice=True)))
    found = [each for report in reports for each in report.diagnostics]
    on_lines = [each for each in found if not lines.isdisjoint(_places(each))]
    _print("On the traceback's lines", on_lines)
    leading = [each for each in found if each.code in codes and each not in on_lines]
    _print(
        "In this project, these can lead to it", sorted(leading, key=lambda each: not each.fails)
    )


def _lines_of(log: Log, paths: list[Path], root: Path) -> set[tuple[Path, int]]:
    """The log may come from another machine, where only the end of a path is the same."""
    known = {path.relative_to(root).parts: path for path in paths if path.is_relative_to(root)}
    lines = set()
    for name, row in log.frames:
        parts = PurePosixPath(name.replace("\\", "/")).parts
        # A library's `utils.py` is not the project's.
        is_installed = any(part.endswith("-packages") for part in parts)
        endings = (parts[start:] for start in range(len(parts) - is_installed))
        homes = ((), *((each,) for each in SOURCE_FOLDERS))
        choices = (known.get((*home, *each)) for each in endings for home in homes)
        if path := next(filter(None, choices), None):
            lines.add((path, row))
    return lines


def _places(found: Diagnostic) -> Iterable[tuple[Path, int]]:
    yield from ((found.path, row) for row in range(found.start.row, found.end.row + 1))
    yield from ((note.path, note.location.row) for note in found.notes)


def _print(heading: str, found: list[Diagnostic]) -> None:
    if found:
        print(f"\n{heading}:")
    for each in found[:MOST_SHOWN]:
        place = f"{short_path(each.path)}:{each.start.row}:{each.start.column}"
        print(printable_lines(f"  {place}: {each.code} {each.message}".replace("\n", " ")))
    if found[MOST_SHOWN:]:
        print(f"  and {len(found) - MOST_SHOWN} more; see `rocm-lsp check --advice`.")
