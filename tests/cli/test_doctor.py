"""Stand-in tools and file trees play the machine. None of this has met AMD hardware."""

import shlex
import shutil
import sys

import pytest

from rocm_lsp.features.doctor import machine, system_tools
from rocm_lsp.knowledge.visibility import MASKS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")

SLEEP = shutil.which("sleep")
ROCM = "__version__ = '2.10.0+rocm7.2'\ncuda = None\nhip: str = '7.1.25421'\nrocm: str = '7.2.0'\n"
OLD_ROCM = "__version__ = '2.6.0+rocm6.2.4'\ncuda = None\nhip = '6.2.41134-65d174c3e'\n"
CUDA = "__version__ = '2.9.0+cu128'\ncuda = '12.8'\nhip = None\n"
CPU = "__version__ = '2.9.0+cpu'\ncuda = None\nhip = None\n"
AGENTS = """\
*******
Agent 1
*******
  Name:                    AMD Ryzen 7 5800X 8-Core Processor
  Marketing Name:          AMD Ryzen 7 5800X 8-Core Processor
  Device Type:             CPU
*******
Agent 2
*******
  Name:                    gfx1100
  Marketing Name:          AMD Radeon RX 7900 XTX
  Device Type:             GPU
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx1100
"""
PRINT_AGENTS = f"printf %s {shlex.quote(AGENTS)}"


class Host:
    def __init__(self, root):
        self.root = root

    def file(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def tool(self, name, script):
        path = self.file(name, f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def gpus(self, *versions):
        self.file("dev/kfd")
        for node, version in enumerate((0, *versions)):
            text = f"simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n"
            self.file(f"sys/class/kfd/kfd/topology/nodes/{node}/properties", text)

    def wsl(self):
        self.file("proc/version", "Linux version 6.6.87.2-microsoft-standard-WSL2")
        self.file("dev/dxg")

    def torch(self, text):
        self.file("env/lib/python3.12/site-packages/torch/version.py", text)


@pytest.fixture
def host(tmp_path_factory, monkeypatch):
    host = Host(tmp_path_factory.mktemp("host"))
    monkeypatch.setattr(machine, "FILE_SYSTEM", host.root)
    monkeypatch.setenv("PATH", str(host.root / "bin"))
    for name in (*MASKS, machine.OVERRIDE, "HSA_ENABLE_DXG_DETECTION"):
        monkeypatch.delenv(name, raising=False)
    host.file("env/pyvenv.cfg", "version = 3.12.1\n")
    host.tool("env/bin/python", f": > {host.root}/ran")
    host.torch(ROCM)
    return host


@pytest.fixture
def doctor(cli, host):
    return lambda: cli("doctor", "--python", str(host.root / "env/bin/python"))


def test_a_sound_machine(host, doctor):
    host.gpus(90402, 90402, 90010)
    run = doctor()
    assert run.status == 0
    assert "torch 2.10.0+rocm7.2, built for ROCm" in run.out
    assert "HIP version (torch.version.hip): 7.1.25421" in run.out
    assert "ROCm version (torch.version.rocm): 7.2.0" in run.out
    assert "2 x gfx942" in run.out
    assert 'gpus = ["gfx90a", "gfx942"]' in run.out


def test_an_old_build_has_no_rocm_version(host, doctor):
    host.torch(OLD_ROCM)
    assert "ROCm version (torch.version.rocm): not recorded" in doctor().out


@pytest.mark.parametrize(("text", "flavour"), [(CUDA, "CUDA"), (CPU, "CPU")])
def test_another_build_is_a_problem_only_beside_an_amd_gpu(host, doctor, text, flavour):
    host.torch(text)
    assert doctor().status == 0
    host.gpus(110000)
    run = doctor()
    assert run.status == 1
    assert f"built for {flavour}" in run.out
    assert "problem: This build cannot use this machine's AMD GPU" in run.out


def test_neither_the_interpreter_nor_torch_is_run(host, doctor):
    host.torch(f"open({str(host.root / 'ran')!r}, 'w')\n{ROCM}")
    assert "built for ROCm" in doctor().out
    assert not (host.root / "ran").exists()


@pytest.mark.parametrize("text", ["def (", "\0", "", "__version__ = '2.9'\nhip = probe()\n"])
def test_a_version_file_that_tells_nothing(host, doctor, text):
    host.torch(text)
    run = doctor()
    assert run.status == 1
    assert "does not tell the build" in run.out


def test_a_wrong_interpreter(host, cli):
    assert cli("doctor", "--python", "nowhere/python").status == 2
    shim = host.tool("shims/python", "")
    assert "If it is a shim" in cli("doctor", "--python", str(shim)).out


@pytest.mark.parametrize("smi", [None, "exit 255", f"exec {SLEEP} 600"])
@pytest.mark.parametrize("has_rocminfo", [True, False])
def test_under_wsl_smi_says_nothing_of_the_gpu(host, doctor, monkeypatch, smi, has_rocminfo):
    monkeypatch.setattr(system_tools, "SECONDS_TO_ANSWER", 1)
    host.wsl()
    if smi:
        host.tool("bin/amd-smi", smi)
    if has_rocminfo:
        host.tool("bin/rocminfo", PRINT_AGENTS)
    run = doctor()
    assert run.status == 0
    assert "No AMD GPU" not in run.out
    assert "Under WSL that says nothing about the GPU" in run.out
    assert ("1 x gfx1100 (AMD Radeon RX 7900 XTX)" in run.out) == has_rocminfo
    assert ("HSA_ENABLE_DXG_DETECTION=1" in run.out) != has_rocminfo


@pytest.mark.parametrize("mark", ["run/WSL", "proc/sys/fs/binfmt_misc/WSLInterop", "dev/dxg"])
def test_any_mark_of_wsl_counts(host, doctor, mark):
    assert "WSL" not in doctor().out
    host.file(mark)
    assert "This is WSL." in doctor().out


def test_rocminfo_counts_although_it_hangs(host, doctor, monkeypatch):
    monkeypatch.setattr(system_tools, "SECONDS_TO_ANSWER", 1)
    host.wsl()
    host.tool("bin/rocminfo", f"{PRINT_AGENTS}\nexec {SLEEP} 600")
    out = doctor().out
    assert "1 x gfx1100" in out
    assert "rocminfo did not finish" in out


def test_rocminfo_sees_the_hardware_undisguised(host, doctor, monkeypatch):
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0")
    host.tool("bin/rocminfo", f'[ -z "$HSA_OVERRIDE_GFX_VERSION" ] && {PRINT_AGENTS}')
    out = doctor().out
    assert "1 x gfx1100" in out
    assert "pose as one target" in out


@pytest.mark.parametrize("entry", ["{project}/tools", "tools", "{host}/bin"])
def test_a_tool_in_the_project_is_not_run(host, doctor, monkeypatch, tmp_path, entry):
    host.gpus(90402)
    tool = Host(tmp_path).tool("tools/rocminfo", f": > {host.root}/ran")
    (host.root / "bin").mkdir()
    (host.root / "bin/rocminfo").symlink_to(tool)
    monkeypatch.setenv("PATH", entry.format(project=tmp_path, host=host.root))
    assert "rocminfo was not run, because it is inside the project" in doctor().out
    assert not (host.root / "ran").exists()


@pytest.mark.parametrize("folder", ["/", "{home}"])
def test_neither_home_nor_the_root_is_a_project(host, doctor, monkeypatch, folder):
    host.wsl()
    host.tool("bin/rocminfo", PRINT_AGENTS)
    monkeypatch.setenv("HOME", str(host.root))
    monkeypatch.chdir(folder.format(home=host.root))
    assert "1 x gfx1100" in doctor().out


def test_a_container_without_the_device(host, doctor):
    host.gpus(90402)
    (host.root / "dev/kfd").unlink()
    assert "problem: /dev/kfd is missing" in doctor().out


def test_an_uncatalogued_gpu_is_not_offered_as_a_setting(host, doctor):
    host.gpus(90002, 110000)
    out = doctor().out
    assert "no facts on gfx902" in out
    assert 'set gpus = ["gfx1100"]' in out


@pytest.mark.parametrize(
    ("variables", "status", "says"),
    [
        ({}, 0, "No variable hides a GPU"),
        ({"HIP": "2,3", "CUDA": ""}, 0, "ROCm ignores CUDA_VISIBLE_DEVICES"),
        ({"CUDA": ""}, 1, "CUDA_VISIBLE_DEVICES hides every GPU"),
        ({"ROCR": "4,5", "HIP": "1"}, 0, "HIP_VISIBLE_DEVICES=1"),
        ({"ROCR": "4,5", "HIP": "4,5"}, 1, "leaves 2, numbered from 0: no GPU is visible"),
        ({"ROCR": ""}, 1, "ROCR_VISIBLE_DEVICES hides every GPU"),
        ({"ROCR": "8"}, 1, "ROCR_VISIBLE_DEVICES names GPU 8, but the machine has 8"),
        ({"CUDA": "0,8,1"}, 1, "the machine has 8, numbered from 0: the list is cut there"),
        ({"HIP": "\x1b[2J"}, 1, "HIP_VISIBLE_DEVICES=\\x1b[2J"),
        ({"HIP": "all"}, 1, "no GPU is visible. To use every GPU, unset it."),
        ({"CUDA": "none"}, 1, "CUDA_VISIBLE_DEVICES has 'none', which is neither an index"),
        ({"ROCR": "all", "HIP": "0"}, 1, "ROCR_VISIBLE_DEVICES has 'all'"),
        ({"ROCR": "-1"}, 1, "ROCR_VISIBLE_DEVICES hides every GPU"),
        ({"HIP": "0, 1"}, 1, "has ' 1', which is neither an index nor a GPU- id: the list is cut"),
        ({"ROCR": "4, gpu-4f2a", "HIP": "GPU-4f2a,0,"}, 0, "HIP_VISIBLE_DEVICES=GPU-4f2a"),
        ({"ROCR": "4,-1,5", "HIP": "1"}, 1, "ROCR_VISIBLE_DEVICES leaves 1"),
    ],
)
def test_visibility(host, doctor, monkeypatch, variables, status, says):
    host.gpus(*[90402] * 8)
    for name, value in variables.items():
        monkeypatch.setenv(f"{name}_VISIBLE_DEVICES", value)
    run = doctor()
    assert run.status == status
    assert says in run.out


def test_the_configuration_in_use(host, doctor, project):
    host.gpus(110000)
    root = project({"rocm-lsp.toml": 'gpus = ["MI300X"]\ninterpreter = "tools/python"\n'})
    run = doctor()
    assert run.status == 1
    assert f"File: {root / 'rocm-lsp.toml'}" in run.out
    assert "The `gpus` setting leaves out gfx1100" in run.out
    assert "`interpreter`: only an editor or the command line may set this" in run.out
