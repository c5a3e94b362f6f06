"""The last defence against a stall: a file that takes too long is given up, and says so.

The limits on size refuse what is known to be slow. This one needs no such knowledge.
"""

import ctypes
import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.file_analysis import FileAnalysis
from rocm_lsp.features.results import Finding
from rocm_lsp.features.workspace import AnyAnalysis, Workspace
from rocm_lsp.rules.registry import LIMIT

T = TypeVar("T")

MOST_SECONDS = 10.0
"""By `_Clock`."""

_raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc


class _OutOfTime(BaseException):
    """Not an `Exception`, which would be taken for a bug in one rule."""


class _Clock:
    """Processor time less garbage collection, so that other work is not held against a file."""

    def __init__(self) -> None:
        self._collecting = 0.0
        self._stopped_at: float | None = None
        gc.callbacks.append(self._note_collection)

    def __call__(self) -> float:
        return self._stopped_at or time.process_time() - self._collecting

    def _note_collection(self, phase: str, _details: object) -> None:
        if phase == "start":
            self._stopped_at = self()
        elif self._stopped_at:
            self._collecting, self._stopped_at = time.process_time() - self._stopped_at, None


_now = _Clock()


class _Alarm:
    """Interrupts one thread between two bytecodes. A signal could reach only the main thread."""

    def __init__(self, progress: Callable[[], int]) -> None:
        """The time starts again whenever `progress` gives another number."""
        self._progress = progress
        self._lock = threading.Lock()
        self._deadline: float | None = None
        self._watcher: threading.Thread | None = None
        self._thread = 0
        _ALARMS.add(self)

    def reset(self) -> None:
        """A forked process has neither the watcher nor any use for its lock."""
        self._lock, self._watcher = threading.Lock(), None

    def limit(self, work: Callable[[], T], *, endless: bool = False) -> T:
        """The clock of an enclosing limit stands still meanwhile."""
        outer = self._deadline and self._deadline - _now()
        try:
            self._set(None if endless else MOST_SECONDS)
            return work()
        finally:
            self._set(outer)

    def _set(self, seconds: float | None) -> None:
        """A late alarm was raised under the lock, so it goes off here at the latest."""
        with self._lock:
            self._thread = threading.get_ident()
            self._deadline = None if seconds is None else _now() + seconds
            if self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="alarm", daemon=True)
                self._watcher.start()

    def _watch(self) -> None:
        done = self._progress()
        while self._watcher is threading.current_thread():
            time.sleep(MOST_SECONDS / 20)
            before, done = done, self._progress()
            with self._lock:
                if self._deadline is None:
                    self._watcher = None
                elif done != before:
                    self._deadline = _now() + MOST_SECONDS
                elif _now() > self._deadline:
                    self._deadline = None
                    _raise_in_thread(ctypes.c_ulong(self._thread), ctypes.py_object(_OutOfTime))


def _reset_alarms() -> None:
    for alarm in _ALARMS:
        alarm.reset()


_ALARMS = WeakSet[_Alarm]()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_alarms)


class TimedWorkspace(Workspace):
    def __init__(self, cache: Cache | None = None) -> None:
        super().__init__(cache)
        # What a file needs of the rest of the project is done once, and is not that file's fault.
        self._alarm = _Alarm(
            lambda: sum(each.progress + each.index.progress for each in [*self._projects.values()])
        )
        self._given_up: dict[Path, int] = {}
        """With their lengths. Trying again at each keystroke would hold up every other file."""

    def analyse(self, path: Path, text: str, settings: Settings, language: str = "") -> AnyAnalysis:
        if path not in self._given_up or len(text) < 0.9 * self._given_up[path]:
            self._given_up.pop(path, None)
            analyse = super().analyse
            try:
                return self._alarm.limit(lambda: analyse(path, text, settings, language))
            except _OutOfTime:
                self._given_up[path] = len(text)
                self._buffers.pop(path, None)
                self._start_afresh()
        return _unchecked(path, text, settings)

    def in_time(self, work: Callable[[], T]) -> T:
        """For other work on an analysis, such as a hover. Raises `TimeoutError`."""
        try:
            return self._alarm.limit(work)
        except _OutOfTime:
            self._start_afresh()
            raise TimeoutError(f"given up after {MOST_SECONDS:g} seconds") from None

    def spread(self, settings: Settings, files_to_check: int) -> None:
        with suppress(TimeoutError):  # The file at fault is named when its turn comes.
            super().spread(settings, files_to_check)

    def has_given_up(self, path: Path) -> bool:
        return path in self._given_up

    def close(self, path: Path) -> None:
        self._given_up.pop(path, None)
        super().close(path)

    def _unhurried(self, work: Callable[[], None]) -> None:
        self._alarm.limit(work, endless=True)

    def _start_afresh(self) -> None:
        """The interruption may have left any cache half written."""
        buffers, folders, shares = self._buffers, self.folders, self.shares
        super().__init__(self.cache, self.patience)
        self.folders, self.shares = folders, shares
        self._buffers.update(buffers)


def _unchecked(path: Path, text: str, settings: Settings) -> FileAnalysis:
    analysis = FileAnalysis(None, path, text, settings)
    message = f"This file was not checked, because that takes more than {MOST_SECONDS:g} seconds."
    span = analysis.lines.line_span(0)
    is_reported = settings.enabled(LIMIT, path) and not analysis.suppressions.hides(LIMIT, span)
    analysis.findings = [Finding(LIMIT, LIMIT.verdict, message, span)] if is_reported else []
    return analysis
