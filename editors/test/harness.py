"""Where things are, the code that every editor is given, and how to wait for it."""

import os
import time
from pathlib import Path

EDITORS = Path(__file__).resolve().parent.parent
CACHE = EDITORS / ".cache"
CONDA = CACHE / "conda" / "bin"
VENV = CACHE / "venv" / "bin"
SYSTEM = Path("/usr/bin")
PATIENCE_SECONDS = int(os.environ.get("ROCM_LSP_PATIENCE", 60))

# The emoji puts the finding at a different column in each position encoding.
TRAIN = """\
import torch
import tensorrt

label, scaler = "🚀", torch.cuda.amp.GradScaler()
torch.cuda.set_device(0)
"""
FIXED = TRAIN.replace("cuda.amp.GradScaler()", 'amp.GradScaler("cuda")')
BREAKS = "TensorRT runs only on NVIDIA GPUs"
DEPRECATED = "is deprecated since"
HOVER = "Works on ROCm."
CLOSED = "import torch\nmajor = torch.version.cuda.split('.')[0]\n"
IN_CLOSED = "is `None` on ROCm"
SCRIPT = 'import closed\n\nif __name__ == "__main__":\n    print(closed.major)\n'
LENS = "ROCm: blocked at closed.py:2"
PLANNED = "python train.py"
FIX = "torch.amp.GradScaler"
# Each with a word of its message.
PROJECT_FILES = {
    "requirements-dev.txt": ("cupy-cuda12x\n", "CuPy"),
    "Dockerfile.gpu": ("FROM nvidia/cuda:12.4.1-runtime-ubuntu22.04\n", "NVIDIA GPUs"),
    "job.sbatch": ("#!/bin/bash\npip install tensorrt\n", "TensorRT"),
    "compose.yaml": ("services:\n  app:\n    image: app\n    runtime: nvidia\n", "AMD machine"),
    "pyproject.toml": ('[project]\nname = "app"\ndependencies = ["cupy-cuda12x"]\n', "CuPy"),
    "kernel.cu": ("__global__ void stop() { __trap(); }\n", "HIP has no"),
    "setup.cfg": ("[options]\ninstall_requires = tensorrt\n", "TensorRT"),
}


def environment(home, *folders):
    """A user who has no configuration, and only these folders on PATH."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG_", "TMUX", "PYTHON", "VIRTUAL_ENV", "VSCODE_"))
    }
    path = os.pathsep.join(map(str, [*folders, SYSTEM]))
    return inherited | {"HOME": str(home), "PATH": path, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}


def until(condition, describe=lambda: ""):
    """Poll for a true value, and return it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out\n{describe()}"
        time.sleep(0.1)
    return value


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def wait_for_text(path, text):
    def read():
        return path.read_text(encoding="utf-8") if path.exists() else ""

    until(lambda: read() == text, read)
