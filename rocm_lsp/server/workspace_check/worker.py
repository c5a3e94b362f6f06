"""The child process: reads one job, and writes a result for each file."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lsprotocol import types
from lsprotocol.converters import get_converter
from msgspec.structs import replace

from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.deep_stack import COLLECT_RARELY, start_with_deep_stack
from rocm_lsp.features.files import sources
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.files.sources import SourceError
from rocm_lsp.features.time_limit import TimedWorkspace
from rocm_lsp.features.workspace import FEWEST_FOR_A_TREE
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.registry import UNREADABLE
from rocm_lsp.server import convert
from rocm_lsp.server.documents import Document
from rocm_lsp.server.handlers.diagnostics import shown
from rocm_lsp.server.messages import Messages
from rocm_lsp.server.notebooks import Cell, Notebook
from rocm_lsp.server.session import Session
from rocm_lsp.server.transport import claim_stdio
from rocm_lsp.server.workspace_check.jobs import FileResult, Job, Survey
from rocm_lsp.server.workspace_check.survey import survey
from rocm_lsp.server.workspace_check.watch import stamp_of
from rocm_lsp.text.lines import LineIndex

_PR_SET_PDEATHSIG = 1
_NICENESS = 5
_CONVERTER = get_converter()


class _Kept(NamedTuple):
    diagnostics: list[Any]
    verdicts: list[Verdict]


def main() -> None:
    if sys.platform == "linux":
        # Unlike the thread below, this works while native code holds the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if sys.platform != "win32":
        os.nice(_NICENESS)
    stdin, stdout = claim_stdio()
    # The server never writes again, so the input ends only when the server does.
    with suppress(EOFError, BrokenPipeError):
        job = pickle.load(stdin)
        threading.Thread(target=_end_with, args=(stdin,), daemon=True).start()
        start_with_deep_stack(lambda: _work(job, stdout), collect_after=COLLECT_RARELY).result()
    os._exit(0)


def _end_with(stream: BinaryIO) -> None:
    os.read(stream.fileno(), 1)
    os._exit(1)


def _work(job: Job, stream: BinaryIO) -> None:
    for message in _messages(job):
        stream.write(pickle.dumps(message))
        stream.flush()


def _messages(job: Job) -> Iterator[Survey | FileResult]:
    paths = job.files
    if not paths:
        yield (found := survey(job))
        paths = found.due
    checker = _Checker(job, paths)
    yield from map(checker.check, paths)
    checker.cache.save()


class _Checker:
    def __init__(self, job: Job, paths: Sequence[Path]) -> None:
        # Bugs travel with the results, and bad settings with the survey.
        silence = Messages(lambda method, params: None)
        self._session = Session(job.client, job.positions, job.folders, silence)
        self._session.editor_options = job.options
        self._named: set[str] = set()
        request = ("editor", job.client, job.positions, sorted(job.folders.items()))
        self.cache = Cache(*request) if job.has_cache else Cache()
        self.cache.inputs.is_on = True
        workspace = self._session.workspace = TimedWorkspace(self.cache)
        workspace.folders = set(job.folders)
        folders = {*job.folders, *(path.parent for path in paths)}
        self._settings = {each: self._session.configure(each).settings for each in folders}
        samples = {each.root: each for each in self._settings.values()}.values()
        self.cache.verify(map(workspace.index, samples))
        # After a child has died, the spreading may be what killed it.
        counts = Counter(self._settings[e.parent].root for e in paths if e.suffix == ".py")
        for each in () if job.files else samples:
            if counts[each.root] >= FEWEST_FOR_A_TREE:
                workspace.spread(each, counts[each.root])
        workspace.seal()

    def check(self, path: Path) -> FileResult:
        try:
            return self._analyse(_read(path, self._session.uri_of(path)))
        except SourceError as error:
            settings = self._session.configure(path.parent).settings
            is_reported = settings.enabled(UNREADABLE, path) and not settings.excludes(path)
            if not (is_reported and os.path.lexists(path)):
                return FileResult(path)
            return FileResult.unchecked(path, f"Not read: {error}.")
        except Exception:
            result = FileResult.unchecked(path, "Not checked: an internal error; see the log.")
            result.errors.append(f"Checking {path} failed:\n{traceback.format_exc()}")
            return result

    def _analyse(self, document: Document) -> FileResult:
        path, text, inputs = document.path, document.lines.text, self.cache.inputs
        workspace, settings = self._session.workspace, self._settings[path.parent]
        context = workspace.context(settings)
        with inputs.recording() as read:
            kept = self.cache.get(str(path), context, _Kept, lambda: text)
            result = _restored(path, kept) if kept else self._diagnose(document)
        if not (kept or result.errors or Verdict.UNCHECKED in result.verdicts):
            kept = _Kept(_CONVERTER.unstructure(result.diagnostics), result.verdicts)
            self.cache.put(str(path), context, read.basis, kept, text)
        for each in inputs.of(read.basis & ~inputs.text(path)):
            result.sought.extend(each.words)
            result.inputs.extend([each.path] * (not each.words))
        result.stamps.update((n, stamp_of(n)) for n in result.inputs if n not in self._named)
        self._named.update(result.stamps)
        return replace(result, rests_on_imports=workspace.has_spread(settings))

    def _diagnose(self, document: Document) -> FileResult:
        session = self._session
        session.put(document)
        try:
            analysis = session.analyse(document, is_hurried=False)
            result = FileResult(document.path, errors=analysis.errors)
            for finding in shown(analysis):
                diagnostic = convert.diagnostic(session, document, finding)
                if isinstance(document, Notebook):
                    cell = document.part_at(finding.span.start).document.uri.rpartition("#")[2]
                    diagnostic = convert.from_closed_cell(diagnostic, int(cell))
                result.diagnostics.append(diagnostic)
                result.verdicts.append(finding.verdict)
            return result
        finally:
            session.close(document.uri)


def _restored(path: Path, kept: _Kept) -> FileResult:
    diagnostics = _CONVERTER.structure(kept.diagnostics, list[types.Diagnostic])
    return FileResult(path, diagnostics, kept.verdicts)


def _read(path: Path, uri: str) -> Document:
    data = b"" if _is_readable_folder(path) else sources.read(path)
    contents = Contents(path, data)
    if contents.notebook is None:
        return Document(uri, path, 0, LineIndex(contents.text), "")
    cells = (
        Cell(Document(f"{uri}#{number}", path, 0, LineIndex(source)))
        for number, source in contents.notebook.cells
    )
    return Notebook.of(uri, path, 0, cells, is_synced=False)


def _is_readable_folder(path: Path) -> bool:
    """A folder is listed among the files if it could not be searched."""
    try:
        with os.scandir(path):
            return True
    except NotADirectoryError:
        return False
    except OSError as error:
        raise SourceError(error.strerror) from None


if __name__ == "__main__":
    main()
