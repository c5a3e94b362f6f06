"""Follows a command through shell scripts and launchers to the Python that it runs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from rocm_lsp.features.files import sources
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.files.project_files import read_toml
from rocm_lsp.features.files.sources import SourceError
from rocm_lsp.features.plan.makefiles import Makefile
from rocm_lsp.semantics.domain.launches import Program
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.pytest_runs import collected_for
from rocm_lsp.semantics.project.tracing import Trace, Way
from rocm_lsp.semantics.shell.expansion import with_arguments
from rocm_lsp.semantics.shell.programs import PRINTERS
from rocm_lsp.semantics.shell.records import NOWHERE, Place, Run, Text
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault, check_size
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

DEEPEST = 8
MOST_PROGRAMS = 50
_MOST_TAILS = 8
"""Of a script's path, that are tried within the project."""
_PYTHON = regex(r"python[\d.]*")
_LAUNCHERS = (
    "torchrun",
    "accelerate",
    "deepspeed",
    "colossalai",
    "fabric",
    "lightning",
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate.commands.launch",
    "deepspeed.launcher.runner",
)
_OBSERVERS = (
    "cProfile",
    "pdb",
    "debugpy",
    "coverage",
    "kernprof",
    "viztracer",
    "scalene",
    "ipython",
)
"""They run the script that they are given."""
_PROCESSES = regex(r"--(?:nproc[-_]per[-_]node|num[-_]processes|num[-_]gpus)(?:=(.*))?")
_SERVERS = ("uvicorn", "gunicorn", "streamlit", "gradio")
_APPLICATION = regex(r"[\w.]+:[A-Za-z_]\w*|\S+\.py")
_SOURCING = ("source", ".")
_SHELLS = ("bash", "sh", "zsh", "sbatch", *_SOURCING)
_ONLY_NAME = (*PRINTERS, "grep", "pgrep", "pkill", "which", "apt", "apt-get", "conda", "mamba")
_INSTALLS = regex(r"^uv sync\b|\bpip3? install .*(?<![\w-])torch(?![\w-])")
_REINSTALLS = "This step may put CUDA's torch in the place of ROCm's."
_VENDOR_TEST = "A test of the vendor that was not followed leads here."
_UNREAD = "The script could not be read from here on."
_ENTRY_POINT = regex(r"""["']?([\w.-]+)["']?\s*=\s*["']?([\w.]+):(\w+)""")

Variables = Mapping[str, str]


class Start(Struct):
    """A program that a command starts, or a line of a script that it runs."""

    way: tuple[Line, ...]
    program: Program | None = None
    gap: str = ""
    """Why the line could hide a blocker."""
    is_refusal: bool = False
    named: tuple[Path, ...] = ()
    """The project's Python files among the program's arguments."""


class Follower:
    def __init__(self, project: Project) -> None:
        self.project, self.root = project, project.root
        self.text, self.starts = cache(self._read), cache(self._starts)
        self._made: set[tuple[Path, str]] = set()
        """The runs of `make` within one command."""

    @cached_property
    def console_scripts(self) -> dict[str, tuple[str, str, Line]]:
        """Each with its module, its function, and where it is declared."""
        found = {}
        for path in (self.root / name for name in ("setup.py", "setup.cfg", "pyproject.toml")):
            text = self.text(path) or ""
            names = None
            if path.suffix == ".toml" and text:
                with suppress(OSError, ValueError, AttributeError, TypeError):
                    document = read_toml(path)
                    tables = document.get("project", {}), document.get("tool", {}).get("poetry", {})
                    names = {name for table in tables for name in table.get("scripts", {})}
            for each in _ENTRY_POINT.finditer(text):
                if each[1] in names if names is not None else "console_scripts" in text:
                    found[each[1]] = each[2], each[3], Line(path, text.count("\n", 0, each.start()))
        return found

    @cached_property
    def files_by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in self.project.index.files():
            found.setdefault(path.name, []).append(path)
        return found

    def place(self, path: Path, row: int) -> str:
        return f"{self.shown(path)}:{row + 1}"

    def shown(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def _read(self, path: Path) -> str | None:
        with suppress(OSError, ValueError, RuntimeError, SourceError, Fault):
            if path.is_file() and path.resolve().is_relative_to(self.root.resolve()):
                contents = Contents(path, sources.read(path))
                if contents.format not in (Format.PYTHON, Format.NATIVE):
                    check_size(contents.text)
                return contents.text
        return None

    def _starts(self, command: str, folder: Path) -> list[Start]:
        return self._command(command, {}, (), [folder, self.root])

    def _command(
        self, text: str, variables: Variables, way: tuple[Line, ...], folders: list[Path]
    ) -> list[Start]:
        self._made.clear()
        return [*self._script(None, text, (), variables, way, folders)]

    def follow(self, starts: Iterable[Start], trace: Callable[[Program], Trace]) -> Trace:
        whole, started = Trace(), set[Program]()

        def run(start: Start, doubt: Line | None) -> None:
            """`doubt` is of the program that runs this one."""
            if (program := start.program) is None:
                whole.add(start.way[-1], Way(start.way[:-1], doubt=doubt))
                whole.gaps |= {start.way[-1]: start.gap} if start.gap else {}
                return
            started.add(program)
            part = trace(program)
            reached, done = [*part.reached.items()], 0
            for count, command, way, variables in part.spawned:
                whole.add_below(start.way, doubt, reached[done:count])
                done, lines = count, (*start.way, *way.lines)
                for child in self._command(command, variables, lines, [self.root]):
                    is_new = child.program and child.program not in started
                    if (is_new or not child.program) and len(started) < MOST_PROGRAMS:
                        run(child, doubt or way.doubt)
            whole.add_below(start.way, doubt, reached[done:])
            whole.files |= part.files
            whole.failed |= part.failed
            whole.gaps |= part.gaps
            whole.named |= part.named
            whole.entered |= part.entered
            whole.is_dynamic |= part.is_dynamic
            whole.by_name |= part.by_name
            whole.unresolved |= part.unresolved

        for start in starts:
            run(start, None)
        return whole

    def _script(
        self,
        path: Path | None,
        text: str,
        arguments: Sequence[str],
        variables: Variables,
        way: tuple[Line, ...],
        folders: list[Path],
    ) -> Iterator[Start]:
        runner, lines, folders = Runner(text), LineIndex(text), [*folders]
        runner.shell.is_closed, runner.exported = True, frozenset(variables)
        runner.sourced = lambda name: (
            self.text(found) if (found := self._file(name, folders)) else None
        )
        given = [Excerpt.standing_for(each, NOWHERE) for each in arguments]
        known = {name: Text.of(value) for name, value in {"VALUE": HOLE, **variables}.items()}
        runner.shell.variables = with_arguments(known, given)
        with suppress(Fault):
            runner.script(Excerpt.at(text), Place())
        if path:
            hidden = [each.words[0].span for each in runner.unfollowed]
            places = {_VENDOR_TEST: hidden, _UNREAD: [each.span for each in runner.faults]}
            for why, some in places.items():
                for span in some:
                    yield Start((*way, Line(path, lines.position(span.start)[0])), gap=why)
        for step in runner.steps:
            spans = [e.span for e in step.words] if isinstance(step, Run) else [step.name.span]
            rows = sorted({lines.position(span.start)[0] for span in spans if span != NOWHERE})
            yield from (Start((*way, Line(path, row))) for row in rows if path)
            if isinstance(step, Run):
                words = [word.text for word in step.words]
                if words[0] == "cd" and words[1:] and HOLE not in words[1]:
                    folders.insert(0, Path(os.path.normpath(folders[0] / words[1])))
                values = {
                    k: v.known or (v.text and HOLE)
                    for k, v in step.variables.items()
                    if k.isidentifier() and (k in step.exported or words[0] in _SOURCING)
                }
                here = (*way, Line(path, rows[0])) if path and rows else way
                if here and _INSTALLS.search(step.line) and "rocm" not in step.line.lower():
                    yield Start(here, gap=_REINSTALLS)
                if here and _is_refusal(step):
                    yield Start(here, is_refusal=True)
                yield from self._run(words, values, here, folders)

    def _run(
        self, words: list[str], variables: Variables, way: tuple[Line, ...], folders: list[Path]
    ) -> Iterator[Start]:
        name = words[0].rpartition("/")[2]
        # `$PYTHON train.py` has an unknown first word.
        if name == "pytest" or (_PYTHON.fullmatch(name) and words[1:3] == ["-m", "pytest"]):
            for file, picked in collected_for(self.project, folders[0], words[1:]):
                yield Start(way, Program(file, (), _frozen(variables), "", True, picked))
        elif ("pip", "install") in pairwise([name, *words[1:]]):
            places = (word.partition("[")[0] for word in words if "/" in word or word[:1] == ".")
            own = (self._file(f"{each}/setup.py", folders[:1]) for each in places)
            for setup in filter(None, own) if way else ():
                yield Start(way, Program(setup, ("install",), _frozen(variables)))
        elif name == "make":
            yield from self._make(words[1:], variables, way, folders)
        elif _PYTHON.fullmatch(name) or name in (*_LAUNCHERS, *_OBSERVERS, HOLE):
            program = self._python(words, variables, folders)
            if program:
                given = (each.rpartition("=")[2] for each in program.arguments)
                named_files = (self._file(e, folders) for e in given if e.endswith(".py"))
                yield Start(way, program, named=tuple(filter(None, named_files)))
            elif way and any(word.endswith((".py", HOLE)) for word in words[1:3]):
                yield Start(way, gap="The script that this runs was not found.")
            elif way and name != HOLE and ("-c" in words[1:3] or words[1:2] in ([], ["-"])):
                yield Start(way, gap="Python that is written into a script is not followed.")
        elif name in _SERVERS:
            named = (word.partition(":")[0] for word in words[1:] if _APPLICATION.fullmatch(word))
            find = self._module if name.endswith("icorn") else self._file
            if path := next(filter(None, (find(each, folders) for each in named)), None):
                yield Start(way, Program(path, (), _frozen(variables), is_module=True))
        elif name in self.console_scripts:
            module, function, _ = self.console_scripts[name]
            if path := self._module(module, folders):
                yield Start(
                    way, Program(path, tuple(words[1:]), _frozen(variables), function, True)
                )
        elif name not in (*_SHELLS, *_ONLY_NAME) and (inner := _wrapped(words)):
            yield from self._run(inner, variables, way, folders)
        else:
            rest = [*words] if name not in _SHELLS else words[1:]
            while rest and rest[0].startswith("-"):
                option = rest.pop(0)
                if rest and not (rest[0].startswith("-") or self._file(rest[0], folders)):
                    rest.pop(0)  # It is the option's value.
                if option.startswith("--export="):
                    pairs = (each.split("=", 1) for each in option[9:].split(",") if "=" in each)
                    variables = {**variables, **dict(pairs)}
            path = self._file(rest[0], folders) if rest else None
            text = (path and self.text(path)) or ""
            if path and format_of(path, text=text) is Format.PYTHON:
                yield Start(way, Program(path, tuple(rest[1:]), _frozen(variables)))
            elif path and (name in _SHELLS or format_of(path, text=text) is Format.SHELL):
                if len(way) < DEEPEST and all(each.path != path for each in way):
                    yield from self._script(
                        path, text, rest[1:], variables, way, [*folders, path.parent]
                    )

    def _make(
        self, words: list[str], variables: Variables, way: tuple[Line, ...], folders: list[Path]
    ) -> Iterator[Start]:
        given = dict(pairwise(words))
        folder = given.get("-C", ".")
        path = self._file(f"{folder}/{given.get('-f', 'Makefile')}", folders)
        if path and len(way) < DEEPEST and (key := (path, " ".join(words))) not in self._made:
            self._made.add(key)
            rest = [word for before, word in pairwise(["", *words]) if before not in ("-C", "-f")]
            makefile = Makefile(self.text(path) or "", rest, variables)
            inherited, inside = makefile.environment(HOLE), [path.parent, *folders]
            for row, line in makefile.lines():
                yield Start(here := (*way, Line(path, row)))
                yield from self._script(None, line, (), inherited, here, inside)

    def _python(
        self, words: list[str], variables: Variables, folders: list[Path]
    ) -> Program | None:
        is_parallel, processes = words[0].rpartition("/")[2] in _LAUNCHERS, HOLE
        for index, word in enumerate(words[1:], 1):
            is_parallel |= word in _LAUNCHERS
            if count := _PROCESSES.fullmatch(word):
                processes = count[1] or "".join(words[index + 1 : index + 2])
            is_module = words[index - 1] in ("-m", "--module") and word not in (
                *_LAUNCHERS,
                *_OBSERVERS,
            )
            path = self._module(word, folders) if is_module else None
            folder_main = (
                self._file(f"{word}/__main__.py", folders) if index == 1 and word else None
            )
            if is_module or folder_main or word.endswith(".py") or word == "-c":
                path = path if is_module else folder_main or self._script_file(word, folders)
                if is_parallel:
                    size = processes if processes.isdigit() else HOLE
                    ranks = {
                        "RANK": "0",
                        "LOCAL_RANK": "0",
                        "MASTER_ADDR": HOLE,
                        "MASTER_PORT": HOLE,
                    }
                    variables = {**variables, **ranks, "WORLD_SIZE": size, "LOCAL_WORLD_SIZE": size}
                is_parted = is_parallel and words[index + 1 : index + 2] == ["--"]
                given = tuple(words[index + 1 + is_parted :])
                return Program(path, given, _frozen(variables), "", is_module) if path else None
        return None

    def _module(self, name: str, folders: list[Path]) -> Path | None:
        for folder in folders:
            importer = folder / "__main__.py"
            find = self.project.find
            if path := find(importer, f"{name}.__main__", 0) or find(importer, name, 0):
                return path
            # `-m` takes names that `import` does not, such as `tools.install-x`.
            package, _, last = name.rpartition(".")
            home = find(importer, package, 0) if "-" in last else None
            if path := self._file(f"{last}.py", [home.parent] if home else []):
                return path
        return None

    def _script_file(self, name: str, folders: list[Path]) -> Path | None:
        """It may be run in a copy of the project, as `/workspace/tools/train.py` is."""
        parts = name.split("/")
        # `../other/tools/train.py` is that of a project beside this one.
        starts = range(0 if ".." in parts else len(parts) - 1)[-_MOST_TAILS:]
        tails = (name, *("/".join(parts[start:]) for start in starts))
        return next(filter(None, (self._file(each, folders) for each in tails)), None)

    def _file(self, name: str, folders: list[Path]) -> Path | None:
        tail = name.rpartition(HOLE)[2].lstrip("/") if HOLE in name else name
        paths = (Path(os.path.normpath(folder / tail)) for folder in folders if tail)
        return next((path for path in paths if self.text(path) is not None), None)


def _is_refusal(step: Run) -> bool:
    """An `exit` with an error, because a test for NVIDIA failed."""
    is_error = step.program == "exit" and [each.text for each in step.words[1:]] not in ([], ["0"])
    return is_error and step.place.fallback_of is not None and not step.place.conditional


def _wrapped(words: list[str]) -> list[str]:
    """The Python that a tool such as `pixi run` or `horovodrun` is told to start."""
    starts = (
        i for i, word in enumerate(words[:-1]) if _PYTHON.fullmatch(word) or word == "torchrun"
    )
    return words[next(starts, len(words)) :] if not words[0].endswith((".sh", ".py")) else []


def _frozen(variables: Variables) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(variables.items()))
