"""The statements that one run of a program gets to, in order, each with the way there."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Evaluation
from rocm_lsp.semantics.domain.launches import (
    COMPLETE,
    Entered,
    Executed,
    Launch,
    Loaded,
    Program,
    Undecided,
)
from rocm_lsp.semantics.domain.values import NONE, Function
from rocm_lsp.semantics.project.decorated_commands import commands_run_by, uses_command_library
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.python.launched import evaluated
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import dotted_name, names_in, walk

_DYNAMIC = re.compile(r"pickle|Pickle|import_module|__import__|instantiate")
Watched = Callable[[Path], Collection[int]]


class Line(NamedTuple):
    path: Path
    row: int
    """From 0."""


class Way(NamedTuple):
    lines: tuple[Line, ...] = ()
    """The calls and imports that lead there."""
    caught: frozenset[str] = frozenset()
    doubt: Line | None = None
    """A condition on it that could not be decided."""


@dataclass
class Trace:
    reached: dict[Line, list[Way]] = field(default_factory=dict)
    """Of the rows that are watched, in order."""
    files: set[Path] = field(default_factory=set)
    gaps: dict[Line, str] = field(default_factory=dict)
    """What was not followed, and why."""
    unresolved: set[str] = field(default_factory=set)
    """The methods that are called on objects of no known class, and the functions handed out."""

    entered: set[str] = field(default_factory=set)
    calls: list[tuple[Line, Call]] = field(default_factory=list)
    """Of the functions that were asked for."""
    is_dynamic: bool = False
    """Whether it unpickles, or finds code by a computed name, and so may call anything."""

    def add(self, line: Line, way: Way) -> None:
        ways = self.reached.setdefault(line, [])
        if not any((each.caught, not each.doubt) == (way.caught, not way.doubt) for each in ways):
            ways.append(way)


def trace(
    project: Project, program: Program, watched: Watched, callees: Collection[str] = ()
) -> Trace:
    """The project is kept for such runs: see `Launch`."""
    project.launch = project.launch or Launch(project.memo, program)
    project.launch.start(program)
    return _Tracer(project, project.launch, watched, callees).run(program)


class _Tracer:
    def __init__(
        self, project: Project, launch: Launch, watched: Watched, callees: Collection[str]
    ) -> None:
        self._watched, self._callees = watched, callees
        self._project, self._launch, self._trace = project, launch, Trace()
        self._handed: Line | None = None
        self._seen: set[object] = set()
        self._later: list[tuple[Function, Evaluation, Way]] = []

    def run(self, program: Program) -> Trace:
        self._load(program.path, Way(), with_packages=program.is_module)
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
            self._enter(function, evaluation, way)
        return self._trace

    def _load(self, path: Path, way: Way, *, with_packages: bool = True) -> None:
        if (path, way.caught, not way.doubt) in self._seen or (
            path,
            frozenset(),
            True,
        ) in self._seen:
            return
        self._seen.add((path, way.caught, not way.doubt))
        if with_packages and (package := self._project.package_of(path)):
            self._load(package, way)
        self._trace.files.add(path)
        module = self._project.imported(path)
        for block in module.statements():
            if (
                block.kind is not BlockKind.FUNCTION
                and module.entry(block) & self._project.worlds.amd
            ):
                self._walk(module, block, module.evaluate(block), way)

    def _commands(self, module: Module, name: str, call: ast.Call | None, way: Way) -> bool:
        found = [*commands_run_by(module, self._launch, name, call)]
        for function, given in found:
            self._enter(function, evaluated(self._launch, function, given), way)
        return bool(found)

    def _enter(self, function: Function, evaluation: Evaluation | None, way: Way) -> None:
        if evaluation is None:
            self._trace.gaps[way.lines[-1]] = "This call lies too deep, or past too many others."
        elif (key := (evaluation, way.caught, not way.doubt)) not in self._seen:
            self._seen.add(key)
            self._trace.entered.add(function.block.name)
            self._walk(function.module, function.block, evaluation, way)

    def _walk(self, module: Module, block: Block, evaluation: Evaluation, way: Way) -> None:
        amd, first = self._project.worlds.amd, module.document.row(block)
        if evaluation.error or not block.mended():
            fault = evaluation.error.strip().rpartition("\n")[2] or "it does not parse"
            self._trace.gaps[Line(module.path, first)] = (
                f"This was not followed to its end: {fault}"
            )
        if not block.mended():
            return
        events = [each for each in evaluation.events if each.reach & amd]
        undecided = {each.node for each in events if isinstance(each, Undecided)}
        undecided = {each for each in undecided if not _picks_items(block, each)}
        commands, rows = set[ast.AST](), self._watched(module.path)
        takes_commands = uses_command_library(module)
        self._trace.files.add(module.path)

        # One that may return leaves all that follows in doubt. One that raises is taken not to.
        leaving = [
            each.node
            for each in events
            if isinstance(each, Undecided) and isinstance(each.node, ast.If)
            if isinstance(each.node.body[-1], ast.Return)
            and _is_open(each.node, each.node, undecided)
        ]

        def line(node: ast.AST) -> Line:
            return Line(module.path, first + block.tree.range(node)[0][0])

        def at(node: ast.AST) -> Way:
            around = (up for up in block.tree.ancestors(node) if _is_open(up, node, undecided))
            before = (
                each for each in leaving if block.tree.range(each)[1] <= block.tree.range(node)[0]
            )
            return way._replace(doubt=way.doubt or next(map(line, (*around, *before)), None))

        def through(event: Entered | Loaded) -> Way:
            return Way(
                (*way.lines, line(event.node)), way.caught | event.caught, at(event.node).doubt
            )

        for event in events:
            match event:
                case Executed(node=node) if rows:
                    start, end = _own_rows(block, node)
                    for row in filter(rows.__contains__, range(first + start, first + end + 1)):
                        self._trace.add(Line(module.path, row), at(node))
                case Undecided(is_lost=True) if all(
                    e.path != module.path for e in self._trace.gaps
                ):
                    self._trace.gaps[line(event.node)] = (
                        "This test of the machine was not followed."
                    )
                case Loaded():
                    for path in event.paths:
                        self._load(path, through(event))
                case Entered(is_later=True, evaluation=Evaluation() as later):
                    self._later.append((event.callee, later, through(event)))
                case Entered() if event.node not in commands:
                    self._enter(event.callee, event.evaluation, through(event))
                case Call(node=ast.Call() as call) if not event.in_helper:
                    self._trace.calls += [(line(call), event)] * (event.callee in self._callees)
                    inner = way
                    if takes_commands:
                        inner = at(call)._replace(lines=(*way.lines, line(call)))
                    if takes_commands and self._commands(
                        module, dotted_name(call.func), call, inner
                    ):
                        commands.add(call)
                    elif event.target is None:
                        self._trace.unresolved.add(event.callee.rpartition(".")[2])
                        self._trace.is_dynamic |= bool(_DYNAMIC.search(event.callee))
        if "](" in block.code:
            entered = {each.node for each in events if isinstance(each, Entered)}
            self._trace.is_dynamic |= any(
                map(_is_looked_up, set(walk(*block.tree.statements)) - entered)
            )
        for name, references in evaluation.references.items():
            if any(each.reach & amd and each.arguments is None for each in references):
                self._trace.unresolved.add(name)
                if not way.lines and isinstance(references[0].target, Function):
                    self._handed = line(references[0].node)


def _own_rows(block: Block, statement: ast.AST) -> tuple[int, int]:
    """Less those of its body."""
    (start, _), (end, _) = block.tree.range(statement)
    inner = getattr(statement, "body", None)
    return start, max(block.tree.range(inner[0])[0][0] - 1, start) if inner else end


def _is_open(outer: ast.AST, inner: ast.AST, undecided: set[ast.AST]) -> bool:
    """A test of a count, as of the step or the rank, holds sooner or later."""
    if isinstance(outer, ast.ExceptHandler):
        return True
    if outer not in undecided or not isinstance(outer, ast.If):
        return False
    parts = [*walk(outer.test)]
    is_count = any(isinstance(each, ast.Constant) and type(each.value) is int for each in parts)
    return inner not in parts and not is_count


def _is_looked_up(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)


def _picks_items(block: Block, test: ast.AST) -> bool:
    """Of a loop's items, some are taken to pass."""
    loops = (each for each in block.tree.ancestors(test) if isinstance(each, ast.For))
    named = names_in(test.test) if isinstance(test, ast.If) else set()
    return any(named & names_in(loop.target) for loop in loops)
