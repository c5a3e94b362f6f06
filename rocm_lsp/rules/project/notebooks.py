"""Checks the commands in a notebook's magics."""

from collections.abc import Iterable

from rocm_lsp.rules.project.commands import Installer, check_steps
from rocm_lsp.rules.project.review import Review
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.shell.records import Place, Setting, Text
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.syntax.magics import Command, Language
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.patterns import regex

_EXPRESSION = regex(r"(?<![${])\{[^{}'\s][^{}\n]*\}")


def check_magics(review: Review, commands: Iterable[Command]) -> None:
    runner, file = Runner(review.text), Excerpt.at(review.text)
    for command in commands:
        source = file[slice(*command.span)]
        variables, runner.errexit, runner.pipefail = runner.shell.variables, False, False
        if command.language is Language.ENVIRONMENT:
            name, value = source.partition("=" if "=" in source.text else " ")
            if value:
                setting = Setting(name.strip(), Text((_interpolated(value.strip()),)))
                runner.steps.append(setting)
                runner.shell.assign(setting.name.text, setting.value)
            continue
        # A cell raises when its script fails. A `!` line does not.
        is_script = command.language is Language.SCRIPT
        try:
            runner.script(source if is_script else _interpolated(source), Place(final=is_script))
        except Fault as fault:
            runner.faults.append(fault)
            break
        runner.shell.variables = variables
    check_steps(review, runner, Installer(is_image=False))


def _interpolated(line: Excerpt) -> Excerpt:
    """With a hole for each `{expression}`."""
    pieces, position = [], 0
    for match in _EXPRESSION.finditer(line.text):
        hole = line[match.start() : match.start() + 1]
        pieces += [line[position : match.start()], Excerpt(HOLE, hole.offsets, hole.span)]
        position = match.end()
    return Excerpt.join([*pieces, line[position:]], line.span)
