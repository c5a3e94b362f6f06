"""Why a file, or a part of one, could not be read."""

import re
from itertools import islice

from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

DEEPEST = 50
MOST_CHARACTERS = 2_000_000
MOST_WORDS = 100_000
LONGEST_LINE = 20_000
TEMPLATE = regex(r"\{\{|\{%|<%")
"""Text with these is for a template engine, so its faults are none of our business."""

_WORD = regex(r"\w+|\S")
_LONG_LINE = regex(rf"(?<![^\r\n])[^\r\n]{{{LONGEST_LINE + 1}}}")
_LONG_KEY = regex(rf"^(?:[^.,=#\n]+\.){{{2 * DEEPEST}}}", re.MULTILINE)


class Fault(Exception):
    def __init__(self, reason: str, span: Span, *, past_limit: bool = False) -> None:
        """`reason` is a clause, and `span` is all the text that goes unread."""
        super().__init__(reason)
        self.reason, self.span, self.past_limit = reason, span, past_limit


def check_size(text: str) -> None:
    whole = Span(0, len(text))
    if len(text) > MOST_CHARACTERS:
        raise Fault(f"it is longer than {MOST_CHARACTERS:,} characters", whole, past_limit=True)
    if line := _LONG_LINE.search(text):
        reason = f"a line is longer than {LONGEST_LINE:,} characters"
        raise Fault(reason, Span(line.start(), len(text)), past_limit=True)
    if next(islice(_WORD.finditer(text), MOST_WORDS, None), None):
        raise Fault(f"it has more than {MOST_WORDS:,} words and signs", whole, past_limit=True)


def check_toml_keys(text: str) -> None:
    """tomli's time grows with the square of a dotted key's length."""
    if key := _LONG_KEY.search(text):
        check_depth(DEEPEST + 1, Span(key.start(), len(text)))


def check_depth(depth: int, span: Span) -> None:
    if depth > DEEPEST:
        raise Fault(f"it is nested more than {DEEPEST} levels deep", span, past_limit=True)
