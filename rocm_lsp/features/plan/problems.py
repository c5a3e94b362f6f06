"""The findings of `check` that count for a command, by the row that has to run for each."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.features.causes import FAILING_IMPORT
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.plan.build_script import BuildScript, nearest_builder
from rocm_lsp.features.plan.extensions import MISSING, rows_calling, rows_importing
from rocm_lsp.features.plan.following import Follower
from rocm_lsp.features.plan.refusals import guarded_imports, refusals_in
from rocm_lsp.features.project_analysis import ProjectAnalysis
from rocm_lsp.features.prose import code_span
from rocm_lsp.features.results import Finding
from rocm_lsp.features.workspace import AnyAnalysis, Workspace
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.families.versions import REFUSAL
from rocm_lsp.rules.model import SAME_CAUSE
from rocm_lsp.semantics.project.compilations import compiled_by, read_for
from rocm_lsp.syntax.nodes import text_in, walk
from rocm_lsp.text.lines import LineIndex

COUNTED = (Verdict.BREAKS, Verdict.DIFFERS)
_CUDA_HOME = "ROC801"


class Problem(NamedTuple):
    finding: Finding
    path: Path
    row: int
    text: str | None = None
    """What the finding's span is in, if that is no file."""
    exception: str = ""
    """What a caller would have to handle, if that is not what the finding's line raises."""
    is_guarded: bool = False
    """It counts only where a run is seen to fail on it."""


class Problems:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        follower: Follower,
        scripts: list[BuildScript],
    ) -> None:
        self._workspace, self._settings = workspace, settings
        self._follower, self._scripts = follower, scripts
        self._by_file: dict[Path, dict[int, list[Problem]]] = {}
        self.unread: set[Path] = set()
        self.in_named_sources = cache(self._in_named_sources)

    def in_file(self, path: Path) -> dict[int, list[Problem]]:
        if path not in self._by_file:
            self._by_file[path] = {}
            for row, problem in self._find(path):
                self._by_file[path].setdefault(row, []).append(problem)
        return self._by_file[path]

    def unguarded(self, path: Path) -> list[Problem]:
        return [
            each for alike in self.in_file(path).values() for each in alike if not each.is_guarded
        ]

    def _in_named_sources(self, path: Path) -> list[tuple[int, Problem]]:
        """For a compiler that is not known: the first of each CUDA source that a module names."""
        project, found = self._follower.project, []
        if path.suffix != ".py" or ".cu" not in project.text(path) or compiled_by(project, path):
            return []
        module = project.imported(path)
        for block in (each for each in module.containing("cu") if each.mended()):
            for node in walk(*block.tree.statements):
                name = text_in(node) or ""
                is_source = name.endswith(".cu") and len(name.split()) == 1
                sources = project.native_files.matching(name, path.parent) if is_source else []
                problems = (
                    p for s in sources for e in self._read_for(s) for p in self.unguarded(e)
                )
                if first := next((e for e in problems if e.finding.verdict in COUNTED), None):
                    start = module.document.span(block, node).start
                    found.append((LineIndex(project.text(path)).position(start)[0], first))
        return found

    def fails_to_build(self, module: str) -> bool:
        scripts = (each for each in self._scripts if module in each.extensions)
        found = (each for script in scripts for each in self._in_build(script, module))
        return any(each.finding.verdict is Verdict.BREAKS for each in found)

    def why_unbuilt(self, script: BuildScript) -> Problem | None:
        skipped = (self.why_skipped(script, e) or self._left_out(script, e) for e in script.skipped)
        inside = (each for name in script.extensions for each in self._in_build(script, name))
        found = (*skipped, *inside)
        return next((each for each in found if each.finding.verdict is Verdict.BREAKS), None)

    def _in_build(self, script: BuildScript, extension: str) -> list[Problem]:
        """What stops the script, then the problems of the extension's sources."""
        path, row = script.extensions[extension]
        own = (each for each in self.unguarded(script.path) if each.path == script.path)
        run = (each for each in own if each.row in script.rows_run)
        stops = [each for each in run if each.finding.verdict is Verdict.BREAKS]
        files = (each for source in script.sources[extension] for each in self._read_for(source))
        in_sources = (problem for each in files for problem in self.unguarded(each))
        return [*stops, *(self.in_file(path).get(row) or in_sources)]

    def _read_for(self, source: Path) -> list[Path]:
        text = self._follower.text(source) or ""
        analysis = self._workspace.analyse(source, text, self._settings)
        return read_for(analysis.project, source) if isinstance(analysis, ProjectAnalysis) else []

    def why_skipped(self, script: BuildScript, extension: str) -> Problem | None:
        """None if the build means to leave it out."""
        tables = self.in_file(script.path).values()
        found = (each for alike in tables for each in alike if each.finding.rule.code == _CUDA_HOME)
        if not (first := next(found, None)):
            return None
        message = f"{code_span(extension)} gets no kernels. {first.finding.message}"
        return first._replace(
            finding=replace(first.finding, verdict=Verdict.BREAKS, message=message)
        )

    def _left_out(self, script: BuildScript, extension: str) -> Problem:
        """On purpose, so it matters only to a run that needs the extension all the same."""
        span = script.skipped[extension].span
        message = f"{code_span(extension)} is needed, and gets its kernels only on NVIDIA."
        row = LineIndex(self._follower.text(script.path) or "").position(span.start)[0]
        return Problem(Finding(REFUSAL, Verdict.BREAKS, message, span), script.path, row)

    def _find(self, path: Path) -> Iterator[tuple[int, Problem]]:
        if (text := self._follower.text(path)) is None:
            self.unread.add(path)
            return
        for script in self._scripts if path.suffix == ".py" else ():
            yield from self._of_extensions(script, path, text) if path != script.path else ()
        own, compiled = self._analysed(path, text)
        for row, files in compiled.items():
            tables = (self.in_file(each) for each in files if each != path)
            yield from ((row, p) for table in tables for alike in table.values() for p in alike)
        yield from own

    def _of_extensions(
        self, script: BuildScript, path: Path, text: str
    ) -> Iterator[tuple[int, Problem]]:
        project = self._follower.project
        for extension in (*script.extensions, *script.skipped):
            name = script.imported_as(extension, path)
            is_plain_source = name != extension and project.find(path, name, 0)
            if name.split(".")[-1] not in text or is_plain_source:
                continue
            if script is not nearest_builder(self._scripts, extension, path):
                continue
            module = project.imported(path)
            if extension in script.extensions:
                rows = set(rows_importing(module, name))
                for problem in self._in_build(script, extension) if rows else ():
                    yield from ((row, problem._replace(exception=MISSING)) for row in rows)
            elif name == extension:
                needs = dict.fromkeys(rows_calling(module, name), "RuntimeError")
                if not script.skipped[name].is_built_without:
                    needs |= dict.fromkeys(rows_importing(module, name), MISSING)
                if needs:
                    cause = self.why_skipped(script, name) or self._left_out(script, name)
                    yield from ((row, cause._replace(exception=e)) for row, e in needs.items())

    def _analysed(
        self, path: Path, text: str
    ) -> tuple[list[tuple[int, Problem]], dict[int, list[Path]]]:
        """Its own problems, and what it compiles. The cache knows the files that have neither."""
        cache, context = self._workspace.cache, self._workspace.context(self._settings)
        if cache.get(str(path), context, bool):
            return [], {}
        with cache.inputs.recording() as read:
            analysis = self._workspace.analyse(path, text, self._settings)
            own, compiled = [*self._among(analysis)], {}
            if isinstance(analysis, Analysis) and ("load" in text or "Extension" in text):
                compiled = compiled_by(analysis.project, path)
        if not (own or compiled or analysis.errors):
            cache.put(str(path), context, read.basis, True)
        return own, compiled

    def _among(self, analysis: AnyAnalysis) -> Iterator[tuple[int, Problem]]:
        path, python = analysis.path, analysis if isinstance(analysis, Analysis) else None
        # What waits behind an import that fails is a command's next blocker.
        found = analysis.found if isinstance(analysis, ProjectAnalysis) else analysis.findings
        insisted = dict(refusals_in(python.module, {*python.blocks}, found)) if python else {}
        told = [each.span for each in (*found, *insisted) if each.rule.code == FAILING_IMPORT]
        guarded = guarded_imports(python.project, path) if python else ()
        others = [each for each in guarded if not any(map(each.span.covers, told))]
        for finding in [*found, *insisted, *others]:
            is_hidden = analysis.suppressions.hides(finding.rule, finding.span)
            is_counted = finding.verdict in (*COUNTED, Verdict.UNCHECKED) and not is_hidden
            if is_counted and self._settings.enabled(finding.rule, path):
                row = analysis.lines.position(finding.span.start)[0]
                raised = insisted.get(finding, "")
                yield row, (problem := Problem(finding, path, row, None, raised, finding in others))
                yield from ((e.row, problem) for e in finding.related if e.message == SAME_CAUSE)
