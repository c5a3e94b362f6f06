"""Which vendor a name is plainly meant for: that of a file, an extra, a stage or a variable."""

import re
from collections.abc import Iterable
from enum import Flag, auto
from functools import lru_cache
from itertools import islice

from rocm_lsp.semantics.domain.guesses import AMD_PRODUCT, NVIDIA_PRODUCT
from rocm_lsp.text.patterns import regex


class Vendor(Flag):
    NONE = 0
    AMD = auto()
    NVIDIA = auto()
    OTHER = auto()

    @property
    def is_foreign(self) -> bool:
        return bool(self) and Vendor.AMD not in self


VENDORED = (
    "3rdparty",
    "third_party",
    "third-party",
    "thirdparty",
    "vendor",
    "vendored",
    "_vendor",
)
"""The folders in which a project keeps its copies of others."""
NVIDIAS_SOURCES = ("cutlass", "cute", "cub", "thrust", "cccl")
"""The libraries that are copied into projects under their own names."""
CUTLASS = "cutlass/*"
"""The catalogue's entry for its headers."""
_MOST_SIBLINGS = 100
_WORDS = {
    Vendor.AMD: regex(
        r"rocm|(?<![a-z])(?:amd(?:gpu|smi)?(?!64)|hip(?:blas|cc|config)?|kfd|migraphx)(?![a-z])|"
        + AMD_PRODUCT.pattern
    ),
    Vendor.NVIDIA: regex(
        r"nvidia|cublas|cudnn|tensorrt|nvshmem|cutlass|cutedsl|"
        r"(?<![a-z])(?:cuda|cu[\d\ufffc]|jetpack"
        r"|(?:nv|nvcc|nvcr|nvml|ngc|trt|trtllm|l4t|nsys|ncu)(?![a-z]))|" + NVIDIA_PRODUCT.pattern
    ),
    Vendor.OTHER: regex(
        r"(?<![a-z])(?:xpu|npu|musa|mlu|hpu|tpu|gcu|ascend|habana|gaudi|neuron|intel|ipex|mthreads"
        r"|cambricon|enflame|hygon|iluvatar|kunlun(?:xin)?|metax)(?![a-z])"
    ),
}
_TRUE_ON_ROCM_TOO = regex(r"torch\.cuda\b|\w*cuda_(?:visible_dev|alloc|launch|device)\w*")
_WORD_BREAK = regex(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?:(?<=[A-Z]{2})|(?<=ROCm))(?=[A-Z][a-z]{2})")


@lru_cache(4096)
def vendor_of(text: str) -> Vendor:
    words = _TRUE_ON_ROCM_TOO.sub(" ", _WORD_BREAK.sub(" ", text).lower())
    found = Vendor.NONE
    for vendor, pattern in _WORDS.items():
        if pattern.search(words):
            found |= vendor
    return found


def is_for_other_system(name: str, platforms: Iterable[str]) -> bool:
    words = set(re.findall(r"[a-z]+", name.lower()))
    if words & {"gpu", "linux", "wsl"}:
        return False
    is_windows = bool(words & {"windows", "win"}) and "windows" not in platforms
    return is_windows or bool(words & {"cpu", "mac", "macos", "osx", "darwin"})


def is_guard(name: str, siblings: Iterable[str] = ()) -> bool:
    """Whether it is for another vendor, or has a twin for AMD as `gpu` has in `rocm`."""
    if vendor := vendor_of(name):
        return vendor.is_foreign
    return has_amd_twin(name, siblings)


def has_amd_twin(name: str, siblings: Iterable[str]) -> bool:
    return Vendor.AMD not in vendor_of(name) and any(
        Vendor.AMD in vendor_of(other) and _stem(other) == _stem(name)
        for other in islice(siblings, _MOST_SIBLINGS)
    )


def _stem(name: str) -> set[str]:
    words = re.findall(r"[a-z]+", _WORD_BREAK.sub(" ", name).lower().replace("yaml", "yml"))
    return {word for word in words if word != "gpu" and not vendor_of(word)}
