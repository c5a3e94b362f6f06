"""Tells a half-typed line that would part what belongs together, were it to start a block."""

from rocm_lsp.syntax.slips.shapes import keyword_of, shape_of, unclosed
from rocm_lsp.text.patterns import regex

_INDENT = regex(r"\f*([ \t]*)")
_CLAUSE = regex(r"\s*(?:else|elif|except|finally)\b")
_WORD = regex(r"\s*(?!(?:pass|return|raise|break|continue)\b)\w[\w.]*\s*")
_DECORATED = regex(r"\s*(?:@|(?:async +)?(?:def|class) )")
_DEFINITION = ("def", "class")
_TWO_MARGINS = regex(r"([ \t]*)\S.*: *\n(?: *\n)*([ \t]*)\S")
_CODE_LINE = regex(r"\n\s*(\S.*)")


def is_stray(text: str, code: str, start: int, end: int, *, decorated: bool) -> bool:
    """Of the first line of a statement. `code` is the masked text.

    Most statements are cleared by their surroundings, and are not parsed.
    """
    if (line_end := code.find("\n", start, end)) < 0:
        line_end = end
    line = code[start:line_end]
    below = _CODE_LINE.search(code, line_end, end)
    if below is None:
        # A clause that stands further out belongs to the statement around this one.
        clause = margin_of(code, end) >= margin_of(code, start) and _CLAUSE.match(code, end)
        is_inside = decorated and _DECORATED.match(code, end)
        if not keyword_of(line) and not line.lstrip().startswith("@"):
            # What follows it was plainly there first.
            if (clause and _has_body(code, end)) or (is_inside and end == line_end + 1):
                return True
        if not (clause or is_inside or keyword_of(line) in _DEFINITION):
            return False
    elif keyword_of(line) or _is_bracketed(below[1].rstrip(), code[line_end:end]):
        return False
    shape = shape_of(text[start:line_end].replace("\r\n", "\n").replace("\r", "\n"))
    if below is not None and line.lstrip().startswith("@"):
        return True
    return shape is None or shape.endswith(":") or _WORD.fullmatch(line) is not None


def margin_of(code: str, line_start: int) -> int:
    found = _INDENT.match(code, line_start)
    return len(found[1]) if found else 0


def _has_body(code: str, header: int) -> bool:
    found = _TWO_MARGINS.match(code, header)
    return found is not None and len(found[2]) > len(found[1])


def _is_bracketed(first: str, lines: str) -> bool:
    return first.endswith(",") or first[0] in ")]}" or unclosed(lines) != 0
