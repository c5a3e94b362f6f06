"""`rocm-lsp check`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TextIO

from msgspec.structs import replace

from rocm_lsp.cli import baseline
from rocm_lsp.cli.arguments import settings_table
from rocm_lsp.cli.causes import by_cause
from rocm_lsp.cli.checker import Checker, cache_for
from rocm_lsp.cli.formats import FORMATS
from rocm_lsp.cli.interruption import leaving_on_signals
from rocm_lsp.cli.parallel import check_all
from rocm_lsp.cli.reports import FileReport, Mode, Run
from rocm_lsp.cli.status import Status
from rocm_lsp.cli.summary import summary
from rocm_lsp.cli.terminal import Palette, complain, printable_lines, short_path
from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.deep_stack import start_with_deep_stack
from rocm_lsp.features.discovery import Discovery, absolute
from rocm_lsp.features.files.sources import format_of_data


def run_check(arguments: Namespace) -> Status:
    mode = Mode(
        fix=(arguments.fix or arguments.add_ignores) and not arguments.diff,
        diff=arguments.diff,
        unsafe=arguments.unsafe_fixes,
        advice=arguments.advice,
        add_ignores=arguments.add_ignores,
        survey=arguments.output_format == "markdown",
    )
    overrides = Options.parse(settings_table(arguments), "command line", from_user=True)
    discovery = Discovery(overrides, isolated=arguments.isolated, strict=arguments.force_exclude)
    with leaving_on_signals():
        if arguments.stdin:
            reports = _check_stdin(discovery, arguments.stdin_filename, mode)
        else:
            targets = discovery.targets(arguments.paths or ["."])
            cache = Cache() if arguments.no_cache else cache_for(discovery, mode)
            reports = by_cause(check_all(targets, mode, cache))

    errors = [*dict.fromkeys([*overrides.problems, *discovery.errors])]
    errors += [f"{short_path(each.path)}: {error}" for each in reports for error in each.errors]
    accepted = 0
    try:
        if arguments.update_baseline and not errors:
            baseline.update(absolute(arguments.baseline), reports)
        if arguments.baseline:
            accepted = baseline.without_accepted(absolute(arguments.baseline), reports)
    except baseline.BaselineError as refusal:
        errors.append(str(refusal))
    if mode.diff:
        _write_source(b"".join(report.patch for report in reports))
    stdout_is_taken = mode.diff or (mode.fix and arguments.stdin)
    _print(Run(mode, reports, errors), arguments, sys.stderr if stdout_is_taken else sys.stdout)
    if accepted:
        complain(
            f"{accepted} left out, since the baseline has {'it' if accepted == 1 else 'them'}",
            "note",
        )
    for path in discovery.unknown:
        complain(f"{short_path(path)}: not checked, because it is in no known format", "warning")
    for report in reports:
        for warning in report.warnings:
            complain(f"{short_path(report.path)}: {warning}", "warning")
    for error in errors:
        complain(error)
    if errors:
        return Status.ERROR
    if not (reports or discovery.unknown or arguments.force_exclude):
        complain("no files to check", "warning")
    failed = any(
        each.patch or any(found.verdict in each.fail_on for found in each.diagnostics)
        for each in reports
    )
    return Status.PROBLEMS if failed else Status.CLEAN


def _check_stdin(discovery: Discovery, name: Path | None, mode: Mode) -> list[FileReport]:
    """Under `--fix` the source always comes back, since an editor replaces its buffer with it."""
    versions = [sys.stdin.buffer.read()]
    try:
        path, language = absolute(name or "-"), "" if name else "python"
        found = discovery.named(path, is_known=bool(format_of_data(path, versions[0], language)))
        if found is None:
            return []
        check, target = Checker(mode).check, replace(found, language=language)
        return [start_with_deep_stack(lambda: check(target, versions[0], versions.append)).result()]
    finally:
        if mode.fix:
            _write_source(versions[-1])


def _write_source(data: bytes) -> None:
    """Exact bytes for a program, harmless text for a terminal."""
    if sys.stdout.isatty():
        text = data.decode(errors="backslashreplace").replace("\r\n", "\n")
        sys.stdout.write(printable_lines(text))
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()


def _print(run: Run, arguments: Namespace, stream: TextIO) -> None:
    form = FORMATS[arguments.output_format]
    render = form.statistics if arguments.statistics and form.statistics else form.render
    lines = list(render(run, Palette.of(stream)))
    if form.for_people and run.reports:
        lines += summary(run)
    stream.writelines(f"{line}\n" for line in lines)
    stream.flush()
