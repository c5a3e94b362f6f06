"""Finds strings and comments without parsing, also in half-typed code."""

import re
from collections.abc import Iterator

from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.patterns import regex

# No valid code has a word right after a string, but for these.
_WORD = r"(?!(?:if|else|for|in|is|not|and|or|as|async|from)\b|[rbfutRBFUT]{1,2}['\"])\w"
_PLAIN = r"[^\"'#\\\n]*"
_LONE_QUOTE = rf"{_PLAIN}Q(?!QQ)(?:{_PLAIN}Q{_PLAIN}Q)*{_PLAIN}(?![^\n])"
# A half-typed escape at the end of a line does not carry a string over to the next.
_CARRIED_OVER = rf"(?:\\.[^Q\\\n]*)+Q(?!{_WORD}|{_LONE_QUOTE})"
_SINGLE = rf"Q[^Q\\\n]*(?:\\[^\n][^Q\\\n]*)*(?:Q|{_CARRIED_OVER}|\\|)"
_TRIPLE = r"QQQ[^Q\\]*(?:(?:\\.|Q(?!QQ))[^Q\\]*)*(?:QQQ)?"
STRING = "|".join(form.replace("Q", quote) for form in (_TRIPLE, _SINGLE) for quote in "\"'")
_HEADER = r"(?:def|class) |(?:if|while|with|try)\b(?![^\n]*\belse\b)[^\n]*: *\n"
"""What a half-typed backslash cannot carry a line over to."""
_TOKEN = regex(rf"#[^\n]*|\\\n(?![ \t]*(?:{_HEADER}))|{STRING}", re.DOTALL)
_TRIPLE_QUOTES = ('"""', "'''")

NEVER_IN_BRACKETS = regex(
    r"[ \t\f]*(?:(?:def|async +def|class|import|with|while|return|raise|assert)\b *[^\s=]"
    r"|try *:|from +[\w.]+ +import\b)"
)
"""A keyword alone may be the start of an argument, as `def` is of `default=1`."""
_WORD_AFTER_STRING = regex(_WORD)
_BEFORE_OPENING_QUOTES = regex(r"(?::[ \t]*\n\s*|[=(,]\s*|return )[rbfutRBFUT]{0,2}\Z")
_MOST_REPAIRS = 8


def mask(text: str, *, joining: bool = True) -> str:
    """The text with strings turned to quotes and comments to spaces, offset for offset.

    Each line feed that remains ends a logical line or lies between brackets, or without
    `joining`, follows a backslash.
    """
    return _TOKEN.sub(_blank if joining else _blank_within_line, _repaired(text))


def has_unclosed_quotes(text: str) -> bool:
    """Whether masking may have to guess where a triple-quoted string ends."""
    return any(text.count(quotes) % 2 for quotes in _TRIPLE_QUOTES)


def comments(text: str) -> Iterator[Span]:
    for token in _TOKEN.finditer(_repaired(text)):
        if token[0][0] == "#":
            start, end = token.span()
            yield Span(start, end - (text[end - 1] == "\r"))


def without_comments(text: str) -> str:
    return apply_edits(text, (Edit(span, "") for span in comments(text))) if "#" in text else text


def strings(text: str) -> Iterator[Span]:
    """Each string literal, without its prefix."""
    return (
        Span(*token.span()) for token in _TOKEN.finditer(_repaired(text)) if token[0][0] in "\"'"
    )


def _blank(token: re.Match[str]) -> str:
    text = token[0]
    return (" " if text[0] in "#\\" else '"') * len(text)


def _blank_within_line(token: re.Match[str]) -> str:
    return token[0] if token[0][0] == "\\" else _blank(token)


def _repaired(text: str) -> str:
    """Line feeds only, and no unclosed triple quote to turn the rest of the file inside out."""
    if "\r" in text:
        text = text.replace("\\\r\n", "\\\n ").replace("\r\n", " \n").replace("\r", "\n")
    for start in unclosed_quotes(text):
        text = _defused(text, start)
    return text


def unclosed_quotes(text: str) -> Iterator[int]:
    """Where triple quotes seem to open a string that nothing closes."""
    for _ in range(_MOST_REPAIRS):
        if not has_unclosed_quotes(text) or (start := _first_unclosed(text)) is None:
            break
        yield start
        text = _defused(text, start)


def _defused(text: str, start: int) -> str:
    return f"{text[:start]}0{text[start]} {text[start + 3 :]}"


def _first_unclosed(text: str) -> int | None:
    """Where the first string starts that a later string's opening quotes seem to close."""
    suspects: dict[str, int] = {}
    for token in _TOKEN.finditer(text):
        quotes = token[0][:3]
        if quotes not in _TRIPLE_QUOTES:
            continue
        start, end = token.span()
        closed = end - start >= 6 and token[0].endswith(quotes)
        if not closed or _WORD_AFTER_STRING.match(text, end):
            return suspects.get(quotes, start)
        if "\n" in token[0] and _BEFORE_OPENING_QUOTES.search(token[0][-80:-3]):
            suspects.setdefault(quotes, start)
    return None
