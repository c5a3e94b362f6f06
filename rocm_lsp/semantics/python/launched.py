"""Calls and imports in one run of a program. See `Launch`."""

import ast
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from rocm_lsp.semantics.domain.events import Argument, Event
from rocm_lsp.semantics.domain.frames import THOROUGH, Evaluation, Frame, Names
from rocm_lsp.semantics.domain.launches import (
    COMPLETE,
    Chosen,
    Entered,
    Executed,
    Launch,
    Loaded,
    When,
    turned_into,
)
from rocm_lsp.semantics.domain.values import (
    HOLE,
    NONE,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Function,
    Imported,
    Instance,
    Unknown,
    Value,
    just,
)
from rocm_lsp.semantics.python import arguments as binding
from rocm_lsp.semantics.python import objects, run_inputs, summaries
from rocm_lsp.syntax.nodes import dotted_name, last_name, parameters_of, walk

MOST_CALLS = 3_000
MOST_OF_ONE = 12
"""Further calls of a function are followed with nothing known of their arguments."""
DEEPEST = 40
_LARGEST_ARGUMENT = 600
_FORESEEN = ("forward", "__getitem__", "__iter__")


def note(frame: Frame, event: Event) -> None:
    if frame.reach & frame.worlds.amd and not frame.is_helper:
        frame.emit(event)


def enter(
    frame: Frame,
    node: ast.AST,
    function: Function,
    given: list[Argument],
    *,
    when: When = When.NOW,
) -> Value:
    definition, launch = function.block.definition, frame.evaluation.launch
    if not (definition and launch and frame.reach & frame.worlds.amd):
        return UNKNOWN
    passed = [each.given for each in given]
    names = binding.bind(function, definition, passed)
    names |= {} if any(each.starred for each in given) else {COMPLETE: NONE}
    found = evaluated(launch, function, names)
    note(frame, Entered(node, function, found, frame.caught(), when))
    if found is None or when is not When.NOW:
        return UNKNOWN
    if found.is_fatal and not (frame.catcher_of("SystemExit") or "yield" in function.block.code):
        frame.end()
    for exception, worlds in found.raised if "yield" not in function.block.code else ():
        # With no handler it goes on, to show the next blockers.
        if (stopped := worlds & frame.reach & ~found.returning) and frame.catcher_of(exception):
            frame.throw(exception, stopped)
            frame.reach &= ~stopped
    places = binding.positions(function, definition, passed)
    for name in found.changes.keys() & places.keys():
        objects.write_back(frame, node, given, places[name], found.changes[name])
    return found.result if found.result.alternatives else UNKNOWN


def note_statement(frame: Frame, node: ast.stmt) -> None:
    note(frame, Executed(node, frame.caught()))


def note_choice(frame: Frame, call: ast.AST, callee: Value) -> None:
    """The machine's choice is none, since some target makes each."""
    known = [(m, a) for m, a in callee.alternatives if not isinstance(a, Unknown | Const)]
    for (mask, one), (other_mask, other) in combinations(known, 2):
        is_same = (
            isinstance(one, Function) and isinstance(other, Function) and one.block is other.block
        )
        if mask & other_mask & frame.reach & frame.worlds.amd and not is_same:
            return note(frame, Chosen(call))
    return None


def pass_on(events: list[Event], handler: ast.ExceptHandler, own: frozenset[str]) -> None:
    """The handler has turned out to give up, so it does not protect these events."""
    raised = (each.exc for each in walk(*handler.body) if isinstance(each, ast.Raise))
    others = {last_name(each.func) for each in raised if isinstance(each, ast.Call)}
    turned = {turned_into(name, other) for name in own for other in others}
    for event in events:
        if isinstance(event, Executed | Entered | Loaded):
            event.caught = event.caught - own | turned


def enter_closure(
    frame: Frame, node: ast.AST, closure: Closure, given: list[Argument] | None
) -> None:
    """Only for where it gets to: its summary tells what it gives. `given` is None for no call."""
    launch, home = frame.evaluation.launch, closure.frame
    if not launch or frame.is_helper or not frame.reach & frame.worlds.amd or not closure.text:
        return
    if closure.node in launch.closures or launch.calls[closure.node] > MOST_OF_ONE:
        return
    names = {parameter.arg: UNKNOWN for parameter, _ in parameters_of(closure.node)}
    passed = [each.given for each in given or ()]
    names |= closure.parameters | binding.bind(closure, closure.node, passed)
    evaluation = Evaluation(frame.worlds, THOROUGH, launch=launch)
    inner = Frame(evaluation, home.module, home.block, frame.reach, home.lookup, home.globals)
    inner.names, inner.function, inner.home = names, closure.node, home
    launch.calls[closure.node] += 1
    launch.closures.add(closure.node)
    try:
        summaries.run_body(inner, closure.node)
        finish_closures(inner)
    finally:
        launch.closures.remove(closure.node)
    evaluation.is_shared = True
    holder, when = Function(home.module, home.block), When.PERHAPS if given is None else When.NOW
    note(frame, Entered(node, holder, evaluation, frame.caught(), when))


def finish_closures(frame: Frame) -> None:
    """Those that were not called here may be, unless nothing has them."""
    evaluation, reach = frame.evaluation, frame.reach
    for closure in evaluation.closures:
        node = closure.node
        is_local = isinstance(node, ast.FunctionDef) and not node.decorator_list
        is_local &= not isinstance(closure.frame.block.tree.parent(node), ast.ClassDef)
        if not closure.calls and (closure.uses or not is_local):
            frame.reach = closure.reach
            enter_closure(frame, node, closure, None)
    evaluation.closures.clear()
    frame.reach = reach


def enter_unseen(frame: Frame, node: ast.AST, function: Function, when: When = When.NOW) -> None:
    """For a call that a library makes, with arguments that are not known."""
    enter(frame, node, function, [Argument(node, UNKNOWN, starred=True)], when=when)


def evaluated(launch: Launch, function: Function, names: Names) -> Evaluation | None:
    module, block = function.module, function.block
    if launch.depth > DEEPEST or launch.calls.total() > MOST_CALLS:
        return None
    names = {name: value for name, value in names.items() if value.size < _LARGEST_ARGUMENT}
    names = {} if launch.calls[block] > MOST_OF_ONE else names

    def compute() -> Evaluation:
        launch.calls[block] += 1
        launch.depth += 1
        try:
            return module.run(block, THOROUGH, names)
        finally:
            launch.depth -= 1

    key = (block, "entered", *names.items())
    if module.project.memo.is_under_way(key):
        return Evaluation(module.project.worlds, THOROUGH)  # The outer call tells it all.
    return module.project.memo.get(key, compute, None)


def foresee(frame: Frame, node: ast.AST, made: Instance) -> None:
    """torch runs a model, and reads a dataset, by ways that cannot all be followed."""
    for method in filter(None, (objects.bound(made, name) for name in _FORESEEN)):
        enter_unseen(frame, node, method, When.LATER)


def call_special(frame: Frame, node: ast.AST, owner: Instance, name: str) -> None:
    if method := objects.bound(owner, name):
        enter_unseen(frame, node, method)


def hand_over(frame: Frame, node: ast.AST, given: list[Argument]) -> None:
    """Code that is out of sight may call the functions and classes that it is given."""
    for argument in given:
        atom = argument.value.only()
        if isinstance(atom, Instance):
            atom = objects.bound(atom, "__call__")
        elif isinstance(atom, Class):
            atom = objects.bound(Instance(atom), "__init__")
        if isinstance(atom, Function):
            enter_unseen(frame, node, atom, When.PERHAPS)


def import_lazily(frame: Frame, node: ast.AST, path: Path, names: Iterable[str]) -> None:
    """A module's `__getattr__` is called for the names that it lacks."""
    project = frame.module.project
    module = project.imported(path)
    replacing = (each for each in module.holding("sys.modules[") if not each.name)
    if any("sys.modules[]" in each.targets.assigned for each in replacing):
        # Its imports for a type checker show what the object in its place will load.
        lines = (line for name in names for line in module.imports_binding(name))
        load(frame, node, filter(None, (project.find(path, e.module, e.level) for e in lines)))
    elif module.may_bind("__getattr__"):
        hook = project.exported(path, "__getattr__").only()
        for name in names:
            if isinstance(hook, Function) and not module.may_bind(name):
                enter(frame, node, hook, [Argument(node, just(Const(name)))])


def load(frame: Frame, node: ast.AST, paths: Iterable[Path]) -> None:
    """A module runs now, since what follows may rest on the options that it declares."""
    launch, project, paths = frame.evaluation.launch, frame.module.project, tuple(paths)
    note(frame, Loaded(node, paths, frame.caught()))
    if not (launch and frame.reach & frame.worlds.amd):
        return
    for path in paths:
        if path not in launch.loaded and "add_argument" in project.text(path):
            launch.loaded.add(path)
            module = project.imported(path)
            for block in module.statements():
                module.evaluate(block)


def registered(frame: Frame, holder: ast.AST, key: Value) -> Value | None:
    """What a decorator has put under this key, in the global that the expression names."""
    first, *rest = dotted_name(holder).split(".")
    is_global = first.isidentifier() and first not in frame.names and len(rest) < 2
    if not (frame.evaluation.launch and is_global) or HOLE in (
        text := run_inputs.known_text(frame, key)
    ):
        return None
    if rest and not isinstance((frame.lookup(first) or UNKNOWN).only(), Imported):
        return None
    found = frame.advisor.registry(last_name(holder)).get(text)
    return just(found) if found else None
