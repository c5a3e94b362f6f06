"""Says "GPU" for "CUDA" in a string, across its f-string fields and joined literals."""

import ast
import re
from typing import NamedTuple

from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix, Unfixable
from rocm_lsp.rules.safety.messages import matched
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.syntax.nodes import text_in
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

_START = r"(?<![\w./`'\"=:$-])"
_WORD = rf"{_START}(?:CUDA|Cuda)"
_ANY_CASE = rf"(?:{_WORD}|(?:^|(?<=\ba )|(?<=\b[Nn]o )|(?<=\bon )|(?<=\bbut ))cuda)"
_KIND = rf"{_ANY_CASE}(?:[- ](?:capable|enabled|compatible))?"
_DTYPES = r"(?:(?i:b?f(?:p|loat)?\d+|u?int\d+|bool)[/ ])*"
_STATE = r"(?:(?:is|was) (?:not |un)?|not |un)(?:available|found|detected|required)\b"
_CLAUSE = r"(?:^|[^\w\s]|\b(?:but|and|[Nn]o))\s*"
_END = r"(?=\s*(?:[.!,;](?:\s|$)|$)| (?:to|for|but|when|because)\b)"
_SOFTWARE = regex(rf"{_WORD}(?=[A-Z][a-z]| (?:kernel|backend|extension|graph|runtime)s?\b)")

# The group is what gets replaced, and the first pattern to match at a place wins.
_PHRASES = [
    (regex(pattern), words)
    for pattern, words in (
        (rf"({_KIND} )GPUs?\b", ""),
        (rf"({_KIND}) (?:[Dd]evices?|cards?|hardware)\b", "GPU"),
        (rf"({_ANY_CASE}) (?:memory|cache|{_DTYPES}(?:tensors?|inputs?))\b", "GPU"),
        (rf"({_WORD}) ['`]?(?:--device|device=)", "GPU"),
        (rf"\b(?:[Rr]equires?|[Nn]eeds?|[Ww]ithout|[Uu]se) ({_WORD}){_END}", "a GPU"),
        (rf"\b(?:[Oo]n|[Tt]o|[Uu]sing|[Nn]o) ({_WORD}){_END}", "GPU"),
    )
]
_MISSING = r"(?P<verb>is|was) (?:not |un)(?=available|found|detected)"
_JOINER = r"\b(?:but|while|because|since|when|[Ii]f|as|and) "
_AVAILABILITY = [
    (regex(pattern), words)
    for pattern, words in (
        (rf"(?:{_JOINER}|{_CLAUSE})({_ANY_CASE} {_MISSING})", r"no GPU \g<verb> "),
        (rf"(?:{_JOINER}|{_CLAUSE})(?<![Nn]o )({_ANY_CASE}) (?=is|was){_STATE}", "a GPU"),
        (rf"{_CLAUSE}({_ANY_CASE}) (?:{_STATE}|required\b|available\b)", "GPU"),
    )
]
_SENTENCE_START = regex(r"(?:^|[.!?:\]*=>-] )\W*$")


class Rewording(NamedTuple):
    span: Span
    """In the text that was searched."""
    words: str


def spoken_text(string: ast.AST) -> str:
    """With a hole for each field."""
    parts = string.values if isinstance(string, ast.JoinedStr) else [string]
    texts = (HOLE if isinstance(each, ast.FormattedValue) else text_in(each) for each in parts)
    return re.sub(r"[\n\r\t]", "  ", "".join(texts))


def rewordings(text: str) -> list[Rewording]:
    if _SOFTWARE.search(text):
        return []  # As in "the CUDA kernel needs a CUDA device".
    # "A GPU was found, but CUDA is not available" means the software.
    is_contrast = re.search(r"\bGPUs?\b", text) is not None
    found: dict[int, Rewording] = {}
    for pattern, words in _PHRASES if is_contrast else [*_PHRASES, *_AVAILABILITY]:
        for match in pattern.finditer(text):
            if not (is_contrast and words == "a GPU"):
                new, before = match.expand(words), text[: match.start(1)]
                if match[1][0] == "C" and _SENTENCE_START.search(before[-20:]):
                    new = new[:1].upper() + new[1:]
                found.setdefault(match.start(1), Rewording(Span(*match.span(1)), new))
    return list(found.values())


def is_about_cuda_itself(text: str) -> bool:
    """As against a CUDA device or tensor."""
    return any(re.search(r"(?i:a|no) GPU", each.words) for each in rewordings(text))


def reword(editor: Editor, string: ast.AST) -> Fix:
    offsets, message = list[int](), ""
    for (start, end), is_field in editor.pieces(string):
        text = HOLE if is_field else _with_plain_spacing(editor.lines.text[start:end])
        offsets += range(start, start + len(text))
        message += text
    edits, changed = list[Edit](), list[str]()
    for (start, end), words in rewordings(message):
        whole = re.compile(r"\w*").match(message, end - 1)
        changed += re.findall(r"\w+", message[start : whole.end() if whole else end])
        # The words may run on into the next literal, so each stretch is its own edit.
        breaks = [i for i in range(start + 1, end) if offsets[i] != offsets[i - 1] + 1]
        for first, last in zip([start, *breaks], [*breaks, end], strict=True):
            span = Span(offsets[first], offsets[last - 1] + 1)
            edits.append(Edit(span, words if first == start else ""))
    if not edits:
        raise Unfixable
    first, last = (editor.lines.position(offset)[0] for offset in editor.span(string))
    unsafe = matched(editor.context, message, changed, range(first, last + 1))
    return Fix('Say "GPU" instead of "CUDA"', tuple(edits), unsafe)


def _with_plain_spacing(written: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "  " if escape[1] in "nrt" else escape[0], written)
