"""What a plan installs, and from where."""

import shlex

import pytest

from rocm_lsp.knowledge.releases import alternatives_of

EXTENSION = "from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension('{}', [{}])\n"
PLAIN = "pip install -c rocm-pins.txt "
LOCAL = "pip install --no-deps --no-build-isolation "
TOOLS = PLAIN + "ninja packaging psutil setuptools wheel"


@pytest.fixture
def steps(project, plan):
    """Those after torch is pinned."""

    def run(files, *commands):
        project(files)
        found = plan(*commands)[1]["install"]["pip"]
        return found[next(i for i, each in enumerate(found) if each.startswith("pip list")) + 1 :]

    return run


def either_way(address):
    return f"{PLAIN}{shlex.quote(address)} || {PLAIN}--no-build-isolation {shlex.quote(address)}"


@pytest.mark.parametrize(
    ("constraint", "specifiers"),
    [
        ("^1.2.3", [">=1.2.3,<2"]),
        ("^0.2.3", [">=0.2.3,<0.3"]),
        ("^0.0.3", [">=0.0.3,<0.0.4"]),
        ("^0.0", [">=0.0,<0.1"]),
        ("~1.2.3", [">=1.2.3,<1.3"]),
        ("~1", [">=1,<2"]),
        ("1.2.*", ["==1.2.*"]),
        ("*", [""]),
        (">= 1.2, < 1.5", [">=1.2,<1.5"]),
        ("2.0.0rc1 || 2.1+cu118", ["==2.0.0rc1", "==2.1"]),
    ],
)
def test_poetrys_constraints(constraint, specifiers):
    assert alternatives_of(constraint) == specifiers


def test_poetrys_table_gives_its_names_and_none_of_its_values(steps, plan):
    table = """\
[tool.poetry.dependencies]
python = ">=3.10,<3.12"
torch = { version = "^2.4", source = "pytorch" }
uvicorn = { version = "~0.30.1", extras = ["standard"] }
ours = { git = "git@example.org:a/ours.git", branch = "main" }
spare = { version = "*", optional = true }
pywin32 = { version = "1.0", platform = "win32" }
rich = [{ version = "12", python = "<3.11" }, { version = "13", python = "^3.11" }]
"""
    assert steps({"pyproject.toml": table}) == [
        TOOLS,
        either_way("git+ssh://git@example.org/a/ours.git@main"),
        PLAIN + "rich==13 'uvicorn[standard]<0.31,>=0.30.1'",
    ]
    assert plan()[1]["install"]["python"] == "3.11"


def test_no_index_is_asked_for_a_name_that_uv_finds_elsewhere(steps, plan):
    root = """\
[project]
name = "app"
dependencies = ["app[plots]", "core", "gone", "tqdm", "fast"]
optional-dependencies = { plots = ["matplotlib"], docs = ["sphinx"] }
[tool.uv]
workspace.members = ["packages/*"]
index = [{ name = "cuda", url = "https://example.org/whl/cu128" }]
[tool.uv.sources]
core = { workspace = true }
gone = { path = "../gone" }
side = { path = "side" }
fast = { index = "cuda" }
tqdm = { git = "https://example.org/a/tqdm", tag = "v1", marker = "sys_platform == 'darwin'" }
"""
    files = {
        "pyproject.toml": root,
        "packages/a/pyproject.toml": '[project]\nname = "core"\ndependencies = ["rich", "side"]\n',
        "side/pyproject.toml": '[project]\nname = "side"\ndependencies = ["core", "tensorrt"]\n',
    }
    assert steps(files) == [
        PLAIN + "matplotlib rich tqdm",
        "pip install --no-deps ./packages/a",
        "pip install --no-deps ./side",
    ]
    assert any("leaves out `gone`" in each for each in plan()[1]["install"]["notes"])


def test_a_constraint_narrows_a_requirement_and_adds_none(steps):
    files = {
        "requirements.txt": "-c pins.txt\nrich>1\nrich[jupyter]\n",
        "pins.txt": "rich<14\nb==1",
    }
    assert steps(files) == [PLAIN + "'rich[jupyter]<14,>1'"]


def test_setup_pys_other_text_files_are_no_requirements(steps):
    setup = "open('LICENSE.txt')\nopen('deps/base.txt')\n"
    files = {"setup.py": setup, "LICENSE.txt": "Preamble\n", "deps/base.txt": "rich\n"}
    assert steps(files)[0] == PLAIN + "rich"


def test_a_frozen_list_loses_its_authors_paths(steps, plan):
    lines = "numpy @ file:///build/numpy_1/work\nours @ file:///build/ours\n"
    assert steps({"requirements.txt": lines}) == [PLAIN + "numpy"]
    assert any("leaves out `ours`" in each for each in plan()[1]["install"]["notes"])


def test_the_projects_indexes_are_kept_but_not_those_of_torch(steps):
    lines = [
        "-f https://example.org/wheels.html",
        "--extra-index-url https://download.pytorch.org/whl/cu121",
        "-i https://download.pytorch.org/whl/cpu",
        "ours",
    ]
    assert steps({"requirements.txt": "\n".join(lines)}) == [
        PLAIN + "--find-links https://example.org/wheels.html ours"
    ]


def test_the_secret_of_an_index_stays_out(steps, plan):
    [step] = steps({"requirements.txt": "-i https://me:hunter2@example.org/simple\nours\n"})
    assert "hunter2" not in step
    assert "needs its secret" in plan()[1]["install"]["notes"][0]


@pytest.mark.parametrize(
    "address",
    [
        "git+https://example.org/a/CLIP.git@v1",
        "git+https://example.org/a/taming.git@v1#egg=taming",
        "git+https://example.org/a/flash-attention.git#subdirectory=csrc/rotary",
        "https://example.org/a/ours/archive/main.zip",
    ],
)
@pytest.mark.parametrize("option", ["", "-e "])
def test_a_requirement_that_is_only_an_address(steps, option, address):
    assert steps({"requirements.txt": f"{option}{address}\n-e .\n"}) == [TOOLS, either_way(address)]


def test_a_repository_is_known_by_what_it_builds(steps, plan):
    flash, theirs = (
        f"git+https://example.org/a/{e}.git" for e in ("flash-attention", "nvdiffrast")
    )
    found = steps({"requirements.txt": f"{flash}\n{theirs}\n"})
    assert found == [TOOLS, f"GPU_ARCHS=gfx942 {PLAIN}--no-build-isolation {flash}"]
    assert [each["name"] for each in plan()[1]["dependencies"]] == ["nvdiffrast", "flash-attn"]


def test_a_wheel_chooses_the_python(steps, plan):
    wheel = "./wheels/ours-1.0-cp310-cp310-linux_x86_64.whl"
    assert steps({"requirements.txt": wheel}) == [PLAIN + wheel]
    assert plan()[1]["install"]["python"] == "3.10"


def test_condas_pip_section_is_read_as_pip_would(steps):
    environment = "dependencies:\n- pip:\n  - -r more.txt\n  - submodules/knn\n  - -e ours\n"
    setup = "from setuptools import setup\nsetup(install_requires=['tqdm'])\n"
    found = steps({"environment.yml": environment, "more.txt": "rich", "ours/setup.py": setup})
    assert found[0] == PLAIN + "rich tqdm ninja"
    assert found[-2:] == [LOCAL + "./submodules/knn", LOCAL + "./ours"]


@pytest.mark.parametrize(("own", "name"), [({}, "rich"), ({"requirements.txt": "tqdm"}, "tqdm")])
def test_the_list_that_the_readme_names_stands_in(steps, own, name):
    files = {"README.md": "`pip install -r env/base.txt`", "env/base.txt": "rich", **own}
    assert steps(files) == [PLAIN + name]


def test_an_extension_that_is_imported_is_built(steps):
    scripts = {f"{name} ops/setup.py": EXTENSION.format(name, "") for name in ("used", "spare")}
    found = steps({"app.py": "import used\n", **scripts}, "python app.py")
    assert found[-2:] == [PLAIN + "setuptools wheel", LOCAL + "'./used ops'"]


def test_a_package_that_wraps_an_extension_is_built_too(steps):
    files = {"ext/setup.py": EXTENSION.format("k", ""), "ext/raster/__init__.py": "import k\n"}
    files["app.py"] = "def draw():\n    import raster\n"
    assert steps(files, "python app.py")[-1] == LOCAL + "./ext"


def test_a_build_that_would_fail_is_left_out_and_named_in_full(steps, plan):
    folder = "a_long_name/" * 8 + "ops"
    files = {f"{folder}/setup.py": EXTENSION.format("ops", "'k.cu'"), "app.py": "import ops\n"}
    files[f"{folder}/k.cu"] = "#include <mma.h>\n"
    assert steps(files, "python app.py") == [PLAIN + "ninja"]
    [note] = plan("python app.py")[1]["install"]["notes"]
    assert f"./{folder}` is left out" in note
    assert f"{folder}/k.cu:1" in note


def test_neither_of_two_copies_of_an_extension_is_chosen(steps):
    files = {f"{each}/setup.py": EXTENSION.format("ops", "") for each in "ab"}
    assert steps({"app.py": "import ops\n", **files}, "python app.py") == [PLAIN + "ninja"]


@pytest.mark.parametrize(
    ("lines", "codec"),
    [
        ("torch==2.8.0\ntorchcodec", "'torchcodec==0.7.*'"),
        ("torchcodec<1", "'torchcodec<1'"),
        ("torchcodec==0.2", "'torchcodec>=0.12'"),
    ],
)
def test_torchcodec_goes_with_torch(steps, lines, codec):
    [step] = steps({"requirements.txt": lines})
    assert step.startswith(f"{PLAIN}{codec} --index-url")


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"README.md": "pip install torch==2.4.1 -i https://example.org"}, "have torch 2.4,"),
        ({"README.md": "pip install torch==2.14.0"}, ""),
        (
            {"requirements.txt": "torch==2.2.1\ntorch==2.4.1; sys_platform == 'darwin'\n"},
            "fits `torch==2.2.1`",
        ),
    ],
)
def test_another_torch_than_the_projects_is_pointed_out(project, plan, files, told):
    project(files)
    notes = plan()[1]["install"]["notes"]
    assert [told in each for each in notes] == [True] * bool(told)


def test_a_workspace_that_is_no_project_stands_for_its_members(steps):
    files = {
        f"in/{name}/pyproject.toml": f'[project]\nname = "{name}"\ndependencies = ["{needed}"]\n'
        for name, needed in (("a", "rich"), ("b", "tqdm"))
    }
    files["pyproject.toml"] = '[tool.uv.workspace]\nmembers = ["in/*"]\nexclude = ["in/b"]\n'
    assert steps(files) == [PLAIN + "rich", "pip install --no-deps ./in/a"]


def test_a_folder_that_the_readme_installs_is_installed_if_it_is_imported(steps):
    files = {
        "README.md": "pip install -e third/viewer\npip install third/spare\n",
        "third/viewer/pyproject.toml": '[project]\nname = "viewer"\ndependencies = ["rich"]\n',
        "third/viewer/src/view/__init__.py": "",
        "third/spare/setup.py": "",
        "app.py": "import view\n",
    }
    assert steps(files, "python app.py") == [PLAIN + "rich", "pip install --no-deps ./third/viewer"]


@pytest.mark.parametrize(("page", "names"), [("conda env create", "rich tqdm"), ("", "rich")])
def test_an_environment_counts_beside_other_lists_if_the_readme_creates_it(steps, page, names):
    files = {"environment.yml": "dependencies:\n- pip:\n  - tqdm\n", "requirements.txt": "rich"}
    assert steps(files | {"README.md": page}) == [PLAIN + names]


@pytest.mark.parametrize(("torch", "sympy"), [("", "'sympy>=1.13.3'"), ("==2.4.1", "sympy==1.12")])
def test_a_frozen_pin_gives_way_to_what_torch_requires(steps, torch, sympy):
    assert steps({"requirements.txt": f"torch{torch}\nsympy==1.12\n"}) == [PLAIN + sympy]


def test_a_path_that_no_system_takes_is_left_out(steps):
    assert steps({"requirements.txt": f"./{'a' * 300}\nrich\n"}) == [PLAIN + "rich"]


def test_a_package_is_not_taken_for_one_whose_name_it_starts_with(project, plan):
    lines = "pillow-heif\nopencv-contrib-python-headless\n"
    project({"requirements.txt": lines, "app.py": "import pillow_heif, PIL, cv2\n"})
    found = plan("python app.py")[1]
    assert found["not_examined"] == []
    assert found["install"]["pip"][-1].endswith("headless pillow-heif pillow")
