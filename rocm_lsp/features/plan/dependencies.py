"""What the project requires, and how each of those gets onto ROCm."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.config.torch_demands import demands_with_includes
from rocm_lsp.features.files.project_files import read_text
from rocm_lsp.features.plan.build_script import BuildScript
from rocm_lsp.features.plan.pages import named_requirements
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.knowledge.installing import Recipe, Route, installing
from rocm_lsp.knowledge.releases import near, public_clauses
from rocm_lsp.rules.requirements import applies, judge, parse
from rocm_lsp.semantics.domain.facts import module_entry
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.yaml import read_yaml

OF_TORCH = ("torch", "torchvision", "torchaudio")
_COMES_WITH_TORCH = ("triton", "triton-rocm", "pytorch-triton-rocm")
_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt")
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
        return next((module for module, name in others if self.name.startswith(name)), own)

    def is_imported_as(self, module: str) -> bool:
        return module.lower() == self.module.lower()

    @property
    def is_too_old(self) -> bool:
        """Whether the project's pin allows no release that serves on ROCm."""
        return bool(self.recipe.since) and not self._admits_from(self.recipe.since)

    def lacks_wheel(self, python: str) -> bool:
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
        is_with_torch = self.name in (*OF_TORCH, *_COMES_WITH_TORCH)
        return self.recipe.route is Route.OTHER_BUILD and not (self.recipe.install or is_with_torch)


def dependencies_of(
    settings: Settings, script: BuildScript, imports: Imports, python: str
) -> list[Dependency]:
    """Those of a plain install, and the known ones that its commands import. The hardest first."""
    found: dict[str, Dependency] = {}
    declared = [*_requirements(settings, script)] or [*_of_conda(settings.root)]
    for each in map(_dependency, declared):
        if applies(each.requirement.marker, settings.platforms, python):
            found.setdefault(each.name, each)
    missing = {*imports.needed} - {each.module for each in found.values()}
    for told in told_by_pages(settings.root):
        needed = [
            each
            for each in told
            if any(map(each.is_imported_as, missing))
            or (each.recipe.route is Route.SOURCE and each.module in imports.possible)
        ]
        # A page also tells of alternatives, but where nothing is declared a command is the list.
        for each in told if needed and not declared else needed:
            found.setdefault(each.name, each)
            missing = {module for module in missing if not each.is_imported_as(module)}
    # To install a name that is only guessed from an import is dangerous.
    named = {canonicalize_name(installing().distributions.get(each, each)) for each in missing}
    for name in named & {*OF_TORCH, *installing().recipes}:
        recipe = _recipe(name, requirement := Requirement(name))
        if name not in OF_TORCH:
            recipe = replace(recipe, note=f"{recipe.note} {_UNDECLARED}".strip())
        found.setdefault(name, Dependency(name, requirement, recipe))
    order, gpus = [*Route], [gpu.name for gpu in settings.gpus]
    fitted = (each._replace(recipe=each.recipe.for_gpus(gpus)) for each in found.values())
    return sorted(fitted, key=lambda each: (order.index(each.recipe.route), each.name))


def told_by_pages(root: Path) -> Iterator[list[Dependency]]:
    """For each of their commands. Their torch is only an example."""
    for words in named_requirements(root):
        yield [each for each in map(_dependency, _parsed(words)) if each.name not in OF_TORCH]


def strangers(dependencies: list[Dependency], imported: Iterable[str]) -> list[str]:
    """The imported packages that no requirement seems to bring, and of which nothing is known."""
    names = [name for each in dependencies for name in (each.module.lower(), each.name)]
    unknown = (each for each in imported if not module_entry(each))
    return sorted(each for each in unknown if not any(each.lower() in name for name in names))


def _requirements(settings: Settings, script: BuildScript) -> Iterator[Requirement]:
    for path in (settings.root / name for name in _FILES):
        texts = [demands.required for demands in demands_with_includes(path)]
        # Any string of a `setup.py` may look like a name, and to install that is dangerous.
        texts = [script.required, *texts[1:]] if path == script.path else texts
        yield from _parsed(chain(*texts))


def _of_conda(root: Path) -> Iterator[Requirement]:
    """What an environment leaves to pip. conda's own names are not those of PyPI."""
    for path in sorted(root.glob("environment.y*ml"))[:1]:
        with suppress(OSError, ValueError, Fault):
            for document in read_yaml(read_text(path)).items[:1]:
                for entry in document["dependencies"].items:
                    yield from _parsed(each.text for each in entry["pip"].items)


def _parsed(texts: Iterable[str]) -> Iterator[Requirement]:
    for text in texts:
        with suppress(ValueError, RecursionError):
            line = text.partition(" #")[0].strip()
            is_repository = line.startswith("git+")
            requirement = parse(line) if is_repository else Requirement(line)
            requirement.url = line.partition("; ")[0].strip() if is_repository else requirement.url
            if requirement.name[0].isalpha() and requirement.name != "python":
                yield requirement


def _dependency(requirement: Requirement) -> Dependency:
    name = canonicalize_name(requirement.name)
    return Dependency(name, requirement, _recipe(name, requirement))


def _recipe(name: str, requirement: Requirement) -> Recipe:
    if name in OF_TORCH:
        return Recipe(Route.OTHER_BUILD, "The ROCm build.")
    if name in _COMES_WITH_TORCH:
        return Recipe(Route.OTHER_BUILD, "It comes with torch.")
    if recipe := installing().recipes.get(name):
        return recipe
    if entry := judge(requirement):
        routes = {Verdict.BREAKS: Route.NONE, Verdict.WORKS: Route.WORKS}
        return Recipe(routes.get(entry.verdict, Route.UNKNOWN), entry.message, entry.sources[0])
    return Recipe(Route.UNKNOWN)
