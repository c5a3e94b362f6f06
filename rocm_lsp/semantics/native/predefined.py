"""The macros that a source starts with: the compiler's, torch's, and those of the build."""

from functools import lru_cache

from rocm_lsp.knowledge.entries import Gpu
from rocm_lsp.knowledge.hip_names import hip_names
from rocm_lsp.semantics.domain.builds import Recipe, Route
from rocm_lsp.semantics.native.macros import Macro, read_macro
from rocm_lsp.text.patterns import regex

OF_ONE_GPU = regex(r"__(?:gfx\w+|GFX\d+)__|__AMDGCN_WAVEFRONT_SIZE(?:__)?")
ONLY_NVIDIA_DEFINES = frozenset(
    ["__CUDA_ARCH__", "CUDA_VERSION", "TORCH_HIP_VERSION", "CUDART_VERSION", "__CUDACC_VER_MAJOR__"]
)
"""hipify turns the second into the third, which no extension is given."""
RETIRED = frozenset(["__HIP_PLATFORM_HCC__", "__HCC__"])
HALF_SWITCHES = ("NO_HALF_OPERATORS__", "NO_HALF_CONVERSIONS__")

_EVERYWHERE = (
    *("__cplusplus 202002L", "__linux__ 1", "__unix__ 1", "__GNUC__ 12", "__x86_64__ 1"),
    *("_Pragma(x)", "__align__(x)", "__has_builtin(x) 1", "__has_cpp_attribute(x) 1"),
)
_OF_TORCH = (
    *("C10_HOST_DEVICE __host__ __device__", "C10_DEVICE __device__", "C10_HOST __host__"),
    *("C10_ALWAYS_INLINE inline", "C10_LAUNCH_BOUNDS_1(x)", "C10_LAUNCH_BOUNDS_2(x, y)"),
    *("TORCH_EXTENSION_NAME extension", "AT_CUDA_ENABLED() 1"),
)
_NVIDIA = ("CUDA_VERSION 12080", "CUDART_VERSION 12080")
_NVCC = (
    *("__CUDACC__ 1", "__NVCC__ 1", "__CUDA_ARCH__ 900"),
    *("__CUDACC_VER_MAJOR__ 12", "__CUDACC_VER_MINOR__ 8"),
)
_HIPCC = ("__HIPCC__ 1", "__HIP__ 1", "__HIP_DEVICE_COMPILE__ 1", "__AMDGCN__ 1", "__clang__ 1")


@lru_cache(256)
def starting_macros(recipe: Recipe, is_amd: bool, is_kernel_source: bool) -> dict[str, Macro]:
    versions, is_torch = hip_names().versions, recipe.route is not Route.RAW
    lines = [*_EVERYWHERE]
    if is_torch:
        major, minor, _ = versions["torch"].split(".")
        lines += [*_OF_TORCH, f"TORCH_VERSION_MAJOR {major}", f"TORCH_VERSION_MINOR {minor}"]
    if is_amd:
        major, minor = versions["hip"].split(".")
        lines += [f"HIP_VERSION_MAJOR {major}", f"HIP_VERSION_MINOR {minor}"]
        lines += [f"HIP_VERSION {major}{int(minor):02}00000", "__HIP_PLATFORM_AMD__ 1"]
        lines += ["USE_ROCM 1", "HIPBLAS_V2 1", "AT_ROCM_ENABLED() 1"] * is_torch
        lines += ["WITH_HIP 1"] * (recipe.route in (Route.LOAD, Route.INLINE))
        lines += ["__HIPCC_RTC__ 1"] * (not is_torch)
    else:
        lines += [*_NVIDIA, *["__CUDACC_RTC__ 1"] * (not is_torch)]
    if is_kernel_source:
        lines += _HIPCC if is_amd else _NVCC
        lines += [f"__{'HIP' if is_amd else 'CUDA'}_{name} 1" for name in HALF_SWITCHES] * is_torch
    macros = {macro.name: macro for macro in map(read_macro, lines) if macro}
    for name, value in (recipe.amd if is_amd else recipe.nvidia).macros:
        macros.pop(name, None)
        if value is not None and (macro := read_macro(f"{name} {value}")):
            macros[macro.name] = macro
    return macros


def on_gpu(name: str, gpu: Gpu) -> int | None:
    """The value of a macro that tells GPUs apart."""
    if "WAVEFRONT" in name:
        return gpu.warp_size
    return 1 if name in (f"__{gpu.name}__", f"__{gpu.name[:-2].upper()}__") else None
