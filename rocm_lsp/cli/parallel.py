"""Spreads the files of a large tree over the cores."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path

from rocm_lsp.cli.checker import Checker, trees_in
from rocm_lsp.cli.interruption import leave, leaving_on_signals
from rocm_lsp.cli.progress import Progress
from rocm_lsp.cli.reports import FileReport, Mode
from rocm_lsp.features.deep_stack import COLLECT_RARELY, start_with_deep_stack
from rocm_lsp.features.discovery import Target
from rocm_lsp.features.workspace import MOST_IDLE_PROJECTS

FILES_PER_PROCESS = 64
"""With fewer, a process spends more on reading the shared imports than it saves."""
_BATCHES_PER_PROCESS = 4
_LARGEST_BATCH = 128

_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""A fork shares the loaded parser, and what has been worked out for the whole tree."""

_Batch = list[Target]


def check_all(targets: list[Target], mode: Mode) -> list[FileReport]:
    """Reports come in the order of the targets."""
    processes = min(_cores(), len(targets) // FILES_PER_PROCESS)
    _checker.cache_clear()
    # Of many projects, each goes to one process as a whole. The files of a few are shared out.
    trees = trees if len(trees := trees_in(targets)) > MOST_IDLE_PROJECTS else []
    taken = {target.path for tree in trees for target in tree}
    rest = [target for target in targets if target.path not in taken]
    reports: dict[Path, FileReport] = {}
    with closing(Progress(len(targets))) as progress:
        if processes < 2:
            for batch in (*trees, rest):
                checked = _check_batch(_checker(mode), batch, progress.advance)
                reports |= {report.path: report for report in checked}
        else:
            if _START_METHOD == "fork":
                prepare = partial(_checker(mode).prepare, rest)
                start_with_deep_stack(prepare, collect_after=COLLECT_RARELY).result()
            # Neighbours import the same modules, so a batch is a run of them.
            parts = max(processes * _BATCHES_PER_PROCESS, len(rest) // _LARGEST_BATCH)
            batches = [*sorted(trees, key=len, reverse=True), *_split(rest, parts)]
            for report in _check_in_processes(batches, mode, processes):
                reports[report.path] = report
                progress.advance()
    return [reports[target.path] for target in targets]


def _check_in_processes(batches: list[_Batch], mode: Mode, processes: int) -> Iterator[FileReport]:
    while batches:
        lost: list[_Batch] = []
        yield from _check_in_pool(batches, mode, processes, lost)
        # A dying process takes the pool with it. Halving what was under way finds the file.
        suspects, batches = lost[:processes], lost[processes:]
        for batch in suspects:
            if processes == 1 and len(batch) == 1:
                yield FileReport(batch[0].path, errors=["the process checking it died"])
            else:
                yield from _check_in_processes(_split(batch, 2), mode, 1)


def _check_in_pool(
    batches: list[_Batch], mode: Mode, processes: int, lost: list[_Batch]
) -> Iterator[FileReport]:
    context = multiprocessing.get_context(_START_METHOD)
    # A fresh Python must not import from the working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    futures: list[Future[list[FileReport]]] = []
    with ProcessPoolExecutor(processes, context, _start_worker) as pool:
        with suppress(BrokenProcessPool):
            for batch in batches:
                futures.append(pool.submit(_check_in_worker, batch, mode))
        for batch, future in zip(batches, futures, strict=False):
            try:
                yield from future.result()
            except BrokenProcessPool:
                lost.append(batch)
    lost += batches[len(futures) :]


def _start_worker() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        leave(1)


_checker = cache(Checker)


def _check_in_worker(batch: _Batch, mode: Mode) -> list[FileReport]:
    with leaving_on_signals():
        return _check_batch(_checker(mode), batch)


def _check_batch(
    checker: Checker, batch: _Batch, advance: Callable[[], None] = lambda: None
) -> list[FileReport]:
    def check() -> Iterator[FileReport]:
        checker.prepare(batch)
        for target in batch:
            yield checker.check_file(target)
            advance()

    return start_with_deep_stack(lambda: list(check()), collect_after=COLLECT_RARELY).result()


def _split(targets: list[Target], parts: int) -> list[_Batch]:
    size = -(-len(targets) // parts) or 1
    return [targets[start : start + size] for start in range(0, len(targets), size)]


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    # Windows cannot wait for more processes than this.
    return min(os.cpu_count() or 1, 61)
