"""Runs each program and checks it, and counts how often the two agree."""

import shutil
from collections import Counter
from dataclasses import dataclass

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.plan.commands import Command
from rocm_lsp.features.plan.verdicts import Judge, Outcome
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.entries import Verdict

from .generator import Program, generate
from .machines import NVIDIA, ROCM, Machine


@dataclass(frozen=True)
class Trial:
    program: Program
    failure: str
    """What it dies of on ROCm, or ""."""
    problems: tuple[str, ...]
    crashes: tuple[str, ...]
    """The analyser's own errors."""
    verdict: str
    """The plan's, for `python main.py`."""

    @property
    def agrees(self):
        return bool(self.failure) == bool(self.problems) and not self.crashes

    def __str__(self):
        program = self.program
        kind = "crash" if self.crashes else "missed" if self.failure else "false alarm"
        details = self.crashes[:1] or self.problems or [self.failure]
        return "\n    ".join(
            [
                f"seed {program.seed}: {kind}, {program.lines} lines ({', '.join(program.plot)})",
                f"routes: {' > '.join(program.routes)}",
                f"links: {', '.join(program.links) or 'none'}",
                *details,
            ]
        )


def run_trials(seeds, folder):
    rocm, nvidia = Machine(folder / "rocm", ROCM), Machine(folder / "nvidia", NVIDIA)
    for seed in seeds:
        program, root = generate(seed), folder / "projects" / str(seed)
        program.write(root)
        if failure := nvidia.run(root):
            raise AssertionError(f"The generator is at fault: seed {seed} gives {failure}")
        yield Trial(program, rocm.run(root), *_check(program, root), _plan(root))
        shutil.rmtree(root)


def found(trials):
    """The share of the failing programs that have a problem."""
    return _reported([trial for trial in trials if trial.failure])


def false_alarms(trials):
    """The share of the working programs that have a problem."""
    return _reported([trial for trial in trials if not trial.failure])


def verdicts(trials, *, failing):
    """The share of each, among the programs that fail or among those that work."""
    counts = Counter(trial.verdict for trial in trials if bool(trial.failure) == failing)
    return Counter({verdict: count / counts.total() for verdict, count in counts.most_common()})


def disagreements(trials):
    """The shortest first."""
    wrong = [trial for trial in trials if not trial.agrees]
    return sorted(wrong, key=lambda trial: (len(trial.program.routes), trial.program.lines))


def _reported(trials):
    return sum(bool(trial.problems) for trial in trials) / max(len(trials), 1)


def _check(program, root):
    workspace, settings = Workspace(), Settings.default(root)
    problems, crashes = [], []
    for name, text in program.files.items():
        analysis = workspace.analyse(root / name, text, settings)
        for finding in analysis.findings:
            if finding.verdict in (Verdict.BREAKS, Verdict.DIFFERS):
                row = text.count("\n", 0, finding.span.start) + 1
                problems.append(f"{name}:{row}: {finding.rule.code} {finding.message}")
        crashes += [f"{name}: {error}" for error in analysis.errors]
    return tuple(problems), tuple(crashes)


def _plan(root):
    [found] = Judge(Workspace(), Settings.default(root)).judge([Command("python main.py", root)])
    is_open = found.outcome is Outcome.CLEAR and found.not_examined
    return "not examined" if is_open else found.outcome.value
