"""How a project has its kernels compiled, as plain data."""

from enum import Enum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from rocm_lsp.text.edits import Span

FORCING_OPTIONS = ("-include", "--include", "--pre-include")
"""Of the compilers. Each puts a header before the source."""


class Place(NamedTuple):
    path: Path
    span: Span


class Route(Enum):
    EXTENSION = "CUDAExtension"
    LOAD = "load"
    INLINE = "load_inline"
    RAW = "hipRTC"
    """Nothing is hipified."""


class Source(NamedTuple):
    """A file, or a string in a Python file."""

    path: Path
    text: str
    start: int = 0
    has_lines: bool = True
    """Whether a line can be added, as it cannot in a string with single quotes."""


class Options(Struct, frozen=True):
    """What one vendor's compiler is given."""

    macros: tuple[tuple[str, str | None], ...] = ()
    """In order. None takes one away."""
    folders: tuple[Path, ...] = ()
    are_macros_known: bool = False
    are_folders_known: bool = False
    forced: tuple[Path, ...] = ()
    """The project's headers that a flag puts before each source."""


class Recipe(Struct, frozen=True):
    route: Route = Route.EXTENSION
    amd: Options = Options()
    nvidia: Options = Options()
    removals: tuple[tuple[str, Place], ...] = ()
    """The macros of its `-U` flags, as they are written."""

    @property
    def has_files(self) -> bool:
        return self.route in (Route.EXTENSION, Route.LOAD)
