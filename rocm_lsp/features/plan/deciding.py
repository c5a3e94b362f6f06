"""The words that may decide whether a run gets to some lines, to tell which options to try."""

from collections.abc import Collection, Iterable
from pathlib import Path

from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.syntax.blocks import IDENTIFIER, Block

MOST_BLOCKS = 60


def words_on(project: Project, way: Iterable[Line]) -> set[str]:
    """Those in the tests before each of the lines, and in all that feeds these."""
    found = set[str]()
    for line in way:
        if (block := _block_at(project, line)) and block.mended():
            row = line.row - project.imported(line.path).document.row(block)
            tests = block.slicer.tests_before("", [row])
            found.update(IDENTIFIER.findall(block.slicer.making(tests).text))
    return found


def words_towards(project: Project, lines: Collection[Line], files: Collection[Path]) -> set[str]:
    """The same for lines with no known way, which goes back by whatever names their function."""
    found, seen = words_on(project, lines), set[Block]()
    names = [_name(each.path, _block_at(project, each)) for each in lines]
    for name in (each for index, each in enumerate(names) if each not in names[:index]):
        for path in (e for e in sorted(files) if e.suffix == ".py" and name in project.words(e)):
            for block in project.imported(path).holding(name):
                is_user = block.name != name and not block.is_import
                if is_user and len(seen) < MOST_BLOCKS and block.mended():
                    seen.add(block)
                    tests = block.slicer.making(block.slicer.tests_before(name)).text
                    found.update(IDENTIFIER.findall(f"{tests} {block.slicer.text_around(name)}"))
                    names.append(_name(path, block))
    return found


def _block_at(project: Project, line: Line) -> Block | None:
    if line.path.suffix != ".py":
        return None
    document = project.imported(line.path).document
    return document.block_at(document.lines.line_span(line.row).end)


def _name(path: Path, block: Block | None) -> str:
    """By which others make it run."""
    if block and block.owner and block.name == "__init__":
        return block.owner.name
    return block.name if block and block.name else module_name(path)
