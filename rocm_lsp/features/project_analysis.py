"""The findings of a file that depend on other files of its project."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.results import Finding
from rocm_lsp.semantics.domain.inputs import Source
from rocm_lsp.semantics.domain.patience import Postponed
from rocm_lsp.semantics.project.project import Project

T = TypeVar("T")


class ProjectAnalysis(ABC):
    """Valid until its file, or one that it read, is analysed again."""

    dormant: list[Finding]
    """The problems that wait behind one in another file."""

    def __init__(self, project: Project, path: Path, text: str, settings: Settings) -> None:
        self.project, self.path, self.text, self.settings = project, path, text, settings
        self.errors: list[str] = []
        self._earlier, self._postponed = project.postponed.get(path, set()), set[Hashable]()
        project.inputs.note(Source.TEXT, path)
        self._key = (path, "analysis")
        project.memo.drop(self._key)
        self.found: list[Finding] = project.memo.get(self._key, self._find, [])
        """Of every rule, selected or not, and before suppression."""
        project.postponed[path] = self._postponed

    @abstractmethod
    def _find(self) -> list[Finding]: ...

    @property
    def is_current(self) -> bool:
        with suppress(Postponed):
            return self.project.memo.is_current(self._key)
        return False

    @property
    def is_partial(self) -> bool:
        """Its findings all hold, but there may be more."""
        return bool(self._postponed)

    @property
    def is_whole(self) -> bool:
        return not (self.errors or self._postponed)

    def _attempt(self, part: Hashable, work: Callable[[], T]) -> T | None:
        """None if it takes more of a look into other files than there is patience for."""
        if not (self.project.patience.is_hurried and part in self._earlier):
            with suppress(Postponed):
                return work()
        self._postponed.add(part)
        return None
