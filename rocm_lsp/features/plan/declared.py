"""What a project's files ask an installer for, and from where.

A name is kept only where the project's own installer would ask an index for it: any other may
belong to a stranger there.
"""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rocm_lsp.features.config.torch_demands import Demands, demands_of
from rocm_lsp.features.files.project_files import read_text
from rocm_lsp.features.plan.build_script import BuildScript
from rocm_lsp.features.plan.pages import creates_environment, named_files, named_folders
from rocm_lsp.features.plan.pyprojects import PyProject, Wanted
from rocm_lsp.knowledge.installing import installing
from rocm_lsp.rules.requirements import TAKES_VALUE, TORCH_FAMILY, applies, parse
from rocm_lsp.rules.shared.installs import CONSTRAINTS, INCLUDES, ROLES, Role, options
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.requirements import read_requirements
from rocm_lsp.syntax.readers.yaml import read_yaml
from rocm_lsp.text.patterns import regex

_MOST_FILES = 64
_LARGEST = 1_000_000
_ADDRESS = regex(r"[\w+]+://")
_LOCAL = regex(r"(?:(?P<name>[\w.-]+) *@ *)?file:(?://)?|(?=\.|[\w.-]*/)")
_PATH = regex(r"(?P<path>[^\[;#]*)(?:\[(?P<extras>[^\]]*)\])?[^;]*(?:;(?P<marker>.*))?")
_ARCHIVE = regex(r"/([\w.-]+)/(?:archive|zipball|tarball)/|/([\w-]+?)(?:-\d[^/]*|\.[^/]*|/)?$")
_HOLDS_REQUIREMENTS = regex("req|dep")


class Declared:
    def __init__(
        self,
        root: Path,
        platforms: Sequence[str],
        script_in: Callable[[Path], BuildScript],
        imported: Collection[str],
    ) -> None:
        self.requirements: list[Requirement] = []
        self.constraints: list[Requirement] = []
        self.indexes: dict[str, Role] = {}
        self.index_of: dict[str, str] = {}
        self.folders: list[Path] = []
        """The packages beside the project's own that it installs from their folders."""
        self.own_names: set[str] = set()
        self.lost: set[str] = set()
        """Those whose source was not found."""
        self._root, self._platforms, self._script_in = root, platforms, script_in
        self._workspace = PyProject(root)
        self._read = set[object]()
        self._project(root, frozenset())
        self._file(root / "requirements.txt")
        has_environment = not self.requirements or creates_environment(root)
        for path in sorted(root.glob("environment.y*ml"))[:1] if has_environment else ():
            self._conda(path)
        names = named_files(root)
        while not self.requirements and (name := next(names, None)) is not None:
            self._file(root / name)
        self.is_empty = not self.requirements
        self.has_overrides = self._workspace.has_overrides
        for folder in (root / name for name in named_folders(root)):
            if not script_in(folder).modules.isdisjoint(imported):
                self._path(folder, frozenset(), "")

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._read and len(self._read) < _MOST_FILES
        self._read.add(key)
        return is_new

    def _project(self, folder: Path, extras: frozenset[str]) -> None:
        if not self._is_new((folder, extras)):
            return
        is_root = folder == self._root
        pyproject = self._workspace if is_root else PyProject(folder, self._workspace)
        self.own_names.add(pyproject.name)
        self.indexes |= dict.fromkeys(pyproject.extra_indexes, Role.EXTRA)
        for each in pyproject.wanted(extras):
            with suppress(ValueError):
                self._wanted(each)
        of_cfg = demands_of(folder / "setup.cfg") or Demands()
        for text in (*of_cfg.required, *self._script_in(folder).required):
            self._lines(text, folder)
        # A `setup.py` names other text files too.
        named = (demands_of(folder / "setup.py") or Demands()).includes
        lists = (e for e in named if _HOLDS_REQUIREMENTS.search(os.path.relpath(e, folder).lower()))
        for path in (*pyproject.files, *of_cfg.includes, *lists):
            self._file(path)

    def _wanted(self, wanted: Wanted) -> None:
        requirement = parse(wanted.text)
        name = canonicalize_name(requirement.name)
        if not applies(requirement.marker, self._platforms):
            return
        if name in TORCH_FAMILY:  # Its source is the plan's to choose.
            self.requirements.append(requirement)
        elif wanted.is_lost:
            self.lost.add(name)
        elif wanted.path:
            self._path(wanted.path, frozenset(requirement.extras), name)
        else:
            self.index_of |= {name: wanted.only_from} if wanted.only_from else {}
            self._requirement(wanted.text, self.requirements)

    def _conda(self, path: Path) -> None:
        """What an environment leaves to pip. conda's own names are not those of PyPI."""
        with suppress(OSError, ValueError, Fault):
            for document in read_yaml(read_text(path)).items[:1]:
                for entry in document["dependencies"].items:
                    self._lines("\n".join(each.text for each in entry["pip"].items), path.parent)

    def _file(self, path: Path, constrains: bool = False) -> None:
        with suppress(OSError, ValueError):
            is_new = self._is_new((os.path.normpath(path), constrains))
            if is_new and path.is_file() and path.stat().st_size <= _LARGEST:
                self._lines(read_text(path), path.parent, constrains)

    def _lines(self, text: str, folder: Path, constrains: bool = False) -> None:
        into = self.constraints if constrains else self.requirements
        for words in read_requirements(Excerpt.at(text)):
            for option, value in options(words, TAKES_VALUE):
                name, given = option.text if option else "", value.text if value else ""
                if given and name in (*INCLUDES, *CONSTRAINTS):
                    self._file(folder / given, name in CONSTRAINTS)
                elif given and name in ROLES:
                    self.indexes.setdefault(given, ROLES[name])
                elif given and name in ("", "-e", "--editable"):
                    is_folder = name and not (":" in given or _LOCAL.match(given))
                    with suppress(ValueError, RecursionError):
                        self._requirement(f"./{given}" if is_folder else given, into)

    def _requirement(self, text: str, into: list[Requirement]) -> None:
        if (start := _LOCAL.match(text)) and (local := _PATH.fullmatch(text, start.end())):
            if not local["marker"] or applies(Marker(local["marker"]), self._platforms):
                extras = frozenset((local["extras"] or "").replace(",", " ").split())
                name = canonicalize_name(start["name"] or "")
                self._path(self._root / local["path"].strip(), extras, name)
        elif is_package(found := requirement_in(text)):
            into.append(found)

    def _path(self, path: Path, extras: frozenset[str], name: str) -> None:
        path = Path(os.path.normpath(path))
        if not (path.is_relative_to(self._root) and _is_valid(path)):
            # A frozen list names the files on its author's machine, also of public packages.
            if name in installing().recipes or name in TORCH_FAMILY:
                self.requirements.append(Requirement(name))
            else:
                self.lost.add(name or path.name)
        elif path.suffix == ".whl":
            self.requirements.append(requirement_in(f"./{path.relative_to(self._root).as_posix()}"))
        else:
            self.own_names.add(name)
            self.folders += [path] * (path != self._root and path not in self.folders)
            self._project(path, extras)


def _is_valid(path: Path) -> bool:
    try:
        path.stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return True


def is_package(requirement: Requirement) -> bool:
    """A bare version and `python` parse as requirements too."""
    return requirement.name[0].isalpha() and requirement.name != "python"


def requirement_in(text: str) -> Requirement:
    """One that is only an address gets a name that is guessed from it. Raises `ValueError`."""
    address, _, marker = (each.strip() for each in text.partition("; "))
    if not (_ADDRESS.match(address) or address.startswith("./")):
        return parse(text)
    try:
        requirement = parse(text)
    except ValueError:
        found = _ARCHIVE.search(address.partition("#")[0])
        requirement = parse(f"{found and (found[1] or found[2])}{f'; {marker}' * bool(marker)}")
    requirement.url = address
    return requirement
