"""ROC103: what an installer is asked for, wherever that is written, and its CUDA builds."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import PurePosixPath

from msgspec import Struct, field
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.requirements import (
    ROCM_SOURCE,
    TAKES_VALUE,
    TORCH_FAMILY,
    applies,
    cuda_build,
    cuda_index,
    has_rocm_build,
    judge,
    parse,
)
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.shell.programs import base_name
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.requirements import read_requirements
from rocm_lsp.text.patterns import regex

MOST_INCLUDES = 16


class Role(Enum):
    MAIN = auto()
    """It takes the default index's place."""
    EXTRA = auto()
    LINKS = auto()


ROLES = {
    **dict.fromkeys(("-i", "--index-url", "--default-index", "--torch-backend"), Role.MAIN),
    **dict.fromkeys(("--extra-index-url", "--index"), Role.EXTRA),
    **dict.fromkeys(("-f", "--find-links"), Role.LINKS),
}
INCLUDES = ("-r", "--requirement", "--requirements")
CONSTRAINTS = ("-c", "--constraint", "--constraints")
_FORCES = ("--force-reinstall", "--force", "--ignore-installed", "--reinstall")
_RELEASE_INDEX = regex(r"(?:^|/whl/)rocm(\d{1,2}(?:\.\d{1,2}){1,2})/?$")
_OWN_PROJECT = regex(r"\./?(?:\[[\w, -]*\])?")
_SWITCHES = regex(r"-[qvUIy]+")
_PIP = regex(r"pip[\d.]*|uv|poetry|pdm|pipenv|python[\d.]*|py|\ufffc")
_SYSTEM = ("conda", "mamba", "micromamba", "apt", "apt-get", "dnf", "yum", "microdnf", "zypper")
_VERBS = ("install", "add", "create", "uninstall", "config")
_CONDA_SPEC = regex(r"(?:(?P<channel>[^:\s]+)::)?(?P<name>[\w.+-]+)(?P<rest>.*)")
_NOT_ON_ROCM_INDEXES = ("nvidia-ml-py", "gputil", "gpustat")


class Request(Struct, frozen=True):
    written: Excerpt
    requirement: Requirement
    included: bool = False
    """It is in another file, which `written` names."""
    is_vague: bool = False
    """A part of it is not known, so the version in `requirement` is a stand-in."""

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def is_pinned(self) -> bool:
        return any(
            each.operator in ("==", "===") and "*" not in each.version
            for each in self.requirement.specifier
        )


class Index(Struct, frozen=True):
    address: Excerpt
    role: Role
    option: Excerpt | None = None
    included: bool = False

    @property
    def is_rocm(self) -> bool:
        """uv's `auto` backend detects the GPU."""
        return self.address.text == "auto" or ROCM_SOURCE.search(self.address.text) is not None

    @property
    def rocm(self) -> str:
        """The ROCm version, if it is one of PyTorch's indexes of releases or a mirror of one."""
        found = _RELEASE_INDEX.search(self.address.text)
        return found[1] if found else ""


class Install(Struct):
    requests: list[Request] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    includes: list[Excerpt] = field(default_factory=list)
    projects: list[Excerpt] = field(default_factory=list)
    """Where it asks for the project in the working folder, as `.` or `.[extra]`."""
    skips_dependencies: bool = False
    invalid: list[tuple[Excerpt, str]] = field(default_factory=list)
    by_pip: bool = True
    upgrades: bool = False
    forces: bool = False
    has_hashes: bool = False
    is_open: bool = False
    """Something that cannot be seen may add packages, indexes or constraints."""
    end: int | None = None
    """Where a command could take another option."""
    is_only_for_amd: bool = False
    """No NVIDIA machine runs it, so a fix may take its CUDA builds away."""
    overrides_gfx: bool = False
    """Its GPU is made to pose as another."""
    cuda_image: Excerpt | None = None
    """The image for NVIDIA that it runs in."""

    @property
    def of_torch(self) -> list[Request]:
        return [request for request in self.requests if request.name in TORCH_FAMILY]

    @property
    def is_only_torch(self) -> bool:
        others = self.is_open or self.includes or self.projects
        return len(self.of_torch) == len(self.requests) and not others

    def require(self, written: Excerpt, platforms: Sequence[str], text: str = "") -> None:
        """`text` is the requirement, where the file has its own way to write one."""
        text = text or written.text
        try:
            requirement = parse(text)
        except ValueError as error:
            is_local = text.startswith(".") or re.match(r"[^;]*(?:[/\\]|\.(?:whl|zip|gz)\b)", text)
            self.is_open |= HOLE in text or ".whl" in text
            if not is_local and not re.search(r"[\ufffc${%]", text):
                self.invalid.append((written, str(error).partition("\n")[0]))
            return
        self.is_open |= text.startswith(HOLE)
        if applies(requirement.marker, platforms):
            self.requests.append(Request(written, requirement, is_vague=HOLE in text))

    def take(self, arguments: list[Excerpt], platforms: Sequence[str]) -> None:
        """Read the arguments of `pip install`."""
        for option, value in options(arguments, TAKES_VALUE):
            name = option.text if option else ""
            if value and name in ("", "-e", "--editable") and _OWN_PROJECT.fullmatch(value.text):
                self.projects.append(value)
            elif value and name in ("", "-e", "--editable"):
                self.require(value, platforms)
            elif value and name in ROLES:
                self.indexes.append(Index(value, ROLES[name], option))
            elif value and name in INCLUDES:
                self.includes.append(value)
            switches = name if _SWITCHES.fullmatch(name) else ""
            self.upgrades |= name == "--upgrade" or "U" in switches
            self.forces |= name in _FORCES or "I" in switches
            self.skips_dependencies |= name == "--no-deps"
            self.has_hashes |= name == "--hash"
            self.is_open |= name in (*CONSTRAINTS, "--no-index")

    def follow_project(self, pyproject: str | None, platforms: Sequence[str]) -> None:
        """Add what the project itself requires of torch."""
        from rocm_lsp.syntax.readers.toml import read_toml

        for named in () if self.skips_dependencies or not pyproject else self.projects:
            own, extras = Install(), re.findall(r"[\w-]+", named.text)
            with suppress(Fault):
                project = read_toml(pyproject or "")["project"]
                groups = [
                    project["dependencies"],
                    *(project["optional-dependencies"][e] for e in extras),
                ]
                for requirement in (each for group in groups for each in group.strings()):
                    own.require(requirement, platforms)
            self.requests += (replace(r, written=named, included=True) for r in own.of_torch)

    def follow(
        self, includes: list[Excerpt], read: Callable[[str], str | None], platforms: Sequence[str]
    ) -> None:
        """Add what these files ask for, as though it were written where they are named."""
        self.is_open |= len(includes) < len(self.includes)
        pending = [(each, each.text) for each in includes]
        for named, name in pending:
            if len(pending) > MOST_INCLUDES or (text := read(name)) is None:
                self.is_open = True
                continue
            other = read_install(Excerpt.at(text), platforms)
            self.is_open |= other.is_open
            self.requests += (replace(r, written=named, included=True) for r in other.requests)
            for index in other.indexes:
                address = Excerpt.standing_for(index.address.text, named.span)
                self.indexes.append(Index(address, index.role, included=True))
            pending += ((named, str(PurePosixPath(name).parent / i.text)) for i in other.includes)


class Order(Struct, frozen=True):
    """A command of a package manager."""

    verb: str
    arguments: list[Excerpt]
    is_system: bool
    """It is conda's or the system's, whose names are not those of PyPI."""
    by_pip: bool

    @property
    def installs(self) -> bool:
        return self.verb in _VERBS[: 3 if self.is_system else 2]


def read_order(words: list[Excerpt]) -> Order | None:
    texts = [word.text for word in words[:8]]
    verb = next((i for i, text in enumerate(texts) if i and text in _VERBS), 0)
    programs = [base_name(text) for text in texts[:verb]]
    if not programs:
        return None
    is_pip = _PIP.fullmatch(programs[0]) and (not programs[0].startswith("py") or "-m" in programs)
    if not is_pip and programs[0] not in _SYSTEM:
        return None
    by_pip = not {"uv", "poetry", "pdm"} & {*programs}
    return Order(texts[verb], words[verb + 1 :], not is_pip, by_pip)


def cuda_builds(
    install: Install, platforms: Sequence[str], installed: Collection[str] = ()
) -> Iterator[tuple[Excerpt, Entry, bool]]:
    """Each index or request that is at fault, why, and whether it is in an included file."""
    pins_rocm = any(has_rocm_build(request.requirement) for request in install.of_torch)
    for index in install.indexes:
        if not pins_rocm and (entry := cuda_index(index.address.text)):
            yield index.address, entry, index.included
    from_rocm = any(index.is_rocm for index in install.indexes)
    only_rocm = from_rocm and all(
        each.is_rocm and each.role is not Role.EXTRA for each in install.indexes
    )
    # Whether a ROCm index answers the advice.
    is_served = {"triton": only_rocm, **dict.fromkeys(_NOT_ON_ROCM_INDEXES, False)}
    for request in install.requests:
        if entry := judge(request.requirement, platforms):
            is_idle = request.included or is_served.get(entry.name, from_rocm)
            if entry.versions or entry.fails_on != "amd":
                from_cpu = any(index.address.text.endswith("/cpu") for index in install.indexes)
                is_idle = request.included or from_cpu or entry.unless in installed
            if entry.verdict.is_problem or not is_idle:
                yield request.written, entry, request.included


def system_builds(arguments: list[Excerpt]) -> Iterator[tuple[Excerpt, Entry]]:
    """The same for the arguments of conda, apt or the like."""
    for option, value in options(arguments, TAKES_VALUE):
        is_channel = option and option.text in ("-c", "--channel")
        if value and (is_channel or not option):
            if entry := (cuda_channel if is_channel else system_build)(value.text):
                yield value, entry


def system_build(package: str) -> Entry | None:
    if not (spec := _CONDA_SPEC.match(package)):
        return None
    name, known = canonicalize_name(spec["name"]), catalogue()
    entry = known.get(Kind.DISTRIBUTION, name) or known.get(Kind.PACKAGE, name)
    if re.search(r"cuda|cu\d\d", spec["rest"]) and not (entry and entry.verdict.is_problem):
        is_torch = name in ("pytorch", *TORCH_FAMILY)
        entry = known.get(Kind.PACKAGE, "pytorch-cuda") if is_torch else cuda_build(of_torch=False)
    is_at_fault = entry and (entry.verdict.is_problem or entry.verdict is Verdict.ADVICE)
    return entry if is_at_fault else None


def cuda_channel(channel: str) -> Entry | None:
    entry = catalogue().get(Kind.PACKAGE, channel.partition("/")[0])
    return entry if entry and entry.name == "nvidia" else None


def read_install(file: Excerpt, platforms: Sequence[str]) -> Install:
    install = Install()
    for line in read_requirements(file):
        install.take(line, platforms)
    return install


def options(
    words: list[Excerpt], takes_value: re.Pattern[str]
) -> Iterator[tuple[Excerpt | None, Excerpt | None]]:
    """Each option with its value. A word that belongs to no option is a value alone."""
    remaining = iter(words)
    for word in remaining:
        if not word.text.startswith("-"):
            yield None, word
        elif word.text.startswith("--") and "=" in word.text:
            yield word.partition("=")
        elif takes_value.fullmatch(word.text):
            yield word, next(remaining, None)
        elif not word.text.startswith("--") and takes_value.fullmatch(word.text[:2]):
            yield word[:2], word[2 + word.text.startswith("=", 2) :]
        else:
            yield word, None
