"""Checks and fixes one file at a time."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.cli.describing import Describer
from rocm_lsp.cli.patches import patch
from rocm_lsp.cli.reports import Diagnostic, FileReport, Mode, Note, Survey
from rocm_lsp.cli.terminal import short_path
from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.causes import stops_loading
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.discovery import Discovery, Target
from rocm_lsp.features.file_analysis import FileAnalysis
from rocm_lsp.features.files import sources
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.files.sources import SourceError
from rocm_lsp.features.fixing import fix_all, suppress_all
from rocm_lsp.features.project_analysis import ProjectAnalysis
from rocm_lsp.features.results import Finding, Obstacle
from rocm_lsp.features.time_limit import TimedWorkspace
from rocm_lsp.features.working import working_uses
from rocm_lsp.features.workspace import FEWEST_FOR_A_TREE, Analysis, ProjectKey, python_of
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.model import Fix, Rule
from rocm_lsp.rules.registry import LIMIT, UNREADABLE
from rocm_lsp.semantics.domain.inputs import Basis
from rocm_lsp.semantics.project.carriers import Shares
from rocm_lsp.semantics.project.spreading import imported_by
from rocm_lsp.syntax.formats import NATIVE_FILES


def cache_for(discovery: Discovery, mode: Mode) -> Cache:
    """A run that changes files has none. Nor has one for a few named files, which have changed."""
    is_kept = discovery.named_folders and not (mode.fix or mode.diff or mode.survey)
    return Cache("check", sorted(discovery.named_folders), mode) if is_kept else Cache()


def trees_in(targets: list[Target]) -> list[list[Target]]:
    """The files of each project that has many."""
    by_root = defaultdict[Path, list[Target]](list)
    for target in targets:
        by_root[target.settings.root].append(target)
    return [tree for tree in by_root.values() if len(tree) >= FEWEST_FOR_A_TREE]


class _Kept(NamedTuple):
    """The parts of a report that the cache holds."""

    diagnostics: list[Diagnostic]
    dormant: list[tuple[Obstacle, Note]]
    imports: frozenset[Path]


class Checker:
    def __init__(
        self, mode: Mode, cache: Cache | None = None, shares: dict[ProjectKey, Shares] | None = None
    ) -> None:
        self._mode = mode
        self._workspace = TimedWorkspace(cache)
        self._workspace.shares = shares or {}
        self.cache = self._workspace.cache

    def __reduce__(self) -> tuple[object, ...]:
        """A worker that is not forked gets what has been worked out, as far as it is plain data."""
        return Checker, (self._mode, self.cache, self._workspace.shares)

    @property
    def is_half_full(self) -> bool:
        return self._workspace.is_half_full

    def open(self, targets: list[Target]) -> None:
        """To be called before all else, with every file of the run."""
        samples = {(each.settings.root, each.folder): each for each in targets}.values()
        self.cache.verify([self._workspace.index(self._turn_to(each)) for each in samples])

    def prepare(self, targets: list[Target]) -> None:
        """For a run over whole trees."""
        for tree in trees_in(targets):
            count = sum(each.path.suffix not in NATIVE_FILES for each in tree)
            self._workspace.spread(self._turn_to(tree[0]), count)
        if not (self._mode.fix or self._mode.diff):
            self._workspace.seal()

    def recall(self, target: Target) -> FileReport | None:
        """The report of an earlier run, if it still holds."""
        path, context = target.path, self._workspace.context(self._turn_to(target))
        kept = self.cache.get(str(path), context, _Kept, partial(_text_of, target))
        if kept is None or target.obstacle:
            return None
        return FileReport(path, fail_on=target.settings.fail_on, **kept._asdict())

    def check_file(self, target: Target) -> FileReport:
        if target.obstacle:
            return _unreadable(target, target.obstacle)
        try:
            data = sources.read(target.path)
        except SourceError as error:
            return _unreadable(target, str(error))
        return self.check(target, data, partial(sources.rewrite, target.path, data))

    def _turn_to(self, target: Target) -> Settings:
        self._workspace.folders = {target.folder} if target.folder else set()
        return target.settings

    def _keep(self, target: Target, contents: Contents, basis: Basis, report: FileReport) -> None:
        """What ran out of time may not do so again."""
        if not (report.errors or any(each.code == LIMIT.code for each in report.diagnostics)):
            kept = _Kept(report.diagnostics, report.dormant, report.imports)
            context, text = self._workspace.context(target.settings), contents.text
            self.cache.put(str(target.path), context, basis, kept, text * any(kept))

    def check(self, target: Target, data: bytes, save: Callable[[bytes], object]) -> FileReport:
        """`save` is called with the fixed file, if there is one to keep."""
        report = FileReport(target.path, fail_on=target.settings.fail_on)
        self._turn_to(target)
        try:
            contents = Contents(target.path, data, target.language)
            if self._mode.fix or self._mode.diff:
                contents = self._fix(target, contents, save, report)
            with self.cache.inputs.recording() as read:
                self._diagnose(target, contents, report)
            if self.cache.inputs.is_on and not self._workspace.has_given_up(target.path):
                self._keep(target, contents, read.basis, report)
        except SourceError as error:
            return _unreadable(target, str(error))
        except Exception:
            report.errors.append(f"internal error\n{traceback.format_exc()}")
        finally:
            self._workspace.close(target.path)
        return report

    def _fix(
        self, target: Target, old: Contents, save: Callable[[bytes], object], report: FileReport
    ) -> Contents:
        """Returns what the file now holds."""
        mode = self._mode
        edit_all = suppress_all if mode.add_ignores else partial(fix_all, unsafe=mode.unsafe)
        try:
            fixed = self._workspace.in_time(
                lambda: edit_all(
                    self._workspace,
                    target.path,
                    old.text,
                    target.settings,
                    language=target.language,
                    wanted=partial(self._is_shown, target),
                )
            )
            report.warnings += fixed.left_out
            if not fixed.edits:
                return old
            new = Contents(target.path, old.edited(fixed.edits), target.language)
            if mode.diff:
                report.patch = patch(short_path(target.path), old.source.data, new.source.data)
            else:
                save(new.source.data)
        except (SourceError, TimeoutError) as error:
            report.errors.append(f"not fixed: {error}")
            return old
        report.fixed = fixed.findings_fixed
        return old if mode.diff else new

    def _diagnose(self, target: Target, contents: Contents, report: FileReport) -> None:
        path, settings = target.path, target.settings
        analysis = self._workspace.analyse(path, contents.text, settings, target.language)
        describer = Describer(path, contents, self._mode)

        def describe(with_fixes: bool) -> list[Diagnostic]:
            diagnostics = []
            for finding in analysis.findings:
                shown = self._is_shown(target, finding)
                is_read = with_fixes and (shown or self._mode.survey)
                fixes = _fixes(finding, report) if is_read else ()
                diagnostics.append(describer.diagnostic(finding, fixes, shown=shown))
            return diagnostics

        try:
            report.diagnostics = self._workspace.in_time(partial(describe, with_fixes=True))
        except TimeoutError as error:
            report.diagnostics = describe(with_fixes=False)
            if settings.enabled(LIMIT, path):
                message = f"Planning this file's fixes was {error}."
                report.diagnostics.insert(0, _about_file(target, LIMIT, message))
        report.errors += [f"internal error\n{error}" for error in analysis.errors]
        for finding in analysis.dormant if isinstance(analysis, ProjectAnalysis) else ():
            if behind := finding.behind:
                report.dormant.append((behind, describer.dormant(finding)))
        if isinstance(analysis, Analysis) and any(map(stops_loading, analysis.found)):
            report.imports = frozenset(imported_by(analysis.project, path))
        if self._mode.survey:
            is_python = python_of(analysis) is not None
            guard = analysis.guard if isinstance(analysis, FileAnalysis) else ""
            working = working_uses(analysis)
            report.survey = Survey(is_python, settings.describe_target(), working, guard)

    def _is_shown(self, target: Target, finding: Finding) -> bool:
        return (
            finding.verdict is not Verdict.ADVICE
            or self._mode.advice
            or target.settings.singles_out(finding.rule)
        )


def _fixes(finding: Finding, report: FileReport) -> Sequence[Fix]:
    try:
        return finding.fixes()
    except Exception:
        report.errors.append(f"internal error in a fix\n{traceback.format_exc()}")
        return ()


def _about_file(target: Target, rule: Rule, message: str) -> Diagnostic:
    return Diagnostic(target.path, rule.code, rule.name, rule.verdict, message)


def _unreadable(target: Target, reason: str) -> FileReport:
    diagnostic = _about_file(target, UNREADABLE, f"Not read: {reason}.")
    is_reported = target.settings.enabled(UNREADABLE, target.path)
    return FileReport(
        target.path, [diagnostic] if is_reported else [], fail_on=target.settings.fail_on
    )


def _text_of(target: Target) -> str:
    return Contents(target.path, sources.read(target.path), target.language).text
