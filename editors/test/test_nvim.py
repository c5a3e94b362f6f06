import re

import pytest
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
    PLANNED,
    PROJECT_FILES,
    SCRIPT,
    TRAIN,
    wait_for_text,
    write,
)

INIT = f"""
vim.opt.runtimepath:append('{EDITORS / "nvim"}')
vim.lsp.enable('rocm_lsp')

vim.lsp.config('ruff', {{ cmd = {{ 'ruff', 'server' }}, filetypes = {{ 'python' }} }})
vim.lsp.enable('ruff')
vim.diagnostic.config({{ virtual_lines = true }})
"""


@pytest.fixture
def nvim(terminal, home):
    write(home / ".config/nvim/init.lua", INIT)
    return lambda *files: terminal("nvim", *files)


def test_diagnostic_hover_and_fix_beside_another_server(nvim, project):
    editor = nvim("train.py")
    editor.wait_for(BREAKS, DEPRECATED, "imported but unused")

    editor.enter("/set_device")
    editor.type("K")
    print(editor.wait_for(HOVER))

    editor.enter("/GradScaler")
    editor.type("gra")
    editor.enter(re.search(rf"(?m)^(\d+): .*{FIX}", editor.wait_for("Type number"))[1])
    editor.wait_for(BREAKS, without=DEPRECATED)
    editor.enter(":write")
    wait_for_text(project / "train.py", FIXED)


def test_settings_from_the_editor_and_from_disk(nvim, project):
    editor = nvim("train.py")
    editor.wait_for(BREAKS, DEPRECATED)
    editor.enter(
        ":lua vim.lsp.get_clients({ name = 'rocm_lsp' })[1]:notify("
        "'workspace/didChangeConfiguration', "
        "{ settings = { ['rocm-lsp'] = { ignore = {'ROC1'} } } })"
    )
    editor.wait_for(DEPRECATED, without=BREAKS)
    write(project / "rocm-lsp.toml", 'ignore = ["ROC5"]')
    editor.wait_for("GradScaler", without=DEPRECATED)
    write(project / "rocm-lsp.toml", "")
    editor.wait_for(DEPRECATED, without=BREAKS)


def test_configured_settings_in_a_file_without_a_project(nvim, home):
    settings = "{ settings = { ['rocm-lsp'] = { ignore = { 'ROC1' } } } }"
    write(home / ".config/nvim/plugin/mine.lua", f"vim.lsp.config('rocm_lsp', {settings})")
    nvim(write(home / "alone.py", TRAIN)).wait_for(DEPRECATED, without=BREAKS)


def test_checking_the_workspace(nvim, project):
    write(project / "closed.py", CLOSED)
    editor = nvim("train.py")
    editor.wait_for(BREAKS)
    editor.enter(":LspRocmCheckWorkspace")
    editor.wait_for("closed.py", IN_CLOSED)
    (project / "closed.py").rename(project / "moved.py")
    editor.wait_for("moved.py", without="closed.py")

    editor.enter(":lsp restart rocm_lsp")
    write(project / "new.py", CLOSED)
    editor.wait_for("moved.py", "new.py")


def test_project_files(nvim, project):
    editor = nvim("train.py")
    editor.wait_for(BREAKS)
    for name, (text, word) in PROJECT_FILES.items():
        write(project / name, text)
        editor.enter(f":edit {name}")
        editor.wait_for(text.splitlines()[0], word)


def test_the_plan_opens(nvim, project):
    write(project / "README.md", f"```sh\n{PLANNED}\n```\n")
    editor = nvim("train.py")
    editor.wait_for(BREAKS)
    editor.enter(":LspRocmPlan")
    editor.wait_for(PLANNED, "blocked")


def test_the_lens_leads_to_the_blocker(nvim, project):
    write(project / "closed.py", CLOSED)
    editor = nvim(write(project / "run.py", SCRIPT))
    editor.wait_for("__main__")
    editor.enter(":lua vim.lsp.codelens.enable()")
    editor.wait_for(LENS)
    editor.enter(":3")
    editor.enter(":lua vim.lsp.codelens.run()")
    editor.wait_for(IN_CLOSED)
