"""A plan as one page that needs no script and no network."""

import re
from collections.abc import Iterator
from html import escape

from rocm_lsp.cli.plans.report import NO_PROMISE, Plan, Row
from rocm_lsp.cli.terminal import Palette, printable

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
pre { background: #8882; padding: .6rem; overflow-x: auto; margin: .3rem 0 }
details { border-top: 1px solid #8885; padding: .4rem 0 } summary { cursor: pointer }
b { display: inline-block; width: 4.5rem } td { padding: .2rem 1rem .2rem 0; vertical-align: top }
.blocked { color: light-dark(#b3261e, #ff8a80) } .clear { color: light-dark(#176b2c, #81c995) }
.differs, .unknown { color: light-dark(#8a5a00, #fdd663) }
</style>"""


def render(plan: Plan, palette: Palette) -> Iterator[str]:
    yield from (_HEAD, f"<title>{_text(plan.project)} on ROCm</title>")
    yield f"<h1>Plan for ROCm</h1><p>{_prose(plan.headline)}</p><h2>Commands</h2>"
    yield from _grid(plan) if plan.by_gpu else ()
    yield from (line for row in plan.rows for line in _command(row))
    yield "<h2>Install</h2>"
    yield f"<p>Use a new Python {plan.install.python} environment.</p>"
    yield from (f"<p>{_prose(note)}</p>" for note in plan.install.notes)
    install = plan.install
    for name, lines in (
        ("pip", install.pip),
        ("uv", install.uv),
        ("Dockerfile", install.dockerfile),
    ):
        code = "\n".join(map(_text, lines))
        yield f"<details{' open' * (name == 'pip')}><summary>{name}</summary>"
        yield f"<pre>{code}</pre></details>"
    yield "<h2>Dependencies</h2><table>"
    for need in plan.needs:
        yield f"<tr><td><code>{_text(need.name)}</code><td>{need.route}<td>{_prose(need.remark)}"
    yield "</table><h2>Not examined</h2><ul>"
    yield from (f"<li><code>{_text(at)}</code>: {_prose(why)}" for at, why in plan.not_examined)
    yield f"<li>{NO_PROMISE}</ul></html>"


def _grid(plan: Plan) -> Iterator[str]:
    yield "<table><tr><td>" + "".join(f"<th>{_text(name)}" for name in plan.by_gpu)
    for row, *verdicts in zip(plan.rows, *plan.by_gpu.values(), strict=True):
        cells = "".join(f'<td class="{each}">{each}' for each in verdicts)
        yield f"<tr><td><code>{_text(row.command)}</code>{cells}"
    yield "</table>"


def _command(row: Row) -> Iterator[str]:
    verdict = f'<b class="{row.verdict}">{row.verdict}</b>'
    yield f"<details><summary>{verdict} <code>{_text(row.command)}</code></summary>"
    for stop in row.stops:
        yield f"<p>{_prose(stop.text)}</p>"
        steps = (f"{_text(step.place)}  {_text(step.code)}" for step in stop.way)
        yield "<pre>{}</pre>".format("\n".join(steps))
        if (fix := stop.diagnostic.fix) and fix.hunks:
            lines = "\n".join(_text(line) for hunk in fix.hunks for line in hunk.lines)
            yield f"<p>Fix: {_prose(fix.title)}. {_prose(fix.unsafe)}</p><pre>{lines}</pre>"
    yield from (f"<p>{_prose(remark)}</p>" for remark in row.remarks)
    yield "</details>"


def _text(text: str) -> str:
    return escape(printable(text))


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))
