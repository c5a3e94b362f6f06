import io
import json
import sys
from types import SimpleNamespace

import pytest

from rocm_lsp.cli.main import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write


@pytest.fixture
def cli(project, capsysbinary, monkeypatch):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        out, err = capsysbinary.readouterr()
        text = out.decode(errors="replace")
        return SimpleNamespace(status=status, data=out, out=text, err=err.decode())

    return run


@pytest.fixture
def findings(cli, tmp_path):
    """Each finding of a run, as its file's relative name and its code."""

    def run(*arguments):
        items = json.loads(cli("check", "--output-format=json", *arguments).out)
        return [(item["filename"].removeprefix(f"{tmp_path}/"), item["code"]) for item in items]

    return run


@pytest.fixture
def plan(cli):
    def run(*commands):
        given = (f"--command={each}" for each in commands)
        result = cli("plan", "--gpus=MI300X", "--output-format=json", *given)
        return result.status, json.loads(result.out)

    return run
