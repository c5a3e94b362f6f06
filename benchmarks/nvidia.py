"""Do the fixes leave CUDA sources as they were for NVIDIA? This needs nvcc, but no GPU.

    CUDA_HOME=... python -m benchmarks.nvidia FOLDER...

Each source that a fix reaches is compiled before and after, and its code for the GPU is compared.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from difflib import unified_diff
from os import cpu_count, environ
from pathlib import Path

from torch.utils import cpp_extension

from benchmarks.kernels import Case, cases_in

_FLAGS = [
    *cpp_extension.COMMON_NVCC_FLAGS,
    *["--ptx", "-arch=sm_90a", "-std=c++20", "--extended-lambda", "-DTORCH_EXTENSION_NAME=x"],
    "-DNDEBUG",  # An assertion holds its line number.
    "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE",  # A CPU build of torch lacks that header.
    *(f"-isystem={each}" for each in cpp_extension.include_paths()),
    f"-isystem={sysconfig.get_path('include')}",
]
_PATH_HASH = re.compile(r"(?:_GLOBAL__N_|_INTERNAL)\w+")


def reached_by_fixes(scratch: Path, folder: Path) -> Iterator[Case]:
    before, after = (scratch / folder.name / each for each in ("before", "after"))
    for copy in (before, after):
        shutil.copytree(folder, copy)
    fix = [sys.executable, "-m", "rocm_lsp", "check", "--fix", "--unsafe-fixes", "--advice", after]
    subprocess.run(fix, stdout=subprocess.DEVNULL)
    changed = {
        each
        for each in before.rglob("*")
        if each.is_file() and each.read_bytes() != (after / each.relative_to(before)).read_bytes()
    }
    for case in cases_in(before):
        text = case.source.read_text(errors="replace")
        if case.source in changed or any(f'{each.name}"' in text for each in changed):
            yield case


def _ptx(case: Case, copy: Path) -> Path:
    return copy / f"{case.source.relative_to(case.root)}.ptx"


def _compile(case: Case, copy: Path) -> subprocess.CompletedProcess[str]:
    words = [f"{environ['CUDA_HOME']}/bin/nvcc", *_FLAGS, "-o", str(_ptx(case, copy))]
    words += [f"-I./{each.relative_to(case.root)}" for each in case.recipe.nvidia.folders]
    macros = case.recipe.nvidia.macros
    words += [f"-U{name}" if value is None else f"-D{name}={value}" for name, value in macros]
    words += [str(case.source.relative_to(case.root))]
    return subprocess.run(words, cwd=copy, capture_output=True, text=True, errors="replace")


def judge(case: Case) -> tuple[str, list[str]]:
    copies = case.root, case.root.with_name("after")
    for copy in copies:
        if (done := _compile(case, copy)).returncode:
            return f"fails {copy.name}", _errors(done)
    before, after = (_PATH_HASH.sub("", _ptx(case, e).read_text()).splitlines() for e in copies)
    changes = [*unified_diff(before, after, n=0, lineterm="")]
    return "differs" if changes else "same", changes[2:14]


def _errors(done: subprocess.CompletedProcess[str]) -> list[str]:
    return [line for line in done.stderr.splitlines() if "error" in line.lower()][:2]


def main() -> None:
    tally = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cpu_count()) as pool:
        cases = [
            e for folder in sys.argv[1:] for e in reached_by_fixes(Path(scratch), Path(folder))
        ]
        for case, (outcome, lines) in zip(cases, pool.map(judge, cases), strict=True):
            tally[outcome] += 1
            title = f"{outcome}: {case.root.parent.name}/{case.source.relative_to(case.root)}"
            print(title, *(f"    {each[-200:]}" for each in lines), sep="\n", flush=True)
    print(dict(tally))
    sys.exit(bool(tally["fails after"] or tally["differs"] or not tally["same"]))


if __name__ == "__main__":
    main()
