"""Refuses code that would crash or stall a parser, before that sees it."""

import re
from functools import cache

from msgspec import Struct

from rocm_lsp.syntax.masking import STRING, mask
from rocm_lsp.text.patterns import regex

MOST_CHARACTERS = 500_000
MOST_NESTING = 50
MOST_CHAINED = 1_000
MOST_BRANCHES = 500

_MAY_NEST = "([{\n"
_MAY_LINK = regex(r"""[-+*/%@&|^~.<>=(\[{"']|and|or|not|i[fns]|await|lambda""")
_BRACKETS = bytes.maketrans(b"[{]}", b"(())"), bytes(set(range(256)) - set(b"()[]{}"))
_DEEP_INDENT = regex(rf"\n[ \t\f]{{{MOST_NESTING - 1}}}")

_CODE = regex(
    r"(?P<template>\b(?:[fFtT][rR]?|[rR][fFtT])(?:\"\"\"|'''|\"|'))"
    # A keyword may follow a number with no space, as in `0xfor`.
    rf"|(?P<link>{STRING}|[-+*/%@&|^~.<>]|[=!]=|(?<![g-ik-z_])(?:and|or|not|i[fns]|for|await)\b)"
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<comma>[,;])|(?P<colon>:)|(?P<lambda>\blambda\b)"
    r"|(?P<line>\n(?:[ \t]*\f)*(?P<indent>[ \t]*))|(?P<elif>\belif\b)|#[^\n]*|\\\n",
    re.DOTALL,
)
_FORMAT_SPECIFICATION = regex(r"(?P<open>\{)|(?P<close>\})")


class _Level(Struct):
    """An open bracket or f-string, and how tall the tree inside it has grown."""

    tokens: re.Pattern[str] = _CODE
    """What matters here: strings and comments mean nothing in the text of an f-string."""
    links: int = 0
    lambdas: int = 0
    tallest_child: int = 0
    tallest: int = 0

    def end_expression(self) -> int:
        self.tallest = max(self.tallest, self.links + self.lambdas + self.tallest_child)
        self.links = self.tallest_child = 0
        return self.tallest


def refusal(text: str) -> str | None:
    """Why this block, which has line feeds only, is past a limit, if it is."""
    if len(text) > MOST_CHARACTERS:
        return f"it is longer than {MOST_CHARACTERS:,} characters"
    if _is_far_from_limits(text):
        return None
    levels = [_Level()]
    indents: list[int] = []
    branches = position = 0
    while True:
        level = levels[-1]
        token = level.tokens.search(text, position)
        if token is None:
            break
        position, kind = token.end(), token.lastgroup
        if kind == "link":
            level.links += 1
        elif kind == "lambda":
            level.lambdas += 1
        elif kind in ("open", "template"):
            level.links += 1
            levels.append(_Level(_template(token[0]) if kind == "template" else _CODE))
        elif kind == "close" and len(levels) > 1:
            parent = levels[-2]
            parent.tallest_child = max(parent.tallest_child, levels.pop().end_expression())
        elif kind == "comma":
            level.end_expression()
        elif kind == "colon" and len(levels) > 1 and levels[-2].tokens is not _CODE:
            level.tokens = _FORMAT_SPECIFICATION
        elif kind == "elif":
            branches += 1
        elif kind == "line" and len(levels) == 1:
            level.end_expression()
            level.lambdas = 0
            if text[position : position + 1] not in "\n#":
                width = len(token["indent"])
                indents = [*(outer for outer in indents if outer < width), width]
        if len(levels) > MOST_NESTING or len(indents) > MOST_NESTING:
            return f"it is nested more than {MOST_NESTING} levels deep"
    if branches > MOST_BRANCHES:
        return f"it has more than {MOST_BRANCHES} `elif` branches"
    if sum(level.end_expression() for level in levels) > MOST_CHAINED:
        return f"it chains more than {MOST_CHAINED:,} operators, calls or strings"
    return None


def _is_far_from_limits(text: str) -> bool:
    """Most blocks are, which counting shows."""
    if len(text) <= MOST_CHAINED and sum(map(text.count, _MAY_NEST)) < MOST_NESTING / 2:
        return True
    if text.count("elif") > MOST_BRANCHES or _DEEP_INDENT.search(text):
        return False
    brackets, written = (
        t.encode(errors="replace").translate(*_BRACKETS) for t in (mask(text), text)
    )
    # An f-string may nest as deeply as it has brackets.
    for _ in range((MOST_NESTING - 2 * (written.count(b"(") - brackets.count(b"("))) // 2):
        if not (brackets := brackets.replace(b"()", b"")):
            return len(_MAY_LINK.findall(text)) < MOST_CHAINED
    return False


@cache
def _template(opener: str) -> re.Pattern[str]:
    quotes = opener.lstrip("fFtTrR")
    line_end = "|\n" if len(quotes) == 1 else ""
    return re.compile(rf"\\[^{{]|\{{\{{|(?P<open>\{{)|(?P<close>{quotes}{line_end})")
