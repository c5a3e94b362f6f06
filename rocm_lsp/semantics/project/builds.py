"""Reads the project's builds from the evaluation of its Python."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct, field

from rocm_lsp.semantics.domain.builds import FORCING_OPTIONS, Options, Place, Recipe, Route
from rocm_lsp.semantics.domain.events import Call, Event, Literal, Test
from rocm_lsp.semantics.domain.kernel_texts import stored_in
from rocm_lsp.semantics.domain.values import HOLE, Axis, Const, Map, Seq, Site, Unknown, Value, just
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project.kernel_literals import kernel_literals
from rocm_lsp.semantics.project.reach import reaching
from rocm_lsp.semantics.project.spreading import imported_by
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.formats import NATIVE_SOURCES
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project

_Parameter = tuple[int | None, str]
_EXTENSION = "torch.utils.cpp_extension."
_WORDS = ("cpp_extension", "RawKernel", "RawModule", "_compile_kernel", "cu")
_MAY_BUILD = regex(r"Extension\b|extension\(|load|Raw[KM]|_compile_kernel|\.cu\b")
_NAMES_BUILDER = regex(r"cpp_extension|Raw[KM]|_compile_kernel")
_KNOWS_VENDORS = regex(r"(?i)rocm|(?<![a-z])hip(?![a-z])")
_SOURCE = regex(r"""["']([\w./-]+\w\.cu)["']""")
_VENDOR_TESTS = ("torch.version.", f"{_EXTENSION}ROCM_HOME", f"{_EXTENSION}IS_HIP")
_OPTION = regex(rf"(-[DUI]|-isystem|--include-path|{'|'.join(FORCING_OPTIONS)})[ =]*")
_MOST_TEXTS = 32


class _Builder(NamedTuple):
    route: Route
    files: _Parameter | None = None
    texts: _Parameter | None = None
    flags: _Parameter = (None, "extra_cuda_cflags")
    folders: _Parameter = (None, "extra_include_paths")


_BUILDERS = {
    f"{_EXTENSION}CUDAExtension": _Builder(
        Route.EXTENSION, (1, "sources"), None, (None, "extra_compile_args"), (2, "include_dirs")
    ),
    f"{_EXTENSION}load": _Builder(
        Route.LOAD, (1, "sources"), None, (3, "extra_cuda_cflags"), (6, "extra_include_paths")
    ),
    f"{_EXTENSION}load_inline": _Builder(Route.INLINE, texts=(2, "cuda_sources")),
    "torch.cuda._compile_kernel": _Builder(
        Route.RAW, None, (0, "kernel_source"), (None, "nvcc_options"), (None, "cuda_include_dirs")
    ),
    "cupy.RawKernel": _Builder(Route.RAW, None, (0, "code"), (2, "options")),
    "cupy.RawModule": _Builder(Route.RAW, None, (None, "code"), (None, "options")),
}


class Piece(NamedTuple):
    path: Path
    digest: int | None = None
    """Of a string in a Python file."""


class Job(NamedTuple):
    """One run of the compiler."""

    pieces: tuple[Piece, ...]
    recipe: Recipe


class Builds(Struct):
    jobs: dict[Job, None] = field(default_factory=dict)
    sites: dict[Site, list[Job]] = field(default_factory=dict)
    """The call that starts each."""
    open_ended: dict[Path, Recipe | None] = field(default_factory=dict)
    """By its script: a build with unknown sources. None if the vendor decides which they are."""
    named: set[Path] = field(default_factory=set)
    """The sources that code names where ROCm gets there."""
    left_out: set[Path] = field(default_factory=set)
    """Those that it names for others."""
    refused: set[Path] = field(default_factory=set)
    """Those that a build takes on some machine. Unless they have a job, that is not ROCm."""


def builds_of(project: Project) -> Builds:
    def compute() -> Builds:
        found = Builds()
        paths = {path for word in _WORDS for path in project.mentions.files(word, project.root)}
        for path in sorted(paths):
            if path.suffix == ".py" and not project.native_files.is_vendored(path):
                own = _in_file(project, path)
                found.jobs |= own.jobs
                found.sites |= own.sites
                found.open_ended |= own.open_ended
                found.refused |= own.refused
                found.named |= own.named
                found.left_out |= own.left_out
        return found

    return project.memo.get("builds", compute, Builds())


def _in_file(project: Project, path: Path) -> Builds:
    def compute() -> Builds:
        found, text = Builds(), project.text(path)
        names = _SOURCE.findall(text)
        if not _NAMES_BUILDER.search(text) and not (names and _may_choose(project, path)):
            found.named = {
                e for name in names for e in project.native_files.matching(name, path.parent)
            }
            return found
        module = project.imported(path)
        imported = (each for line in project.imports(path) for each in line.names)
        aliases = [to for name, to in imported if _MAY_BUILD.search(name)]
        blocks = [
            block
            for block in module.document.walk()
            if (_MAY_BUILD.search(block.text) or any(map(block.mentions, aliases)))
            and block.mended()
        ]
        events = [(block, event) for block in blocks for event in module.evaluate(block).events]
        told = {event.inner for _, event in events if _builder(event)}
        for block, event in events:
            if isinstance(event, Call) and (builder := _builder(event)):
                if Site.of(module, block, event.node) not in told:
                    _Reading(module, block, event, found).read(builder)
            elif isinstance(event, Literal):
                _Reading(module, block, event, found).note(event.value)
        return found

    return project.memo.get((path, "builds"), compute, Builds())


def _may_choose(project: Project, path: Path) -> bool:
    """Whether it may choose sources by the vendor, or hand them to a helper that builds."""
    if _KNOWS_VENDORS.search(project.text(path)):
        return True
    return any(_NAMES_BUILDER.search(project.text(each)) for each in imported_by(project, path))


def _builder(event: Event) -> _Builder | None:
    return _BUILDERS.get(event.callee) if isinstance(event, Call) else None


class _Reading:
    def __init__(self, module: Module, block: Block, event: Event, found: Builds) -> None:
        self._module, self._block, self._event, self._found = module, block, event, found
        self._files, self._worlds = module.project.native_files, module.project.worlds

    def note(self, value: Value) -> None:
        is_pattern = any("*" in text or HOLE in text[1:] for _, text, _ in value.strings())
        if not is_pattern and (every := self._sources(value, self._worlds.all)):
            named = self._sources(value, self._targets())
            self._found.named |= named
            self._found.left_out |= every - named

    def read(self, builder: _Builder) -> None:
        targets, files = self._targets(), self._given(builder.files)
        if files:
            self._found.refused |= self._sources(files, self._worlds.all)
        if not targets:
            if files and self._is_lost():
                self._read_lost(builder, files)
            return
        recipe = Recipe(
            builder.route,
            self._options(builder, targets, is_amd=True),
            self._options(builder, self._worlds.nvidia, is_amd=False),
            tuple(self._removals(builder, targets)),
        )
        every = [(Piece(path),) for path in sorted(self._sources(files, targets))] if files else []
        jobs = [*every, *self._texts(self._given(builder.texts), targets)]
        site = Site.of(self._module, self._block, self._event.node)
        self._found.sites[site] = [Job(pieces, recipe) for pieces in jobs]
        self._found.jobs |= dict.fromkeys(self._found.sites[site])
        if builder.files and not (files and _is_known(files, targets) and every):
            is_chosen = files and files.doubt & Axis.VENDOR and not every
            self._found.open_ended.setdefault(self._module.path, None if is_chosen else recipe)

    def _targets(self) -> Mask:
        """A build that ROCm misses by accident, as for want of nvcc, is judged as NVIDIA has it."""
        event, worlds, module, block = self._event, self._worlds, self._module, self._block
        if not event.reach & worlds.amd:
            tests = (each for each in module.evaluate(block).events if isinstance(each, Test))
            facts = (origin.name for test in tests for origin in test.origins)
            is_meant = any(name.startswith(_VENDOR_TESTS) for name in facts)
            return 0 if is_meant else event.reach & worlds.nvidia
        # A search for the users of each function that names a source would cost too much.
        if not isinstance(event, Call):
            return event.reach & worlds.amd
        return event.reach & worlds.amd & reaching(module, block, event.function is not None)

    def _is_lost(self) -> bool:
        """Whether a test on the way could not be followed for ROCm."""
        tests = (e for e in self._module.evaluate(self._block).events if isinstance(e, Test))
        return any(test.reach & self._worlds.amd & ~(test.true | test.false) for test in tests)

    def _read_lost(self, builder: _Builder, files: Value) -> None:
        """It may get any arm's headers, and surely the sources that every arm with kernels has."""
        anyones = self._options(builder, self._worlds.all, is_amd=True)
        recipe = Recipe(builder.route, Options(folders=anyones.folders, forced=anyones.forced))
        arms = (self._sources(just(atom), self._worlds.all) for atom in files.atoms())
        lists = [each for each in arms if any(path.suffix == ".cu" for path in each)]
        common = sorted(set.intersection(*lists)) if lists else []
        self._found.jobs |= dict.fromkeys(Job((Piece(path),), recipe) for path in common)
        if not lists:
            self._found.open_ended.setdefault(self._module.path, recipe)

    def _given(self, parameter: _Parameter | None) -> Value | None:
        call = self._event
        argument = call.argument(*parameter) if parameter and isinstance(call, Call) else None
        return argument.value if argument else None

    def _sources(self, value: Value, worlds: Mask) -> set[Path]:
        texts = {text for _, text, _ in value.all_strings(worlds) if text.endswith(NATIVE_SOURCES)}
        folder = self._module.path.parent
        is_path = lambda text: " " not in text and text.rpartition("/")[2].strip(HOLE)[0] != "."  # noqa: E731
        return {
            path for text in filter(is_path, texts) for path in self._files.matching(text, folder)
        }

    def _texts(self, value: Value | None, worlds: Mask) -> list[tuple[Piece, ...]]:
        """Each way in which the source may be put together."""
        if value is None:
            return []
        texts = [text for _, text, _ in value.strings(worlds)]
        for atom in value.atoms(worlds):
            if isinstance(atom, Seq):
                texts.append("".join(t for i in atom.items for _, t, _ in i.all_strings(worlds)))
        found = [pieces for text in texts if (pieces := tuple(self._pieces(text)))]
        if found or _is_known(value, worlds):
            return found[:_MOST_TEXTS]
        # It came by a way that was not followed, most likely from this file.
        own = tuple(Piece(self._module.path, digest) for digest in kernel_literals(self._module))
        return [own] if own else []

    def _pieces(self, text: str) -> Iterator[Piece]:
        for path, digest in stored_in(text):
            if digest is not None:
                yield Piece(Path(path), digest)
            elif HOLE not in path.rpartition("/")[2]:
                yield from map(Piece, self._files.matching(path, self._module.path.parent)[:1])

    def _flags(self, builder: _Builder, worlds: Mask) -> Iterator[Const]:
        for mask, atom in given.alternatives if (given := self._given(builder.flags)) else ():
            lists = [Value(((mask, atom),))]
            if isinstance(atom, Map):
                keyed = ((text, flags) for key, flags in atom.pairs for _, text, _ in key.strings())
                lists = [flags for key, flags in keyed if key in ("nvcc", "hipcc")]
            yield from (flag for each in lists for _, _, flag in each.all_strings(mask & worlds))

    def _options(self, builder: _Builder, worlds: Mask, *, is_amd: bool) -> Options:
        defined, folders = self._given((None, "define_macros")), self._given(builder.folders)
        macros: dict[str, str | None] = dict(_defined(defined, worlds)) if defined else {}
        patterns = [text for _, text, _ in folders.all_strings(worlds)] if folders else []
        forced: list[str] = []
        for option, operand in _parsed(str(each.value) for each in self._flags(builder, worlds)):
            name, has_value, value = operand.partition("=")
            if is_amd and builder.route is Route.EXTENSION:
                name = name.replace("CUDA", "HIP", 1)
            if option in ("-D", "-U"):
                macros[name] = None if option == "-U" else value if has_value else "1"
            else:
                (forced if option in FORCING_OPTIONS else patterns).append(operand)
        script, call = self._module.path.parent, self._event
        is_open = isinstance(call, Call) and any(each.starred for each in call.arguments)
        flags = self._given(builder.flags)
        return Options(
            tuple((name, value and value.replace(HOLE, "_")) for name, value in macros.items()),
            tuple({path: None for each in patterns for path in self._files.folders(each, script)}),
            not is_open and all(_is_known(each, worlds) for each in (defined, flags) if each),
            not is_open and (folders is None or _is_known(folders, worlds)),
            tuple(path for each in forced for path in self._files.matching(each, script)[:1]),
        )

    def _removals(self, builder: _Builder, worlds: Mask) -> Iterator[tuple[str, Place]]:
        for flag in self._flags(builder, worlds):
            if flag.site and str(flag.value).startswith("-U"):
                module, block, _ = flag.site
                module.depend_on_rows()
                span = module.document.span(block, flag.site.node)
                yield str(flag.value)[2:], Place(module.path, span)


def _parsed(flags: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The preprocessor's options, each with an operand that is joined to it or comes next."""
    rest = (flag.strip() for flag in flags)
    for flag in rest:
        if found := _OPTION.match(flag):
            yield found[1], flag[found.end() :] or next(rest, "")


def _defined(pairs: Value, worlds: Mask) -> Iterator[tuple[str, str]]:
    for mask, leaf in pairs.leaves(worlds):
        for pair in leaf.atoms(mask):
            if isinstance(pair, Seq) and len(pair.items) == 2:
                given = pair.items[1].only(mask)
                value = given.value if isinstance(given, Const) else None
                for _, name, _ in pair.items[0].strings(mask):
                    yield name, "1" if value is None else str(value)


def _is_known(value: Value, worlds: Mask) -> bool:
    atoms = (atom for mask, leaf in value.leaves(worlds) for atom in leaf.atoms(mask))
    return not any(
        isinstance(atom, Unknown)
        or (isinstance(atom, Seq | Map) and not atom.exact)
        or (isinstance(atom, Const) and HOLE in str(atom.value).rpartition("/")[2][:3])
        for atom in atoms
    )
