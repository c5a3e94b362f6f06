"""One JSON array, with ruff's field names where ruff has the field."""

import json
from collections.abc import Iterator

from rocm_lsp.cli.reports import Diagnostic, Location, Run, Suggestion
from rocm_lsp.cli.terminal import Palette


def render(run: Run, palette: Palette) -> Iterator[str]:
    yield json.dumps([as_item(diagnostic) for diagnostic in run.diagnostics], indent=2)


def as_item(diagnostic: Diagnostic) -> dict[str, object]:
    return {
        "filename": str(diagnostic.path),
        "code": diagnostic.code,
        "name": diagnostic.name,
        "verdict": diagnostic.verdict.value,
        "message": diagnostic.message,
        **_extent(diagnostic.start, diagnostic.end),
        "fix": _fix(diagnostic.fix) if diagnostic.fix else None,
        "related": [
            {"filename": str(path), **_place(location), "message": message}
            for path, location, message in diagnostic.notes
        ],
        "sources": diagnostic.sources,
    }


def _fix(fix: Suggestion) -> dict[str, object]:
    return {
        "message": fix.title,
        "applicability": "unsafe" if fix.unsafe else "safe",
        "reason": fix.unsafe or None,
        "edits": [
            {"content": text, **_extent(start, end)} for start, end, text in fix.replacements
        ],
    }


def _extent(start: Location, end: Location) -> dict[str, object]:
    return {**_place(start), "end_location": {"row": end.row, "column": end.column}}


def _place(start: Location) -> dict[str, object]:
    return {"cell": start.cell, "location": {"row": start.row, "column": start.column}}
