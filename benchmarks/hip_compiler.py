"""Hipifies a source as `CUDAExtension` does, and compiles it for an AMD GPU. No GPU is needed.

`docs/accuracy.md` says how to get the compiler and HIP's headers.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from argparse import ArgumentParser
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch.utils import cpp_extension

TORCH_INCLUDE = Path(torch.__file__).with_name("include")
_HIPIFY = """
import sys
from torch.utils.hipify.hipify_python import hipify
root, sources, folders = sys.argv[1], sys.argv[2].split(), sys.argv[3:]
done = hipify(root, output_directory=root, header_include_dirs=folders,
              extra_files=sources, show_progress=False, is_pytorch_extension=bool(sources),
              hipify_extra_files_only=bool(sources))
for source in sources:
    print(done[source].hipified_path or source)
"""
# A build of torch for ROCm writes these, and one for the CPU does not.
_GENERATED = {
    "c10/hip/impl/hip_cmake_macros.h": "",
    "ATen/hip/HIPConfig.h": "#define AT_ROCM_ENABLED() 1\n#define AT_CUDNN_ENABLED() 0",
    "THH/THHAtomics.cuh": "#include <ATen/hip/Atomic.cuh>",
    "THH/THHDeviceUtils.cuh": "#include <ATen/hip/DeviceUtils.cuh>",
    "hipblaslt/hipblaslt.h": "using hipblasLtHandle_t = void*;",
}
_GPU_FOLDERS = ("c10/cuda", "ATen/cuda", "ATen/native/cuda", "torch/headeronly")
_CONVERTED_IN_PLACE = ("ATen/AccumulateType.h", "ATen/Dispatch.h", "ATen/core/PhiloxRNGEngine.h")


def hipified(root: Path, sources: list[Path], folders: list[Path]) -> list[Path] | None:
    """`root` is the project for `CUDAExtension`, and the build folder for `load`.

    It writes beside the sources. None if it does not end, as on some launches.
    """
    words = [sys.executable, "-c", _HIPIFY, root, " ".join(map(str, sources)), *folders]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=True, timeout=60)
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
        return None
    return [*map(Path, done.stdout.splitlines())]


@dataclass(frozen=True)
class Compiler:
    llvm: Path
    hip: Path

    @staticmethod
    def add_options(parser: ArgumentParser) -> None:
        parser.add_argument("--llvm", type=Path, required=True, help="holds bin/clang-N")
        parser.add_argument("--hip", type=Path, required=True, help="holds usr/include/hip")

    @cached_property
    def version(self) -> str:
        header = (self.hip / "usr/include/hip/hip_version.h").read_text()
        return ".".join(re.findall(r"define HIP_VERSION_M\w+ (\d+)", header))

    @cached_property
    def torch_headers(self) -> Path:
        """Those that a ROCm wheel has besides. They are kept beside HIP's."""
        folder = self.hip / f"converted-{torch.__version__}"
        if not (folder / "done").exists():
            for part in _GPU_FOLDERS:
                shutil.copytree(TORCH_INCLUDE / part, folder / part, dirs_exist_ok=True)
            for name in _CONVERTED_IN_PLACE:
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.copy(TORCH_INCLUDE / name, folder / name)
            hipified(folder, [], [])
            for name in _CONVERTED_IN_PLACE:
                for converted in (folder / name).parent.glob(f"hip/{Path(name).name}"):
                    converted.replace(folder / name)
            for name, text in _GENERATED.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(f"#pragma once\n{text}\n")
            (folder / "done").touch()
        return folder

    def run(self, source: Path, *flags: str, gpu: str = "gfx942") -> subprocess.CompletedProcess:
        """The device pass of a kernel source, which checks its host code too."""
        clang = max(self.llvm.glob("bin/clang-[0-9]*"))
        words = [clang, "--driver-mode=g++", "-std=c++20", *cpp_extension.COMMON_HIP_FLAGS]
        system = (
            *(self.hip / "usr/include", self.torch_headers, TORCH_INCLUDE),
            *(TORCH_INCLUDE / "torch/csrc/api/include", sysconfig.get_path("include")),
        )
        words += [f"-isystem{folder}" for folder in system]
        words += ["-DTORCH_EXTENSION_NAME=extension", "-xhip", "-O1", "--cuda-device-only"]
        words += [f"--offload-arch={gpu}", f"--rocm-path={self.hip / 'usr'}", "-includechrono"]
        words += [f"--hip-version={self.version}.0", "--no-gpu-bundle-output"]
        words += [f"--rocm-device-lib-path={self.llvm / 'lib/amdgcn/bitcode'}"]
        words += [*cpp_extension.COMMON_HIPCC_FLAGS, *flags]
        words += [] if "-E" in flags else ["-c", "-o", os.devnull]
        return subprocess.run([*words, source], capture_output=True, text=True, errors="replace")
