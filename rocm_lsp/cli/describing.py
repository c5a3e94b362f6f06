"""Turns findings into diagnostics: offsets into cells, rows and columns, and excerpts."""

import difflib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from rocm_lsp.cli.reports import (
    Diagnostic,
    Extent,
    Hunk,
    Location,
    Mode,
    Note,
    Replacement,
    Suggestion,
)
from rocm_lsp.features.causes import waiting
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.fixing import choose_fix
from rocm_lsp.features.results import Finding, Related
from rocm_lsp.rules.model import Fix
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.lines import LINE_END, LineIndex
from rocm_lsp.text.secrets import secrets_in, without_secrets

_EXCERPT_ROWS = 4


class Describer:
    def __init__(self, path: Path, contents: Contents, mode: Mode) -> None:
        self._path, self._mode, self._notebook = path, mode, contents.notebook
        self._lines = LineIndex(contents.text)
        self._file_lines = LineIndex(contents.source.text)
        self._cell_lines: dict[int, LineIndex] = {}
        self._excerpts: dict[int, str] = {}
        self._suggestions: dict[int, tuple[Fix, Suggestion]] = {}
        """By the fix's identity, since many findings may share a large one."""

    def diagnostic(self, finding: Finding, fixes: Sequence[Fix], *, shown: bool) -> Diagnostic:
        allowed = choose_fix(fixes, unsafe=self._mode.unsafe)
        fix = allowed or choose_fix(fixes, unsafe=True)
        start, end = self._extent(finding.span)
        first = self._lines.position(finding.span.start)[0]
        rows = range(first, first + end.row - start.row + 1)[:_EXCERPT_ROWS]
        return Diagnostic(
            path=self._path,
            code=finding.rule.code,
            name=finding.rule.name,
            verdict=finding.verdict,
            message=without_secrets(finding.message),
            start=start,
            end=end,
            in_file=self._in_file(finding.span),
            at_import=finding.at_import,
            lines=tuple(map(self._excerpt, rows)),
            notes=tuple(map(self._note, finding.related)),
            sources=finding.sources,
            fix=self._suggestion(fix) if fix else None,
            fixable=allowed is not None,
            shown=shown,
            fingerprint=_fingerprint(self._lines.text[slice(*finding.span)]),
        )

    def dormant(self, finding: Finding) -> Note:
        message = without_secrets(waiting(finding.rule.code, finding.message))
        return Note(self._path, self._extent(finding.span).start, message)

    def _extent(self, span: Span) -> Extent:
        if not self._notebook:
            return _extent(self._lines, span)
        index, in_cell = self._notebook.joined.locate(span)
        cell = self._notebook.cells[index]
        lines = self._cell_lines.setdefault(index, LineIndex(cell.source))
        return _extent(lines, in_cell, cell.number)

    def _excerpt(self, row: int) -> str:
        if row not in self._excerpts:
            self._excerpts[row] = without_secrets(self._lines.line(row))
        return self._excerpts[row]

    def _in_file(self, span: Span) -> Extent:
        if not self._notebook:
            return self._extent(span)
        [edit] = self._notebook.spell([Edit(span, "")])
        return _extent(self._file_lines, edit.span)

    def _note(self, related: Related) -> Note:
        location = Location(related.row + 1, related.columns.start + 1)
        if related.path == self._path:
            offset = self._lines.offset(related.row, related.columns.start)
            location = self._extent(Span(offset, offset)).start
        return Note(related.path, location, without_secrets(related.message))

    def _suggestion(self, fix: Fix) -> Suggestion:
        if id(fix) not in self._suggestions:
            self._suggestions[id(fix)] = fix, self._described(fix)
        return self._suggestions[id(fix)][1]

    def _described(self, fix: Fix) -> Suggestion:
        edits = sorted(fix.edits, key=lambda edit: edit.span)
        replacements = (Replacement(*self._extent(edit.span), edit.text) for edit in edits)
        hunks = map(self._hunk, self._neighbours(edits)) if self._mode.survey else ()
        return Suggestion(
            without_secrets(fix.title),
            without_secrets(fix.unsafe),
            # With stars in it, an edit would damage the file.
            () if any(map(self._shows_secret, edits)) else tuple(replacements),
            tuple(hunks),
        )

    def _shows_secret(self, edit: Edit) -> bool:
        """Also one that it copies without the start of its URL."""
        text = self._lines.text
        first = bisect_right(self._secrets, edit.span.start, key=lambda span: span.end)
        last = bisect_left(self._secrets, edit.span.end, key=lambda span: span.start)
        replaced = (text[start:end] for start, end in self._secrets[first:last])
        return any(secrets_in(edit.text)) or any(secret in edit.text for secret in replaced)

    @cached_property
    def _secrets(self) -> list[Span]:
        return list(secrets_in(self._lines.text))

    def _neighbours(self, edits: list[Edit]) -> Iterator[list[Edit]]:
        """Runs of edits with no untouched line between them."""
        run: list[Edit] = []
        for edit in edits:
            if run and self._row(edit.span.start) > self._row(run[-1].span.end) + 1:
                yield run
                run = []
            run.append(edit)
        yield from filter(None, [run])

    def _hunk(self, edits: list[Edit]) -> Hunk:
        start = self._lines.starts[self._row(edits[0].span.start)]
        end = self._lines.line_span(self._row(edits[-1].span.end)).end
        old = self._lines.text[start:end]
        moved = (Edit(Span(span.start - start, span.end - start), text) for span, text in edits)
        before, after = LINE_END.split(old), LINE_END.split(apply_edits(old, moved))
        lines = list(difflib.unified_diff(before, after, n=len(before)))[3:]
        while lines and lines[-1].startswith(" "):
            lines.pop()
        return Hunk(self._extent(Span(start, start)).start, tuple(map(without_secrets, lines)))

    def _row(self, offset: int) -> int:
        return self._lines.position(offset)[0]


def _extent(lines: LineIndex, span: Span, cell: int | None = None) -> Extent:
    return Extent(*(Location(row + 1, col + 1, cell) for row, col in map(lines.position, span)))


def _fingerprint(code: str) -> str:
    words = " ".join(re.findall(r"\w+", without_secrets(code)))
    return sha256(words.encode(errors="replace")).hexdigest()[:12]
