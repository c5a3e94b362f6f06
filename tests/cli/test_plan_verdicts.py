import json
from pathlib import Path

import pytest

from fixtures import FENCE

ENGINE = "def build():\n    import tensorrt\n\n    return tensorrt.Logger()\n"
SECTIONS = Path(__file__).with_name("plans.md").read_text(encoding="utf-8").split("\n## ")[1:]


def verdict_of(command):
    is_open = command["verdict"] == "clear" and command["not_examined"]
    return "unexamined" if is_open else command["verdict"]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda each: each.partition("\n")[0])
def test_verdicts_in_either_order(project, cli, section):
    files = {name: text for _, name, text in FENCE.findall(section)}
    expected = [line.split(": ", 1) for line in files.pop("verdicts").splitlines()]
    project({"engine.py": ENGINE, **files})
    for order in (expected, expected[::-1]):
        options = (f"--command={command}" for _, command in order)
        found = json.loads(cli("plan", "--gpus=MI300X", "--output-format=json", *options).out)
        assert [[verdict_of(each), each["command"]] for each in found["commands"]] == order
