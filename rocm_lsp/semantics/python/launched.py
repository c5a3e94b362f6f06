"""Calls and imports in one run of a program. See `Launch`."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from rocm_lsp.semantics.domain.events import Argument, Event
from rocm_lsp.semantics.domain.frames import THOROUGH, Evaluation, Frame, Names
from rocm_lsp.semantics.domain.launches import COMPLETE, Entered, Launch, Loaded
from rocm_lsp.semantics.domain.values import (
    HOLE,
    NONE,
    UNKNOWN,
    Const,
    Function,
    Instance,
    Value,
    just,
    sequence,
)
from rocm_lsp.semantics.python import arguments as binding
from rocm_lsp.semantics.python import objects

MOST_CALLS = 3_000
MOST_OF_ONE = 12
"""Further calls of a function are followed with nothing known of their arguments."""
DEEPEST = 40
_LARGEST_ARGUMENT = 600


def note(frame: Frame, event: Event) -> None:
    if frame.reach & frame.worlds.amd and not frame.is_helper:
        frame.emit(event)


def enter(
    frame: Frame,
    node: ast.AST,
    function: Function,
    given: list[Argument],
    *,
    is_later: bool = False,
) -> Value:
    definition, launch = function.block.definition, frame.evaluation.launch
    if not (definition and launch and frame.reach & frame.worlds.amd):
        return UNKNOWN
    passed = [each.given for each in given]
    names = binding.bind(function, definition, passed)
    names |= {} if any(each.starred for each in given) else {COMPLETE: NONE}
    found = evaluated(launch, function, names)
    note(frame, Entered(node, function, found, frame.caught(), is_later))
    if found is None or is_later:
        return UNKNOWN
    places = binding.positions(function, definition, passed)
    for name in found.changes.keys() & places.keys():
        objects.write_back(frame, node, given, places[name], found.changes[name])
    is_plain = "yield" not in function.block.words.all and found.result.alternatives
    return found.result if is_plain else UNKNOWN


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
    if module.project.memo.is_open(key):
        return Evaluation(module.project.worlds, THOROUGH)  # The outer call tells it all.
    return module.project.memo.get(key, compute, None)


def foresee(frame: Frame, node: ast.AST, made: Instance) -> None:
    """torch calls a model's `forward` by ways that cannot all be followed."""
    if forward := objects.method(made.of, "forward"):
        bound = Function(forward.module, forward.block, made)
        enter(frame, node, bound, [Argument(node, UNKNOWN, starred=True)], is_later=True)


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


def module_name(frame: Frame, launch: Launch) -> Value:
    path = frame.module.path
    return just(Const("__main__" if launch.is_main(path) else path.stem))


def command_line(launch: Launch) -> Value:
    program = launch.program
    return sequence(list, map(text_value, (program.path.name, *program.arguments)))


def text_value(text: str) -> Value:
    return UNKNOWN if HOLE in text else just(Const(text))


def variable(frame: Frame, launch: Launch, key: Value, default: Value) -> Value:
    name = atom.value if isinstance(atom := key.only(), Const) else None
    if not isinstance(name, str) or not name.isidentifier():
        return UNKNOWN
    if (text := launch.variable(name)) is not None:
        return text_value(text)
    project = frame.module.project

    def is_set_in_code() -> bool:
        sets_it = rf"""["']{name}["']\]\s*=[^=]|(?:setdefault|putenv)\(\s*["']{name}["']"""
        files = project.mentions.files(name, project.root)
        return any(re.search(sets_it, project.text(path)) for path in files)

    return UNKNOWN if project.memo.get(("sets", name), is_set_in_code, False) else default
