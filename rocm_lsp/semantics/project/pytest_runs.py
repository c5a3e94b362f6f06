"""The tests that pytest runs on a machine. Their fixtures may skip, or they are not collected."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatch
from os.path import normpath
from pathlib import Path

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import ALL_STORES, THOROUGH
from rocm_lsp.semantics.domain.queries import STOP
from rocm_lsp.semantics.domain.values import Class, Function
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import may_stop
from rocm_lsp.semantics.project.usages import is_test
from rocm_lsp.semantics.python import objects
from rocm_lsp.semantics.python.summaries import general
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import text_in, walk

_HOOKS = ("pytest_collection_modifyitems", "pytest_runtest_setup")
_IGNORED = ("collect_ignore", "collect_ignore_glob")


def collected(project: Project, path: Path) -> Mask:
    ignored: list[Mask] = []
    for conftest in conftests(project, path) if is_test(path) else ():
        inside = path.relative_to(conftest.path.parent)
        names = [each.as_posix() for each in (inside, *inside.parents[:-1])]
        for listed in filter(None, map(conftest.globals(ALL_STORES), _IGNORED)):
            patterns = ((mask, text.rstrip("/")) for mask, text, _ in listed.all_strings())
            ignored += (mask for mask, text in patterns if any(fnmatch(e, text) for e in names))
    worlds, left_out = project.worlds, union(ignored)
    # An entry that NVIDIA may have too is there for another reason.
    return EVERYWHERE if left_out & worlds.nvidia else ~left_out


def collected_for(
    project: Project, folder: Path, words: list[str]
) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """The files that a command of pytest runs, each with the names that pick from it."""
    files = sorted(each for each in project.index.files() if each.suffix == ".py")
    named = (word.partition("[")[0].split("::") for word in words)
    places = [(Path(normpath(folder / place)), tuple(picked)) for place, *picked in named if place]
    places = [each for each in places if any(path.is_relative_to(each[0]) for path in files)]
    for place, picked in places or [(folder, ())]:
        for path in files:
            is_found = path == place or (path.is_relative_to(place) and is_test(path))
            if (
                is_found
                and path.stem != "conftest"
                and collected(project, path) & project.worlds.amd
            ):
                yield path, picked


def past_pytest(module: Module, test: Block) -> Mask:
    if not (is_test(module.path) and test.name.startswith("test")):
        return EVERYWHERE
    reach = _past_hooks(module, test)
    for each in objects.ancestry(Class(module, test.owner))[1:] if test.owner else ():
        reach &= each.module.evaluate(each.block).exit  # A base's marks hold for its heirs.
    for fixture in _fixtures(module, test):
        if may_stop(fixture.module, fixture.block):
            reach &= general(fixture.unbound(), STOP).going_on
    return reach if reach & module.project.worlds.nvidia else EVERYWHERE


def run_by_pytest(module: Module, picked: tuple[str, ...]) -> Iterator[Function]:
    """The tests of the file that the target does not skip, each after its fixtures."""
    for block in module.document.walk():
        names = (block.owner.name, block.name) if block.owner else (block.name,)
        if block.name.startswith("test") and names[: len(picked)] == picked and block.definition:
            if module.entry(block) & past_pytest(module, block) & module.project.worlds.amd:
                yield from reversed([*_fixtures(module, block)])
                yield Function(module, block)


def _past_hooks(module: Module, test: Block) -> Mask:
    """A `conftest.py` may skip the tests that have some marker."""
    homes = conftests(module.project, module.path)
    hooks = [(home, b) for home in homes for name in _HOOKS for b in home.binders(name)]
    skipped = [each for hook in hooks for each in _skipped_markers(*hook)]
    if not skipped:
        return EVERYWHERE
    marked = [test, *filter(None, [test.owner]), *module.binders("pytestmark")]
    for each in marked:
        module.depend_on(each)
    names = {name for each in marked for name in each.words.attributes}
    return ~union(worlds for marker, worlds in skipped if marker in names)


def _skipped_markers(module: Module, hook: Block) -> Iterator[tuple[str, Mask]]:
    """The strings in the tests around each skip that only the target gets to."""
    worlds = module.project.worlds
    for event in module.evaluate(hook, THOROUGH).events:
        is_skip = isinstance(event, Call) and event.callee in ("pytest.skip", ".add_marker")
        if is_skip and event.reach & worlds.amd and not event.reach & worlds.nvidia:
            tests = (e.test for e in hook.tree.ancestors(event.node) if isinstance(e, ast.If))
            texts = filter(None, map(text_in, walk(*tests)))
            yield from ((text, event.reach & worlds.amd) for text in texts)


def _fixtures(module: Module, test: Block) -> Iterator[Function]:
    homes = [module, *conftests(module.project, module.path)]
    automatic = (each.name for home in homes for each in home.containing("autouse=True"))
    names = [*sorted(test.parameters), *filter(None, automatic)]
    for name in (each for index, each in enumerate(names) if each not in names[:index]):
        if fixture := _fixture(homes, name):
            names += sorted(fixture.block.parameters)
            yield fixture


def _fixture(homes: list[Module], name: str) -> Function | None:
    for home in (each for each in homes if each.may_bind(name)):
        if isinstance(found := home.project.exported(home.path, name).only(), Function):
            found.module.depend_on(found.block)
            return found if "fixture" in found.block.code.partition("def ")[0] else None
    return None


def conftests(project: Project, path: Path) -> Iterator[Module]:
    """The nearest first."""
    for folder in (each for each in path.parents if each.is_relative_to(project.index.top)):
        if (conftest := folder / "conftest.py") != path and project.exists(conftest):
            yield project.imported(conftest)
