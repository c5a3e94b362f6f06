"""Loads `data/plans/install.toml`: AMD's wheels, and how each distribution gets onto ROCm."""

from collections.abc import Collection
from datetime import date
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct, convert, field

from rocm_lsp.knowledge.catalogue import DATA, read_data


class Route(str, Enum):
    NONE = "none"
    SOURCE = "from source"
    OTHER_BUILD = "another build"
    UNKNOWN = "unknown"
    WORKS = "works"


class AmdWheels(NamedTuple):
    torch: str
    torchvision: str
    torchaudio: str
    rocm: str
    on_windows: bool
    source: str


class Recipe(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    route: Route
    note: str = ""
    source: str = ""
    install: tuple[str, ...] = ()
    """The arguments for pip, if not the project's own requirement."""
    by_torch: dict[str, str] = field(default_factory=dict)
    """The series that each older torch needs."""
    beside: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """For the build. `{gpus}` lists the targets with semicolons, and `{offload}` with commas."""
    exports: tuple[str, ...] = ()
    """For the build, and for each run."""
    isolated: bool = False
    since: str = ""
    """The first release that serves on ROCm."""
    only_for: frozenset[str] = frozenset()
    better: tuple["Recipe", ...] = ()
    """Those that serve only some GPUs."""

    def for_gpus(self, gpus: Collection[str]) -> "Recipe":
        return next((each for each in self.better if each.only_for.issuperset(gpus)), self)


class Installing(NamedTuple):
    checked: date
    amd_index: str
    pytorch_index: str
    amd: list[AmdWheels]
    """The newest first."""
    recipes: dict[str, Recipe]
    pythons: list[str]
    """Those that ROCm's torch is built for, the one to choose first."""
    windows_pythons: list[str]
    distributions: dict[str, str]
    """By the module, where that has another name."""
    first_wheels: dict[str, dict[str, str]]
    """By the distribution, and then the Python."""
    repositories: dict[str, str]
    """The distribution that each builds, where that has another name."""
    torch_needs: dict[str, dict[str, str]]
    """By the distribution, and then the oldest torch that needs it, in order."""


@cache
def installing() -> Installing:
    data = read_data(DATA / "plans" / "install.toml")
    recipes = dict.fromkeys(data["plain"], Recipe(Route.WORKS))
    recipes |= {name: _recipe(table) for name, table in data["distribution"].items()}
    amd = [AmdWheels(**{k.replace("-", "_"): v for k, v in row.items()}) for row in data["amd"]]
    indexes, pythons = (data["amd-index"], data["pytorch-index"]), data["pythons"]
    by_system = pythons["linux"], pythons["windows"]
    wheels = read_data(DATA / "plans" / "wheels.toml") | data["wheels"]
    tables = data["modules"], wheels, data["repositories"], data["torch-needs"]
    return Installing(data["checked"], *indexes, amd, recipes, *by_system, *tables)


def _recipe(table: dict[str, Any]) -> Recipe:
    shared = {key: table[key] for key in ("route", "source")}
    return convert(table | {"better": [shared | each for each in table.get("better", ())]}, Recipe)
