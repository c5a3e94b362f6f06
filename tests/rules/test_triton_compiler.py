"""Holds the compile-time Triton rules against Triton, which compiles for AMD without a GPU."""

import runpy
from pathlib import Path

import pytest

from fixtures import analyse
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.topics import NVIDIA_OPTIONS

triton = pytest.importorskip("triton", reason="Triton has wheels for Linux only")

KERNEL = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice

@triton.jit
def kernel(pointer):
    at = pointer + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(at)
    tl.store(at, {expression})

def launch(x):
    kernel[(1,)](x{options})
"""
ASSEMBLY = 'tl.inline_asm_elementwise("{}", "={c},{c}", [x], tl.float32, True, 1)'
CASES = [
    ("gfx942", ASSEMBLY.format("mov.b32 $0, $1;", c="r"), {}),
    ("gfx942", ASSEMBLY.format("v_mov_b32 $0, $1", c="v"), {}),
    ("gfx942", "cuda_libdevice.exp(x)", {}),
    ("gfx942", "libdevice.exp(x)", {}),
    ("gfx942", "libdevice.div_rn(x, x)", {}),
    ("gfx942", "libdevice.nearbyint(x)", {}),
    ("gfx942", "x.to(tl.float8e4b15).to(tl.float32)", {}),
    ("gfx1030", "x", {}),
    ("gfx942", "x + tl.extra.cuda.smid()", {}),
    ("gfx942", 'tl.dot(x, x, input_precision="tf32x3")', {}),
    ("gfx90a", "tl.dot(x, x, allow_tf32=True)", {}),
    *(
        (gpu, 'tl.dot(x, x, input_precision="tf32")', {})
        for gpu in ("gfx90a", "gfx942", "gfx950", "gfx1201", "gfx1250")
    ),
    *((gpu, "x", {"num_ctas": 2}) for gpu in ("gfx942", "gfx1201", "gfx1250")),
]


def target(name):
    return triton.backends.compiler.GPUTarget("hip", name, catalogue().gpus[name].warp_size)


@pytest.mark.parametrize(("gpu", "expression", "options"), CASES)
def test_we_report_what_does_not_compile(gpu, expression, options, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "rocm-lsp.toml").write_text(f'gpus = ["{gpu}"]')
    # torch's wheel chooses the Triton that is installed, and releases differ in their targets.
    (tmp_path / "requirements.txt").write_text(f"triton=={triton.__version__}")
    path = tmp_path / "kernels.py"
    keywords = "".join(f", {name}={value}" for name, value in options.items())
    path.write_text(KERNEL.format(expression=expression, options=keywords))
    source = triton.compiler.ASTSource(runpy.run_path(str(path))["kernel"], {"pointer": "*fp32"})
    try:
        triton.compile(source, target(gpu), options)
    except (triton.CompilationError, RuntimeError, ValueError):
        compiles = False
    else:
        compiles = True
    assert compiles != bool(analyse(path).findings)


@pytest.mark.parametrize("option", NVIDIA_OPTIONS)
def test_the_amd_backend_lacks_nvidias_options(option):
    amd = triton.compiler.make_backend(target("gfx942")).parse_options({})
    assert hasattr(amd, "num_warps")
    assert not hasattr(amd, option)


@pytest.mark.parametrize(("gpu", "stages"), [("gfx942", 3), ("gfx950", 2), ("gfx1100", 4)])
def test_our_estimate_of_shared_memory_is_close_and_not_above(gpu, stages, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    oracle = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "shared_memory.py"))
    case = (oracle["masked"], {"M": 64, "N": 64, "K": 32}, stages, "fp16")
    assert 0.4 < oracle["estimate"](*case) / oracle["compiled"](*case, gpu) <= 1
