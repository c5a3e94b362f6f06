"""What the project requires, and how each of those gets onto ROCm."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.plan.declared import Declared, is_package, requirement_in
from rocm_lsp.features.plan.pages import named_requirements
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.knowledge.installing import Recipe, Route, installing
from rocm_lsp.knowledge.releases import near, overlap, public_clauses
from rocm_lsp.rules.requirements import ROCM_SOURCE, TORCH_FAMILY, applies, cuda_index, judge
from rocm_lsp.semantics.domain.facts import module_entry
from rocm_lsp.text.patterns import regex

_COMES_WITH_TORCH = ("triton", "triton-rocm", "pytorch-triton-rocm")
_FOR_ONE_PYTHON = regex(r"-cp3(\d+)-cp3")
_VARIANT = regex(r"-(?:contrib|full|headless|lite|simd)\b")
_OF_GPUS = regex(r"torch|nvidia|cuda")
_UNDECLARED = "Imported, but not among the requirements."


class Imports(NamedTuple):
    needed: Collection[str]
    possible: Collection[str]
    """Also those that a command can do without."""


class Dependency(NamedTuple):
    name: str
    requirement: Requirement
    recipe: Recipe

    @property
    def module(self) -> str:
        """The name that it is imported under, as far as that is known."""
        others = installing().distributions.items()
        own = self.name.replace("-", "_").removesuffix("_gpu").removesuffix("_python")
        whole = _VARIANT.sub("", self.name)
        return next((module for module, name in others if name == whole), own)

    def is_imported_as(self, module: str) -> bool:
        return module.lower() == self.module.lower()

    @property
    def is_too_old(self) -> bool:
        """Whether the project's pin allows no release that serves on ROCm."""
        return bool(self.recipe.since) and not self._admits_from(self.recipe.since)

    def beside_torch(self, release: str) -> "Dependency":
        """A frozen list also pins what torch itself requires."""
        if series := self.recipe.by_torch.get(release):
            paired = Requirement(f"{self.name}=={series}.*")
            return Dependency(self.name, paired, replace(self.recipe, since=""))
        floors = installing().torch_needs.get(self.name, {}).items()
        since = [floor for first, floor in floors if Version(first) <= Version(release)]
        return self._replace(recipe=replace(self.recipe, since=since[-1])) if since else self

    @property
    def is_plain(self) -> bool:
        return self.recipe.route in (Route.WORKS, Route.UNKNOWN)

    @property
    def is_wheel(self) -> bool:
        return ".whl" in (self.requirement.url or "")

    def lacks_wheel(self, python: str) -> bool:
        if built_for := _FOR_ONE_PYTHON.search(self.requirement.url or ""):
            return python != f"3.{built_for[1]}"
        if (firsts := installing().first_wheels.get(self.name)) is None:
            return False
        return python not in firsts or not self._admits_from(firsts[python])

    def _admits_from(self, version: str) -> bool:
        if self.requirement.url:
            return True
        clauses = f"{public_clauses(self.requirement.specifier)},>={version}"
        # `overlap` would take a prerelease of the version for the release.
        return any(SpecifierSet(clauses).filter(near(clauses), prereleases=True))

    @property
    def is_left_out(self) -> bool:
        """It can be had for ROCm, but not by the commands of the plan."""
        is_with_torch = self.name in (*TORCH_FAMILY, *_COMES_WITH_TORCH)
        return self.recipe.route is Route.OTHER_BUILD and not (self.recipe.install or is_with_torch)


def dependencies_of(
    settings: Settings, declared: Declared, imports: Imports, python: str
) -> list[Dependency]:
    """Those of a plain install, and the known ones that its commands import. The hardest first."""
    found: dict[str, Dependency] = {}
    for listed in (declared.requirements, declared.constraints):
        for each in map(_dependency, listed):
            if not applies(each.requirement.marker, settings.platforms, python):
                continue
            if each.name in found:
                found[each.name] = _merged(found[each.name], each.requirement)
            elif listed is declared.requirements:
                found[each.name] = each
    for name, index in declared.index_of.items():
        if name in found and found[name].recipe.route is Route.UNKNOWN and cuda_index(index):
            recipe = Recipe(Route.NONE, "The project takes it from an index of CUDA builds.")
            found[name] = found[name]._replace(recipe=recipe)
    missing = {*imports.needed} - {each.module for each in found.values()}
    for told in told_by_pages(settings.root):
        needed = [
            each
            for each in told
            if any(map(each.is_imported_as, missing))
            or (each.recipe.route is Route.SOURCE and each.module in imports.possible)
        ]
        # A page also tells of alternatives, but where nothing is declared a command is the list.
        for each in told if needed and declared.is_empty else needed:
            found.setdefault(each.name, each)
            missing = {module for module in missing if not each.is_imported_as(module)}
    # To install a name that is only guessed from an import is dangerous.
    named = {canonicalize_name(installing().distributions.get(each, each)) for each in missing}
    for name in named & {*TORCH_FAMILY, *installing().recipes}:
        recipe = _recipe(name, requirement := Requirement(name))
        if name not in TORCH_FAMILY:
            recipe = replace(recipe, note=f"{recipe.note} {_UNDECLARED}".strip())
        found.setdefault(name, Dependency(name, requirement, recipe))
    order, gpus = [*Route], [gpu.name for gpu in settings.gpus]
    others = (
        each for each in found.values() if each.name not in declared.own_names | declared.lost
    )
    fitted = (each._replace(recipe=each.recipe.for_gpus(gpus)) for each in others)
    return sorted(fitted, key=lambda each: (order.index(each.recipe.route), each.name))


def told_by_pages(root: Path) -> Iterator[list[Dependency]]:
    """For each of their commands. Their torch is only an example."""
    for words in named_requirements(root):
        yield [each for each in map(_dependency, _parsed(words)) if each.name not in TORCH_FAMILY]


def strangers(dependencies: list[Dependency], imported: Iterable[str]) -> list[str]:
    """The imported packages that no requirement seems to bring, and of which nothing is known."""
    names = [name for each in dependencies for name in (each.module.lower(), each.name)]
    unknown = (each for each in imported if not module_entry(each))
    return sorted(each for each in unknown if not any(each.lower() in name for name in names))


def serves_gpu_builds(index: str) -> bool:
    """Such an index is the plan's to choose."""
    return bool(cuda_index(index) or ROCM_SOURCE.search(index) or _OF_GPUS.search(index))


def _merged(first: Dependency, other: Requirement) -> Dependency:
    """Both hold, unless they disagree. An address counts for more than a name."""
    if first.requirement.url:
        return first
    if other.url:
        return _dependency(other)
    both = copy(first.requirement)
    both.extras = both.extras | other.extras
    if overlap(public_clauses(both.specifier), public_clauses(other.specifier)):
        both.specifier &= other.specifier
    return _dependency(both)


def _parsed(texts: Iterable[str]) -> Iterator[Requirement]:
    for text in texts:
        with suppress(ValueError, RecursionError):
            requirement = requirement_in(text) if text.startswith("git+") else Requirement(text)
            if is_package(requirement):
                yield requirement


def _dependency(requirement: Requirement) -> Dependency:
    name: str = canonicalize_name(requirement.name)
    if requirement.url:
        name = installing().repositories.get(name, name)
        _, _, part = requirement.url.partition("subdirectory=")
        if part and name in installing().repositories.values():  # Another package than the whole.
            name += f"-{canonicalize_name(part)}"
    return Dependency(name, requirement, _recipe(name, requirement))


def _recipe(name: str, requirement: Requirement) -> Recipe:
    if name in TORCH_FAMILY:
        return Recipe(Route.OTHER_BUILD, "The ROCm build.")
    if name in _COMES_WITH_TORCH:
        return Recipe(Route.OTHER_BUILD, "It comes with torch.")
    if recipe := installing().recipes.get(name):
        return recipe
    if entry := judge(requirement):
        routes = {Verdict.BREAKS: Route.NONE, Verdict.WORKS: Route.WORKS}
        return Recipe(routes.get(entry.verdict, Route.UNKNOWN), entry.message, entry.sources[0])
    return Recipe(Route.UNKNOWN)
