"""What the commands cost: on large trees, cold and with the cache, and on one file."""

import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.client import program
from benchmarks.edits import SEED
from benchmarks.figures import Figure
from benchmarks.wheels import unpacked

_RUNS = 3
_EDITED = 9
_CONCISE = "--output-format=concise"
_OURS = ["rocm-lsp", "check", _CONCISE]
_RUFF = ["ruff", "check", "--no-cache", _CONCISE]
_TY = ["ty", "check", _CONCISE]
_IMPORTS = ["python", "-c", "import libcst, pygls.lsp.server"]


def checking() -> Iterator[Figure]:
    tree = unpacked("transformers")
    ours, ruff = _beside(_RUFF, tree)
    yield Figure("Cold `check` of transformers, CPU", ours, ruff, "s", 2)
    with tempfile.TemporaryDirectory() as folder:
        copy, cache = shutil.copytree(tree, Path(folder, "tree")), Path(folder, "cache")
        time.sleep(2)  # The times of a file that is newer than this are not trusted.
        _cost(_OURS, copy, cache)
        costs = []
        for path in random.Random(SEED).sample(sorted(copy.rglob("*.py")), _EDITED):
            path.write_bytes(path.read_bytes() + b"\nedited = True\n")
            costs.append(_cost(_OURS, copy, cache))
    yield Figure("The same after one edit, with the cache; median", median(costs), ruff, "s", 0.5)
    yield Figure("The same after one edit, with the cache; the slowest", max(costs), ruff, "s")


def gpu_heavy() -> Iterator[Figure]:
    for name in ("torchao", "liger-kernel"):
        yield Figure(
            f"Cold `check` of {name}, CPU, beside ty", *_beside(_TY, unpacked(name)), "s", 1
        )


def sglang() -> Iterator[Figure]:
    tree = unpacked("sglang")
    yield Figure(
        "Cold `check` of sglang, CPU, beside ty", _cost(_OURS, tree), _cost(_TY, tree), "s", 1
    )


def short_runs() -> Iterator[Figure]:
    tree = unpacked("accelerate")
    paths = random.Random(SEED).sample(sorted(tree.rglob("*.py")), _EDITED)
    floor = median(_cost(_IMPORTS, tree) for _ in paths) * 1000
    for work, commands in {
        "`check` of one file": [[*_OURS, str(path)] for path in paths],
        "`explain`": [["rocm-lsp", "explain", "ROC201"]] * _EDITED,
    }.items():
        ours = median(_cost(each, tree) for each in commands) * 1000
        yield Figure(f"{work}, beside importing pygls and libcst", ours, floor, "ms", 0.4)


def scaling() -> Iterator[Figure]:
    tree = unpacked("diffusers")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(10):
            shutil.copytree(tree, Path(folder, f"copy{number}"))
        tenfold = _cost(_OURS, Path(folder))
    one = median(_cost(_OURS, tree) for _ in range(_RUNS))
    yield Figure("Ten copies of diffusers, beside our one; CPU", tenfold, one, "s", 10.5)


def _beside(peer: list[str], tree: Path) -> tuple[float, float]:
    runs = [(_cost(_OURS, tree), _cost(peer, tree)) for _ in range(_RUNS)]
    ours, peers = map(median, zip(*runs, strict=True))
    return ours, peers


def _cost(command: list[str], tree: Path, cache: Path | None = None) -> float:
    """Seconds of CPU time, in all processes. With no cache it starts from an empty one."""
    with tempfile.TemporaryDirectory() as empty:
        variables, before = {**os.environ, "XDG_CACHE_HOME": str(cache or empty)}, os.times()
        arguments = [program(command[0]), *command[1:]]
        status = subprocess.run(arguments, cwd=tree, env=variables, capture_output=True).returncode
        after = os.times()
    if status not in (0, 1):
        raise RuntimeError(f"{command[0]} exited with {status}")
    return sum(after[2:4]) - sum(before[2:4])
