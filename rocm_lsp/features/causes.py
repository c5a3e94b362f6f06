"""One problem per cause: what lies behind a problem is its related information."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.results import Finding, Obstacle, Related
from rocm_lsp.rules.model import SAME_CAUSE, Fix
from rocm_lsp.rules.registry import RULES
from rocm_lsp.text.lines import LineIndex

FAILING_IMPORT, FAILING_LOAD = "ROC101", "ROC803"
LACKING = (FAILING_IMPORT, FAILING_LOAD)


def folded(
    findings: list[Finding], lines: LineIndex, path: Path, settings: Settings
) -> tuple[list[Finding], list[Finding]]:
    """Those to show, and the problems that wait behind one in another file."""
    shown, elsewhere = list[Finding](), list[Finding]()
    here: dict[Obstacle, list[Related]] = {}
    for finding in findings:
        behind = finding.behind if finding.verdict.is_problem else None
        if not behind or not settings.enabled(RULES[behind.code], behind.path):
            shown.append(finding)
        elif behind.path != path:
            elsewhere.append(finding)
        else:
            here.setdefault(behind, []).append(_as_related(finding, lines, path))
    for index, finding in enumerate(shown if here else ()):
        alike = (each.row for each in finding.related if each.message == SAME_CAUSE)
        rows = (lines.position(finding.span.start)[0], *alike)
        if more := [
            e for row in rows for e in here.pop(Obstacle(finding.rule.code, path, row), ())
        ]:
            shown[index] = replace(finding, related=(*finding.related, *more))
    return shown, elsewhere


def as_one(alike: list[Finding], lines: LineIndex, path: Path) -> Finding:
    """The first of the findings with one cause, which lists the other lines."""
    first, *rest = alike
    others = {lines.position(each.span.start)[0]: each for each in rest}
    others.pop(lines.position(first.span.start)[0], None)
    related = (Related.at(path, lines, each.span, SAME_CAUSE) for each in others.values())
    if first.rule.code == FAILING_IMPORT and not first.at_import:
        first = replace(first, fixes=partial(_for_all, alike))
    return replace(first, related=(*first.related, *related)) if others else first


def _for_all(alike: list[Finding]) -> list[Fix]:
    """The fixes of several imports as one, unless one of them has none."""
    offers = [each.fixes() for each in alike]
    if not all(offers):
        return [*offers[0]]
    edits = dict.fromkeys(edit for fixes in offers for edit in fixes[0].edits)
    claims = dict.fromkeys(edit for fixes in offers for edit in fixes[0].claims)
    return [replace(offers[0][0], edits=tuple(edits), claims=tuple(claims))]


def stops_loading(finding: Finding) -> bool:
    return finding.rule.code in LACKING and finding.at_import


def waiting(code: str, message: str) -> str:
    return f"Once this is mended: {code} {message}"


def _as_related(finding: Finding, lines: LineIndex, path: Path) -> Related:
    return Related.at(path, lines, finding.span, waiting(finding.rule.code, finding.message))
