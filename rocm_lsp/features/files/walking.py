"""Walks a project's folders, as far as they are its own."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from rocm_lsp.features.files.gitignore import GitIgnores

SKIPPED_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", ".eggs", ".nox", ".tox", ".venv", ".ipynb_checkpoints"),
        *("__pycache__", "__pypackages__", "node_modules", "site-packages"),
    }
)
_EMACS_LOCK = ".#"
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


class Folder(Struct):
    path: Path
    ignores: GitIgnores
    names: list[str] = field(default_factory=list)
    """All that it holds."""
    files: list[str] = field(default_factory=list)
    """Also those that git ignores, since `hides` is slow and few files are of interest."""
    folders: list[str] = field(default_factory=list)
    """Those that the walk will enter, unless the caller removes them."""
    obstacle: str | None = None
    """Why it could not be listed."""

    def hides(self, name: str) -> bool:
        return self.ignores.hide(self.path / name, folder=False)


def walk(start: Path) -> Iterator[Folder]:
    """Links to folders are not followed, so there are no loops."""
    pending = [(start, GitIgnores.above(start))]
    while pending:
        path, ignores = pending.pop()
        try:
            with os.scandir(path) as listing:
                entries = {each.name: each.is_dir(follow_symlinks=False) for each in listing}
        except OSError as error:
            yield Folder(path, ignores, obstacle=error.strerror or "")
            continue
        if path != start and any(marker in entries for marker in _ENVIRONMENT_MARKERS):
            continue
        folder = Folder(path, ignores.entering(path), [*entries])
        for name, is_folder in entries.items():
            if name in SKIPPED_FOLDERS or name.startswith(_EMACS_LOCK):
                continue
            if not is_folder:
                folder.files.append(name)
            elif not folder.ignores.hide(path / name, folder=True):
                folder.folders.append(name)
        yield folder
        pending += ((path / name, folder.ignores) for name in folder.folders)
