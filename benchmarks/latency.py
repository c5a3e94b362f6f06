"""How long an editor waits: for the first diagnostics, after an edit, and for a request."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from statistics import median

from benchmarks.client import Client
from benchmarks.edits import FAULT, SEED, Insertion, insertions, long_files, repetitions, trainer
from benchmarks.figures import Figure, milliseconds, p95
from benchmarks.wheels import unpacked

_EDITS = 60
_TYPED = 8
"""Statements, in each file."""
_STARTS = 9

_Times = tuple[list[float], list[float]]


def typing() -> Iterator[Figure]:
    ours, ruffs = _in_long_files(_key_times)
    yield Figure("A key to diagnostics, median", median(ours), median(ruffs), "ms", 0.5)
    yield Figure("A key to diagnostics, p95", p95(ours), p95(ruffs), "ms", 1.5)


def editing() -> Iterator[Figure]:
    ours, ruffs = _in_long_files(_statement_times)
    work = "A whole statement, one in four a fault"
    yield Figure(f"{work}, median", median(ours), median(ruffs), "ms", 1)
    yield Figure(f"{work}, p95", p95(ours), p95(ruffs), "ms", 2)


def starting() -> Iterator[Figure]:
    def start(root: Path, path: Path, text: str) -> None:
        with Client("rocm-lsp", root) as client:
            client.open(path, text)

    root = unpacked("sglang")
    paths = random.Random(SEED).sample(sorted(root.rglob("*.py")), 200)
    texts = {path: text for path in paths if "cuda" in (text := path.read_text(encoding="utf-8"))}
    pairs = [
        (milliseconds(start, root, path, text), milliseconds(start, root, root / "empty.py", ""))
        for path, text in islice(texts.items(), _STARTS)
    ]
    ours, floors = zip(*pairs, strict=True)
    work = "Start to first diagnostics in sglang, beside an empty file; the slowest"
    yield Figure(work, max(ours), median(floors), "ms", 2)


def requests() -> Iterator[Figure]:
    path = trainer()
    text = path.read_text(encoding="utf-8")
    edit = median(_statement_times(path.parent.parent, path)[0])
    places = [
        {"line": row, "character": column}
        for row, line in enumerate(text.splitlines())
        if (column := line.find("cuda")) >= 0 or (row % 25 == 0 and (column := len(line) // 2))
    ]
    for when in ("", ", during a workspace check"):
        with Client("rocm-lsp", path.parent.parent) as client:
            client.open(path, text)
            client.settle()
            command = "rocm-lsp.checkWorkspace"
            check = client.start("workspace/executeCommand", command=command) if when else None
            document = {"uri": path.as_uri()}
            hovers = [
                milliseconds(
                    client.request, "textDocument/hover", textDocument=document, position=at
                )
                for at in places
            ]
            actions = [
                milliseconds(
                    client.request,
                    "textDocument/codeAction",
                    textDocument=document,
                    range={"start": at, "end": at},
                    context={"diagnostics": []},
                )
                for at in places
            ]
            if check in client.answered:
                raise RuntimeError("the workspace check ended before the requests did")
        yield Figure(f"Hover{when}, beside our edit; medians", median(hovers), edit, "ms", 1)
        yield Figure(f"Code actions{when}, likewise", median(actions), edit, "ms", 1)


def _in_long_files(times: Callable[[Path, Path], _Times]) -> _Times:
    ours, ruffs = zip(*(times(root, path) for root, path in long_files()), strict=True)
    return [*chain(*ours)], [*chain(*ruffs)]


@contextmanager
def _both(
    root: Path, path: Path, text: str, *, pull: bool = False
) -> Iterator[dict[Client, list[float]]]:
    """Ours and ruff's. They take turns, so that a busy moment of the machine costs both."""
    with Client("rocm-lsp", root, pulls=pull) as ours, Client("ruff", root, pulls=pull) as ruff:
        for client in (ours, ruff):
            client.open(path, text)
            client.settle()
        yield {ours: [], ruff: []}


def _in_place(edits: Iterable[Insertion]) -> Iterator[Insertion]:
    """Each row as it is once the edits before have been made."""
    made: list[Insertion] = []
    for edit in edits:
        added = sum(each.text.count("\n") for each in made if each.row <= edit.row)
        yield Insertion(edit.row + added, edit.text)
        made.append(edit)


def _key_times(root: Path, path: Path) -> _Times:
    text = path.read_text(encoding="utf-8")
    with _both(root, path, text) as times:
        for row, written in _in_place(islice(repetitions(text), _TYPED)):
            # An editor opens the line and indents it in one edit.
            for line in written.splitlines():
                column = len(line) - len(line.lstrip())
                keys = enumerate(line[column:], column)
                for at, key in [(0, f"{line[:column]}\n"), *keys]:
                    for client, samples in times.items():
                        samples.append(
                            milliseconds(client.replace, path, (row, at), (row, at), key)
                        )
                row += 1
    ours, ruffs = times.values()
    return ours, ruffs


def _statement_times(root: Path, path: Path) -> _Times:
    text = path.read_text(encoding="utf-8")
    with _both(root, path, text, pull=True) as times:
        for row, line in _in_place(islice(insertions(text), _EDITS)):
            for client, samples in times.items():
                samples.append(milliseconds(client.replace_rows, path, row, row, line))
        found = next(iter(times)).replace_rows(path, 0, 0, "")
    # A quick answer must be a real one. The odd fault lands where no AMD machine gets to.
    if (faults := sum(each.get("code") == FAULT for each in found)) < 0.75 * _EDITS / 4:
        raise RuntimeError(f"{faults} of the {_EDITS // 4} added faults were reported")
    ours, ruffs = times.values()
    return ours, ruffs
