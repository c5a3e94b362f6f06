"""Turns IPython's syntax into Python, offset for offset, and notes the commands in it."""

import re
from enum import Enum, auto

from msgspec import Struct, field

from rocm_lsp.syntax.cells import INDENT_OPENER, cell_spans
from rocm_lsp.syntax.limits import MOST_NESTING
from rocm_lsp.syntax.masking import NEVER_IN_BRACKETS, STRING, unclosed_quotes
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.patterns import regex

MAGIC_MARK = "\N{LATIN LETTER RETROFLEX CLICK}"
"""Stands for a magic. It looks like `!`, but is a name."""

_PYTHON_CELLS = ("capture", "debug", "prun", "time", "timeit")
_SHELL_CELLS = ("!", "bash", "sh", "shell", "sx", "system")
_INSTALLERS = ("conda", "mamba", "micromamba", "pip", "uv")
_AUTOMAGICS = (*_INSTALLERS, "cat", "cd", "cp", "env", "ls", "mkdir", "mv", "rm", "run", "set_env")

_LINE = r"(?:[^\\\r\n]|\\(?:\r\n|[\r\n])?)*"
"""With the lines that backslashes join to it."""
_BLANKS_AND_COMMENTS = regex(r"(?:[ \t\f]*(?:#[^\r\n]*)?(?:[\r\n]|\Z))*")
_CELL_MAGIC = regex(r"[ \t]*%%(?P<name>!|\w*)(?P<arguments>[^\r\n]*)(?:\r\n|[\r\n])?")
_MAGIC = regex(
    rf"""[ \t\f]*(?![ \t\f])
    (?P<assignment>(?:[\w.,()* \t]|\[[^\]\r\n]{{0,80}}\]){{1,200}}=[ \t]*(?=!|%\w))?
    (?P<magic>
        (?P<escape>!!?|%%?|\?\??|[,;/](?=\w)
          | (?=(?:{"|".join(_AUTOMAGICS)})[ ]+(?!(?:and|if|in|is|not|or)\b)[-./]*[\w~$.])
          | (?=[\w.*\[\]]+\?\??[ \t]*(?![^\r\n]))
        )
        (?P<name>\w*)[ \t]*(?P<arguments>{_LINE})
    )""",
    re.VERBOSE,
)
_TIMED = regex(
    r"(?:-[nrplsTD] ?[\w./]+ +|-[tcqo]+ +|--no-raise-error +)*"
    r"(?=[^\s#!%])(?P<keyword>(?:async|for|if|while|with)\b)?"
)
_SHELL_SCRIPT = regex(r"\s*(?:\S*/)?(?:ba|z)?sh\b")
_TOKEN = regex(
    rf"#[^\r\n]*|\\\r\n|\\.|(?P<string>{STRING})|(?P<open>[(\[{{])|(?P<close>[)\]}}])"
    r"|(?P<line_end>\r\n|\r|\n)",
    re.DOTALL,
)
_STARTS_STATEMENT = regex(rf"[ \t]*!(?!=)|{NEVER_IN_BRACKETS.pattern}")
_REST_OF_LINE = regex(r"[^\r\n]*")
_NOT_LINE_END = regex(r"[^\r\n]")


class Language(Enum):
    ESCAPE = auto()
    """A line for the shell, into which IPython puts the values of `{expressions}`."""
    SCRIPT = auto()
    ENVIRONMENT = auto()
    """The arguments of `%env`."""


class Command(Struct, frozen=True):
    mark: int
    """The offset of the `MAGIC_MARK` that stands for it."""
    span: Span
    language: Language


class Translation(Struct):
    python: str = ""
    cells: list[Span] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    masked: list[Span] = field(default_factory=list)
    """Where `python` differs from what the user wrote, in order."""
    timed: list[Span] = field(default_factory=list)
    """Python that a magic takes as one line, or runs in a scope of its own, in order."""


def translate(text: str) -> Translation:
    """`text` is joined cells, or one cell."""
    translator = _Translator(text)
    for cell in cell_spans(text):
        translator.cell(*cell)
    translator.result.python = apply_edits(text, translator.edits)
    return translator.result


class _Translator:
    def __init__(self, text: str) -> None:
        self.text = text
        self.result = Translation()
        self.edits: list[Edit] = []
        self.unclosed: set[int] | None = None
        """Where in this cell triple quotes open and do not close, once that is asked."""

    def cell(self, start: int, end: int) -> None:
        self.result.cells.append(Span(start, end))
        self.unclosed = None
        position = self.first_code(start, end)
        while magic := _CELL_MAGIC.match(self.text, position, end):
            name, body = magic["name"], Span(magic.end(), end)
            if name not in _PYTHON_CELLS:
                is_script = name == "script" and _SHELL_SCRIPT.match(magic["arguments"])
                if is_script or name in _SHELL_CELLS:
                    self.result.commands.append(Command(position, body, Language.SCRIPT))
                self.mask(position, end, MAGIC_MARK)
                return
            if name == "timeit":
                self.result.timed.append(body)
            self.mask(position, magic.end("arguments"), "#")
            position = self.first_code(*body)
        if start and self.text.startswith((" ", "\t"), position, end):
            room = start - len(INDENT_OPENER) - 1 - self.text.startswith("\r\n", start - 2)
            self.edits.append(Edit(Span(room, room + len(INDENT_OPENER)), INDENT_OPENER))
        while position < end:
            position = self.logical_line(position, end)

    def first_code(self, start: int, end: int) -> int:
        skipped = _BLANKS_AND_COMMENTS.match(self.text, start, end)
        return skipped.end() if skipped else start

    def logical_line(self, start: int, end: int) -> int:
        """Returns where the next one starts."""
        if magic := _MAGIC.match(self.text, start, end):
            self.line_magic(magic)
            return magic.end() + 1
        depth, first = 0, None
        for token in _TOKEN.finditer(self.text, start, end):
            depth += (token.lastgroup == "open") - (token.lastgroup == "close")
            if token.lastgroup == "line_end":
                if depth <= 0:
                    return token.end()
                first = first or token.end()
                if depth > MOST_NESTING or _STARTS_STATEMENT.match(self.text, token.end(), end):
                    break
            if token.lastgroup == "string" and self.is_unclosed(token, end):
                # Still a syntax error, but one that ends with its line.
                rest = _REST_OF_LINE.match(self.text, token.start(), end)
                stop = rest.end() if rest else end
                self.mask(token.start(), stop, "$")
                return stop + 1
        # A bracket that never closes is a slip, and does not hide the magics below it.
        return first if first and depth > 0 else end

    def is_unclosed(self, string: re.Match[str], end: int) -> bool:
        if string[0][:3] not in ('"""', "'''"):
            return False
        if self.unclosed is None:
            cell = self.result.cells[-1].start
            self.unclosed = {cell + at for at in unclosed_quotes(self.text[cell:end])}
        return string.start() in self.unclosed or _runs_on(string[0])

    def line_magic(self, magic: re.Match[str]) -> None:
        start, end = magic.span("magic")
        escape, name = magic["escape"], magic["name"]
        arguments = Span(*magic.span("arguments"))
        commands = self.result.commands
        if escape in ("!", "!!") or (escape in ("%", "") and name in _INSTALLERS):
            commands.append(Command(start, Span(magic.end("escape"), end), Language.ESCAPE))
        elif escape == "%" and name in _SHELL_CELLS:
            commands.append(Command(start, arguments, Language.ESCAPE))
        elif escape in ("%", "") and name in ("env", "set_env"):
            commands.append(Command(start, arguments, Language.ENVIRONMENT))
        elif escape == "%" and name in _PYTHON_CELLS:
            if (timed := _TIMED.match(self.text, *arguments)) and _is_closed(magic["arguments"]):
                # Something must hold the indentation. Only `%time` gives its statement's value.
                stand_in = timed["keyword"] or "0;"
                if magic["assignment"]:
                    stand_in = "" if name == "time" else f"{MAGIC_MARK} or"
                self.mask(start, timed.end(), stand_in)
                if not self.result.timed or self.result.timed[-1].end < end:
                    self.result.timed.append(Span(magic.start(), end))
                return
        self.mask(start, end, MAGIC_MARK)

    def mask(self, start: int, end: int, stand_in: str) -> None:
        """Blank the text out. Rows stay as they are."""
        blank = _NOT_LINE_END.sub(" ", self.text[start + len(stand_in) : end])
        self.edits.append(Edit(Span(start, end), stand_in + blank))
        self.result.masked.append(Span(start, end))


def _runs_on(literal: str) -> bool:
    quotes = literal[:3]
    if quotes not in ('"""', "'''"):
        return False
    body = literal[3:].replace("\\\\", "").replace(f"\\{quotes[0]}", " ")
    return not body.endswith(quotes)


def _is_closed(code: str) -> bool:
    tokens = (token["string"] for token in _TOKEN.finditer(code))
    return not any(map(_runs_on, filter(None, tokens)))
