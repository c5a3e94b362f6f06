"""Chooses the Python of a new environment."""

import configparser
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.files.project_files import read_setup_cfg
from rocm_lsp.features.plan.dependencies import Dependency
from rocm_lsp.features.plan.pages import named_python
from rocm_lsp.features.plan.pyprojects import PyProject
from rocm_lsp.knowledge.installing import installing
from rocm_lsp.semantics.project.installed import find_environment
from rocm_lsp.text.patterns import regex

_IN_PATH = regex(r"python(3\.\d+)")


def python_for(
    settings: Settings, of_build_script: str, torch: str, dependencies: list[Dependency]
) -> tuple[str, str]:
    """The version, and a note if the project or the chosen environment wants another."""
    known = installing()
    offered = known.windows_pythons if "windows" in settings.platforms else known.pythons
    firsts = known.first_wheels["torch"]
    offered = [e for e in offered if Version(firsts[e]) <= Version(torch)] or offered
    required = SpecifierSet()
    with suppress(ValueError):
        required = SpecifierSet(_declared(settings.root) or of_build_script)
    # A requirement may name a patch release, as `>=3.10.12` and `<=3.11.9` do.
    fitting = [e for e in offered if any(f"{e}.{patch}" in required for patch in range(30))]
    best = _best(settings.root, fitting or offered, dependencies)
    if not fitting:
        return best, f"The project requires Python `{required}`, for which ROCm has no torch."
    if (chosen := _of_interpreter(settings)) and chosen not in fitting:
        return best, f"Python {chosen} does not suit both the project and ROCm's torch."
    return chosen or best, ""


def _best(root: Path, pythons: list[str], dependencies: list[Dependency]) -> str:
    """One for which the pinned releases have wheels, or else the nearest to that."""
    served = [each for each in pythons if not any(d.lacks_wheel(each) for d in dependencies)]
    # Of most packages the wheels are not known, but the authors have tried their own Python.
    is_pinned = any("==" in str(each.requirement.specifier) for each in dependencies)
    if is_pinned and (named := named_python(root)) in served:
        return named
    return served[0] if served else min(pythons, key=Version)


def _declared(root: Path) -> str:
    if found := PyProject(root).pythons:
        return found
    with suppress(OSError, ValueError, KeyError, configparser.Error):
        options = read_setup_cfg(root / "setup.cfg")["options"]
        return options.get("python_requires") or options.get("python-requires", "")
    return ""


def _of_interpreter(settings: Settings) -> str:
    if settings.interpreter is None:
        return ""
    folders = find_environment(settings.root, settings.interpreter).folders
    return next((found[-1] for each in folders if (found := _IN_PATH.findall(str(each)))), "")
