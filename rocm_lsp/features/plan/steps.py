"""The commands that install the packages other than torch, and keep ROCm's torch in place."""

from collections.abc import Iterator
from shlex import join, quote

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.plan.declared import Declared
from rocm_lsp.features.plan.dependencies import Dependency, serves_gpu_builds
from rocm_lsp.knowledge.installing import Route, installing
from rocm_lsp.knowledge.releases import public_clauses
from rocm_lsp.rules.shared.installs import Role

PINS = "rocm-pins.txt"
_OPTIONS = {Role.MAIN: "--index-url", Role.EXTRA: "--extra-index-url", Role.LINKS: "--find-links"}
_BUILD_TOOLS = ("ninja", "packaging", "psutil", "setuptools", "wheel")


def pip(*words: str) -> str:
    return join(["pip", "install", *words])


def steps_for(
    settings: Settings,
    declared: Declared,
    dependencies: list[Dependency],
    python: str,
    compiles: bool,
) -> Iterator[str]:
    built = [each for each in dependencies if each.recipe.route is Route.SOURCE]
    plain = [each for each in dependencies if each.is_plain]
    indexes = [*_indexes(declared)] if any(e.recipe.route is Route.UNKNOWN for e in plain) else []
    for each in dependencies:
        if each.recipe.route is Route.OTHER_BUILD and each.recipe.install:
            words = (_spelled(each, python) if e == each.name else e for e in each.recipe.install)
            yield pip("-c", PINS, *words)
    for each in plain:
        # Once it is there, the next step adds what it requires, and asks no other index for it.
        if (index := declared.index_of.get(each.name)) and not serves_gpu_builds(index):
            yield pip("--no-deps", "--index-url", index, _spelled(each, python))
    yield from _by_address([each for each in plain if each.requirement.url], indexes, python)
    names = [_spelled(each, python) for each in plain if not each.requirement.url]
    names += (name for each in (*plain, *built) for name in each.recipe.beside)
    if names := [*dict.fromkeys([*names, *_BUILD_TOOLS * bool(built), *["ninja"] * compiles])]:
        yield pip("-c", PINS, *indexes, *names)
    yield from (_built(settings, each, python) for each in built)


def _by_address(dependencies: list[Dependency], indexes: list[str], python: str) -> Iterator[str]:
    """Before the others, which would bring an index's release of the same name."""
    # Only its build can tell whether one needs torch, which an isolated build does not see.
    unsure = [e for e in dependencies if e.recipe.route is Route.UNKNOWN and not e.is_wheel]
    if unsure:
        yield pip("-c", PINS, *_BUILD_TOOLS)
    for each in dependencies:
        ways = [[], ["--no-build-isolation"]] if each in unsure else [[]]
        yield " || ".join(pip("-c", PINS, *indexes, *way, _spelled(each, python)) for way in ways)


def _indexes(declared: Declared) -> Iterator[str]:
    for address, role in declared.indexes.items():
        if not serves_gpu_builds(address):
            yield from (_OPTIONS[role], address)


def _built(settings: Settings, dependency: Dependency, python: str) -> str:
    recipe, gpus = dependency.recipe, [gpu.name for gpu in settings.gpus]
    lists = {"gpus": ";".join(gpus), "offload": ",".join(gpus)}
    pairs = (text.format(**lists).partition("=") for text in (*recipe.exports, *recipe.variables))
    options = [] if recipe.isolated else ["--no-build-isolation"]
    is_own = dependency.requirement.url and not dependency.is_wheel
    names = recipe.install if recipe.install and not is_own else [_spelled(dependency, python)]
    command = pip("-c", PINS, *options, *names)
    return " ".join([*(f"{name}={quote(value)}" for name, _, value in pairs), command])


def raised_to(dependency: Dependency, python: str) -> str:
    """The first release with a wheel, if the pin allows none."""
    firsts = installing().first_wheels.get(dependency.name, {})
    return firsts.get(python, "") if dependency.lacks_wheel(python) else ""


def _spelled(dependency: Dependency, python: str) -> str:
    requirement = Requirement(dependency.requirement.name)
    requirement.extras, url = dependency.requirement.extras, dependency.requirement.url
    requirement.specifier = dependency.requirement.specifier
    if not dependency.is_plain:  # A wheel or a local version is a build for CUDA.
        requirement.specifier = SpecifierSet(public_clauses(requirement.specifier))
        url = None if dependency.is_wheel else url
    if url:  # The name may be a guess, which pip would hold against it.
        requirement.specifier = SpecifierSet()
        return f"{requirement} @ {url}" if requirement.extras else url
    if dependency.is_too_old:
        requirement.specifier = SpecifierSet(f">={dependency.recipe.since}")
    elif first := raised_to(dependency, python):
        requirement.specifier = SpecifierSet(f"~={first}")
    return str(requirement)
