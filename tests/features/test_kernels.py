"""CUDA C++ beyond single findings: hovers, dimming, comments, other files and bad input."""

import random

import pytest

from fixtures import FIXTURES, analyse, settings_for
from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.fixing import suppress_all
from rocm_lsp.features.hovers.hover import hover
from rocm_lsp.features.target_view import closed_branches
from rocm_lsp.features.workspace import Workspace

PAUSE = "__global__ void pause() { __nanosleep(1); }\n"
KERNELS = [each for each in FIXTURES if each.main.endswith(".cu")]


@pytest.fixture
def write(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)

    def write_file(name, text):
        path = tmp_path / "project" / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


def codes(analysis):
    return [finding.rule.code for finding in analysis.findings]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("cudaMalloc(", "`hipMalloc`. torch's hipify renames it"),
        ("cuda_fp16", "`hip/hip_fp16.h`"),
        ("__syncthreads", "under the same name"),
        ("cudaFree", None),
        ("wait", None),
    ],
)
def test_hover(write, word, expected):
    text = "#include <cuda_fp16.h>\nvoid wait() { cudaMalloc(0, 0); __syncthreads(); } // cudaFree"
    found = hover(analyse(write("a.cu", text)), text.index(word))
    assert expected in found.markdown if expected else found is None


def test_only_arms_for_nvidia_are_dimmed(write):
    text = "#ifdef __NVCC__\nint a;\n#else\nint b;\n#endif\n#if 0\nint c;\n#endif\n"
    assert [text[slice(*span)] for span in closed_branches(analyse(write("a.cu", text)))] == [
        "int a;"
    ]


def test_comments_silence_and_are_written(write):
    text = "#define PAUSE \\\n  __nanosleep(1)\n__global__ void a() { PAUSE; }\n"
    path = write("a.cu", text)
    quiet = suppress_all(Workspace(), path, text, settings_for(path)).text
    assert quiet == f"// rocm: ignore[ROC823]\n{text}"
    assert codes(analyse(path, quiet)) == []
    assert codes(analyse(path, "int a; // rocm: ignore[ROC823]\n")) == ["ROC004"]


def test_a_source_follows_its_header_and_a_header_its_source(write):
    source, header = write("a.cu", f'#include "a.h"\n{PAUSE}'), write("a.h", "#include <mma.h>\n")
    workspace = Workspace()
    assert codes(analyse(source, workspace=workspace)) == ["ROC823"]
    assert codes(analyse(header, "#define __nanosleep(x)\n", workspace)) == []
    assert source in workspace.stale()
    assert codes(analyse(source, workspace=workspace)) == []
    assert codes(analyse(header, workspace=workspace)) == ["ROC822"]
    analyse(source, PAUSE, workspace)
    assert codes(analyse(header, workspace=workspace)) == []


def test_nothing_outside_the_project_is_read(write, tmp_path):
    (tmp_path / "secret.h").write_text("#define PAUSE __nanosleep(1)\n")
    (tmp_path / "project/link.h").symlink_to(tmp_path / "secret.h")
    names = ("../secret.h", "link.h", tmp_path / "secret.h")
    text = "".join(f'#include "{name}"\n' for name in names) + "__global__ void a() { PAUSE; }"
    workspace = Workspace(Cache("test"))
    assert codes(analyse(write("a.cu", text), workspace=workspace)) == []
    read = {each.path for each in workspace.cache.inputs.table}
    assert str(tmp_path / "project/a.cu") in read
    assert str(tmp_path / "secret.h") not in read


@pytest.mark.parametrize(
    ("text", "code", "reason"),
    [
        ('#include "a.cu"\n#include "a.cu"\n', "ROC002", "includes go on"),
        (
            "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(40)) + "M0;",
            "ROC002",
            "Macros",
        ),
        ("#define F(x) x\n" + "F(" * 500 + ")" * 500 + ";", "ROC002", "Macros"),
        ("void open() {\n", "ROC001", "never closes"),
    ],
    ids=["cycle", "doubling", "nesting", "brace"],
)
def test_a_limit_is_named_and_the_rest_is_checked(write, text, code, reason):
    found = {each.rule.code: each for each in analyse(write("a.cu", PAUSE + text)).findings}
    assert found.keys() == {"ROC823", code}
    assert reason in found[code].message


def test_a_huge_file_is_refused(write):
    assert codes(analyse(write("a.cu", PAUSE * 50_000))) == ["ROC002"]


def test_a_header_in_another_encoding_still_counts(write):
    write("a.h", b"\xef\xbb\xbf#define __nanosleep(x) // caf\xe9\r\n")
    assert codes(analyse(write("a.cu", f'#include "a.h"\n{PAUSE}'))) == []


@pytest.mark.parametrize("fixture", KERNELS, ids=lambda fixture: fixture.name)
def test_half_typed_code_never_raises_and_comments_change_nothing(fixture, tmp_path):
    fixture.write(tmp_path)
    path, text = tmp_path / fixture.main, fixture.files[fixture.main]
    chance, workspace = random.Random(fixture.name), Workspace()
    for _ in range(40):
        start = chance.randrange(len(text))
        analyse(path, text[:start] + text[start + chance.choice([1, 3, 30, 3000]) :], workspace)
    commented = text.replace(";\n", '; /* } __trap(); " */\n').replace("{\n", "{ // {\n")
    assert codes(analyse(path, commented, workspace)) == codes(analyse(path))


@pytest.mark.parametrize(
    ("gpu", "expected"), [("gfx950", ["ROC827"]), ("gfx1250", ["ROC827"]), ("gfx1201", [])]
)
def test_a_texture_is_reported_where_the_gpu_has_none(write, gpu, expected):
    write("rocm-lsp.toml", f'gpus = ["{gpu}"]\n')
    text = "__global__ void look(cudaTextureObject_t t, float* x) { *x = tex2D<float>(t, 0, 0); }\n"
    assert codes(analyse(write("a.cu", text))) == expected
