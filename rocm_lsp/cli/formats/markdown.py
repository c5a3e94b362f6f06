"""A porting report, to hand to a colleague."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from rocm_lsp.cli.formats.markup import block, code, prose
from rocm_lsp.cli.reports import Diagnostic, Location, Run, Suggestion
from rocm_lsp.cli.summary import counted
from rocm_lsp.cli.terminal import Palette, short_path
from rocm_lsp.features.prose import source_links
from rocm_lsp.knowledge.entries import Entry, Verdict

K = TypeVar("K", bound=Hashable)

_VERDICTS = {
    Verdict.BREAKS: ("Breaks", "Raises or cannot work when it is reached"),
    Verdict.DIFFERS: ("Differs", "Runs, and silently does something else"),
    Verdict.DEPRECATED: ("Deprecated", "PyTorch is retiring it, on every vendor"),
    Verdict.UNCHECKED: ("Not checked", "Could not be analysed, so read it yourself"),
    Verdict.ADVICE: ("Advice", "Works, with a catch"),
}
_MOST_WORKING = 8
_MOST_NAMED = 6


class _Said:
    """What the report has told already, and does not tell again."""

    def __init__(self) -> None:
        self.last_caveat = ""
        self._items: set[Hashable] = set()

    def is_new(self, item: Hashable) -> bool:
        is_new = item not in self._items
        self._items.add(item)
        return is_new


def render(run: Run, palette: Palette) -> Iterator[str]:
    sections = [_opening(run), _summary(run), _first_steps(run), _findings(run), _working(run)]
    yield "\n\n".join(chain(*sections, _passed_over(run)))


def _opening(run: Run) -> Iterator[str]:
    yield f"# ROCm porting report for {code(Path.cwd().name or '/')}"
    yield f"rocm-lsp read {counted(len(run.reports), 'file')} and ran none of them."
    targets = dict.fromkeys(each.survey.target for each in run.reports if each.survey)
    yield from (f"Target: {target}." for target in targets)
    if run.errors:
        yield "**This report is incomplete:**"
        yield "\n".join("- " + code(error.partition("\n")[0]) for error in run.errors)


def _summary(run: Run) -> Iterator[str]:
    yield "## Summary"
    if not run.diagnostics:
        yield "Nothing was found that needs a change."
        return
    rows = ["| Verdict | Findings | Files | Meaning on ROCm |", "|---|--:|--:|---|"]
    for verdict, (title, meaning) in _VERDICTS.items():
        found = [each for each in run.diagnostics if each.verdict is verdict]
        if found or verdict.is_problem:
            name = f"[{title}](#{_anchor(title)})" if found else title
            rows.append(f"| {name} | {len(found)} | {len({e.path for e in found})} | {meaning} |")
    yield "\n".join(rows)


def _first_steps(run: Run) -> Iterator[str]:
    """In the order in which a port runs into them."""
    setup = {each.path for each in run.reports if each.survey and not each.survey.is_python}
    stages: dict[str, Callable[[Diagnostic], bool]] = {
        "Make it install and launch": lambda each: each.path in setup,
        "Let `rocm-lsp check --fix` mend these": lambda each: bool(
            each.fix and not each.fix.unsafe
        ),
        "Make it import": lambda each: each.verdict is Verdict.BREAKS and each.at_import,
        "Guard or replace what fails when reached": lambda each: each.verdict is Verdict.BREAKS,
        "Review what silently differs": lambda each: each.verdict is Verdict.DIFFERS,
        "Move off deprecated names": lambda each: each.verdict is Verdict.DEPRECATED,
    }
    by_stage = _grouped(
        (each for each in run.diagnostics if each.verdict.is_problem),
        lambda each: next(stage for stage, holds in stages.items() if holds(each)),
    )
    steps = [(stage, by_stage[stage]) for stage in stages if stage in by_stage]
    if steps:
        yield "## What to do first"
        yield "\n".join(
            f"{number}. **{stage}:**" + "".join(f"\n   - {line}" for line in _by_rule(found))
            for number, (stage, found) in enumerate(steps, 1)
        )


def _by_rule(diagnostics: list[Diagnostic]) -> Iterator[str]:
    for heading, found in sorted(_grouped(diagnostics, _heading).items()):
        files = _some([*dict.fromkeys(short_path(each.path).as_posix() for each in found)])
        yield f"[{found[0].name}](#{_anchor(heading)}): {len(found)} in {files}"


def _findings(run: Run) -> Iterator[str]:
    by_verdict = _grouped(run.diagnostics, lambda each: each.verdict)
    said = _Said()
    for verdict in filter(by_verdict.__contains__, _VERDICTS):
        yield f"## {_VERDICTS[verdict][0]}"
        for heading, of_rule in sorted(_grouped(by_verdict[verdict], _heading).items()):
            yield f"### {heading}"
            before = ""
            for message, found in sorted(_grouped(of_rule, lambda each: each.message).items()):
                yield from _one_reason(_news(message, before), found, said)
                before = message


def _news(message: str, before: str) -> str:
    """Messages read "Cause, so effect. Remedy.", and neighbours often differ only in one part."""
    rest, _, remedy = message.rpartition(". ")
    if rest and before.endswith(f". {remedy}"):
        message = f"{rest}. Same remedy."
    cause, so, effect = message.partition(", so ")
    return f"For the same reason, {effect}" if so and before.startswith(cause + so) else message


def _one_reason(reason: str, found: list[Diagnostic], said: _Said) -> Iterator[str]:
    sources = tuple(dict.fromkeys(url for each in found for url in each.sources))
    is_new = said.is_new((found[0].code, sources))
    yield f"{prose(reason)} {source_links(sources) if is_new else ''}".rstrip()
    for same in _grouped(found, _sameness).values():
        each, times = same[0], f" ({len(same)} times)" * (len(same) > 1)
        item = [_place(each.path, each.start) + times, *_patch(each, said)]
        item += [f"{_place(path, at)}: {prose(note)}\n" for path, at, note in each.notes]
        yield "- " + textwrap.indent("\n".join(item), "  ").strip()


def _sameness(found: Diagnostic) -> Hashable:
    return _place(found.path, found.start), found.fix and found.fix.hunks


def _patch(found: Diagnostic, said: _Said) -> list[str]:
    fix = found.fix
    if not fix or not said.is_new((found.path, fix.hunks)):
        return block(textwrap.dedent("\n".join(found.lines)).split("\n")) if found.lines else []
    lines = block(_diff(fix, found.start), "diff")
    if fix.unsafe and said.last_caveat != fix.unsafe:
        said.last_caveat = fix.unsafe
        return [*lines, f"Review this patch: {prose(fix.unsafe).removesuffix('.')}.\n"]
    return [*lines, "Review this one likewise.\n"] if fix.unsafe else lines


def _diff(fix: Suggestion, found_at: Location) -> Iterator[str]:
    for start, lines in fix.hunks:
        if len(fix.hunks) > 1 or (start.cell, start.row) != (found_at.cell, found_at.row):
            yield f"@@ {f'cell {start.cell}, ' if start.cell else ''}line {start.row} @@"
        texts = textwrap.dedent("\n".join(line[1:] for line in lines)).split("\n")
        yield from (line[0] + text for line, text in zip(lines, texts, strict=False))


def _working(run: Run) -> Iterator[str]:
    uses: Counter[Entry] = Counter()
    for report in run.reports:
        uses.update(report.survey.working if report.survey else ())
    if not uses:
        return
    yield "## What already works"
    yield f"Leave {counted(uses.total(), 'use')} of CUDA names as they are; ROCm runs them too."
    ranked = sorted(uses, key=lambda entry: (-uses[entry], entry.name))
    yield "\n".join(f"- {prose(each.text)} ({uses[each]})" for each in ranked[:_MOST_WORKING])
    if rest := ranked[_MOST_WORKING:]:
        yield f"Also {_some([each.name for each in rest])}."


def _passed_over(run: Run) -> Iterator[str]:
    files: dict[str, list[str]] = defaultdict(list)
    for report in run.reports:
        if report.survey and report.survey.guard:
            files[report.survey.guard].append(short_path(report.path).as_posix())
    if files:
        yield "## Files taken not to be used on ROCm"
        yield "\n".join(f"- {_some(names)}: {prose(why)}." for why, names in files.items())


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(map(code, names[:_MOST_NAMED])) + f" and {more} more" * (more > 0)


def _heading(found: Diagnostic) -> str:
    return f"{found.code} {found.name} ({found.verdict.value})"


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _place(path: Path, location: Location) -> str:
    cell = f"cell {location.cell}:" if location.cell else ""
    return code(f"{short_path(path).as_posix()}:{cell}{location.row}")


def _grouped(
    diagnostics: Iterable[Diagnostic], key: Callable[[Diagnostic], K]
) -> dict[K, list[Diagnostic]]:
    groups = defaultdict(list)
    for each in diagnostics:
        groups[key(each)].append(each)
    return groups
