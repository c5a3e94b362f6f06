"""Finds the project's C++ files by the paths that Python builds, and by `#include`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.semantics.domain.builds import Options, Source
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import CUTLASS, NVIDIAS_SOURCES, VENDORED

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.project import Project

_WILD = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", HOLE: "[^/]*"}
_Names = tuple[list[str], list[str], dict[str, list[Path]]]
_NOTHING: _Names = [], [], {}


def leads_to_copy(way: Path) -> bool:
    """Of another project."""
    return any(part.lower() in (*VENDORED, *NVIDIAS_SOURCES) for part in way.parts)


class NativeFiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.is_copy = False
        """Whether the project that the user asked about keeps this one, as in a submodule."""

    def all(self) -> list[Path]:
        return self._project.mentions.native_files()

    def is_vendored(self, path: Path) -> bool:
        top = self._project.root if path.is_relative_to(self._project.root) else path.parent
        return leads_to_copy(path.relative_to(top))

    def matching(self, pattern: str, folder: Path) -> list[Path]:
        """Where a path starts is seldom known, so the match that is nearest the folder wins."""
        names, _, by_name = self._names()
        if re.fullmatch(r"[\w.-]+", name := pattern.rpartition("/")[2]):
            names = [*map(Path.as_posix, by_name.get(name, ()))]
        return self._nearest(pattern, folder, names)

    def folders(self, pattern: str, folder: Path) -> list[Path]:
        return self._nearest(pattern, folder, self._names()[1]) if _tail(pattern) else [folder]

    def find(self, name: str, beside: Path | None, options: Options) -> Source | None:
        # To include CUTLASS is the fault, so the answer is the same with or without a copy of it.
        entry = catalogue().get(Kind.HEADER, name)
        path = None if entry and entry.name == CUTLASS else self.header(name, beside, options)
        return Source(path, self._project.text(path)) if path else None

    def header(self, name: str, beside: Path | None, options: Options) -> Path | None:
        def compute() -> Path | None:
            for folder in filter(None, (home, *options.folders)):
                path = Path(os.path.normpath(folder / name))
                if path.is_relative_to(project.index.top) and project.exists(path):
                    return path if self._is_inside(path) else None
            # The folders may not all be known. A bare name in angle brackets is the system's.
            if home or "/" in name:
                found = self._names()[2].get(name.rpartition("/")[2], [])
                found = [each for each in found if each.as_posix().endswith(f"/{name}")]
                found = [each for each in found if home or not self.is_vendored(each)]
                return next(iter(self._closest(found, home or project.root)), None)
            return None

        project, home = self._project, beside and beside.parent
        return project.memo.get(("header", name, home, options.folders), compute, None)

    def _is_inside(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._project.index.top.resolve())

    def _names(self) -> _Names:
        """The files, their folders, and the files by their own names."""

        def compute() -> _Names:
            files, by_name = [*filter(self._is_inside, self.all())], dict[str, list[Path]]()
            for path in files:
                by_name.setdefault(path.name, []).append(path)
            folders = {
                up for folder in {path.parent for path in files} for up in (folder, *folder.parents)
            }
            return [*map(Path.as_posix, files)], sorted(map(Path.as_posix, folders)), by_name

        return self._project.memo.get("native names", compute, _NOTHING)

    def _nearest(self, pattern: str, folder: Path, names: list[str]) -> list[Path]:
        tail = _tail(pattern)
        pieces = re.split(rf"(\*\*/?|[*?{HOLE}])", tail)
        search = re.compile(
            "/" + "".join(_WILD.get(p) or re.escape(p) for p in pieces) + r"\Z"
        ).search
        last = pieces[-1]
        found = {name: at.start() for name in names if name.endswith(last) and (at := search(name))}
        for base in (folder, *folder.parents):
            start = base.as_posix()
            rooted = (name for name in found if name.startswith(f"{start}/"))
            if exact := [
                name
                for name in rooted
                if (at := search(name, len(start))) and at.start() == len(start)
            ]:
                return [*map(Path, exact)]
            if base == self._project.index.top:
                break
        below = [path for path in map(Path, found) if path.is_relative_to(folder)]
        return below or ([] if len(pieces) > 1 else self._closest(map(Path, found), folder)[:1])

    @staticmethod
    def _closest(paths: Iterable[Path], folder: Path) -> list[Path]:
        return sorted(paths, key=lambda path: (-len(os.path.commonpath([path, folder])), path))


def _tail(pattern: str) -> str:
    """What is known of a path: all that follows its last unknown folder."""
    parts = [each for each in pattern.replace("\\", "/").split("/") if each not in ("", ".")]
    unknown = [index for index, each in enumerate(parts) if each in (HOLE, "..")]
    return "/".join(parts[unknown[-1] + 1 :] if unknown else parts)
