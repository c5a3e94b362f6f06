"""What the index knows of each place where a name or a string stands."""

from enum import Enum, auto
from pathlib import Path

from msgspec import Struct


class Role(Enum):
    """What is done with a name."""

    IMPORTED = auto()
    CALLED = auto()
    SUBCLASSED = auto()
    ANNOTATES = auto()
    INSTANCE_TEST = auto()
    COMPARED = auto()
    """Also as a key, or as what a function is dispatched on."""
    PROBED = auto()
    """Only its presence is asked for."""
    REPLACED = auto()
    """It is assigned to, deleted or patched."""
    NAMED = auto()
    """In a string, or in a file that is not Python."""
    PASSED = auto()
    """Any other use, so that anything may become of it."""
    UNREADABLE = auto()
    """It stands in code that does not parse."""


class Purpose(Enum):
    """What a string is for."""

    SHOWN = auto()
    STORED = auto()
    """It is the key under which something is put."""
    SOUGHT = auto()
    """Other text is searched for it, or held against it."""
    UNKNOWN = auto()


class Usage(Struct, frozen=True):
    path: Path
    row: int
    role: Role
    name: str
    """Dotted, with imports resolved. What is no name at its start is left out, as in `.b.c`."""
    is_imported: bool = False
    """Whether its first part comes from an import."""
    scope: tuple[str, ...] = ()
    """The classes and functions around it. Empty if it runs at import."""
    handled: frozenset[str] = frozenset()
    """The exceptions and warnings that the code around it is ready for."""
    arguments: tuple[tuple[str, str], ...] = ()
    """Of a call: each keyword, `*`, `**` or nothing, with the value if that is a constant."""
    in_doctest: bool = False

    @property
    def parts(self) -> list[str]:
        return self.name.split(".")


class Phrase(Struct, frozen=True):
    """A string, or a line of a file that is not Python."""

    path: Path
    row: int
    purpose: Purpose
    text: str
