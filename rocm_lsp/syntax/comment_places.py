"""Where a comment can stand, in each format."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from rocm_lsp.syntax.formats import Format
from rocm_lsp.syntax.magics import Language, Translation, translate
from rocm_lsp.syntax.masking import comments
from rocm_lsp.syntax.native.scanning import comments as native_comments
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_PLAIN_LINE_END = regex(r"(?<![\\\r])\n|(?<!\\)\r")
_IN_KERNEL = regex(r"//[ \t]*rocm:[^\r\n]*")
_QUOTING = {
    "bash": {
        *("string", "raw_string", "ansi_c_string", "heredoc_redirect", "expansion"),
        *("command_substitution", "arithmetic_expansion", "test_command"),
    },
    "toml": {"string", "quoted_key"},
}


class CommentPlaces:
    """For the formats other than Python. A new comment goes above, since a Dockerfile or a
    continued line would take one at the end for an argument."""

    mark = "#"

    def __init__(self, lines: LineIndex, kind: Format | None) -> None:
        self.lines, self._kind = lines, kind
        self._runs: dict[tuple[int, bool], range] = {}

    def readable(self) -> list[Span]:
        """Where to look for comments. That includes strings, as they often hold scripts."""
        return [Span(0, len(self.lines.text))]

    def is_comment(self, offset: int) -> bool:
        """Whether a `#` there is certain to mean nothing."""
        is_apart = offset == 0 or self.lines.text[offset - 1].isspace()
        return is_apart and not _within(self._quoted, offset)

    def rows_around(self, row: int, *, in_string: bool = False) -> range:
        """Those that no comment can part from this one."""
        if known := self._runs.get((row, in_string)):
            return known
        is_joined = self._is_continued if in_string else self._is_joined
        first = last = row
        while first and is_joined(first - 1):
            first -= 1
        while last + 1 < len(self.lines.starts) and is_joined(last):
            last += 1
        run = range(first, last + 1)
        self._runs.update(((each, in_string), run) for each in run)
        return run

    def add(self, comment: str, offset: int) -> Edit:
        """Puts a comment where it speaks of the code at the offset."""
        row = self.rows_around(self.lines.position(offset)[0])[0]
        if self.lines.line(row).startswith(("#!", "%%")):
            row += 1
        line = self.lines.line(row)
        start = self.lines.offset(row, len(line) - len(line.lstrip()))
        return Edit.insert(start, comment + self.lines.newline + line[: -len(line.lstrip())])

    def _is_joined(self, row: int) -> bool:
        return self._is_continued(row) or _within(self._quoted, self.lines.line_span(row).end)

    def _is_continued(self, row: int) -> bool:
        line = self.lines.line(row)
        return line.endswith("\\") and not line.lstrip().startswith("#")

    @cached_property
    def _quoted(self) -> list[Span]:
        """Strings and the like, in order."""
        text = self.lines.text
        if self._kind is Format.YAML:
            from rocm_lsp.syntax.readers.yaml import scalars

            return list(scalars(text))
        if self._kind is Format.DOCKERFILE:
            from rocm_lsp.syntax.readers.dockerfile import read_dockerfile

            return [each.span for each in read_dockerfile(text)]
        grammar = {Format.SHELL: "bash", Format.PYPROJECT: "toml", None: ""}.get(self._kind)
        return list(_quoted(grammar, text)) if grammar else []


class _InNative(CommentPlaces):
    mark = "//"

    def readable(self) -> list[Span]:
        return self._comments

    def is_comment(self, offset: int) -> bool:
        return self.lines.text.startswith("//", offset) and _within(self._comments, offset)

    def _is_continued(self, row: int) -> bool:
        return self.lines.line(row).endswith("\\")

    @cached_property
    def _comments(self) -> list[Span]:
        return native_comments(self.lines.text)


class _InPython(CommentPlaces):
    """A new comment goes at the end of the line."""

    def readable(self) -> list[Span]:
        in_kernels = (Span(*each.span()) for each in _IN_KERNEL.finditer(self._python))
        own = list(comments(self._python))
        return sorted([*own, *(each for each in in_kernels if not _within(own, each.start))])

    def is_comment(self, offset: int) -> bool:
        return not self.lines.text.startswith("//", offset)

    def add(self, comment: str, offset: int) -> Edit:
        row = self.rows_around(self.lines.position(offset)[0])[-1]
        return Edit.insert(
            self.lines.offset(row, len(self.lines.line(row).rstrip())), f"  {comment}"
        )

    def _is_joined(self, row: int) -> bool:
        return row not in self._rows_open_to_comments

    @property
    def _python(self) -> str:
        return self.lines.text

    @cached_property
    def _rows_open_to_comments(self) -> set[int]:
        # Try a comment on every line, and see where it takes.
        trial = LineIndex(_PLAIN_LINE_END.sub(r"#\g<0>", self._python) + "#")
        return {trial.position(comment.start)[0] for comment in comments(trial.text)}


class _InNotebook(_InPython):
    """Commands are treated as a shell script is: `%env` would take a comment for its value."""

    def readable(self) -> list[Span]:
        return sorted([*super().readable(), *(each.span for each in self._translation.commands)])

    def is_comment(self, offset: int) -> bool:
        return not self._is_magic(offset) or CommentPlaces.is_comment(self, offset)

    def add(self, comment: str, offset: int) -> Edit:
        if not self._is_magic(offset):
            return super().add(comment, offset)
        span, text = CommentPlaces.add(self, comment, offset)
        # `pip install` without its `%` is a magic only while it is alone in its cell.
        is_bare = self.lines.text[span.start].isalpha() and any(
            each.mark == span.start for each in self._translation.commands
        )
        return Edit(span, text + "%" * is_bare)

    def _is_joined(self, row: int) -> bool:
        if self._is_magic(self.lines.line_span(row).end):
            return CommentPlaces._is_joined(self, row)
        return super()._is_joined(row)

    def _is_magic(self, offset: int) -> bool:
        return _within(self._translation.masked, offset)

    @property
    def _python(self) -> str:
        return self._translation.python

    @cached_property
    def _translation(self) -> Translation:
        return translate(self.lines.text)

    @cached_property
    def _quoted(self) -> list[Span]:
        spans = []
        for command in self._translation.commands:
            start, end = command.span
            if command.language is Language.SCRIPT:
                inner = _quoted("bash", self.lines.text[start:end])
                spans += [Span(start + each.start, start + each.end) for each in inner]
            else:
                spans.append(command.span)
        return spans


def comment_places(lines: LineIndex, kind: Format | None) -> CommentPlaces:
    if kind is Format.NATIVE:
        return _InNative(lines, kind)
    if kind is Format.NOTEBOOK:
        return _InNotebook(lines, kind)
    return _InPython(lines, kind) if kind is Format.PYTHON else CommentPlaces(lines, kind)


def _within(ordered: list[Span], offset: int) -> bool:
    index = bisect_right(ordered, offset, key=lambda span: span.start)
    return index > 0 and offset < ordered[index - 1].end


def _quoted(grammar: str, text: str) -> Iterator[Span]:
    from rocm_lsp.syntax.readers.grammars import parse

    pending = [parse(grammar, text.replace("\\\r\n", " \\\n").replace("\r\n", " \n"))]
    while pending:
        node = pending.pop()
        if node.is_named and node.type in _QUOTING[grammar]:
            yield Span(*node.byte_range)
        else:
            pending += reversed(node.children)
