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
    PLANNED,
    PROJECT_FILES,
    wait_for_text,
    write,
)

INIT = f""";; -*- lexical-binding: t; -*-
(add-to-list 'load-path "{EDITORS / "emacs"}")
(require 'rocm-lsp)
(add-hook 'python-base-mode-hook #'eglot-ensure)

(setq inhibit-startup-screen t
      project-vc-extra-root-markers '("rocm-lsp.toml")
      native-comp-jit-compilation nil
      flymake-show-diagnostics-at-end-of-line t)
"""
WITH_RUFF = """(rocm-lsp-use-eglot '("ruff" "server"))"""
FLYMAKE = """
(add-to-list 'eglot-server-programs '(python-mode "ruff" "server"))
(global-rocm-lsp-flymake-mode)
"""
UNUSED = "imported but unused"


@pytest.fixture
def emacs(terminal, home):
    def start(setup, *files):
        write(home / ".emacs.d/init.el", INIT + setup)
        return terminal("emacs", "-nw", *files)

    return start


def call(editor, command):
    editor.press("M-x")
    editor.wait_for("\nM-x")
    editor.enter(command)


def go_into(editor, word):
    editor.press("M-<", "C-s")
    editor.enter(word)
    editor.press("C-b")


def apply_quick_fix(editor, project):
    go_into(editor, "GradScaler")
    call(editor, "eglot-code-action-quickfix")
    editor.wait_for("Pick an action", FIX)
    editor.press("Enter")
    editor.wait_for(BREAKS, without=DEPRECATED)
    editor.press("C-x", "C-s")
    wait_for_text(project / "train.py", FIXED)


def test_diagnostic_hover_and_fix_with_eglot(emacs, project):
    editor = emacs("(rocm-lsp-use-eglot)", "train.py")
    editor.wait_for(BREAKS, DEPRECATED)
    go_into(editor, "set_device")
    screen = editor.wait_for(HOVER)
    print(screen)
    assert "**" not in screen
    apply_quick_fix(editor, project)


def test_settings_from_the_editor_and_from_disk(emacs, project):
    editor = emacs("(rocm-lsp-use-eglot)", "train.py")
    editor.wait_for(BREAKS, DEPRECATED)
    editor.press("M-:")
    editor.enter("""(setq-default eglot-workspace-configuration '(:rocm-lsp (:ignore ["ROC1"])))""")
    call(editor, "eglot-signal-didChangeConfiguration")
    editor.wait_for(DEPRECATED, without=BREAKS)
    write(project / "rocm-lsp.toml", 'ignore = ["ROC5"]')
    editor.wait_for("GradScaler", without=DEPRECATED)
    write(project / "rocm-lsp.toml", "")
    editor.wait_for(DEPRECATED, without=BREAKS)


def test_beside_other_servers_through_the_multiplexer(emacs, project):
    write(project / "torch/__init__.py", "from . import cuda")
    write(project / "torch/cuda.py", 'def set_device(index):\n    "From the library."')
    editor = emacs(
        """(rocm-lsp-use-eglot '("jedi-language-server") '("ruff" "server"))""", "train.py"
    )
    editor.wait_for(BREAKS, DEPRECATED, UNUSED)
    go_into(editor, "set_device")
    call(editor, "eldoc")
    print(editor.wait_for(HOVER, "From the library."))
    editor.press("C-x", "1")
    apply_quick_fix(editor, project)


def test_beside_another_server_through_flymake(emacs, project):
    editor = emacs(FLYMAKE, "train.py")
    editor.wait_for(BREAKS, DEPRECATED, "eglot:")
    call(editor, "flymake-show-buffer-diagnostics")
    print(editor.wait_for(BREAKS, DEPRECATED, UNUSED))
    call(editor, "rocm-lsp-fix-buffer")
    editor.wait_for(BREAKS, UNUSED, without=DEPRECATED)
    editor.press("C-x", "C-s")
    wait_for_text(project / "train.py", FIXED)
    call(editor, "rocm-lsp-fix-buffer")
    editor.wait_for("No safe fix")


@pytest.mark.parametrize(
    "setup", ["(rocm-lsp-use-eglot)", WITH_RUFF, FLYMAKE], ids=["alone", "rass", "flymake"]
)
def test_checking_the_workspace(emacs, project, setup):
    write(project / "closed.py", CLOSED)
    editor = emacs(setup, "train.py")
    editor.wait_for(BREAKS)
    call(editor, "rocm-lsp-check-workspace")
    editor.wait_for("closed.py", IN_CLOSED)
    if setup != FLYMAKE:
        (project / "closed.py").rename(project / "moved.py")
        editor.wait_for("moved.py", without="closed.py")


def test_project_files(emacs, project):
    editor = emacs("(rocm-lsp-use-eglot) (global-rocm-lsp-flymake-mode)", "train.py")
    editor.wait_for(BREAKS)
    for name, (text, word) in PROJECT_FILES.items():
        write(project / name, text)
        editor.press("C-x", "C-f")
        editor.enter(name)
        editor.wait_for(text.splitlines()[0], word)


def test_the_plan_opens(emacs, project):
    write(project / "README.md", f"```sh\n{PLANNED}\n```\n")
    editor = emacs("(rocm-lsp-use-eglot)", "train.py")
    editor.wait_for(BREAKS)
    call(editor, "rocm-lsp-plan")
    editor.wait_for(PLANNED, "blocked")
