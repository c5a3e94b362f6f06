"""The files under analysis, with everything that is cached between edits."""

import gc
import os
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.features.cache.carriers import StoredCarriers
from rocm_lsp.features.cache.results import Cache, modified
from rocm_lsp.features.cache.states import digest_of
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.file_analysis import FileAnalysis
from rocm_lsp.features.files.repository import repository_of
from rocm_lsp.features.files.saved_project import SavedProject, tops_around
from rocm_lsp.features.native_analysis import NativeAnalysis
from rocm_lsp.features.notebook_analysis import NotebookAnalysis
from rocm_lsp.semantics.domain.inputs import Source
from rocm_lsp.semantics.domain.patience import Patience
from rocm_lsp.semantics.domain.worlds import worlds_for
from rocm_lsp.semantics.index.search import ProjectIndex
from rocm_lsp.semantics.project.carriers import Shares, carriers_in
from rocm_lsp.semantics.project.installed import find_environment, search_path
from rocm_lsp.semantics.project.native_files import leads_to_copy
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.spreading import with_imports
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.syntax.magics import translate

__all__ = ["Analysis", "AnyAnalysis", "Workspace", "is_partial", "python_of"]

AnyAnalysis = Analysis | FileAnalysis | NativeAnalysis | NotebookAnalysis

ProjectKey = tuple[Hashable, ...]
T = TypeVar("T")
A = TypeVar("A", Analysis, NativeAnalysis)

MOST_MODULES = 2_000
"""Kept only because an analysed file imports them. Past this, a project starts afresh."""
MOST_RESULTS = 400_000
"""Beyond those of the spreading. They take about 3 GB."""
MOST_NEW_OBJECTS = 5_000_000
"""Past them, a sealed project sheds its trees. They take about 800 MB."""
MOST_IDLE_PROJECTS = 3
FEWEST_FOR_A_TREE = 32
"""Files. With fewer, to spread is not worth it."""
_MORE_FOR_EACH_FILE = 50
"""Or what the open files need could fill it, and each edit would start afresh."""


def python_of(analysis: AnyAnalysis) -> Analysis | None:
    """The analysis of the Python in a file, which shares that file's offsets."""
    if isinstance(analysis, NotebookAnalysis):
        return analysis.python
    return analysis if isinstance(analysis, Analysis) else None


def is_partial(analysis: AnyAnalysis) -> bool:
    inner = analysis.python if isinstance(analysis, NotebookAnalysis) else analysis
    return not isinstance(inner, FileAnalysis) and inner.is_partial


class Workspace:
    """For one thread only."""

    def __init__(self, cache: Cache | None = None, patience: Patience | None = None) -> None:
        self.cache, self.patience = cache or Cache(), patience or Patience()
        self.folders: set[Path] = set()
        """Those that the user opened or named. Outside a repository, fixes look through them."""
        self.shares: dict[ProjectKey, Shares] = {}
        """Of the trees that have been spread."""
        self._is_sealed = False
        self._buffers: dict[Path, str] = {}
        self._projects: dict[ProjectKey, Project] = {}
        self._spread_results: dict[ProjectKey, int] = {}
        self._contexts: dict[tuple[Settings, frozenset[Path]], str] = {}
        self._indexes: dict[Path, tuple[SavedProject, ProjectIndex]] = {}
        self._analyses: dict[Path, Analysis | NativeAnalysis] = {}
        self._others: dict[Path, FileAnalysis] = {}
        self._notebooks: dict[Path, NotebookAnalysis] = {}

    def analyse(self, path: Path, text: str, settings: Settings, language: str = "") -> AnyAnalysis:
        """Analyse a file of any format. `language` is the editor's id for it."""
        kind = format_of(path, language, text)
        if kind is Format.PYTHON:
            return self.analyse_python(path, text, settings)
        if kind is Format.NATIVE:
            return self._analyse_in_project(NativeAnalysis, path, text, settings)
        if kind is Format.NOTEBOOK:
            return self._analyse_notebook(path, text, settings)
        if path in self._buffers:
            self.close(path)
        last = self._others.get(path)
        is_same = last and (last.format, last.text, last.settings) == (kind, text, settings)
        if not (last and is_same and last.is_current):
            self._others[path] = FileAnalysis(kind, path, text, settings)
        for each in (path, *self._others[path].inputs):
            self.cache.inputs.note(Source.TEXT, each)
        return self._others[path]

    def analyse_python(self, path: Path, text: str, settings: Settings) -> Analysis:
        """Analyse the text, which stands in for the file on disk until `close`."""
        return self._analyse_in_project(Analysis, path, text, settings)

    def _analyse_in_project(self, kind: type[A], path: Path, text: str, settings: Settings) -> A:
        if self._buffers.get(path) != text:
            self._buffers[path] = text
            with self.patience.endless():  # No change may be taken up by halves.
                self._reload(path)
        last = self._analyses.get(path)
        is_same = last and last.text == text and last.settings == settings and last.is_current
        is_due = last and last.is_partial and not self.patience.is_hurried
        if is_due or not (is_same and isinstance(last, kind)):
            last = self._analyses[path] = kind(self._project(settings), path, text, settings)
        assert isinstance(last, kind)
        return last

    def spread(self, settings: Settings, files_to_check: int) -> None:
        """Find the carriers of a whole tree first, if that is the shorter way through it.

        The tree must then stay as it is, but for fixes.
        """
        if (key := self._key(settings)) in self.shares:
            return
        project = self._project(settings)
        files, root = project.index.files(), os.path.join(settings.root, "")  # noqa: PTH118
        own = [path for path in files if path.suffix == ".py" and str(path).startswith(root)]
        if len(own) <= 2 * files_to_check:
            is_alone = len(own) == sum(path.suffix == ".py" for path in files)
            own = own if is_alone else with_imports(project, own)
            stored = StoredCarriers(self.cache, self.context(settings), settings.root, own)
            if not stored.resume(project, self.in_time):
                if project.carriers.shares:
                    project = self._projects[key] = self._new_project(settings)
                stored.find_afresh(project, self.in_time)
            self.shares[key] = project.carriers.shares
            self._spread_results[key] = len(project.memo)
            self._contexts.clear()

    def has_spread(self, settings: Settings) -> bool:
        return self._key(settings) in self.shares

    def seal(self) -> None:
        """No file is expected to change from here on, which spares time and much memory.

        The collector must be set to run rarely, since its count tells how full the memory is.
        """
        self._is_sealed = True
        for project in self._projects.values():
            project.memo.seal()
        self._shed_if_full()

    def _shed_if_full(self) -> None:
        if self._is_sealed and not self._buffers and gc.get_count()[0] > MOST_NEW_OBJECTS:
            for project in self._projects.values():
                if project.memo.is_sealed:
                    project.shed_trees()
            gc.collect()
            gc.freeze()  # What is left stays to the end, so no later collection need look at it.

    @property
    def is_half_full(self) -> bool:
        return any(self._growth(key) > MOST_RESULTS // 2 for key in self._projects)

    def _growth(self, key: ProjectKey) -> int:
        memo = self._projects[key].memo
        return 0 if memo.is_sealed else len(memo) - self._spread_results.get(key, 0)

    def context(self, settings: Settings) -> str:
        """A digest of all that decides a file's findings, other than the files that they read."""
        if (key := (settings, frozenset(self.folders))) not in self._contexts:
            folders = search_path(find_environment(settings.root, settings.interpreter))
            shares = self.shares.get(self._key(settings))
            self._contexts[key] = digest_of(
                settings,
                sorted(self.folders),
                repository_of(settings.root),
                [(each, modified(each)) for each in folders],
                shares and sorted(carriers_in(shares)),
            )
        return self._contexts[key]

    def for_launches(self, settings: Settings) -> Project:
        """A project of its own, since it evaluates code in another way."""
        project = self._new_project(settings)
        project.follows_search_path = True
        return project

    def in_time(self, work: Callable[[], T]) -> T:
        return work()

    def close(self, path: Path) -> None:
        self._buffers.pop(path, None)
        self._analyses.pop(path, None)
        self._others.pop(path, None)
        self._notebooks.pop(path, None)
        for project in self._projects.values():
            project.release(path)
        for saved, _ in self._indexes.values():
            saved.reload(path)
        self._shed_if_full()

    def forget_projects(self) -> None:
        """Gives up all results, and with them what only closed files needed."""
        self._projects, self._analyses, self._notebooks, self._indexes = {}, {}, {}, {}

    def doubt_disk(self) -> None:
        """The next fix that is planned looks at the project's files again."""
        for saved, _ in self._indexes.values():
            saved.doubt()
        for project in self._projects.values():
            project.plans.clear()

    def stale(self, *, on_disk: bool = True) -> set[Path]:
        """The open files whose findings may have changed because another file did.

        Looking at the disk costs in step with the project, which a key must not.
        """
        self._drop_idle_projects(spare=0)
        if on_disk:
            self.doubt_disk()
            with self.patience.endless():
                for project in self._projects.values():
                    project.refresh()
        current = {path for path, analysis in self._analyses.items() if analysis.is_current}
        others = {path for path, analysis in self._others.items() if not analysis.is_current}
        return (self._buffers.keys() - current) | others

    def _analyse_notebook(self, path: Path, cells: str, settings: Settings) -> NotebookAnalysis:
        last = self._notebooks.get(path)
        translation = last.translation if last and last.text == cells else translate(cells)
        python = self.analyse_python(path, translation.python, settings)
        if not (last and last.translation is translation and last.python is python):
            self._notebooks[path] = NotebookAnalysis(cells, translation, python)
        return self._notebooks[path]

    def _key(self, settings: Settings) -> ProjectKey:
        return settings.root, settings.interpreter, frozenset(self.folders), *_machines(settings)

    def _project(self, settings: Settings) -> Project:
        key = self._key(settings)
        room = MOST_MODULES + _MORE_FOR_EACH_FILE * len(self._buffers)
        room += len(self.shares.get(key, ()))
        if key not in self._projects:
            self._drop_idle_projects(spare=MOST_IDLE_PROJECTS - 1)
            self._projects[key] = self._new_project(settings, self.shares.get(key))
        elif self._projects[key].memo.is_sealed:
            pass
        elif len(self._projects[key]) > room or self._growth(key) > MOST_RESULTS:
            self._projects[key] = self._new_project(settings, self.shares.get(key))
            self._spread_results.pop(key, None)
            self._analyses = {
                p: a for p, a in self._analyses.items() if a.project in self._projects.values()
            }
            gc.collect()  # It is all cycles, and too old for the collector to come by soon.
        return self._projects[key]

    def _new_project(self, settings: Settings, shares: Shares | None = None) -> Project:
        index, worlds = self.index(settings), worlds_for(*_machines(settings))
        root, interpreter = settings.root, settings.interpreter
        project = Project(root, worlds, interpreter, self._buffers, index, self.patience)
        project.carriers.shares = shares or {}
        if self._is_sealed:
            project.memo.seal()
        project.outermost = min(filter(index.top.is_relative_to, self.folders), default=index.top)
        ways = [root.relative_to(each) for each in self.folders if root.is_relative_to(each)]
        project.native_files.is_copy = bool(ways) and all(map(leads_to_copy, ways))
        return project

    def index(self, settings: Settings) -> ProjectIndex:
        """The projects of one repository share it."""
        tops = tops_around(settings.root, self.folders)
        in_use = {project.index for project in self._projects.values()}
        self._indexes = {
            top: each for top, each in self._indexes.items() if top == tops[0] or each[1] in in_use
        }
        if tops[0] not in self._indexes:
            saved = SavedProject(self._unhurried, self.patience)
            self._indexes[tops[0]] = (
                saved,
                ProjectIndex(tops[0], saved, self._buffers, self.cache.inputs),
            )
        saved, index = self._indexes[tops[0]]
        saved.include(tops)
        return index

    def _unhurried(self, work: Callable[[], None]) -> None:
        work()

    def _drop_idle_projects(self, spare: int) -> None:
        """Of those with no open file, only the newest few stay."""
        in_use = {analysis.project for analysis in self._analyses.values()}
        idle = [key for key, project in self._projects.items() if project not in in_use]
        for key in idle[: max(len(idle) - spare, 0)]:
            del self._projects[key]

    def _reload(self, path: Path) -> None:
        for project in self._projects.values():
            project.reload(path)


def _machines(settings: Settings) -> tuple[Hashable, ...]:
    """What the worlds are made from."""
    return (
        *(settings.gpus, settings.platforms, settings.min_torch),
        *(settings.pins, settings.gpu_names, settings.facts),
    )
