"""The files that a file may load, wherever in it the import stands."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from rocm_lsp.semantics.project.project import Project

_LOADERS = ("import_module", "__import__")


class ImportGraph:
    """Of files that do not change."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.imported_by = cache(self._imported_by)
        self.loadable = cache(self._loadable)

    def closure(self, paths: Iterable[Path]) -> set[Path]:
        found = set(pending := [*paths])
        for path in pending:
            pending += (fresh := self.imported_by(path) - found)
            found |= fresh
        return found

    def _loadable(self, program: Path) -> set[Path]:
        """With all of the project, if some of it finds modules by a computed name."""
        project, files = self._project, self.closure(self._with_packages(program))
        if any(name in project.text(path) for path in files for name in _LOADERS):
            own = (path for path in project.index.files() if path.is_relative_to(project.root))
            files.update(path for path in own if path.suffix == ".py")
        return files

    def _imported_by(self, path: Path) -> set[Path]:
        project, found = self._project, set[Path]()
        for line in project.imports(path) if path.suffix in (".py", "") else ():
            source = project.find(path, line.module, line.level)
            inner = (project.submodule(path, line, source, name) for name, _ in line.names if name)
            found.update(each for one in (source, *inner) for each in self._with_packages(one))
        return found

    def _with_packages(self, path: Path | None) -> Iterator[Path]:
        while path:
            yield path
            path = self._project.package_of(path)
