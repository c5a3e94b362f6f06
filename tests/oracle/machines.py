"""Runs a generated program against stand-ins for a ROCm machine and an NVIDIA one."""

import io
import os
import runpy
import sys
from contextlib import contextmanager, redirect_stdout
from unittest import mock

_TORCH = """\
from . import cuda, version

int64 = float64 = float32 = bfloat16 = object()

def device(name):
    if name not in ("cpu", "cuda"):
        raise RuntimeError(f"PyTorch is not linked with support for {name} devices")
    return name

def zeros(size, device="cpu"):
    return [globals()["device"](device)] * size
"""
_SHARED = {
    "torch/__init__.py": _TORCH,
    "torch/cuda.py": "def is_available():\n    return True\n",
    "torch/utils/__init__.py": "",
}
ROCM = {
    **_SHARED,
    "torch/version.py": 'cuda = None\nhip = "6.4.43482-0f2d60242"\n',
    "torch/utils/cpp_extension.py": 'CUDA_HOME = None\nROCM_HOME = "/opt/rocm"\n',
    # It hides any that the host has.
    "tensorrt.py": "raise ModuleNotFoundError(\"No module named 'tensorrt'\")\n",
}
NVIDIA = {
    **_SHARED,
    "torch/version.py": 'cuda = "12.8"\nhip = None\n',
    "torch/utils/cpp_extension.py": 'CUDA_HOME = "/usr/local/cuda"\nROCM_HOME = None\n',
    "tensorrt.py": "",
    "bin/nvidia-smi": "#!/bin/sh\necho GPU 0\n",
}


class Machine:
    def __init__(self, folder, files):
        self._folder = folder
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
            if name.startswith("bin/"):
                (folder / name).chmod(0o755)

    def run(self, project):
        """What `main.py` dies of, or "" if it ends well."""
        with (
            _importing_from(project, self._folder),
            mock.patch.dict(os.environ, PATH=str(self._folder / "bin")),
            redirect_stdout(io.StringIO()),
        ):
            try:
                runpy.run_path(str(project / "main.py"), run_name="__main__")
            except SystemExit as stop:
                return repr(stop) if stop.code else ""
            except Exception as error:
                return repr(error)
        return ""


@contextmanager
def _importing_from(*folders):
    """Their modules load afresh and leave no trace, even where the real torch is loaded."""
    tops = {path.stem for folder in folders for path in folder.iterdir()}

    def unload():
        names = [name for name in sys.modules if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in names}

    hidden = unload()
    try:
        with (
            mock.patch.object(sys, "path", [*map(str, folders), *sys.path]),
            mock.patch.object(sys, "dont_write_bytecode", True),
            mock.patch.dict(sys.path_importer_cache),
        ):
            yield
    finally:
        unload()
        sys.modules.update(hidden)
