"""The versions that a project itself requires. Its other files only show one way to set it up."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from packaging.requirements import Requirement

from rocm_lsp.features.config.torch_demands import demands_with_includes
from rocm_lsp.features.config.torch_floor import declaring_files
from rocm_lsp.knowledge.releases import PINNED, Pins, public_clauses


def pins_of(folders: Iterable[Path]) -> Pins:
    """Those of the nearest folder that has any."""
    for folder in folders:
        demands = (each for path in declaring_files(folder) for each in demands_with_includes(path))
        if found := [pin for each in demands for pin in _pins(tuple(each.required))]:
            # A name with no specifier says nothing, and would only set its folder apart.
            return Pins(tuple(e for e in dict.fromkeys(found) if (e[0], "") not in found))
    return Pins()


@lru_cache(256)
def _pins(requirements: tuple[str, ...]) -> list[tuple[str, str]]:
    found = []
    for text in requirements:
        if text.strip().lower().startswith(PINNED) and text.count("(") < 50:
            with suppress(ValueError):
                requirement = Requirement(text.strip())
                found.append((requirement.name.lower(), public_clauses(requirement.specifier)))
    return [each for each in found if each[0] in PINNED]
