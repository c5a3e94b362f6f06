"""What needs a long look into other files comes later, and holds nothing up meanwhile."""

from itertools import count
from random import Random

import pytest

from fixtures import analyse, settings_for
from oracle.generator import generate
from problem_list import write
from rocm_lsp.features.results import Finding
from rocm_lsp.features.workspace import Workspace

IMPATIENT = """
from rocm_lsp.semantics.domain import patience
patience.FEWEST_STEPS = patience.MOST_SECONDS = 0
"""
# The background reading goes on until a message comes, or until the file `go` is there.
ENDLESS = f"""{IMPATIENT}
import os, time
spend = patience.Patience.spend
def slowly(self):
    while not os.path.exists("go"):
        spend(self)
        time.sleep(0.01)
patience.Patience.spend = slowly
"""
PROBE = "import torch\n\n\ndef version():\n    return torch.version.cuda\n"
USER = "from probe import version\n\nmajor = version().split('.')\n"
PROGRESS = {"window": {"workDoneProgress": True}}


def test_an_analysis_that_is_broken_off_again_and_again_ends_as_one_that_is_not(tmp_path):
    interruptions = 0
    for seed in range(40):
        program, root, workspace = generate(seed), tmp_path / str(seed), Workspace()
        program.write(root)
        for name, text in program.files.items():
            chance, whole = Random(seed), analyse(root / name).findings
            for allowance in count():
                steps = iter([False] * chance.randint(0, allowance))
                with workspace.patience.until(lambda steps=steps: next(steps, True)):
                    found = workspace.analyse(root / name, text, settings_for(root / name))
                assert {each.span for each in found.findings} <= {each.span for each in whole}
                if not found.is_partial:
                    break
                interruptions += 1
            plain = Finding.without_fixes
            assert [*map(plain, found.findings)] == [*map(plain, whole)]
            workspace.close(root / name)
    assert interruptions > 100


def test_the_rest_follows_the_first_answer(start, tmp_path):
    write(tmp_path, {"probe.py": PROBE})
    client = start(IMPATIENT).initialize()
    client.open(USER)
    assert [client.codes(), client.codes()] == [[], ["ROC201"]]


def test_a_client_that_cannot_be_told_later_gets_all_at_once(start, tmp_path):
    write(tmp_path, {"probe.py": PROBE})
    client = start(IMPATIENT).initialize({"textDocument": {"diagnostic": {}}})
    client.open(USER)
    assert [each["code"] for each in client.pull()] == ["ROC201"]


def test_a_suppression_is_not_called_unused_meanwhile(start, tmp_path):
    write(tmp_path, {"probe.py": PROBE})
    client = start(ENDLESS, cwd=tmp_path).initialize()
    client.open(USER.replace("')\n", "')  # rocm: ignore[ROC201]\n"))
    assert client.codes() == []


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_keys_are_answered_while_it_goes_on(start, tmp_path, is_cancelled):
    write(tmp_path, {"probe.py": PROBE})
    client = start(ENDLESS, cwd=tmp_path).initialize(PROGRESS)
    client.open(USER)
    request = client.next_of("window/workDoneProgress/create")
    client.send(id=request["id"], result=None)
    assert client.next_of("$/progress")["params"]["value"]["kind"] == "begin"
    client.change(2, {"text": f"{USER}\n"})
    assert client.published()["version"] == 2
    if is_cancelled:
        client.notify("window/workDoneProgress/cancel", token=request["params"]["token"])
    else:
        write(tmp_path, {"go": ""})
        assert client.codes() == ["ROC201"]
    end = client.next_of("$/progress")["params"]["value"]
    assert end == {"kind": "end", "message": "Cancelled" if is_cancelled else "Done"}
