"""The steps that install the project's own packages, after all that they require."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from shlex import quote

from rocm_lsp.features.plan.build_script import BuildScript
from rocm_lsp.features.plan.commands import Command
from rocm_lsp.features.plan.problems import Problem
from rocm_lsp.features.plan.steps import PINS, pip
from rocm_lsp.features.plan.verdicts import Judge, Outcome
from rocm_lsp.features.prose import code_span
from rocm_lsp.text.secrets import without_secrets

_WITH_PKG_RESOURCES = "setuptools<82"


class OwnBuilds:
    """Those that the requirements name by their folders, and the extensions that are imported."""

    def __init__(
        self, judge: Judge, home: Path, folders: list[Path], needed: Collection[str]
    ) -> None:
        self._judge, self._home = judge, home
        self._own = judge.script_in(home)
        inner = (each for each in judge.inner_scripts if each.path != self._own.path)
        imported = (each for each in inner if not each.modules.isdisjoint(needed))
        scripts = (*map(judge.script_in, folders), *imported)
        self._inner = [*{each.path: each for each in scripts}.values()]
        self._copies = Counter(name for each in self._inner for name in each.extensions)
        self._objections = {each.path: self._objection(each) for each in self._inner}

    @property
    def compiles(self) -> bool:
        """A submodule that is not checked out may do so too."""
        has_kernels = any(e.extensions or e.skipped for e in (self._own, *self._inner))
        return has_kernels or any(each.is_absent for each in self._inner)

    @property
    def modules(self) -> set[str]:
        return set[str]().union(*(each.modules for each in (self._own, *self._inner)))

    def steps(self) -> Iterator[str]:
        scripts = [each for each in self._inner if not self._objections[each.path]]
        toml = self._home / "pyproject.toml"
        if self._own.path.is_file() or (toml.is_file() and b"[build-system]" in toml.read_bytes()):
            scripts.append(self._own)
        if not all(map(_is_isolated, scripts)):
            is_old = any(each.needs_pkg_resources for each in scripts)
            yield pip("-c", PINS, _WITH_PKG_RESOURCES if is_old else "setuptools", "wheel")
        yield from map(self._step, scripts)

    def notes(self) -> Iterator[str]:
        judge, own = self._judge, self._own
        for cause in filter(None, (judge.problems.why_skipped(own, e) for e in own.skipped)):
            yield f"Mend `{self._place(cause)}` first: {without_secrets(cause.finding.message)}"
        if own.extensions:
            [found] = judge.judge([Command("python setup.py install", self._home)])
            if found.outcome is Outcome.BLOCKED:
                problem = found.hits[0].problem
                code, message = problem.finding.rule.code, without_secrets(problem.finding.message)
                yield f"The last step fails at `{self._place(problem)}`: {code} {message}"
        for script in self._inner:
            if objection := self._objections[script.path]:
                step = self._step(script)
                yield f"{code_span(step, len(step))} is left out, since {objection}."

    def _objection(self, script: BuildScript) -> str:
        if problem := self._judge.problems.why_unbuilt(script):
            return f"{problem.finding.rule.code} at `{self._place(problem)}` stops its kernels"
        if any(self._copies[name] > 1 for name in script.extensions):
            return "another folder builds an extension of the same name"
        return "" if self._step(script).isprintable() else "its name does not fit on one line"

    def _step(self, script: BuildScript) -> str:
        folder = Path(os.path.relpath(script.path.parent, self._home)).as_posix()
        if script.path.name != "setup.py":
            step = f"python {quote(script.path.name)} install"
            return step if folder == "." else f"(cd {quote(f'./{folder}')} && {step})"
        place = ["-e", "."] if folder == "." else [f"./{folder}"]
        return pip("--no-deps", *["--no-build-isolation"] * (not _is_isolated(script)), *place)

    def _place(self, problem: Problem) -> str:
        return self._judge.follower.place(problem.path, problem.row)


def _is_isolated(script: BuildScript) -> bool:
    """A `setup.py` may import torch, which has to be ROCm's."""
    return not script.path.is_file() and script.path.with_name("pyproject.toml").is_file()
