"""Runs the rules over one version of a notebook's joined cells."""

import traceback
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from msgspec.structs import replace

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.features.causes import folded
from rocm_lsp.features.file_analysis import as_findings
from rocm_lsp.features.results import Finding
from rocm_lsp.features.suppression import Suppressions
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.project.words import may_matter
from rocm_lsp.semantics.domain.events import Magic
from rocm_lsp.syntax.formats import Format
from rocm_lsp.syntax.magics import Command, Translation
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LINE_END, LineIndex
from rocm_lsp.text.patterns import regex

_ADDS_STATEMENT = regex(r"[\r\n;]|\bimport\b")


class NotebookAnalysis:
    """Offsets are the same in `text` and in the Python that it was translated to."""

    def __init__(self, text: str, translation: Translation, python: Analysis) -> None:
        self.text, self.translation, self.python = text, translation, python
        self.path, self.settings = python.path, python.settings
        self.lines = LineIndex(text)
        self.errors = [*python.errors]
        self.suppressions = Suppressions(self.lines, Format.NOTEBOOK)
        with python.project.patience.endless():
            found = [*map(self._with_confined_fixes, python.found), *self._in_commands()]
        found.sort(key=lambda finding: finding.span)
        is_whole = python.is_whole and not self.errors
        shown = self.suppressions.apply(
            found, self.settings, self.path, is_whole=is_whole, left_out=python.left_out
        )
        self.findings, _ = folded(shown, self.lines, self.path, self.settings)

    def confined(self, fixes: Iterable[Fix]) -> list[Fix]:
        """Of fixes for the translation, those that are also right for the cells."""
        kept = []
        for fix in fixes:
            edits = tuple(filter(None, map(self._confined, fix.edits)))
            if len(edits) == len(fix.edits):
                kept.append(replace(fix, edits=edits))
        return kept

    def _in_commands(self) -> list[Finding]:
        commands = [c for c in self.translation.commands if may_matter(self.text[slice(*c.span)])]
        if not commands:
            return []
        from rocm_lsp.rules.project.notebooks import check_magics
        from rocm_lsp.rules.project.review import Review

        review = Review(self.text, self.settings.gpus, self.settings.platforms)
        try:
            check_magics(review, self._reached(commands))
        except Exception:
            self.errors.append(
                f"Checking the magics of {self.path} failed:\n{traceback.format_exc()}"
            )
        # A fix is made in one cell.
        cells = self.translation.cells
        return as_findings(
            replace(
                remark,
                fixes=tuple(fix for fix in remark.fixes if _is_in_cell(fix, remark.span, cells)),
            )
            for remark in review.remarks
        )

    def _reached(self, commands: list[Command]) -> list[Command]:
        module, marks = self.python.module, set[int]()
        for block in dict.fromkeys(module.document.block_at(each.mark) for each in commands):
            if block and block.mended():
                context = Context(module, block)
                marks.update(
                    module.document.span(block, event.node).start
                    for event in context.events(Magic)
                    if not event.in_helper and context.targets(event)
                )
        return [each for each in commands if each.mark in marks]

    def _with_confined_fixes(self, finding: Finding) -> Finding:
        return replace(finding, fixes=lambda: self.confined(finding.fixes()))

    def _confined(self, edit: Edit) -> Edit | None:
        start, end = edit.span
        cell = _cell_at(self.translation.cells, start)
        if not edit.text and LINE_END.fullmatch(self.text, cell.end, end):
            end = cell.end  # A cell's last line has no line end to delete.
        span = Span(start, end)
        if not cell.covers(span) or _meets(self.translation.masked, span):
            return None
        is_timed = _meets(self.translation.timed, Span(start - 1, end + 1))
        return None if is_timed and _ADDS_STATEMENT.search(edit.text) else Edit(span, edit.text)


def _is_in_cell(fix: Fix, span: Span, cells: list[Span]) -> bool:
    cell = _cell_at(cells, span.start)
    return cell.covers(span) and all(cell.covers(edit.span) for edit in fix.edits)


def _cell_at(cells: list[Span], offset: int) -> Span:
    return cells[max(bisect_right(cells, offset, key=lambda cell: cell.start) - 1, 0)]


def _meets(ordered: list[Span], span: Span) -> bool:
    """Whether it overlaps one of them, or is a point inside one."""
    index = bisect_left(ordered, span.end, key=lambda each: each.start)
    return index > 0 and ordered[index - 1].end > span.start
