"""Faults of our own, planted in a rule."""

PLANTED = """
from rocm_lsp.features import time_limit
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.semantics.domain.events import Use

@rule("ROC999", "planted", Verdict.BREAKS, Use)
def planted(context, use):
    "Fails in one function, and never ends in another."
    if context.block.name == "fails":
        raise RuntimeError("a bug")
    if context.block.name == "stalls":
        stall()
    if context.block.name == "works":
        yield Report("planted", once=True)

def stall(*arguments):
    # The clock leaps, so that nothing here depends on the machine's speed.
    clock.now += 100
    while True:
        pass

class clock:
    now = 0
    process_time = lambda: clock.now
    sleep = lambda seconds, sleep=time_limit.time.sleep: sleep(0.01)
time_limit.time = clock
"""
FAILS = """\
import torch
def fails():
    torch.cuda.is_available()
    torch.cuda.amp.GradScaler()
def works():
    torch.cuda.is_available()
"""
STALLS = FAILS.replace("fails", "stalls")


def test_a_bug_in_a_rule_costs_that_rule_on_that_block_in_check(check, tmp_path):
    (tmp_path / "a.py").write_text(FAILS)
    result = check(PLANTED)
    assert [each["code"] for each in result.items["a.py"]] == ["ROC501", "ROC999"]
    assert result.status == 2
    assert result.err.count("ROC999 failed") == result.err.count("RuntimeError: a bug") == 1


def test_a_bug_in_a_rule_is_logged_once_by_the_server(start):
    client = start(PLANTED).initialize()
    client.open(FAILS)
    for version in range(2, 6):
        assert client.codes() == ["ROC501", "ROC999"]
        client.change(version, {"text": FAILS.replace("Scaler()", f"Scaler({version})")})
    [entry] = client.seen_of("window/logMessage")
    assert "ROC999 failed" in entry["message"]
    assert not client.seen_of("window/showMessage")


def test_a_stall_costs_its_file_once_in_the_server(start):
    client = start(PLANTED).initialize()
    client.open("import torch\nUSE = torch.version.hip is None\n", "flags.py")
    assert client.codes("flags.py") == []
    client.open("from flags import USE\nif USE:\n    import tensorrt\n", "user.py")
    assert client.codes("user.py") == []
    client.open(STALLS)
    [refusal] = client.published()["diagnostics"]
    assert refusal["code"] == "ROC002"
    assert "more than 10 seconds" in refusal["message"]
    # The other files are analysed afresh, and still see one another's buffers.
    assert client.codes("user.py") == []

    client.change(2, {"text": STALLS.replace("stalls", "mended")})
    assert client.codes() == ["ROC002"]
    client.change(3, {"text": "import tensorrt"})
    assert client.codes() == ["ROC101"]
    assert not client.seen_of("window/logMessage")


def test_a_stall_in_a_request_costs_its_answer(start):
    client = start(PLANTED + "from rocm_lsp.server.handlers import hover\nhover.hover = stall")
    client.initialize().open("import tensorrt")
    assert client.hover()["result"] is None
    [entry] = client.seen_of("window/logMessage")
    assert "given up after 10 seconds" in entry["message"]
    assert client.actions(0)


def test_a_stall_in_planning_a_fix_costs_only_the_fixes(check, tmp_path):
    (tmp_path / "a.py").write_text("import torch\ntorch.cuda.amp.GradScaler()\n")
    result = check(PLANTED + "from rocm_lsp.rules.safety import vetting\nvetting._finished = stall")
    refusal, finding = result.items["a.py"]
    assert (refusal["code"], finding["code"], finding["fix"]) == ("ROC002", "ROC501", None)
    assert "given up after 10 seconds" in refusal["message"]
