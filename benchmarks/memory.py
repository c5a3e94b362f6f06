"""The server's resident memory, with many files and over many edits."""

import random
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.client import Client
from benchmarks.edits import SEED, insertions, trainer
from benchmarks.figures import Figure
from benchmarks.wheels import unpacked

_FILES = 50
_IN_SGLANG = 9
_EDITS = 4_000
_IDLE_SECONDS = 3


def memory() -> Iterator[Figure]:
    root = unpacked("transformers")
    largest = sorted(root.rglob("*.py"), key=lambda path: (path.stat().st_size, path))[-_FILES:]
    with Client("ruff", root) as ruff:
        _open_all(ruff, largest)
        peers = ruff.megabytes
    with Client("rocm-lsp", root) as client:
        client.open(root / "small.py", "import tensorrt\n")
        at_start = _when_idle(client)
        rounds = []
        for _ in range(3):
            _open_all(client, largest)
            while_open = _when_idle(client)
            for path in largest:
                client.close(path)
            rounds.append((while_open, _when_idle(client)))
    yield Figure(f"Memory with the {_FILES} largest files open", rounds[0][0], peers, "MB")
    yield Figure("After closing them, beside before opening", rounds[0][1], at_start, "MB")
    yield Figure("With them open a third time, beside the first", rounds[2][0], rounds[0][0], "MB")
    yield _over_edits(root)
    yield _in_sglang()


def _in_sglang() -> Figure:
    root = unpacked("sglang")
    paths = random.Random(SEED).sample(sorted(root.rglob("*.py")), 200)
    with Client("rocm-lsp", root) as client:
        _open_all(client, [each for each in paths if b"cuda" in each.read_bytes()][:_IN_SGLANG])
        work = f"Memory with {_IN_SGLANG} GPU files of sglang open, beside 400 MB"
        return Figure(work, _when_idle(client), 400, "MB", 1)


def _over_edits(root: Path) -> Figure:
    path = trainer()
    text = path.read_text(encoding="utf-8")
    with Client("rocm-lsp", root) as client:
        client.open(path, text)
        edits = insertions(text)
        readings = []
        for amount in (1_000, _EDITS):
            for row, line in islice(edits, amount // 2):
                client.replace_rows(path, row, row, line)
                client.replace_rows(path, row, row + 1, "")
            readings.append(_when_idle(client))
    work = f"After {_EDITS:,} more edits, beside after the first 1,000"
    return Figure(work, readings[1], readings[0], "MB", 1.05)


def _open_all(client: Client, paths: list[Path]) -> None:
    for path in paths:
        client.open(path, path.read_text(encoding="utf-8"))


def _when_idle(client: Client) -> float:
    client.settle()
    time.sleep(_IDLE_SECONDS)
    return client.megabytes
