"""`python -m benchmarks.python_wheels` writes `knowledge/data/plans/wheels.toml`, by asking pip.

It needs pip 25.1 or later.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from packaging.version import Version

from rocm_lsp.knowledge.catalogue import DATA
from rocm_lsp.knowledge.installing import installing

COMPILED = """
    aiohttp av contourpy dm-tree faiss-cpu grpcio grpcio-tools h5py kiwisolver llvmlite lxml
    matplotlib mediapipe numba numpy onnx onnxruntime open3d pandas pillow pyarrow pycocotools
    pyyaml ray regex safetensors scikit-image scikit-learn scipy sentencepiece shapely spacy
    statsmodels tensorflow tiktoken tokenizers torch
"""
"""Those that research code often pins, and that fail or take long to build from source."""
_PLATFORMS = ("manylinux1", "manylinux2010", "manylinux2014", "manylinux_2_27", "manylinux_2_28")
_HEADER = """\
# The first release with a wheel for Linux on x86-64, by Python. torch's builds for ROCm are taken
# to match its others. `python -m benchmarks.python_wheels` writes this from the package index.
"""


def releases(name: str, python: str) -> list[Version]:
    words = [sys.executable, "-m", "pip", "index", "versions", "--json", "--only-binary=:all:"]
    words += [f"--platform={each}_x86_64" for each in (*_PLATFORMS, "manylinux_2_31")]
    words += [f"--python-version={python}", "--ignore-requires-python", name]
    answer = subprocess.run(words, capture_output=True, text=True).stdout
    return sorted(map(Version, json.loads(answer)["versions"])) if answer else []


def row(name: str) -> str:
    """An early release may be pure Python, or a placeholder, and so fit any."""
    pythons = sorted(installing().pythons, key=Version)
    for_any = set(releases(name, "3.99"))
    known = {python: releases(name, python) for python in pythons}
    built = min((each for each in known[pythons[0]] if each not in for_any), default=Version("0"))
    firsts = {key: next((e for e in found if e >= built), None) for key, found in known.items()}
    cells = (f'"{python}" = "{first}"' for python, first in firsts.items() if first)
    return f"{name} = {{ {', '.join(cells)} }}\n"


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        rows = [*pool.map(row, COMPILED.split())]
    (DATA / "plans" / "wheels.toml").write_text("".join([_HEADER, *rows]))
