"""Takes the comments out of C++, and finds its directives. Offsets stay as they are."""

import re
from functools import lru_cache
from typing import NamedTuple

from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

WORD = regex(r"[A-Za-z_]\w*")
_NOT_CODE = regex(
    r"""//(?:[^\n\\]+|\\(?:[ \t]*\n)?)*
      | /\*.*?(?:\*/|\Z)
      | "(?<=R")(?P<tag>\w{0,16})\(.*?(?:\)(?P=tag)"|\Z)
      | "(?:[^"\\\n]|\\\ \n|\\.)*"?
      | '(?<![\dA-Fa-f]')(?:[^'\\\n]|\\.){1,8}'
      | \\[ \t]*\n""",
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = regex(r"\n[ \t\f]*(#[ \t]*(\w*))[ \t]*(.*)")
_BRACKET = regex(r"[][(){}]")
# In a string each character has a stand-in, so that no search for code stops there.
_HIDDEN = {code: 0xE000 + code for code in range(128)}
_SHOWN = {hidden: code for code, hidden in _HIDDEN.items()}


class Directive(NamedTuple):
    name: str
    span: Span
    body: str
    body_start: int


class Scan(NamedTuple):
    code: str
    directives: tuple[Directive, ...]


@lru_cache(512)
def scan(text: str) -> Scan:
    code = _NOT_CODE.sub(_blank, _with_plain_line_ends(text))
    directives = (
        Directive(each[2], Span(each.start(1) - 1, each.start(3) - 1 + len(body)), body, start)
        for each in _DIRECTIVE.finditer(f"\n{code}")
        for body, start in [(each[3].rstrip(), each.start(3) - 1)]
    )
    return Scan(code, tuple(directives))


def comments(text: str) -> list[Span]:
    found = _NOT_CODE.finditer(_with_plain_line_ends(text))
    return [Span(*each.span()) for each in found if each[0][0] == "/"]


def revealed(code: str) -> str:
    """With its strings as they were written."""
    return code.translate(_SHOWN)


@lru_cache(4096)
def words_in(code: str) -> frozenset[str]:
    return frozenset(WORD.findall(code))


def closing(code: str, opening: int) -> int | None:
    """The offset after the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in _BRACKET.finditer(code, opening):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.end()
    return None


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", " \n").replace("\r", "\n").replace("\ufeff", " ")


def _blank(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] in "/\\":
        return " " * len(text)
    return f"{text[0]}{text[1:-1].translate(_HIDDEN)}{text[0]}"[: len(text)]
