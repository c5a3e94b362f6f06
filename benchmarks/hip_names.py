"""Writes `knowledge/data/hip-names.json`: what hipify renames, and what HIP then lacks.

    python -m benchmarks.hip_names --llvm LLVM --hip HIP

It reads the installed torch's mappings, HIP's headers and NVIDIA's wheels, and keeps only names.
"""

import json
import re
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from torch.utils.hipify import cuda_to_hip_mappings, hipify_python

from benchmarks.hip_compiler import TORCH_INCLUDE, Compiler
from rocm_lsp.knowledge.catalogue import DATA

CUDA = "12.9"
_WHEELS = [f"nvidia-cuda-{part}-cu12=={CUDA}.*" for part in ("runtime", "nvcc", "cccl")]
_HIP_HEADERS = (
    *("hip/hip_runtime.h", "hip/hip_fp16.h", "hip/hip_complex.h", "hip/hip_cooperative_groups.h"),
    *("hip/hiprtc.h", "hipblas/hipblas.h", "hipsparse/hipsparse.h", "hipsolver/hipsolver.h"),
)
_COMMENT = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_API = re.compile(
    r"\b(?:cuda[A-Z]\w+|cu[A-Z][a-z]\w+|CU[a-z]\w+|CU_[A-Z]\w+|CUDA_ERROR_\w+|CUDART_VERSION"
    r"|(?:__)?nv_(?:bfloat16|half|fp[468])\w*|__grid_constant__|__cluster_dims__|__maxnreg__)\b"
)
_DEVICE_FUNCTION = re.compile(r"\b(__[a-z]\w*[a-z0-9]|atomic[A-Z]\w+|h2?[a-z]{3,6}\d*)\s*\(")
_DEVICE_HEADERS = re.compile(r"intrinsics|functions|cuda_fp16|cuda_bf16|_rt\b")
_OF_COMPILERS = re.compile(r"__(?:builtin|nv|internal|attribute|declspec|has|asm|assert|pragma)")
_WITH_HEADERS = re.compile(r"hip(?:[A-Z]|blas(?!Lt)|sparse(?!Lt)|solver|rtc)")
"""The parts of ROCm whose headers are at hand. Of the others, a renamed name is trusted."""


def words_of(*paths: Path) -> str:
    return "\n".join(_COMMENT.sub(" ", path.read_text(errors="replace")) for path in paths)


def preprocessed(compiler: Compiler, *headers: str) -> subprocess.CompletedProcess:
    with tempfile.NamedTemporaryFile("w", suffix=".hip") as source:
        source.writelines(f"#include <{header}>\n" for header in headers)
        source.flush()
        return compiler.run(Path(source.name), "-E", "-dD", "-P")


def declared(compiler: Compiler, *headers: str) -> set[str]:
    done = preprocessed(compiler, *headers)
    done.check_returncode()
    code = re.sub(r"(?m)^(#define \w+).*", r"\1", _COMMENT.sub(" ", done.stdout))
    return set(re.findall(r"\w+", code))


def toolkit(folder: Path) -> dict[str, Path]:
    install = ["install", "--quiet", "--no-deps", f"--target={folder}", *_WHEELS]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return {
        path.relative_to(include).as_posix(): path
        for include in folder.glob("nvidia/*/include")
        for path in include.rglob("*")
        if path.is_file() and path.suffix not in (".py", ".pyc")
    }


def torch_gpu_headers() -> list[str]:
    found = (*TORCH_INCLUDE.glob("ATen/cuda/*.*"), *TORCH_INCLUDE.glob("c10/cuda/*.*"))
    found += (*TORCH_INCLUDE.glob("ATen/cuda/detail/*.*"), TORCH_INCLUDE / "torch/extension.h")
    found += (*TORCH_INCLUDE.glob("ATen/native/cuda/*Utils.cuh"),)
    return sorted(path.relative_to(TORCH_INCLUDE).as_posix() for path in found)


def gather(compiler: Compiler, cuda: dict[str, Path]) -> dict[str, object]:
    renames = {k: v for each in cuda_to_hip_mappings.CUDA_TO_HIP_MAPPINGS for k, v in each.items()}
    without_bf16 = declared(compiler, *_HIP_HEADERS)
    hip = declared(compiler, *_HIP_HEADERS, "hip/hip_bf16.h")
    own = [path for name, path in cuda.items() if "/" not in name.removeprefix("crt/")]
    names = set(_API.findall(words_of(*own)))
    on_device = [path for path in own if _DEVICE_HEADERS.search(path.stem) and path.suffix == ".h"]
    functions = _DEVICE_FUNCTION.findall(words_of(*on_device))
    names.update(name for name in functions if not _OF_COMPILERS.match(name))
    names.update(name for name, new in renames.items() if _WITH_HEADERS.match(new))
    is_trusted = lambda name: name in renames and not _WITH_HEADERS.match(renames[name])  # noqa: E731
    of_torch = words_of(*compiler.torch_headers.glob("*/hip/*.*h"))
    hip_and_torch = hip.union(re.findall(r"#\s*define (\w+)", of_torch))
    lacking = {n for n in names if renames.get(n, n) not in hip_and_torch and not is_trusted(n)}

    def needs_cuda(header: str) -> bool:
        return "file not found" in preprocessed(compiler, header).stderr

    def has_bf16(header: str) -> bool:
        converted = renames.get(header) or hipify_python.get_hip_file_path(header, True)
        is_renamed = header in renames or "ATen/" in header
        return (
            "__hip_bfloat162" in preprocessed(compiler, converted if is_renamed else header).stdout
        )

    headers = torch_gpu_headers()
    others = ["cuda_bf16.h", "cuda_fp16.h", "cub/cub.cuh", "cublas_v2.h", "cusparse.h"]
    others += ["cooperative_groups.h", "thrust/device_vector.h"]
    with ThreadPoolExecutor() as pool:
        needing = dict(zip(headers, pool.map(needs_cuda, headers), strict=True))
        having = dict(zip(headers + others, pool.map(has_bf16, headers + others), strict=True))
    groups = words_of(*(compiler.hip / "usr/include/hip/amd_detail").glob("*cooperative_groups*"))
    return {
        "versions": {
            "torch": torch.__version__.split("+")[0],
            "hip": compiler.version,
            "cuda": CUDA,
        },
        "renames": dict(sorted(renames.items())),
        "lacking": sorted(filter(str.isidentifier, lacking)),
        "of-bf16": sorted(n for n in names | {*renames} if renames.get(n, n) in hip - without_bf16),
        "of-groups": sorted(set(re.findall(r"\b[a-z]\w+", groups))),
        "cuda-headers": sorted(
            name
            for name in cuda
            if "/" not in name and not (compiler.hip / "usr/include" / name).exists()
        ),
        "torch-headers-needing-cuda": sorted(filter(needing.get, needing)),
        "headers-with-bf16": sorted(filter(having.get, having)),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    Compiler.add_options(parser)
    compiler = Compiler(**vars(parser.parse_args()))
    with tempfile.TemporaryDirectory() as scratch:
        found = gather(compiler, toolkit(Path(scratch)))
    (DATA / "hip-names.json").write_text(json.dumps(found, indent=0) + "\n")


if __name__ == "__main__":
    main()
