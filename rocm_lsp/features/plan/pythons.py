"""Chooses the Python of a new environment."""

import configparser
import re
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import SpecifierSet

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.files.project_files import read_setup_cfg, read_toml
from rocm_lsp.knowledge.installing import installing
from rocm_lsp.semantics.project.installed import find_environment
from rocm_lsp.syntax.readers.data import lookup

_IN_PATH = re.compile(r"python(3\.\d+)")


def python_for(settings: Settings, of_build_script: str) -> tuple[str, str]:
    """The version, and a note if the project or the chosen environment wants another."""
    known = installing()
    offered = known.windows_pythons if "windows" in settings.platforms else known.pythons
    required = SpecifierSet()
    with suppress(ValueError):
        required = SpecifierSet(_declared(settings.root) or of_build_script)
    # A requirement may name a patch release, as `>=3.10.12` and `<=3.11.9` do.
    fitting = [e for e in offered if any(f"{e}.{patch}" in required for patch in range(30))]
    if not fitting:
        return offered[0], f"The project requires Python `{required}`, for which ROCm has no torch."
    if (chosen := _of_interpreter(settings)) and chosen not in fitting:
        return fitting[0], f"Python {chosen} does not suit both the project and ROCm's torch."
    return chosen or fitting[0], ""


def _declared(root: Path) -> str:
    with suppress(OSError, ValueError):
        found = lookup(lookup(read_toml(root / "pyproject.toml"), "project"), "requires-python")
        if isinstance(found, str):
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
