"""Finds kernel launches as they are written, which is how hipify meets them."""

import re
from functools import lru_cache
from typing import NamedTuple

from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_LAUNCH = regex(r"(<\s*<\s*<)(?!<)([^;]{1,600}?)(>\s*>\s*>)(?=\s*\()")
_MEMBER = regex(r"(?:\.|->)\s*\w+\s*(?:<[^;]*>)?\s*\Z|\]\s*\Z")
_POINTED_TO = regex(r"\(\s*\*\s*\w+\s*\)\s*\Z")
_REACH = 120


class Launch(NamedTuple):
    opening: Span
    sizes: str
    closing: Span
    is_of_member: bool


@lru_cache(512)
def launches(code: str) -> list[Launch]:
    found = []
    for each in _LAUNCH.finditer(code):
        before = code[max(each.start() - _REACH, 0) : each.start()]
        if not before.rstrip().endswith("operator"):
            last = re.split(r"[;{})]", before)[-1]
            is_of_member = bool(_MEMBER.search(last) or _POINTED_TO.search(before))
            found.append(Launch(Span(*each.span(1)), each[2], Span(*each.span(3)), is_of_member))
    return found
