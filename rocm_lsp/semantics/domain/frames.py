"""The evaluator's state: which worlds are here, and what the names hold."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Iterable
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, field

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.semantics.domain.events import Event, Failure, Handler, ModuleImport, Reference
from rocm_lsp.semantics.domain.values import (
    NO_ORIGINS,
    UNKNOWN,
    Axes,
    Axis,
    Class,
    Closure,
    Function,
    Map,
    Origin,
    Origins,
    Seq,
    Site,
    Unknown,
    Value,
    join,
    just,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, Worlds
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import place_of, walk
from rocm_lsp.syntax.slices import Focus

if TYPE_CHECKING:
    from rocm_lsp.semantics.domain.launches import Launch
    from rocm_lsp.semantics.domain.summaries import Question
    from rocm_lsp.semantics.project.advisor import Advisor
    from rocm_lsp.semantics.project.modules import Module

MOST_STEPS = 50_000
"""Expressions that are evaluated for a definition, with those of the calls that it passes
something of the machine's to. Past that, no loop is unrolled and no argument is followed."""

NO_STORES, ALL_STORES = 0, 2
"""Depths. An evaluation reads what other functions assign at the next depth, and so in no cycle."""
THOROUGH = 3
"""It also follows the calls that give nothing back, and so can only guard. That costs the most."""

STARS = "*"
"""The name under which a scope keeps the modules that it has star-imported."""

Names = dict[str, Value]
"""By name, or by `name.attribute`."""
Lookup = Callable[[str], Value | None]

CALLERS_HANDLER = ast.ExceptHandler(None, None, [])
_NONE = frozenset[str]()
_DEFINED = (Function, Class)
_PARENTS = {"CalledProcessError": "SubprocessError", "AmdSmiLibraryException": "AmdSmiException"}
_BASES = {
    "InvalidVersion": ValueError,
    "PackageNotFoundError": ModuleNotFoundError,
    "CalledProcessError": Exception,
}


class State(NamedTuple):
    reach: Mask
    names: Names


def below(depth: int) -> int:
    return min(depth, ALL_STORES) - 1


class Raise(NamedTuple):
    exception: str
    worlds: Mask


class Catcher(Struct, eq=False):
    frame: Frame
    node: Handler
    exceptions: frozenset[str]
    entries: list[State] = field(default_factory=list)
    passes_on: bool = False
    """It stands for a handler of the caller's, which is told what was raised."""


class Evaluation(Struct, eq=False, weakref=True):
    """Of a block, or of a function for one kind of call."""

    worlds: Worlds
    depth: int
    events: list[Event] = field(default_factory=list)
    values: dict[ast.AST, tuple[Mask, Value]] = field(default_factory=dict)
    """The expressions whose value depends on the machine, and who reaches them."""
    names: Names = field(default_factory=dict)
    """What the block leaves in its scope, or a function in attributes and globals."""
    exit: Mask = EVERYWHERE
    """The worlds that go on after the block, or into a class's members."""
    children: dict[Block, Mask] = field(default_factory=dict)
    result: Value = UNKNOWN
    """What a function returns, or the bases of a class."""
    parameters: Names = field(default_factory=dict)
    """What a function's signature says that they may be."""
    registered: Mask | None = None
    """The worlds in which a decorator puts the function away, if it is one that does."""
    references: dict[str, list[Reference]] = field(default_factory=dict)
    """By the name of the definition."""
    quoted_paths: dict[str, Mask] = field(default_factory=dict)
    """The strings that may name code, with the worlds that get to each."""
    imports: list[ModuleImport] = field(default_factory=list)
    raised: list[Raise] = field(default_factory=list)
    """What no handler here takes."""
    chosen_variables: set[str] = field(default_factory=set)
    """Those of the environment that it sets by the vendor."""
    settled: dict[str, Unknown] = field(default_factory=dict)
    """The attributes and entries that it keeps the target from having some values in."""
    hands_out: bool = False
    swallows: frozenset[str] = frozenset()
    error: str = ""
    """The traceback of a fault in the evaluator, which cut the block short."""
    focus: Focus | None = None
    """What is asked about, if not all is."""
    last_line: int = sys.maxsize
    """Of the tree. What lies beyond is not asked about."""
    launch: Launch | None = None
    may_end: bool = False
    """Whether a target ends the program somewhere in it."""
    is_fatal: bool = False
    """In a launch, whether a function ends it on every path."""
    returning: Mask = EVERYWHERE
    """In a launch, the worlds that may come back from a function."""
    changes: Names = field(default_factory=dict)
    """In a launch, what a function makes of the objects that it is given."""
    sizes_launch: bool = False
    """It is of a helper whose plain numbers may become a kernel's `num_warps`."""
    is_shared: bool = False
    """It is over and remembered, so nothing may change it."""
    steps: int = 0
    cut_at: ast.AST | None = None
    """The first call whose arguments were not followed to the end, for want of steps."""
    touched: list[Origin] = field(default_factory=list)
    catchers: list[Catcher] = field(default_factory=list)
    closures: list[Closure] = field(default_factory=list)

    @property
    def exhausted(self) -> bool:
        return self.steps > MOST_STEPS


class Frame(Struct, eq=False):
    evaluation: Evaluation
    module: Module
    block: Block
    reach: Mask
    enclosing: Lookup
    """Finds the names that this frame does not hold."""
    globals: Lookup
    names: Names = field(default_factory=dict)
    function: ast.FunctionDef | ast.Lambda | None = None
    is_helper: bool = False
    """It is evaluated for a summary, which tells only what concerns a caller."""
    home: Frame | None = None
    """For a closure, the frame that made it."""
    callee: Function | Closure | None = None
    passed: dict[object, object] = field(default_factory=dict)
    """The traces of a helper's arguments, and of what it read from them, with their sources."""
    precise: bool = False
    """Whether a known condition closes an arm even though no machine decides it."""
    shared: set[str] = field(default_factory=set)
    """Names declared `global` or `nonlocal`."""
    holders: set[str] = field(default_factory=set)
    """Variables with a table or a partial application of functions, whose naming was retracted."""
    mutated: set[str] = field(default_factory=set)
    """Variables whose object was changed in place."""
    changed_in: dict[str, Mask] = field(default_factory=dict)
    """The worlds that do change each, since a test also leaves its mark in `names`."""
    rebound: set[str] = field(default_factory=set)
    received: Value | None = None
    """What the last method that was entered made of its object."""
    swallowed: frozenset[str] = frozenset()
    """What the last function that was called takes, if it is a context manager."""
    yields: list[tuple[Mask, Value]] | None = None
    idle: ast.Call | None = None
    """The call at hand, if it is a statement whose result is dropped."""
    chosen: ast.AST | None = None
    """The call at hand, if it counts whatever it holds: a decorator, or what the machine chose."""
    question: Question | None = None
    """What this helper asks of an option, and nothing else."""
    asked: tuple[ast.AST, Question] | None = None
    """The last call of such a helper, with the option under the name that it has here."""
    rounds: int = 1
    """Of the unrolled loops around the statement at hand, multiplied."""
    has_forked: bool = False
    follows_guards: bool = False
    """Whether any call that feeds a test is followed, and not only one that brings data."""
    minds_failures: bool = False
    """Whether a caller may have a handler for what fails here."""
    wants_objects: bool = False
    """Whether the caller reads an attribute that may carry data."""
    returns: list[tuple[State, Value]] = field(default_factory=list)
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)
    lost: Mask = 0
    """Worlds that met a test which could not be followed."""
    doubt: Axes = Axis.NONE

    @property
    def worlds(self) -> Worlds:
        return self.evaluation.worlds

    @property
    def advisor(self) -> Advisor:
        return self.module.project.advisor

    @property
    def reads_dead_code(self) -> bool:
        """A fix must find the names even in code that nothing runs."""
        return not (self.is_helper or self.evaluation.launch)

    @property
    def is_one_vendors(self) -> bool:
        return bool(self.reach & self.worlds.amd) != bool(self.reach & self.worlds.nvidia)

    def site(self, node: ast.AST) -> Site:
        return Site(self.module, self.block, place_of(node))

    def origin(self, name: str, axis: Axes, node: ast.AST, assumed: bool = False) -> Origins:
        origin = Origin(name, axis, self.site(node), assumed, bool(self.reach & self.worlds.amd))
        self.evaluation.touched.append(origin)
        return frozenset([origin])

    def lookup(self, name: str) -> Value | None:
        return self.names.get(name) or self.enclosing(name)

    def captured(self, name: str) -> Value | None:
        """What a closure that was made here finds before it gets to the globals."""
        return self.names.get(name) or (self.home.captured(name) if self.home else None)

    def bind(self, name: str, value: Value) -> None:
        if name in self.names:
            self.rebound.add(name)
            prefix = f"{name}."
            for attribute in [key for key in self.names if key.startswith(prefix)]:
                del self.names[attribute]
        self.names[name] = value

    def mutate(self, name: str, value: Value) -> None:
        """`name` may be a variable's attribute."""
        self.names[name] = value
        self.changed_in[name] = self.changed_in.get(name, 0) | self.reach
        self.mutated.add(name.partition(".")[0])

    def refer(self, name: str, reference: Reference, worlds: Mask = EVERYWHERE) -> None:
        """A helper's own uses are its own affair, but not those of what it was passed."""
        target = reference.target
        if not self.is_helper or (isinstance(target, _DEFINED) and target.block in self.passed):
            reference.reach, reference.function = self.reach & worlds, self.function
            self.evaluation.references.setdefault(name, []).append(reference)

    def retract(self, node: ast.AST, value: Value) -> None:
        """Naming a function in this expression is no use of it, since what follows is seen."""
        for atom in callees_in(value):
            if found := self.evaluation.references.get(atom.block.name):
                inside = set(walk(node))
                kept = (e for e in found[-4:] if e.node not in inside or e.arguments is not None)
                found[-4:] = list(kept)
        if isinstance(node, ast.Name) and isinstance(named := value.only(), Closure):
            if named.is_live and named.uses and not named.uses[-1][1]:
                named.uses.pop()

    def holds(self, name: str) -> bool:
        """Whether to read the variable is to use the functions in it."""
        if name in self.holders or (self.home is not None and self.home.holds(name)):
            return True
        is_sought = self.evaluation.depth == THOROUGH and not self.evaluation.launch
        table = self.globals(name) if is_sought and name not in self.names else None
        return table is not None and table.may_be(Seq, Map) and bool(table.contents.callees)

    def let_out(self, node: ast.AST, value: Value) -> None:
        """Whoever gets the value may call the functions in it."""
        for worlds, leaf in value.leaves():
            for mask, held in leaf.alternatives:
                for atom in callees_in(just(held)):
                    self.refer(atom.block.name, Reference(node, atom, self.caught()), worlds & mask)

    def emit(self, event: Event, worlds: Mask = EVERYWHERE) -> None:
        """Record an event. A helper answers for itself, but for what it was passed."""
        if self.is_helper:
            if not self.passed:
                return
            found = event.passed or traces(event.operands())
            if not (passed := frozenset(self.passed[e] for e in found if e in self.passed)):
                return
            event = copy(event)
            event.inner, event.passed = event.inner or self.site(event.node), passed
        event.reach, event.function = self.reach & worlds, self.function
        self.evaluation.events.append(event)

    def strings_passed_in(self, values: Iterable[Value]) -> frozenset[object]:
        """What is made from a caller's strings is the caller's too."""
        found = traces(values) if self.passed else ()
        return frozenset(each for each in found if type(each) is Site and each in self.passed)

    def fail(
        self,
        node: ast.AST,
        exception: str,
        worlds: Mask,
        cause: Entry | None = None,
        values: Iterable[Value] = (),
        named_at: Site | None = None,
    ) -> None:
        """Raise in these worlds. With no handler, they go on as though it had worked."""
        if worlds := worlds & self.reach & self.worlds.real:
            catcher = self.throw(exception, worlds)
            handler = catcher.node if catcher else None
            failure = Failure(node, exception, cause, [*values], handler, self.reach, named_at)
            self.emit(failure, worlds)
            if catcher:
                self.reach &= ~worlds

    def catcher_of(self, exception: str) -> Catcher | None:
        around = reversed(self.evaluation.catchers)
        return next((each for each in around if catches(each.exceptions, exception)), None)

    def throw(self, exception: str, worlds: Mask) -> Catcher | None:
        if catcher := self.catcher_of(exception):
            catcher.entries.append(State(worlds, dict(catcher.frame.names)))
        if catcher is None or catcher.passes_on:
            self.evaluation.raised.append(Raise(exception, worlds))
        return catcher

    def caught(self) -> frozenset[str]:
        catchers = self.evaluation.catchers
        return _NONE.union(*(catcher.exceptions for catcher in catchers)) if catchers else _NONE

    def end(self) -> None:
        """The program ends here."""
        self.evaluation.may_end |= bool(self.reach & self.worlds.amd)
        self.reach = 0

    def leave(self) -> State:
        """The state here, which no world keeps."""
        state = State(self.reach, dict(self.names))
        self.reach = 0
        return state

    def enter(self, state: State) -> None:
        self.reach, self.names = state.reach, dict(state.names)

    def merge(self, states: list[State], guards: Origins = NO_ORIGINS, lost: Mask = 0) -> None:
        """Go on from where several paths meet. `lost` worlds may have taken any of them."""
        live = [state for state in states if state.reach] or states[:1]
        self.reach, self.names = live[0].reach, dict(live[0].names)
        differing: dict[str, None] = {}
        for state in live[1:]:
            self.reach |= state.reach
            first = live[0].names
            differing |= {key: None for key, v in state.names.items() if first.get(key) is not v}
            differing |= {key: None for key in first if key not in state.names}
        lost &= ~self.reach
        for name in differing:
            value = self._merged(name, live, lost)
            is_opaque = all(isinstance(atom, Unknown) for _, atom in value.alternatives)
            self.names[name] = value if is_opaque else value.guarded(guards)
        self.reach |= lost

    def join_lost(self, values: list[tuple[Mask, Value]], lost: Mask) -> Value:
        """Join the values of paths that some worlds could not be followed into."""
        is_by_release = lost and not lost & ~self.worlds.dated
        if is_by_release and all(type(value.only()) is Function for _, value in values):
            return join((worlds | lost, value) for worlds, value in values)
        is_test = lost and any(value.is_flag or value.doubt for _, value in values)
        return join([*values, (lost, unknown(self.doubt) if is_test else UNKNOWN)])

    def _merged(self, name: str, states: list[State], lost: Mask) -> Value:
        values = [(state.reach, state.names[name]) for state in states if name in state.names]
        if len(values) < len(states) and "." not in name:
            # Reading an unbound name is the user's bug; assume the binding that they meant.
            falls_through = self.function is None or name in self.shared
            earlier = self.enclosing(name) if falls_through else None
            if name != STARS and any(STARS in s.names and name not in s.names for s in states):
                earlier = earlier or UNKNOWN  # The other path's star import may bind it.
            if earlier is None:
                return join((EVERYWHERE, value) for _, value in values) if lost else join(values)
            values += [(state.reach, earlier) for state in states if name not in state.names]
        elif len(values) < len(states) and self.evaluation.launch:
            values += [(state.reach, UNKNOWN) for state in states if name not in state.names]
        elif len(values) == 1:
            return values[0][1].within(values[0][0])
        return self.join_lost(values, lost)


def catches(handled: Iterable[str], exception: str) -> bool:
    raised = _BASES.get(exception) or getattr(builtins, exception, Exception)
    ancestors = {exception, *(base.__name__ for base in raised.__mro__)}
    ancestors.add(_PARENTS.get(exception, exception))
    if "OSError" in ancestors:
        ancestors |= {"IOError", "EnvironmentError"}
    # A library's own errors are named after their base, as in NVMLError_LibraryNotFound.
    return any(name.partition("_")[0] in ancestors for name in handled)


def callees_in(value: Value) -> list[Function | Class]:
    return [] if value is UNKNOWN else [*value.contents.callees]


def traces(values: Iterable[Value]) -> frozenset[object]:
    """The origins, string literals and definitions that went into the values."""
    contents = [each.contents for each in values if each is not UNKNOWN]
    passed = (closure.frame.passed.values() for each in contents for closure in each.closures)
    return frozenset[object]().union(*(each.traces for each in contents), *passed)
