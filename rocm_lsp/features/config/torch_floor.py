"""The oldest torch that any of a project's files admits."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from rocm_lsp.features.config.settings import USUAL_FLOOR
from rocm_lsp.features.config.torch_demands import demands_with_includes
from rocm_lsp.features.files.project_files import until_entries_change
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Release
from rocm_lsp.semantics.domain.worlds import RELEASES
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.text.patterns import regex

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
"""What the project itself requires. Other files only show one way to set it up."""

_MOST_FILES = 64
_FOLDER_OF_LISTS = regex(r"req(?:uirement)?s\S*|constraints|deps|dependencies")
_SET_UP_FOLDER = regex(
    rf"{_FOLDER_OF_LISTS.pattern}|envs?|environments?|\.?conda\S*|docker\w*|\.devcontainer|\.?ci"
    r"|install\w*|setup|scripts"
)
_SET_UP_NAME = regex(r"env|conda|install|setup|^meta\.")
_WHEEL = regex(r"(?:^|[/ ])(torch\w*)-(\d+\.\d+)[^/]*\.whl")


def torch_floor(folders: Iterable[Path]) -> Release | None:
    floors: list[Release] = []
    for folder in folders:
        declared, others = _files_in(folder)
        floors += (floor for path in declared for floor in _floors(path, is_declared=True))
        for path in others:
            found = _floors(path, is_declared=False)
            # That an image has a new torch does not mean that the project needs one.
            is_demand = format_of(path) in (Format.REQUIREMENTS, Format.YAML, None)
            floors += (each for each in found if is_demand or each < USUAL_FLOOR)
    return min(floors, default=None)


def declaring_files(folder: Path) -> list[Path]:
    return [path for path in _listing(folder).files if path.name in PROJECT_FILES]


def may_set_floor(name: str) -> bool:
    """Whether a folder that holds a file or folder of this name may have a floor of its own."""
    if name.endswith(".py"):
        return name in PROJECT_FILES
    return name in PROJECT_FILES or _is_set_up(Path(name)) or bool(_SET_UP_FOLDER.fullmatch(name))


def _is_set_up(path: Path) -> bool:
    kind = format_of(path) if path.suffix != ".py" else None
    if kind in (Format.YAML, Format.SHELL):
        is_in_place = kind is Format.YAML and _SET_UP_NAME.search(path.parent.name)
        return bool(is_in_place or _SET_UP_NAME.search(path.name))
    is_list = path.suffix in (".txt", ".in") and any(
        map(_FOLDER_OF_LISTS.fullmatch, path.parts[-4:-1])
    )
    return is_list or kind in (Format.REQUIREMENTS, Format.DOCKERFILE)


def _files_in(folder: Path) -> tuple[list[Path], list[Path]]:
    files, _, for_setting_up = _listing(folder)
    others = [path for path in files if path.name not in PROJECT_FILES]
    pending = [*for_setting_up]
    # The list grows as folders are found.
    for inner in pending:
        found, deeper, _ = _listing(inner)
        others += found
        if _FOLDER_OF_LISTS.fullmatch(inner.parts[len(folder.parts)]):
            pending += deeper[: max(_MOST_FILES - len(pending), 0)]
    return [path for path in files if path.name in PROJECT_FILES], others[:_MOST_FILES]


class _Listing(NamedTuple):
    files: list[Path]
    """Those that may ask for torch."""
    folders: list[Path]
    for_setting_up: list[Path]
    """Of the folders."""


def _listing(folder: Path) -> _Listing:
    try:
        return _listed(folder)
    except OSError:
        return _Listing([], [], [])


@until_entries_change
def _listed(folder: Path) -> _Listing:
    with os.scandir(folder) as entries:
        names = {
            each.name: each.is_dir()
            for each in entries
            if not each.name.endswith(".py") or each.name == "setup.py"
        }
    paths = [folder / name for name in sorted(names)]
    files = [path for path in paths if path.name in PROJECT_FILES or _is_set_up(path)]
    folders = [path for path in paths if names[path.name]]
    return _Listing(files, folders, [e for e in folders if _SET_UP_FOLDER.fullmatch(e.name)])


def _floors(path: Path, *, is_declared: bool) -> list[Release]:
    """Several requirements of torch are alternatives. An extra can only narrow what is required."""
    required, optional = [], []
    for demands in demands_with_includes(path):
        required += _bounds(tuple(demands.required))
        optional += _bounds(tuple(demands.optional))
    if bounded := list(filter(None, required)):
        return bounded
    return [*filter(None, optional), *[USUAL_FLOOR] * bool(required and is_declared)]


@lru_cache(maxsize=256)
def _bounds(requirements: tuple[str, ...]) -> list[Release | None]:
    """None for a requirement of torch that names no release."""
    return [bound for text in requirements if "torch" in text.lower() for bound in _bound(text)]


def _bound(text: str) -> Iterator[Release | None]:
    if wheel := _WHEEL.search(unquote(text[:2000])):
        text = f"{wheel[1]}=={wheel[2]}"
    try:
        requirement = Requirement(text.strip() if text.count("(") < 50 else "")
        versions = {
            operator: Version(each.version.removesuffix(".*"))
            for each in sorted(requirement.specifier, key=str)
            if (operator := each.operator) in (">=", ">", "==", "===", "~=")
        }
    except ValueError:
        return
    name, lowest = requirement.name.lower(), max(versions.values(), default=None)
    if name == "torch" and lowest:
        yield lowest.major, lowest.minor
    elif name == "torch" and not _admits_usual(requirement.specifier):
        yield RELEASES[0]
    elif name == "torch":
        yield USUAL_FLOOR if requirement.marker else None
    elif name in ("torchvision", "torchaudio") and lowest and not versions.keys() & {">=", ">"}:
        yield _torch_of(name, lowest)


def _admits_usual(specifier: SpecifierSet) -> bool:
    major, minor = USUAL_FLOOR
    return any(specifier.contains(f"{major}.{minor}.{patch}") for patch in (0, 1))


def _torch_of(companion: str, version: Version) -> Release:
    """The first torch that this release of torchvision or torchaudio goes with."""
    for torch in catalogue().releases:
        own = Version(getattr(torch, companion))
        if (own.major, own.minor) >= (version.major, version.minor):
            return torch.release if own.minor == version.minor else RELEASES[0]
    return RELEASES[-1]
