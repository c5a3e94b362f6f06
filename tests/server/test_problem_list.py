"""After a workspace check, the list stays what a new check would give."""

import os
import random
import shutil
from itertools import count

from problem_list import BAD, EAGER, await_list, check, listed, write
from rocm_lsp.features.workspace import FEWEST_FOR_A_TREE
from rocm_lsp.server.pace import Paced
from rocm_lsp.server.workspace_check import watch
from rocm_lsp.server.workspace_check.watch import Watch, stamp_of

FOUND = ["ROC101"]
GUARDED = "from flags import USE_TRT\nif USE_TRT:\n    import tensorrt\n"
ON, OFF = "USE_TRT = True", "import torch\nUSE_TRT = torch.version.hip is None"

# Tells of each run, each result and each idle turn.
TRACED = """
from rocm_lsp.server import main_loop
from rocm_lsp.server.workspace_check.command import WorkspaceCheck as Check
main_loop.IDLE_SECONDS = 0.005
def trace(name, label):
    method = getattr(Check, name)
    def traced(self, *arguments):
        method(self, *arguments)
        if text := label(self, *arguments):
            self._server.protocol.notify("trace", {"text": text})
    setattr(Check, name, traced)
trace("_record", lambda self, result: result.path.name)
trace("_start", lambda self: "start")
trace("follow_disk", lambda self: None if self._run else "idle")
"""


def work_until_idle(client, after=None):
    """The files checked and runs started, until the server has long found nothing to do."""
    work, idle_turns = [], 0
    while idle_turns < 20:
        text = client.next_of("trace")["params"]["text"]
        work += [text] * (text != "idle")
        idle_turns = idle_turns + 1 if text == "idle" and (not after or after in work) else 0
    return work


def configure(client, **settings):
    client.notify("workspace/didChangeConfiguration", settings={"rocm-lsp": settings})


def test_new_saved_and_renamed_files(start, tmp_path):
    write(tmp_path, {"clean.py": "", "bin/run": "", "empty/.keep": ""})
    client = start(EAGER).initialize()
    check(client)
    client.open(BAD, "clean.py")
    client.open(BAD, "bin/run")
    write(tmp_path, {"clean.py": BAD, "bin/run": f"#!/usr/bin/python\n{BAD}"})
    client.close("clean.py")
    client.close("bin/run")
    client.hover()
    expected = {"clean.py": FOUND, "bin/run": FOUND}
    await_list(client, expected)

    write(tmp_path, {"empty/deep/new.py": BAD})
    await_list(client, {**expected, "empty/deep/new.py": FOUND})
    (tmp_path / "empty").rename(tmp_path / "full")
    (tmp_path / "clean.py").rename(tmp_path / "dirty.py")
    shutil.rmtree(tmp_path / "bin")
    await_list(client, {"dirty.py": FOUND, "full/deep/new.py": FOUND})
    assert len(client.seen_of("window/showMessage")) == 1


def test_a_value_that_appears_in_a_large_tree_reaches_its_importers_alone(start, tmp_path):
    others = {f"other{number}.py": "" for number in range(FEWEST_FOR_A_TREE)}
    user = "from middle import RELEASE\nRELEASE.split('.')\n"
    chain = {"source.py": "RELEASE = '1'\n", "middle.py": "from source import RELEASE\n"}
    write(tmp_path, {**others, **chain, "user.py": user})
    client = start(TRACED).initialize()
    check(client)
    work_until_idle(client)
    assert listed(client) == {}

    write(tmp_path, {"source.py": "import torch\nRELEASE = torch.version.cuda\n"})
    assert {*work_until_idle(client, after="source.py")} == {"start", *chain, "user.py"}
    assert listed(client) == {"user.py": ["ROC201"]}


def test_a_row_that_went_comes_back(start, tmp_path):
    warp = "import torch\nassert torch.cuda.get_device_properties(0).warp_size == 32\n"
    write(tmp_path, {"app/warp.py": warp, "app/user.py": GUARDED, "app/flags.py": OFF})
    client = start(EAGER)
    client.folder = tmp_path / "app"
    configure(client.initialize(), gpus=["MI300X"])
    check(client)
    rows = {"warp.py": ["ROC705"]}
    assert listed(client) == rows
    for gpu, expected in {"gfx1201": {}, "gfx942": rows}.items():
        configure(client, gpus=[gpu])
        await_list(client, expected)

    write(client.folder, {"flags.py": ON})
    rows["user.py"] = FOUND
    await_list(client, rows)
    for name, text in {"../rocm-lsp.toml": "ignore = ['ROC7']", ".gitignore": "warp.py"}.items():
        write(client.folder, {name: text})
        await_list(client, {"user.py": FOUND})
        write(client.folder, {name: ""})
        await_list(client, rows)

    write(client.folder, {"pyproject.toml": "[tool.rocm-lsp]\nselct = []"})
    await_list(client, {})
    assert "left out of the list" in client.seen_of("window/showMessage")[-1]["message"]
    write(client.folder, {"pyproject.toml": ""})
    await_list(client, rows)


def test_only_what_a_change_bears_on_is_checked_again(start, tmp_path):
    write(tmp_path, {"user.py": GUARDED, "other.py": BAD, "open.py": "", ".git/HEAD": ""})
    client = start(TRACED).initialize()
    check(client)
    client.open("", "open.py")
    write(tmp_path, {"train.log": "", ".open.py.swp": "", "open.py": BAD})
    (tmp_path / ".#open.py").symlink_to("someone@somewhere")
    assert work_until_idle(client) == []

    write(tmp_path, {"flags.py": OFF})
    assert work_until_idle(client, after="start") == ["start", "flags.py", "open.py", "user.py"]
    assert listed(client) == {"other.py": FOUND}
    client.open(OFF, "flags.py")
    write(tmp_path, {"flags.py": ON})
    assert work_until_idle(client, after="start") == ["start", "flags.py", "user.py"]
    assert listed(client) == {"other.py": FOUND, "user.py": FOUND}


def test_any_series_of_changes_ends_in_the_list_of_a_new_check(start, tmp_path):
    choices = random.Random(9)
    texts = {
        "flags.py": [ON, OFF, "from inner import USE_TRT"],
        "inner.py": [ON, OFF],
        "user.py": [GUARDED, BAD, ""],
        "requirements.txt": ["cupy-cuda12x", "numpy"],
        "requirements-rocm.txt": ["numpy", "-r requirements.txt"],
        "rocm-lsp.toml": ["", "exclude = ['user.py']"],
    }
    for folder in ("a", "b", "c/d"):
        write(tmp_path / folder, {name: choices.choice(each) for name, each in texts.items()})
    client, fresh = start(TRACED).initialize(), start().initialize()
    check(client)
    lists = []
    for turn in range(5):
        for folder in ("a", "b", "c/d"):
            for name in choices.sample([*texts], 2):
                (tmp_path / folder / name).unlink(missing_ok=True)
                if choices.random() < 0.8:
                    write(tmp_path / folder, {name: choices.choice(texts[name])})
        write(tmp_path, {f"last{turn}.py": ""})
        work_until_idle(client, after=f"last{turn}.py")
        lists.append(listed(client))
        check(fresh)
        assert client.shown == fresh.shown
    assert len({str(each) for each in lists}) > 2


def test_a_restarted_server_takes_the_list_up_again_for_the_same_editor(start, tmp_path):
    write(tmp_path, {"app/a.py": BAD, "tmp/.keep": ""})

    def serve(editor):
        client = start(TRACED, env={**os.environ, "TMPDIR": str(tmp_path / "tmp")})
        client.folder = tmp_path / "app"
        return client.initialize(processId=editor)

    first = serve(os.getpid())
    check(first)
    first.request("shutdown")
    second, other = serve(os.getpid()), serve(None)
    await_list(second, {"a.py": FOUND})
    assert not second.seen_of("window/showMessage")
    assert work_until_idle(other) == []


def test_a_long_update_shows_its_progress(start, tmp_path):
    write(tmp_path, {f"{number}.py": BAD for number in range(30)})
    client = start().initialize({"window": {"workDoneProgress": True}})
    check(client, workDoneToken=1)
    configure(client, ignore=["ROC1"])
    client.send(id=client.next_of("window/workDoneProgress/create")["id"], result=None)
    await_list(client, {})


def test_a_list_that_cannot_be_kept_current_goes_with_a_word(start, tmp_path):
    write(tmp_path, {"a.py": BAD})
    only_once = """
from rocm_lsp.server.workspace_check import child, runs
def start_child(job, listener):
    process = child.start_child(job, listener)
    child.ARGUMENTS = ["-c", ""]
    return process
runs.start_child = start_child
"""
    client = start(EAGER + only_once).initialize()
    check(client)
    write(tmp_path, {"b.py": BAD})
    await_list(client, {})
    assert "check failed" in client.seen_of("window/showMessage")[-1]["message"]


def test_a_slow_disk_is_looked_at_in_turns_and_suspects_first(tmp_path, monkeypatch):
    names = [str(tmp_path / f"{number}.py") for number in range(10)]
    monkeypatch.setattr(watch, "SECONDS_PER_LOOK", -1)
    watched = Watch({name: stamp_of(name) for name in names})
    (tmp_path / "7.py").touch()
    assert [watched.sees_change(()) for _ in names].index(True) == 7
    watched.suspect([tmp_path / "7.py"])
    assert watched.sees_change(())


def test_a_look_that_stays_slow_is_taken_seldom():
    clock, turns = [0.0], []
    costs = (0.001 if turn == 1 else 0.2 for turn in count())

    def look():
        turns.append(int(clock[0]))
        clock[0] += next(costs)

    paced = Paced(look, lambda: clock[0])
    for second in range(30):
        clock[0] = second
        paced()
    assert turns[:4] == [0, 1, 2, 3]
    assert len(turns) == 6
