"""GitHub Actions' workflow commands, which put each finding on its line of a pull request."""

from collections import Counter
from collections.abc import Iterator

from rocm_lsp.cli.formats.concise import place
from rocm_lsp.cli.reports import Diagnostic, Run
from rocm_lsp.cli.terminal import Palette, printable
from rocm_lsp.knowledge.entries import Verdict

_LEVELS = {Verdict.BREAKS: "error", Verdict.ADVICE: "notice"}
_ORDER = (Verdict.BREAKS, Verdict.DIFFERS, Verdict.UNCHECKED, Verdict.DEPRECATED, Verdict.ADVICE)
_MOST_OF_A_LEVEL = 10
"""In one step: `_maxCountPerIssueType` in ExecutionContext.cs of github.com/actions/runner."""
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render(run: Run, palette: Palette) -> Iterator[str]:
    """The worst come first, since only the first few of each level are kept."""
    found = sorted(run.shown, key=lambda each: (_ORDER.index(each.verdict), not each.at_import))
    problems = [each for each in found if _level(each) != "notice"]
    yield from _commands(problems)
    counts = Counter(map(_level, found))
    if any(count > _MOST_OF_A_LEVEL for count in counts.values()):
        counts["notice"] += 1  # This one, which goes before the others.
        left_out = sum(max(count - _MOST_OF_A_LEVEL, 0) for count in counts.values())
        yield (
            f"::notice title=rocm-lsp::GitHub annotates only {_MOST_OF_A_LEVEL} findings of each "
            f"level, which leaves {left_out} of {len(found)} in the log alone. To see them all, "
            "upload `--output-format sarif`, or append `--output-format markdown` to "
            "$GITHUB_STEP_SUMMARY."
        )
    yield from _commands(found[len(problems) :])


def _level(diagnostic: Diagnostic) -> str:
    return _LEVELS.get(diagnostic.verdict, "warning")


def _commands(diagnostics: list[Diagnostic]) -> Iterator[str]:
    for each in diagnostics:
        start, end = each.in_file
        properties = {
            "title": f"{each.code} {each.name} ({each.verdict.value})",
            "file": each.path,
            "line": start.row,
            "endLine": end.row,
        }
        # GitHub takes columns only within one line.
        if start.row == end.row:
            properties |= {"col": start.column, "endColumn": end.column}
        listed = ",".join(
            f"{key}={printable(str(value)).translate(_IN_PROPERTY)}"
            for key, value in properties.items()
        )
        # The log shows only the message.
        message = f"{place(each.path, each.start)}: {each.code} {printable(each.message)}"
        yield f"::{_level(each)} {listed}::{message.replace('%', '%25')}"
