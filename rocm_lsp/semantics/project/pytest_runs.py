"""The tests that pytest runs on a machine. Their fixtures may skip, or they are not collected."""

from collections.abc import Iterator
from fnmatch import fnmatch
from os.path import normpath
from pathlib import Path

from rocm_lsp.semantics.domain.frames import ALL_STORES
from rocm_lsp.semantics.domain.queries import STOP
from rocm_lsp.semantics.domain.values import Function
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import may_stop
from rocm_lsp.semantics.project.usages import is_test
from rocm_lsp.semantics.python.summaries import general
from rocm_lsp.syntax.blocks import Block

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


def past_fixtures(module: Module, test: Block) -> Mask:
    if not (is_test(module.path) and test.name.startswith("test")):
        return EVERYWHERE
    reach = EVERYWHERE
    for fixture in _fixtures(module, test):
        if may_stop(fixture.module, fixture.block):
            reach &= general(fixture.unbound(), STOP).going_on
    return reach if reach & module.project.worlds.nvidia else EVERYWHERE


def run_by_pytest(module: Module, picked: tuple[str, ...]) -> Iterator[Function]:
    """The tests of the file that the target does not skip, each after its fixtures."""
    for block in module.document.walk():
        names = (block.owner.name, block.name) if block.owner else (block.name,)
        if block.name.startswith("test") and names[: len(picked)] == picked and block.definition:
            if module.entry(block) & past_fixtures(module, block) & module.project.worlds.amd:
                yield from reversed([*_fixtures(module, block)])
                yield Function(module, block)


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
