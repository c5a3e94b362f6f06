import os
import time

import pytest
from msgspec.structs import replace

from rocm_lsp.features.config.configuration import configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.rules.registry import RULES


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def settings_in(folder, overrides=None):
    settings, problems = configure(folder, Options.parse(overrides or {}, "test"))
    assert problems == ()
    return settings


def enabled(settings, name="a.py"):
    codes = ("ROC001", "ROC101", "ROC201", "ROC501")
    return {code for code in codes if settings.enabled(RULES[code], settings.root / name)}


def test_a_bare_folder_has_the_defaults(tmp_path):
    assert {settings_in(tmp_path)} == {Settings.default(tmp_path)}


@pytest.mark.parametrize("marker", ["pyproject.toml", "setup.py", "requirements.txt", ".git/HEAD"])
def test_the_root_is_the_nearest_project(tmp_path, marker):
    write(tmp_path, {marker: "", "src/pkg/a.py": ""})
    assert settings_in(tmp_path / "src/pkg").root == tmp_path


def test_only_the_nearest_configuration_counts(tmp_path):
    write(
        tmp_path,
        {
            "rocm-lsp.toml": 'ignore = ["ROC1"]',
            "pyproject.toml": '[tool.rocm-lsp]\nignore = ["ROC2"]',
            "own/pyproject.toml": '[tool.rocm-lsp]\nignore = ["ROC5"]',
            "other/pyproject.toml": "[tool.ruff]",
            "broken/pyproject.toml": "[tool.ruff",
        },
    )
    assert settings_in(tmp_path / "own").ignore == ("ROC5",)
    assert settings_in(tmp_path / "other").ignore == ("ROC1",)
    assert settings_in(tmp_path / "broken").ignore == ("ROC1",)


@pytest.mark.parametrize("age", [0, 100])
def test_a_new_file_is_noticed_whatever_the_folders_time_stamp(tmp_path, age):
    """A recent stamp may stay the same through a second change."""
    stamp = time.time_ns() - age * 10**9
    os.utime(tmp_path, ns=(stamp, stamp))
    assert configure(tmp_path, Options()).settings.file is None
    (tmp_path / "rocm-lsp.toml").write_text('gpus = ["MI300X"]')
    if not age:
        os.utime(tmp_path, ns=(stamp, stamp))
    assert configure(tmp_path, Options()).settings.file == tmp_path / "rocm-lsp.toml"


def test_changes_on_disk_are_noticed(tmp_path):
    assert settings_in(tmp_path).min_torch == (2, 4)
    write(tmp_path, {"rocm-lsp.toml": 'min-torch = "2.9"'})
    assert settings_in(tmp_path).min_torch == (2, 9)
    write(tmp_path, {"rocm-lsp.toml": '\ufeffmin-torch = "2.10"\r\n'})
    assert settings_in(tmp_path).min_torch == (2, 10)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"select": ["ROC1"]}, {"ROC001", "ROC101"}),
        ({"select": ["nvidia-only-import"], "ignore": ["ROC001"]}, {"ROC101"}),
        ({"select": ["ROC101"], "ignore": ["ROC"]}, {"ROC101"}),
        ({"select": ["ROC1"], "ignore": ["ROC1"]}, {"ROC001"}),
        ({"ignore": ["ROC2", "ROC501"]}, {"ROC001", "ROC101"}),
    ],
)
def test_selection(tmp_path, table, expected):
    assert enabled(settings_in(tmp_path, table)) == expected


def test_an_override_adds_to_ignore_unless_it_selects(tmp_path):
    write(tmp_path, {"rocm-lsp.toml": 'ignore = ["ROC101"]'})
    assert enabled(settings_in(tmp_path, {"ignore": ["ROC2"]})) == {"ROC001", "ROC501"}
    assert enabled(settings_in(tmp_path, {"select": ["ROC101"]})) == {"ROC001", "ROC101"}


def test_per_file_ignores(tmp_path):
    table = {"per-file-ignores": {"./export/*": ["ROC1"], "old_*.py": ["ROC5"]}}
    settings = settings_in(tmp_path, table)
    assert enabled(settings, "export/old_trt.py") == {"ROC001", "ROC201"}
    assert "ROC101" in enabled(settings, "src/export/trt.py")


def test_gpus_go_by_product_or_target(tmp_path):
    settings = settings_in(tmp_path, {"gpus": ["AMD Instinct MI300X", "gfx942"]})
    assert [gpu.name for gpu in settings.gpus] == ["gfx942"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('min_torch = "2.4"', "did you mean `min-torch`?"),
        pytest.param("a." * 500 + "a = 1", "nested more than", id="long key"),
        pytest.param("a = {" + "a." * 500_000 + "a = 1}", "a line is longer", id="long line"),
        ("min-torch = 2.10", "in quotes"),
        ('min-torch = "new"', "expected a release"),
        ('select = "ROC101"', "expected a list of strings"),
        ('select = ["roc101"]', "did you mean `ROC101`?"),
        ('select = [""]', "unknown rule"),
        ('gpus = ["gfx9422"]', "did you mean `gfx942`?"),
        ("gpus = []", "at least one"),
        ('platforms = ["macos"]', "linux, wsl, windows"),
        ('per-file-ignores = ["a.py"]', "expected a table"),
        ('exclude = ["!"]', "`exclude`"),
        ("select = [", "rocm-lsp.toml: "),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, expected):
    write(tmp_path, {"rocm-lsp.toml": text})
    settings, [problem] = configure(tmp_path, Options())
    assert problem.startswith(str(tmp_path / "rocm-lsp.toml"))
    assert expected in problem
    assert replace(settings, file=None) == Settings.default(tmp_path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "torchvision>=0.8\ntorch>=1.7.0  # see docs"}, (1, 7)),
        ({"requirements.txt": "Torch==2.10.0+cu128 \\\r\n  --hash=sha256:00"}, (2, 10)),
        ({"requirements.txt": "torch<3\n# torch>=1.0\nnot a requirement"}, (2, 4)),
        ({"requirements.txt": "torch>=2.6; os_name=='nt'\ntorch~=2.2; os_name!='nt'"}, (2, 2)),
        ({"requirements.txt": "-r r/a.txt", "r/a.txt": "-r a.txt\ntorch==2.1.*"}, (2, 1)),
        ({"requirements.txt": "-r requirements.txt"}, (2, 4)),
        ({"setup.cfg": "[options]\ninstall_requires =\n  numpy\n  torch>=2"}, (2, 0)),
        ({"pyproject.toml": '[project]\ndependencies = ["torch >= 2.7, <3"]'}, (2, 7)),
        ({"pyproject.toml": '[project.optional-dependencies]\npt = ["torch>=2.2"]'}, (2, 2)),
        ({"pyproject.toml": '[tool.poetry.dependencies]\ntorch = {version = "^2.3"}'}, (2, 3)),
        ({"pyproject.toml": "project = 3", "requirements.txt": "torch>=2.8"}, (2, 8)),
        ({"requirements.txt": "torch<2.3"}, (1, 7)),
        ({"requirements.txt": "torch\n-c pins.txt", "pins.txt": "torch==2.6.0"}, (2, 6)),
        ({"requirements.txt": "torch\ntorchvision==0.15.2"}, (2, 0)),
        (
            {"requirements.txt": "https://example.org/torch-2.1.0%2Bcu118-cp311-none-any.whl"},
            (2, 1),
        ),
        ({"requirements.txt": "torch>=2.6", "requirements-old.txt": "Torch[x]==2.2.*"}, (2, 2)),
        ({"requirements.txt": "torch>=2.6", "requirements-docs.txt": "torch"}, (2, 6)),
        ({"requirements.txt": "torch", "requirements-dev.txt": "torch==2.9.1"}, (2, 4)),
        ({"setup.py": "", "requirements/core/base.txt": "torch >=1.13.0, <2.3.0"}, (1, 13)),
        ({"setup.py": 'setup(install_requires=["numpy", "torch>=1.13"])'}, (1, 13)),
        ({"setup.py": 'V = "2.1"\ndeps = [f"torch>={V}"]'}, (2, 1)),
        ({"setup.py": 'setup(install_requires=open("a.txt"))', "a.txt": "torch>=2.2"}, (2, 2)),
        ({"setup.py": 'f(install_requires=["torch"], extras_require={"a": "torch>2.7"})'}, (2, 4)),
        ({"setup.py": 'f(keywords=["torch"], install_requires=["torch>=2.7"])'}, (2, 7)),
        ({"setup.py": "def broken(", "requirements.txt": "torch>=2.8"}, (2, 8)),
        ({"setup.cfg": "[options.extras_require]\ngpu = torch>=2.1"}, (2, 1)),
        ({"setup.cfg": "[options]\ninstall_requires = file: a.in", "a.in": "torch>2.2"}, (2, 2)),
        ({"pyproject.toml": '[tool.poetry.dependencies]\ntorch = "^1.13 || ^2.0"'}, (1, 13)),
        ({"pyproject.toml": '[tool.poetry.dependencies]\ntorch = "<2.3"'}, (1, 7)),
        ({"pyproject.toml": '[tool.poetry.group.a.dependencies]\ntorch = "2.2.*"'}, (2, 2)),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["torch>=2.1"]'}, (2, 1)),
        ({"pyproject.toml": '[tool.uv.sources]\ntorch = { index = "cu118" }'}, (2, 4)),
        (
            {
                "pyproject.toml": '[project.optional-dependencies]\nfast = ["torch>=2.5"]',
                "requirements.txt": "torch>=2.0",
            },
            (2, 0),
        ),
        ({"environment.yml": "dependencies:\n- pytorch::pytorch=1.12.1=py3.9_0"}, (1, 12)),
        ({"environment.yml": "dependencies:\n- pytorch 2.1.*\n- pytorch-cuda=11.8"}, (2, 1)),
        ({"envs/gpu.yaml": "dependencies:\n- pip:\n  - torch==2.0.1  # torch==1.8"}, (2, 0)),
        ({"Dockerfile": "ARG V=2.1.2\nRUN pip install torch==${V}+cu118"}, (2, 1)),
        ({"docker/Dockerfile": "FROM pytorch/pytorch:1.13.1-cuda11.6-cudnn8-devel"}, (1, 13)),
        ({"Dockerfile": "RUN pip install torch==2.9.1"}, (2, 4)),
        ({"scripts/install.sh": "pip install 'torch>=2.2,<3'"}, (2, 2)),
        ({"examples/old/requirements.txt": "torch==1.8"}, (2, 4)),
        ({"rocm-lsp.toml": 'min-torch = "2.9"', "requirements.txt": "torch>=2.8"}, (2, 9)),
    ],
)
def test_min_torch_defaults_to_the_projects_floor(tmp_path, files, expected):
    write(tmp_path, files)
    assert settings_in(tmp_path).min_torch == expected


def test_a_pipe_named_like_a_project_file_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pyproject.toml")
    assert settings_in(tmp_path) == Settings.default(tmp_path)


def test_with_no_project_file_the_root_holds_the_top_level_package(tmp_path):
    inner = tmp_path / "package" / "no_init" / "inner"
    inner.mkdir(parents=True)
    for folder in (tmp_path / "package", inner):
        (folder / "__init__.py").touch()
    assert configure(inner, Options()).settings.root == tmp_path


def test_a_folder_whose_requirements_leave_torch_out_has_its_repositorys_floor(tmp_path):
    files = {".git/HEAD": "", "requirements.txt": "torch>=2.1", "demo/requirements.txt": "gradio"}
    write(tmp_path, files)
    assert settings_in(tmp_path / "demo").min_torch == (2, 1)
