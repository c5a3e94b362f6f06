"""The files that are edited, and the edits that both servers are given. All are drawn by seed."""

import ast
import os
import random
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from benchmarks.wheels import unpacked

FAULT = "ROC201"
SEED = int(os.environ.get("BENCHMARK_SEED", "0"))

_WHEELS = ("transformers", "diffusers", "accelerate", "ultralytics")
_FEWEST_LINES = 2_000


class Insertion(NamedTuple):
    row: int
    text: str


def trainer() -> Path:
    return unpacked("transformers") / "transformers" / "trainer.py"


def long_files() -> Iterator[tuple[Path, Path]]:
    """One that imports torch from each wheel, with the wheel's folder."""
    for root in map(unpacked, _WHEELS):
        texts = {path: path.read_text(encoding="utf-8") for path in sorted(root.rglob("*.py"))}
        long = [
            p for p, t in texts.items() if t.count("\n") >= _FEWEST_LINES and "import torch" in t
        ]
        yield root, random.Random(SEED).choice(long)


def insertions(text: str) -> Iterator[Insertion]:
    """New statements, a function at a time. One in four is a fault on ROCm."""
    numbers = count()
    for place in _places(text):
        number = next(numbers)
        value = "len(str(self))" if number % 4 else "torch.version.cuda.split('.')"
        yield Insertion(place.lineno - 1, f"{' ' * place.col_offset}v{number} = {value}\n")


def repetitions(text: str) -> Iterator[Insertion]:
    """Statements of the file, each to be typed again above itself. Some open blocks or brackets."""
    lines = text.splitlines(keepends=True)
    for place in _places(text):
        written = "".join(lines[place.lineno - 1 : place.end_lineno])
        if len(written) < 200 and written.isascii():
            yield Insertion(place.lineno - 1, written)


def _places(text: str) -> Iterator[ast.stmt]:
    top = ast.parse(text).body
    members = (each for node in top if isinstance(node, ast.ClassDef) for each in node.body)
    functions = [each for each in (*top, *members) if isinstance(each, ast.FunctionDef)]
    chance = random.Random(SEED)
    while True:
        for function in chance.sample(functions, len(functions)):
            # A docstring stays first, and a decorator stays with its definition.
            places = [each for each in function.body[1:] if not hasattr(each, "decorator_list")]
            yield chance.choice(places or function.body)
