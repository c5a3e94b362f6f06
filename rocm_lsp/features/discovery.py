"""Turns the paths on the command line into files to check, each with its settings."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from rocm_lsp.features.config.configuration import Configuration, also_governs, configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.files import sources
from rocm_lsp.features.files.walking import walk
from rocm_lsp.syntax.formats import format_of


class Target(Struct, frozen=True):
    path: Path
    settings: Settings
    obstacle: str = ""
    """Why it is already known to be unreadable, as a folder may be."""
    language: str = ""
    """What it is taken for if neither its name nor a shebang tells."""
    folder: Path | None = None
    """The folder that the user asked for, or else is in."""


class Discovery:
    def __init__(self, overrides: Options, *, isolated: bool, strict: bool = False) -> None:
        """If `strict`, a path that is asked for by name is skipped as one in a search would be."""
        self.errors: dict[str, None] = {}
        """Missing paths and bad settings, each once. The files concerned are left out."""
        self.unknown: list[Path] = []
        """Files that were asked for by name, and left out because they are in no known format."""
        self.folders: dict[Path, Configuration] = {}
        """Those that were searched."""
        self.named_folders: set[Path] = set()
        self._overrides = overrides
        self._isolated, self._strict = isolated, strict
        self._configurations: dict[Path, Configuration] = {}
        self._folder = absolute(".")
        self._real_folder: Callable[[str], str] = cache(os.path.realpath)

    def targets(self, names: Iterable[str]) -> list[Target]:
        """Neighbours stay together, and a file that is reached twice is listed once."""
        found: dict[str, Target] = {}
        for name in names:
            for target in self._expand(name):
                real = self._real_name(target.path)
                if real not in found or real == str(target.path):
                    found[real] = target
        return sorted(found.values(), key=lambda target: target.path.parts)

    def _real_name(self, path: Path) -> str:
        """To resolve a path costs a look at each of its folders, which its neighbours share."""
        if os.path.islink(path):  # noqa: PTH114 (`Path.is_symlink` can raise)
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)  # noqa: PTH118

    def file(self, path: Path, obstacle: str = "") -> Target | None:
        settings, problems = self._configuration(path.parent)
        self.errors |= dict.fromkeys(problems)
        return None if problems else Target(path, settings, obstacle, folder=self._folder)

    def named(self, path: Path, *, is_known: bool) -> Target | None:
        if not self._strict:
            self.unknown += [] if is_known else [path]
        elif self._configuration(path.parent).settings.excludes(path):
            return None
        return self.file(path) if is_known else None

    def _expand(self, name: str) -> Iterable[Target]:
        path = absolute(name)
        try:
            path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            self.errors[f"{name}: no such file or folder"] = None
            return ()
        except OSError as error:
            return filter(None, [self.file(path, error.strerror or "")])
        is_folder = os.path.isdir(path)  # noqa: PTH112 (`Path.is_dir` can raise)
        self._folder = path if is_folder and not _is_part(path) else absolute(".")
        if is_folder:
            self.named_folders.add(path)
            return filter(None, self._walk(path))
        is_known = bool(format_of(path)) or sources.is_script(path)
        return filter(None, [self.named(path, is_known=is_known)])

    def _walk(self, start: Path) -> Iterator[Target | None]:
        for folder in walk(start):
            if folder.obstacle is not None:
                yield self.file(folder.path, folder.obstacle)
                continue
            outer = self._configurations.get(folder.path.parent)
            if outer and also_governs(outer, folder.path, folder.names):
                self._configurations[folder.path] = outer
            self.folders[folder.path] = self._configuration(folder.path)
            folder.folders = [
                name
                for name in folder.folders
                if not self._excludes(folder.path / name, True, start)
            ]
            for name in folder.files:
                path = folder.path / name
                is_known = format_of(path)
                if (path.suffix and not is_known) or folder.hides(name):
                    continue
                if not self._excludes(path, False, start) and (is_known or sources.is_script(path)):
                    yield self.file(path)

    def _excludes(self, path: Path, is_folder: bool, start: Path) -> bool:
        """A folder that was asked for by name is checked, even though it is excluded."""
        settings = self._configuration(path.parent).settings
        if not settings.excludes(path, folder=is_folder):
            return False
        return self._strict or not settings.excludes(start, folder=True)

    def _configuration(self, folder: Path) -> Configuration:
        if folder not in self._configurations:
            found = configure(folder, self._overrides, isolated=self._isolated)
            self._configurations[folder] = found
        return self._configurations[folder]


def _is_part(folder: Path) -> bool:
    """Whether its tests are likely to lie beside it."""
    return folder.name in ("src", "lib") or os.path.lexists(folder / "__init__.py")


def absolute(name: str | Path) -> Path:
    """Links keep the names that the user knows them by."""
    return Path(os.path.abspath(name))  # noqa: PTH100
