"""Spreads relevance forwards from the seeds of a whole tree, with a worklist."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick

from rocm_lsp.semantics.domain.queries import DATA
from rocm_lsp.semantics.domain.taint import may_give_data
from rocm_lsp.semantics.domain.values import Class
from rocm_lsp.semantics.index.search import has_word
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import of_global, of_member
from rocm_lsp.semantics.project.usages import is_quoted
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR
from rocm_lsp.syntax.words import IMPLICIT

_Place = tuple[Module, Block]
Step = Callable[[], None]


def spread(project: Project, files: list[Path], in_time: Callable[[Step], None]) -> None:
    """Fills in the project's `carriers`. `in_time` runs each step that evaluates."""
    carriers = project.carriers
    carriers.files = frozenset(files)
    seeded = (project.imported(path) for path in files if any(project.header(path)))
    places = [(m, block) for m in seeded for block in m.document.walk() if _is_source(m, block)]
    known = set[tuple[str, Path | None]]()
    while places:
        for module, block in places:
            for key in (*block.binds, *block.stores):
                carriers.suspect(module.path, key.lstrip("."))
        found = set[tuple[str, Path | None]]()
        for place in places:
            in_time(partial(_note_carried, *place, known, found))
        found -= known
        known |= found
        carriers.add_attributes(name for name, home in found if home is None)
        places = list(_mentioning(project, files, found)) if found else []


def with_imports(project: Project, files: list[Path]) -> list[Path]:
    """These, and all of the repository's that they lead to."""
    found = dict.fromkeys(pending := list(files))
    for path in pending:
        for each in imported_by(project, path):
            if each not in found:
                found[each] = None
                pending.append(each)
    return pending


def imported_by(project: Project, path: Path) -> Iterator[Path]:
    for line in project.imports(path):
        source = project.find(path, line.module, line.level)
        below = (project.submodule(path, line, source, name) for name, _ in line.names if name)
        yield from filter(None, (source, *below))


def _note_carried(
    module: Module,
    block: Block,
    known: set[tuple[str, Path | None]],
    found: set[tuple[str, Path | None]],
) -> None:
    """A global comes with its file, and an attribute with none."""
    owner = Class(module, block.owner) if block.owner else None
    inside = (e for e in block.imports if module.find(e.module, e.level))
    taken = {
        to: label for line in inside for label, to in line.names if to not in block.words.names
    }
    names = {name for name, _ in known} if taken else set()
    for key in sorted({*block.binds, *block.stores}) if block.kind is not BlockKind.CLASS else ():
        name = key.lstrip(".")
        if name in taken and taken[name] not in names:
            continue
        if owner and (key[0] == "." or key in block.binds):
            if of_member(owner, name, DATA).direct:
                found.add((name, None))
                found.update([(owner.block.name, module.path)] * (name in IMPLICIT))
        elif (
            name != STAR
            and (name, module.path) not in known
            and of_global(module, name, DATA)[0].direct
        ):
            found.add((name, module.path))


def _mentioning(
    project: Project, files: list[Path], found: set[tuple[str, Path | None]]
) -> Iterator[_Place]:
    names = sorted({name for name, _ in found} - IMPLICIT)
    searcher = BytesAhoCorasick([name.encode() for name in names])
    for path in files:
        text = project.text(path)
        hits = searcher.find_matches_as_indexes(text.encode(errors="replace"), overlapping=True)
        seen = (names[index] for index in sorted({index for index, _, _ in hits}))
        if here := [name for name in seen if _may_mean(project, path, name, found)]:
            project.carriers.present.setdefault(path, set()).update(here)
            module = project.imported(path)
            blocks = (b for name in here for b in module.holding(name) if b.mentions(name))
            yield from ((module, block) for block in dict.fromkeys(blocks))


def _may_mean(project: Project, path: Path, name: str, found: set[tuple[str, Path | None]]) -> bool:
    text = project.text(path)
    if (name, path) in found or re.search(rf"\.{re.escape(name)}\b", text):
        return True
    if (name, None) in found:
        return is_quoted(text, name) and "getattr" in text
    return has_word(text, name) and any(
        line.level or project.find(path, line.module, 0)
        for line in project.imports(path)
        if any(label in (name, STAR) for label, _ in line.names)
    )


def _is_source(module: Module, block: Block) -> bool:
    """A global may also be set to whatever a function is passed."""
    if "global " in block.code and any(
        block.stores_parameter(k) for k in block.stores if k[0] != "."
    ):
        return True
    return module.has_gpu_word(block) and may_give_data(block.text, block.code)
