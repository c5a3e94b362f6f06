import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from problem_list import BAD, COMMAND, EAGER, await_list, begin, check, listed, write

CANCELLED = -32800

# The child dies on `dies.py`, and on `holds.py` it writes its id and never lets another thread run.
WORKER = """
import ctypes, os
from rocm_lsp.server.workspace_check import worker
check = worker._Checker.check
def faulty(self, path):
    if path.name == "dies.py":
        os._exit(9)
    if path.name == "holds.py":
        path.with_name("draft").write_text(str(os.getpid()))
        path.with_name("draft").rename(path.with_name("pid"))
        ctypes.PyDLL(None).pause()
    return check(self, path)
worker._Checker.check = faulty
worker.main()
"""
FAULTY = f"from rocm_lsp.server.workspace_check import child\nchild.ARGUMENTS = ['-c', {WORKER!r}]"


def progress(client):
    return [each["value"] for each in client.seen_of("$/progress")]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened")


def held_child(folder):
    wait_until((folder / "pid").exists)
    pid = (folder / "pid").read_text()
    (folder / "pid").unlink()
    return pid


def has_ended(pid):
    """An orphan stays a zombie in a container whose first process reaps none."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_every_folder_and_format_is_checked_as_the_command_line_does(start, tmp_path):
    cells = [
        {"cell_type": "markdown", "source": BAD},
        {"cell_type": "code", "source": ["%ls\n", BAD]},
    ]
    files = {
        "one/a.py": 'import torch\n"😀", torch.device("rocm")\n',
        "one/clean.py": "import torch\nif torch.version.hip is None:\n    import tensorrt\n",
        "one/n.ipynb": json.dumps({"cells": cells}),
        "one/broken.ipynb": "{",
        "one/.gitignore": "ignored.py",
        "one/ignored.py": BAD,
        "two/b.py": BAD,
        "two/requirements.txt": "cupy-cuda12x\n",
        "outside.py": BAD,
    }
    write(tmp_path, files)
    client = start()
    folders = [{"uri": client.uri(name), "name": name} for name in ("one", "two")]
    client.initialize({"general": {"positionEncodings": ["utf-8"]}}, workspaceFolders=folders)
    assert client.offered["executeCommandProvider"]["commands"] == [
        COMMAND,
        "rocm-lsp.showPlan",
        "rocm-lsp.showPlace",
    ]
    summary = check(client, workDoneToken=7)["result"]

    command = [sys.executable, "-m", "rocm_lsp", "check", "--output-format=json", "one", "two"]
    items = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    expected = {os.path.relpath(item["filename"], tmp_path): [item["code"]] for item in items}
    assert listed(client) == expected
    assert expected.keys() >= {"one/a.py", "one/n.ipynb", "one/broken.ipynb", "two/b.py"}
    assert client.shown[client.uri("one/a.py")][0]["range"]["start"] == {"line": 1, "character": 21}
    assert client.shown[client.uri("one/n.ipynb")][0]["message"].startswith("Cell 2, line 2: ")
    place = client.shown[client.uri("one/n.ipynb")][0]["data"]
    assert (place["cell"], place["range"]["start"]["line"]) == (2, 1)

    assert summary == f"Checked 6 files: {len(items) - 1} problems. 1 place could not be checked."
    assert client.seen_of("window/showMessage") == [{"type": 3, "message": f"rocm-lsp: {summary}"}]
    first, *reports, last = progress(client)
    assert (first["kind"], first["cancellable"]) == ("begin", True)
    assert [each["percentage"] for each in reports] == [16, 33, 50, 66, 83, 100]
    assert last == {"kind": "end", "message": summary}
    assert not client.seen_of("window/logMessage")

    client.notify("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": folders})
    await_list(client, {})
    assert "Open a folder" in check(client)["error"]["message"]
    assert "Open a folder" in client.seen_of("window/showMessage")[-1]["message"]
    assert client.request("workspace/executeCommand", command="other")["error"]["code"] == -32602


def test_an_open_file_is_never_reported_twice(start, tmp_path):
    write(tmp_path, {"a.py": BAD, "b.py": BAD, "c.py": BAD})
    (tmp_path / "link").symlink_to(tmp_path)
    client = start(EAGER).initialize({"textDocument": {"diagnostic": {}}})
    client.open("", "link/a.py")
    assert check(client)["result"] == "Checked 3 files: 2 problems."
    assert listed(client) == {"b.py": ["ROC101"], "c.py": ["ROC101"]}

    client.open(BAD, "b.py")
    client.open(BAD, "c.py")
    assert len(client.pull("b.py")) == 1
    assert listed(client) == {}

    (tmp_path / "c.py").write_text("")
    for name in ("c.py", "link/a.py", "b.py"):
        client.close(name)
    client.hover()
    assert listed(client) == {"a.py": ["ROC101"], "b.py": ["ROC101"]}


def test_results_follow_files_imports_and_settings(start, tmp_path):
    guarded = "from flags import USE_TRT\nif USE_TRT:\n    import tensorrt\n"
    files = dict.fromkeys(["deleted.py", "fixed.py", "sub/ignored.py", "rest.py"], BAD)
    write(tmp_path, {**files, "flags.py": "USE_TRT = True", "user.py": guarded})
    client = start(EAGER).initialize()
    check(client)
    assert listed(client) == {name: ["ROC101"] for name in [*files, "user.py"]}

    (tmp_path / "deleted.py").unlink()
    write(tmp_path, {"fixed.py": "import torch\ntorch.device('rocm')"})
    expected = {"fixed.py": ["ROC301"], "rest.py": ["ROC101"]}
    await_list(client, {**expected, "sub/ignored.py": ["ROC101"], "user.py": ["ROC101"]})
    write(tmp_path, {"flags.py": "import torch\nUSE_TRT = torch.version.hip is None"})
    await_list(client, {**expected, "sub/ignored.py": ["ROC101"]})
    write(tmp_path, {"sub/rocm-lsp.toml": "ignore = ['ROC101']"})
    await_list(client, expected)
    client.notify("workspace/didChangeConfiguration", settings={"rocm-lsp": {"ignore": ["ROC3"]}})
    await_list(client, {"rest.py": ["ROC101"]})
    assert len(client.seen_of("window/showMessage")) == 1

    write(tmp_path, {".gitignore": "rest.py", "sub/rocm-lsp.toml": "selct = []"})
    assert check(client)["result"].endswith("left out because of errors; see the log.")
    assert listed(client) == {}
    assert "did you mean `select`?" in client.seen_of("window/logMessage")[0]["message"]


def test_a_file_that_kills_the_child_costs_only_itself(start, tmp_path):
    write(tmp_path, dict.fromkeys(["a.py", "dies.py", "z.py"], BAD))
    client = start(FAULTY).initialize()
    assert check(client)["result"] == "Checked 3 files: 2 problems. 1 place could not be checked."
    assert listed(client) == {"a.py": ["ROC101"], "dies.py": ["ROC003"], "z.py": ["ROC101"]}


@pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")
def test_the_server_answers_meanwhile_and_every_way_to_cancel_ends_the_child(start, tmp_path):
    write(tmp_path, {"b.py": BAD, "holds.py": BAD})
    client = start(FAULTY).initialize({"window": {"workDoneProgress": True}})
    begin(client)
    asked = client.next_of("window/workDoneProgress/create")
    client.send(id=asked["id"], result=None)
    children = [held_child(tmp_path)]
    client.open(BAD)
    client.notify("$/cancelRequest", id="another")
    assert client.hover(0, 9)["result"]
    assert client.actions(0)
    await_list(client, {"a.py": ["ROC101"], "b.py": ["ROC101"]})
    client.notify("window/workDoneProgress/cancel", token=asked["params"]["token"])
    assert client.answer_to("check")["error"]["code"] == CANCELLED
    assert listed(client) == {"a.py": ["ROC101"]}
    assert "only open files" in client.seen_of("window/showMessage")[0]["message"]

    begin(client, workDoneToken="mine")
    children.append(held_child(tmp_path))
    client.notify("$/cancelRequest", id="check")
    assert client.answer_to("check")["error"]["code"] == CANCELLED
    assert [each["kind"] for each in progress(client) if each["kind"] != "report"] == [
        "begin",
        "end",
    ] * 2

    begin(client)
    client.send(id="again", method="workspace/executeCommand", params={"command": COMMAND})
    assert client.answer_to("check")["error"]["code"] == CANCELLED
    client.send(id="last", method="shutdown")
    assert client.answer_to("again")["error"]["code"] == CANCELLED
    assert client.answer_to("last")["result"] is None
    wait_until(lambda: all(map(has_ended, children)))
    assert not client.seen_of("window/logMessage")


@pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")
def test_the_child_dies_with_the_server(start, tmp_path):
    write(tmp_path, {"holds.py": BAD})
    client = start(FAULTY).initialize()
    begin(client)
    child = held_child(tmp_path)
    assert not has_ended(child)
    client.process.kill()
    wait_until(lambda: has_ended(child))
