"""Makes each statement of a block parse by itself."""

from collections.abc import Iterator
from itertools import islice

from rocm_lsp.syntax.masking import NEVER_IN_BRACKETS
from rocm_lsp.syntax.slips.lines import Line
from rocm_lsp.syntax.slips.shapes import header_for, keyword_of, quick_shape_of, shape_of, unclosed
from rocm_lsp.text.patterns import regex

_MOST_LINES_TRIED = 12
_MOST_TOKENS = 80
_MOST_TOKENS_DROPPED = 3
_MOST_WORK = 1_000_000
"""Characters to parse in search of mends. After that, a broken statement is just left out."""

_TOKEN = regex(r'\w*"+|\w+|[-+*/<>=!:|&^%@]+|\S')
_DEFINITION = regex(r"\s*((?:async +)?(def|class) +\w+)(?:\((self|cls)\b)?")
_OPENERS = ("_(", "_[", "{", "if(", "with(", "from _ import(", "@_(")
_CLOSERS = (")", "]", "}", "):")


def mend_statements(lines: list[Line]) -> None:
    """Gives each line that starts a statement its shape."""
    mender, start = _Mender(lines), 0
    while start < len(lines):
        start = mender.statement(start) if lines[start].has_code else start + 1


class _Mender:
    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self.work = 0

    def statement(self, start: int) -> int:
        """Returns the index of the line after it."""
        end = self.end_by_brackets(start)
        if end and (shape := shape_of("\n".join(line.text for line in self.lines[start:end]))):
            return self.accept(start, end, shape)
        first = self.lines[start]
        extent = end or self.end_by_indentation(start)
        for index, text in self.attempts(start, extent):
            if self.work > _MOST_WORK:
                break
            if mended := self.attempt(start, index, text):
                return mended
        if end is None:
            is_header = keyword_of(first.code) and self.is_followed_by_body(start)
            is_alone = bool(is_header) or not self.is_continued(start, extent)
        else:
            is_alone = first.code.endswith("\\") and not self.is_followed_by_body(start)
        return self.leave_out(start, start + 1 if is_alone else extent)

    def leave_out(self, start: int, end: int) -> int:
        first, has_body = self.lines[start], self.is_followed_by_body(start, end)
        for line in self.lines[start:end]:
            if line.has_code:
                line.replace("")
        if has_body and (header := _neutral_header(first.written or "")):
            first.replace(first.margin + header)
            first.shape = quick_shape_of(header) or ""
        return end

    def accept(self, start: int, end: int, shape: str) -> int:
        self.lines[start].shape = shape
        for line in self.lines[start + 1 : end]:
            line.is_continuation = True
        return end

    def attempts(self, start: int, end: int) -> Iterator[tuple[int, str]]:
        """Which line to replace and by what, the likeliest first."""
        first = self.lines[start]
        for index in range(start, end):
            yield from ((index, text) for text in _less_a_field(self.lines[index]))
        if end > start + 1 and self.is_followed_by_body(start, margin_too=True):
            suspects = sorted(
                (index for index in range(start + 1, end) if self.lines[index].has_code),
                key=lambda index: _innocence(self.lines[index]),
            )[:_MOST_LINES_TRIED]
            yield from ((index, "") for index in suspects)
            for index in suspects:
                yield from ((index, text) for text in _shortened(self.lines[index]))
            if unclosed(first.code) > 0:
                last = max(suspects, default=start)
                yield from ((last, self.lines[last].margin + closer) for closer in _CLOSERS)
        yield from ((start, text) for text in _shortened(first))
        if self.is_continued(start, end):
            named = _DEFINITION.match(first.code)
            for opener in [f"{named[1]}("] if named else _OPENERS:
                yield start, first.margin + opener

    def attempt(self, start: int, index: int, text: str) -> int | None:
        line = self.lines[index]
        before = line.text, line.code, line.written
        line.replace(text)
        end = self.end_by_brackets(start)
        statement = "\n".join(each.text for each in self.lines[start : end or start + 1])
        self.work += len(statement) + 100
        if end and end > index and (shape := quick_shape_of(statement)):
            if not shape.endswith(":") or self.is_followed_by_body(start, end):
                return self.accept(start, end, shape)
        line.text, line.code, line.written = before
        return None

    def end_by_brackets(self, start: int) -> int | None:
        """None if they never close."""
        depth = 0
        for index in range(start, len(self.lines)):
            code = self.lines[index].code
            self.work += 10
            if depth > 0 and NEVER_IN_BRACKETS.match(code):
                break
            depth += unclosed(code)
            if depth <= 0 and not code.endswith("\\"):
                return index + 1
            if self.work > _MOST_WORK and self.is_outside(start, index + 1):
                break
        return None

    def end_by_indentation(self, start: int) -> int:
        following = range(start + 1, len(self.lines))
        return next((i for i in following if self.is_outside(start, i)), len(self.lines))

    def is_outside(self, start: int, index: int) -> bool:
        if index >= len(self.lines) or not (line := self.lines[index]).has_code:
            return False
        return line.indent <= self.lines[start].indent and line.code.lstrip()[0] not in ")]}"

    def next_code(self, index: int) -> Line | None:
        following = (self.lines[each] for each in range(index, len(self.lines)))
        return next((line for line in following if line.has_code), None)

    def is_followed_by_body(self, start: int, end: int = 0, *, margin_too: bool = False) -> bool:
        after = self.next_code(end or start + 1)
        if after is None:
            return False
        if margin_too and unclosed(self.lines[start].code) > 0:
            return True
        return after.indent > self.lines[start].indent

    def is_continued(self, start: int, end: int) -> bool:
        """Whether the lines below it look like the inside of a bracket, not like a suite."""
        after = self.next_code(start + 1) if end > start + 1 else None
        return after is not None and (
            after.code.rstrip().endswith(",")
            or unclosed(" ".join(line.code for line in self.lines[start + 1 : end])) < 0
        )


def _innocence(line: Line) -> tuple[bool, bool, int]:
    """Of a line between brackets. A whole item with its comma is the last suspect."""
    item, code = line.text.strip(), line.code.strip()
    is_item = any(quick_shape_of(form % item) for form in ("_(%s\n)", "{%s\n}"))
    return is_item and code.endswith(","), is_item or code[0] in ")]}", len(code)


def _less_a_field(line: Line) -> Iterator[str]:
    """An f-string of several rows, without an inner one whose field is half typed."""
    rows = line.text.split("\n")
    inner = (index for index in range(1, len(rows) - 1) if "{" in rows[index] or "}" in rows[index])
    for index in islice(inner, _MOST_TOKENS):
        if not quick_shape_of(f'f"""{rows[index]} """'):
            yield "\n".join([*rows[:index], " " * len(rows[index]), *rows[index + 1 :]])


def _shortened(line: Line) -> Iterator[str]:
    """A line that is being changed in its middle, less a few tokens: `if a and :` is `if a:`.

    It ends as a whole line does. One that is being typed from left to right gives nothing.
    """
    code = line.code.rstrip()
    is_header = code.endswith(":") and keyword_of(code)
    tokens = list(_TOKEN.finditer(code))
    if not (is_header or code.endswith((")", "]", "}"))) or len(tokens) > _MOST_TOKENS:
        return
    if "\n" in line.text or (unclosed(code) > 0 and not is_header):
        return
    runs = [
        (tokens[first].start(), tokens[last].end())
        for first in range(1, len(tokens) - 1)
        if is_header or unclosed(code[: tokens[first].start()]) > 0
        for last in range(first, min(first + _MOST_TOKENS_DROPPED, len(tokens) - 1))
    ]
    for start, end in sorted(runs, key=lambda run: (run[1] - run[0], -run[0])):
        yield line.text[:start] + " " * (end - start) + line.text[end:]


def _neutral_header(written: str) -> str:
    """One that keeps the body below it, and says nothing of who gets there."""
    if named := _DEFINITION.match(written):
        return f"{named[1]}({named[3] or ''}):"
    keyword = keyword_of(written)
    return "except:" if keyword == "except" else keyword and header_for(keyword)
