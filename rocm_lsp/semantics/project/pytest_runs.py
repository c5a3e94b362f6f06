"""The tests that pytest keeps a machine from: their fixtures skip, or they are not collected."""

from collections.abc import Iterator
from fnmatch import fnmatch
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
    for conftest in _conftests(project, path) if is_test(path) else ():
        inside = path.relative_to(conftest.path.parent)
        names = [each.as_posix() for each in (inside, *inside.parents[:-1])]
        for listed in filter(None, map(conftest.globals(ALL_STORES), _IGNORED)):
            patterns = ((mask, text.rstrip("/")) for mask, text, _ in listed.all_strings())
            ignored += (mask for mask, text in patterns if any(fnmatch(e, text) for e in names))
    worlds, left_out = project.worlds, union(ignored)
    # An entry that NVIDIA may have too is there for another reason.
    return EVERYWHERE if left_out & worlds.nvidia else ~left_out


def past_fixtures(module: Module, test: Block) -> Mask:
    if not (is_test(module.path) and test.name.startswith("test")):
        return EVERYWHERE
    homes, reach = [module, *_conftests(module.project, module.path)], EVERYWHERE
    automatic = (each.name for home in homes for each in home.containing("autouse=True"))
    names = [*sorted(test.parameters), *filter(None, automatic)]
    for name in (each for index, each in enumerate(names) if each not in names[:index]):
        if fixture := _fixture(homes, name):
            names += sorted(fixture.block.parameters)
            if may_stop(fixture.module, fixture.block):
                reach &= general(fixture.unbound(), STOP).going_on
    return reach if reach & module.project.worlds.nvidia else EVERYWHERE


def _fixture(homes: list[Module], name: str) -> Function | None:
    for home in (each for each in homes if each.may_bind(name)):
        if isinstance(found := home.project.exported(home.path, name).only(), Function):
            found.module.depend_on(found.block)
            return found if "fixture" in found.block.code.partition("def ")[0] else None
    return None


def _conftests(project: Project, path: Path) -> Iterator[Module]:
    """The nearest first."""
    for folder in (each for each in path.parents if each.is_relative_to(project.index.top)):
        if (conftest := folder / "conftest.py") != path and project.exists(conftest):
            yield project.imported(conftest)
