"""Asks jedi what our own look-ups cannot tell. It is slow, so callers ask seldom."""

from pathlib import Path
from typing import Any, NamedTuple


class Definition(NamedTuple):
    path: Path
    name: str
    qualified_name: str


def definitions(
    text: str, row: int, column: int, root: Path, search_path: list[Path]
) -> list[Definition]:
    """Where the name at this place is defined. The row counts from 0."""
    import jedi

    # Jedi's defaults read settings from the workspace, start its Python and import its extensions.
    jedi.settings.auto_import_modules = []
    project = jedi.Project(
        root,
        sys_path=[*map(str, search_path)],
        smart_sys_path=False,
        load_unsafe_extensions=False,
    )
    script = jedi.Script(text, project=project, environment=jedi.InterpreterEnvironment())
    try:
        found: list[Any] = script.goto(row + 1, column, follow_imports=True)
    except Exception:  # Jedi fails on odd code in many ways, and no answer is a fine answer.
        return []
    return [Definition(d.module_path, d.name, d.full_name or "") for d in found if d.module_path]
