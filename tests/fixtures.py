"""Reads the Markdown fixtures under `tests/rules`, whose format `docs/architecture.md` gives."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from rocm_lsp.features.config.configuration import configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.workspace import Workspace

FOLDER = Path(__file__).with_name("rules")
FENCE = re.compile(r"^```(\w+) ?(.*)\n((?s:.*?))^```$", re.MULTILINE)
MARKER = re.compile(r" *(?:#|//) expect: (.*)")
EXPECTATION = re.compile(r'(ROC\d+)(?: ([a-z]+))?(?: "(.*?)"(?=,|$))?')


@dataclass
class Fixture:
    name: str
    files: dict = field(default_factory=dict)
    expected: list = field(default_factory=list)
    """File name, row from 1, code, verdict or "", and a part of the message or ""."""
    fixed: dict = field(default_factory=dict)
    """What the first file becomes, by whether unsafe fixes are applied."""

    @property
    def main(self):
        return next(iter(self.files))

    def write(self, root, newline="\n"):
        (root / ".git").mkdir(exist_ok=True)
        for name, text in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.replace("\n", newline).encode())


def read_fixtures():
    for path in sorted(FOLDER.glob("*.md")):
        for section in path.read_text(encoding="utf-8").split("\n## ")[1:]:
            fixture = Fixture(f"{path.stem}: {section.splitlines()[0]}")
            for _, label, text in FENCE.findall(section):
                if label in ("fixed", "fixed-unsafe"):
                    fixture.fixed[label == "fixed-unsafe"] = text
                    continue
                name = label or "main.py"
                assert name not in fixture.files, f"{fixture.name} has two of {name}"
                fixture.files[name] = MARKER.sub("", text)
                for row, line in enumerate(text.split("\n"), 1):
                    marker = MARKER.search(line)
                    found = EXPECTATION.findall(marker[1]) if marker else []
                    fixture.expected += [(name, row, *expectation) for expectation in found]
            yield fixture


def settings_for(path):
    configuration = configure(path.parent, Options())
    assert not configuration.problems
    return configuration.settings


def analyse(path, text=None, workspace=None):
    text = path.read_bytes().decode() if text is None else text
    analysis = (workspace or Workspace()).analyse(path, text, settings_for(path))
    assert not analysis.errors, analysis.errors[0]
    return analysis


FIXTURES = list(read_fixtures())
