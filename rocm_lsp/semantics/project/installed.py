"""Finds the packages of the project's environment, without starting its Python."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.text.patterns import regex

_EDITABLE_MAPPING = regex(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.MULTILINE)
_VERSION = regex(r"3\.\d+")
_LAYOUTS = (
    "local/lib/python{}/dist-packages",
    "lib/python{}/site-packages",
    "lib64/python{}/site-packages",
    "lib/python3/dist-packages",
    "Lib/site-packages",
)


class Environment(NamedTuple):
    location: Path
    """An interpreter, or the folder of its environment."""
    chosen_as: str
    folders: list[Path]
    """Where its packages are, in the order of import."""


def find_environment(root: Path, interpreter: Path | None) -> Environment:
    """The given one, else the project's own, else the active one, else the one that we run in."""
    if interpreter:
        location = root / interpreter
        return Environment(location, "as given", _package_folders(location))
    candidates = [(root / name, "the project's own") for name in (".venv", "venv")]
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if value := os.environ.get(name):
            candidates.append((Path(value), f"from {name}"))
    for location, chosen_as in candidates:
        if folders := _package_folders(location):
            return Environment(location, chosen_as, folders)
    ours = Path(sys.executable)
    return Environment(ours, "the one that runs rocm-lsp", _package_folders(ours))


def search_path(environment: Environment) -> list[Path]:
    """Its folders and those of its editable installs. The code in a `.pth` file is passed over."""
    found = (each for folder in environment.folders for each in (folder, *_editable_roots(folder)))
    return list(dict.fromkeys(found))


def _package_folders(location: Path) -> list[Path]:
    try:
        # A virtual environment's interpreter is a link out of it, so look before following.
        prefix = _prefix(location)
        if (prefix / "pyvenv.cfg").is_file():
            return _in_virtual_environment(prefix)
        real = Path(os.path.realpath(location))
        version = _VERSION.search(real.name) if real.is_file() else None
        return _in_installation(_prefix(real), version[0] if version else "")
    except OSError:
        return []


def _prefix(location: Path) -> Path:
    folder = location if location.is_dir() else location.parent
    return folder.parent if folder.name in ("bin", "Scripts") else folder


def _in_virtual_environment(prefix: Path) -> list[Path]:
    lines = (prefix / "pyvenv.cfg").read_text(encoding="utf-8", errors="replace").splitlines()
    pairs = (line.partition("=") for line in lines)
    config = {key.strip().lower(): value.strip() for key, _, value in pairs}
    found = _VERSION.match(config.get("version") or config.get("version_info", ""))
    version = found[0] if found else _newest_version(prefix)
    folders = _under(prefix, version)
    if config.get("include-system-site-packages", "").lower() == "true" and config.get("home"):
        folders += _in_installation(_prefix(Path(config["home"])), version)
    return folders


def _in_installation(prefix: Path, version: str) -> list[Path]:
    version = version or _newest_version(prefix)
    folders = _under(prefix, version)
    users_own = Path(os.path.expanduser("~/.local"))  # noqa: PTH111 (`Path.home` can raise)
    return [*_under(users_own, version), *folders] if folders and version else folders


def _newest_version(prefix: Path) -> str:
    found = (_VERSION.search(each.name) for each in prefix.glob("lib/python3.*"))
    return max((each[0] for each in found if each), key=lambda name: int(name[2:]), default="")


def _under(prefix: Path, version: str) -> list[Path]:
    # A free-threaded build has a `t` after its version.
    names = (layout.format(version + build) for layout in _LAYOUTS for build in ("", "t"))
    folders: dict[str, Path] = {}
    for folder in filter(Path.is_dir, map(prefix.joinpath, names)):
        folders.setdefault(os.path.realpath(folder), folder)
    return list(folders.values())


def _editable_roots(folder: Path) -> Iterator[Path]:
    for path in sorted([*folder.glob("*.pth"), *folder.glob("__editable___*_finder.py")]):
        try:
            text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
            if path.suffix == ".pth":
                lines = (line.strip() for line in text.splitlines())
                yield from (folder / x for x in lines if x and not x.startswith(("#", "import")))
            elif mapping := _EDITABLE_MAPPING.search(text):
                yield from (Path(x).parent for x in ast.literal_eval(mapping[1]).values())
        except (
            OSError,
            ValueError,
            SyntaxError,
            TypeError,
            AttributeError,
            RecursionError,
            MemoryError,
        ):
            continue
