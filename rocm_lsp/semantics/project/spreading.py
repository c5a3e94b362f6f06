"""Spreads relevance forwards from the seeds of a whole tree, with a worklist."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from ahocorasick_rs import BytesAhoCorasick

from rocm_lsp.semantics.domain.inputs import Basis
from rocm_lsp.semantics.domain.queries import DATA
from rocm_lsp.semantics.domain.taint import may_give_data
from rocm_lsp.semantics.domain.values import Class
from rocm_lsp.semantics.index.search import has_word
from rocm_lsp.semantics.project.carriers import Carrier, Share
from rocm_lsp.semantics.project.lazy_attributes import HOOK, hook_of
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import heirs, of_export, of_global, of_member
from rocm_lsp.semantics.project.usages import files_with, is_quoted, owners_of
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR, ImportLine
from rocm_lsp.syntax.words import IMPLICIT
from rocm_lsp.text.patterns import regex

MOST_NAMESAKES = 50
"""Files with an attribute's name. With more, it is followed only in those that name its class."""

_QUOTED_NAME = regex(r"""["'](\w+)["']""")
_Place = tuple[Module, Block]
Step = Callable[[], None]
T = TypeVar("T")


def spread(
    project: Project,
    files: list[Path],
    in_time: Callable[[Step], None],
    known: set[Carrier] | None = None,
) -> dict[Path, Basis]:
    """Works out these files' shares in the project's `carriers`, and gives what each rests on.

    `in_time` runs each step that evaluates. If some carriers are `known` to be all that there are,
    no others are followed.
    """
    carriers, inputs = project.carriers, project.inputs
    carriers.shares |= {path: Share() for path in files}
    bases = dict.fromkeys(files, 0)

    def for_file(path: Path, work: Callable[[], T]) -> T:
        with inputs.recording() as read:
            result = work()
        bases[path] |= read.basis
        return result

    def mentioning(fresh: Collection[Carrier]) -> list[_Place]:
        find = _Mentioned(project, fresh).places
        return [each for path in files if fresh for each in for_file(path, partial(find, path))]

    places = [each for path in files for each in for_file(path, partial(_seeds, project, path))]
    places += mentioning(followed := set(known or ()))
    while places:
        for module, block in places:
            for key in (*block.binds, *block.stores):
                carriers.suspect(module.path, key.lstrip("."))
        for module, block in dict.fromkeys(places):
            for_file(module.path, partial(in_time, partial(_note_carried, module, block)))
        fresh = carriers.all() - followed if known is None else set()
        followed |= fresh
        places = mentioning(fresh)
    return bases


def with_imports(project: Project, files: list[Path]) -> list[Path]:
    """These, and all of the repository's that they lead to."""
    found = dict.fromkeys(pending := list(files))
    for path in pending:
        for each in imported_by(project, path):
            if each not in found:
                found[each] = None
                pending.append(each)
    return pending


def imported_by(
    project: Project, path: Path, lines: Iterable[ImportLine] | None = None
) -> Iterator[Path]:
    for line in project.imports(path) if lines is None else lines:
        source = project.find(path, line.module, line.level)
        below = (project.submodule(path, line, source, name) for name, _ in line.names if name)
        yield from filter(None, (source, *below))


def _seeds(project: Project, path: Path) -> list[_Place]:
    if not any(project.header(path)):
        return []
    module = project.imported(path)
    return [(module, block) for block in module.document.walk() if _is_source(module, block)]


def _note_carried(module: Module, block: Block) -> None:
    owner = Class(module, block.owner) if block.owner else None
    share, home = module.project.carriers.shares[module.path], str(module.path)
    inside = (e for e in block.imports if module.find(e.module, e.level))
    handed_on = {
        to: label for line in inside for label, to in line.names if to not in block.words.names
    }
    for key in sorted({*block.binds, *block.stores}) if block.kind is not BlockKind.CLASS else ():
        name = key.lstrip(".")
        if name in handed_on and handed_on[name] not in share.taken:
            continue
        if owner and (key[0] == "." or key in block.binds):
            if of_member(owner, name, DATA).direct:
                share.carriers.add(_attribute(owner, name))
                share.carriers.update(_attribute(owner, each) for each in heirs(owner, name))
        elif name != STAR and Carrier(name, home) not in share.carriers:
            if of_global(module, name, DATA)[0].direct:
                share.carriers.add(Carrier(name, home))
    for name in _QUOTED_NAME.findall(block.text) if not owner and hook_of(module) else ():
        if of_export(module.project, module.path, name, DATA).direct:
            share.carriers.add(Carrier(name, home))


def _attribute(owner: Class, name: str) -> Carrier:
    path = owner.module.path
    if name in IMPLICIT:  # Python calls these for the class, whose name is what its users mention.
        return Carrier(owner.block.name, str(path))
    is_common = len(files_with(owner.module, name)) > MOST_NAMESAKES
    return Carrier(name, owner=owner.block.name * is_common)


class _Mentioned:
    """Finds the blocks that may mean one of some carriers."""

    def __init__(self, project: Project, carriers: Collection[Carrier]) -> None:
        self._project, self._by_name = project, defaultdict[str, list[Carrier]](list)
        for each in carriers:
            self._by_name[each.name].append(each)
        self._names = sorted(self._by_name)
        self._searcher = BytesAhoCorasick([name.encode() for name in self._names])

    def places(self, path: Path) -> list[_Place]:
        project, text = self._project, self._project.text(path)
        data = text.encode(errors="replace")
        hits = {
            index for index, _, _ in self._searcher.find_matches_as_indexes(data, overlapping=True)
        }
        seen = [name for name in map(self._names.__getitem__, sorted(hits)) if has_word(text, name)]
        attributes = [name for name in seen if _may_read(text, name, self._by_name[name])]
        here = [n for n in seen if n in attributes or _may_mean(project, path, n, self._by_name[n])]
        if not here:
            return []
        project.carriers.shares[path].taken.update(here)
        project.carriers.add_attributes(path, attributes)
        module = project.imported(path)
        blocks = (b for name in here for b in module.holding(name) if b.mentions(name))
        return [(module, block) for block in dict.fromkeys(blocks)]


def _may_read(text: str, name: str, carriers: list[Carrier]) -> bool:
    if not any(not each.home and each.owner in text for each in carriers):
        return False
    return bool(owners_of(text, name)) or ("getattr" in text and is_quoted(text, name))


def _may_mean(project: Project, path: Path, name: str, carriers: list[Carrier]) -> bool:
    """A global is meant only where an import leads to a file in which it carries data."""
    homes, text = {each.home for each in carriers if each.home}, project.text(path)
    if not homes or str(path) in homes:
        return bool(homes)
    owners = owners_of(text, name)
    for line in project.imports(path):
        for label, alias in line.names:
            if label in (name, STAR):
                source = project.find(path, line.module, line.level)
                if source and (str(source) in homes or _may_hand_on(project.text(source))):
                    return True
            elif alias in owners:
                # What is imported may be a module, or hold one.
                source = project.find(path, line.module, line.level)
                if source or (label and project.submodule(path, line, None, label)):
                    return True
    return False


def _may_hand_on(text: str) -> bool:
    return "import *" in text or HOOK in text


def _is_source(module: Module, block: Block) -> bool:
    """A global may also be set to whatever a function is passed."""
    if "global " in block.code and any(
        block.stores_parameter(k) for k in block.stores if k[0] != "."
    ):
        return True
    return module.has_gpu_word(block) and may_give_data(block.text, block.code)
