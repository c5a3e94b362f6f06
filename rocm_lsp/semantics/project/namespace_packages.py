"""Folders without `__init__.py` inside a package. Some are parts of it, and some hold scripts."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.project import Project


def package_above(project: Project, folder: Path) -> Path | None:
    """The nearest `__init__.py`, if the project imports from the folder by way of that package."""
    inside = takewhile(lambda each: each.is_relative_to(project.outermost), folder.parents)
    home = next((each for each in inside if project.exists(each / "__init__.py")), None)
    if home is None or not all(map(str.isidentifier, folder.relative_to(home).parts)):
        return None
    qualified = f".{'.'.join(folder.relative_to(home.parent).parts)}."
    for user in project.mentions.files(folder.name, folder):
        if user.suffix == ".py" and any(qualified in each for each in _imported(project, user)):
            return home / "__init__.py"
    return None


def _imported(project: Project, user: Path) -> list[str]:
    """Each between dots. A relative import is spelled out from the top of the disk."""
    names: list[str] = []
    for line in project.imports(user):
        start = user.parts[: -line.level] if line.level else ()
        module = ".".join(filter(None, (*start, line.module)))
        names += (f".{module}.{name}." for name, _ in line.names)
    return names
