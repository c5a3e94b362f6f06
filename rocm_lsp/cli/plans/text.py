"""A plan for a terminal."""

import re
from collections.abc import Iterator

from rocm_lsp.cli.plans.report import NO_PROMISE, Plan
from rocm_lsp.cli.terminal import BOLD, CYAN, RED, YELLOW, Palette, printable

_STYLES = {"blocked": RED, "differs": YELLOW, "clear": CYAN, "unknown": YELLOW}
_INDENT = " " * 11
_MOST_NEXT = 3
_WIDEST = 120


def render(plan: Plan, palette: Palette) -> Iterator[str]:
    def section(title: str, lines: list[str]) -> list[str]:
        indented = (f"  {printable(line)}".rstrip() for line in lines)
        return ["", palette.paint(title, BOLD), *indented] if lines else []

    yield printable(plan.headline)
    yield from ["", palette.paint("Commands, once installed as below", BOLD)] * bool(plan.rows)
    before: list[str] = []
    for row in plan.rows:
        verdict = palette.paint(f"{row.verdict:7}", _STYLES[row.verdict])
        yield (
            f"  {verdict}  {_shortened(printable(row.command))}"
            + f"  ({printable(row.found_at)})" * bool(row.found_at)
        )
        lines = [text for stop in row.stops[:1] for text in (stop.route, stop.text)]
        if rest := row.stops[1:]:
            places = (f"{stop.way[-1].place} {stop.diagnostic.code}" for stop in rest[:_MOST_NEXT])
            more = len(rest) - _MOST_NEXT
            lines.append(f"Next: {', '.join(places)}{f' and {more} more' * (more > 0)}.")
        shown, before = ["As above."] if lines and lines == before else lines, lines
        yield from (_INDENT + printable(line) for line in (*shown, *row.remarks))
    title = f"Install, in a new Python {plan.install.python} environment"
    yield from section(title, [*plan.install.notes, *plan.install.pip])
    grouped: dict[tuple[str, str], list[str]] = {}
    for need in plan.needs:
        grouped.setdefault((need.route, need.remark), []).append(need.name)
    needs = (
        f"{route:13}  {', '.join(names)}{f': {note}' * bool(note)}"
        for (route, note), names in grouped.items()
    )
    yield from section("Dependencies", [*needs])
    gaps = [f"{place}: {reason}" for place, reason in plan.not_examined]
    yield from section('Not examined, so "clear" is no promise', [*gaps, NO_PROMISE])


def _shortened(command: str) -> str:
    """A long prompt is cut first, since the options around it tell commands apart."""
    short = re.sub(r"""(["'])([^"']{20})[^"']{10,}\1""", r"\1\2...\1", command)
    return command if len(command) <= _WIDEST else short
