"""The files that a file may load, wherever in it the import stands."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from rocm_lsp.semantics.domain.facts import is_absent, module_entry
from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.spreading import imported_by
from rocm_lsp.syntax.import_lines import ImportLine
from rocm_lsp.syntax.nodes import walk
from rocm_lsp.text.patterns import regex

_LOADERS = ("instantiate(", "import_module", "__import__", "runpy")
_SPAWNERS = ("subprocess", "os.system", "os.exec")
_SCRIPT = regex(r"""\.(?:py|sh)["' ]|["' ]-m["' ]|torchrun""")


class ImportGraph:
    """Of files that do not change."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.imported_by = cache(self._imported_by)
        self.loadable = cache(self._loadable)
        self.namesakes = cache(self._namesakes)
        self.within = cache(self._within)

    def closure(self, paths: Iterable[Path]) -> set[Path]:
        found = set(pending := [*paths])
        for path in pending:
            pending += (fresh := self.imported_by(path) - found)
            found |= fresh
        return found

    def leading_to(self, goals: Iterable[Path], starts: set[Path]) -> set[Path]:
        """The starts whose closure has one of the goals."""
        importers = defaultdict[Path, list[Path]](list)
        for path in self.closure(starts):
            for each in self.imported_by(path):
                importers[each].append(path)
        found = set(pending := [*goals])
        for path in pending:
            pending += (fresh := set(importers[path]) - found)
            found |= fresh
        return found & starts

    def packages_needed(self, programs: Iterable[Path]) -> dict[str, Path]:
        """The outside packages that are imported under no condition, each with its first file."""
        project, found = self._project, dict[str, Path]()
        seen = set(pending := [*programs])
        for path in pending:
            lines = self._sure_imports(path) if path.suffix == ".py" else []
            for line in lines:
                name = line.module.partition(".")[0]
                is_found = any(project.find(path, each, 0) for each in (name, line.module))
                is_own = line.level or is_found or name in self._top_modules
                is_folder = any(name in project.entries(e) for e in (path.parent, project.root))
                if not (is_own or is_folder or name in sys.stdlib_module_names):
                    found.setdefault(name, path)
            modules = imported_by(project, path, lines)
            fresh = {each for module in modules for each in self._with_packages(module)} - seen
            pending += sorted(fresh)
            seen |= fresh
        return found

    def insists_on(self, path: Path, package: str) -> bool:
        """Whether the file imports it somewhere, and nowhere with a handler for its absence."""
        lines = (each for each in self._project.imports(path) if not each.is_for_types)
        if not any(each.module.partition(".")[0] == package and not each.level for each in lines):
            return False
        blocks = (e for e in self._project.imported(path).containing("except") if e.mended())
        nodes = (node for block in blocks for node in walk(*block.tree.statements))
        tried = (each for node in nodes if isinstance(node, ast.Try) for each in node.body)
        return all(name.partition(".")[0] != package for e in tried for name in _sure_to_import(e))

    def _sure_imports(self, path: Path) -> list[ImportLine]:
        """Also the fallback for a package that the target lacks."""
        lines = self._project.imports(path)
        may_fall_back = any(not e.is_plain and is_absent(module_entry(e.module)) for e in lines)
        blocks = self._project.imported(path).containing("except") if may_fall_back else ()
        statements = (each for block in blocks if block.mended() for each in block.tree.statements)
        fallbacks = {name for each in statements for name in _sure_to_import(each)}
        return [each for each in lines if each.is_plain or each.module in fallbacks]

    def _within(self, folder: Path) -> set[Path]:
        """Its modules, and all that they may import."""
        inside = (each for each in self._project.index.files() if each.is_relative_to(folder))
        return self.closure(each for each in inside if each.suffix == ".py")

    def _namesakes(self, path: Path) -> list[Path]:
        """The project's modules that have the name of one which the file takes from outside."""
        project = self._project
        lines = project.imports(path) if path.suffix == ".py" else ()
        outside = {e.module for e in lines if not (e.level or project.find(path, e.module, 0))}
        names = {name.partition(".")[0] for name in outside} - sys.stdlib_module_names
        names -= {module_name(each) for each in self._with_packages(path)}
        return [each for name in sorted(names) for each in self._top_modules.get(name, ())]

    @cached_property
    def _top_modules(self) -> dict[str, list[Path]]:
        project, found = self._project, dict[str, list[Path]]()
        for path in project.index.files():
            is_own = path.suffix == ".py" and path.is_relative_to(project.root)
            if is_own and not project.package_of(path):
                found.setdefault(module_name(path), []).append(path)
        return found

    def _loadable(self, program: Path) -> set[Path]:
        """With all of the project, if some of it finds modules by name or runs a script."""
        project, files = self._project, self.closure(self._with_packages(program))
        if any(map(_may_run_anything, map(project.text, files))):
            own = (path for path in project.index.files() if path.is_relative_to(project.root))
            files.update(path for path in own if path.suffix in (".py", ".sh"))
        return files

    def _imported_by(self, path: Path) -> set[Path]:
        named = imported_by(self._project, path) if path.suffix in (".py", "") else ()
        return {each for module in named for each in self._with_packages(module)}

    def _with_packages(self, path: Path | None) -> Iterator[Path]:
        while path:
            yield path
            path = self._project.package_of(path)


def _sure_to_import(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import(names):
            return [each.name for each in names]
        case ast.ImportFrom(str(module)):
            return [module]
        case ast.Try(body, [handler, *_]):
            tried = (name for each in body for name in _sure_to_import(each))
            if any(is_absent(module_entry(name)) for name in tried):
                return [name for each in handler.body for name in _sure_to_import(each)]
    return []


def _may_run_anything(text: str) -> bool:
    may_spawn = any(name in text for name in _SPAWNERS) and _SCRIPT.search(text)
    return bool(may_spawn) or any(name in text for name in _LOADERS)
