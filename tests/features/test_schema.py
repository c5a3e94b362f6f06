import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from rocm_lsp.features.config.options import Options

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "rocm-lsp.schema.json").read_bytes())


@pytest.mark.parametrize(
    ("table", "is_valid"),
    [
        ({"select": ["ALL", "ROC", "ROC1", "ROC10", "ROC101", "nvidia-only-import"]}, True),
        ({"per-file-ignores": {"a/*.py": ["ROC5"]}, "exclude": ["third_party/"]}, True),
        ({"gpus": ["gfx942", "Radeon RX 7900 XTX"], "platforms": ["windows"]}, True),
        ({"min-torch": "2.10.1", "inlay-hints": False, "dim-branches": True}, True),
        ({"ignore": ["E501"]}, False),
        ({"ignore": "ROC101"}, False),
        ({"per-file-ignores": {"a.py": ["ROC1010"]}}, False),
        ({"fail-on": ["breaks"], "facts": {"module": {}}}, True),
        ({"fail-on": ["advice"]}, False),
        ({"facts": {"tool": {}}}, False),
        ({"gpus": []}, False),
        ({"platforms": ["macos"]}, False),
        ({"min-torch": 2.4}, False),
        ({"min-torch": "2"}, False),
        ({"inlay-hints": "no"}, False),
        ({"interpreter": "python"}, False),
        ({"gpu": ["gfx942"]}, False),
    ],
)
def test_the_schema_agrees_with_the_validation(table, is_valid):
    Draft7Validator.check_schema(SCHEMA)
    assert Draft7Validator(SCHEMA).is_valid(table) == is_valid
    assert (not Options.parse(table, "test").problems) == is_valid


@pytest.mark.parametrize(
    "change",
    [
        {"text": "See [this](command:run)."},
        {"text": "A\x1b[2J."},
        {"verdict": "works"},
        {"rule": 1},
    ],
)
def test_a_teams_fact_is_refused_unless_it_is_plain_data(change):
    def problems(entry):
        return Options.parse({"facts": {"module": {"turbo": entry}}}, "test").problems

    entry = {"verdict": "breaks", "text": "It is for CUDA.", "instead": "Use `other`."}
    assert not problems(entry)
    assert problems(entry | change)
