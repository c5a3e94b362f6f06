"""What the server and its child say to each other."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from msgspec import Struct, field

from rocm_lsp.features.config.configuration import Configuration
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.registry import UNREADABLE
from rocm_lsp.server import convert
from rocm_lsp.server.client import Client
from rocm_lsp.server.positions import Positions
from rocm_lsp.server.session import EditorOptions
from rocm_lsp.server.workspace_check.watch import Stamp


class Basis(NamedTuple):
    """What a result rests on, apart from its own file."""

    settings: Settings
    inputs: Sequence[str]
    sought: Sequence[str]
    rests_on_imports: bool = False


class Job(Struct, frozen=True):
    client: Client
    positions: Positions
    options: EditorOptions
    folders: Mapping[Path, str]
    """The workspace's, with their URIs."""
    has_cache: bool = False
    settled: Mapping[Path, Basis] = field(default_factory=dict)
    """Files that need no check while their basis and its stamps hold."""
    stamps: Mapping[str, Stamp] = field(default_factory=dict)
    files: Sequence[Path] = ()
    """To check with no survey, after a child has died."""


class Survey(Struct, frozen=True):
    """The child's first message. A `FileResult` follows for each file that is due, in order."""

    due: list[Path]
    files: dict[Path, Settings] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    """Of the files, the folders and the inputs of the results that still hold."""
    samples: dict[Path, Configuration] = field(default_factory=dict)
    """One folder for each configuration in force."""
    errors: list[str] = field(default_factory=list)
    """Why other files were left out."""


class FileResult(Struct, frozen=True):
    path: Path
    diagnostics: list[types.Diagnostic] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """The other files that were read or looked for."""
    sought: list[str] = field(default_factory=list)
    """The words whose uses were looked for in every file."""
    stamps: dict[str, Stamp] = field(default_factory=dict)
    """Of the inputs that no earlier result named."""
    errors: list[str] = field(default_factory=list)
    """Bugs of ours."""
    rests_on_imports: bool = False
    """It trusts the tree's carriers, and so rests on all that it may import, read or not."""

    @classmethod
    def unchecked(cls, path: Path, message: str) -> "FileResult":
        return cls(path, [convert.about_file(UNREADABLE, message)], [UNREADABLE.verdict])
