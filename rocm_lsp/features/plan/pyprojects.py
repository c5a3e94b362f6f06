"""Says in pip's terms what a `pyproject.toml` requires, with the sources of uv and Poetry."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from rocm_lsp.features.files.project_files import read_text
from rocm_lsp.knowledge.releases import alternatives_of
from rocm_lsp.rules.requirements import parse
from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.toml import read_toml

_MOST_MEMBERS = 200


class Wanted(NamedTuple):
    text: str
    """A requirement, or the name of one that has a `path`."""
    only_from: str = ""
    """An index."""
    path: Path | None = None
    is_lost: bool = False
    """It names a source that was not found, so no index may be asked for it."""


class PyProject:
    def __init__(self, folder: Path, workspace: "PyProject | None" = None) -> None:
        self._folder, self._document = folder, Data()
        with suppress(OSError, ValueError, Fault):
            self._document = read_toml(read_text(folder / "pyproject.toml"))
        tools = self._document["tool"]
        self._uv, self._poetry = tools["uv"], tools["poetry"]
        self._indexes = [*self._uv["index"].items, *self._poetry["source"].items]
        self._workspace = workspace
        name = self._document["project"]["name"].text or self._poetry["name"].text
        self.name = canonicalize_name(name)
        self.has_overrides = bool(self._uv["override-dependencies"].items)

    @property
    def pythons(self) -> str:
        own = self._document["project"]["requires-python"].text
        return own or alternatives_of(self._poetry["dependencies"]["python"].text)[-1]

    @property
    def files(self) -> list[Path]:
        """Those that hold its requirements."""
        dynamic = self._document["tool"]["setuptools"]["dynamic"]["dependencies"]
        return [self._folder / each.text for each in dynamic["file"].strings()]

    @property
    def extra_indexes(self) -> list[str]:
        """Those that may serve any package."""
        explicit = (("true", ""), ("", "explicit"))
        general = (
            e for e in self._indexes if (e["explicit"].text, e["priority"].text) not in explicit
        )
        listed = (each.text for each in self._uv["extra-index-url"].strings())
        return [*filter(None, (each["url"].text for each in general)), *listed]

    def wanted(self, extras: frozenset[str]) -> Iterator[Wanted]:
        project = self._document["project"]
        optional = project["optional-dependencies"]
        texts = [each.text for each in project["dependencies"].strings()]
        texts += (each.text for extra in sorted(extras) for each in optional[extra].strings())
        for text in dict.fromkeys(texts):
            with suppress(ValueError, RecursionError):
                yield from self._for_uv(parse(text))
        # A workspace that is no project itself stands for all of its members.
        for member in () if "project" in self._document else self._members:
            yield Wanted(self._members[member], path=member)
        for name, choices in self._poetry["dependencies"].table.items():
            for choice in choices.each() if name != "python" else ():
                with suppress(ValueError, RecursionError):
                    if choice["optional"].text != "true":
                        yield self._placed(_of_poetry(name, choice), choice, choice["source"].text)

    def _for_uv(self, requirement: Requirement) -> Iterator[Wanted]:
        name = canonicalize_name(requirement.name)
        if name == self.name:
            yield Wanted(str(requirement), path=self._folder)
            return
        for owner in filter(None, (self, self._workspace)):
            sources = {canonicalize_name(k): v for k, v in owner._uv["sources"].table.items()}
            if name in sources:
                for source in sources[name].each():
                    narrowed = _with_markers(str(requirement), source["marker"].text)
                    yield owner._placed(narrowed, source, source["index"].text)
                if not all("marker" in each for each in sources[name].each()):
                    return
                break
        yield Wanted(str(requirement))

    def _placed(self, requirement: Requirement, source: Data, index: str) -> Wanted:
        if "path" in source:
            return Wanted(str(requirement), path=self._folder / source["path"].text)
        if "workspace" in source:
            member = (self._workspace or self)._member(canonicalize_name(requirement.name))
            return Wanted(str(requirement), path=member, is_lost=member is None)
        if address := _address(source):
            requirement.url, requirement.specifier = address, SpecifierSet()
        elif index and index.lower() != "pypi":
            urls = [each["url"].text for each in self._indexes if each["name"].text == index]
            return Wanted(str(requirement), "".join(urls[:1]), is_lost=not any(urls))
        return Wanted(str(requirement))

    def _member(self, name: str) -> Path | None:
        found = (folder for folder, each in self._members.items() if each == name)
        return self._folder if name == self.name else next(found, None)

    @cached_property
    def _members(self) -> dict[Path, str]:
        """With their names."""
        listed, excluded = ({*self._matching(key)} for key in ("members", "exclude"))
        members = (
            each for each in sorted(listed - excluded) if (each / "pyproject.toml").is_file()
        )
        return {each: PyProject(each).name for each in islice(members, _MOST_MEMBERS)}

    def _matching(self, key: str) -> Iterator[Path]:
        for pattern in self._uv["workspace"][key].strings():
            with suppress(ValueError, NotImplementedError, IndexError, AttributeError):
                yield from self._folder.glob(pattern.text)


def _address(source: Data) -> str:
    address = source["url"].text
    if repository := source["git"].text:
        if "://" not in repository:  # As in `git@host:owner/name`.
            repository = f"ssh://{repository.replace(':', '/', 1)}"
        revision = source["rev"].text or source["tag"].text or source["branch"].text
        address = f"git+{repository.removeprefix('git+')}{f'@{revision}' * bool(revision)}"
    folder = source["subdirectory"].text
    return address + f"#subdirectory={folder}" * bool(address and folder)


def _of_poetry(name: str, choice: Data) -> Requirement:
    extras = ",".join(each.text for each in choice["extras"].strings())
    versions = alternatives_of(choice["version"].text or choice.text)[-1]
    pythons = SpecifierSet(alternatives_of(choice["python"].text)[-1])
    return _with_markers(
        f"{name}[{extras}]{versions}",
        choice["markers"].text,
        choice["platform"].text and f"sys_platform == {choice['platform'].text!r}",
        *(f"python_full_version {e.operator} {e.version!r}" for e in sorted(pythons, key=str)),
    )


def _with_markers(text: str, *markers: str) -> Requirement:
    requirement = parse(text)
    both = " and ".join(f"({each})" for each in (requirement.marker, *markers) if each)
    requirement.marker = None
    return parse(f"{requirement} ; {both}") if both else requirement
