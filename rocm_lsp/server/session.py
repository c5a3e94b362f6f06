"""The open documents, their analyses, and which of them are out of date."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct

from rocm_lsp.features.config.configuration import Configuration, configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.results import Finding
from rocm_lsp.features.target_view import closed_branches
from rocm_lsp.features.time_limit import TimedWorkspace
from rocm_lsp.features.workspace import AnyAnalysis, is_partial
from rocm_lsp.server.client import Client
from rocm_lsp.server.documents import Document, Part
from rocm_lsp.server.messages import Messages
from rocm_lsp.server.positions import Positions
from rocm_lsp.server.uris import file_path, uri_in
from rocm_lsp.text.edits import Span

T = TypeVar("T")

MANY_CLOSED = 10


class EditorOptions(Struct, frozen=True):
    at_start: Options
    section: Options
    by_root: tuple[tuple[Path, Options], ...] = ()
    """The section as each workspace folder has it."""

    def in_force(self, folder: Path) -> Options:
        roots = {root: options for root, options in self.by_root if folder.is_relative_to(root)}
        section = roots[max(roots)] if roots else self.section
        problems = dict.fromkeys(self.at_start.problems + section.problems)
        return Options({**self.at_start.values, **section.values}, tuple(problems))


class _Outcome(NamedTuple):
    revision: int
    configuration: Configuration
    findings: tuple[Finding, ...]
    closed: dict[Span, str]


class Session:
    def __init__(
        self, client: Client, positions: Positions, folders: Mapping[Path, str], messages: Messages
    ) -> None:
        self.client = client
        self.positions = positions
        self.messages = messages
        self.workspace = TimedWorkspace()
        self.set_folders(folders)
        self.documents: dict[str, Document] = {}
        self.touched: list[Path] = []
        """Files that the editor has just seen change on disk."""
        self.slow_to_fix: set[str] = set()
        """Documents whose fixes ran out of time, and are planned only if the user asks."""
        self.editor_options = EditorOptions(Options(), Options())
        self.changed_unseen = False
        """Whether findings changed with no edit of their document to tell the client so."""
        self.hints_in_doubt = False
        """Whether an edit may have changed the values in another file or cell."""
        self.unfinished: dict[str, None] = {}
        """The URIs whose analysis is partial, the most urgent last."""
        self.saves = 0
        """How often the editor has told of a change in the saved files or in its settings."""
        self.closed_lately = 0
        """Documents whose memory may not have been returned yet."""
        self._outcomes: dict[str, _Outcome] = {}
        self._due: dict[str, None] = {}
        """URIs to report on, the most urgent last."""
        self._imports_in_doubt = self._disk_in_doubt = self._settings_in_doubt = False

    def set_folders(self, folders: Mapping[Path, str]) -> None:
        self.folders = folders
        """The workspace's, with their URIs."""
        self.workspace.folders = set(folders)

    @property
    def folder(self) -> Path:
        """Where a buffer with no file is taken to be."""
        return next(iter(self.folders), None) or Path.cwd()

    def holder(self, uri: str) -> Document | None:
        """The open document with this URI, or the notebook that has such a cell."""
        holders = (each for each in self.documents.values() if uri in each.uris)
        return self.documents.get(uri) or next(holders, None)

    def find(self, uri: str) -> tuple[Document, Part] | None:
        """What to analyse for a request about this URI, and where that text is in it."""
        document = self.holder(uri)
        return (document, document.parts[uri]) if document and uri in document.parts else None

    def put(self, document: Document) -> None:
        self.documents[document.uri] = document
        self._due.pop(document.uri, None)
        self._due[document.uri] = None
        self._imports_in_doubt = True

    def close(self, uri: str) -> None:
        if document := self.documents.pop(uri, None):
            self._due.pop(uri, None)
            self._outcomes.pop(uri, None)
            self.unfinished.pop(uri, None)
            self.slow_to_fix.discard(uri)
            self.closed_lately += 1
            self.workspace.close(document.path)
            self._imports_in_doubt = True

    def forget_closed(self) -> None:
        """The files that are still open are analysed again, so a few are not worth it."""
        if self.closed_lately >= MANY_CLOSED:
            self.workspace.forget_projects()
            self._due |= dict.fromkeys(self.documents)
        self.closed_lately = 0

    def surroundings_changed(self, uris: Iterable[str] = ()) -> None:
        """Something other than a buffer changed: a file on disk, or the editor's settings."""
        self._doubt_surroundings()
        self.saves += 1
        self.touched += filter(None, map(file_path, uris))

    def look_at_disk(self) -> None:
        """No editor's watcher sees every file that matters."""
        self._doubt_surroundings()
        self._due |= dict.fromkeys(self._affected())

    def _doubt_surroundings(self) -> None:
        self._imports_in_doubt = self._disk_in_doubt = self._settings_in_doubt = True
        self.workspace.doubt_disk()

    def analyse(self, document: Document, *, is_hurried: bool = True) -> AnyAnalysis:
        """The result is valid until the next analysis of any document.

        In a hurry it may be partial, if the editor can be told of the rest later.
        """
        configuration, patience = self.configure(document.path.parent), self.workspace.patience
        can_follow_up = self.client.refreshes_diagnostics or not self.client.pulls_diagnostics
        with patience.hurried() if is_hurried and can_follow_up else nullcontext():
            analysis = self.workspace.analyse(
                document.path, document.lines.text, configuration.settings, document.language
            )
        self.unfinished.pop(document.uri, None)
        if is_partial(analysis):
            self.unfinished[document.uri] = None
        for error in analysis.errors:
            self.messages.log(error)
        self._show_new(configuration.problems)
        with patience.endless():
            closed = closed_branches(analysis)
        findings = tuple(each.without_fixes() for each in analysis.findings)
        outcome = _Outcome(document.revision, configuration, findings, closed)
        self._record(document.uri, outcome)
        return analysis

    def finish(self, document: Document, is_interrupted: Callable[[], bool]) -> None:
        with self.workspace.patience.until(is_interrupted):
            self.hints_in_doubt |= not is_partial(self.analyse(document, is_hurried=False))

    def attempt(self, work: Callable[[], T]) -> T | None:
        """Work for a request. After a bug or a stall the log says why there is no answer."""
        with self.messages.containing_errors():
            return self.workspace.in_time(work)
        return None

    def uri_of(self, path: Path) -> str:
        """An open document keeps the editor's own spelling, which may not be a file at all."""
        open_uris = (each.uri for each in self.documents.values() if each.path == path)
        return next(open_uris, None) or uri_in(self.folders, path)

    def next_due(self) -> Document | None:
        """Edited documents come first, then those that a change elsewhere may have affected."""
        if not self._due:
            self._due |= dict.fromkeys(self._affected())
        return self.documents[next(reversed(self._due))] if self._due else None

    def settle(self, document: Document) -> None:
        self._due.pop(document.uri, None)

    def _affected(self) -> Iterator[str]:
        if self._imports_in_doubt:
            on_disk, self._imports_in_doubt, self._disk_in_doubt = self._disk_in_doubt, False, False
            with self.workspace.patience.hurried():
                stale = self.workspace.stale(on_disk=on_disk)
            if stale:
                self.hints_in_doubt = True
                yield from (uri for uri, each in self.documents.items() if each.path in stale)
        if self._settings_in_doubt:
            self._settings_in_doubt = False
            configure_once = cache(self.configure)
            for uri, outcome in self._outcomes.items():
                if outcome.configuration != configure_once(self.documents[uri].path.parent):
                    yield uri

    def configure(self, folder: Path) -> Configuration:
        return configure(folder, self.editor_options.in_force(folder))

    def _show_new(self, problems: tuple[str, ...]) -> None:
        for problem in problems:
            if not any(problem in each.configuration.problems for each in self._outcomes.values()):
                self.messages.show(problem)

    def _record(self, uri: str, outcome: _Outcome) -> None:
        previous = self._outcomes.get(uri, outcome)
        self._outcomes[uri] = outcome
        if previous.configuration != outcome.configuration:
            # No watcher may have told us, so the other documents need a look too.
            self._settings_in_doubt = True
        # Any request can be the first to notice, a hover for one.
        if previous.revision == outcome.revision and previous != outcome:
            self._due.setdefault(uri)
            self.changed_unseen = True
