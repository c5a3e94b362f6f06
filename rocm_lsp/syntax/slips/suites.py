"""Makes statements that each parse fit together: a header and its body, a `try` and its handler."""

import ast
from collections.abc import Iterator

from rocm_lsp.syntax.slips.lines import Line
from rocm_lsp.syntax.slips.shapes import DECORATOR, SIMPLE
from rocm_lsp.text.patterns import regex

_MOST_MISFITS = 30
_NEIGHBOURS = 3
_WORD = regex(r"\s*[\w.]+\s*")
_DECORATED = regex(r"\s*(?:@|def|class)")
_ALWAYS = "if 1:"
_STAND_INS = ("", SIMPLE, "if _:", "try:", "except:", "case _:", "match _:")

_Change = tuple[int, str]
"""The index of a line, and the statement to put there."""


def mend_suites(lines: list[Line]) -> bool:
    """Says whether it succeeded. Python judges an outline that has a row for each line."""
    first = next((line for line in lines if line.written or line.has_code), lines[0])
    outline = [line.margin + line.shape if line.shape else "" for line in lines]
    for _ in range(_MOST_MISFITS):
        if (misfit := _first_misfit(outline, first.margin)) is None:
            return True
        best, reached = None, -1
        for index, text in _changes(lines, outline, misfit):
            after = _first_misfit([*outline[:index], text, *outline[index + 1 :]], first.margin)
            if after is None or after > reached:
                best, reached = (index, text), after or 0
            if after is None:
                break
        if best is None:
            break
        index, outline[best[0]] = best
        _replace_statement(lines, index, outline[index])
    return False


def _first_misfit(outline: list[str], margin: str) -> int | None:
    # The block may be indented, and the statement after it shows what it has left open.
    opening = _ALWAYS if margin.strip("\f") else ""
    try:
        ast.parse("\n".join([opening, *outline, margin + SIMPLE]))
    except SyntaxError as error:
        return min((error.lineno or 2) - 2, len(outline))
    except (RecursionError, MemoryError):
        return 0
    indent = len(margin.rpartition("\f")[2])
    return next((i for i, row in enumerate(outline) if row and _indent(row) < indent), None)


def _changes(lines: list[Line], outline: list[str], misfit: int) -> Iterator[_Change]:
    """The likeliest first: lines that were broken, then those that may be a first word."""
    near = [
        index
        for index in range(min(misfit, len(lines) - 1), -1, -1)
        if outline[index] or (lines[index].written and not lines[index].is_continuation)
    ][:_NEIGHBOURS]
    before = [index for index in near if index < misfit]
    unsure = [i for i in near if lines[i].written or _WORD.fullmatch(lines[i].code)]
    for index in unsure:
        for stand_in in _STAND_INS:
            if (text := stand_in and lines[index].margin + stand_in) != outline[index]:
                yield index, text
    if misfit + 1 < len(outline) and _DECORATED.match(outline[misfit + 1]):
        if before and outline[before[0]].endswith(DECORATOR):
            yield misfit, ""
    for index in before[:1]:
        if outline[index].endswith((":", DECORATOR)):
            yield from ((index, text) for text in ("", lines[index].margin + SIMPLE))
    tries = (i for i in range(misfit - 1, -1, -1) if outline[i].lstrip() == "try:")
    for _, index in zip(range(_NEIGHBOURS), tries, strict=False):
        yield index, lines[index].margin + _ALWAYS
    for index in before[:1]:
        # An empty line is where the header of a body that was indented first is about to go.
        if index < misfit - 1 and not lines[misfit - 1].is_continuation:
            yield misfit - 1, lines[index].margin + _ALWAYS
    yield from ((index, "") for index in near if outline[index])
    yield from ((index, lines[index].margin + "if _:") for index in before[:1])


def _replace_statement(lines: list[Line], start: int, text: str) -> None:
    lines[start].replace(text)
    for line in lines[start + 1 :]:
        if not line.is_continuation:
            break
        line.replace("")


def _indent(row: str) -> int:
    row = row.rpartition("\f")[2]
    return len(row) - len(row.lstrip())
