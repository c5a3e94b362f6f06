"""Threads for analysis. The parser recurses in native code, where an overflow is fatal."""

import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

COLLECT_RARELY = 30_000_000
"""New objects. Nobody waits on a command's pause, and most runs end before the first collection."""

_STACK_BYTES = 128 * 1024 * 1024
_FRAME_SLOTS = 2**17


def start_with_deep_stack(work: Callable[[], T], *, collect_after: int = 50_000) -> Future[T]:
    """The thread is a daemon, so that the process never waits for an analysis to end."""
    outcome: Future[T] = Future()
    # Trees are many small objects, and few of them garbage: the default would scan them often.
    gc.set_threshold(collect_after)

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    # CPython maps its frames 16 kB at a time, and a loop on such a boundary pays for that at each
    # call. One outsize frame gets a mapping with as much room again for all that it calls.
    run.__code__ = run.__code__.replace(co_stacksize=_FRAME_SLOTS)
    usual = threading.stack_size(_STACK_BYTES)
    try:
        threading.Thread(target=run, name="analysis", daemon=True).start()
    finally:
        threading.stack_size(usual)
    return outcome
