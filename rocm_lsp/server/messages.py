"""Tells the user about trouble, once. The same trouble comes back with every keystroke."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lsprotocol import types

from rocm_lsp.text.secrets import without_secrets

_MAX_LOG_ENTRIES = 1000


class Messages:
    def __init__(self, notify: Callable[[str, object], None]) -> None:
        self._notify = notify
        self._logged: set[str] = set()

    def log(self, text: str) -> None:
        text = without_secrets(text)
        if text not in self._logged and len(self._logged) < _MAX_LOG_ENTRIES:
            self._logged.add(text)
            self._notify(
                types.WINDOW_LOG_MESSAGE, types.LogMessageParams(types.MessageType.Error, text)
            )

    def log_exception(self, error: BaseException) -> None:
        self.log("".join(traceback.format_exception(error)))

    def show(self, text: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        """A pop-up, for what only the user can mend or has asked for."""
        text = without_secrets(text)
        self._notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, f"rocm-lsp: {text}"))

    @contextmanager
    def containing_errors(self) -> Iterator[None]:
        """Let a bug cost only the enclosed work. Editors turn failed requests into pop-ups."""
        try:
            yield
        except Exception as error:
            self.log_exception(error)
