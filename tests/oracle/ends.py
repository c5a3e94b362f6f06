"""Where a program starts and ends: the machine's values, and what cannot bear them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cargo:
    name: str
    harmful: str
    """An expression that each sink bears on NVIDIA, and none on ROCm."""
    harmless: tuple[str, ...]
    """The first is a literal."""
    sinks: tuple[str, ...]
    careful_sink: str
    """It bears the harmful value too."""


@dataclass(frozen=True)
class Operation:
    name: str
    statements: str
    errors: tuple[str, ...]
    """The classes that catch what it raises on ROCm."""


IMPORTS = {
    "os.": "import os",
    "subprocess.": "import subprocess",
    "CUDA_HOME": "from torch.utils.cpp_extension import CUDA_HOME",
    "ROCM_HOME": "from torch.utils.cpp_extension import ROCM_HOME",
}
"""What a file needs if it holds that text."""

CARGOES = [
    Cargo(
        "version",
        "$torch.version.cuda",
        ('"12.4"', "$torch.version.hip or $torch.version.cuda", '$torch.version.cuda or "0.0"'),
        ('print($value.split("."))', "print(int($value[0]))", 'print("v" + $value)'),
        'if $value is not None:\n    print($value.split("."))',
    ),
    Cargo(
        "toolkit",
        "CUDA_HOME",
        ('"vendored"', "ROCM_HOME or CUDA_HOME"),
        ('print(os.path.join($value, "include"))', 'print($value + "/include")'),
        'print(os.path.join($value or ROCM_HOME, "include"))',
    ),
    Cargo(
        "device name",
        '"hip" if $torch.version.hip else "cuda"',
        ('"cuda"', '"cuda" if $torch.cuda.is_available() else "cpu"'),
        ("print($torch.device($value))", "print($torch.zeros(1, device=$value))"),
        'print($torch.device("cuda" if $value == "hip" else $value))',
    ),
]

OPERATIONS = [
    Operation("tensorrt", "import tensorrt", ("ImportError", "ModuleNotFoundError", "Exception")),
    Operation(
        "nvidia-smi",
        'print(subprocess.check_output(["nvidia-smi"]))',
        ("FileNotFoundError", "OSError", "Exception"),
    ),
    Operation("split", 'print($torch.version.cuda.split("."))', ("AttributeError", "Exception")),
]

UNRELATED_ERRORS = ("KeyError", "ValueError")

TRUE_ON_NVIDIA = ("$torch.version.hip is None", "not $torch.version.hip")
TRUE_ON_ROCM = (
    "$torch.version.hip is not None",
    "bool($torch.version.hip)",
    "$torch.version.hip",
    'getattr($torch.version, "hip", None) is not None',
)
TRUE_ON_BOTH = ("$torch.cuda.is_available()", "True")
