"""Judges a command by the findings of `check` that lie on the lines that it gets to."""

from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from rocm_lsp.features.causes import FAILING_IMPORT
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.file_analysis import FileAnalysis
from rocm_lsp.features.plan.build_script import BuildScript, inner_build_scripts, read_build_script
from rocm_lsp.features.plan.commands import Command
from rocm_lsp.features.plan.deciding import words_on, words_towards
from rocm_lsp.features.plan.dependencies import Dependency
from rocm_lsp.features.plan.extensions import MISSING
from rocm_lsp.features.plan.following import Follower, Start
from rocm_lsp.features.plan.problems import COUNTED, Problem, Problems
from rocm_lsp.features.plan.unseen import Unseen
from rocm_lsp.features.plan.variants import variants
from rocm_lsp.features.results import Finding
from rocm_lsp.features.suppression import Suppressions
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.families.versions import REFUSAL
from rocm_lsp.semantics.domain.frames import catches
from rocm_lsp.semantics.domain.launches import Program
from rocm_lsp.semantics.project.import_graph import ImportGraph
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.tracing import Trace, Tracer, Way
from rocm_lsp.syntax.formats import Format
from rocm_lsp.text.lines import LineIndex


class Outcome(str, Enum):
    BLOCKED = "blocked"
    DIFFERS = "differs"
    CLEAR = "clear"
    UNKNOWN = "unknown"
    """The command was not understood."""


class Hit(NamedTuple):
    problem: Problem
    way: tuple[Line, ...]
    """It ends with the line that is run."""


class Judgement(Struct):
    command: Command
    outcome: Outcome
    hits: list[Hit] = field(default_factory=list)
    """The first blocker first."""
    ways_round: list[str] = field(default_factory=list)
    would_block: dict[str, Line] = field(default_factory=dict)
    not_examined: dict[Line, str] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)
    packages: dict[str, Path] = field(default_factory=dict)
    """Those that it cannot start without, each with a file that imports it."""


class Judge:
    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._workspace, self._settings = workspace, settings
        self.follower = Follower(workspace.for_launches(settings))
        project = self.follower.project
        own = read_build_script(project, project.root / "setup.py")
        self.inner_scripts = inner_build_scripts(project)
        scripts = [own, *self.inner_scripts]
        self._scripts = {each.path: each for each in scripts}
        self.problems = Problems(workspace, settings, self.follower, scripts)
        if project.launch:
            project.launch.fails_to_build = self.problems.fails_to_build
        self._unseen = Unseen(self.follower.project, self.problems)
        self._asked: set[object] = set()
        self._imports = ImportGraph(self.follower.project)
        self._tracer = Tracer(self.follower.project, self.problems.in_file)
        self._trace = cache(self._run)

    def script_in(self, folder: Path) -> BuildScript:
        path = folder / "setup.py"
        if path not in self._scripts:
            self._scripts[path] = read_build_script(self.follower.project, path)
        return self._scripts[path]

    def judge(self, commands: list[Command]) -> Iterator[Judgement]:
        starts = [self.follower.starts(each.shell, each.folder) for each in commands]
        programs = {each.program.path for some in starts for each in some if each.program}
        files = set[Path]().union(*map(self._imports.loadable, programs))
        self._workspace.spread(self._settings, len(files))
        return map(self._judge, commands, starts)

    def _judge(self, command: Command, starts: list[Start]) -> Judgement:
        if not starts:
            return Judgement(command, Outcome.UNKNOWN)
        trace = self._follow(starts)
        hits, doubts = self._hits(trace)
        in_command = [*self._in_command(command)]
        hits = _worst_first([*in_command, *hits, *self._refusals(starts)])
        found = Judgement(command, _outcome(hits), hits, files=trace.files)
        others = trace.gaps | dict(self._unseen.gaps(trace))
        found.not_examined = doubts | {k: why for k, why in others.items() if k not in doubts}
        found.not_examined |= self._by_search_path(found.files, starts)
        found.not_examined |= self._behind_names(trace)
        found.not_examined |= self._by_unknown_builds(found.files)
        found.not_examined |= self._named_in(starts, found.files)
        programs = [each.program.path for each in starts if each.program]
        found.packages = self._imports.packages_needed(programs)
        unread = self.problems.unread & found.files
        found.not_examined |= {Line(path, 0): "This file cannot be read." for path in unread}
        last = next((each for each in reversed(starts) if each.program), None)
        # The next command with this script and this blocker would only repeat the answer.
        question = last and last.program and (last.program.path, *(id(h.problem) for h in hits[:1]))
        if last and question not in self._asked and not in_command:
            self._asked.add(question)
            is_blocked = found.outcome is Outcome.BLOCKED
            near = [] if is_blocked else self._blockers_near(found.files)
            if (is_blocked or near) and last.program and self._is_at_fault(last.program):
                self._try_options(starts, last, found, near)
        return found

    def _in_command(self, command: Command) -> Iterator[Hit]:
        """As in `--nproc_per_node=$(nvidia-smi -L | wc -l)`."""
        own = FileAnalysis(Format.SHELL, self._settings.root / "-", command.shell, self._settings)
        place = command.found_at or Line(own.path, 0)
        text = self.follower.text(place.path) if command.found_at else None
        for each in (each for each in own.findings if each.verdict in COUNTED):
            span = LineIndex(text or command.text).line_span(place.row)
            finding = replace(each, span=span, related=(), fixes=tuple)
            yield Hit(Problem(finding, *place, None if text else command.text), (place,))

    def _refusals(self, starts: list[Start]) -> Iterator[Hit]:
        for way in (each.way for each in starts if each.is_refusal):
            path, row = way[-1]
            lines = LineIndex(self.follower.text(path) or "")
            span = lines.line_span(row)
            message = "The script stops here on ROCm, after a test for NVIDIA."
            is_hidden = Suppressions(lines, Format.SHELL).hides(REFUSAL, span)
            if self._settings.enabled(REFUSAL, path) and not is_hidden:
                yield Hit(Problem(Finding(REFUSAL, Verdict.BREAKS, message, span), path, row), way)

    def _follow(self, starts: list[Start]) -> Trace:
        """Once a script or a test has blocked the command, no more of its kind is traced."""
        blocked = set[Path | None]()

        def trace(program: Program) -> Trace:
            if (kind := program.path if program.tests is None else None) in blocked:
                return Trace()
            found = self._trace(program)
            if _outcome(self._hits(found)[0]) is Outcome.BLOCKED:
                blocked.add(kind)
            return found

        return self.follower.follow(starts, trace)

    def _run(self, program: Program) -> Trace:
        """Where it can load no problem, it does not matter where it gets to."""
        if self._is_at_fault(program):
            return self._tracer.trace(program)
        return Trace(files=self._imports.closure([program.path]))

    def _is_at_fault(self, program: Program) -> bool:
        return any(map(self.problems.in_file, self._imports.loadable(program.path)))

    def _hits(self, trace: Trace) -> tuple[list[Hit], dict[Line, str]]:
        hits, doubts = dict[int, Hit](), dict[Line, str]()
        for line, all_ways in trace.reached.items():
            for problem in self.problems.in_file(line.path).get(line.row, ()):
                code, verdict = problem.finding.rule.code, problem.finding.verdict
                ways = [way for way in all_ways if not _is_handled(problem, way)]
                if problem.is_guarded:
                    ways = [way for way in ways if not way.doubt and line in trace.failed]
                if verdict not in COUNTED:
                    doubts[line] = problem.finding.message
                elif sure := next((way for way in ways if not way.doubt), None):
                    inside = [Line(problem.path, problem.row)] * (problem.path != line.path)
                    hits.setdefault(id(problem.finding), Hit(problem, (*sure.lines, line, *inside)))
                elif not ways and _is_swallowed(problem, all_ways):
                    doubts[line] = f"{code} fails here, and only a handler of every error takes it."
                elif ways and ways[0].doubt:
                    place = f"{line.path.name}:{line.row + 1}"
                    doubts[ways[0].doubt] = (
                        f"Whether this leads on is not known, and {code} at {place} lies behind it."
                    )
        return _worst_first([*hits.values()]), doubts

    def _behind_names(self, trace: Trace) -> Iterator[tuple[Line, str]]:
        for line, folder in trace.by_name.items():
            unloaded = sorted(self._imports.within(folder) - trace.files)
            problems = (each for path in unloaded for each in self.problems.unguarded(path))
            if first := next((e for e in problems if e.finding.verdict is Verdict.BREAKS), None):
                place = self.follower.place(first.path, first.row)
                what = f"{first.finding.rule.code} at {place}"
                yield line, f"A name that is not known chooses the code, which may lead to {what}."

    def _by_unknown_builds(self, files: set[Path]) -> Iterator[tuple[Line, str]]:
        for path in sorted(files):
            for row, problem in self.problems.in_named_sources(path):
                place = self.follower.place(problem.path, problem.row)
                what = f"{problem.finding.rule.code} at {place}"
                yield Line(path, row), f"If the source that this names is compiled, {what} counts."

    def left_out(self, found: Judgement, each: Dependency) -> Iterator[tuple[Line, str]]:
        """Where the command would miss a package that the install does not bring."""
        if path := found.packages.get(each.module):
            yield Line(path, 0), f"This needs `{each.name}`, which the install leaves out."
            return
        scripts = (path for path in sorted(found.files) if path.suffix == ".py")
        if path := next((e for e in scripts if self._imports.insists_on(e, each.module)), None):
            yield Line(path, 0), f"This may need `{each.name}`, which the install leaves out."

    def _named_in(self, starts: list[Start], loaded: set[Path]) -> Iterator[tuple[Line, str]]:
        """A launcher's argument, or a configuration that is written in Python."""
        for path in (each for start in starts for each in start.named if each not in loaded):
            if any(map(self.problems.unguarded, self._imports.closure([path]) - loaded)):
                yield Line(path, 0), "The command names this file, which leads to a problem."

    def _by_search_path(self, files: set[Path], starts: list[Start]) -> Iterator[tuple[Line, str]]:
        """For a folder that is put on the path in a way that is not seen, or installed apart."""
        is_set = any(e.program and "PYTHONPATH" in dict(e.program.variables) for e in starts)
        is_changed = is_set or any("sys.path" in (self.follower.text(e) or "") for e in files)
        for path in sorted(files):
            for other in self._imports.namesakes(path):
                is_there = is_changed or other.stem == "__init__"
                if is_there and any(map(self.problems.unguarded, self._imports.closure([other]))):
                    shown = self.follower.shown(other)
                    yield Line(path, 0), f"An import may mean `{shown}`, which leads to a problem."

    def _blockers_near(self, files: set[Path]) -> list[Line]:
        """Also in what they may import, which an option may bring in."""
        return [
            Line(path, row)
            for path in sorted(files.union(*map(self._imports.imported_by, files)))
            for row, alike in self.problems.in_file(path).items()
            if any(each.finding.verdict is Verdict.BREAKS for each in alike)
        ]

    def _try_options(
        self, starts: list[Start], last: Start, found: Judgement, near: list[Line]
    ) -> None:
        first = found.hits[0] if found.outcome is Outcome.BLOCKED else None
        project = self.follower.project
        # Only an option that is named on the way to a blocker can lead round it.
        files = {line.path for line in first.way} if first else found.files
        words = set[str]().union(*map(project.words, files))
        deciding = words_on(project, first.way) if first else words_towards(project, near, files)
        launch = project.launch
        others = variants(launch, last.program, words, deciding) if launch and last.program else ()
        known = [hit.problem for hit in found.hits]
        for label, program in others:
            changed = [Start(each.way, program) if each is last else each for each in starts]
            hits, doubts = self._hits(self._follow(changed))
            problems = [hit.problem for hit in hits]
            if not first and _outcome(hits) is Outcome.BLOCKED:
                found.would_block[label] = hits[0].way[-1]
            elif (
                first and first.problem not in problems and all(each in known for each in problems)
            ):
                found.ways_round += [label] * (doubts.keys() <= found.not_examined.keys())


def _worst_first(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: hit.problem.finding.verdict is not Verdict.BREAKS)


def _outcome(hits: list[Hit]) -> Outcome:
    if not hits:
        return Outcome.CLEAR
    return Outcome.BLOCKED if hits[0].problem.finding.verdict is Verdict.BREAKS else Outcome.DIFFERS


def _is_swallowed(problem: Problem, ways: list[Way]) -> bool:
    """As by a loop that retries, which is no fallback."""
    is_plain = not (problem.is_guarded or problem.exception)
    return is_plain and any(not way.caught - {"Exception", "BaseException"} for way in ways)


def _is_handled(problem: Problem, way: Way) -> bool:
    is_import = problem.finding.rule.code == FAILING_IMPORT
    exception = problem.exception or (MISSING if is_import else "Exception")
    turns = (each.split(">")[1:] for each in way.caught if ">" in each)
    raised = [new for old, new in turns if catches([old], exception)]
    is_caught = any(catches(way.caught, each) for each in (exception, *raised))
    return problem.finding.verdict is Verdict.BREAKS and is_caught
