"""Keeps an idle server idle, however many files it follows and however slow their disk is."""

import time
from collections.abc import Callable

IDLE_SHARE = 0.02
"""Of the time, for one kind of look at the disk."""


class Paced:
    """Work that is passed over until it has been paid for with rest."""

    def __init__(self, work: Callable[[], None], now: Callable[[], float] = time.monotonic) -> None:
        self._work, self._now = work, now
        self._last_cost = self._rested_at = 0.0

    def __call__(self) -> None:
        start = self._now()
        if start >= self._rested_at:
            self._work()
            cost = self._now() - start
            # One slow turn means a real change or a busy machine, and must not blind us for long.
            self._rested_at = start + min(cost, self._last_cost) / IDLE_SHARE
            self._last_cost = cost
