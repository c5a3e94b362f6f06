"""A plan as one JSON object."""

import json
from collections.abc import Iterator

from rocm_lsp.cli.formats.json import as_item
from rocm_lsp.cli.plans.report import Plan, Row
from rocm_lsp.cli.terminal import Palette


def render(plan: Plan, palette: Palette) -> Iterator[str]:
    install = plan.install
    forms = {"pip": install.pip, "uv": install.uv, "dockerfile": install.dockerfile}
    whole = {
        "target": plan.target,
        "commands": [*map(_command, plan.rows)],
        "install": {"python": install.python, **forms, "notes": install.notes},
        "dependencies": [need._asdict() for need in plan.needs],
        "not_examined": [{"place": place, "reason": reason} for place, reason in plan.not_examined],
    }
    yield json.dumps(whole, indent=2)


def _command(row: Row) -> dict[str, object]:
    return {
        "command": row.command,
        "verdict": row.verdict,
        "found_at": row.found_at or None,
        "findings": [
            {**as_item(stop.diagnostic), "path": [step.place for step in stop.way]}
            for stop in row.stops
        ],
        "ways_round": row.ways_round,
        "would_block": row.would_block,
        "not_examined": row.not_examined,
    }
