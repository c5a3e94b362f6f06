"""What the command line does with files that are not Python."""

import json
import subprocess

import pytest
import yaml

FILES = {
    "Dockerfile": "FROM nvidia/cuda:12.4.0-devel-ubuntu22.04\nRUN pip install \\\n  cupy-cuda12x\n",
    "compose.yaml": "services:\n  a:\n    image: b\n    runtime: nvidia\n    command: |\n      c\n",
    "pyproject.toml": '[project]\ndependencies = [\n  "cupy-cuda12x",\n]\n',
    "requirements.txt": "numpy  # café\ncupy-cuda12x\n",
    "run.sh": "#!/bin/sh\nset -e\necho 'a\nb' && nvidia-smi \\\n  -L\necho c\n",
    "setup.cfg": "[options]\ninstall_requires =\n  numpy\n  cupy-cuda12x\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_files_saved_on_windows_are_read_and_rewritten_as_they_are(project, cli, encoding):
    def save(text):
        return f"\ufeff{text}".replace("\n", "\r\n").encode(encoding)

    root = project(FILES)
    expected = cli("check", "--output-format=concise").out
    assert {line.partition(":")[0] for line in expected.splitlines()} >= set(FILES)
    cli("check", "--add-ignores")
    commented = {name: (root / name).read_text(encoding="utf-8") for name in FILES}
    project({name: save(text) for name, text in FILES.items()})
    assert cli("check", "--output-format=concise").out == expected
    assert cli("check", "--add-ignores").status == 0
    assert all((root / name).read_bytes() == save(commented[name]) for name in FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_comment_is_added_to_a_file_in_latin_1(project, cli, name):
    root = project({name: FILES[name].encode("ascii", "replace") + b"# caf\xe9\n"})
    assert cli("check", "--add-ignores").status == 0
    written = (root / name).read_bytes()
    assert b"rocm: ignore" in written
    assert written.endswith(b"# caf\xe9\n")


def test_added_ignores_change_nothing_and_go_when_they_are_unused(project, cli, findings):
    def shell_output():
        script = (root / "run.sh").read_text().replace("nvidia-smi", "echo")
        return subprocess.check_output(["sh"], input=script, text=True)

    root = project(FILES)
    output = shell_output()
    assert cli("check", "--add-ignores").status == 0
    assert findings() == []
    assert shell_output() == output
    compose = (root / "compose.yaml").read_text()
    assert yaml.safe_load(compose) == yaml.safe_load(FILES["compose.yaml"])

    def ported(text):
        return text.replace("nvidia", "other").replace("cuda", "other")

    project({name: ported((root / name).read_text(encoding="utf-8")) for name in FILES})
    assert cli("check", "--select=ROC004", "--fix").status == 0
    for name, text in FILES.items():
        assert (root / name).read_text(encoding="utf-8") == ported(text)


def test_stray_bytes_cost_no_finding(project, findings):
    project(FILES)
    expected = findings()
    names = ("Dockerfile", "requirements.txt", "run.sh")
    project({name: FILES[name].encode() + b"# caf\xe9\n" for name in names})
    assert findings() == expected


@pytest.mark.parametrize(
    "source", ["!nvidia-smi", "pip install cupy-cuda12x", "%%bash\necho a && \\\n  nvidia-smi"]
)
def test_a_notebooks_commands_can_be_suppressed(project, cli, findings, source):
    project({"a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": source}]})})
    assert len(findings()) == 1
    assert cli("check", "--add-ignores", "--advice").status == 0
    assert findings() == []


def test_the_report_names_the_files_that_it_passed_over(project, cli):
    project({"requirements-cuda.txt": "cupy-cuda12x\n"})
    out = cli("check", "--output-format=markdown").out
    assert "`requirements-cuda.txt`: its path shows that it is for another vendor" in out


def test_the_report_puts_installing_first(project, cli):
    project({"a.py": "import tensorrt\n", "requirements.txt": "cupy-cuda12x\n"})
    assert "1. **Make it install and launch:**" in cli("check", "--output-format=markdown").out
