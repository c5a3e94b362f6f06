"""The commands that install a project beside ROCm's torch, and keep that from being replaced."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from msgspec import Struct, field
from packaging.requirements import Requirement
from packaging.version import Version

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.files.project_files import read_text
from rocm_lsp.features.plan.build_script import BuildScript
from rocm_lsp.features.plan.declared import Declared
from rocm_lsp.features.plan.dependencies import (
    Dependency,
    Imports,
    dependencies_of,
    told_by_pages,
)
from rocm_lsp.features.plan.pages import named_torch
from rocm_lsp.features.plan.pythons import python_for
from rocm_lsp.features.plan.steps import PINS, pip, raised_to, steps_for
from rocm_lsp.features.prose import code_span
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Release, release_name
from rocm_lsp.knowledge.installing import AmdWheels, Route, installing
from rocm_lsp.knowledge.releases import overlap, public_clauses
from rocm_lsp.rules.audience import listing
from rocm_lsp.rules.project.releases import without_kernels
from rocm_lsp.rules.requirements import TORCH_FAMILY
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex
from rocm_lsp.text.secrets import without_secrets

_KEPT = "^(torch|torchvision|torchaudio|triton|triton-rocm|pytorch-triton-rocm)=="
_PIP = regex(r"(?<!\S)pip (?=install |list )")
_LARGEST_PAGE = 1_000_000
_TELL_HOW = (".md", ".rst", ".sh", ".toml", ".txt")
_ROCM_INDEX = regex(r"/whl/(?:nightly/)?rocm\d|repo\.(?:amd|radeon)\.com/rocm|\brocm/pytorch:")


class Install(Struct):
    python: str
    pip: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)
    """The variables that each run needs."""

    @property
    def uv(self) -> list[str]:
        return [_PIP.sub("uv pip ", line) for line in self.pip]

    @property
    def dockerfile(self) -> list[str]:
        steps = [*(f"ENV {each}" for each in self.exports), *(f"RUN {each}" for each in self.pip)]
        return [f"FROM python:{self.python}", "WORKDIR /project", "COPY . .", *steps]


class _Torch(NamedTuple):
    release: str
    steps: list[str]
    notes: list[str]

    @property
    def series(self) -> str:
        return ".".join(self.release.split(".")[:2])


def install_for(
    settings: Settings, declared: Declared, script: BuildScript, imports: Imports, compiles: bool
) -> tuple[Install, list[Dependency]]:
    """The requirements choose the Python, and their markers go by the Python."""
    tried: list[str] = []
    python = installing().pythons[0]
    while True:
        dependencies = dependencies_of(settings, declared, imports, python)
        tried.append(python)
        plan = _install(settings, declared, dependencies, script, compiles, tried)
        if plan.python == python:
            return plan, dependencies
        python = plan.python


def _install(
    settings: Settings,
    declared: Declared,
    dependencies: list[Dependency],
    script: BuildScript,
    compiles: bool,
    tried: list[str],
) -> Install:
    wanted = {each.name: each.requirement for each in dependencies if each.name in TORCH_FAMILY}
    compiles |= any(each.recipe.route is Route.SOURCE for each in dependencies)
    torch = (
        _from_amd(settings, wanted, compiles)
        or _from_pytorch(settings, wanted, compiles)
        or _despite_pins(settings, wanted, compiles)
    )
    dependencies = [each.beside_torch(torch.series) for each in dependencies]
    plain = [each for each in dependencies if each.is_plain]
    python, objection = python_for(settings, script.pythons, torch.release, plain)
    python = tried[-1] if python in tried else python  # Two may each prefer the other.
    plan, root = Install(python, notes=[objection] * bool(objection)), settings.root
    if route := next(_own_routes(root), None):
        plan.notes.append(f"The project has its own way for ROCm, so try that first: `{route}`.")
    if (root / "uv.lock").exists():
        plan.notes.append(
            "`uv sync` and a plain `uv run` put CUDA's torch back. Use `uv run --no-sync`."
        )
    if not settings.gpu_names:
        plan.notes.append("This installs kernels for every GPU. `--gpus` makes it much smaller.")
    plan.notes += [*torch.notes, *_other_torch(root, wanted, torch.series)]
    plan.pip = [*torch.steps, f"pip list --format=freeze | grep -E {quote(_KEPT)} > {PINS}"]
    steps = [*steps_for(settings, declared, dependencies, python, compiles)]
    plan.pip += map(without_secrets, steps)
    if any(each != without_secrets(each) or "${" in each for each in steps):
        plan.notes.append("An address needs its secret in place of the stars or the variable.")
    if declared.has_overrides:
        plan.notes.append(
            "uv's `override-dependencies` are not applied, so a step may not resolve."
        )
    if lost := sorted(map(code_span, declared.lost)):
        plan.notes.append(f"This leaves out {listing(lost)}, whose source is not in the project.")
    old = (each for each in plain if raised_to(each, python) and not each.requirement.url)
    if raised := [f"`{each.name}{each.requirement.specifier}`" for each in old]:
        plan.notes.append(
            f"Python {python} has no wheel for {listing(raised)}, "
            "so this installs the nearest that has one."
        )
    plan.notes += _optional_builds(root, dependencies)
    plan.notes += (
        f"The pin `{each.name}{each.requirement.specifier}` is too old for ROCm on this target, "
        f"so this installs {each.recipe.since} or later."
        for each in dependencies
        if each.is_too_old
    )
    for each in dependencies:
        plan.exports += each.recipe.exports
        plan.notes += (f"`{each.name}` needs `{e}` in each run." for e in each.recipe.exports)
    return plan


def _other_torch(root: Path, wanted: dict[str, Requirement], series: str) -> Iterator[str]:
    own = public_clauses(wanted["torch"].specifier) if "torch" in wanted else ""
    if not own and (named := named_torch(root)) not in ("", series):
        yield (
            f"The project's instructions have torch {named}, and this installs {series}. "
            "To keep theirs where ROCm has it, pin it in the requirements and plan again."
        )


def _by_language(path: Path) -> tuple[object, ...]:
    """`README.md` comes before `README.es.md`."""
    return path.parent, path.name.partition(".")[0], len(path.suffixes), path.name


def _own_routes(root: Path) -> Iterator[str]:
    """A file that is named for ROCm, or else a line that takes torch from one of its indexes."""
    paths = [
        each for pattern in ("*", "*/*") for each in sorted(root.glob(pattern), key=_by_language)
    ]
    names = {path: path.relative_to(root).as_posix() for path in paths if path.suffix != ".py"}
    for path, name in names.items():
        if vendor_of(path.name) is Vendor.AMD and not path.name.startswith("rocm-"):
            yield name
    for path, name in names.items():
        with suppress(OSError, ValueError):
            is_read = path.suffix in _TELL_HOW and 0 < path.stat().st_size < _LARGEST_PAGE
            if found := is_read and _ROCM_INDEX.search(text := read_text(path)):
                yield f"{name}:{LineIndex(text).position(found.start())[0] + 1}"


def _from_amd(settings: Settings, wanted: dict[str, Requirement], compiles: bool) -> _Torch | None:
    for wheels in installing().amd:
        fits = all(_allows(each, getattr(wheels, name)) for name, each in wanted.items())
        if fits and (wheels.on_windows or "windows" not in settings.platforms):
            return _of_amd(settings, wheels, wanted, compiles)
    return None


def _despite_pins(settings: Settings, wanted: Iterable[str], compiles: bool) -> _Torch:
    torch = _of_amd(settings, installing().amd[0], wanted, compiles)
    note = (
        "No ROCm wheel of torch fits the project's pins and this target, "
        f"so this installs {torch.release}, and the port is also a move to that release."
    )
    return torch._replace(notes=[note])


def _of_amd(settings: Settings, wheels: AmdWheels, wanted: Iterable[str], compiles: bool) -> _Torch:
    gpus = [gpu.name for gpu in settings.gpus] if settings.gpu_names else ["all"]
    devices = ",".join(f"device-{gpu}" for gpu in gpus)
    extras = dict.fromkeys(("torch", "torchvision"), f"[{devices}]")
    names = [
        f"{name}{extras.get(name, '')}=={getattr(wheels, name)}+rocm{wheels.rocm}"
        for name in dict.fromkeys(("torch", *wanted))
    ]
    names += [f"rocm[devel]=={wheels.rocm}"] * compiles
    step = pip("--index-url", installing().amd_index, *names)
    return _Torch(wheels.torch, [step, *["rocm-sdk init"] * compiles], [])


def _from_pytorch(
    settings: Settings, wanted: dict[str, Requirement], compiles: bool
) -> _Torch | None:
    own = public_clauses(wanted["torch"].specifier) if "torch" in wanted else ""
    newest_first = reversed([each for each in catalogue().releases if each.indexes])
    for each in sorted(newest_first, key=lambda e: not overlap(own, _series(e.release))):
        has_kernels = not without_kernels(each, settings.gpus)
        fits = settings.pins.admits_torch(each.release) and (has_kernels or not settings.gpu_names)
        if fits and "windows" not in settings.platforms:
            series = _series(each.release)
            both = ",".join(filter(None, dict.fromkeys([series, *own.split(",")])))
            both = own if re.fullmatch(r"==[\d.]+", own) else both
            # The release may be that of another of the project's files, which disagrees.
            torch = f"torch{both if overlap(own, series) else series}"
            url = f"{installing().pytorch_index}/rocm{each.indexes[-1]}"
            step = pip("--index-url", url, torch, *sorted(wanted.keys() - {"torch"}))
            note = f"Kernels have to be compiled, so install ROCm {each.indexes[-1]} itself first."
            notes = [note] * compiles
            if not overlap(own, series):
                notes.append(
                    f"No ROCm wheel fits `torch{own}` and this target, so this takes another."
                )
            return _Torch(release_name(each.release), [step], notes)
    return None


def _series(release: Release) -> str:
    return f"=={release_name(release)}.*"


def _allows(requirement: Requirement, version: str) -> bool:
    clauses = public_clauses(requirement.specifier)
    return Requirement(f"name{clauses}").specifier.contains(Version(version))


def _optional_builds(root: Path, dependencies: list[Dependency]) -> Iterator[str]:
    """A page's own command for one lacks ROCm's compiler, and its switches."""
    told = (each for some in told_by_pages(root) for each in some)
    built = {each.name for each in told if each.recipe.route is Route.SOURCE}
    for name in sorted(built - {each.name for each in dependencies}):
        yield (
            f"The project also installs `{name}`, which ROCm builds in another way. "
            "If you need it, add it to the requirements and plan again."
        )
