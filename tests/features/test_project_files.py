"""What the Markdown fixtures cannot show: notebooks, hovers, limits and files as they are saved."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures import FIXTURES, analyse, settings_for
from rocm_lsp.features.fixing import fix_all
from rocm_lsp.features.hovers.hover import hover
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.syntax.cells import JoinedCells


def found(path, text):
    return [(each.rule.code, text[slice(*each.span)]) for each in analyse(path, text).findings]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["!nvidia-smi"], [("ROC401", "nvidia-smi")]),
        (["%pip install -q {extra} cupy-cuda{major}x"], [("ROC103", "cupy-cuda{major}x")]),
        (["!{sys.executable} -m pip install tensorrt"], [("ROC103", "tensorrt")]),
        (["%conda install -y pytorch-cuda=12.1"], [("ROC103", "pytorch-cuda=12.1")]),
        (["%env HSA_OVERRIDE_GFX_VERSION=10.3.0"], [("ROC654", "HSA_OVERRIDE_GFX_VERSION")]),
        (["%%bash\nwhich nvcc && nvcc a.cu\nncu ./a.out"], [("ROC401", "ncu")]),
        (["import torch", "if torch.cuda.is_available():\n    !nvcc a.cu"], [("ROC401", "nvcc")]),
        (["import torch\nnv = torch.version.cuda", "if nv:\n    %pip install tensorrt"], []),
        (["# rocm: ignore[ROC401]\n!nvidia-smi", "%%writefile a.sh\nnvidia-smi"], []),
    ],
)
def test_magics_are_commands(cells, expected, tmp_path):
    assert found(tmp_path / "a.ipynb", JoinedCells(cells).text) == expected


def test_a_magic_is_fixed_in_its_cell(tmp_path):
    line = "%pip install torch --extra-index-url https://download.pytorch.org/whl/rocm6.4"
    path, text = tmp_path / "a.ipynb", JoinedCells(["x = 1", line]).text
    fixed = fix_all(Workspace(), path, text, settings_for(path), unsafe=True)
    assert fixed.text == JoinedCells(["x = 1", line.replace("extra-", "")]).text


@pytest.mark.parametrize(
    ("name", "text", "part"),
    [
        ("requirements.txt", "Bits¦AndBytes>=0.45", "holds the ROCm libraries"),
        ("requirements.txt", "to¦rch==2.4.0+cu121", "selects a CUDA build"),
        ("requirements-cuda.txt", "tensor¦rt", "Not reported in this file"),
        ("requirements.txt", "numpy  # tensor¦rt", None),
        ("pyproject.toml", 'project.dependencies = ["deep¦speed"]', "builds its ops for ROCm"),
        ("Dockerfile", "FROM rocm/py¦torch:latest", "ROCm build of PyTorch"),
        ("Dockerfile", "FROM a\nRUN pip install \\\n  x¦formers", "default `xformers` wheel"),
        ("run.sh", "export NCCL_DE¦BUG=INFO", "RCCL's log level"),
        ("run.sh", "which nvcc && nv¦cc a.cu", "amdclang++"),
        ("run.sh", "python -c 'import to¦rch'", None),
        ("compose.yaml", "services:\n  a:\n    runtime: a¦md", "AMD's container toolkit"),
        ("train.yaml", "tool: nv¦cc", None),
        ("a.ipynb", "!rocm¦info", "lists AMD GPUs"),
    ],
)
def test_hovers(name, text, part, tmp_path):
    shown = hover(analyse(tmp_path / name, text.replace("¦", "")), text.index("¦"))
    assert part in shown.markdown if part else shown is None


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 40)
)
MERGE_BOMB = f"a: &a {{{', '.join(f'k{n}: 1' for n in range(500))}}}\n" + "".join(
    f"b{n}: {{<<: *a}}\n" for n in range(500)
)


@pytest.mark.parametrize(
    ("name", "text", "code", "part"),
    [
        ("pyproject.toml", "a = 1\nb = ['torch'\n", "ROC001", "not valid TOML"),
        ("pyproject.toml", "torch = " + "[" * 5000 + "]" * 5000, "ROC002", "nested"),
        ("pyproject.toml", "torch" + ".a" * 5000 + " = 1", "ROC002", "nested"),
        ("setup.cfg", "[options]\ninstall_requires =\ntorch\n", "ROC001", "nor indented"),
        ("compose.yaml", "services: *gpu", "ROC001", "no anchor"),
        ("compose.yaml", "services: " + "[" * 500 + "gpu" + "]" * 500, "ROC002", "nested"),
        ("pod.yaml", f"apiVersion: gpu\n{MERGE_BOMB}", "ROC002", "aliases"),
        ("pod.yaml", f"apiVersion: gpu\n{ALIAS_BOMB}", "ROC002", "aliases"),
        ("run.sh", "$(" * 500 + "nvidia-smi" + ")" * 500, "ROC002", "nested"),
        ("run.sh", "nvidia-smi" + " |" * 5000, "ROC002", "pipes"),
        ("run.sh", "a=x\n" + "a=$a$a\n" * 100 + "nvcc $a", "ROC401", "nvcc"),
        ("run.sh", "true &&\n" * 1500 + "nvcc a.cu", "ROC401", "nvcc"),
        ("requirements.txt", "torch" + " " * 1_000_000, "ROC002", "a line is longer"),
        ("Dockerfile", "FROM nvidia/cuda\n" * 30_000, "ROC002", "words"),
    ],
    ids=lambda value: value[:20],
)
def test_malformed_and_outsized_files(name, text, code, part, tmp_path):
    [finding] = analyse(tmp_path / name, text).findings
    assert (finding.rule.code, part in finding.message) == (code, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.sh", "# 😀 \udce9\rfor each do : ${a%%[*} ${b:-x|y}; done\rpip install 😀 tensorrt"),
        ("Dockerfile", "# escape=`\nFROM a\nLABEL a=😀\nRUN pip install `  \r\n\ttensorrt"),
        ("pyproject.toml", 'a = "😀"\nproject.dependencies = ["""\ntensorrt"""]'),
        ("environment.yml", "name: 😀 # \udce9\rdependencies: [pip: ['tensorrt']]"),
        ("setup.cfg", "[a]\nb = 😀\r[options]\rINSTALL_REQUIRES : tensorrt"),
    ],
    ids=["shell", "docker", "toml", "yaml", "ini"],
)
def test_places_survive_odd_text(name, text, tmp_path):
    assert found(tmp_path / name, text) == [("ROC103", "tensorrt")]


def test_each_line_counts_with_old_mac_line_ends(tmp_path):
    assert len(found(tmp_path / "requirements.txt", "a==1+cu121\rb==1+cu121")) == 2


def test_only_files_of_the_project_are_included(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / ".git").mkdir()
    for folder in (tmp_path, project):
        (folder / "cuda.txt").write_text("tensorrt", encoding="utf-16")
    path = project / "requirements.txt"
    assert found(path, "-r ../cuda.txt") == []
    analysis = analyse(path, "-r cuda.txt")
    assert analysis.findings and analysis.is_current
    (project / "cuda.txt").write_text("numpy")
    assert not analysis.is_current


SAMPLES = [
    (name.rpartition("/")[2], text)
    for fixture in FIXTURES
    if fixture.name.startswith(("containers", "dependencies", "scripts"))
    for name, text in fixture.files.items()
    if not name.endswith(".py")
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(SAMPLES), st.data())
def test_half_typed_files_give_findings_in_bounds(tmp_path_factory, sample, data):
    name, text = sample
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    text = text[:start] + data.draw(st.text("\"'$`\\{}[]()<>|&=:#- \n\r", max_size=3)) + text[end:]
    for finding in analyse(tmp_path_factory.getbasetemp() / name, text).findings:
        assert 0 <= finding.span.start <= finding.span.end <= len(text)


def test_python_files_load_no_other_parser(tmp_path):
    (tmp_path / "a.py").write_text("import subprocess\nsubprocess.run('nvidia-smi -L', shell=True)")
    program = (
        "import sys; from pathlib import Path\n"
        "from rocm_lsp.features.config.settings import Settings\n"
        "from rocm_lsp.features.workspace import Workspace\n"
        "path = Path(sys.argv[1], 'a.py')\n"
        "settings = Settings.default(path.parent)\n"
        "assert Workspace().analyse(path, path.read_text(), settings).findings\n"
        "assert not {'tree_sitter', 'yaml'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


def test_an_analysis_follows_its_twin(tmp_path):
    path, twin = tmp_path / "requirements.txt", tmp_path / "requirements-rocm.txt"
    for change in (twin.touch, lambda: twin.write_text("-r requirements.txt"), twin.unlink):
        analysis = analyse(path, "tensorrt")
        assert analysis.is_current
        assert analysis.inputs == {tmp_path, *tmp_path.glob(twin.name)}
        change()
        assert not analysis.is_current
