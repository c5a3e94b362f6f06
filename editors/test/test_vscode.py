import json
import re
import shutil
import sys

from harness import (
    BREAKS,
    CLOSED,
    DEPRECATED,
    EDITORS,
    FIX,
    FIXED,
    HOVER,
    IN_CLOSED,
    LENS,
    PATIENCE_SECONDS,
    PLANNED,
    PROJECT_FILES,
    SCRIPT,
    TRAIN,
    VENV,
    until,
    wait_for_text,
    write,
)
from playwright.sync_api import expect

FIX_ON_SAVE = {
    "editor.codeActionsOnSave": {"source.fixAll.rocm-lsp": "explicit"},
    "notebook.codeActionsOnSave": {"notebook.source.fixAll.rocm-lsp": "explicit"},
}


def fix_again(editor, *commands):
    editor.press("Control+z")
    editor.wait_for(BREAKS, DEPRECATED)
    for command in commands:
        editor.command(command)
    editor.wait_for(BREAKS, without=DEPRECATED)


def test_diagnostic_hover_fix_and_settings(vscode, project):
    editor = vscode(settings=FIX_ON_SAVE)
    editor.open("train.py")
    editor.show_problems()
    editor.wait_for(BREAKS, DEPRECATED)
    print(editor.hover("set_device", HOVER).inner_text())
    editor.press("Escape")

    write(project / ".vscode/settings.json", '{"rocm-lsp.ignore": ["ROC1"]}')
    editor.wait_for(DEPRECATED, without=BREAKS)
    write(project / ".vscode/settings.json", "{}")
    write(project / "rocm-lsp.toml", 'ignore = ["ROC5"]')
    editor.wait_for(BREAKS, without=DEPRECATED)
    write(project / "rocm-lsp.toml", "")
    editor.wait_for(BREAKS, DEPRECATED)

    editor.quick_fix("GradScaler", FIX)
    editor.wait_for(BREAKS, without=DEPRECATED)
    editor.press("Control+s")
    wait_for_text(project / "train.py", FIXED)

    fix_again(editor, "File: Save")
    fix_again(editor, "ROCm: Restart Server", "ROCm: Apply All Safe Fixes")
    editor.command("ROCm: Apply All Safe Fixes")
    expect(editor.notification("no safe ROCm fixes in train.py")).to_be_visible()

    write(project / ".vscode/settings.json", '{"rocm-lsp.path": "nowhere"}')
    expect(editor.notification("could not start")).to_contain_text("names no program")
    expect(editor.status).to_contain_text("ROCm: off")
    write(project / ".vscode/settings.json", "{}")
    editor.wait_for(BREAKS)

    editor.command("ROCm: Show Log")
    expect(editor.page.locator(".output-view")).to_contain_text("Starting")


def test_project_files(vscode, project):
    for file in [*project.iterdir()]:
        file.unlink()
    # VS Code has no language for the first, and nothing else is there to start the extension.
    files = {"Dockerfile-train": PROJECT_FILES["Dockerfile.gpu"], **PROJECT_FILES}
    write(project / "README", "")
    editor = vscode()
    editor.show_problems()
    for name, (text, _) in files.items():
        write(project / name, text)
        editor.open(name)
        editor.wait_for(name)
        editor.command("View: Close Editor")
    editor.command("ROCm: Apply All Safe Fixes")
    expect(editor.notification("Open a file")).to_be_visible()


def notebook(*sources):
    cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["# Study"]}]
    cells += [cell | {"source": source.splitlines(keepends=True)} for source in sources]
    metadata = {"language_info": {"name": "python"}}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 2}


def test_a_notebook(vscode, project):
    first = "import torch as th\nimport tensorrt"
    before = notebook(first, "%%time\nscaler = th.cuda.amp.GradScaler()")
    after = notebook(first, '%%time\nscaler = th.amp.GradScaler("cuda")')
    file = write(project / "study.ipynb", json.dumps(before))
    write(project / "train.py", "")
    editor = vscode(settings=FIX_ON_SAVE)
    # Until the extensions have loaded, a notebook opens as JSON.
    editor.open("train.py")
    expect(editor.status).to_contain_text("GPUs")
    editor.open("study.ipynb")
    editor.show_problems()
    editor.wait_for(BREAKS, DEPRECATED)
    editor.quick_fix("GradScaler", "amp.GradScaler")
    editor.wait_for(BREAKS, without=DEPRECATED)
    editor.press("Control+s")
    until(lambda: json.loads(file.read_text() or "{}") == after, file.read_text)

    fix_again(editor, "File: Save")
    fix_again(editor, "ROCm: Apply All Safe Fixes")


def test_a_closed_notebook_and_one_whose_cursor_is_in_prose(vscode, project):
    cells = notebook("import torch", "x = 1\nimport tensorrt", "torch.cuda.amp.GradScaler()")
    write(project / "study.ipynb", json.dumps(cells))
    write(project / "other.ipynb", json.dumps(notebook("import torch\ntorch.cuda.amp.autocast()")))
    write(project / "train.py", "")
    editor = vscode()
    editor.open("train.py")
    expect(editor.status).to_contain_text("GPUs")
    editor.command("View: Close Editor")
    expect(editor.status).to_be_hidden()
    editor.open("other.ipynb")
    expect(editor.status).to_contain_text("GPUs")
    editor.show_problems()
    editor.wait_for(DEPRECATED)
    editor.command("ROCm: Apply All Safe Fixes")
    editor.wait_for(without=DEPRECATED)

    editor.command("ROCm: Check Workspace")
    editor.wait_for("Cell 3, line 2", "Cell 4, line 1")
    editor.problems.locator(".monaco-list-row", has_text="Cell 3").click()
    expect(editor.page.locator(".statusbar")).to_contain_text("Cell 3 of 4")
    expect(editor.page.locator(".tab", has_text="study.ipynb")).to_have_count(1)
    editor.wait_for(BREAKS, DEPRECATED, without="Cell 3")


def test_the_picker_and_the_status_bar_use_the_users_names(vscode, project):
    write(project / "rocm-lsp.toml", 'gpus = ["mi325x"]')
    settings = project / ".vscode/settings.json"
    editor = vscode()
    editor.open("train.py")
    expect(editor.status).to_contain_text("ROCm: MI325X")
    editor.filter_gpus("")
    expect(editor.ticked).to_have_count(1)
    expect(editor.ticked).to_contain_text("MI325X")
    editor.ticked.click()
    editor.confirm()
    expect(editor.notification("No GPU is chosen here")).to_be_visible()
    assert not settings.exists()

    for name in ("MI300X", "MI250"):
        editor.filter_gpus(name)
        editor.press("Enter")
        expect(editor.status).to_have_text(f"ROCm: {name}")
        assert json.loads(settings.read_text()) == {"rocm-lsp.gpus": [name]}

    editor.filter_gpus("H100")
    editor.press("Enter")
    expect(editor.picker).to_contain_text("No GPU is called H100")
    for name in ("MI355X", "gfx1201"):
        editor.picker.locator(".quick-input-box input").fill(name)
        editor.choose(re.compile(f"^\\s*{name}"))
    editor.confirm()
    expect(editor.status).to_have_text("ROCm: MI355X, gfx1201")


def test_the_list_of_problems_stays_current(vscode, home, project):
    write(project / "train.py", "")
    write(project / "pkg/closed.py", CLOSED)
    # The worker waits for a file, so that the second command is sure to meet the first.
    held, go = home / "held", home / "go"
    hold = f"import os, sys, time\nopen({str(held)!r}, 'a').write('.')\n"
    hold += f"while not os.path.exists({str(go)!r}): time.sleep(0.1)"
    write(home / "site/sitecustomize.py", f"import sys\nif '-m' in sys.orig_argv: exec({hold!r})")
    script = f"#!/bin/sh\nPYTHONPATH='{home}/site' exec '{VENV}/rocm-lsp' \"$@\"\n"
    write(home / "bin/rocm-lsp", script).chmod(0o755)
    editor = vscode(path=(home / "bin",))
    write(held, "")
    for _ in range(2):
        # The palette may be tried twice, so a command can start more than one worker.
        started = held.read_text()
        editor.command("ROCm: Check Workspace")
        until(lambda before=started: held.read_text() != before)
    go.touch()
    editor.wait_for("closed.py", IN_CLOSED)
    expect(editor.page.locator(".monaco-dialog-box")).to_have_count(0)

    editor.open("train.py")
    editor.page.locator(".editor-instance .view-lines").click()
    editor.page.keyboard.insert_text("import tensorrt\n")
    editor.press("Control+s")
    wait_for_text(project / "train.py", "import tensorrt\n")
    editor.command("View: Close Editor")
    (project / "pkg").rename(project / "lib")
    editor.wait_for("train.py", "lib", without="pkg")

    editor.command("ROCm: Restart Server")
    expect(editor.page.locator(".statusbar")).to_contain_text("has restarted")
    write(project / "new.py", CLOSED)
    editor.wait_for("train.py", "closed.py", "new.py")


def test_each_folder_has_its_own_gpus_and_closed_files_are_checked(vscode, tmp_path):
    warp = "import torch\nassert torch.cuda.get_device_properties(0).warp_size == 32\n"
    write(tmp_path / "cloud/serve.py", warp)
    write(tmp_path / "cloud/rocm-lsp.toml", 'gpus = ["MI300X"]')
    write(tmp_path / "desk/play.py", warp)
    write(tmp_path / "desk/closed.py", "import tensorrt\n")
    write(tmp_path / "desk/rocm-lsp.toml", 'gpus = ["gfx1100"]')
    folders = {"folders": [{"path": "cloud"}, {"path": "desk"}]}
    editor = vscode(workspace=write(tmp_path / "both.code-workspace", json.dumps(folders)))
    editor.open("serve.py")
    expect(editor.status).to_contain_text("ROCm: MI300X")
    editor.open("play.py")
    expect(editor.status).to_contain_text("ROCm: gfx1100")
    editor.show_problems()
    editor.wait_for("64 lanes", "serve.py", without="play.py")

    editor.filter_gpus("MI355X")
    editor.choose("MI355X")
    editor.confirm()
    expect(editor.status).to_have_text("ROCm: MI355X")
    editor.wait_for("serve.py", "play.py", without="closed.py")
    saved = json.loads((tmp_path / "desk/.vscode/settings.json").read_text())
    assert saved == {"rocm-lsp.gpus": ["MI355X"]}
    editor.open("serve.py")
    expect(editor.status).to_contain_text("ROCm: MI300X")

    editor.command("ROCm: Check Workspace")
    expect(editor.notification("Checked")).to_contain_text("3 problems")
    editor.wait_for("closed.py", BREAKS)
    editor.open("closed.py")
    editor.hover("tensorrt", BREAKS)
    editor.wait_for("closed.py", BREAKS)


def telltale(path, program):
    """Stands for `program`, and makes the returned file when it is run."""
    mark = path.with_suffix(".ran")
    write(path, f"#!/bin/sh\n: >'{mark}'\nexec '{program}' \"$@\"\n").chmod(0o755)
    return mark


def test_an_untrusted_workspace_gets_a_private_copy_and_runs_nothing_of_its_own(
    vscode, home, project
):
    named = telltale(project / "tools/named", VENV / "rocm-lsp")
    write(project / ".vscode/settings.json", '{"rocm-lsp.path": "tools/named"}')
    telltale(project / ".venv/bin/rocm-lsp", VENV / "rocm-lsp")
    telltale(project / ".venv/bin/python3", sys.executable)
    users_python = telltale(home / "bin/python3", sys.executable)
    editor = vscode(path=(project / ".venv/bin", home / "bin"), trusted=False)
    editor.open("train.py")
    expect(editor.status).to_contain_text("ROCm: off")
    editor.notification("was not found").get_by_role("button", name="Install").click()
    editor.show_problems()
    expect(editor.status).to_contain_text("GPUs", timeout=3000 * PATIENCE_SECONDS)
    editor.wait_for(BREAKS, DEPRECATED)
    assert users_python.exists()

    users_python.unlink()
    editor.command("ROCm: Restart Server")
    editor.command("ROCm: Check Workspace")
    expect(editor.notification("Checked")).to_be_visible()
    assert not users_python.exists(), "it was installed a second time"
    assert not list(project.rglob("*.ran"))

    editor.command("Workspaces: Manage Workspace Trust")
    editor.page.locator(".workspace-trust-editor").get_by_role("button", name="Trust").first.click()
    until(named.exists)


def test_the_setting_comes_before_the_selected_environment_and_that_before_path(
    vscode, installed, home, project
):
    on_path = telltale(home / "bin/rocm-lsp", VENV / "rocm-lsp")
    selected = telltale(home / "env/bin/rocm-lsp", VENV / "rocm-lsp")
    named = telltale(home / "named", VENV / "rocm-lsp")
    telltale(home / "env/bin/python", sys.executable)
    write(home / "env/pyvenv.cfg", "version = 3.12.1")
    build = "__version__ = '2.10.0+rocm7.2'\nhip = '7.1.25421'\n"
    write(home / "env/lib/python3.12/site-packages/torch/version.py", build)
    write(project / "train.py", TRAIN + "print(torch.version.hip)\n")

    extensions = shutil.copytree(installed, home / "extensions")
    # Without this list, VS Code takes in whatever the folder holds.
    (extensions / "extensions.json").unlink()
    shutil.copytree(EDITORS / "test/python-stand-in", extensions / "ms-python.python-0.0.0")
    editor = vscode(path=(home / "bin",), extensions=extensions)
    editor.open("train.py")
    editor.show_problems()
    editor.wait_for(BREAKS)
    print(editor.hover("hip", "7.1.25421").inner_text())
    assert selected.exists()

    write(project / ".vscode/settings.json", '{"rocm-lsp.path": "~/named"}')
    until(named.exists)
    assert not on_path.exists()


def test_the_lens_leads_to_the_blocker_and_the_plan_opens(vscode, project):
    write(project / "closed.py", CLOSED)
    write(project / "run.py", SCRIPT)
    write(project / "README.md", f"```sh\n{PLANNED}\n```\n")
    editor = vscode()
    editor.open("run.py")
    editor.page.locator(".codelens-decoration a", has_text=LENS).click()
    expect(editor.page.locator(".tab.active")).to_contain_text("closed.py")
    editor.command("ROCm: Show Plan")
    expect(editor.page.locator(".tab.active")).to_contain_text("rocm-plan.md")
