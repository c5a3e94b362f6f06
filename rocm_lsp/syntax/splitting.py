"""Cuts a file into blocks by indentation, so that no syntax error reaches another block."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from rocm_lsp.syntax.blocks import CHILD_MARK, Block, BlockKind
from rocm_lsp.syntax.limits import MOST_NESTING
from rocm_lsp.syntax.masking import NEVER_IN_BRACKETS, has_unclosed_quotes, mask
from rocm_lsp.syntax.slips.strays import is_stray, margin_of
from rocm_lsp.text.lines import LINE_END
from rocm_lsp.text.patterns import regex

_CODE_LINE = regex(r"^\f*[ \t]*\S", re.MULTILINE)
_CLAUSE = regex(r"\s*(?:else|elif|except|finally)\b")
_DEFINITION = regex(r"^\f*[ \t]*(?:async +)?(def|class) +(\w+)", re.MULTILINE)
_NESTED_DEFINITION = regex(r"\n[ \t]+(?:@|(?:async +)?(?:def|class) )")
_DECORATOR = regex(r"\s*@")
_MOST_STRAYS = 20


def split(text: str) -> list[Block]:
    splitter = _Splitter(text)
    first = _CODE_LINE.search(splitter.code)
    return splitter.blocks(first.start(), len(text), 0, 0) if first else []


def split_again(text: str, siblings: list[Block], depth: int) -> list[Block] | None:
    """Of a stretch that some blocks of a class or a module had. None if it may not stand alone.

    `siblings` are all those of that scope. Offsets are from the start of the stretch.
    """
    splitter, indent = _Splitter(text), margin_of(siblings[0].code, 0) if depth else 0
    if has_unclosed_quotes(text) or text.rstrip("\r\n").endswith("\\"):
        return None
    if text.endswith("\n") and not splitter.code.endswith("\n"):
        return None  # A string is still open.
    if depth and _line_within(indent - 1).search(splitter.code):
        return None
    return splitter.blocks(0, len(text), indent, depth)


class _Splitter:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = mask(text)
        self.strays = 0
        self.brackets = self.code
        for bracket, plain in ("[(", "{(", "])", "})"):
            self.brackets = self.brackets.replace(bracket, plain)

    def blocks(self, start: int, end: int, indent: int, depth: int) -> list[Block]:
        bounds = [*self.statement_starts(start, end, indent), end]
        return [self.block(*extent, depth) for extent in pairwise(bounds)]

    def block(self, start: int, end: int, depth: int) -> Block:
        block = Block(BlockKind.STATEMENT, "", "", "", start, end)
        search = _DEFINITION.search if _DECORATOR.match(self.code, start) else _DEFINITION.match
        definition = search(self.code, start, end)
        if definition and self.is_stray(definition.start(), end, decorated=False):
            definition = None
        if definition:
            block.kind = BlockKind.CLASS if definition[1] == "class" else BlockKind.FUNCTION
            block.name = definition[2]
        if depth < MOST_NESTING and definition is None:
            self.cut_out_definitions(block, depth)
        elif depth < MOST_NESTING and definition and block.kind is BlockKind.CLASS:
            self.cut_out_members(block, definition.start(), depth)
        if not block.children:
            block.text, block.code = self.text[start:end], self.code[start:end]
        for child in block.children:
            child.parent = block
        return block

    def cut_out_members(self, block: Block, header: int, depth: int) -> None:
        indent = self.indent(header)
        first = body = None
        opened, previous = 0, header
        for line in _CODE_LINE.finditer(self.code, header + 1, block.end):
            opened += self.opened(previous, line.start())
            previous = line.start()
            first = first or previous
            if opened <= 0 or NEVER_IN_BRACKETS.match(self.code, previous):
                body = previous if opened <= 0 else first
                break
        if body is None or self.indent(body) <= indent:
            return
        block.children = self.blocks(body, block.end, self.indent(body), depth + 1)
        filler = self.code[header : header + indent] + " pass\n"
        block.text = self.text[block.start : body] + filler
        block.code = self.code[block.start : body] + filler

    def cut_out_definitions(self, block: Block, depth: int) -> None:
        done = block.start
        while found := _NESTED_DEFINITION.search(self.code, max(done - 1, block.start), block.end):
            start = found.start() + 1
            end = self.definition_end(start, block.end)
            child = self.block(start, end, depth + 1) if self.defines(done, start, end) else None
            if child is None:
                end = found.end() + 1
                block.text += self.text[done:end]
                block.code += self.code[done:end]
            else:
                margin = self.code[start : start + self.indent(start)]
                rows = "\n" * len(LINE_END.findall(self.text, start, end))
                mark = f"{margin}{CHILD_MARK}{len(block.children)}{rows}"
                block.text += self.text[done:start] + mark
                block.code += self.code[done:start] + mark
                block.children.append(child)
            done = end
        block.text += self.text[done : block.end]
        block.code += self.code[done : block.end]

    def defines(self, previous: int, start: int, end: int) -> bool:
        """Tells a decorator from a matrix product at the start of a line."""
        is_product = _DECORATOR.match(self.code, start) and self.opened(previous, start) > 0
        found = None if is_product else _DEFINITION.search(self.code, start, end)
        return found is not None and not self.is_stray(found.start(), end, decorated=False)

    def definition_end(self, start: int, limit: int) -> int:
        statements = self.statements(start, limit, self.indent(start))
        for first, _ in statements:
            if not _DECORATOR.match(self.code, first):
                break
        return next(statements, (limit, False))[0]

    def statement_starts(self, start: int, end: int, indent: int) -> list[int]:
        starts: list[int] = []
        for first, decorated in self.statements(start, end, indent):
            if decorated and (
                _DECORATOR.match(self.code, first) or _DEFINITION.match(self.code, first)
            ):
                continue
            if not starts or not _CLAUSE.match(self.code, first):
                starts.append(first)
        return starts

    def statements(self, start: int, limit: int, indent: int) -> Iterator[tuple[int, bool]]:
        """Where each starts, and whether it follows a decorator.

        A stray line stays in the block above, whose parse leaves it out.
        """
        origin, decorated = start, False
        while start < limit:
            end = self.statement_end(start, limit, indent)
            may_stray = start > origin and self.strays < _MOST_STRAYS
            # What follows a nested definition may stand further out, and so may its body.
            margin = self.indent(start)
            own_end = self.statement_end(start, limit, margin) if margin < indent else end
            if may_stray and self.is_stray(start, own_end, decorated=decorated):
                self.blank_line(start)
            else:
                yield start, decorated
                decorated = bool(_DECORATOR.match(self.code, start))
            start = end

    def is_stray(self, start: int, end: int, *, decorated: bool) -> bool:
        return is_stray(self.text, self.code, start, end, decorated=decorated)

    def blank_line(self, start: int) -> None:
        self.strays += 1
        blank = " " * len(self.code[start:].partition("\n")[0])
        self.code, self.brackets = (
            each[:start] + blank + each[start + len(blank) :] for each in (self.code, self.brackets)
        )

    def statement_end(self, start: int, limit: int, indent: int) -> int:
        """The next line that is indented no further and is not between brackets.

        Brackets that never close are a slip, and then indentation alone decides.
        """
        first = None
        opened = 0
        for line in _line_within(indent).finditer(self.code, start, limit):
            opened += self.opened(start, line.start())
            start = line.start() + 1
            first = first or start
            if opened <= 0:
                return start
            if NEVER_IN_BRACKETS.match(self.code, start) or opened > MOST_NESTING:
                return first
        return first if first and opened + self.opened(start, limit) > 0 else limit

    def opened(self, start: int, end: int) -> int:
        return self.brackets.count("(", start, end) - self.brackets.count(")", start, end)

    def indent(self, line_start: int) -> int:
        return margin_of(self.code, line_start)


@cache
def _line_within(indent: int) -> re.Pattern[str]:
    margin = rf"[ \t]{{0,{indent}}}" if indent else ""
    return re.compile(rf"\n\f*{margin}[^\s)\]}}]")
