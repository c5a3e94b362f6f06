"""Spreads the files of a large tree over the cores."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from rocm_lsp.cli.checker import Checker, trees_in
from rocm_lsp.cli.interruption import leave, leaving_on_signals
from rocm_lsp.cli.progress import Progress
from rocm_lsp.cli.reports import FileReport, Mode
from rocm_lsp.features.cache.results import Cache, News
from rocm_lsp.features.deep_stack import COLLECT_RARELY, start_with_deep_stack
from rocm_lsp.features.discovery import Target
from rocm_lsp.features.workspace import MOST_IDLE_PROJECTS

if TYPE_CHECKING:
    from multiprocessing.synchronize import Event

FILES_PER_PROCESS = 64
"""With fewer, a process spends more on reading the shared imports than it saves."""
_BATCHES_PER_PROCESS = 4
_LARGEST_BATCH = 128
_GROWTH = 4

_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""A fork shares the loaded parser, and what has been worked out for the whole tree."""

_Batch = list[Target]
_in_worker: list[tuple[Checker, "Event"]] = []


def check_all(targets: list[Target], mode: Mode, cache: Cache | None = None) -> list[FileReport]:
    """Reports come in the order of the targets."""
    checker = Checker(mode, cache)
    # Of many projects, each goes to one process as a whole. The files of a few are shared out.
    trees = trees if len(trees := trees_in(targets)) > MOST_IDLE_PROJECTS else []
    taken = {target.path for tree in trees for target in tree}
    rest = [target for target in targets if target.path not in taken]
    with closing(Progress(len(targets))) as progress:
        checker.open(targets)
        start_with_deep_stack(partial(checker.prepare, rest), collect_after=COLLECT_RARELY).result()
        reports = {each.path: report for each in rest if (report := checker.recall(each))}
        rest = [target for target in rest if target.path not in reports]
        # A notebook's code stands in for its file, which is a change and so ends the seal.
        rest.sort(key=lambda target: target.path.suffix == ".ipynb")
        for _ in reports:
            progress.advance()
        processes = min(_cores(), _room(), (len(taken) + len(rest)) // FILES_PER_PROCESS)
        if processes < 2:
            for batch in (*trees, rest):
                checked = _check_batch(checker, batch, progress.advance)
                reports |= {report.path: report for report in checked}
        else:
            # Neighbours import the same modules, so a batch is a run of them.
            parts = max(processes * _BATCHES_PER_PROCESS, len(rest) // _LARGEST_BATCH)
            batches = [*sorted(trees, key=len, reverse=True), *_split(rest, parts)]
            for report in _check_in_processes(batches, checker, processes):
                reports[report.path] = report
                progress.advance()
    checker.cache.save()
    return [reports[target.path] for target in targets]


def _check_in_processes(
    batches: list[_Batch], checker: Checker, processes: int
) -> Iterator[FileReport]:
    while batches:
        lost: list[_Batch] = []
        left: list[_Batch] = []
        yield from _check_in_pool(batches, checker, processes, lost, left)
        # A dying process takes the pool with it. Halving what was under way finds the file.
        suspects, batches = lost[:processes], [*lost[processes:], *left]
        for batch in suspects:
            if processes == 1 and len(batch) == 1:
                yield FileReport(batch[0].path, errors=["the process checking it died"])
            else:
                yield from _check_in_processes(_split(batch, 2), checker, 1)


def _check_in_pool(
    batches: list[_Batch], checker: Checker, processes: int, lost: list[_Batch], left: list[_Batch]
) -> Iterator[FileReport]:
    """Once a worker has grown large the rest is `left`: to end it is cheaper than to empty it."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context(_START_METHOD)
    # A fresh Python must not import from the working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    futures: list[Future[tuple[list[FileReport], News] | None]] = []
    checker.cache.share()
    with ProcessPoolExecutor(processes, context, _start_worker, (checker, context.Event())) as pool:
        with suppress(BrokenProcessPool):
            for batch in batches:
                futures.append(pool.submit(_check_in_worker, batch))
        for batch, future in zip(batches, futures, strict=False):
            try:
                done = future.result()
            except BrokenProcessPool:
                lost.append(batch)
                continue
            if done:
                checker.cache.adopt(done[1])
                yield from done[0]
            else:
                left.append(batch)
    lost += batches[len(futures) :]


def _start_worker(checker: Checker, enough: "Event") -> None:
    _in_worker.append((checker, enough))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        leave(1)


def _check_in_worker(batch: _Batch) -> tuple[list[FileReport], News] | None:
    [(checker, enough)] = _in_worker
    if enough.is_set():
        return None
    with leaving_on_signals():
        reports = _check_batch(checker, batch)
    if checker.is_half_full:
        enough.set()
    return reports, checker.cache.news()


def _check_batch(
    checker: Checker, batch: _Batch, advance: Callable[[], None] = lambda: None
) -> list[FileReport]:
    def check() -> Iterator[FileReport]:
        checker.prepare(batch)
        for target in batch:
            yield checker.recall(target) or checker.check_file(target)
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


def _room() -> int:
    """How many workers the memory holds. Each grows to a few times the size of their parent."""
    if sys.platform != "linux":
        return sys.maxsize
    import resource

    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (_GROWTH * own)
