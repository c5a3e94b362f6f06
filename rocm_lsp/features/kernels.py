"""Gathers what all the runs of the compiler that read a file make of it."""

import traceback
from collections.abc import Hashable
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec import Struct, field

from rocm_lsp.features.results import Finding, Obstacle, Related
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.audience import addressed
from rocm_lsp.rules.model import SAME_CAUSE, Fix
from rocm_lsp.rules.native.checks import behind, faults_of
from rocm_lsp.rules.native.codes import PTX, REJECTED
from rocm_lsp.rules.native.faults import Fault
from rocm_lsp.semantics.domain.builds import Place
from rocm_lsp.semantics.domain.worlds import union
from rocm_lsp.semantics.native.unit import Unit, units_of
from rocm_lsp.semantics.project.builds import Job
from rocm_lsp.semantics.project.compilations import first_twin, jobs_reading, sources_of
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

MOST_RELATED = 200
_MOST_KIN = 8


class _Outcome(Struct):
    faults: list[Fault] = field(default_factory=list)
    open_arms: set[Place] = field(default_factory=set)
    nvidias_arms: set[Place] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)

    def stops_in_header(self, job: Job) -> bool:
        places = [each.place.path for each in self.faults if each.needs_rewrite]
        return bool(places) and job.pieces[0].path not in places


def findings_in(project: Project, path: Path, errors: list[str]) -> list[Finding]:
    by_cause: dict[object, list[Fault]] = {}
    project.text(path)
    for job in jobs_reading(project, path):
        errors += _outcome(project, job).errors
        for fault in _with_kin(project, job):
            if fault.place.path == path:
                cause = (fault.rule, fault.entry and fault.entry.name, _cause_of(fault))
                by_cause.setdefault(cause, []).append(fault)
    lines: dict[Path, LineIndex] = {}
    findings = (_as_one(project, alike, lines) for alike in by_cause.values())
    return sorted(findings, key=lambda finding: (finding.span, finding.rule.code))


def _cause_of(fault: Fault) -> Hashable:
    """The compiler's errors of one kind in a file are mended in one go."""
    is_repeat = fault.rule is REJECTED and fault.verdict is Verdict.BREAKS
    return fault.once or ((fault.message, fault.fix is None) if is_repeat else fault.place)


def _with_kin(project: Project, job: Job) -> list[Fault]:
    """Sources that share a header of PTX are one family, and wait for any that needs a rewrite."""
    faults = _outcome(project, job).faults
    if any(each.needs_rewrite for each in faults):
        return faults
    headers = {each.place.path for each in faults if each.rule is PTX} - {job.pieces[0].path}
    readers = (each for header in sorted(headers) for each in jobs_reading(project, header))
    kin = islice((each for each in readers if each.recipe == job.recipe), _MOST_KIN)
    theirs = (fault for each in kin for fault in _outcome(project, each).faults)
    return behind(faults, next((each for each in theirs if each.needs_rewrite), None))


def closed_arms(project: Project, path: Path) -> list[Span]:
    """Those that NVIDIA compiles and ROCm never does."""
    outcomes = _outcomes(project, path)
    arms = set[Place]().union(*(each.nvidias_arms for each in outcomes))
    arms.difference_update(*(each.open_arms for each in outcomes))
    return sorted(arm.span for arm in arms if arm.path == path)


def _outcomes(project: Project, path: Path) -> list[_Outcome]:
    project.text(path)
    return [_outcome(project, job) for job in jobs_reading(project, path)]


def _outcome(project: Project, job: Job) -> _Outcome:
    return project.memo.get((job, "compiled"), partial(_compile, project, job), _Outcome())


def _compile(project: Project, job: Job) -> _Outcome:
    # Hundreds of sources may do nothing but instantiate the templates of one header.
    if (twin := first_twin(project, job)) != job and _outcome(project, twin).stops_in_header(twin):
        return _Outcome()
    outcome, files, sources = _Outcome(), project.native_files, sources_of(project, job)
    project.progress += 1
    try:
        for unit in units_of(sources, job.recipe, project.worlds.gpus, files) if sources else ():
            outcome.faults += faults_of(unit, files.is_vendored)
            _note_arms(unit, outcome)
    except Exception:
        outcome.errors.append(f"Checking {sources[0].path} failed:\n{traceback.format_exc()}")
    return outcome


def _note_arms(unit: Unit, outcome: _Outcome) -> None:
    for each in unit.read.conditionals.values():
        if each.taken is not None:
            outcome.open_arms.add(each.written(each.taken))
        if (arm := unit.nvidias_arm(each)) not in (None, each.taken) and each.code(arm).strip():
            outcome.nvidias_arms.add(each.written(arm))


def _as_one(project: Project, alike: list[Fault], lines: dict[Path, LineIndex]) -> Finding:
    first, *rest = sorted(alike, key=lambda fault: fault.place.span)
    notes = {place: note for fault in alike for place, note in fault.related}
    notes |= {fault.place: SAME_CAUSE for fault in rest}
    rows: dict[tuple[Path, int], Related] = {}
    for place, note in [(first.place, ""), *sorted(notes.items())]:
        if place.path not in lines:
            lines[place.path] = LineIndex(project.text(place.path))
        related = Related.at(place.path, lines[place.path], place.span, note)
        rows.setdefault((place.path, related.row), related)
    fixes = [fault.fix for fault in alike if fault.fix]
    edits = tuple(dict.fromkeys(edit for fix in fixes for edit in fix.edits))
    fix = [Fix(fixes[0].title, edits, fixes[0].unsafe)] if len(fixes) == len(alike) else []
    worlds = union(project.worlds.by_gpu[gpu] for fault in alike for gpu in fault.gpus or ())
    return Finding(
        first.rule,
        first.verdict,
        addressed(first.message, project.worlds, worlds),
        first.place.span,
        sources=first.entry.sources if first.entry else (),
        related=tuple(rows.values())[1 : MOST_RELATED + 1],
        behind=_obstacle(project, first) if all(each.waits_for for each in alike) else None,
        fixes=partial(tuple, fix),
    )


def _obstacle(project: Project, fault: Fault) -> Obstacle | None:
    if not (first := fault.waits_for):
        return None
    row, _ = LineIndex(project.text(first.place.path)).position(first.place.span.start)
    return Obstacle(first.rule.code, first.place.path, row)
