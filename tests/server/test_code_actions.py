from problem_list import write
from raw_client import applied

SOURCE = """\
import torch
import tensorrt
def f(n):
    assert n, "insufficient CUDA devices"
    with torch.cuda.amp.autocast():
        pass
"""
FIX_ALL = "source.fixAll.rocm-lsp"
RESOLVING = {
    "textDocument": {
        "codeAction": {
            "dataSupport": True,
            "disabledSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        }
    },
    "workspace": {"workspaceEdit": {"documentChanges": True}},
}


def assert_all_safe_fixes(text):
    assert "insufficient GPU devices" in text
    assert "torch.cuda.amp" not in text
    assert "\nimport tensorrt\n" in text


def test_a_plain_client_gets_every_edit_at_once(start):
    client = start().initialize()
    client.open(SOURCE)
    safe, unsafe, suppress = client.actions(4, only=["quickfix"])
    assert [each["isPreferred"] for each in (safe, unsafe, suppress)] == [True, False, False]
    assert "unsafe" not in safe["title"]
    assert "(unsafe: " in unsafe["title"]
    assert safe["diagnostics"][0]["code"] == "ROC501"
    assert "():  # rocm: ignore[ROC501]\n" in applied(
        SOURCE, suppress["edit"]["changes"][client.uri()]
    )

    assert client.actions(5) == []
    [fix_all] = client.actions(5, only=["source.fixAll"])
    assert fix_all["kind"] == FIX_ALL
    assert_all_safe_fixes(applied(SOURCE, fix_all["edit"]["changes"][client.uri()]))
    assert client.actions(4, only=["quickfix"]) == [safe, unsafe, suppress]


def test_a_client_that_knows_no_action_literals_gets_none(start):
    client = start().initialize(takes_actions=False)
    client.open(SOURCE)
    assert client.actions(4, only=["quickfix"]) == []


def test_an_unknown_request_is_refused_and_not_logged(start):
    client = start().initialize()
    assert client.request("$/unknown")["error"]["code"] == -32601
    client.request("shutdown")
    assert not [
        each
        for each in client.seen
        if each.get("method") == "window/logMessage" and "Traceback" in each["params"]["message"]
    ]


def test_resolving_is_repeatable_and_refuses_an_old_version(start):
    client = start().initialize(RESOLVING)
    client.open(SOURCE)
    quick_fix, *_, fix_all = client.actions(3)
    assert fix_all["kind"] == FIX_ALL
    assert "edit" not in fix_all

    assert client.offered["codeActionProvider"]["resolveProvider"]
    resolved = client.request("codeAction/resolve", **fix_all)["result"]
    [change] = resolved["edit"]["documentChanges"]
    assert change["textDocument"] == {"uri": client.uri(), "version": 1}
    assert_all_safe_fixes(applied(SOURCE, change["edits"]))
    assert client.request("codeAction/resolve", **resolved)["result"] == resolved

    client.change(2, {"text": "\n" + SOURCE})
    for action in (quick_fix, fix_all):
        assert "edit" not in client.request("codeAction/resolve", **action)["result"]


# Planning any fix says so, and never ends. The clock leaps, so the machine's speed plays no part.
PLANTED = """
from msgspec.structs import replace
from rocm_lsp.features import time_limit
from rocm_lsp.server.session import Session
class clock:
    now = 0
    process_time = lambda: clock.now
    sleep = lambda seconds, sleep=time_limit.time.sleep: sleep(0.01)
time_limit.time = clock
from rocm_lsp.features import analysis
from rocm_lsp.features.results import Finding
def fixes():
    told[0].show("planning")
    clock.now += 100
    while True:
        pass
analysis.Finding = lambda *a, **k: replace(Finding(*a, **k), fixes=fixes)
told, init = [], Session.__init__
Session.__init__ = lambda self, *a: (told.append(a[-1]), init(self, *a))[1]
"""
PLANNING = "rocm-lsp: planning"
TIMED_OUT = "rocm-lsp: The fixes for a.py were given up after 10 seconds."
AUTOMATIC = 2


def said(client):
    messages = [each["message"] for each in client.seen_of("window/showMessage")]
    client.seen.clear()
    return messages


def test_fixes_are_planned_only_on_request_and_a_time_out_is_said(start):
    client = start(PLANTED).initialize({"textDocument": {"codeAction": {"disabledSupport": True}}})
    client.open(SOURCE)
    assert client.codes()
    assert client.hover(4, 20)["result"]
    client.hints()
    assert client.actions(5, triggerKind=AUTOMATIC, only=["quickfix"]) == []
    assert said(client) == []

    # A cursor that moves must not cost the limit again and again.
    assert [client.actions(4, triggerKind=AUTOMATIC) for _ in range(3)] == [[]] * 3
    assert said(client) == [PLANNING, TIMED_OUT]
    assert client.actions(4) == []
    assert said(client) == [PLANNING, TIMED_OUT]
    [on_save] = client.actions(0, triggerKind=AUTOMATIC, only=["source.fixAll"])
    assert "given up" in on_save["disabled"]["reason"]
    assert said(client) == [PLANNING, TIMED_OUT]


def test_a_fix_all_that_fails_or_comes_too_late_says_so(start):
    prelude = "from rocm_lsp.server.handlers import code_actions\ncode_actions.fix_all = None"
    client = start(prelude).initialize(RESOLVING)
    client.open(SOURCE)
    [action] = client.actions(0, only=[FIX_ALL])
    assert "edit" not in client.request("codeAction/resolve", **action)["result"]
    assert said(client) == ["rocm-lsp: The fixes for a.py failed; see the log."]
    client.change(2, {"text": SOURCE})
    client.request("codeAction/resolve", **action)
    assert "document has changed" in said(client)[0]


def test_a_fix_looks_through_the_whole_workspace_folder(start, tmp_path):
    source = "import torch\nscaler = torch.cuda.amp.GradScaler()\n"
    write(tmp_path, {"lib/pyproject.toml": "", "lib/a.py": source})
    client = start().initialize()
    client.open(source, "lib/a.py")
    assert client.actions(1, "lib/a.py", only=["source.fixAll"])

    test = "import torch\nfrom lib.a import scaler\nisinstance(scaler, torch.cuda.amp.GradScaler)\n"
    write(tmp_path, {"test_a.py": test})
    client.notify(
        "workspace/didChangeWatchedFiles", changes=[{"uri": client.uri("test_a.py"), "type": 1}]
    )
    assert client.actions(1, "lib/a.py", only=["source.fixAll"]) == []
