"""Keeps the lines that a fix touches within the line length, and what follows them aligned."""

import re
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import groupby, pairwise
from typing import NamedTuple

from rocm_lsp.rules.editing import Editor
from rocm_lsp.syntax.masking import mask
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.lines import LINE_END
from rocm_lsp.text.patterns import regex

_FOR_A_TOOL = regex(r"#.*\b(?:noqa|pragma|nosec|(?:type|rocm|pylint|pyright|ty|fmt|ruff):)")
"""Such a comment speaks of its own line, which therefore has to stay whole."""
_CHOICE = regex(
    r"""\s*(?:[\w."]+ ?\+?=|"+:|return|(?:el)?if) ?(?!=|yield|lambda)"""
    r"(?P<value>[^\s,:;=*][^,:;]*? (?:else|and|or) [^,:;]*?)[,:]?\s*"
)
_JOINT = regex(r"(?<=\S) (?:(?:if|else) |(?:and|or) (?!.* else ))")
_SUM = regex(r"(?<=\S) [-+] ")
_SIGN = regex(r"[()\[\]{},]|\blambda\b|\bfor\b")


class _Group(NamedTuple):
    """What stands between two brackets, of which one or both may be on other lines."""

    opener: int | None
    closer: int | None
    commas: list[int]
    is_bare_list: bool
    """Whether its commas are all that divide it, so that each item may have a line."""


def laid_out(editor: Editor, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Edits that span or add lines have seen to their own layout."""
    lines = editor.lines
    ordered = sorted(edits, key=lambda edit: edit.span)
    spanned = {
        row
        for span, text in ordered
        if LINE_END.search(text) or LINE_END.search(lines.text, *span)
        for row in range(lines.position(span.start)[0], lines.position(span.end)[0] + 1)
    }
    rows = {
        row: list(group)
        for row, group in groupby(ordered, lambda edit: lines.position(edit.span.start)[0])
    }
    shifts: dict[int, int] = {}
    pending = list(rows)
    while pending:
        row = heappop(pending)
        on_row, shift = rows[row], shifts.get(row, 0)
        if row in spanned or not _is_plain_line(editor, row):
            yield from on_row
            continue
        span, old = lines.line_span(row), lines.line(row)
        within = [Edit(Span(s.start - span.start, s.end - span.start), t) for s, t in on_row]
        new = apply_edits(old, within)
        new = " " * shift + new if shift > 0 else new[-shift:]
        for later, change in _misaligned(editor, row, new) if on_row else ():
            if later not in rows:
                rows[later] = []
                heappush(pending, later)
            shifts[later] = change
        pieces = [new]
        if len(old) <= editor.line_length and not _FOR_A_TOOL.search(new):
            near = within[0].span.start if within else 0
            pieces = _broken(editor, new, near, _is_hugged(editor, row))
        is_as_edited = len(pieces) == 1 and not shift
        yield from on_row if is_as_edited else [Edit(span, lines.newline.join(pieces))]


def wrapped(editor: Editor, line: str) -> list[str]:
    """A new line of code, as several if it is too long."""
    return _broken(editor, line, 0, is_hugged=False)


def _is_plain_line(editor: Editor, row: int) -> bool:
    """Neither end lies in a string, and no backslash joins it to another."""
    code, starts = editor.code, editor.lines.starts
    ends = starts[row : row + 2]
    return all(end == 0 or code[end - 1] == "\n" for end in ends)


def _masked(editor: Editor, row: int) -> str:
    return editor.code[slice(*editor.lines.line_span(max(row, 0)))]


def _is_hugged(editor: Editor, row: int) -> bool:
    """Whether the line is all that stands between two brackets."""
    before, after = _masked(editor, row - 1).rstrip(), _masked(editor, row + 1).lstrip()
    return before.endswith(("(", "[", "{")) and after.startswith((")", "]", "}"))


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _groups(code: str) -> list[_Group]:
    """Those that the line closes, from left to right, and then those that it leaves open."""
    closed, opened = [], [_Group(None, None, [], True)]
    for sign in _SIGN.finditer(code):
        if sign[0] in "([{":
            opened.append(_Group(sign.start(), None, [], True))
        elif sign[0] in ")]}":
            closed.append(opened.pop()._replace(closer=sign.start()))
            opened = opened or [_Group(None, None, [], True)]
        elif sign[0] == ",":
            opened[-1].commas.append(sign.start())
        else:
            opened[-1] = opened[-1]._replace(is_bare_list=False)
    return [*sorted(closed, key=lambda group: group.opener or 0), *opened]


def _left_open(code: str) -> list[int]:
    groups = _groups(code)
    return [each.opener for each in groups if each.opener is not None and each.closer is None]


def _misaligned(editor: Editor, row: int, new: str) -> Iterator[tuple[int, int]]:
    """The lines that hung from a bracket which has moved, each with how far it has to follow."""
    old = _masked(editor, row)
    before, after = _left_open(old), _left_open(mask(new))
    if len(before) != len(after):
        return
    moves = {a + 1: b - a for a, b in zip(before, after, strict=True) if old[a + 1 :].strip()}
    depth = len(before)
    while depth > 0 and moves and (row := row + 1) < len(editor.lines.starts):
        line = _masked(editor, row)
        columns = [column for column in moves if column <= len(_margin(line))]
        if line.strip() and columns and moves[columns[-1]] and _is_plain_line(editor, row):
            if "\t" not in _margin(line):
                yield row, moves[columns[-1]]
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))


def _broken(editor: Editor, line: str, near: int, is_hugged: bool) -> list[str]:
    """Breaks at the brackets around or after `near`, much as black would."""
    if len(line) <= editor.line_length:
        return [line]
    code, margin = mask(line), _margin(line)
    groups = _groups(code)
    own = [each for each in groups if each.opener is None and each.closer is None]
    is_whole = all((each.opener is None) == (each.closer is None) for each in groups)
    if is_hugged and is_whole and own[0].commas and own[0].is_bare_list:
        return _one_per_line(editor, line, own[0].commas)
    if not is_whole:
        return _filled(editor, line, groups)
    is_tuple = (
        own[0].commas and re.match(r"\s*(?:return |[\w., ]+=)", code) and code.rstrip()[-1] != ","
    )
    if is_tuple or code.lstrip().startswith(("from ", "import ")):
        return [line]
    pairs = [(g.opener, g.closer) for g in groups if g.opener is not None and g.closer is not None]
    outside = _outside_brackets(code, pairs)
    if pieces := _in_parentheses(editor, line, outside):
        return pieces
    if (
        is_hugged
        and not re.search(r"[,:]|(?<![=!<>])=(?!=)| for ", outside)
        and (joint := _JOINT.search(outside) or _SUM.search(outside))
    ):
        cuts = [0, *(each.start() for each in joint.re.finditer(outside)), len(line)]
        parts = (margin + line[first:last].strip() for first, last in pairwise(cuts))
        return [piece for part in parts for piece in wrapped(editor, part)]
    for opener, closer in pairs:
        is_index = code[opener] == "[" and re.search(r"[\w)\]]$", code[:opener])
        if opener < min(editor.line_length, closer - 1) and closer >= near and not is_index:
            body = margin + editor.indent_unit + line[opener + 1 : closer].strip()
            middle = _broken(editor, body, 0, is_hugged=True)
            return [line[: opener + 1], *middle, margin + line[closer:]]
    return [line]


def _outside_brackets(code: str, pairs: list[tuple[int, int]]) -> str:
    outside = list(code)
    for opener, closer in pairs:
        outside[opener : closer + 1] = "_" * (closer + 1 - opener)
    return "".join(outside)


def _in_parentheses(editor: Editor, line: str, outside: str) -> list[str]:
    """For a value that is a choice, which reads badly when a bracket within it is broken."""
    if not (found := _CHOICE.fullmatch(outside)):
        return []
    (start, end), margin = found.span("value"), _margin(line)
    body = _broken(editor, margin + editor.indent_unit + line[start:end], 0, is_hugged=True)
    return [f"{line[:start]}(", *body, f"{margin}){line[end:]}"]


def _one_per_line(editor: Editor, line: str, commas: list[int]) -> list[str]:
    end = len(mask(line).rstrip())
    if line[end:].strip():
        return [line]  # Nobody knows which item the comment is about.
    items = (line[start + 1 : stop].strip() for start, stop in pairwise([-1, *commas, end]))
    return [
        piece
        for item in filter(None, items)
        for piece in wrapped(editor, f"{_margin(line)}{item},")
    ]


def _filled(editor: Editor, line: str, groups: list[_Group]) -> list[str]:
    """In a call that already runs over several lines, what does not fit goes on the next."""
    end = len(mask(line).rstrip()) - 1
    places = [
        (comma, _margin(line) if group.opener is None else " " * (group.opener + 1))
        for group in groups
        if (group.opener is None) != (group.closer is None)
        for comma in group.commas
        if comma < min(editor.line_length, end)
    ]
    if not places:
        return [line]
    comma, margin = max(places)
    return [line[: comma + 1], margin + line[comma + 1 :].lstrip()]
