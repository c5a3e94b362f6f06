"""The files that can import one another, read as they are needed and never run."""

import os
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import Any

from rocm_lsp.semantics.domain.frames import ALL_STORES, NO_STORES, Frame
from rocm_lsp.semantics.domain.inputs import Source, is_module_name
from rocm_lsp.semantics.domain.launches import Launch
from rocm_lsp.semantics.domain.patience import Patience
from rocm_lsp.semantics.domain.values import UNKNOWN, Imported, Value, join, just
from rocm_lsp.semantics.domain.worlds import Worlds
from rocm_lsp.semantics.index.search import ProjectIndex
from rocm_lsp.semantics.project.advisor import Advisor
from rocm_lsp.semantics.project.carriers import Carriers
from rocm_lsp.semantics.project.headers import Header, read_header
from rocm_lsp.semantics.project.inference import Definition, definitions
from rocm_lsp.semantics.project.installed import find_environment, search_path
from rocm_lsp.semantics.project.lazy_attributes import made_up
from rocm_lsp.semantics.project.memo import Memo
from rocm_lsp.semantics.project.mentions import Mentions
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.namespace_packages import package_above
from rocm_lsp.semantics.project.native_files import NativeFiles
from rocm_lsp.semantics.project.plain_data import is_plain
from rocm_lsp.semantics.project.search_paths import SOURCE_FOLDERS, added_folders
from rocm_lsp.syntax.formats import encoding_of_python
from rocm_lsp.syntax.formatting import FORMATTER_FILES, Formatting, read_formatting
from rocm_lsp.syntax.import_lines import ImportLine, import_lines

MOST_BYTES = 10_000_000
"""Of a file that is read only because another imports it."""

_CATALOGUED = ("torch", "triton", "jax")
"""Known from the catalogue, which says more than their source would."""

_ONLY_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256)
)

Stamp = tuple[int, int] | None


class Project:
    def __init__(
        self,
        root: Path,
        worlds: Worlds,
        interpreter: Path | None,
        buffers: dict[Path, str],
        index: ProjectIndex,
        patience: Patience,
    ) -> None:
        self.root, self.worlds, self.interpreter = root, worlds, interpreter
        self.inputs = index.inputs
        self.memo = Memo(self.inputs)
        self.summarising: list[Frame] = []
        self.carriers = Carriers(self.memo)
        self.progress = 0
        """It grows while files that are not open are looked into."""
        self.patience = patience
        self.postponed: dict[Path, set[Hashable]] = {}
        """The parts of each open file's analysis that are left for later."""
        self.advisor = Advisor(self)
        self.index = index
        """For fixes. Findings ask `mentions`, so that they follow a change."""
        self.mentions = Mentions(index, self.memo)
        self.outermost = index.top
        """The folder that the user asked about, which may lie above a submodule's repository."""
        self.native_files = NativeFiles(self)
        self.launch: Launch | None = None
        self.follows_search_path = False
        """It takes a look at every file, which an editor's first answer cannot wait for."""
        self.plans: dict[Hashable, Any] = {}
        """What the fixes of a file share. Any change to any file empties it."""
        self._buffers = buffers
        self._modules: dict[Path, Module] = {}
        self._texts: dict[Path, str] = {}
        self._imported: set[Path] = set()
        self._listings: dict[Path, tuple[int, frozenset[str]]] = {}
        self._saved: dict[Path, tuple[Stamp, str]] = {}
        self._is_file: dict[Path, bool] = {}

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Path]:
        return iter(self._modules)

    def __contains__(self, path: Path) -> bool:
        return path in self._modules

    def module(self, path: Path) -> Module:
        if path not in self._modules:
            self.note_work(path)
            self._modules[path] = Module(self, path, self._text(path))
        return self._modules[path]

    def imported(self, path: Path) -> Module:
        """A module that another one needs, and that therefore outlives its buffer."""
        self._need(path)
        return self.module(path)

    def text(self, path: Path) -> str:
        self._need(path)
        self.memo.read((path, "text"))
        return self._text(path)

    def unedited_text(self, path: Path) -> str:
        """For a reader that looks at each block for itself once that has been edited."""
        self._need(path)
        self.memo.read((path, "unsplit"))
        return self._text(path)

    def _need(self, path: Path) -> None:
        self._imported.add(path)
        self.memo.read(path)
        self.inputs.note(Source.TEXT, path)

    def note_work(self, path: Path) -> None:
        if path not in self._buffers:
            self.progress += 1
            self.patience.spend()

    def is_edited(self, path: Path) -> bool:
        self.memo.read((path, "edited"))
        return path in self._modules and bool(self._modules[path].edited)

    def has_any(self, path: Path, words: Collection[str]) -> bool:
        return any(word in part for part in self.parts_for(path, words) for word in words)

    def parts_for(self, path: Path, words: Iterable[str]) -> list[str]:
        """Those of its text that may have one. A file that is being edited keeps track of that."""
        if not self.is_edited(path):
            return [self._text(path)]
        module = self._modules[path]
        return [module.document.preamble, *(b.text for w in words for b in module.holding(w))]

    def header(self, path: Path) -> Header:
        def compute() -> Header:
            return read_header(self.text(path), self.worlds.facts.words)

        return self.memo.get((path, "header"), compute, Header())

    def imports(self, path: Path) -> tuple[ImportLine, ...]:
        def compute() -> tuple[ImportLine, ...]:
            self._need(path)
            self.memo.read((path, "import lines"))
            return tuple(import_lines(self._text(path)))

        return self.memo.get((path, "imports"), compute, ())

    def words(self, path: Path) -> frozenset[str]:
        def compute() -> frozenset[str]:
            return frozenset(
                self.text(path).encode(errors="replace").translate(_ONLY_WORDS).decode().split()
            )

        return self.memo.get((path, "words"), compute, frozenset())

    def package_of(self, path: Path) -> Path | None:
        """The `__init__.py` that is loaded just before the file."""

        def compute() -> Path | None:
            folder = (path.parent if path.stem == "__init__" else path).parent
            package = folder / "__init__.py"
            if package != path and self.exists(package):
                return package
            return self.memo.get((folder, "through"), lambda: package_above(self, folder), None)

        return self.memo.get((path, "package"), compute, None)

    def submodule(
        self, importer: Path, line: ImportLine, source: Path | None, name: str
    ) -> Path | None:
        """The module that `from package import name` loads, if the name is one."""
        if source is None:
            is_outside = not line.level and not self._has_folder(_folder_of(importer), line.module)
            qualified = f"{line.module}.{name}".lstrip(".")
            return None if is_outside else self.find(importer, qualified, line.level)
        return next(self.submodules(source, [name]), None)

    def submodules(self, package: Path, names: Iterable[str]) -> Iterator[Path]:
        if package.stem == "__init__":
            for name in sorted(self.entries(_folder_of(package)).intersection(names)):
                if found := self.find(package, name, 1):
                    yield found

    def _has_folder(self, folder: Path, module: str) -> bool:
        first = module.partition(".")[0]

        def compute() -> bool:
            is_around = any(each.name == first for each in (folder, *folder.parents))
            return is_around or any(self._has(root, first) for root in self._roots(folder))

        return self.memo.get((folder, "has", first), compute, False)

    def entries(self, folder: Path) -> frozenset[str]:
        """The modules and folders in it. One look spares a hundred."""
        self.inputs.note(Source.MODULES, folder)
        return self._entries(folder)

    def _has(self, root: Path, name: str) -> bool:
        """Every file asks this of the root, so it must not rest on all that the root holds."""
        for each in (name, f"{name}.py") if self.inputs.is_on else ():
            self.inputs.note(Source.PRESENCE, root / each)
        return name in self._entries(root)

    def _entries(self, folder: Path) -> frozenset[str]:
        self.memo.read((folder, "entries"))
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder][1]

    def _list(self, folder: Path) -> tuple[int, frozenset[str]]:
        unsaved = [path.name for path in self._buffers if path.parent == folder]
        try:
            stamp, names = folder.stat().st_mtime_ns, os.listdir(folder)  # noqa: PTH208
        except (OSError, ValueError):
            stamp, names = 0, []
        stems = (name.removesuffix(".py") for name in (*unsaved, *names))
        return stamp, frozenset(filter(is_module_name, stems))

    def _list_again(self, folder: Path) -> None:
        old, self._listings[folder] = self._listings[folder], self._list(folder)
        if old[1] != self._listings[folder][1]:
            self.memo.changed((folder, "entries"))

    def _text(self, path: Path) -> str:
        if path not in self._texts:
            self.note_work(path)
            self._texts[path] = self._read(path)
        return self._texts[path]

    def reload(self, path: Path) -> None:
        """Take up a change in the file's buffer or, if it has none, on disk."""
        self.plans.clear()
        text = self._read(path) if path in self._texts else None
        if text is None or text != self._texts[path]:
            self.mentions.edited(path, self._buffers.get(path))
        if text is not None and text != self._texts[path]:
            # Once a file is split, a key costs only its block.
            is_typed_in = path in self._buffers and path.suffix == ".py"
            module = self.module(path) if is_typed_in else self._modules.get(path)
            self._texts[path] = text
            if not (module and module.edited):
                self.memo.changed((path, "edited" if module else "unsplit"))
            if module and module.update(text).leaves_alone("import"):
                self.memo.recheck((path, "text"))
            else:
                self.memo.changed((path, "import lines"))
                self.memo.changed((path, "text"))
        listing, name = self._listings.get(path.parent), path.name.removesuffix(".py")
        if listing and is_module_name(name) and name not in listing[1]:
            self._list_again(path.parent)
        if path in self._is_file and self._is_file[path] != self._probe(path):
            del self._is_file[path]
            self.memo.forget(path)

    def release(self, path: Path) -> None:
        """The file's buffer is gone. It stays in memory only if another file imports it."""
        self.memo.drop((path, "analysis"))
        self.postponed.pop(path, None)
        is_spare = path not in self._imported and not self.memo.is_sealed
        if is_spare and (module := self._modules.pop(path, None)):
            module.discard()
            self.memo.changed((path, "unsplit"))
        self.reload(path)

    def shed_trees(self) -> None:
        """They and what holds their nodes take most of the memory, and are seldom needed again."""
        self.memo.keep_only(lambda key, value: is_plain(key) and is_plain(value))
        self.plans.clear()
        for module in self._modules.values():
            for block in module.document.walk():
                block.drop_tree()

    def refresh(self) -> None:
        """Take up all changes on disk."""
        self.plans.clear()
        self.mentions.refresh()
        for folder, (modified, _) in list(self._listings.items()):
            if _modified(folder) != modified:
                self._list_again(folder)
        for path, (stamp, _) in list(self._saved.items()):
            if path not in self._buffers and _stamp(path) != stamp:
                self.reload(path)
        for path, was_file in list(self._is_file.items()):
            if self._probe(path) != was_file:
                self.reload(path)

    def find(self, importer: Path, name: str, level: int) -> Path | None:
        folder = _folder_of(importer)
        found = self.memo.get((folder, name, level), lambda: self._find(folder, name, level), None)
        return None if not level and found == importer and found.stem != "__init__" else found

    def installed(self, qualified_name: str) -> Value:
        """What a name in a package of the environment holds."""
        key = ("installed", qualified_name)
        return self.memo.get(key, lambda: self._installed(qualified_name), UNKNOWN)

    def infer(self, path: Path, offset: int) -> list[Definition]:
        lines = self.module(path).document.lines
        folders = [*self._roots(path.parent), *self._search_path]
        return definitions(lines.text, *lines.position(offset), self.root, folders)

    def formatting(self, path: Path) -> Formatting:
        """What the nearest settings of a formatter or a linter say."""
        found = Formatting()
        for folder in path.parents:
            for name in FORMATTER_FILES:
                if self._is_there(folder / name, Source.TEXT):
                    found = found.over(read_formatting(name, self._read(folder / name)))
            if self._is_there(folder / ".git", Source.PRESENCE):
                break
        return found

    def _is_there(self, path: Path, wanted: Source) -> bool:
        found = os.path.exists(path)  # noqa: PTH110 (it never raises)
        self.inputs.note(wanted if found else Source.ABSENCE, path)
        return found

    def defines(self, path: Path, name: str) -> bool:
        return not name.startswith("_") and self.imported(path).globals(NO_STORES)(name) is not None

    def exported(self, path: Path, name: str, depth: int = ALL_STORES) -> Value:
        """What `from module import name` gives, with re-exports followed."""
        depth = min(depth, ALL_STORES)
        key = (path, "export", name, depth)
        return self.memo.get(key, lambda: self._exported(path, name, depth), UNKNOWN)

    @cached_property
    def _search_path(self) -> list[Path]:
        return search_path(find_environment(self.root, self.interpreter))

    def _installed(self, qualified_name: str) -> Value:
        module, _, name = qualified_name.rpartition(".")
        if not all(part.isidentifier() for part in module.split(".")):
            return UNKNOWN
        path = next(
            filter(None, (self._module_in(root, module) for root in self._search_path)), None
        )
        if path is None:
            return UNKNOWN
        value = self.exported(path, name)
        # A module that makes its names up at run time may declare them in a stub.
        if value is UNKNOWN and self.exists(path.with_suffix(".pyi")):
            source = f"from {module} import {name}"
            for found in definitions(source, 0, len(source), self.root, self._search_path):
                if found.path.suffix == ".py":
                    return self.exported(found.path, found.name)
        return value

    def _exported(self, path: Path, name: str, depth: int) -> Value:
        value = self.imported(path).globals(depth)(name)
        if value is None or value.only() == Imported(path, name):
            submodule = self._module_in(path.parent, name) if path.stem == "__init__" else None
            value = UNKNOWN if submodule or value else made_up(self.imported(path), name, depth)
            if value is UNKNOWN:
                return just(Imported(submodule)) if submodule else UNKNOWN
        followed = [
            (
                mask,
                self.exported(a.path, a.name, depth)
                if isinstance(a, Imported) and a.name
                else just(a),
            )
            for mask, a in value.alternatives
        ]
        return join(followed).derived(value)

    def _find(self, folder: Path, name: str, level: int) -> Path | None:
        if level:
            base = (folder, *folder.parents)[level - 1 : level]
            return self._module_in(base[0], name) if base else None
        parts = name.split(".")
        if parts[0] in _CATALOGUED or not all(part.isidentifier() for part in parts):
            return None
        # A package's folders may lack `__init__.py`, but its name still shows where it starts.
        around = [each.parent for each in (folder, *folder.parents) if each.name == parts[0]]
        for root in (*self._roots(folder), *around):
            if self._has(root, parts[0]) and (found := self._module_in(root, name)):
                return found
        if not self.follows_search_path:
            return None
        added = self.memo.get("added folders", lambda: added_folders(self), list[Path]())
        known = (root for root in added if self._has(root, parts[0]))
        meant = {*filter(None, (self._module_in(root, name) for root in known))}
        return meant.pop() if len(meant) == 1 else None

    def _roots(self, folder: Path) -> list[Path]:
        """Where an absolute import may start: not inside a package, whose files are no modules."""
        return self.memo.get((folder, "roots"), lambda: self._find_roots(folder), [])

    def _find_roots(self, folder: Path) -> list[Path]:
        roots = []
        for candidate in (folder, *folder.parents):
            if not self.exists(candidate / "__init__.py"):
                roots.append(candidate)
                if not candidate.parent.is_relative_to(self.root):
                    break
        return list(dict.fromkeys([*roots, *map(self.root.joinpath, SOURCE_FOLDERS), self.root]))

    def _module_in(self, folder: Path, name: str) -> Path | None:
        stem = folder.joinpath(*name.split("."))
        candidates = [stem / "__init__.py", *[stem.with_name(f"{stem.name}.py")] * bool(name)]
        return next(map(_interned, filter(self.exists, candidates)), None)

    def exists(self, path: Path) -> bool:
        self.memo.read(path)
        self.inputs.note_probe(path)
        if path not in self._is_file:
            self._is_file[path] = self._probe(path)
        return self._is_file[path]

    def _probe(self, path: Path) -> bool:
        return path in self._buffers or _stamp(path) is not None

    def _read(self, path: Path) -> str:
        if path in self._buffers:
            return self._buffers[path]
        stamp = _stamp(path)
        if path not in self._saved or self._saved[path][0] != stamp:
            is_readable = stamp is not None and stamp[1] <= MOST_BYTES
            self._saved[path] = stamp, _source(path) if is_readable else ""
        return self._saved[path][1]


@lru_cache(8192)
def _folder_of(path: Path) -> Path:
    """One object for each, which a dictionary finds without comparing."""
    return _interned(path.parent)


@lru_cache(16384)
def _interned(path: Path) -> Path:
    return path


def _source(path: Path) -> str:
    """With its own line ends, or opening the file would count as editing every line."""
    try:
        data = path.read_bytes()
        if path.suffix not in (".py", ".pyi", ".pyw", ""):
            return data.decode("utf-8-sig", "surrogateescape")
        return data.decode(encoding_of_python(data))
    except (OSError, SyntaxError, ValueError, LookupError):
        return ""  # Its own check reports that; here its names are just unknown.


def _modified(folder: Path) -> int:
    try:
        return folder.stat().st_mtime_ns
    except (OSError, ValueError):
        return 0


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_size) if S_ISREG(status.st_mode) else None
