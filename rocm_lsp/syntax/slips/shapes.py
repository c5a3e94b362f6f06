"""Judges one statement apart from its neighbours."""

from collections.abc import Callable
from functools import lru_cache

from rocm_lsp.syntax.grammar import parse_module, parse_standard
from rocm_lsp.syntax.limits import refusal
from rocm_lsp.syntax.masking import mask
from rocm_lsp.text.patterns import regex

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
_KEYWORD = regex(rf"\s*(?:async\s+)?({'|'.join(_HEADERS)})\b")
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
    return _shape(statement, parse_module)


def quick_shape_of(statement: str) -> str | None:
    return _shape(statement, parse_standard)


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
    try:
        parser(source + "\n")
    except SyntaxError:
        return False
    return True
