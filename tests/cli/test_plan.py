import json
import re
import shlex
import time
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

ENGINE = "def build():\n    import tensorrt\n\n    return tensorrt.Logger()\n"
ARGPARSE = """\
import argparse
import os

from engine import build


class Model:
    def __init__(self, kind="plain"):
        self.kind = kind

    def run(self):
        if self.kind == "trt":
            build()


def parse():
    parser = argparse.ArgumentParser()
    parser.add_argument("--kind", choices=["plain", "trt"], default=os.getenv("KIND", "plain"))
    parser.add_argument("--gather", action="store_true")
    return parser.parse_args()


if __name__ == "__main__":
    options = parse()
    Model(options.kind).run()
    if options.gather and int(os.environ.get("WORLD_SIZE", "1")) > 1:
        build()
"""
CLICK = """\
import click
from engine import build

@click.group()
def main():
    pass

@main.command("make-engine")
@click.option("--fast/--no-fast", default=True)
def make(fast):
    if fast:
        build()

@main.command()
def show():
    print("nothing")

main()
"""
TYPER = """\
import typer
from engine import build

def main(name: str, use_trt: bool = typer.Option(False)):
    if use_trt:
        build()

if __name__ == "__main__":
    typer.run(main)
"""
CONFIGURED = """\
import sys
import yaml
from engine import build

with open(sys.argv[1]) as stream:
    options = yaml.safe_load(stream)
if options["engine"]["trt"]:
    build()
"""
JOB = """\
case "$1" in trt) make-it ;; esac
shift
if [ -n "$TRT" ]; then make-it; fi
srun python app.py "$@"
"""
FILES = {
    "engine.py": ENGINE,
    "app.py": ARGPARSE,
    "clicked.py": CLICK,
    "typed.py": TYPER,
    "fired.py": "from fire import Fire\nfrom engine import build\nFire({'a': build})\n",
    "configured.py": CONFIGURED,
    "on.yaml": "engine:\n  trt: true\n",
    "off.yaml": "engine:\n  trt: false\n",
    "settings.sh": "export KIND=trt\n",
    "run.sh": 'KIND="${KIND:-plain}"\npython app.py --kind "$KIND" "$@"\n',
    "scripts/job.slurm": JOB,
    "sourced.sh": "source settings.sh\nbash run.sh\n",
    "handled.py": "from engine import build\ntry:\n    build()\nexcept ImportError:\n    pass\n",
    "pyproject.toml": '[project]\nname = "a"\n[project.scripts]\nmake-it = "engine:build"\n',
}


def test_arguments_and_variables_decide_each_verdict(project, plan):
    project(FILES)
    expected = {
        "python app.py": "clear",
        "python app.py --kind=trt": "blocked",
        "KIND=trt uv run python -m app": "blocked",
        "python app.py --gather": "clear",
        "torchrun --nproc_per_node 4 app.py -- --gather": "blocked",
        "accelerate launch --num_processes=1 app.py --gather": "clear",
        "bash run.sh": "clear",
        "bash run.sh --kind trt": "blocked",
        "sbatch scripts/job.slurm a": "clear",
        "sbatch scripts/job.slurm a --kind trt": "blocked",
        "sbatch scripts/job.slurm trt": "blocked",
        "TRT=1 sbatch scripts/job.slurm a": "blocked",
        "./sourced.sh": "blocked",
        "python clicked.py make-engine": "blocked",
        "python clicked.py make-engine --no-fast": "clear",
        "python clicked.py show": "clear",
        "python typed.py x": "clear",
        "python typed.py x --use-trt": "blocked",
        "python handled.py": "clear",
        "python fired.py a": "blocked",
        "python fired.py b": "clear",
        "python configured.py on.yaml": "blocked",
        "python configured.py off.yaml": "clear",
        "make-it": "blocked",
        "python missing.py": "unknown",
    }
    for commands in ([*expected], [*reversed(expected)]):
        status, found = plan(*commands)
        assert status == 1
        assert {each["command"]: each["verdict"] for each in found["commands"]} == expected


def test_the_way_to_a_blocker_and_round_it(project, plan):
    project(FILES)
    blocked, clear = plan("python app.py --kind trt", "python app.py")[1]["commands"]
    assert blocked["findings"][0]["path"] == ["app.py:25", "app.py:13", "engine.py:2"]
    assert blocked["ways_round"] == ["--kind plain"]
    assert clear["would_block"] == {"--kind trt": "engine.py:2"}


def test_the_option_that_matters_is_found_among_many(project, plan):
    many = "".join(f'    parser.add_argument("--o{n}", action="store_true")\n' for n in range(30))
    project({**FILES, "app.py": ARGPARSE.replace("Parser()\n", f"Parser()\n{many}")})
    blocked, clear = plan("python app.py --kind trt", "python app.py")[1]["commands"]
    assert blocked["ways_round"] == ["--kind plain"]
    assert clear["would_block"] == {"--kind trt": "engine.py:2"}


def test_a_refusal_blocks_a_command_and_is_no_problem_for_check(project, plan, cli):
    app = "import sys, torch\nif 'x' in sys.argv and torch.version.hip:\n    raise OSError('no')\n"
    project({"app.py": app})
    blocked, clear = plan("python app.py x", "python app.py")[1]["commands"]
    assert [(each["code"], each["path"]) for each in blocked["findings"]] == [
        ("ROC207", ["app.py:3"])
    ]
    assert (clear["verdict"], cli("check").status) == ("clear", 0)


def test_a_suppressed_refusal_is_clear_and_its_comment_is_not_unused(project, plan, cli):
    project({"app.py": "import torch\nassert not torch.version.hip  # rocm: ignore[ROC207]\n"})
    assert plan("python app.py")[0] == 0
    assert "ROC004" not in cli("check", "--advice").out


def test_a_refusal_that_a_rule_explains_is_told_once(project, plan):
    project(
        {"app.py": "import torch\nassert torch.cuda.get_device_properties(0).warp_size == 32\n"}
    )
    assert [each["code"] for each in plan("python app.py")[1]["commands"][0]["findings"]] == [
        "ROC705"
    ]


def test_what_could_hide_a_blocker_is_listed(project, plan):
    app = (
        "import yaml\nfrom engine import build\nif yaml.safe_load(open('a'))['trt']:\n    build()\n"
    )
    project({"engine.py": ENGINE, "app.py": app, ".gitmodules": "\tpath = third_party/x\n"})
    status, found = plan("python app.py")
    assert status == 0
    assert [each["place"] for each in found["not_examined"]] == ["app.py:3", "third_party/x"]


def test_what_cannot_be_read_or_found_is_listed(project, plan):
    project(
        {"app.py": "import table\n", "table.py": b"\0", "run.sh": "python app.py\npython gone.py"}
    )
    gaps = plan("bash run.sh")[1]["not_examined"]
    assert [each["place"] for each in gaps] == ["run.sh:2", "table.py:1"]


def test_a_kernel_blocks_the_command_that_compiles_it(project, plan):
    app = "from torch.utils.cpp_extension import load\nload('op', ['op.cu'])\n"
    project({"app.py": app, "op.cu": "\n__global__ void stop() { __trap(); }\n"})
    [command] = plan("python app.py")[1]["commands"]
    assert command["findings"][0]["path"] == ["app.py:2", "op.cu:2"]


def test_each_script_is_judged_before_any_is_judged_twice(project, plan, cli):
    lines = [*(f"python app.py --kind trt --n {n}" for n in range(60)), "python last.py"]
    readme = "\n".join(["```sh", *lines, "```"])
    project({"engine.py": ENGINE, "app.py": ARGPARSE, "last.py": "", "README.md": readme})
    found = plan()[1]
    assert [each["command"] for each in found["commands"]] == [*lines[:49], lines[-1]]
    assert found["not_examined"][-1]["place"] == "11 more commands"
    assert cli("plan").out.count("As above.") == 48


def test_a_folder_with_its_own_requirements_is_named(project, plan):
    readme = "```sh\npython a.py\n```\n"
    project(
        {"v2/README.md": readme, "v2/a.py": "", "v2/requirements.txt": "einops\ntorch==2.7.1\n"}
    )
    install = plan()[1]["install"]
    assert install["notes"] == ["These are for `v2`, where the commands run."]
    assert "==2.7.1" in install["pip"][0]
    assert install["pip"][-1].endswith("einops")
    project({"requirements.txt": "tqdm\n"})
    assert "`v2` has requirements of its own" in plan()[1]["install"]["notes"][0]


def test_commands_are_found_once(project, plan):
    readme = "```sh\n$ pip install .\n$ python app.py \\\n  --kind <name>  # try it\n```\n"
    project({**FILES, "README.md": readme, "Makefile": "a:\n\tpython typed.py x\n"})
    assert [(each["command"], each["found_at"]) for each in plan()[1]["commands"]] == [
        ("python app.py --kind <name>", "README.md:3"),
        ("make-it", "pyproject.toml:4"),
        ("bash run.sh", "run.sh:1"),
        ("bash sourced.sh", "sourced.sh:1"),
        ("python typed.py x", "Makefile:2"),
    ]


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_users_text_stays_text_and_secrets_stay_out(project, cli, form):
    project(FILES)
    command = "HF_TOKEN=hunter2 python app.py --api-key hunter2 '<img src=x>`[a](b)'"
    page = cli("plan", "--gpus=MI300X", f"--output-format={form}", f"--command={command}").out
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(page if form == "html" else MarkdownIt().render(page))
    assert {"img", "a", "script", "link"}.isdisjoint(tags)
    assert "<img src=x>" in "".join(texts)
    assert "hunter2" not in page


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("torch<2.14", "torch[device-gfx942]==2.13.0+rocm10.1.0"),
        ("torch==2.9.1+cu128", "/rocm6.4 torch==2.9.1"),
    ],
)
def test_torch_is_chosen_within_the_pins(project, plan, requirement, expected):
    project({"requirements.txt": f"{requirement}\n"})
    install = plan()[1]["install"]
    assert expected in install["pip"][0]
    assert not any("No ROCm wheel" in note for note in install["notes"])


def test_pins_that_exclude_every_wheel_are_named_and_lifted(project, plan):
    project({"requirements.txt": "torch==1.9\ntorchvision==0.10\neinops\n"})
    install = plan()[1]["install"]
    assert "No ROCm wheel" in install["notes"][0]
    assert "'torch[device-gfx942]==2.14.0+" in install["pip"][0]
    assert "'torchvision[device-gfx942]==0.29.0+" in install["pip"][0]
    assert install["pip"][-1].endswith(" einops")


@pytest.mark.parametrize(
    ("requirement", "built"),
    [
        ("mmcv==2.1.0", "mmcv==2.1.0"),
        ("torch_scatter==2.1.2+pt21cu121", "torch_scatter==2.1.2"),
        ("flash_attn @ https://example.org/flash_attn-2.8.3+cu12-py3-none-any.whl", "flash_attn"),
    ],
)
def test_a_build_keeps_the_pin_and_never_takes_cudas_wheel(project, plan, requirement, built):
    project({"requirements.txt": requirement})
    assert shlex.split(plan()[1]["install"]["pip"][-1])[-1] == built


@pytest.mark.parametrize(
    ("files", "is_held"),
    [
        ({"requirements.txt": "mmcv"}, True),
        ({"setup.py": "from pkg_resources import parse_version\n"}, True),
        ({"setup.py": "import pkg_resources\n"}, True),
        ({"setup.py": "import setuptools\n"}, False),
    ],
)
def test_a_build_that_needs_pkg_resources_gets_it(project, plan, files, is_held):
    project(files)
    assert ("'setuptools<82'" in plan()[1]["install"]["pip"][-2]) == is_held


TRITON_BACKEND = "FLASH_ATTENTION_TRITON_AMD_ENABLE=TRUE"


@pytest.mark.parametrize(
    ("gpus", "requirement", "variable", "installed"),
    [
        ("gfx90a,gfx942", "flash-attn==2.7.0", "GPU_ARCHS=gfx90a;gfx942", "flash-attn==2.7.0"),
        ("gfx950", "flash-attn==2.7.3", "GPU_ARCHS=gfx950", "flash-attn>=2.8.0"),
        ("gfx1100", "flash-attn==2.6.3", TRITON_BACKEND, "flash-attn>=2.7.1"),
        ("gfx942,gfx1201", "flash-attn", TRITON_BACKEND, "flash-attn"),
        ("gfx90a,gfx942", "causal-conv1d", "HIP_ARCHITECTURES=gfx90a,gfx942", "causal-conv1d"),
    ],
)
def test_a_build_gets_only_gpus_that_it_takes(project, cli, gpus, requirement, variable, installed):
    project({"requirements.txt": requirement})
    install = json.loads(cli("plan", f"--gpus={gpus}", "--output-format=json").out)["install"]
    first, second, *_, last = shlex.split(install["pip"][-1])
    assert (first, second, last) == (variable, "pip", installed)
    is_for_runs = variable == TRITON_BACKEND
    assert (f"ENV {variable}" in install["dockerfile"]) == is_for_runs
    assert any(variable in note for note in install["notes"]) == is_for_runs


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "code"}\n'),
        ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["code"]\n'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "lib", from = "code"}]\n'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["code/lib"]\n'),
        ("setup.cfg", "[options]\npackage_dir =\n    = code\n"),
        ("setup.py", 'import setuptools\nsetuptools.setup(package_dir={"": "code"})\n'),
    ],
)
def test_packages_are_found_where_the_build_looks_for_them(project, plan, name, text):
    project({name: text, "code/lib/__init__.py": "", "code/lib/__main__.py": "import tensorrt\n"})
    assert plan("python -m lib")[1]["commands"][0]["verdict"] == "blocked"


def test_a_build_that_the_readme_has_is_installed_if_a_command_would_use_it(project, plan):
    optional = "try:\n    import flash_attn\nexcept ImportError:\n    pass\n"
    project({"app.py": optional, "README.md": "`pip install flash-attn --no-build-isolation`\n"})
    assert plan("python app.py")[1]["install"]["pip"][-1].endswith(" flash-attn")


def test_a_switch_that_is_named_like_a_secret_is_shown(project, plan):
    project({"app.py": ""})
    [row] = plan("python app.py add_bos_token=True token=true1")[1]["commands"]
    assert row["command"] == "python app.py add_bos_token=True token=***"


def test_a_handled_failure_does_not_hide_another_finding_on_its_line(project, plan):
    engine = (
        "import ctypes\nimport torch\n\ndef build():\n"
        '    ctypes.CDLL("libcudart.so", use_errno=torch.cuda.get_device_capability() >= (9, 0))\n'
    )
    handled = "from engine import build\ntry:\n    build()\nexcept Exception:\n    pass\n"
    plain = "from engine import build\nbuild()\n"
    project({"engine.py": engine, "handled.py": handled, "plain.py": plain})
    commands = plan("python handled.py", "python plain.py")[1]["commands"]
    assert [each["verdict"] for each in commands] == ["differs", "blocked"]


HYDRA = """\
import hydra
from engine import build


@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(cfg):
    if cfg.model.backend == "trt" or cfg["export"].get("enabled"):
        build()


main()
"""
OMEGACONF = """\
from omegaconf import OmegaConf
from engine import build

options = OmegaConf.merge(OmegaConf.load("conf/config.yaml"), OmegaConf.from_cli())
if options.export.enabled:
    build()
"""
CONFIGURATIONS = {
    "conf/config.yaml": "defaults:\n  - model: plain\n  - _self_\nexport:\n  enabled: false\n",
    "conf/other.yaml": "defaults:\n  - config\nexport:\n  enabled: true\n",
    "conf/model/plain.yaml": "backend: torch\n",
    "conf/model/fast.yaml": "backend: trt\n",
}


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("app.py", "clear"),
        ("app.py model=fast", "blocked"),
        ("app.py model=fast model.backend=torch", "clear"),
        ("app.py export.enabled=true", "blocked"),
        ("app.py ++model.backend=trt", "blocked"),
        ("app.py --config-name other", "blocked"),
        ("merged.py", "clear"),
        ("merged.py export.enabled=true", "blocked"),
    ],
)
def test_options_of_hydra_and_omegaconf(project, plan, command, verdict):
    project({"engine.py": ENGINE, "app.py": HYDRA, "merged.py": OMEGACONF, **CONFIGURATIONS})
    [found] = plan(f"python {command}")[1]["commands"]
    assert (found["verdict"], found["not_examined"]) == (verdict, [])


SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension

NEEDED = ["numpy>=1.24", "einops"]
with open("README.md", encoding="utf-8") as page:
    setup(
        name="blur2",
        python_requires=">=3.9,<3.12",
        install_requires=[*NEEDED, "tqdm"],
        extras_require={"dev": ["ruff==0.6"]},
        ext_modules=[CUDAExtension("blur._C", ["op.cu"])],
    )
"""


def test_only_what_setup_py_requires_is_installed(project, plan):
    project({"setup.py": SETUP})
    found = plan()[1]
    assert {each["name"] for each in found["dependencies"]} == {"numpy", "einops", "tqdm"}
    assert (found["install"]["python"], found["install"]["dockerfile"][0]) == (
        "3.11",
        "FROM python:3.11",
    )


def test_known_packages_are_installed_though_only_imported(project, plan):
    app = (
        "import einops, unheard_of, xformers\ntry:\n    import flash_attn\nexcept ImportError: 0\n"
    )
    project({"app.py": app})
    found = plan("python app.py")[1]
    assert {each["name"] for each in found["dependencies"]} == {"einops", "xformers"}
    assert "einops" in found["install"]["pip"][-1]
    assert "`xformers`, which the install leaves out" in found["not_examined"][0]["reason"]


@pytest.mark.parametrize(
    ("code", "is_listed"),
    [
        ("def norm():\n    from flashinfer import rmsnorm\n", True),
        ("try:\n    import flashinfer\nexcept ImportError:\n    pass\n", False),
        ("if TYPE_CHECKING:\n    import flashinfer\n", False),
    ],
)
def test_a_late_import_of_what_is_left_out_is_listed(project, plan, code, is_listed):
    project({"app.py": code, "requirements.txt": "flashinfer-python\n"})
    assert len(plan("python app.py")[1]["not_examined"]) == is_listed


@pytest.mark.parametrize(
    ("source", "places"), [("#include <cuda/pipeline>\n", ["app.py:2"]), ("int x;\n", [])]
)
def test_a_source_for_an_unknown_compiler_is_listed(project, plan, source, places):
    code = 'import compiler\ncompiler.build(files=["index.cu"])\n'
    project({"app.py": code, "compiler.py": "", "csrc/index.cu": source})
    assert [each["place"] for each in plan("python app.py")[1]["not_examined"]] == places


def test_a_package_without_an_init_is_no_stranger(project, plan):
    project({"app.py": "import lib.core\n", "python/lib/core.py": "import tensorrt\n"})
    found = plan("python app.py")[1]
    assert (found["commands"][0]["verdict"], found["not_examined"]) == ("blocked", [])


def test_a_package_that_is_left_out_is_known_by_its_import(project, plan):
    project({"app.py": "import flashinfer\n", "requirements.txt": "flashinfer-python\n"})
    [gap] = plan("python app.py")[1]["not_examined"]
    assert "`flashinfer-python`, which the install leaves out" in gap["reason"]


@pytest.mark.parametrize(
    ("pin", "installed"),
    [
        ("flash-attn==2.4.2", "flash-attn>=2.6.2"),
        ("flash-attn<2.6", "flash-attn>=2.6.2"),
        ("flash-attn==2.7.4.post1", "flash-attn==2.7.4.post1"),
        ("flash-attn>=2", "flash-attn>=2"),
        ("bitsandbytes==0.43.1", "bitsandbytes>=0.50"),
    ],
)
def test_a_pin_from_before_rocm_is_raised(project, plan, pin, installed):
    project({"requirements.txt": pin})
    install = plan()[1]["install"]
    name = re.split("[<=>]", pin)[0]
    assert [word for word in shlex.split(install["pip"][-1]) if name in word] == [installed]
    assert any("too old for ROCm" in note for note in install["notes"]) == (pin != installed)


def test_fences_keep_in_step_and_comments_are_not_read(project, plan):
    page = [
        *("<!-- ```", "python old.py", "``` -->", "Run `a.py`:"),
        *("```python a.py --one```", "See `a.py`."),
        *("1. ```bash", "   python a.py --two", "   ```", "Or `a.py`:"),
        *("```", "python a.py --three```", "Then `a.py`.", "```sh", "python a.py --four", "```"),
    ]
    project({"README.md": "\n".join(page), "a.py": "", "old.py": ""})
    found = sorted(each["command"] for each in plan()[1]["commands"])
    assert found == [f"python a.py --{each}" for each in ("four", "one", "three", "two")]


def test_only_pips_part_of_a_conda_environment_is_installed(project, plan):
    project({"environment.yml": "dependencies:\n  - pytorch=2\n  - pip:\n      - einops>=0.7\n"})
    assert [each["name"] for each in plan()[1]["dependencies"]] == ["einops"]


def test_the_projects_own_way_comes_first(project, plan):
    line = "pip install torch --index-url https://download.pytorch.org/whl/rocm7.2"
    project({"README.md": f"# Setup\n\n    {line}\n"})
    assert "try that first: `README.md:3`" in plan()[1]["install"]["notes"][0]


def test_pins_that_disagree_give_a_torch_that_exists(project, plan):
    setup = "from setuptools import setup\nsetup(install_requires=['torch==2.0.1'])\n"
    project({"setup.py": setup, "requirements.txt": "torch==2.6.0\n", "app.py": ""})
    assert plan("python app.py")[1]["install"]["pip"][0].endswith(" 'torch==2.6.*'")


def test_a_python_without_rocm_wheels_is_named(project, plan):
    project({"pyproject.toml": '[project]\nrequires-python = "<3.9"\n'})
    assert "for which ROCm has no torch" in plan()[1]["install"]["notes"][0]


@pytest.mark.parametrize(
    ("pins", "page", "python"),
    [
        ("numpy==1.24.4", "", "3.11"),
        ("numpy==1.26.4", "", "3.12"),
        ("transformers==4.31.0", "", "3.11"),
        ("torch==2.1.2", "", "3.11"),
        ("lmdb==1.4.1", "conda create -n own python==3.10.9", "3.10"),
        ("lmdb", "conda create -n own python=3.10", "3.12"),
        ("lmdb==1.4.1", "conda create -n own python=3.8", "3.12"),
    ],
)
def test_the_python_has_wheels_for_the_pins(project, cli, pins, page, python):
    project({"requirements.txt": pins, "README.md": page})
    install = json.loads(cli("plan", "--gpus=MI250X", "--output-format=json").out)["install"]
    assert (install["python"], install["notes"]) == (python, [])


def test_a_pin_with_no_wheel_for_any_python_is_raised_to_the_nearest(project, plan):
    project({"requirements.txt": "numpy==1.13.3\nscipy==1.10.1\n"})
    install = plan()[1]["install"]
    assert shlex.split(install["pip"][-1])[-2:] == ["numpy~=1.21.2", "scipy==1.10.1"]
    assert install["notes"][0].startswith("Python 3.10 has no wheel for `numpy==1.13.3`,")


def test_the_front_page_names_what_is_imported_and_not_required(project, plan):
    page = [
        "pip install -U absl-py==2.1 \\\n  'ml-collections>=1' unused  # all of it",
        "pip install private --extra-index-url https://example.org",
    ]
    project({"README.md": "\n".join(page), "app.py": "import absl, ml_collections, private\n"})
    project({"requirements.txt": "torch\n"})
    found = plan("python app.py")[1]
    assert shlex.split(found["install"]["pip"][-1])[4:] == ["absl-py==2.1", "ml-collections>=1"]
    assert [each["place"] for each in found["not_examined"]] == ["private"]


def test_a_sentence_among_commands_is_none(project, plan):
    page = "```\nchange `root` in `old.py`\npython a.py\n```\n"
    project({"README.md": page, "a.py": "", "old.py": ""})
    assert [each["command"] for each in plan()[1]["commands"]] == ["python a.py"]


def test_a_table_of_files_holds_no_command(project, plan):
    page = "```\nold.py     Example of training\npython a.py\n```\n"
    project({"README.md": page, "a.py": "", "old.py": ""})
    assert [each["command"] for each in plan()[1]["commands"]] == ["python a.py"]


def test_setup_cfg_chooses_the_python(project, plan):
    project({"setup.cfg": "[options]\npython_requires = >=3.13\n"})
    assert plan()[1]["install"]["python"] == "3.13"


def test_a_kernel_of_setup_py_blocks_the_build_and_what_imports_it(project, plan):
    files = {
        "blur/__init__.py": "",
        "blur/fast.py": "\nfrom . import _C\n",
        "plain.py": "import blur",
    }
    kernel = "\n__global__ void stop() { __trap(); }\n"
    project({**files, "setup.py": SETUP, "op.cu": kernel, "app.py": "import blur.fast\n"})
    found = plan("python app.py", "python plain.py")[1]
    blocked, clear = found["commands"]
    assert blocked["findings"][0]["path"] == ["app.py:1", "blur/fast.py:2", "op.cu:2"]
    assert clear["verdict"] == "clear"
    assert any("fails at `op.cu:2`" in note for note in found["install"]["notes"])


@pytest.mark.parametrize("is_in_readme", [False, True])
def test_a_fault_in_the_command_itself_counts(project, plan, is_in_readme):
    command = "torchrun --nproc_per_node=$(nvidia-smi -L | wc -l) app.py"
    project({"app.py": "", "README.md": f"```sh\n{command}\n```\n"})
    [found] = plan(*[command] * (not is_in_readme))[1]["commands"]
    assert found["verdict"] != "clear"
    assert found["findings"][0]["path"] == ["README.md:2" if is_in_readme else "-:1"]


def test_a_second_plan_sees_an_edit(project, plan):
    project({"app.py": "import engine\n", "engine.py": ""})
    time.sleep(0.015)
    assert plan("python app.py") == plan("python app.py")
    project({"engine.py": "import tensorrt\n"})
    assert plan("python app.py")[0] == 1


def verdicts(found):
    return {each["command"]: each["verdict"] for each in found[1]["commands"]}


@pytest.mark.parametrize(
    ("around", "verdict"),
    [("finally", "blocked"), ("except KeyError", "blocked"), ("except ImportError", "clear")],
)
@pytest.mark.parametrize("statement", ["from blur import _C", "import blur.fast"])
def test_only_a_fitting_handler_spares_an_extension(project, plan, statement, around, verdict):
    kernel = "\n__global__ void stop() { __trap(); }\n"
    files = {"blur/__init__.py": "", "blur/fast.py": "from . import _C\n", "op.cu": kernel}
    project({**files, "setup.py": SETUP, "app.py": f"try:\n  {statement}\n{around}:\n  pass\n"})
    assert verdicts(plan("python app.py")) == {"python app.py": verdict}


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("if a():\n  build()\nelse:\n  build()", "blocked"),
        ("if a():\n  build()\nelif b():\n  build()\nelse:\n  raise TypeError", "blocked"),
        ("def f():\n  if a():\n    return build()\n  return build()\nf()", "blocked"),
        ("try:\n  import cutlass\nexcept ImportError:\n  build()", "blocked"),
        ("if a():\n  build()\nelif b():\n  build()", "clear"),
        ("def f():\n  if a():\n    return\n  build()\nf()", "clear"),
        ("try:\n  a()\nexcept KeyError:\n  build()", "clear"),
    ],
)
def test_a_blocker_on_every_arm_is_sure(project, plan, body, verdict):
    project({"engine.py": ENGINE, "app.py": f"from engine import build\nimport a, b\n{body}\n"})
    [found] = plan("python app.py")[1]["commands"]
    assert (found["verdict"], bool(found["not_examined"])) == (verdict, verdict == "clear")


OPTIONS_AS_ATTRIBUTES = """\
import click
from engine import build

class Table(dict):
    def __getattr__(self, name):
        return self[name]

@click.command()
@click.option("--gpus", type=click.IntRange(min=1), default=1)
def main(**options):
    if Table(options).gpus > 1:
        build()

main()
"""
CHOSEN_PARSE = """\
import argparse
from engine import build

def parse(known=False):
    parser = argparse.ArgumentParser()
    parser.add_argument("--plain", action="store_true")
    return parser.parse_known_args()[0] if known else parser.parse_args()

def run(plain):
    if not plain:
        build()

run(**vars(parse()))
"""


def test_options_travel_and_help_ends_a_run(project, plan):
    project({"engine.py": ENGINE, "a.py": OPTIONS_AS_ATTRIBUTES, "b.py": CHOSEN_PARSE})
    expected = {
        "python a.py": "clear",
        "python a.py --gpus 2": "blocked",
        "python a.py --gpus 2 --help": "clear",
        "python b.py": "blocked",
        "python b.py --plain": "clear",
        "python b.py -h": "clear",
    }
    assert verdicts(plan(*expected)) == expected


PAGE = """\
> python quoted.py

    python indented.py

> Set the path in `indented.py`.

Or run `python inline.py --fast`.

```sh
cd Clone/demo
```
```sh
python app.py
```
"""


def test_commands_outside_fences_and_after_cd(project, plan):
    scripts = dict.fromkeys(["quoted.py", "indented.py", "inline.py", "app.py"], "")
    project({**scripts, "README.md": PAGE, "demo/app.py": "import tensorrt\n"})
    assert verdicts(plan()) == {
        "python quoted.py": "clear",
        "python indented.py": "clear",
        "python app.py": "blocked",
        "python inline.py --fast": "clear",
    }


def test_commands_in_a_fence_that_is_marked_as_python(project, plan):
    page = "```python\nsh = 1\nrun('b.py')\nCUDA_VISIBLE_DEVICES=0 python a.py \\\n  --fast\n```\n"
    project({"README.md": page, "a.py": "import tensorrt\n", "b.py": ""})
    assert verdicts(plan()) == {"CUDA_VISIBLE_DEVICES=0 python a.py --fast": "blocked"}


def test_a_script_that_only_one_folder_has_is_run_there(project, plan):
    page = "```sh\npython train.py\nsh scripts/test.sh 8\npython demo.py\n```\n"
    tools = {"tools/train.py": "import tensorrt\n", "tools/scripts/test.sh": "python test.py\n"}
    others = dict.fromkeys(["tools/test.py", "one/demo.py", "two/demo.py"], "")
    project({"docs/start.md": page, **tools, **others})
    assert verdicts(plan()) == {"python train.py": "blocked", "sh scripts/test.sh 8": "clear"}


def test_one_line_stands_for_a_function_that_may_be_called_unseen(project, plan):
    hook = "class Hook(web.Hook):\n    def on_start(self):\n"
    probes = "".join(f"        subprocess.run(['{each}'])\n" for each in ("nvidia-smi", "nvcc"))
    project({"a.py": f"import subprocess, web\n{hook}{probes}web.run(Hook())\n"})
    assert plan("python a.py")[1]["commands"][0]["not_examined"] == ["a.py:4"]


def test_a_fence_that_is_left_open_costs_no_later_command(project, plan):
    page = "- One\n  ```sh\n  python a.py\n- Two\n  ```sh\n  python b.py\n  ```\n"
    page += "```sh\npython c.py\n```"
    project({"README.md": page, **dict.fromkeys(["a.py", "b.py", "c.py"], "")})
    assert [*verdicts(plan())] == ["python a.py", "python b.py", "python c.py"]


def test_a_translated_command_is_cited_from_the_english_page(project, plan):
    project({f"docs/{each}/run.md": "`python a.py`" for each in ("ar", "en")} | {"a.py": ""})
    assert [each["found_at"] for each in plan()[1]["commands"]] == ["docs/en/run.md:1"]


def test_the_scripts_at_the_top_stand_in_for_commands(project, plan):
    script = 'if __name__ == "__main__":\n    import tensorrt\n'
    project({"demo.py": script, "setup.py": script, "library.py": ""})
    assert verdicts(plan()) == {"python demo.py": "blocked"}


def test_unknown_imports_are_listed_and_known_ones_installed(project, plan):
    app = "import cv2, yaml, lietorch, open_clip\n"
    project({"app.py": app, "requirements.txt": "opencv-python-headless\nopen_clip_torch\n"})
    found = plan("python app.py")[1]
    assert [each["place"] for each in found["not_examined"]] == ["lietorch"]
    names = {each["name"] for each in found["dependencies"]}
    assert names == {"opencv-python-headless", "open-clip-torch", "pyyaml"}


def test_the_fallback_for_a_package_that_rocm_lacks_is_installed(project, plan):
    app = """
try:
    from flash_attn_interface import flash_attn_func
except ImportError:
    from flash_attn import flash_attn_func
try:
    import lightning
except ImportError:
    import pytorch_lightning
"""
    project({"app.py": app})
    assert [each["name"] for each in plan("python app.py")[1]["dependencies"]] == ["flash-attn"]


@pytest.mark.parametrize(
    ("pythons", "python", "wanted"),
    [(">=3.10", "3.12", "einops==0.8.0"), ("<3.11", "3.10", "einops==0.6.0")],
)
def test_markers_go_by_the_python_that_is_chosen(project, plan, pythons, python, wanted):
    pins = ["einops==0.6.0; python_version < '3.11'", "einops==0.8.0; python_version >= '3.11'"]
    table = f"[project]\nname = 'a'\nrequires-python = '{pythons}'\ndependencies = {pins}\n"
    project({"app.py": "", "pyproject.toml": table})
    install = plan("python app.py")[1]["install"]
    assert install["python"] == python
    assert install["pip"][-1].endswith(wanted)


def test_a_pin_of_torch_for_another_python_does_not_lift_this_one(project, plan):
    pins = "torch==2.6.0; python_version < '3.14'\ntorch>=2.9.0; python_version >= '3.14'\n"
    project({"app.py": "", "requirements.txt": pins})
    assert plan("python app.py")[1]["install"]["pip"][0].endswith(" torch==2.6.0")


@pytest.mark.parametrize(
    ("declared", "is_whole"), [({}, True), ({"requirements.txt": "rich"}, False)]
)
def test_the_readmes_install_is_the_list_where_there_is_no_other(project, plan, declared, is_whole):
    readme = "`pip install click diffusers==0.26.3`, and for plots `pip install seaborn`\n"
    project({"app.py": "import click\n", "README.md": readme, **declared})
    names = {each["name"] for each in plan("python app.py")[1]["dependencies"]} - {"rich"}
    assert names == ({"click", "diffusers"} if is_whole else {"click"})


def test_a_build_that_only_the_readme_has_is_pointed_out(project, plan):
    project({"app.py": "", "README.md": "`pip install flash-attn einops --no-build-isolation`\n"})
    [note] = (each for each in plan("python app.py")[1]["install"]["notes"] if "also" in each)
    assert "`flash-attn`" in note


@pytest.mark.parametrize(
    ("files", "compiles"),
    [
        ({"setup.py": "from torch.utils.cpp_extension import *\nCUDAExtension('a', [])\n"}, True),
        ({"app.py": "def build():\n    from torch.utils import cpp_extension\n"}, True),
        ({"unused.py": "from torch.utils.cpp_extension import load\n"}, False),
    ],
)
def test_a_project_that_compiles_gets_the_compiler(project, plan, files, compiles):
    project({"app.py": "", **files})
    steps = plan("python app.py")[1]["install"]["pip"]
    assert ("rocm-sdk init" in steps) is any("ninja" in each for each in steps) is compiles
    project({"requirements.txt": "torch==2.8.0\n"})
    notes = plan("python app.py")[1]["install"]["notes"]
    assert any("install ROCm 6.4 itself" in each for each in notes) is compiles


@pytest.mark.parametrize("name", ["readme.md", "docs/Installation.md", "setup.sh", "Dockerfile"])
def test_an_install_is_read_wherever_it_is_written(project, plan, name):
    project({"app.py": "import xatlas\n", name: "RUN pip install xatlas==0.0.9\n"})
    assert plan("python app.py")[1]["install"]["pip"][-1].endswith(" xatlas==0.0.9")


def test_no_name_is_taken_from_an_image_that_has_another_index(project, plan):
    image = "ENV PIP_EXTRA_INDEX_URL=https://example.org\nRUN pip install private\n"
    project({"app.py": "import private\n", "Dockerfile": image})
    assert plan("python app.py")[1]["dependencies"] == []
