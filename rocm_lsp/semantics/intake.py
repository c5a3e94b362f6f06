"""What a file takes in by its imports. Most files take in nothing, and are never split."""

from collections.abc import Iterator
from pathlib import Path

from rocm_lsp.semantics.project import Project
from rocm_lsp.semantics.queries import DATA
from rocm_lsp.semantics.relevance import Exposure, carrying_attributes, of_import, united
from rocm_lsp.semantics.values import Class, Imported
from rocm_lsp.syntax.import_lines import STAR, ImportLine
from rocm_lsp.syntax.words import IMPLICIT, attributes_in


def may_have_data(project: Project, path: Path) -> bool:
    header = project.header(path)
    is_seeded = header.has_gpu_word or header.sets_globals or project.is_edited(path)
    return is_seeded or bool(intake_of(project, path))


def intake_of(project: Project, path: Path) -> frozenset[str]:
    """The imported names that it uses, and the attributes that it reads, which carry data."""
    if path in project.carriers.files:
        return frozenset(project.carriers.present.get(path, ()))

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
    for line in project.header(path).imports:
        if line.is_for_types and path.stem == "__init__":
            continue
        source = project.find(path, line.module, line.level)
        for label, bound in line.names:
            if bound == STAR:
                yield from [(line, bound)] if source else []
            elif path.stem != "__init__" or text.find(bound, text.find(bound) + 1) > 0:
                if (
                    source is None
                    or _hands_on(project, source, label)
                    or _may_give(project, source)
                ):
                    yield line, bound


def _hands_on(project: Project, path: Path, name: str) -> bool:
    """With no name, whether it has any import that its importer can read as an attribute."""
    lines = project.header(path).imports
    if path.stem == "__init__" or not name:
        return path.stem == "__init__" or bool(lines)
    return any(bound in (name, STAR) for line in lines for _, bound in line.names)


def _may_give(project: Project, path: Path) -> bool:
    """Whether it may have data for its importers, or make an object that has some."""

    def compute() -> bool:
        if may_have_data(project, path):
            return True
        text = project.text(path)
        made = (
            project.find(path, line.module, line.level)
            for line in project.header(path).imports
            if any(f"return {bound}" in text for _, bound in line.names)
        )
        return any(each and _may_give(project, each) for each in made)

    return project.memo.get((path, "may give"), compute, False)
