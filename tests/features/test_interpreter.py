import pytest
from markdown_it import MarkdownIt

from rocm_lsp.features.config.configuration import configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.hovers.hover import hover
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.semantics.project.installed import find_environment

PACKAGES = "env/lib/python3.12/site-packages"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("{tmp}", str(tmp_path)))

    return write


def analyse(tmp_path, text, interpreter, workspace=None):
    options = Options.parse({"interpreter": interpreter}, "editor", from_user=True)
    configuration = configure(tmp_path, options)
    assert not configuration.problems
    return (workspace or Workspace()).analyse(tmp_path / "a.py", text, configuration.settings)


@pytest.mark.parametrize(
    ("interpreter", "config", "found", "passed_over"),
    [
        ("e/bin/python", "version = 3.12.1", ["e/lib/python3.12/site-packages"], "python3.13"),
        ("e", "version_info = 3.13.0", ["e/lib/python3.13t/site-packages"], "python3.12"),
        ("e/Scripts/python.exe", "version = 3.12.1", ["e/Lib/site-packages"], "python3.11"),
        ("e/bin/python", None, ["e/lib/python3.10/site-packages"], "python3.9"),
        (
            "e/bin/python3.11",
            None,
            [
                "home/.local/lib/python3.11/site-packages",
                "e/local/lib/python3.11/dist-packages",
                "e/lib/python3/dist-packages",
            ],
            "python3.12",
        ),
        (
            "e/bin/python",
            "home = {tmp}/base/bin\ninclude-system-site-packages = true\nversion = 3.12.1",
            ["e/lib/python3.12/site-packages", "base/lib/python3.12/site-packages"],
            "python3.11",
        ),
    ],
)
def test_layouts(tmp_path, write, interpreter, config, found, passed_over):
    write({f"{folder}/x": "" for folder in [*found, f"e/lib/{passed_over}/site-packages"]})
    write({"e/pyvenv.cfg": config} if config else {})
    write({interpreter: ""} if "python" in interpreter else {})
    folders = find_environment(tmp_path, tmp_path / interpreter).folders
    assert folders == [tmp_path / folder for folder in found]


def test_a_link_is_followed_only_outside_a_virtual_environment(tmp_path, write):
    write({"base/bin/python3.12": "", "base/lib/python3.12/site-packages/x": "", "env/bin/x": ""})
    link = tmp_path / "env/bin/python"
    link.symlink_to(tmp_path / "base/bin/python3.12")
    assert find_environment(tmp_path, link).folders[0].is_relative_to(tmp_path / "base")
    write({"env/pyvenv.cfg": "", f"{PACKAGES}/x": ""})
    assert find_environment(tmp_path, link).folders == [tmp_path / PACKAGES]


def test_guards_are_read_from_the_chosen_environment(tmp_path, write):
    helper = "import torch\ndef is_good():\n    return torch.version.{} is not None\n"
    write({f"{PACKAGES}/lib.py": helper.format("cuda")})
    write({f"other/{PACKAGES}/lib.py": helper.format("hip")})
    text = "from lib import is_good\nif is_good():\n    import tensorrt\n"
    workspace = Workspace()
    assert not analyse(tmp_path, text, "env", workspace).findings
    assert analyse(tmp_path, text, "other/env", workspace).findings


def test_a_missing_interpreter_is_named(tmp_path):
    configuration = configure(tmp_path, Options.parse({"interpreter": "x"}, "", from_user=True))
    assert configuration.problems == (f"`interpreter`: {tmp_path / 'x'} does not exist",)


def hover_on(tmp_path, name):
    text = f"import torch\n{name}\n"
    return hover(analyse(tmp_path, text, "env"), len(text) - 2).markdown


def test_hovers_show_what_is_installed_now(tmp_path, write):
    write({f"{PACKAGES}/x": ""})
    assert "Installed" not in hover_on(tmp_path, "torch.version.hip")
    write({f"{PACKAGES}/torch/version.py": "__version__ = '2.9.0'\nhip = '6.4.1'\ncuda = None"})
    expected = "torch `2.9.0`, built for ROCm, where `hip` is `'6.4.1'`."
    assert expected in hover_on(tmp_path, "torch.version.hip")
    assert "`rocm` is not set, `cuda` is `None`" in hover_on(tmp_path, "torch.version")
    assert "Installed" not in hover_on(tmp_path, "torch.cuda.is_available")


def test_installed_values_stay_text(tmp_path, write):
    value = "`\n\n![x](https://example.com/x.png) <b> [run](command:x)"
    write({f"{PACKAGES}/torch/version.py": f"__version__ = {value!r}\nhip = {value!r}"})
    page = MarkdownIt().render(hover_on(tmp_path, "torch.version.hip"))
    assert page.count("[run](command:x)") == 2
    assert not any(markup in page for markup in ("<img", "<b>", 'href="command'))
