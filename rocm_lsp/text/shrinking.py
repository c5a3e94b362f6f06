"""Cuts an edit down to the words that it changes, so that it repeats none of the user's text."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

_LINE = regex(r"[ \t]+|[^\r\n]+|\r\n|[\r\n]")
_WORD = regex(r"\w+|[ \t]+|\r\n|.", re.DOTALL)


def shrunk(text: str, edit: Edit) -> Iterator[Edit]:
    for in_lines in _differences(text, edit, _LINE):
        yield from _differences(text, in_lines, _WORD)


def _differences(text: str, edit: Edit, token: re.Pattern[str]) -> Iterator[Edit]:
    old, new = token.findall(text, *edit.span), token.findall(edit.text)
    offsets = list(accumulate(map(len, old), initial=edit.span.start))
    matcher = SequenceMatcher(str.isspace, old, new)
    for change, first, last, start, end in matcher.get_opcodes():
        if change != "equal":
            yield Edit(Span(offsets[first], offsets[last]), "".join(new[start:end]))
