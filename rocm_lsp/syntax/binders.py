"""Finds the blocks of one scope that may bind a name."""

from collections import defaultdict
from functools import cached_property

from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.exits import MAY_STOP
from rocm_lsp.text.patterns import regex

_MOST_SEARCHED = 20_000
_EXITS = regex(
    rf"\b(?:raise\b|assert\b|(?:{'|'.join(sorted(MAY_STOP))})\()|\A\s*(?:\w+ = \w+|[\w.]+)\(\)\s*\Z"
    r"|(?m:^)if (?!__name__)(?s:.*?)[:\n][ \t]+\w+\("
)


class Binders:
    def __init__(self, blocks: list[Block]) -> None:
        self._found: dict[str, list[Block]] = {}
        self._statements: list[Block] = []
        self._definitions: dict[str, list[Block]] = {}
        for block in blocks:
            if block.kind is BlockKind.STATEMENT:
                self._statements.append(block)
            else:
                self._definitions.setdefault(block.name, []).append(block)

    def of(self, name: str) -> list[Block]:
        if name not in self._found:
            found = [*self._definitions.get(name, ()), *self._statements_of(name)]
            self._found[name] = sorted(found, key=lambda block: block.start)
        return self._found[name]

    def _statements_of(self, name: str) -> list[Block]:
        """Searches for the first names, which is all that most files are asked, then indexes."""
        if len(self._found) * len(self._statements) > _MOST_SEARCHED:
            return self._index.get(name, [])
        return [b for b in self._statements if (name in b.code or b.children) and name in b.binds]

    @cached_property
    def exits(self) -> list[Block]:
        return list(filter(may_exit, self._statements))

    @cached_property
    def _index(self) -> dict[str, list[Block]]:
        index = defaultdict(list)
        for block in self._statements:
            for name in block.binds:
                index[name].append(block)
        return index


def may_exit(block: Block) -> bool:
    """Whether the statement may keep the rest of its module from running."""
    return block.kind is BlockKind.STATEMENT and has_exit(block)


def has_exit(block: Block) -> bool:
    return _EXITS.search(block.code) is not None
