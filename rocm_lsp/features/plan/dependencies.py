"""What the project requires, and how each of those gets onto ROCm."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.config.torch_demands import demands_with_includes
from rocm_lsp.features.plan.build_script import BuildScript
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.knowledge.installing import Recipe, Route, installing
from rocm_lsp.rules.requirements import applies, judge

OF_TORCH = ("torch", "torchvision", "torchaudio")
_COMES_WITH_TORCH = ("triton", "triton-rocm", "pytorch-triton-rocm")
_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt")


class Dependency(NamedTuple):
    name: str
    requirement: Requirement
    recipe: Recipe


def dependencies_of(settings: Settings, script: BuildScript) -> list[Dependency]:
    """Those of a plain install, the hardest first."""
    found: dict[str, Dependency] = {}
    for requirement in _requirements(settings, script):
        name = canonicalize_name(requirement.name)
        if applies(requirement.marker, settings.platforms):
            found.setdefault(name, Dependency(name, requirement, _recipe(name, requirement)))
    order = [*Route]
    return sorted(found.values(), key=lambda each: (order.index(each.recipe.route), each.name))


def _requirements(settings: Settings, script: BuildScript) -> Iterator[Requirement]:
    for path in (settings.root / name for name in _FILES):
        texts = [demands.required for demands in demands_with_includes(path)]
        # Any string of a `setup.py` may look like a name, and to install that is dangerous.
        texts = [script.required, *texts[1:]] if path == script.path else texts
        for text in chain(*texts):
            with suppress(ValueError, RecursionError):
                requirement = Requirement(text.partition(" #")[0].strip())
                if requirement.name[0].isalpha() and requirement.name != "python":
                    yield requirement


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
