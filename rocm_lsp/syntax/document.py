"""A file as a sequence of blocks, of which an edit replaces as few as it can."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.masking import has_unclosed_quotes
from rocm_lsp.syntax.splitting import resplit_function, split
from rocm_lsp.syntax.trees import Position
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

_DOTTED = re.compile(r"\w+(?:[ \t]*\.[ \t]*\w+)*")


class Change(NamedTuple):
    removed: list[Block]
    added: list[Block]
    edited: list[tuple[Block, Block]]
    """Functions that kept their place and name, each with a copy of what it was."""

    def leaves_alone(self, word: str) -> bool:
        """Whether it is within functions, none of which has the word or had it."""
        has_word = any(word in block.text for pair in self.edited for block in pair)
        return bool(self.edited) and not (self.removed or self.added or has_word)


class Document:
    def __init__(self, text: str) -> None:
        self.lines = LineIndex(text)
        self.blocks = split(text)
        self._is_well_quoted: bool | None = None

    @property
    def text(self) -> str:
        return self.lines.text

    def update(self, text: str) -> Change:
        if text == self.text:
            return Change([], [], [])
        change = self._within_one_function(text)
        self.lines = LineIndex(text)
        if change:
            return change
        change = Change([], [], [])
        self.blocks = _reconcile(self.blocks, split(text), None, change)
        self._is_well_quoted = None
        trees = {block.text: block.parsed for block in change.removed}
        for block in change.added:
            block.parsed = trees.get(block.text)
        return change

    def _within_one_function(self, text: str) -> Change | None:
        """The usual keystroke, which need not cost a pass over the whole file."""
        if self._is_well_quoted is None:
            self._is_well_quoted = not has_unclosed_quotes(self.text)
        old = self.block_at(common_prefix(self.text, text)) if self._is_well_quoted else None
        if old is None or old.kind is not BlockKind.FUNCTION:
            return None
        outer = old.parent
        while outer and outer.kind is BlockKind.CLASS:
            outer = outer.parent
        growth = len(text) - len(self.text)
        if outer or old.end + growth < old.start:
            return None
        if not text.endswith(self.text[old.end :]):
            return None
        if (new := resplit_function(old, text[old.start : old.end + growth])) is None:
            return None
        for block in self.walk():
            if block.start >= old.end:
                block.start += growth
            if block.end >= old.end and block is not old:
                block.end += growth
        return Change([], [], [(old, old.become(new))])

    def walk(self) -> Iterator[Block]:
        for block in self.blocks:
            yield from block.walk()

    def block_at(self, offset: int) -> Block | None:
        """The innermost block that holds the offset."""
        found, candidates = None, self.blocks
        while index := bisect_right(candidates, offset, key=lambda block: block.start):
            if offset > candidates[index - 1].end:
                break
            found = candidates[index - 1]
            candidates = found.children
        return found

    def having(self, word: str) -> list[Block]:
        """The blocks whose own text holds the word, in the order of `walk`."""
        found, offset = dict[Block, None](), 0
        while (offset := self.text.find(word, offset)) >= 0:
            block = self.block_at(offset)
            if block and block not in found and word in block.text:
                found[block] = None
            offset = max(offset + 1, block.end if block and not block.children else 0)
        return sorted(found, key=lambda block: block.start)

    def row(self, block: Block) -> int:
        return self.lines.position(block.start)[0]

    def span(self, block: Block, node: ast.AST) -> Span:
        """Where a node of the block stands now."""
        return self.between(block, *block.tree.range(node))

    def between(self, block: Block, *ends: Position) -> Span:
        first = self.row(block)
        return Span(*(self.lines.offset(first + row, column) for row, column in ends))

    def name_span(self, block: Block, node: ast.Attribute | ast.alias | ast.ImportFrom) -> Span:
        """Of an attribute without its owner, an import without its alias, or a `from`'s module."""
        start, end = self.span(block, node)
        if isinstance(node, ast.Attribute):
            return Span(end - len(node.attr), end)
        start += len("from") if isinstance(node, ast.ImportFrom) else 0
        found = _DOTTED.search(self.text, start, end)
        return Span(*found.span()) if found else Span(start, end)


def common_prefix(old: str, new: str) -> int:
    """By halving, so that the comparing is done in C."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        if old[low:middle] == new[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def _is_kept(old: Block, new: Block) -> bool:
    both_functions = old.kind is new.kind is BlockKind.FUNCTION
    return old.name == new.name if both_functions else old.text == new.text


def _reconcile(
    old: list[Block], new: list[Block], parent: Block | None, change: Change
) -> list[Block]:
    """Keep the old blocks at both ends. Order decides what a name means, so none may move."""
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if not _is_kept(old[i], new[i])), shorter)
    rest = shorter - head
    tail = next((i for i in range(rest) if not _is_kept(old[-1 - i], new[-1 - i])), rest)
    for index in [*range(head), *range(-tail, 0)]:
        kept, fresh = old[index], new[index]
        if kept.text != fresh.text:
            change.edited.append((kept, kept.become(fresh)))
        kept.start, kept.end = fresh.start, fresh.end
        if kept.children or fresh.children:
            kept.children = _reconcile(kept.children, fresh.children, kept, change)
        new[index] = kept
    for block in old[head : len(old) - tail]:
        change.removed.extend(block.walk())
    for block in new[head : len(new) - tail]:
        block.parent = parent
        change.added.extend(block.walk())
    return new
