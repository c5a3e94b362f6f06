"""What keeps a machine out of a function, whoever calls it."""

from collections.abc import Iterable

from rocm_lsp.semantics.domain.events import Binding
from rocm_lsp.semantics.domain.frames import NO_STORES
from rocm_lsp.semantics.domain.queries import STOP
from rocm_lsp.semantics.domain.values import Class, Seq
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.pytest_runs import past_pytest
from rocm_lsp.semantics.project.relevance import is_relevant, may_stop, member_names
from rocm_lsp.semantics.project.usages import MOST_NAMESAKES, files_with, may_assign
from rocm_lsp.semantics.python import containers, objects
from rocm_lsp.semantics.python.conditions import refused
from rocm_lsp.semantics.python.decorators import is_vendors_mark
from rocm_lsp.semantics.python.summaries import general
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.text.patterns import regex

SET_UP = ("__init__", "__post_init__", "setUpClass", "setUp", "setup_class", "setup_method")

_MARKS = "pytestmark"
_AVAILABILITY = regex(
    r"_?(?:is_|check_)?(?:available|supported|usable|compatible)(?:_on_\w+)?|can_(?:implement|run)"
)


def admitted(module: Module, block: Block) -> Mask:
    def compute() -> Mask:
        module.depend_on(block)
        worlds = past_marks(module, block) & past_pytest(module, block) & _kept(module, block)
        if block.owner and block.name not in SET_UP and not _AVAILABILITY.fullmatch(block.name):
            of = Class(module, block.owner)
            decorators = block.code.partition("def ")[0]
            if "@staticmethod" not in decorators and "@classmethod" not in decorators:
                worlds &= _past_set_up(of, SET_UP) & _available(of)
            elif block.name == "backward":
                worlds &= _past_set_up(of, ["forward"])
        return worlds

    return module.project.memo.get((block, "admitted"), compute, EVERYWHERE)


def registration(module: Module, block: Block) -> Mask:
    """A function that nothing names is run only where its decorator puts it in a registry."""
    stored = registered(module, block)
    if stored is None or not module.is_unnamed(block):
        return EVERYWHERE
    return stored


def registered(module: Module, block: Block) -> Mask | None:
    """The worlds in which a decorator puts the function away, if it is one that does."""

    def compute() -> Mask | None:
        module.depend_on(block)
        return module.signature(block).registered if block.is_decorated else None

    return module.project.memo.get((block, "registered"), compute, None)


def past_marks(module: Module, block: Block) -> Mask:
    """A module's or class's `pytestmark` is a decorator on each of its tests."""
    if not module.containing(_MARKS):
        return EVERYWHERE
    marks = [module.globals(NO_STORES)(_MARKS)]
    marks += [module.member(block.owner, _MARKS)] if block.owner else []
    skips = any(is_vendors_mark(leaf) for each in marks if each for _, leaf in each.leaves())
    return ~module.project.worlds.amd if skips else EVERYWHERE


def _kept(module: Module, block: Block) -> Mask:
    """A port may put its own function in this one's place, as by `Engine.run = plain`."""
    project, amd = module.project, module.project.worlds.amd
    home = block.owner.name if block.owner else module_name(module.path)
    files = files_with(module, block.name)
    paths = (each for each in files if each.suffix == ".py" and len(files) <= MOST_NAMESAKES)
    # Its own file is asked by the block, so that other edits there disturb nothing.
    others = (e for e in paths if e != module.path and may_assign(project.text(e), block.name))
    for user in (module, *map(project.imported, others)):
        for each in (e for e in user.holding(f".{block.name}") if not e.name):
            user.depend_on(each)
            assigned = (name.split(".")[-2:] for name in each.targets.assigned)
            if [home, block.name] in assigned:
                stores = (e for e in user.evaluate(each).events if isinstance(e, Binding))
                reach = union(e.reach for e in stores if e.name == block.name) & user.entry(each)
                if reach & amd and not reach & project.worlds.nvidia:
                    return ~(reach & amd)
    return EVERYWHERE


def _past_set_up(of: Class, names: Iterable[str]) -> Mask:
    """A machine that the constructor or a test's set-up turns away has no instance."""
    worlds, reach = of.module.project.worlds, EVERYWHERE
    for set_up in filter(None, (objects.method(of, name) for name in names)):
        if may_stop(set_up.module, set_up.block):
            going_on = general(set_up.unbound(), STOP).going_on
            # One that raises on every machine is a stub that subclasses replace.
            reach &= going_on if going_on & worlds.nvidia else EVERYWHERE
    return reach


def _available(of: Class) -> Mask:
    """A backend is not used where its own test says that it is not available."""
    reach = EVERYWHERE
    for name in sorted(filter(_AVAILABILITY.fullmatch, member_names(of))):
        if (test := objects.method(of, name)) and is_relevant(test.module, test.block):
            answer = general(test.unbound(), STOP).result
            if all(isinstance(atom, Seq) for atom in answer.atoms()):  # It comes with a reason.
                answer = containers.part(answer, 0).derived(answer)
            reach &= ~refused(of.module.project.worlds, answer)
    return reach
