import re
import subprocess

import pytest
import tomllib
from harness import (
    BREAKS,
    CLOSED,
    CONDA,
    DEPRECATED,
    EDITORS,
    FIX,
    FIXED,
    HOVER,
    IN_CLOSED,
    PLANNED,
    PROJECT_FILES,
    environment,
    until,
    wait_for_text,
    write,
)

LANGUAGES = (EDITORS / "helix" / "languages.toml").read_text(encoding="utf-8")
# Helix may send `didOpen` before `initialized` if a server answers at once, and ruff then exits.
SLOWER_RUFF = """
[language-server.ruff]
command = "sh"
args = ["-c", "sleep 0.5; exec ruff server"]
"""
SHOW_MESSAGES = """
[editor.inline-diagnostics]
cursor-line = "hint"
other-lines = "hint"
"""


@pytest.fixture
def helix(terminal, home):
    write(home / ".config/helix/languages.toml", LANGUAGES + SLOWER_RUFF)
    write(home / ".config/helix/config.toml", SHOW_MESSAGES)
    return lambda *files: terminal("hx", *files)


def test_diagnostic_hover_and_fix_beside_other_servers(helix, project):
    editor = helix("train.py")
    editor.wait_for(BREAKS, DEPRECATED, "imported but unused")

    editor.enter("/set_dev")
    editor.type(" k")
    print(editor.wait_for(HOVER))
    editor.press("C-c")
    editor.wait_for(DEPRECATED, without=HOVER)

    editor.enter("/GradScal")
    editor.type(" a")
    rows = editor.wait_for("Suppress").splitlines()
    first = next(n for n, row in enumerate(rows) if "GradScaler()" in row) + 1
    chosen = next(n for n, row in enumerate(rows) if n >= first and FIX in row)
    print("\n".join(rows))
    editor.press(*["Down"] * (chosen - first), "Enter")
    editor.wait_for(BREAKS, 'GradScaler("cuda")', without=DEPRECATED)
    editor.enter(":write")
    wait_for_text(project / "train.py", FIXED)


def test_settings_from_disk_and_from_the_editor(helix, home, project):
    editor = helix("train.py")
    editor.wait_for(BREAKS, DEPRECATED)
    write(project / "rocm-lsp.toml", 'ignore = ["ROC5"]')
    editor.wait_for(BREAKS, without=DEPRECATED)

    # Helix gives a server its settings only when it starts one.
    settings = '[language-server.rocm-lsp.config.rocm-lsp]\nselect = ["ROC5"]\n'
    write(home / ".config/helix/languages.toml", LANGUAGES + settings)
    editor.enter(":config-reload")
    editor.wait_for("Config refreshed")
    editor.enter(":lsp-restart rocm-lsp")
    editor.wait_for(DEPRECATED, without=BREAKS)


def test_checking_the_workspace(helix, project):
    write(project / "closed.py", CLOSED)
    editor = helix("train.py")
    editor.wait_for(BREAKS)
    editor.enter(":lsp-workspace-command rocm-lsp.checkWorkspace")
    editor.wait_for("Checked")
    editor.type(" D")
    editor.wait_for("closed.py", IN_CLOSED)
    editor.press("C-c")

    editor.enter(":lsp-restart rocm-lsp")
    (project / "closed.py").rename(project / "moved.py")

    def lists_the_new_name():
        editor.type(" D")
        screen = editor.wait_for("severity")
        editor.press("C-c")
        editor.wait_for("GradScaler", without="severity")
        return "moved.py" in screen and "closed.py" not in screen

    until(lists_the_new_name)


def test_the_default_servers_are_kept(home):
    def servers(language):
        command = [CONDA / "hx", "--health", language]
        report = subprocess.check_output(command, env=environment(home), text=True)
        listing = re.sub(r"\x1b\[[\d;]*m", "", report).partition("Configured debug")[0]
        return re.findall(r"[✓✘] ([\w-]+):", listing)

    defaults = {
        each["name"]: servers(each["name"]) for each in tomllib.loads(LANGUAGES)["language"]
    }
    assert "ruff" in defaults["python"]
    write(home / ".config/helix/languages.toml", LANGUAGES)
    for language, kept in defaults.items():
        assert servers(language) == ["rocm-lsp", *kept]


def test_project_files(helix, project):
    editor = helix("train.py")
    editor.wait_for(BREAKS)
    for name, (text, word) in PROJECT_FILES.items():
        write(project / name, text)
        editor.enter(f":open {name}")
        editor.wait_for(text.splitlines()[0], word)


def test_the_plan_opens(helix, project):
    write(project / "README.md", f"```sh\n{PLANNED}\n```\n")
    editor = helix("train.py")
    editor.wait_for(BREAKS)
    editor.enter(":lsp-workspace-command rocm-lsp.showPlan")
    # Helix does not announce that it can open a file for a server.
    place = re.search(r"see (\S+rocm-plan.md:1)", editor.wait_for("rocm-plan.md:1"))[1]
    editor.enter(f":open {place}")
    editor.wait_for(PLANNED, "blocked")
