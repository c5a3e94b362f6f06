"""The edits that the fixes of C++ are made of. Each gives None where it cannot be sure."""

import re
from functools import lru_cache

from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.builds import Place, Source
from rocm_lsp.semantics.native.unit import Unit
from rocm_lsp.syntax.native.scanning import Directive, scan
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_lines_of = lru_cache(16)(LineIndex)
_PREAMBLE = regex(r"\s*(?:#\s*pragma\s+once\b\s*)?")


def fix_of(title: str, *edits: Edit | None, unsafe: str = "") -> Fix | None:
    return None if None in edits else Fix(title, tuple(filter(None, edits)), unsafe)


def replacing(unit: Unit, place: Place, old: str, new: str) -> Edit | None:
    return Edit(place.span, new) if unit.code_at(place) == old else None


def wrapping(place: Place, before: str, after: str) -> list[Edit]:
    return [Edit.insert(place.span.start, before), Edit.insert(place.span.end, after)]


def at_top(unit: Unit, place: Place, *lines: str) -> Edit | None:
    """Below the comments that the file starts with."""
    source = unit.source_at(place)
    code = _PREAMBLE.match(scan(source.text).code)
    return _lines_at(source, code.end() if code else 0, lines)


def after_includes(unit: Unit, place: Place, line: str) -> Edit | None:
    """For a header that nvcc has read by then. Any earlier, it could miss a macro that is set."""
    source = unit.source_at(place)
    code, directives = scan(source.text)
    before = [each for each in directives if each.span.start < place.span.start - source.start]
    arms: tuple[Directive, ...] = ()
    preamble: list[tuple[Directive, tuple[Directive, ...]]] = []
    end = 0
    for each in before:
        if each.name.startswith(("el", "endif")):
            arms = arms[:-1]
        if each.name.startswith(("if", "el")):
            arms += (each,)
        if not code[end : each.span.start].strip():
            preamble.append((each, arms))
            end = each.span.end
    last = next((e for e, own in reversed(preamble) if own == arms[: len(own)]), None)
    later = before[before.index(last) + 1 :] if last else before
    if any(each.name == "include" for each in later):
        return None
    if last is None:
        return at_top(unit, place, line)
    span = Span(source.start + last.span.start, source.start + last.span.end)
    return below(unit, Place(place.path, span), line)


def above(unit: Unit, place: Place, *lines: str) -> Edit | None:
    source = unit.source_at(place)
    return _lines_at(source, place.span.start - source.start, lines)


def below(unit: Unit, place: Place, *lines: str) -> Edit | None:
    source = unit.source_at(place)
    index = _lines_of(source.text)
    end = index.line_span(index.position(place.span.end - source.start)[0]).end
    # A comment may go on past the line's end.
    if not source.has_lines or scan(source.text).code[end : end + 2].strip(" ")[:1] not in "\n":
        return None
    if re.search(r"/\*|\\", source.text[place.span.end - source.start : end]):
        return None
    return Edit.insert(source.start + end, "".join(index.newline + line for line in lines))


def _lines_at(source: Source, offset: int, lines: tuple[str, ...]) -> Edit | None:
    index = _lines_of(source.text)
    row, column = index.position(offset)
    if not source.has_lines or index.line(row)[:column].strip() or (source.start and not row):
        return None
    start = source.start + offset - column
    return Edit.insert(start, "".join(line + index.newline for line in lines))
