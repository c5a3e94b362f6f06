"""Chooses the blocks in which a finding can arise, so that the rest are never parsed."""

from functools import cache
from pathlib import Path

from rocm_lsp.knowledge.topics import TRITON_DROPS
from rocm_lsp.knowledge.words import has_gpu_word
from rocm_lsp.semantics.domain.queries import DATA
from rocm_lsp.semantics.domain.values import Class
from rocm_lsp.semantics.domain.worlds import Worlds
from rocm_lsp.semantics.project.intake import intake_of, may_have_data
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import (
    heirs,
    is_decided,
    is_relevant,
    of_global,
    of_member,
)
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR
from rocm_lsp.syntax.words import IMPLICIT

_MISSING_ON_WINDOWS = "distributed"
_ON_GPU = ('"cuda', "'cuda")
"""A yes or a no from elsewhere can be at fault too, where it sends the target to the CPU."""


def may_matter(project: Project, path: Path) -> bool:
    words = (*_words_of_target(project.worlds), "autotune(")
    return project.has_any(path, words) or may_have_data(project, path)


@cache
def _words_of_target(worlds: Worlds) -> list[str]:
    """Everyday words, which matter only on a platform or a GPU that the project has chosen."""
    words = [_MISSING_ON_WINDOWS] * ("windows" in worlds.platforms)
    for gpu in worlds.gpus if worlds.are_chosen else ():
        words += ["jit", "compile"] * (gpu.family in TRITON_DROPS[1])
        words += ["scaled_dot_product_attention"] * (gpu.fused_attention == "experimental")
    return list(dict.fromkeys(words))


def blocks_to_check(module: Module) -> list[Block]:
    """Spreads from the seeds, and from what is imported, by the names that carry data."""
    everything = module.document.walk()
    words = _names_for(module, _words_of_target(module.project.worlds))
    pending = [
        *filter(module.has_gpu_word, everything),
        *_mentioning(module, set(words)),
        *(b for b in module.holding("autotune(") if "autotune(" in b.code and "dot(" in b.code),
    ]
    chosen = set(pending)
    pending += (b for b in module.holding("cuda") if b not in chosen and _may_give_up(module, b))
    edited = sorted(module.edited - chosen, key=lambda block: block.start)
    pending += (block for block in edited if is_relevant(module, block, DATA))
    chosen, seen = set(pending), set[str]()
    names = _from_elsewhere(module)
    while names or pending:
        names = names.union(*(_carried_by(module, block) for block in pending)) - seen
        seen |= names
        candidates = everything if STAR in names else _mentioning(module, names)
        pending = [b for b in candidates if b not in chosen and is_relevant(module, b, DATA)]
        chosen.update(pending)
        names = set()
    return [block for block in everything if block in chosen]


def _mentioning(module: Module, names: set[str]) -> list[Block]:
    found = (
        block for name in sorted(names) for block in module.holding(name) if block.mentions(name)
    )
    return list(dict.fromkeys(found))


def _may_give_up(module: Module, block: Block) -> bool:
    if "if " not in block.code:
        return False
    return any(is_decided(module, block, word) for word in _ON_GPU if word in block.text)


def _from_elsewhere(module: Module) -> set[str]:
    """The names that bring data into the file, and the globals that callers set."""
    project, path = module.project, module.path

    def compute() -> frozenset[str]:
        names = set(intake_of(project, path))
        for line in project.imports(path):
            for label, to in () if line.level or module.find(line.module) else line.names:
                if to == STAR or has_gpu_word(f"{line.module}.{label}"):
                    names.add(to)
        for setter in module.holding("global "):
            names.update(
                k
                for k in module.stores_of(setter)
                if k[0] != "." and of_global(module, k, DATA)[0].direct
            )
        return frozenset(names)

    return set(project.memo.get((module, "from elsewhere"), compute, frozenset[str]()))


def _carried_by(module: Module, block: Block) -> frozenset[str]:
    """The names through which other blocks may get data from this one."""

    def compute() -> frozenset[str]:
        module.depend_on(block)
        owner = Class(module, block.owner) if block.owner else None
        names, imported = set[str](), {to for line in block.imports for _, to in line.names}
        for key in sorted(
            {*block.binds, *block.stores} if block.kind is not BlockKind.CLASS else ()
        ):
            name = key.lstrip(".")
            if name in imported:
                continue
            is_member = owner and (key[0] == "." or key in block.binds)
            # A name that nothing else has need not be looked into.
            takers = _given_self(module, owner) if owner and is_member else []
            if name not in IMPLICIT and module.holding(name) == [block] and not takers:
                continue
            found = (
                of_member(owner, name, DATA)
                if owner and is_member
                else of_global(module, name, DATA)[0]
            )
            if owner and is_member and found.direct:
                names.update(heirs(owner, name), takers)
            if found.direct or (
                not block.name and name in module.evaluate(block).names and not block.imports
            ):
                names.add(owner.block.name if owner and name in IMPLICIT else name)
        return frozenset(names)

    return module.project.memo.get((block, "carried"), compute, frozenset[str]())


def _given_self(module: Module, owner: Class) -> list[str]:
    """The functions that a class hands its objects to, and that may read any attribute."""

    def compute() -> list[str]:
        module.depend_on_structure()
        named = (name for each in owner.block.children for name in module.trait(each, _takers))
        return sorted(filter(module.may_bind, set(named)))

    return module.project.memo.get((owner.block, "given self"), compute, list[str]())


def _takers(method: Block) -> list[str]:
    return method.given_self


def _names_for(module: Module, words: list[str]) -> list[str]:
    """The words, and the names that the file imports by way of one."""
    lines = module.project.imports(module.path) if words else ()
    imported = ((f"{line.module}.{name}", to) for line in lines for name, to in line.names)
    return [*words, *(to for name, to in imported if any(word in name for word in words))]
