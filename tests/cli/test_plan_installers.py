"""Gives a plan's commands to the real pip and uv, with indexes of stand-in wheels."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from rocm_lsp.knowledge.installing import installing

pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="the commands are for a POSIX shell"
)

TORCH = "torch==2.14.0+rocm10.2.0"
BACKEND = """\
import importlib.metadata
import shutil

importlib.metadata.version("torch")


def build_wheel(folder, config_settings=None, metadata_directory=None):
    shutil.copy(name := "kernels_of_ours-1.0-py3-none-any.whl", folder)
    return name
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def add_wheel(index, name, version, *metadata):
    folder = index / name
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
        wheel.writestr(f"{info}/METADATA", "\n".join(lines) + "\n")
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")
    links = (f'<a href="{each.name}">{each.name}</a>' for each in folder.glob("*.whl"))
    (folder / "index.html").write_text("<!doctype html>" + "".join(links))


@pytest.fixture
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes")
    add_wheel(folder / "amd", "torch", "2.14.0+rocm10.2.0", "Provides-Extra: device-gfx942")
    add_wheel(folder / "default", "torch", "2.16.0")
    return folder


@pytest.fixture(params=["pip", "uv"])
def installed(request, project, plan, scratch):
    def run(files):
        root, installer = project(files), request.param
        venv.create(scratch / "env", with_pip=installer == "pip")
        paths = [scratch / "env/bin", Path(sys.executable).parent, os.environ["PATH"]]
        variables = {
            "PATH": os.pathsep.join(map(str, paths)),
            "VIRTUAL_ENV": str(scratch / "env"),
            "PIP_INDEX_URL": (scratch / "default").as_uri(),
            "PIP_CONFIG_FILE": os.devnull,
            "HOME": str(scratch),
            "UV_NO_CONFIG": "1",
            "UV_INDEX_URL": (scratch / "default").as_uri(),
        }
        listing = f"{'uv ' * (installer == 'uv')}pip list --format=freeze > {scratch / 'list'}"
        script = "\n".join([*plan()[1]["install"][installer], listing])
        script = script.replace(installing().amd_index, (scratch / "amd").as_uri())
        done = subprocess.run(
            ["sh", "-ec", script], cwd=root, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        names = (scratch / "list").read_text().replace("_", "-").split()
        return {each for each in names if not each.startswith(("pip=", "setuptools="))}

    return run


def test_rocms_torch_is_kept(installed, scratch):
    add_wheel(scratch / "default", "trainer", "1.0", "Requires-Dist: torch")
    # Left to itself, an installer would take this one, and with it another torch.
    add_wheel(scratch / "default", "trainer", "2.0", "Requires-Dist: torch>=2.16")
    requirements = "torch\ntrainer>=1\ntensorrt\n"
    assert installed({"requirements.txt": requirements}) == {TORCH, "trainer==1.0"}


def test_a_package_of_a_named_index_is_not_taken_from_a_stranger(installed, scratch):
    add_wheel(scratch / "ours", "inner", "1.0", "Requires-Dist: helper")
    add_wheel(scratch / "default", "inner", "9.0")
    add_wheel(scratch / "default", "helper", "1.0")
    pyproject = (
        '[project]\nname = "a"\nversion = "1"\ndependencies = ["inner"]\n'
        '[tool.uv.sources]\ninner = { index = "ours" }\n'
        f'[[tool.uv.index]]\nname = "ours"\nurl = "{(scratch / "ours").as_uri()}"\n'
        "explicit = true\n"
    )
    assert installed({"pyproject.toml": pyproject}) == {TORCH, "inner==1.0", "helper==1.0"}


def test_a_repository_whose_build_needs_torch_gets_rocms(installed, scratch):
    for name in ("ninja", "packaging", "psutil", "setuptools", "wheel"):
        add_wheel(scratch / "default", name, "1.0")
    add_wheel(scratch, "kernels_of_ours", "1.0")
    repository = scratch / "kernels_of_ours"
    (repository / "backend.py").write_text(BACKEND)
    (repository / "pyproject.toml").write_text(BUILD_SYSTEM)
    git = "git -c user.name=a -c user.email=a@example.org"
    subprocess.run(
        ["sh", "-ec", f"git init -q; git add .; {git} commit -qm a"], cwd=repository, check=True
    )
    found = installed({"requirements.txt": f"git+{repository.as_uri()}\n"})
    assert {TORCH, "kernels-of-ours==1.0"} <= found
