"""The results for files on disk, and what they rest on. An open file's result is not shown."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from lsprotocol import types

from rocm_lsp.server.uris import uri_in
from rocm_lsp.server.workspace_check.jobs import Basis, FileResult, Survey
from rocm_lsp.server.workspace_check.watch import Watch


class Board:
    def __init__(self, publish: Callable[[types.PublishDiagnosticsParams], None]) -> None:
        self.results: dict[Path, FileResult] = {}
        """Only those with a diagnostic."""
        self.settled: dict[Path, Basis] = {}
        """Every file whose result held at the last survey, or has come in since."""
        self.survey = Survey([])
        self.watch = Watch({})
        self._publish = publish
        self._folders: Mapping[Path, str] = {}
        self._shown: dict[Path, str] = {}
        self._inputs: set[str] = set()
        self._open: frozenset[Path] = frozenset()
        self._open_really: set[str] = set()
        self._real_names: dict[Path, str] = {}

    def is_open(self, path: Path) -> bool:
        real = self._real_names.get(path) or real_name(path)
        return real in self._open_really

    def adopt(self, survey: Survey, folders: Mapping[Path, str]) -> None:
        """The rows of a file that is due stay until its result replaces them."""
        self.survey, self.watch, self._folders = survey, Watch(survey.stamps), folders
        holding = survey.files.keys() - survey.due
        self.settled = {path: basis for path, basis in self.settled.items() if path in holding}
        self._inputs = set().union(*(basis.inputs for basis in self.settled.values()))
        self._discard(self.results.keys() - survey.files.keys())

    def clear(self) -> None:
        self.adopt(Survey([]), {})

    def record(self, result: FileResult) -> None:
        path, inputs = result.path, tuple(map(sys.intern, result.inputs))
        settings = self.survey.files[path]
        self.settled[path] = Basis(settings, inputs, result.sought, result.rests_on_imports)
        self._inputs.update(inputs)
        self.watch.add(result.stamps)
        if not result.diagnostics:
            self._discard([path])
            return
        last = self.results.get(path)
        self.results[path] = FileResult(path, result.diagnostics, result.verdicts)
        self._real_names[path] = real_name(path)
        if not (self.is_open(path) or (path in self._shown and last == self.results[path])):
            self._show(path)

    def follow(self, open_files: frozenset[Path]) -> None:
        """An open file has diagnostics of its own."""
        if open_files == self._open:
            return
        self.watch.suspect(self._open ^ open_files)
        self._open, self._open_really = open_files, {*map(real_name, open_files)}
        for path in self.results:
            if self.is_open(path):
                self._hide(path)
            elif path not in self._shown and path in self.settled and self.watch.holds(str(path)):
                self._show(path)

    def sees_change(self) -> bool:
        """A save can wait until its file is closed, unless it bears on other files."""
        own = {str(path) for path in self._open if path.suffix in (".py", ".ipynb")}
        may_be_imported = any(basis.rests_on_imports for basis in self.settled.values())
        return self.watch.sees_change(but=() if may_be_imported else own - self._inputs)

    def _discard(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if self.results.pop(path, None):
                del self._real_names[path]
                self._hide(path)

    def _show(self, path: Path) -> None:
        uri = self._shown.setdefault(path, uri_in(self._folders, path))
        self._publish(types.PublishDiagnosticsParams(uri, self.results[path].diagnostics))

    def _hide(self, path: Path) -> None:
        if uri := self._shown.pop(path, None):
            self._publish(types.PublishDiagnosticsParams(uri, []))


def real_name(path: Path) -> str:
    return os.path.normcase(os.path.realpath(path))
