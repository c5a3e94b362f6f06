"""Keeps the carriers of a tree, so that after an edit only some files are searched for them."""

from collections.abc import Callable
from pathlib import Path

from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.cache.states import digest_of
from rocm_lsp.semantics.domain.inputs import Basis
from rocm_lsp.semantics.project.carriers import Carrier, Share
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.spreading import Step, spread


class StoredCarriers:
    def __init__(self, cache: Cache, context: str, root: Path, files: list[Path]) -> None:
        self._cache, self._context, self._files = cache, context, files
        self._name = digest_of(root)[:8]

    def resume(self, project: Project, in_time: Callable[[Step], None]) -> bool:
        """Says whether the files that changed have left the carriers as they were."""
        known = self._cache.get(self._name, self._context, set[Carrier])
        if known is None:
            return False
        context = digest_of(self._context, sorted(known))
        for path in self._files:
            if share := self._cache.get(f"{self._name} {path}", context, Share):
                project.carriers.shares[path] = share
        due = [path for path in self._files if path not in project.carriers.shares]
        bases = spread(project, due, in_time, known)
        if project.carriers.all() != known:
            return False
        self._keep(project, bases)
        return True

    def find_afresh(self, project: Project, in_time: Callable[[Step], None]) -> None:
        self._keep(project, spread(project, self._files, in_time))

    def _keep(self, project: Project, bases: dict[Path, Basis]) -> None:
        found = project.carriers.all()
        self._cache.put(self._name, self._context, 0, found)
        context = digest_of(self._context, sorted(found))
        for path, basis in bases.items():
            self._cache.put(f"{self._name} {path}", context, basis, project.carriers.shares[path])
