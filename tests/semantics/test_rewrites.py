"""Rewrites that keep meaning keep findings. `REWRITE_SEEDS=20` tries that many of each."""

import difflib
import os
from collections import Counter
from functools import cache
from pathlib import PurePath
from random import Random

import pytest
from rewrites import REWRITES
from rewrites.known_faults import KNOWN_FAULTS

from fixtures import FIXTURES, Fixture, analyse
from oracle.generator import generate
from oracle.machines import NVIDIA, ROCM, Machine
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.syntax.formats import format_of

SEEDS = range(int(os.environ.get("REWRITE_SEEDS", "1")))
FILES = {fixture.name: fixture.files for fixture in FIXTURES}

each_rewrite = pytest.mark.parametrize("rewrite", REWRITES, ids=lambda rewrite: rewrite.__name__)


def written(files, root):
    root.mkdir()
    Fixture("", files).write(root)
    return root


def findings(files, root):
    written(files, root)
    workspace = Workspace()
    return Counter(
        f"{finding.rule.code} {finding.verdict.value}"
        for name, text in files.items()
        if format_of(PurePath(name), text=text)
        for finding in analyse(root / name, text, workspace).findings
    )


def patch(files, changed):
    return "".join(
        line
        for name, text in changed.items()
        for line in difflib.unified_diff(
            files.get(name, "").splitlines(True), text.splitlines(True), name, name, n=1
        )
    )


@pytest.fixture(scope="module")
def findings_before(tmp_path_factory):
    root = tmp_path_factory.mktemp("before")
    return cache(lambda name: findings(FILES[name], root / str(list(FILES).index(name))))


@each_rewrite
def test_findings_stay(rewrite, findings_before, tmp_path):
    tried, disagreements = [], {}
    for name, files in FILES.items():
        for seed in SEEDS:
            changed = rewrite(files, Random(f"{name} {seed}"))
            if not changed or files | changed in tried:
                continue
            tried.append(files | changed)
            before, after = findings_before(name), findings(tried[-1], tmp_path / str(len(tried)))
            if before != after:
                lost, gained = dict(before - after), dict(after - before)
                disagreements[name] = f"{name} (seed {seed}): lost {lost}, gained {gained}"
                print(disagreements[name], patch(files, changed), sep="\n")
    assert len(tried) >= 15, "It hardly applies"
    print(f"{len(disagreements)} of {len(tried)} rewrites change the findings")
    assert sorted(disagreements) == KNOWN_FAULTS.get(rewrite.__name__, [])


@each_rewrite
def test_a_rewritten_program_runs_as_before(rewrite, tmp_path):
    machines = Machine(tmp_path / "rocm", ROCM), Machine(tmp_path / "nvidia", NVIDIA)
    programs = (generate(seed) for seed in range(12 * len(SEEDS)))
    for program in (each for each in programs if each.lines < 60):
        changed = rewrite(program.files, Random(program.seed))
        root = written(program.files | changed, tmp_path / str(program.seed))
        failures = [machine.run(root) for machine in machines]
        assert [*map(bool, failures)] == [program.is_meant_to_fail, False], (
            f"{failures}\n{patch(program.files, changed)}"
        )
