"""A plan for an issue or a pull request."""

from collections.abc import Iterator

from rocm_lsp.cli.formats.markup import block, code, prose
from rocm_lsp.cli.plans.report import NO_PROMISE, Plan
from rocm_lsp.cli.terminal import Palette


def render(plan: Plan, palette: Palette) -> Iterator[str]:
    yield from ("# Plan for ROCm", "", prose(plan.headline), "", "## Commands", "")
    for row in plan.rows:
        yield f"- **{row.verdict}** {code(row.command)}"
        yield from (f"  - {code(stop.route)}: {prose(stop.text)}" for stop in row.stops)
        yield from (f"  - {prose(remark)}" for remark in row.remarks)
    yield from ("", "## Install", "")
    yield from (f"Use a new Python {plan.install.python} environment.", "")
    yield from (line for note in plan.install.notes for line in (prose(note), ""))
    for lines, language in (
        (plan.install.pip, "sh"),
        (plan.install.uv, "sh"),
        (plan.install.dockerfile, "dockerfile"),
    ):
        yield from [*block(lines, language, is_whole=True), ""] if lines else ()
    yield from ("## Dependencies", "")
    yield from (f"- {code(e.name)}: {e.route}. {prose(e.remark)}".rstrip() for e in plan.needs)
    yield from ("", "## Not examined", "")
    yield from (f"- {code(place)}: {prose(reason)}" for place, reason in plan.not_examined)
    yield f"- {NO_PROMISE}"
