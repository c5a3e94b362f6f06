"""A file as a sequence of blocks, of which an edit replaces as few as it can."""

import ast
from bisect import bisect_right
from collections.abc import Callable
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple

from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.masking import has_unclosed_quotes
from rocm_lsp.syntax.splitting import split, split_again
from rocm_lsp.syntax.trees import Position
from rocm_lsp.text.edits import Edit, Span, common_prefix
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_NEIGHBOURS = 2
_start: Callable[[Block], int] = attrgetter("start")
_stands_alone: Callable[[Block], bool] = attrgetter("stands_alone")
_DOTTED = regex(r"\w+(?:[ \t]*\.[ \t]*\w+)*")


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
        self._all: list[Block] | None = None

    @property
    def text(self) -> str:
        return self.lines.text

    @property
    def preamble(self) -> str:
        """The comments above the first block, which are all that belongs to none."""
        return self.text[: self.blocks[0].start] if self.blocks else self.text

    def update(self, text: str) -> Change:
        change = Change([], [], [])
        if text == self.text:
            return change
        if not self._update_nearby(text, change):
            self.blocks = _reconcile(self.blocks, split(text), None, change)
            self.lines, self._is_well_quoted = LineIndex(text), None
        if change.removed or change.added:
            self._all = None
        trees = {block.text: block.parsed for block in change.removed}
        for block in change.added:
            block.parsed = trees.get(block.text)
        return change

    def _update_nearby(self, text: str, change: Change) -> bool:
        """The usual keystroke, which need not cost a pass over the whole file."""
        if self._is_well_quoted is None:
            self._is_well_quoted = not has_unclosed_quotes(self.text)
        at = common_prefix(self.text, text)
        scopes: list[Block | None] = [None]
        inner = self.blocks
        while index := bisect_right(inner, at, key=_start):
            if (block := inner[index - 1]).kind is not BlockKind.CLASS or not block.children:
                break
            scopes.append(block)
            inner = block.children
        attempts = (
            self._update_among(scope, depth, at, text, change)
            for depth, scope in reversed([*enumerate(scopes)])
        )
        return self._is_well_quoted and any(attempts)

    def _update_among(
        self, scope: Block | None, depth: int, at: int, text: str, change: Change
    ) -> bool:
        """Splits the neighbours again too. If the outermost stay as they were, so does the rest."""
        siblings = scope.children if scope else self.blocks
        index, growth = bisect_right(siblings, at, key=_start) - 1, len(text) - len(self.text)
        if index < 1:
            return False
        first, last = max(index - _NEIGHBOURS, 0), index + _NEIGHBOURS + 1
        old = siblings[first:last]
        start, end = old[0].start, old[-1].end
        if end + growth <= at or not text.endswith(self.text[end:]):
            return False
        if not all(start <= each.start < end for each in filterfalse(_stands_alone, self.walk())):
            return False
        new = split_again(text[start : end + growth], siblings, depth)
        if not new or has_unclosed_quotes(self.text[start:end]) or not _is_same(old[0], new[0]):
            return False
        # What belongs to a decorator with no definition goes by the lines after it.
        if any(not each.name and each.code.lstrip().startswith("@") for each in new):
            return False
        if last < len(siblings) and not _is_same(old[-1], new[-1]):
            return False
        if end < len(self.text) and text[end + growth - 1] != "\n":
            return False
        for block in (each for outer in new for each in outer.walk()):
            block.start, block.end = block.start + start, block.end + start
        for block in self.walk():
            if block.start >= end:
                block.start += growth
            if block.end >= end:
                block.end += growth
        siblings[first:last] = _reconcile(old, new, scope, change)
        self.lines = self.lines.edited(Edit(Span(start, end), text[start : end + growth]), text)
        return True

    def walk(self) -> list[Block]:
        if self._all is None:
            self._all = [each for block in self.blocks for each in block.walk()]
        return self._all

    def block_at(self, offset: int) -> Block | None:
        """The innermost block that holds the offset."""
        found, candidates = None, self.blocks
        while index := bisect_right(candidates, offset, key=_start):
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
        return sorted(found, key=_start)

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


def _reads_alike(old: Block, new: Block) -> bool:
    """A quote elsewhere can change what is a string here."""
    return old.text == new.text and old.code == new.code


def _is_same(old: Block, new: Block) -> bool:
    return _reads_alike(old, new) and old.end - old.start == new.end - new.start


def _is_kept(old: Block, new: Block) -> bool:
    both_functions = old.kind is new.kind is BlockKind.FUNCTION
    return old.name == new.name if both_functions else _reads_alike(old, new)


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
        if not _reads_alike(kept, fresh):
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
