"""The findings of a file that depend on other files of its project."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from pathlib import Path

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.results import Finding
from rocm_lsp.semantics.project.mentions import Mention
from rocm_lsp.semantics.project.project import Project, Stem


class ProjectAnalysis(ABC):
    """Valid until its file, or one that it read, is analysed again."""

    def __init__(self, project: Project, path: Path, text: str, settings: Settings) -> None:
        self.project, self.path, self.text, self.settings = project, path, text, settings
        self.errors: list[str] = []
        self._key = (path, "analysis")
        project.memo.forget(self._key)
        self.found: list[Finding] = project.memo.get(self._key, self._find, [])
        """Of every rule, selected or not, and before suppression."""

    @abstractmethod
    def _find(self) -> list[Finding]: ...

    @property
    def is_current(self) -> bool:
        return self.project.memo.is_current(self._key)

    @property
    def inputs(self) -> set[Path]:
        """The files that it read or looked for."""
        return {key for key in self._basis if isinstance(key, Path)}

    @property
    def sought(self) -> set[str]:
        """The words that it looked for in all of the project's files, and the modules."""
        return {str(key) for key in self._basis if isinstance(key, Mention | Stem)}

    @property
    def _basis(self) -> set[Hashable]:
        return self.project.memo.basis(self._key)
