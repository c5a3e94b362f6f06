"""Comments that silence a finding: reading them, writing one, and finding the unused."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct

from rocm_lsp.features.config.settings import ALL, Settings, specificity
from rocm_lsp.features.prose import code_span
from rocm_lsp.features.results import Finding
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.families.unchecked import UNUSED_SUPPRESSION
from rocm_lsp.rules.model import Fix, Rule
from rocm_lsp.rules.registry import RULES
from rocm_lsp.syntax.comment_places import comment_places
from rocm_lsp.syntax.formats import Format
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex
from rocm_lsp.text.ranges import Ranges

# A bare noqa is left out: it was written for another linter.
_DIRECTIVE = regex(
    r"""(?:\#|//)[ \t]*(?:
        rocm:[ \t]*ignore(?P<file>-file)?
            (?:[ \t]*\[(?P<rules>[^\]\#\r\n]*)\] | (?![ \t]*\[|[\w-]))
      | (?i:noqa)[ \t]*:[ \t]*(?=[^\#\r\n]*ROC\d)(?P<codes>[A-Z]+\d+(?:[, \t]+[A-Z]+\d+)*)
    )""",
    re.VERBOSE,
)
_CODE = regex(r"ROC\d")
MARKS = ("rocm:", "ROC")
_ITEM = regex(r"[^,\s]+")


class _Directive(Struct, frozen=True, eq=False, dict=True):
    match: re.Match[str]
    row: int
    stands_alone: bool
    """On a line of its own, it speaks of the code below."""

    @property
    def span(self) -> Span:
        return Span(*self.match.span())

    @property
    def mark(self) -> str:
        return "#" if self.match[0][0] == "#" else "//"

    @property
    def listing(self) -> Span | None:
        group = "codes" if self.match["codes"] else "rules"
        return None if self.match[group] is None else Span(*self.match.span(group))

    @cached_property
    def items(self) -> list[str]:
        return _ITEM.findall(self.match.string, *self.listing) if self.listing else [ALL]

    @cached_property
    def selectors(self) -> list[str]:
        """A `noqa` also lists the codes of other linters."""
        return [each for each in self.items if not self.match["codes"] or each.startswith("ROC")]


class Suppressions:
    def __init__(
        self, lines: LineIndex, kind: Format | None = Format.PYTHON, parts: Sequence[str] = ()
    ) -> None:
        """`parts` are those of the text that may have one of `MARKS`, if not all of it may."""
        self._lines, self._kind, self._parts = lines, kind, parts or [lines.text]
        self._places = comment_places(lines, kind)
        self._hidden: dict[Rule, Ranges] = {}

    def apply(
        self,
        found: Sequence[Finding],
        settings: Settings,
        path: Path,
        *,
        is_whole: bool = True,
        left_out: Sequence[Span] = (),
    ) -> list[Finding]:
        """What to report, given the findings of every rule, selected or not, in order.

        Unless all of the file was checked, nobody knows whether a suppression is needed.
        A half-typed line, which was `left_out`, puts only its own in doubt, and holds back fixes.
        """
        kept = [
            finding
            for finding in found
            if settings.enabled(finding.rule, path) and not self.hides(finding.rule, finding.span)
        ]
        if not (is_whole and self._directives) or not settings.enabled(UNUSED_SUPPRESSION, path):
            return kept
        if {each.span for each in found if each.verdict is Verdict.UNCHECKED} - set(left_out):
            return kept
        by_rule: dict[Rule, list[range]] = {}
        for finding in found:
            behind = (
                range(each.row, each.row + 1) for each in finding.related if each.path == path
            )
            by_rule.setdefault(finding.rule, []).extend([self._rows(finding.span), *behind])
        found_on = {rule: Ranges(rows) for rule, rows in by_rule.items()}
        in_doubt = Ranges(map(self._rows, left_out))
        judged = (
            self._unused(directive, {rule for rule, rows in found_on.items() if rows.meet(scope)})
            for directive, scope in self._scopes.items()
            if not in_doubt.meet(scope)
        )
        unused: Iterable[Finding] = filter(None, judged)
        if left_out:
            unused = (finding.without_fixes() for finding in unused)
        return sorted([*kept, *unused], key=lambda finding: finding.span)

    def hides(self, rule: Rule, span: Span) -> bool:
        if self._directives and rule not in self._hidden:
            naming = (each for each in self._directives if specificity(each.selectors, rule))
            self._hidden[rule] = Ranges(map(self._scopes.__getitem__, naming))
        return rule in self._hidden and self._hidden[rule].meet(self._rows(span))

    def suppress(self, rule: Rule, span: Span) -> Fix:
        title = f"Suppress {rule.code} on this line"
        new = self._places.add(f"{self._places.mark} rocm: ignore[{rule.code}]", span.start)
        stands_alone = new.text.startswith(("#", "//"))
        place = (self._row(new.span.start) - stands_alone, stands_alone)
        if directive := self._extensible.get(place):
            kept = directive.match["rules"].rstrip(", \t")
            end = directive.match.start("rules") + len(kept)
            return Fix(title, (Edit.insert(end, f", {rule.code}" if kept else rule.code),))
        return Fix(title, (new,))

    @cached_property
    def _directives(self) -> list[_Directive]:
        text = self._lines.text
        marked = (e for e in self._parts if "rocm:" in e or ("ROC" in e and _CODE.search(e)))
        if self._kind is None or not any(map(_DIRECTIVE.search, marked)):
            return []
        directives = []
        for span in self._places.readable():
            for match in _DIRECTIVE.finditer(text, *span):
                row = self._row(match.start())
                is_first = not text[self._lines.starts[row] : match.start()].strip()
                directives.append(_Directive(match, row, is_first and not match["codes"]))
        return directives

    @cached_property
    def _extensible(self) -> dict[tuple[int, bool], _Directive]:
        """Those with a list that another code can join, by row and whether they stand alone."""
        return {
            (each.row, each.stands_alone): each
            for each in reversed(self._directives)
            if not each.match["file"] and each.match["rules"] is not None
            if self._places.is_comment(each.span.start)
        }

    @cached_property
    def _scopes(self) -> dict[_Directive, range]:
        """The rows that each speaks of."""
        scopes, code_row = {}, 0
        for directive in self._directives:
            row, in_string = directive.row, not self._places.is_comment(directive.span.start)
            around = partial(self._places.rows_around, in_string=in_string)
            if directive.match["file"]:
                scopes[directive] = range(len(self._lines.starts))
            elif not directive.stands_alone:
                scopes[directive] = range(around(row).start, row + 1)
            else:
                code_row = max(code_row, row)
                while self._lines.line(code_row).lstrip().startswith(directive.mark):
                    code_row += 1
                scopes[directive] = range(row, around(code_row).stop)
        return scopes

    @cached_property
    def _may_be_unused(self) -> Ranges:
        # `ignore` alone would excuse itself; `ignore-file` alone asks to be left in peace.
        return Ranges(
            scope
            for each, scope in self._scopes.items()
            if specificity(each.selectors, UNUSED_SUPPRESSION) > (0 if each.match["file"] else 1)
        )

    def _unused(self, directive: _Directive, met: set[Rule]) -> Finding | None:
        rule = UNUSED_SUPPRESSION
        judged = (e for e in directive.selectors if not (e in RULES and RULES[e].only_in_plans))
        unused = [each for each in judged if not _names_any(each, met)]
        if not unused or not self._places.is_comment(directive.span.start):
            return None
        if self._may_be_unused.meet(self._rows(directive.span)):
            return None
        fix = Fix("Remove the unused suppression", (self._removal(directive, unused),))
        return Finding(rule, rule.verdict, _why_unused(unused), directive.span, fixes=lambda: [fix])

    def _removal(self, directive: _Directive, unused: list[str]) -> Edit:
        kept = [item for item in directive.items if item not in unused]
        if kept and directive.listing:
            return Edit(directive.listing, ", ".join(kept))
        text, (start, end) = self._lines.text, directive.span
        line = self._lines.line_span(directive.row)
        before, after = text[line.start : start], text[end : line.end].lstrip(" \t,:-")
        if after:
            return Edit(
                Span(start, line.end - len(after)),
                "" if after.startswith(directive.mark) else f"{directive.mark} ",
            )
        # A comment's line may be what ends a continued one.
        if before.strip() or self._lines.line(max(directive.row - 1, 0)).endswith("\\"):
            return Edit(Span(line.start + len(before.rstrip()), line.end), "")
        return Edit(Span(line.start, self._lines.line_span(directive.row + 1).start), "")

    def _rows(self, span: Span) -> range:
        return range(self._row(span.start), self._row(max(span.start, span.end - 1)) + 1)

    def _row(self, offset: int) -> int:
        return self._lines.position(offset)[0]


def _names_any(selector: str, rules: Iterable[Rule]) -> bool:
    return any(specificity([selector], rule) for rule in rules)


def _why_unused(selectors: list[str]) -> str:
    for selector in selectors:
        if not _names_any(selector, RULES.values()):
            return f"No rule is called {code_span(selector)}. Correct it, or remove it."
    names = "" if selectors == [ALL] else f" of {', '.join(selectors)}"
    return f"This suppression{names} silences nothing. Remove it."
