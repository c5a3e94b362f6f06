"""ROC90x in Python: an installer script's `pip install` is judged as a shell script's is."""

from collections.abc import Iterator
from functools import partial

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import CHECKS, Report
from rocm_lsp.rules.model import Rule
from rocm_lsp.rules.project.codes import OUTRANKED_INDEX, TRITON_SOURCE, UNFIT_INDEX
from rocm_lsp.rules.requirements import ROCM_SOURCE, torch_entry
from rocm_lsp.semantics.domain.events import Command


def _of_install(rule: Rule, context: Context, command: Command) -> Iterator[Report]:
    if command.in_helper or "install" not in command.words:
        return
    if not any(map(ROCM_SOURCE.search, command.words)) or not context.targets(command):
        return
    # Those checks import the registry, which imports this module.
    from rocm_lsp.rules.project.commands import review_install

    worlds, project = context.worlds, context.module.project
    pyproject = project.text(project.root / "pyproject.toml")
    for remark in review_install(command.words, worlds.gpus, worlds.platforms, pyproject):
        if remark.rule is rule:
            yield Report(remark.message, torch_entry(), verdict=remark.verdict)


for each in (OUTRANKED_INDEX, TRITON_SOURCE, UNFIT_INDEX):
    CHECKS.setdefault(Command, []).append((each, partial(_of_install, each)))
