"""Runs the rules over one version of a C++ file, as part of each source that includes it."""

from pathlib import Path

from rocm_lsp.features.causes import folded
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.project_analysis import ProjectAnalysis
from rocm_lsp.features.results import Finding
from rocm_lsp.features.suppression import Suppressions
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.syntax.formats import Format
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex


class NativeAnalysis(ProjectAnalysis):
    """The parser is imported only once there is such a file."""

    def __init__(self, project: Project, path: Path, text: str, settings: Settings) -> None:
        self.lines = LineIndex(text)
        super().__init__(project, path, text, settings)
        self.suppressions = Suppressions(self.lines, Format.NATIVE)
        shown = self.suppressions.apply(self.found, settings, path, is_whole=self.is_whole)
        self.findings, self.dormant = folded(shown, self.lines, path, settings)

    def closed_arms(self) -> list[Span]:
        from rocm_lsp.features.kernels import closed_arms

        return [] if self.is_partial else closed_arms(self.project, self.path)

    def _find(self) -> list[Finding]:
        from rocm_lsp.features.kernels import findings_in

        return self._attempt("C++", lambda: findings_in(self.project, self.path, self.errors)) or []
