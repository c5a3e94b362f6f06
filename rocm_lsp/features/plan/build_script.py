"""What a project's `setup.py` declares on the target."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.launches import Program
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.tracing import Tracer
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

MOST_SCRIPTS = 20
_SETUP = ("setuptools.setup", "distutils.core.setup")
_EXTENSION = "torch.utils.cpp_extension.CUDAExtension"
_WITHOUT_KERNELS = "torch.utils.cpp_extension.CppExtension"


class Skipped(NamedTuple):
    span: Span
    """Of the call that describes it for NVIDIA."""
    is_built_without: bool


class BuildScript(Struct):
    path: Path
    required: list[str] = field(default_factory=list)
    pythons: str = ""
    needs_pkg_resources: bool = False
    extensions: dict[str, Line] = field(default_factory=dict)
    """The compiled modules, each with the call that describes it."""
    sources: dict[str, list[Path]] = field(default_factory=dict)
    """Of each, as far as the run of the script shows them."""
    rows_run: set[int] = field(default_factory=set)
    """Those that a plain install is sure to get to, with no handler around."""
    skipped: dict[str, Skipped] = field(default_factory=dict)
    """Those that only NVIDIA gets with their kernels."""

    @property
    def is_absent(self) -> bool:
        """Its folder is empty, as a submodule that is not checked out."""
        return not any(self.path.parent.glob("*"))

    @property
    def modules(self) -> set[str]:
        """Its extensions by their first names, and the packages that may wrap them."""
        names = {name.partition(".")[0] for name in (*self.extensions, *self.skipped)}
        folder = self.path.parent
        packages = (*folder.glob("*/__init__.py"), *folder.glob("src/*/__init__.py"))
        names.update(each.parent.name for each in packages)
        if self.is_absent:
            names.add(folder.name.replace("-", "_"))
        return names

    def imported_as(self, extension: str, importer: Path) -> str:
        """From outside its folder, the whole package is missing if the extension is."""
        is_inside = importer.is_relative_to(self.path.parent)
        return extension if is_inside else extension.partition(".")[0]


def nearest_builder(scripts: list[BuildScript], extension: str, importer: Path) -> BuildScript:
    """A repository of several projects may hold a copy of one extension for each."""
    builders = (each for each in scripts if extension in (*each.extensions, *each.skipped))
    return max(builders, key=lambda each: len({*each.path.parents} & {*importer.parents}))


def inner_build_scripts(project: Project) -> list[BuildScript]:
    """Those beside its own `setup.py` that compile something, and are installed apart."""
    found = (each for each in project.index.files() if each.match("setup*.py"))
    own = project.root / "setup.py"
    inner = (each for each in found if each != own and each.is_relative_to(project.root))
    compiling = (each for each in inner if "CUDAExtension" in project.text(each))
    return [read_build_script(project, each) for each in islice(compiling, MOST_SCRIPTS)]


def read_build_script(project: Project, path: Path) -> BuildScript:
    script, folder = BuildScript(path), path.parent
    if not project.exists(script.path):
        return script

    def given(call: Call, position: int | None, keyword: str, worlds: Mask = 0) -> list[str]:
        argument = call.argument(position, keyword)
        found = argument.value.all_strings(worlds or project.worlds.amd) if argument else ()
        return [text for _, text, _ in found if HOLE not in text]

    script.needs_pkg_resources = any(
        "pkg_resources" in (line.module, *(name for name, _ in line.names))
        for line in project.imports(path)
    )
    rows = range(len(LineIndex(project.text(path)).starts))
    tracer = Tracer(project, lambda each: rows if each == path else (), (*_SETUP, _EXTENSION))
    trace = tracer.trace(Program(path, ("install",)))
    for line, ways in trace.reached.items():
        script.rows_run.update(line.row for way in ways if not (way.doubt or way.caught))
    for line, call in trace.calls:
        if call.callee == _EXTENSION:
            names, listed = given(call, 0, "name"), given(call, 1, "sources")
            sources = [e for each in listed for e in project.native_files.matching(each, folder)]
            script.extensions |= dict.fromkeys(names, line)
            script.sources |= dict.fromkeys(names, sources)
        else:
            texts = given(call, None, "install_requires")
            script.required += (each for text in texts for each in text.splitlines())
            script.pythons = "".join(given(call, None, "python_requires")[:1])
    module, worlds = project.imported(script.path), project.worlds
    blocks = (each for each in module.containing("Extension") if each.mended())
    events = ((block, each) for block in blocks for each in module.evaluate(block).events)
    calls = [(block, each) for block, each in events if isinstance(each, Call)]

    def built(callee: str, machines: Mask) -> dict[str, Span]:
        return {
            name: module.document.span(block, each.node)
            for block, each in calls
            if each.callee == callee and each.reach & module.entry(block) & machines
            for name in given(each, 0, "name", machines)
        }

    theirs, plain = built(_EXTENSION, worlds.nvidia), built(_WITHOUT_KERNELS, worlds.amd)
    missing = theirs.keys() - built(_EXTENSION, worlds.amd) - script.extensions.keys()
    script.skipped = {name: Skipped(theirs[name], name in plain) for name in sorted(missing)}
    return script
