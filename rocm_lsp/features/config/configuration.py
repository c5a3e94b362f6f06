"""Finds the settings for a folder: defaults, then the nearest file, then overrides."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from rocm_lsp.features.config.options import Options
from rocm_lsp.features.config.pins import pins_of
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.config.torch_floor import PROJECT_FILES, may_set_floor, torch_floor
from rocm_lsp.features.files.project_files import (
    read_text,
    read_toml,
    until_changed,
    until_entries_change,
)
from rocm_lsp.features.files.repository import is_repository
from rocm_lsp.syntax.readers.data import lookup

__all__ = ["CONFIG_FILE", "PROJECT_FILES", "SECTION", "Configuration", "also_governs", "configure"]

SECTION = "rocm-lsp"
CONFIG_FILE = "rocm-lsp.toml"
_GIT, _PACKAGE = ".git", "__init__.py"
_MARKERS = (CONFIG_FILE, _GIT)

_Marks = dict[Path, frozenset[str]]
"""A folder and those above it, each with the names in it that bear on the settings."""


class Configuration(NamedTuple):
    settings: Settings
    problems: tuple[str, ...]
    """Messages about the keys that were left out of `settings`."""


def configure(folder: Path, overrides: Options, *, isolated: bool = False) -> Configuration:
    """The settings for the files in an absolute `folder`, as the disk has them now.

    `isolated` leaves configuration files out; the project's requirements still count.
    """
    ancestors = _upwards(folder)
    marks = {each: _marks_in(each) for each in ancestors}
    file, options = (None if isolated else _nearest_config(marks)) or (None, Options())
    root = file.parent if file else _project_root(marks)
    settings = replace(Settings.default(root), file=file)
    end = ancestors.index(root) + 1
    # A folder with requirements of its own may leave torch to the repository around it.
    top = next((i for i in range(end - 1, len(marks)) if _GIT in marks[ancestors[i]]), 0)
    inside, outside = ancestors[:end], ancestors[end : top + 1]
    if floor := torch_floor(inside) or torch_floor(outside):
        settings = replace(settings, min_torch=floor)
    settings = replace(settings, pins=pins_of([*inside, *outside]))
    settings = overrides.over(options.over(settings))
    problems = options.problems + overrides.problems
    if settings.interpreter and not os.path.lexists(root / settings.interpreter):
        problems += (f"`interpreter`: {root / settings.interpreter} does not exist",)
        settings = replace(settings, interpreter=None)
    return Configuration(settings, problems)


def also_governs(outer: Configuration, folder: Path, names: Iterable[str]) -> bool:
    """Whether a folder that holds these names is sure to be configured as its parent is."""
    has_marker = any(name.lower() in _MARKERS or may_set_floor(name.lower()) for name in names)
    return not has_marker and outer.settings.root != folder.parent


@lru_cache(256)
def _upwards(folder: Path) -> tuple[Path, ...]:
    return folder, *folder.parents


def _marks_in(folder: Path) -> frozenset[str]:
    try:
        return _marks_of(folder)
    except (OSError, ValueError):
        return frozenset()


@until_entries_change
def _marks_of(folder: Path) -> frozenset[str]:
    names = (CONFIG_FILE, _PACKAGE, *PROJECT_FILES)
    found = [name for name in names if os.path.lexists(folder / name)]
    return frozenset(found + [_GIT] * is_repository(folder))


def _nearest_config(marks: _Marks) -> tuple[Path, Options] | None:
    for folder, names in marks.items():
        for name, read in ((CONFIG_FILE, _read_config), ("pyproject.toml", _read_pyproject)):
            if name in names and (options := read(folder / name)):
                return folder / name, options
    return None


def _project_root(marks: _Marks) -> Path:
    for folder, names in marks.items():
        is_marked = not names.isdisjoint(PROJECT_FILES)
        if _GIT in names or (is_marked and not _is_subpackage(folder, marks)):
            return folder
    packages = [folder for folder, names in marks.items() if _PACKAGE in names]
    return packages[-1].parent if packages else next(iter(marks))


def _is_subpackage(folder: Path, marks: _Marks) -> bool:
    """Its `setup.py` may be any module, and its requirements came along with a copy."""
    if _PACKAGE not in marks[folder]:
        return False
    is_inside = any(_PACKAGE in marks[each] for each in folder.parents)
    return is_inside or bool(_names_its_namespace(folder / _PACKAGE))


@until_changed
def _names_its_namespace(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return f" {path.parent.parent.name}.{path.parent.name}" in read_text(path)
    return False


@until_changed
def _read_config(path: Path) -> Options:
    try:
        return Options.parse(read_toml(path), str(path))
    except (OSError, ValueError) as error:
        return _unreadable(path, error)


@until_changed
def _read_pyproject(path: Path) -> Options | None:
    try:
        tools = lookup(read_toml(path), "tool")
    except OSError as error:
        return _unreadable(path, error)
    except ValueError as error:
        # A broken file that never mentions us is some other tool's to report.
        is_ours = SECTION.encode() in path.read_bytes().replace(b"\0", b"")
        return _unreadable(path, error) if is_ours else None
    if lookup(tools, "rocm_lsp") is not None:
        return Options(problems=(f"{path}: rename [tool.rocm_lsp] to [tool.{SECTION}]",))
    table = lookup(tools, SECTION)
    return None if table is None else Options.parse(table, str(path))


def _unreadable(path: Path, error: OSError | ValueError) -> Options:
    reason = error.strerror if isinstance(error, OSError) else error
    return Options(problems=(f"{path}: {reason}",))
