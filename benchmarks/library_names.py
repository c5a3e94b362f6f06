"""Writes `knowledge/data/cuda-library-names.txt`: what cuBLAS and its like declare.

    python -m benchmarks.library_names

It reads the headers in NVIDIA's wheels, about 1.5 GB of them, and keeps only names.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

from rocm_lsp.knowledge.catalogue import DATA

_WHEELS = (
    "nvidia-cublas-cu12==12.9.1.4",
    "nvidia-cusparse-cu12==12.5.10.65",
    "nvidia-cusolver-cu12==11.7.5.82",
    "nvidia-curand-cu12==10.3.10.19",
    "nvidia-cufft-cu12==11.4.1.4",
)
"""Those of CUDA 12.9."""
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_NAME = re.compile(
    r"\b(?:cu(?:blas|sparse|solver|rand|fft)[A-Z]\w+|CU(?:BLAS|SPARSE|SOLVER|RAND|FFT)_[A-Z]+_\w+)"
)


def names_in(wheel: Path) -> set[str]:
    with ZipFile(wheel) as archive:
        headers = (archive.read(each) for each in archive.namelist() if each.endswith(".h"))
        code = (_COMMENT.sub(" ", each.decode(errors="replace")) for each in headers)
        return {name for each in code for name in _NAME.findall(each)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", f"--dest={folder}", *_WHEELS]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        names = set[str]().union(*map(names_in, Path(folder).glob("*.whl")))
    (DATA / "cuda-library-names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))


if __name__ == "__main__":
    main()
