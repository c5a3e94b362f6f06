"""Lets the look into other files stop, and go on later. The memo keeps what was finished."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count

FEWEST_STEPS = 400
"""A small project is always read in one go, however busy the machine is."""
MOST_SECONDS = 0.15


class Postponed(BaseException):
    """Not an `Exception`, which would be taken for a bug in one rule."""


class Patience:
    def __init__(self) -> None:
        self._runs_out: Callable[[], bool] = bool
        self.is_hurried = False
        """Then what has been postponed once is not tried again."""

    def spend(self) -> None:
        """To be called before each step in a file that is not open."""
        if self._runs_out():
            raise Postponed

    @contextmanager
    def until(self, runs_out: Callable[[], bool], *, is_hurried: bool = False) -> Iterator[None]:
        before = self._runs_out, self.is_hurried
        self._runs_out, self.is_hurried = runs_out, is_hurried
        try:
            yield
        finally:
            self._runs_out, self.is_hurried = before

    def endless(self) -> AbstractContextManager[None]:
        return self.until(bool)

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """For work that somebody waits for."""
        steps, deadline = count(), time.monotonic() + MOST_SECONDS

        def runs_out() -> bool:
            return next(steps) >= FEWEST_STEPS and time.monotonic() >= deadline

        with self.until(runs_out, is_hurried=True):
            yield
