"""`python -m benchmarks.fixing` runs published packages' own tests before and after `check --fix`.

Unlike the other benchmarks, this runs what it downloads. It prints each patch, and a table.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from benchmarks.client import program
from benchmarks.wheels import source_release


class Package(NamedTuple):
    name: str
    version: str
    tests: tuple[str, ...] = ("tests",)
    """Arguments for pytest."""


_NEED_NO_MODELS = ("data_loader", "hooks", "memory_utils", "modeling_utils", "offload", "utils")
PACKAGES = [
    Package("local-attention", "1.9.14"),
    Package("vector-quantize-pytorch", "1.15.6"),
    Package("x-transformers", "1.31.14"),
    Package("accelerate", "0.30.1", tuple(f"tests/test_{name}.py" for name in _NEED_NO_MODELS)),
]


def outcomes(package: Package, tree: Path) -> dict[str, str]:
    """For each test: `passed`, `failure`, `error` or `skipped`."""
    report = tree.with_suffix(".xml")
    seeded = "import sys, pytest, torch; torch.manual_seed(0); sys.exit(pytest.main(sys.argv[1:]))"
    subprocess.run(
        [sys.executable, "-c", seeded, *package.tests, f"--junitxml={report}"],
        cwd=tree,
        env={
            **os.environ,
            "PYTHONPATH": f"{tree}{os.pathsep}{tree / 'src'}",
            "PYTHONHASHSEED": "0",
        },
        stdout=subprocess.DEVNULL,
    )
    return {
        f"{case.get('classname')}.{case.get('name')}": next((each.tag for each in case), "passed")
        for case in ElementTree.parse(report).iter("testcase")
    }


def compare(package: Package, scratch: Path) -> tuple[str, bool]:
    """The package's row, and whether it shows that its fixes were safe."""
    source = source_release(package.name, package.version)
    before, after = (Path(shutil.copytree(source, scratch / side)) for side in ("before", "after"))
    check = [program("rocm-lsp"), "check"]
    patch = subprocess.run([*check, "--diff"], cwd=after, capture_output=True, text=True).stdout
    print(patch, flush=True)
    status = subprocess.run([*check, "--fix"], cwd=after, capture_output=True).returncode
    old, new = outcomes(package, before), outcomes(package, after)
    added = sum(line[:1] == "+" and line[:4] != "+++ " for line in patch.split("\n"))
    passed = [Counter(each.values())["passed"] for each in (old, new)]
    differing = sum(old.get(test) != new.get(test) for test in old.keys() | new.keys())
    cells = [f"{package.name} {package.version}", added, len(old), *passed, differing]
    holds = status < 2 and added > 0 and passed[0] > 0 and not differing
    return f"| {' | '.join(map(str, cells))} |", holds


if __name__ == "__main__":
    results = []
    for package in PACKAGES:
        with tempfile.TemporaryDirectory() as scratch:
            results.append(compare(package, Path(scratch)))
    print("| Package | Lines written | Tests | Pass before | Pass after | Differ |")
    print("|---|---|---|---|---|---|", *(row for row, _ in results), sep="\n")
    sys.exit(not all(holds for _, holds in results))
