"""The index of one file, from its text alone: blocks, their names, and imports."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.splitting import split
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

STAR = "*"

_IMPORT = regex(
    r"(?:^|[:;])[ \t\f]*(?:from\b(?P<module>[\w. \t]+?))?"
    r"\bimport\b[ \t]*(?P<names>\([^)]*|[^\n;]*)",
    re.MULTILINE,
)
_ALIAS = regex(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")


class ImportedName(Struct, frozen=True):
    target: str
    """What is imported. A relative name starts with the name of the folder that it leads to."""
    bound: str
    meaning: str
    """What `bound` then stands for: `import a.b` binds `a`, which means `a`."""


class Item(Struct, frozen=True):
    """A block, cut loose from its document."""

    name: tuple[str, ...]
    """Of the definition, or of the class around a statement."""
    kind: BlockKind
    row: int
    text: str


def module_name(path: Path) -> str:
    """The last part of the name that the file is imported by."""
    return path.parent.name if path.stem == "__init__" else path.stem


def items_of(text: str) -> list[Item]:
    lines, blocks = LineIndex(text), (block for outer in split(text) for block in outer.walk())
    return [Item(_qualified_name(b), b.kind, lines.position(b.start)[0], b.text) for b in blocks]


def imports_in(path: Path, code: str) -> Iterator[ImportedName]:
    """`code` has its strings and comments masked."""
    for statement in _IMPORT.finditer(code) if "import" in code else ():
        for name, alias in _ALIAS.findall(statement["names"]):
            if statement["module"]:
                target = f"{absolute_name(path, ''.join(statement['module'].split()))}.{name}"
                yield ImportedName(target, alias or name, target)
            else:
                package = name.partition(".")[0]
                yield ImportedName(name, alias or package, name if alias else package)


def absolute_name(importer: Path, module: str) -> str:
    rest = module.lstrip(".")
    level = len(module) - len(rest)
    folder = [each.name for each in importer.parents[level - 1 : level]] if level else []
    return ".".join(filter(None, [*folder, rest]))


def _qualified_name(block: Block | None) -> tuple[str, ...]:
    if block is None:
        return ()
    return (*_qualified_name(block.owner), *filter(None, [block.name]))
