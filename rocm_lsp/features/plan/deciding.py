"""What may lead to a line that a run was not seen to get to. It goes by names alone."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.index.search import has_word
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.syntax.blocks import IDENTIFIER, Block

MOST_BLOCKS = 60


def words_on(project: Project, way: Iterable[Line]) -> set[str]:
    """Those in the tests before each of the lines, and in all that feeds these."""
    found = set[str]()
    for line in way:
        if (block := block_at(project, line)) and block.mended():
            row = line.row - project.imported(line.path).document.row(block)
            tests = block.slicer.tests_before("", [row])
            found.update(IDENTIFIER.findall(block.slicer.making(tests).text))
    return found


def words_towards(project: Project, lines: Collection[Line], files: Collection[Path]) -> set[str]:
    """The same for lines with no known way."""
    found = words_on(project, lines)
    for name, _, block in users_of(project, lines, files):
        if block.mended():
            tests = block.slicer.making(block.slicer.tests_before(name)).text
            found.update(IDENTIFIER.findall(f"{tests} {block.slicer.text_around(name)}"))
    return found


def users_of(
    project: Project, lines: Collection[Line], files: Collection[Path]
) -> Iterator[tuple[str, Module, Block]]:
    """The blocks that name their functions, then those that name these, each with that name."""
    names, left = [called_as(each.path, block_at(project, each)) for each in lines], MOST_BLOCKS
    for name in (each for index, each in enumerate(names) if each not in names[:index]):
        for module, block in naming(project, name, files):
            if (left := left - 1) < 0:
                return
            yield name, module, block
            names.append(called_as(module.path, block))


def naming(project: Project, name: str, files: Collection[Path]) -> Iterator[tuple[Module, Block]]:
    for path in (e for e in sorted(files) if e.suffix == ".py" and name in project.words(e)):
        module = project.imported(path)
        for block in module.holding(name):
            if block.name != name and not block.is_import and has_word(block.code, name):
                yield module, block


def block_at(project: Project, line: Line) -> Block | None:
    if line.path.suffix != ".py":
        return None
    document = project.imported(line.path).document
    return document.block_at(document.lines.line_span(line.row).end)


def called_as(path: Path, block: Block | None) -> str:
    """By which others make it run."""
    if block and block.owner and block.name == "__init__":
        return block.owner.name
    return block.name if block and block.name else module_name(path)
