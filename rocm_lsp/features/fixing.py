"""Applies every fix of a file, round after round, until none is left."""

import ast
import warnings
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct, field

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.results import Finding
from rocm_lsp.features.rewriting import Rewrite
from rocm_lsp.features.workspace import AnyAnalysis, Workspace
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.families.unchecked import UNUSED_SUPPRESSION
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.registry import SYNTAX_ERROR
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.syntax.magics import translate
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.lines import LineIndex

MOST_ROUNDS = 100
MOST_TRIES = 8
"""Of fixing one finding. One that is still there afterwards is left as it was."""

T = TypeVar("T")
_Identity = tuple[str, int]
"""A finding's code, and where it stood in the first text."""
_Offer = tuple[_Identity, Fix]


class Fixed(NamedTuple):
    text: str
    edits: tuple[Edit, ...]
    """What turns the original into `text`."""
    findings_fixed: int
    left_out: tuple[str, ...] = ()
    """A sentence on each fix that misbehaved, which is a bug of ours."""


def choose_fix(fixes: Iterable[Fix], *, unsafe: bool = False) -> Fix | None:
    """The one to apply when nobody picks."""
    return next((fix for fix in fixes if not fix.editor_only and (unsafe or not fix.unsafe)), None)


def fix_all(
    workspace: Workspace,
    path: Path,
    text: str,
    settings: Settings,
    *,
    language: str = "",
    unsafe: bool = False,
    wanted: Callable[[Finding], bool] = lambda finding: True,
) -> Fixed:
    """The workspace is left holding `text`, but earlier analyses are no longer valid."""

    def fix(_: AnyAnalysis, finding: Finding) -> Fix | None:
        return choose_fix(finding.fixes(), unsafe=unsafe)

    return _Rounds(workspace, path, text, settings, language, wanted, fix).run()


def suppress_all(
    workspace: Workspace,
    path: Path,
    text: str,
    settings: Settings,
    *,
    language: str = "",
    wanted: Callable[[Finding], bool] = lambda finding: True,
) -> Fixed:
    """As `fix_all`, but with a comment for each finding. Unchecked code stays in sight."""

    def comment(analysis: AnyAnalysis, finding: Finding) -> Fix | None:
        if finding.verdict is Verdict.UNCHECKED or finding.rule is UNUSED_SUPPRESSION:
            return None
        return analysis.suppressions.suppress(finding.rule, finding.span)

    return _Rounds(workspace, path, text, settings, language, wanted, comment).run()


class _Rounds(Struct):
    """A fix that misbehaves is set aside, and the rounds start again without it."""

    workspace: Workspace
    path: Path
    original: str
    settings: Settings
    language: str
    wanted: Callable[[Finding], bool]
    choose: Callable[[AnyAnalysis, Finding], Fix | None]
    set_aside: dict[_Identity, str] = field(default_factory=dict)

    def run(self) -> Fixed:
        try:
            while (fixed := self._attempt()) is None:
                pass
        finally:
            self._analyse(self.original)
        lines = LineIndex(self.original)
        left_out = (
            f"the fix for {code} on line {lines.position(offset)[0] + 1} was left out, since {why}"
            for (code, offset), why in sorted(self.set_aside.items())
        )
        return fixed._replace(left_out=tuple(left_out))

    def _attempt(self) -> Fixed | None:
        rewrite, text, count = Rewrite(self.original), self.original, 0
        tries: Counter[_Identity] = Counter()
        analysis = self._analyse(text)
        for _ in range(MOST_ROUNDS):
            findings = list(filter(self.wanted, analysis.findings))
            origins = rewrite.origins(finding.span.start for finding in findings)
            offers = self._offers(analysis, zip(findings, origins, strict=True))
            chosen = _compatible(offers)
            if not (edits := _edits(fix for _, fix in chosen)):
                break
            tries.update({identity for identity, _ in chosen})
            if stuck := [identity for identity, _ in chosen if tries[identity] > MOST_TRIES]:
                self.set_aside |= dict.fromkeys(stuck, "it does not settle")
                return None
            errors = _syntax_errors(analysis.findings)
            if self._breaks(text, chosen, errors):
                culprits = self._culprits(text, chosen, errors)
                self.set_aside |= dict.fromkeys(culprits, "it would cause a syntax error")
                return None
            rewrite.add(edits)
            analysis = self._analyse(text := apply_edits(text, edits))
            gone = len(findings) - sum(map(self.wanted, analysis.findings))
            count += max(len(chosen), gone)
        return Fixed(text, tuple(rewrite.edits()), count)

    def _offers(self, analysis: AnyAnalysis, placed: Iterable[tuple[Finding, int]]) -> list[_Offer]:
        offers = []
        for finding, origin in placed:
            if (identity := (finding.rule.code, origin)) not in self.set_aside:
                try:
                    fix = self.choose(analysis, finding)
                except Exception as error:
                    self.set_aside[identity] = f"planning it raised {type(error).__name__}"
                    continue
                offers += [(identity, fix)] if fix else []
        return offers

    def _breaks(self, text: str, offers: list[_Offer], errors: int) -> bool:
        try:
            result = apply_edits(text, _edits(fix for _, fix in offers))
        except ValueError:
            return True
        # The finding can be switched off, and covers only the blocks that were parsed.
        kind = format_of(self.path, self.language, text)
        if not _compiles(result, kind) and _compiles(text, kind):
            return True
        return _syntax_errors(self._analyse(result).findings) > errors

    def _culprits(self, text: str, offers: list[_Offer], errors: int) -> list[_Identity]:
        """Of fixes that break the text together."""
        if len(offers) == 1:
            return [offers[0][0]]
        halves = offers[: len(offers) // 2], offers[len(offers) // 2 :]
        guilty = [half for half in halves if self._breaks(text, half, errors)]
        found = [each for half in guilty for each in self._culprits(text, half, errors)]
        return found or [identity for identity, _ in halves[1]]

    def _analyse(self, text: str) -> AnyAnalysis:
        return self.workspace.analyse(self.path, text, self.settings, self.language)


def merge(fixes: Iterable[Fix]) -> tuple[list[Edit], int]:
    """The edits of the fixes that fit together, and the number of those fixes."""
    chosen = [fix for _, fix in _compatible((None, fix) for fix in fixes)]
    return _edits(chosen), len(chosen)


def _compatible(offers: Iterable[tuple[T, Fix]]) -> list[tuple[T, Fix]]:
    claimed: set[Edit] = set()
    spans: list[Span] = []
    chosen = []
    for label, fix in offers:
        new = [edit for edit in fix.claims or fix.edits if edit not in claimed]
        if not any(_collides(edit.span, spans) for edit in new):
            chosen.append((label, fix))
            claimed.update(new)
            for edit in new:
                insort(spans, edit.span)
    return chosen


def _edits(fixes: Iterable[Fix]) -> list[Edit]:
    return list(dict.fromkeys(edit for fix in fixes for edit in fix.edits))


def _collides(span: Span, ordered: list[Span]) -> bool:
    """Edits that start together collide too, since nothing says which comes first."""
    index = bisect_left(ordered, span)
    return any(
        other.start == span.start or (other.start < span.end and span.start < other.end)
        for other in ordered[max(index - 1, 0) : index + 1]
    )


def _syntax_errors(findings: Iterable[Finding]) -> int:
    return sum(finding.rule is SYNTAX_ERROR for finding in findings)


def _compiles(text: str, kind: Format | None) -> bool:
    if kind not in (Format.PYTHON, Format.NOTEBOOK):
        return False
    python = translate(text).python if kind is Format.NOTEBOOK else text
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(python, "<fixed>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True
