"""What a file takes in by its imports. Most files take in nothing, and are never split."""

from collections.abc import Iterator
from pathlib import Path

from rocm_lsp.semantics.domain.queries import DATA
from rocm_lsp.semantics.domain.values import Class, Imported
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import Exposure, carrying_attributes, of_import, united
from rocm_lsp.syntax.import_lines import STAR, ImportLine
from rocm_lsp.syntax.words import IMPLICIT, attributes_in


def may_have_data(project: Project, path: Path) -> bool:
    return project.is_edited(path) or any(project.header(path)) or bool(intake_of(project, path))


def intake_of(project: Project, path: Path) -> frozenset[str]:
    """The imported names that it uses, and the attributes that it reads, which carry data."""
    if share := project.carriers.shares.get(path):
        return frozenset(share.taken)

    def compute() -> frozenset[str]:
        names, owners, text = set[str](), set[Class | Imported](), project.unedited_text(path)
        for line, bound in _used(project, path, text):
            found = united(of_import(project, path, line, DATA, bound))
            names.update([bound] * (found.direct or bound == STAR))
            owners |= found.owners
        attributes = attributes_in(text) if owners else ()
        whole = Exposure(False, frozenset(owners))
        names.update(carrying_attributes(project, whole, attributes, DATA))
        # Python calls these for the class, whose name is what its users mention.
        if names & IMPLICIT:
            names.update(each.block.name for each in owners if isinstance(each, Class))
        return frozenset(names)

    return project.memo.get((path, "intake"), compute, frozenset[str]())


def _used(project: Project, path: Path, text: str) -> Iterator[tuple[ImportLine, str]]:
    """A package imports hundreds of names only to hand them on."""
    is_package = path.stem == "__init__"
    for line in project.imports(path):
        for _, bound in () if is_package and line.is_for_types else line.names:
            if bound == STAR:
                yield from [(line, bound)] if project.find(path, line.module, line.level) else []
            elif not is_package or text.find(bound, text.find(bound) + 1) > 0:
                yield line, bound
