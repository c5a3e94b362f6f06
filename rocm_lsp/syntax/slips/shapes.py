"""Judges one statement apart from its neighbours."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import lru_cache

import libcst as cst

from rocm_lsp.syntax.limits import refusal
from rocm_lsp.syntax.masking import mask

SIMPLE = "_"
DECORATOR = "@_"
_HEADERS = {
    "if": "if _:",
    "elif": "elif _:",
    "else": "else:",
    "for": "while _:",
    "while": "while _:",
    "try": "try:",
    "except": "except _:",
    "finally": "finally:",
    "with": "with _:",
    "def": "def _():",
    "class": "class _:",
    "match": "match _:",
    "case": "case _:",
}
_KEYWORD = re.compile(rf"\s*(?:async\s+)?({'|'.join(_HEADERS)})\b")
_BEFORE = {
    **dict.fromkeys(("elif", "else"), "if _:_\n"),
    **dict.fromkeys(("except", "finally"), "try:_\n"),
    "case": "match _:\n ",
}

Parser = Callable[[str], object]


def keyword_of(statement: str) -> str:
    """The word that makes it a compound statement or a clause of one, if any."""
    found = _KEYWORD.match(statement)
    return found[1] if found else ""


def header_for(keyword: str) -> str:
    return _HEADERS[keyword]


def shape_of(statement: str) -> str | None:
    """The least code that fits the same places in a suite. None if it does not parse."""
    # libcst knows syntax that is newer than the Python which runs us.
    return quick_shape_of(statement) or _shape(statement, cst.parse_module)


def quick_shape_of(statement: str) -> str | None:
    return _shape(statement, ast.parse)


def is_surely_valid(block: str) -> bool:
    """Many times quicker than a parse by libcst."""
    return _parses("if _:\n" * block.startswith((" ", "\t")) + block, ast.parse)


def unclosed(code: str) -> int:
    """How many more brackets the masked code opens than it closes."""
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


@lru_cache(2048)
def _shape(statement: str, parser: Parser) -> str | None:
    statement = statement.strip()
    if statement.startswith("@"):
        return DECORATOR if _parses(f"{statement}\ndef _():_", parser) else None
    keyword = keyword_of(statement)
    if keyword in ("", "match", "case") and _parses(statement, parser):
        return SIMPLE
    if not keyword:
        return None
    is_open = mask(statement).rstrip().endswith(":")
    body = "\n  case _:_" if keyword == "match" else "\n  _" * is_open
    after = "\nfinally:_" * (keyword == "try")
    if _parses(_BEFORE.get(keyword, "") + statement + body + after, parser):
        return _HEADERS[keyword] + SIMPLE * (not is_open)
    return None


def _parses(source: str, parser: Parser) -> bool:
    if source.endswith("\\") or refusal(source):
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            parser(source.encode(errors="replace").decode() + "\n")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError):
            return False
    return True
