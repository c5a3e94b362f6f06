"""Runs the rules over one version of a file."""

import ast
import traceback
from collections.abc import Container, Iterator
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from rocm_lsp.features.causes import FAILING_IMPORT, FAILING_LOAD, as_one, folded
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.project_analysis import ProjectAnalysis
from rocm_lsp.features.prose import code_span
from rocm_lsp.features.results import Finding, Obstacle, Related
from rocm_lsp.features.suppression import MARKS, Suppressions
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.rules.audience import addressed
from rocm_lsp.rules.context import Context, is_helpers_own
from rocm_lsp.rules.definition import Report
from rocm_lsp.rules.model import Rule
from rocm_lsp.rules.registry import CHECKS, LIMIT, SYNTAX_ERROR
from rocm_lsp.rules.safety.vetting import vetted
from rocm_lsp.semantics.domain.events import Event
from rocm_lsp.semantics.domain.frames import MOST_STEPS
from rocm_lsp.semantics.domain.values import Site
from rocm_lsp.semantics.project.lazy_imports import (
    blocker_before,
    blocker_of_calls,
    failing_imports,
)
from rocm_lsp.semantics.project.loading import Blocker, blocker_of
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.parameters import waits_for_launch
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.selection import blocks_to_check, may_matter
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.trees import Unparsed
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

_GETS_HERE = "The value gets here."


class _Checked(Struct, eq=False):
    """What the rules said of one block. It holds no position, so it outlives edits elsewhere."""

    reports: list[tuple[Rule, Event, Report]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    cut_at: ast.AST | None = None
    dormant: dict[tuple[Rule, Event], Blocker] = field(default_factory=dict)
    """The reports that no target gets to until an import is mended."""


class Analysis(ProjectAnalysis):
    """Of a Python file."""

    def __init__(self, project: Project, path: Path, text: str, settings: Settings) -> None:
        self.blocks: list[Block] = []
        """Those that were checked."""
        self.left_out: list[Span] = []
        """The half-typed lines in them."""
        super().__init__(project, path, text, settings)
        self.suppressions = Suppressions(self.lines, parts=project.parts_for(path, MARKS))
        shown = self.suppressions.apply(
            self.found, settings, path, is_whole=self.is_whole, left_out=self.left_out
        )
        self.findings, self.dormant = folded(shown, self.lines, path, settings)

    @property
    def module(self) -> Module:
        return self.project.module(self.path)

    @cached_property
    def lines(self) -> LineIndex:
        return self.module.document.lines if self.blocks else LineIndex(self.text)

    def _find(self) -> list[Finding]:
        findings = self._in_python()
        if self.project.has_any(self.path, ("__global__", "__device__", "-U__CUDA_NO_")):
            from rocm_lsp.features.kernels import findings_in

            in_kernels = (
                self._attempt("C++", partial(findings_in, self.project, self.path, self.errors))
                or []
            )
            # Advice on a flag gives way to the problem that the kernels show it to be.
            spans = {each.span for each in in_kernels}
            findings = [
                *(f for f in findings if f.verdict.is_problem or f.span not in spans),
                *in_kernels,
            ]
        return sorted(findings, key=lambda finding: (finding.span, finding.rule.code))

    def _in_python(self) -> list[Finding]:
        blocks = self._attempt("choice", self._blocks_to_check)
        if blocks is None:
            blocks = [*filter(self.module.has_gpu_word, self.module.document.walk())]
        by_cause: dict[object, list[Finding]] = {}
        for block in blocks:
            if (found := self._attempt(block, partial(self._all_in, block))) is not None:
                self.blocks.append(block)
                for identity, finding in found:
                    by_cause.setdefault(identity, []).append(finding)
        findings = [as_one(alike, self.lines, self.path) for alike in by_cause.values()]
        return [*{(f.rule, f.span): f for f in reversed(findings)}.values()]

    def _blocks_to_check(self) -> list[Block]:
        return blocks_to_check(self.module) if may_matter(self.project, self.path) else []

    def _all_in(self, block: Block) -> list[tuple[object, Finding]]:
        return [*self._in_block(block)]

    def _in_block(self, block: Block) -> Iterator[tuple[object, Finding]]:
        module = self.module
        if isinstance(parsed := block.parse(), Unparsed):
            yield block, _unchecked(module, block, parsed)
            if not parsed.mended:
                return
            lines, first = module.document.lines, module.document.row(block)
            self.left_out += [lines.line_span(first + row) for row in parsed.rows]
        checked = self.project.memo.get((block, "rules"), lambda: _check(module, block), _Checked())
        self.errors += checked.errors
        if checked.cut_at:
            message = (
                f"This call was not checked, because it leads to more than {MOST_STEPS:,} steps."
            )
            yield (
                checked,
                Finding(LIMIT, LIMIT.verdict, message, module.document.span(block, checked.cut_at)),
            )
        for rule, event, report in checked.reports:
            marked = report.node or event.node
            place = marked if isinstance(marked, Site) else Site.of(module, block, marked)
            span = module.document.span(place.block, place.node)
            related = [
                _related(site, note)
                for site, note in [*report.causes, *[(event.inner, _GETS_HERE)] * event.in_helper]
                if site and not self._is_within(site, span)
            ]
            blocker = checked.dormant.get((rule, event))
            finding = Finding(
                rule,
                report.verdict or rule.verdict,
                addressed(report.message, self.project.worlds, report.worlds)
                + self._provenance(report),
                span,
                at_import=event.function is None and not block.is_script_body,
                sources=report.entry.sources if report.entry else (),
                related=tuple(related),
                behind=_obstacle(blocker) if blocker else None,
                # A fix would be planned around lines that nobody has read.
                fixes=tuple if isinstance(parsed, Unparsed) else report.fixes,
            )
            cause = report.causes[0][0] if report.causes else span
            yield (rule, finding.verdict, report.once or cause, not blocker), finding

    def _provenance(self, report: Report) -> str:
        """Few people open related information, so another file is named in the message too."""
        paths = [site.module.path for site, _ in report.causes]
        if not paths or self.path in paths:
            return ""
        root = self.project.root
        shown = paths[0].relative_to(root) if paths[0].is_relative_to(root) else Path(paths[0].name)
        return f" The value comes from {code_span(shown.as_posix())}."

    def _is_within(self, site: Site, span: Span) -> bool:
        return site.module is self.module and span.covers(
            self.module.document.span(site.block, site.node)
        )


def _check(module: Module, block: Block) -> _Checked:
    """Who gets to the block is asked only if it would otherwise have a finding."""
    context = Context(module, block)
    if waits_for_launch(context.evaluation):
        context = Context(module, block, from_roots=True)
    checked = _run_rules(context)
    checked.cut_at = context.evaluation.cut_at
    if all(rule.verdict is Verdict.DEPRECATED for rule, _, _ in checked.reports):
        return checked
    rows = {block.tree.range(event.node)[0][0] for _, event, _ in checked.reports}
    context = Context(module, block, from_roots=True, rows=rows)
    alone = {(rule, event.node) for rule, event, _ in checked.reports}
    checked.reports = [each for each in checked.reports if each[0].verdict is Verdict.DEPRECATED]
    reached = _run_rules(
        context, {rule for rule, _ in alone if rule.verdict is not Verdict.DEPRECATED}
    )
    checked.errors = checked.errors or reached.errors
    reports = [each for each in reached.reports if (each[0], each[1].node) in alone]
    checked.dormant = _behind_lazy_imports(context, [each[:2] for each in reports])
    if reports and (blocker := blocker_of(module, block)):
        behind = Context(module, block, from_roots=True, rows=rows)
        behind.stopped = blocker.worlds
        anyway = _run_rules(behind, {rule for rule, _, _ in reports}).reports
        events = {(rule, event) for rule, event, _ in anyway}
        checked.dormant |= dict.fromkeys({each[:2] for each in reports} - events, blocker)
    checked.reports += reports
    return checked


def _behind_lazy_imports(
    context: Context, found: list[tuple[Rule, Event]]
) -> dict[tuple[Rule, Event], Blocker]:
    module, block = context.module, context.block
    failures = failing_imports(dict.fromkeys(event for _, event in found))
    outer = blocker_of_calls(module, block) if found else None
    blockers = {
        (rule, event): (event.function and outer) or blocker_before(module, block, failures, event)
        for rule, event in found
    }
    return {key: each for key, each in blockers.items() if each}


def _run_rules(context: Context, only: Container[Rule] | None = None) -> _Checked:
    path, checked = context.module.path, _Checked()
    if context.evaluation.error:
        checked.errors.append(f"Evaluating a block of {path} failed:\n{context.evaluation.error}")
    failed: set[Rule] = set()
    checks = CHECKS
    if only is not None:
        checks = {kind: [each for each in own if each[0] in only] for kind, own in CHECKS.items()}
    for event in context.evaluation.events:
        for rule, check in checks.get(type(event), ()):
            if rule in failed:
                continue
            try:
                for report in check(context, event):
                    if not is_helpers_own(event, report.causes):
                        checked.reports.append((rule, event, _with_vetted_fixes(context, report)))
            except Exception:
                failed.add(rule)
                checked.errors.append(f"{rule.code} failed on {path}:\n{traceback.format_exc()}")
    return checked


def _with_vetted_fixes(context: Context, report: Report) -> Report:
    fixes = report.fixes
    return report if fixes is tuple else replace(report, fixes=partial(vetted, context, fixes))


def _unchecked(module: Module, block: Block, refusal: Unparsed) -> Finding:
    rule = LIMIT if refusal.past_limit else SYNTAX_ERROR
    line = module.document.lines.line_span(module.document.row(block) + refusal.rows[0])
    subject = f"`{block.name}`" if block.name else "This statement"
    message = f"{'This line' if refusal.mended else subject} was not checked"
    message += f", because {refusal.reason}."
    if more := len(refusal.rows) - 1:
        message += f" Nor {'was one more' if more == 1 else f'were {more} more'} below it."
    return Finding(rule, rule.verdict, message, line)


def _related(site: Site, note: str) -> Related:
    site.module.depend_on_rows()
    document = site.module.document
    return Related.at(site.module.path, document.lines, document.span(site.block, site.node), note)


def _obstacle(blocker: Blocker) -> Obstacle:
    place = _related(blocker.site, "")
    code = FAILING_LOAD if blocker.entry.kind is Kind.LIBRARY else FAILING_IMPORT
    return Obstacle(code, place.path, place.row)
