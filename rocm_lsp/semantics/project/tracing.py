"""The statements that one run of a program gets to, in order, each with the way there."""

import ast
from collections.abc import Callable, Collection, Hashable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Evaluation
from rocm_lsp.semantics.domain.launches import (
    ARGUMENTS,
    COMPLETE,
    Entered,
    Executed,
    Exported,
    Helped,
    Launch,
    Loaded,
    Looked,
    Program,
    Spawned,
    Undecided,
    When,
)
from rocm_lsp.semantics.domain.values import HOLE, NONE, UNKNOWN, Class, Function, Imported
from rocm_lsp.semantics.project.certainty import Certainty
from rocm_lsp.semantics.project.decorated_commands import commands_run_by
from rocm_lsp.semantics.project.environments import Environment
from rocm_lsp.semantics.project.itineraries import Arm, Itinerary, Line, itinerary_of
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.pytest_runs import conftests, run_by_pytest
from rocm_lsp.semantics.project.spreading import imported_by
from rocm_lsp.semantics.python.launched import evaluated
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import dotted_name

_START = "start"
_MOST_PASSES = 3
Watched = Callable[[Path], Collection[int]]


class Way(NamedTuple):
    lines: tuple[Line, ...] = ()
    """The calls and imports that lead there."""
    caught: frozenset[str] = frozenset()
    doubt: Line | None = None
    """A condition on it that could not be decided."""


class Trace(Struct):
    reached: dict[Line, list[Way]] = field(default_factory=dict)
    """Of the rows that are watched, in order."""
    failed: set[Line] = field(default_factory=set)
    files: set[Path] = field(default_factory=set)
    gaps: dict[Line, str] = field(default_factory=dict)
    """What was not followed, and why."""
    unresolved: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    """The functions and classes that the code which runs refers to."""
    entered: set[Line] = field(default_factory=set)
    """Where those functions start."""
    calls: list[tuple[Line, Call]] = field(default_factory=list)
    """Of the functions that were asked for."""
    is_dynamic: bool = False
    by_name: dict[Line, Path] = field(default_factory=dict)
    spawned: list[tuple[int, str, Way, dict[str, str]]] = field(default_factory=list)
    """The commands that it runs, each with how many rows it had reached, and its variables."""

    def add(self, line: Line, way: Way) -> None:
        ways = self.reached.setdefault(line, [])
        if not any((each.caught, not each.doubt) == (way.caught, not way.doubt) for each in ways):
            ways.append(way)

    def add_below(
        self, lines: tuple[Line, ...], doubt: Line | None, reached: list[tuple[Line, list[Way]]]
    ) -> None:
        """What a program got to, which those lines start."""
        for line, ways in reached:
            for way in ways:
                self.add(line, Way((*lines, *way.lines), way.caught, doubt or way.doubt))


class Tracer:
    """The project is kept for such runs: see `Launch`."""

    def __init__(self, project: Project, watched: Watched, callees: Collection[str] = ()) -> None:
        self.project, self._watched, self.callees = project, watched, callees
        self._itineraries = WeakKeyDictionary[Evaluation, Itinerary]()

    def trace(self, program: Program) -> Trace:
        """It is run again with the variables that it turns out to set and then look at."""
        launch = self.project.launch = self.project.launch or Launch(self.project.memo, program)
        variables = dict(program.variables)
        for _ in range(_MOST_PASSES):
            launch.start(program._replace(variables=tuple(variables.items())))
            environment = Environment(dict(program.variables))
            trace = _Run(self, launch, environment).run(program)
            found, before = environment.throughout, dict(variables)
            for name in environment.looked_at:
                if found.get(name) != before.get(name):
                    is_first = before.get(name) == dict(program.variables).get(name)
                    variables[name] = found[name] if is_first else HOLE
            if variables == before:
                break
        return trace

    def runs_on_loading(self, module: Module, block: Block) -> bool:
        """Of headers and of a class's statements, only those that can lead anywhere."""
        if block.name:
            return any(self._is_near_watched(module, name) for name in block.header_calls)
        if not block.owner or "(" in block.code or "import" in block.code:
            return True
        return any(
            0 <= row - module.document.row(block) < block.text.count("\n")
            for row in self._watched(module.path)
        )

    def _is_near_watched(self, module: Module, name: str) -> bool:
        """Whether it comes from a file with such a row, or from one that imports such a file."""
        value = self.project.exported(module.path, name) if module.may_bind(name) else UNKNOWN
        atom = value.only()
        if not isinstance(atom, Function | Class | Imported):
            return False
        path = atom.path if isinstance(atom, Imported) else atom.module.path
        return any(map(self._watched, (path, *imported_by(self.project, path))))

    def itinerary(self, module: Module, block: Block, evaluation: Evaluation) -> Itinerary:
        if evaluation not in self._itineraries:
            rows = () if evaluation.focus else self._watched(module.path)  # Only a header has one.
            found = itinerary_of(module, block, evaluation, rows, self.callees)
            self._itineraries[evaluation] = found
        return self._itineraries[evaluation]


class _EndedError(Exception):
    pass


class _Run:
    def __init__(self, tracer: Tracer, launch: Launch, environment: Environment) -> None:
        self._tracer, self._project, self._environment = tracer, tracer.project, environment
        self._launch, self._trace = launch, Trace()
        self._handed: Line | None = None
        self._seen: set[object] = set()
        self._later: list[tuple[Function, Evaluation, Way]] = []
        self._certainty = Certainty()
        self._from: tuple[Hashable, tuple[Arm, ...]] = _START, ()
        """The code that is being walked, and the arms within it."""

    def run(self, program: Program) -> Trace:
        try:
            self._start(program)
        except _EndedError:
            # It only prints its help, so nothing is called unseen.
            self._trace = Trace(self._trace.reached, self._trace.failed, self._trace.files)
        self._lift_doubts()
        return self._trace

    def _start(self, program: Program) -> None:
        for conftest in conftests(self._project, program.path) if program.tests is not None else ():
            self._import(conftest.path, Way(), lambda _: True)
        self._import(program.path, Way(), lambda _: program.is_module)
        if program.tests is not None:
            for test in run_by_pytest(self._project.imported(program.path), program.tests):
                self._enter(test, evaluated(self._launch, test, {}), Way())
        if program.function:
            function = self._project.exported(program.path, program.function).only()
            home = (
                function.module
                if isinstance(function, Function)
                else self._project.imported(program.path)
            )
            if not self._commands(home, program.function, None, Way()):
                if isinstance(function, Function):
                    self._enter(
                        function, evaluated(self._launch, function, {COMPLETE: NONE}), Way()
                    )
                else:
                    self._trace.gaps[Line(program.path, 0)] = "The script's function was not found."
        if self._handed and not self._trace.entered:
            self._trace.gaps[self._handed] = "A function is handed to code that was not followed."
        for function, evaluation, way in self._later:
            self._from = None, ()
            self._enter(function, evaluation, way)

    def _lift_doubts(self) -> None:
        doubted = {k: ways for k, ways in self._trace.reached.items() if all(w.doubt for w in ways)}
        for line in self._certainty.lines_from(_START) & doubted.keys() if doubted else ():
            self._trace.reached[line] = [way._replace(doubt=None) for way in doubted[line]]

    def _goes_to(self, code: Hashable) -> None:
        self._certainty.onward[self._from[0]].append((self._from[1], code))

    def _import(self, path: Path, way: Way, goes_through: Callable[[Path], bool]) -> None:
        if (package := self._project.package_of(path)) and goes_through(package.parent):
            self._import(package, way, goes_through)
        self._load(path, way)

    def _load(self, path: Path, way: Way) -> None:
        self._goes_to(path)
        key = path, way.caught, not way.doubt
        if key in self._seen or (path, frozenset(), True) in self._seen:
            return
        self._seen.add(key)
        outer, self._from = self._from, (path, ())
        self._trace.files.add(path)
        module = self._project.imported(path)
        amd = self._project.worlds.amd
        for block in module.document.walk():
            if self._tracer.runs_on_loading(module, block) and module.entry(block) & amd:
                is_header = block.kind is BlockKind.FUNCTION
                evaluation = module.signature(block) if is_header else module.evaluate(block)
                self._goes_to(evaluation)
                self._walk(module, block, evaluation, way)
                if evaluation.may_end and not (is_header or evaluation.exit & amd):
                    break
        self._from = outer

    def _commands(self, module: Module, name: str, call: ast.Call | None, way: Way) -> bool:
        found = [*commands_run_by(module, self._launch, name, call)]
        if found and "--help" in self._launch.program.arguments:
            raise _EndedError
        for function, given in found:
            self._enter(function, evaluated(self._launch, function, given), way)
        return bool(found)

    def _enter(self, function: Function, evaluation: Evaluation | None, way: Way) -> None:
        self._goes_to(evaluation or ())
        if evaluation is None:
            self._trace.gaps[way.lines[-1]] = "This call lies too deep, or past too many others."
        elif (key := (evaluation, way.caught, not way.doubt)) not in self._seen:
            self._seen.add(key)
            module, block = function.module, function.block
            self._trace.entered.add(Line(module.path, module.document.row(block)))
            self._walk(module, block, evaluation, way)

    def _walk(self, module: Module, block: Block, evaluation: Evaluation, way: Way) -> None:
        trace = self._trace
        if evaluation.error or not block.mended():
            fault = evaluation.error.strip().rpartition("\n")[2] or "it does not parse"
            start = Line(module.path, module.document.row(block))
            trace.gaps[start] = f"This was not followed to its end: {fault}"
        if not block.mended():
            return
        itinerary, commands = self._tracer.itinerary(module, block, evaluation), set[ast.AST]()
        trace.files.add(module.path)
        outer = self._from
        for event, line, arms in itinerary.stops:
            self._from, doubt = (evaluation, arms), arms[-1].line if arms else None
            caught = event.caught if isinstance(event, Loaded | Entered | Executed) else frozenset()
            onward = Way((*way.lines, line), way.caught | caught, way.doubt or doubt)
            match event:
                case Helped() if not onward.doubt:
                    raise _EndedError
                case Spawned():
                    variables = dict(self._environment.for_children)
                    variables.pop(ARGUMENTS, None)
                    trace.spawned.append((len(trace.reached), event.command, onward, variables))
                case Looked():
                    self._environment.looked_at.add(event.name)
                case Exported():
                    self._environment.write(event, is_sure=not onward.doubt)
                case Entered(when=When.PERHAPS):
                    if event.evaluation and event.node not in commands:
                        doubted = onward._replace(doubt=way.doubt or line)
                        self._later.append((event.callee, event.evaluation, doubted))
                case Entered(when=When.LATER, evaluation=Evaluation() as later):
                    self._goes_to(later)
                    self._later.append((event.callee, later, onward))
                case Entered() if event.node not in commands:
                    self._enter(event.callee, event.evaluation, onward)
                case Loaded():
                    for path in event.paths:
                        through = partial(_is_imported_through, event.node, module.path)
                        self._import(path, onward, through)
                case Executed():
                    self._goes_to(line)
                    trace.add(line, onward._replace(lines=way.lines))
                case Undecided() if all(each.path != module.path for each in trace.gaps):
                    trace.gaps[line] = "This test of the machine was not followed."
                case Call() if event.callee in self._tracer.callees:
                    trace.calls.append((line, event))
                case Call(node=ast.Call() as call):
                    if self._commands(module, dotted_name(call.func), call, onward):
                        commands.add(call)
        self._from = outer
        trace.named.update(evaluation.references)
        trace.unresolved |= itinerary.unresolved
        trace.failed |= itinerary.failed
        trace.is_dynamic |= itinerary.is_dynamic
        trace.by_name |= itinerary.by_name
        self._handed = self._handed if way.lines else itinerary.handed or self._handed


def _is_imported_through(statement: ast.AST, importer: Path, package: Path) -> bool:
    """A script inside a package imports its neighbours by shorter names, and so without it."""
    match statement:
        case ast.Import(names):
            return any(each.name.partition(".")[0] in package.parts for each in names)
        case ast.ImportFrom(str(module), level=0):
            return module.partition(".")[0] in package.parts
    return not (isinstance(statement, ast.ImportFrom) and importer.is_relative_to(package))
