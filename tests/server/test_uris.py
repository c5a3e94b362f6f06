"""The spellings of Windows, WSL and remote windows. A folder stands in for each drive or share."""

import os
from pathlib import Path, PureWindowsPath

import pytest

from problem_list import BAD, check, write
from rocm_lsp.server.uris import file_name, notebook_of, uri_in

SHARE = r"\\wsl.localhost\Ubuntu\home\me\a.py"


@pytest.mark.parametrize(
    ("uri", "on_windows", "in_wsl"),
    [
        # The protocol's two examples, and the other two that it allows.
        ("file:///c:/My%20App/a.py", r"C:\My App\a.py", "/mnt/c/My App/a.py"),
        ("file:///C%3A/My%20App/a.py", r"C:\My App\a.py", "/mnt/c/My App/a.py"),
        ("file:///c%3a/%C3%A9%2520.py", r"C:\é%20.py", "/mnt/c/é%20.py"),
        ("FILE:///C:", "C:\\", "/mnt/c/"),
        ("file:/c:/a.py", r"C:\a.py", "/mnt/c/a.py"),
        ("file://C:/a.py", r"C:\a.py", "/mnt/c/a.py"),
        ("file://localhost/c:/a.py", r"C:\a.py", "/mnt/c/a.py"),
        ("file://wsl.localhost/Ubuntu/home/me/a.py", SHARE, "/home/me/a.py"),
        ("file:////wsl.localhost/ubuntu/home/me/a.py", SHARE, "/home/me/a.py"),
        ("file://///wsl.localhost/Ubuntu/home/me/a.py", SHARE, "/home/me/a.py"),
        ("file://wsl%24/Ubuntu/a.py", r"\\wsl$\Ubuntu\a.py", "/a.py"),
        ("file://wsl%24/Debian/a.py", r"\\wsl$\Debian\a.py", "//wsl$/Debian/a.py"),
        ("file://nas/c%24/a.py", r"\\nas\c$\a.py", "//nas/c$/a.py"),
        ("vscode-remote://wsl%2Bubuntu/home/a.py", r"\home\a.py", "/home/a.py"),
        ("vscode-remote://ssh-remote%2Bpc/c%3A/a.py", r"C:\a.py", "/mnt/c/a.py"),
        ("vscode-notebook-cell:/c%3A/n.ipynb#W0sZmlsZQ%3D%3D", r"C:\n.ipynb", "/mnt/c/n.ipynb"),
        ("vscode-notebook-cell://wsl%2Bubuntu/n.ipynb#W0s", r"\n.ipynb", "/n.ipynb"),
        ("vscode-notebook-cell://nas/s/n.ipynb#W0s", r"\\nas\s\n.ipynb", "//nas/s/n.ipynb"),
    ],
)
def test_where_the_file_is(uri, on_windows, in_wsl):
    assert PureWindowsPath(file_name(notebook_of(uri), True)) == PureWindowsPath(on_windows)
    assert file_name(notebook_of(uri), False, "Ubuntu") == in_wsl


def test_on_linux_any_name_comes_back_as_it_went():
    for name in ("/c:/a.py", "/a b/50%/%41#?;+.py", os.fsdecode(b"/a/\xff.py")):
        assert file_name(uri_in({}, Path(name)), False) == name
        assert file_name(uri_in({Path("/"): "file:///"}, Path(name)), False) == name


def test_windows_paths_of_either_case_take_the_editors_spelling():
    folders = {PureWindowsPath("c:/App"): "file:///c%3A/App"}
    assert uri_in(folders, PureWindowsPath(r"C:\app\Src\a b.py")) == "file:///c%3A/App/Src/a%20b.py"


FOLDER = "c/50%25 #é"
ENCODED = "50%2525%20%23%C3%A9"
CAPABILITIES = {
    "textDocument": {"publishDiagnostics": {"relatedInformation": True}},
    "workspace": {"configuration": True, "workspaceFolders": True},
}


@pytest.mark.parametrize(
    ("folder", "opened"),
    [
        ("file:///c%3A", "file:///C:"),
        ("file://wsl.localhost/Ubuntu{top}/c", "file://wsl%24/Ubuntu{top}/c"),
        ("vscode-remote://wsl%2Bubuntu{top}/c", "vscode-remote://wsl+ubuntu{top}/c"),
        ("file://{top}/c", "file://localhost{top}/c"),
    ],
)
def test_a_workspace_in_each_spelling(start, tmp_path, folder, opened):
    top = tmp_path.as_uri().removeprefix("file://")
    folder, opened = (f"{each.format(top=top)}/{ENCODED}" for each in (folder, opened))
    user = "from version import CUDA\nCUDA.split('.')\n"
    files = {
        "a b.py": user,
        "version.py": "import torch\nCUDA = torch.version.cuda",
        "ignored.py": BAD,
    }
    write(tmp_path / FOLDER, files)
    prelude = f"from rocm_lsp.server import uris\nuris.WSL_DRIVES = {str(tmp_path)!r}"
    client = start(prelude, env={**os.environ, "WSL_DISTRO_NAME": "Ubuntu"})
    client.initialize(CAPABILITIES, rootUri=folder, workspaceFolders=[{"uri": folder, "name": ""}])
    question = client.next_of("workspace/configuration")
    assert question["params"]["items"][1]["scopeUri"] == folder
    client.send(id=question["id"], result=[None, {"ignore": ["ROC1"]}])

    assert check(client)["result"] == "Checked 3 files: 1 problem."
    [(uri, [found])] = client.shown.items()
    assert uri == f"{folder}/a%20b.py"
    assert found["relatedInformation"][0]["location"]["uri"] == f"{folder}/version.py"

    client.open(user + BAD, f"{opened}/a%20b.py")
    client.published(f"{opened}/a%20b.py")
    assert client.shown == {f"{opened}/a%20b.py": [found]}

    cell = f"vscode-notebook-cell://wsl%2Bubuntu{top}/c/{ENCODED}/n.ipynb#W0sZmlsZQ%3D%3D"
    client.open(user, cell)
    assert client.codes(cell) == [found["code"]]
    assert not client.seen_of("window/logMessage")
