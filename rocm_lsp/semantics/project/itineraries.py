"""What one evaluation adds to a trace, whichever way led to it."""

import ast
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.semantics.domain.events import Call, Event, Failure
from rocm_lsp.semantics.domain.frames import Evaluation
from rocm_lsp.semantics.domain.launches import (
    Entered,
    Executed,
    Exported,
    Helped,
    Loaded,
    Looked,
    Spawned,
    Undecided,
)
from rocm_lsp.semantics.domain.values import HOLE, Atom, Const, Function, Imported, Unknown
from rocm_lsp.semantics.project.decorated_commands import may_run_command, uses_command_library
from rocm_lsp.semantics.project.doubts import Doubts
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import walk
from rocm_lsp.text.patterns import regex

_DYNAMIC = regex(r"pickle|Pickle|instantiate|\bexec$|^runpy")


class Line(NamedTuple):
    path: Path
    row: int
    """From 0."""


class Arm(NamedTuple):
    """Of a test that could not be decided, or of a handler."""

    line: Line
    is_body: bool
    is_only: bool
    """The other arm raises."""


class Stop(NamedTuple):
    event: Event
    line: Line
    arms: tuple[Arm, ...]
    """Those on the way to it, in order."""


class Itinerary(Struct):
    stops: list[Stop] = field(default_factory=list)
    unresolved: set[str] = field(default_factory=set)
    """The methods that are called on objects of no known class, and the functions handed out."""
    failed: set[Line] = field(default_factory=set)
    """The imports that fail, with or without a handler."""
    is_dynamic: bool = False
    """Whether it unpickles, or finds code by a computed name, and so may call anything."""
    by_name: dict[Line, Path] = field(default_factory=dict)
    """Where an unknown name chooses code, with the folder that this is likely to be in."""
    handed: Line | None = None
    """Where a function is handed to other code."""


def itinerary_of(
    module: Module,
    block: Block,
    evaluation: Evaluation,
    rows: Collection[int],
    callees: Collection[str],
) -> Itinerary:
    """It stops at statements on these rows and at calls of these functions, besides all else."""
    amd, first, found = evaluation.worlds.amd, module.document.row(block), Itinerary()
    events = [each for each in evaluation.events if each.reach & amd]
    doubts, callees_at = Doubts(block, events), dict[ast.AST, Function]()
    has_commands = uses_command_library(module)
    is_watched = any(0 <= row - first <= block.text.count("\n") for row in rows)

    def line(node: ast.AST) -> Line:
        return Line(module.path, first + block.tree.range(node)[0][0])

    def stop(event: Event, at: Line | None = None) -> None:
        arms = [Arm(line(test), *side) for test, *side in doubts.before(event.node)]
        if isinstance(event, Entered) and event.node in doubts.choices:
            first_callee = callees_at.setdefault(event.node, event.callee)
            arms.append(Arm(line(event.node), first_callee is event.callee, False))
        found.stops.append(Stop(event, at or line(event.node), tuple(arms)))

    if is_watched and (definition := block.definition):
        # What is wrong with a kernel's decorators shows when it is called.
        header = range(first, first + block.tree.range(definition.body[0])[0][0])
        for row in filter(rows.__contains__, header):
            found.stops.append(Stop(Executed(definition), Line(module.path, row), ()))
    for event in events:
        match event:
            case Executed(node=node) if is_watched:
                start, end = _own_rows(block, node)
                for row in filter(rows.__contains__, range(first + start, first + end + 1)):
                    stop(event, Line(module.path, row))
            case Undecided(is_lost=True) | Loaded() | Entered() | Helped() | Spawned():
                stop(event)
            case Exported() | Looked():
                stop(event)
            case Failure(cause=Entry(kind=Kind.MODULE)) if is_watched:
                found.failed.add(line(event.node))
            case Call(node=ast.Call() as call) if not event.in_helper:
                if event.callee in callees or (has_commands and may_run_command(module, call)):
                    stop(event)
                if event.target is None and event.callee != ".__init__":
                    found.unresolved.add(event.callee.rpartition(".")[2])
                    found.is_dynamic |= bool(_DYNAMIC.search(event.callee)) or _picks_by_name(event)
                if searched := _searched_by_name(module, event):
                    found.by_name[line(call)], found.is_dynamic = searched, True
    if "](" in block.code:
        entered = {each.node for each in events if isinstance(each, Entered)}
        found.is_dynamic |= any(map(_is_looked_up, set(walk(*block.tree.statements)) - entered))
    for name, references in evaluation.references.items():
        if any(each.reach & amd and each.arguments is None for each in references):
            found.unresolved.add(name)
            if isinstance(references[0].target, Function):
                found.handed = line(references[0].node)
    return found


def _searched_by_name(module: Module, call: Call) -> Path | None:
    project, home = module.project, module.path.parent
    match call.callee, [each.value.only() for each in call.arguments]:
        case "getattr", [Imported(path=path, name=label), name, *_] if not _is_known(name):
            found = next(iter(project.submodules(path, [label])), None) if label else path
            return found.parent if found and found.stem == "__init__" else None
        case "importlib.import_module" | "__import__", [name, *_] if not _is_known(name):
            start = str(name.value).partition(HOLE)[0] if isinstance(name, Const) else ""
            if packages := [*filter(None, start.split(".")[:-1])]:
                bases = (e for e in (home, *home.parents) if e.is_relative_to(project.root))
                folders = (each.joinpath(*packages) for each in bases)
                return next(filter(project.entries, folders), None)
            return home if project.exists(home / "__init__.py") else project.root
        case "hydra.utils.instantiate", [table, *_]:
            is_read = isinstance(table, Unknown) and "_target_" in dict(table.fields)
            return None if is_read else project.root
    return None


def _picks_by_name(call: Call) -> bool:
    match call.callee, [each.value.only() for each in call.arguments]:
        case ("getattr", [Imported(), name, *_]) | (
            "importlib.import_module" | "__import__",
            [name, *_],
        ):
            return not _is_known(name)
    return False


def _is_known(name: Atom | None) -> bool:
    return isinstance(name, Const) and HOLE not in str(name.value)


def _own_rows(block: Block, statement: ast.AST) -> tuple[int, int]:
    """Less those of its body."""
    (start, _), (end, _) = block.tree.range(statement)
    inner = getattr(statement, "body", None)
    return start, max(block.tree.range(inner[0])[0][0] - 1, start) if inner else end


def _is_looked_up(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)
