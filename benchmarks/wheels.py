"""The real code that is measured: published releases, pinned and unpacked."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASES = {
    "transformers": "5.27.1",
    "diffusers": "0.44.0",
    "timm": "1.0.32",
    "pytorch_lightning": "2.6.6",
    "torchtitan": "0.4.0",
    "sglang": "1.0.1",
    "torchao": "0.18.0",
    "liger-kernel": "0.8.7",
    "accelerate": "1.16.0",
    "ultralytics": "8.4.190",
}

# Outside the checkout, whose `.gitignore` and settings both tools would otherwise honour.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rocm-lsp-corpus"


def unpacked(name: str) -> Path:
    folder = _CACHE / f"{name}-{RELEASES[name]}"
    if not folder.exists():
        options = ["--quiet", "--no-deps", "--no-compile", "--ignore-requires-python"]
        wanted = ["--only-binary=:all:", f"--target={folder}", f"{name}=={RELEASES[name]}"]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, *wanted], check=True)
    return folder


def source_release(name: str, version: str) -> Path:
    """For the tests, which wheels leave out."""
    folder = _CACHE / f"{name}-{version}-source"
    if not folder.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as scratch:
            wanted = [f"--no-binary={name}", f"--dest={scratch}", f"{name}=={version}"]
            download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            subprocess.run([*download, *wanted], check=True)
            [archive] = Path(scratch).iterdir()
            shutil.unpack_archive(archive, scratch, filter="data")
            next(filter(Path.is_dir, Path(scratch).iterdir())).rename(folder)
    return folder
