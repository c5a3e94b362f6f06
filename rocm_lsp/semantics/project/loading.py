"""Whether a module can be loaded: it, or one that it imports, may raise or lack a package."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.semantics.domain.events import Call, Failure, Test
from rocm_lsp.semantics.domain.facts import module_entry
from rocm_lsp.semantics.domain.frames import Evaluation
from rocm_lsp.semantics.domain.values import Site
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask
from rocm_lsp.semantics.models.processes import LOADERS
from rocm_lsp.semantics.project import relevance
from rocm_lsp.syntax.binders import may_exit
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import ImportLine
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project

_LOADED = (Kind.MODULE, Kind.LIBRARY)
_LOADER_NAMES = [each.rpartition(".")[2] for each in LOADERS]
_BRANCHING = (ast.If, ast.IfExp, ast.For, ast.While, ast.Match, ast.ExceptHandler)
_CALL = regex(r"[\w.]+\(")
_MAY_RAISE = regex(
    r"\n(?:assert\b|[\w.]+\(\)"
    r"|(?:if|el|except)[^\n]*\n(?:[ \t)][^\n]*\n|\n){0,8}?[ \t]+(?:raise|assert)\b)"
)


class Blocker(NamedTuple):
    """It needs a package or a library that the target lacks, with no handler in its own file."""

    site: Site
    entry: Entry
    worlds: Mask

    @property
    def exception(self) -> str:
        return "OSError" if self.entry.kind is Kind.LIBRARY else "ModuleNotFoundError"


class Load(NamedTuple):
    passing: Mask = EVERYWHERE
    """The worlds that no `raise` turns away."""
    blocker: Blocker | None = None
    """The first."""

    def then(self, other: Load) -> Load:
        is_reached = other.blocker and other.blocker.worlds & self.passing
        return Load(
            self.passing & other.passing, self.blocker or (other.blocker if is_reached else None)
        )


_LOADS = Load()


def load_of(project: Project, importer: Path, path: Path) -> Load:
    """What importing the module comes to, less the packages that the importer is in."""
    load = _LOADS
    for each in [*reversed([*_packages_around(project, path)]), path]:
        if each.stem != "__init__" or not importer.is_relative_to(each.parent):
            load = load.then(_own(project, each))
    return load


def passing(module: Module, block: Block) -> Mask:
    """The worlds that the packages around the block, and the imports above it, let through."""
    return _above(module, block).passing


def blocker_of(module: Module, block: Block) -> Blocker | None:
    """What the target fails on before it gets to the block."""
    blocker = _above(module, block).blocker
    if blocker is None or blocker.site.block is block:
        return None
    home = blocker.site.module
    if home is module:
        return (
            blocker
            if block.kind is BlockKind.FUNCTION or blocker.site.block.start < block.start
            else None
        )
    # Of two that import one another, each would wait for the other to be mended.
    return blocker if _above(home, blocker.site.block).blocker in (None, blocker) else None


def _above(module: Module, block: Block) -> Load:
    project, load = module.project, _LOADS
    for package in reversed([*_packages_around(project, module.path)]):
        load = load.then(_own(project, package))
    for statement, each in _statements(module):
        is_later = block.kind is not BlockKind.FUNCTION and statement.start >= block.start
        if not is_later:
            load = load.then(each if statement.start < block.start else Load(blocker=each.blocker))
    return load


def _packages_around(project: Project, path: Path) -> Iterator[Path]:
    while package := project.package_of(path):
        yield (path := package)


def _own(project: Project, path: Path) -> Load:
    def compute() -> Load:
        load, lines = _LOADS, project.imports(path)
        may_fail = _names_lacking(project, lines) or _is_near_loader(project, path)
        if may_fail or _may_raise(project, path):
            loads = [each for _, each in _statements(project.imported(path))]
        else:
            loads = [_of_lines(project, path, (line for line in lines if line.is_plain))]
        for each in loads:
            load = load.then(each)
        return load

    return project.memo.get((path, "load"), compute, _LOADS)


def _may_raise(project: Project, path: Path) -> bool:
    def compute() -> bool:
        return _MAY_RAISE.search(project.text(path)) is not None

    return project.memo.get((path, "may raise"), compute, False)


def _is_near_loader(project: Project, path: Path) -> bool:
    """Whether the file, or one that it imports, may load a shared library."""

    def compute() -> bool:
        sources = (project.find(path, line.module, line.level) for line in project.imports(path))
        return any(_has_loader(project, each) for each in (path, *sources) if each)

    return project.memo.get((path, "near loader"), compute, False)


def _has_loader(project: Project, path: Path) -> bool:
    return project.memo.get((path, "loader"), lambda: _may_load_library(project.text(path)), False)


def _may_load_library(text: str) -> bool:
    return any(each in text for each in _LOADER_NAMES)


def may_lack(project: Project, block: Block) -> bool:
    """It only spares an evaluation."""
    return _may_load_library(block.code) or _names_lacking(project, block.imports)


def _names_lacking(project: Project, lines: Iterable[ImportLine]) -> bool:
    return any(has_no_build(module_entry(name, project.worlds)) for name in _outside_names(lines))


def _outside_names(lines: Iterable[ImportLine]) -> Iterator[str]:
    for line in (each for each in lines if not each.level):
        yield from (f"{line.module}.{name}".rstrip(".") for name, _ in line.names)


def has_no_build(entry: Entry | None) -> bool:
    return entry is not None and entry.kind in _LOADED and entry.verdict is Verdict.BREAKS


def _of_lines(project: Project, importer: Path, lines: Iterable[ImportLine]) -> Load:
    load = _LOADS
    for line in lines:
        path = project.find(importer, line.module, line.level)
        below = (project.submodule(importer, line, path, name) for name, _ in line.names if name)
        for each in filter(None, (path, *below)):
            load = load.then(load_of(project, importer, each))
    return load


def _statements(module: Module) -> list[tuple[Block, Load]]:
    """Those at the top level that something does not get past."""

    def compute() -> list[tuple[Block, Load]]:
        loads = ((block, _of_statement(module, block)) for block in module.statements())
        return [(block, load) for block, load in loads if load != _LOADS]

    return module.project.memo.get((module, "loads"), compute, [])


def _of_statement(module: Module, block: Block) -> Load:
    project, worlds = module.project, module.project.worlds
    lines = block.imports
    load = _of_lines(project, module.path, (line for line in lines if line.is_plain))
    may_load = "(" in block.code and _is_near_loader(project, module.path)
    is_check = (
        module.path.stem != "__main__"
        and _CALL.match(block.code)
        and relevance.may_stop(module, block)
    )
    if not (may_load or may_lack(project, block) or is_check or may_exit(block)):
        return load
    evaluation = module.evaluate(block)
    # One that turns NVIDIA away too is about something else.
    load = load.then(
        Load(evaluation.exit | ~worlds.amd if evaluation.exit & worlds.nvidia else EVERYWHERE)
    )
    return load.then(Load(blocker=_first_blocker(module, block)))


def _first_blocker(module: Module, block: Block) -> Blocker | None:
    """Of a statement or a function's body, or of a helper that it calls for a library."""

    def compute() -> Blocker | None:
        evaluation, project = module.evaluate(block), module.project
        own = (e for e in evaluation.events if e.function is block.definition and not e.in_helper)
        for event in own:
            if isinstance(event, Failure) and event.cause and has_no_build(event.cause):
                if not event.handler and _is_certain(block, evaluation, event):
                    return Blocker(Site.of(module, block, event.node), event.cause, event.reach)
            elif isinstance(event, Call) and (callee := event.target) and not event.caught:
                is_sure = event.reach & project.worlds.amd and not _is_in_arm(block, event.node)
                if is_sure and _is_near_loader(project, callee.module.path):
                    found = _first_blocker(callee.module, callee.block)
                    if found and found.entry.kind is Kind.LIBRARY:
                        return found
        return None

    return module.project.memo.get((block, "blocker"), compute, None)


def _is_in_arm(block: Block, node: ast.AST) -> bool:
    return any(isinstance(each, _BRANCHING) for each in block.tree.ancestors(node))


def _is_certain(block: Block, evaluation: Evaluation, failure: Failure) -> bool:
    """Whether no condition around it lets the worlds that fail take an arm that loads."""
    tests = (event for event in evaluation.events if isinstance(event, Test))
    decided = {test.owner for test in tests if not test.true & test.false & failure.reach}
    lacking = (e for e in evaluation.events if isinstance(e, Failure) and has_no_build(e.cause))
    failing = {
        block.tree.parent(each.node) if isinstance(each.node, ast.alias) else each.node
        for each in lacking
        if not (each.handler or failure.reach & ~each.reach)
    }

    def fails(node: ast.AST) -> bool:
        arms = (node.body, node.orelse) if isinstance(node, ast.If) else ()
        return all(any(map(fails, arm)) for arm in arms) if arms else node in failing

    around = block.tree.ancestors(failure.node)
    return all(node in decided or fails(node) for node in around if isinstance(node, _BRANCHING))
