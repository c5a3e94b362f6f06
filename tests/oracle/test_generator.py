import ast
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from . import guards
from .call_routes import CALL_ROUTES
from .generator import generate
from .links import LINKS
from .machines import NVIDIA, ROCM, Machine
from .value_routes import FLAG_ROUTES, VALUE_ROUTES

GUARDS = guards.TESTS + guards.VAIN_TESTS + guards.HANDLERS + guards.VAIN_HANDLERS
ROUTES = VALUE_ROUTES + FLAG_ROUTES + CALL_ROUTES + GUARDS


@pytest.fixture(scope="module")
def programs():
    return [generate(seed) for seed in range(400)]


def test_a_seed_gives_the_same_program_in_another_process(programs):
    script = "from oracle.generator import generate; print([generate(s) for s in range(30)])"
    elsewhere = subprocess.check_output(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONHASHSEED": "1", "PYTHONPATH": str(Path(__file__).parents[1])},
        text=True,
    )
    assert elsewhere == f"{programs[:30]}\n"


def test_every_route_and_link_is_used(programs):
    used = {name for program in programs for name in program.routes + program.links}
    assert sorted(used) == sorted(entry.name for entry in ROUTES + LINKS)


def test_no_definition_is_a_root_for_want_of_a_use(programs):
    for program in programs:
        nodes = [node for text in program.files.values() for node in ast.walk(ast.parse(text))]
        defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
        used = {n.id for n in nodes if isinstance(n, ast.Name)}
        used |= {n.attr for n in nodes if isinstance(n, ast.Attribute)}
        used |= {n.name for n in nodes if isinstance(n, ast.alias) and n.asname in used}
        assert {name for name in defined - used if not name.endswith("__")} == set(), program.seed


def test_all_work_on_nvidia_and_about_half_fail_on_rocm(programs, tmp_path):
    rocm, nvidia = Machine(tmp_path / "rocm", ROCM), Machine(tmp_path / "nvidia", NVIDIA)
    outcomes = Counter()
    for program in programs:
        root = tmp_path / str(program.seed)
        program.write(root)
        assert nvidia.run(root) == "", program.seed
        assert bool(rocm.run(root)) == program.is_meant_to_fail, program.seed
        outcomes[program.is_meant_to_fail] += 1
    assert 0.4 < outcomes[True] / len(programs) < 0.6


def test_the_host_neither_shows_through_nor_is_changed(tmp_path, monkeypatch):
    Machine(tmp_path / "host", NVIDIA)
    monkeypatch.setenv("PATH", str(tmp_path / "host" / "bin"))
    monkeypatch.syspath_prepend(tmp_path / "host")
    monkeypatch.setitem(sys.modules, "tensorrt", loaded := object())
    rocm, project = Machine(tmp_path / "rocm", ROCM), tmp_path / "project"
    project.mkdir()
    for text in ("import tensorrt", "import subprocess; subprocess.run(['nvidia-smi'])"):
        (project / "main.py").write_text(text)
        assert "NotFoundError" in rocm.run(project)
    assert sys.modules["tensorrt"] is loaded
