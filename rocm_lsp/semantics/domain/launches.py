"""One run of a Python program: what it is given, and the events that show where it gets to."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct, field

from rocm_lsp.knowledge.visibility import masks_in_force, read_entry
from rocm_lsp.semantics.domain.events import Event
from rocm_lsp.semantics.domain.values import HOLE, UNKNOWN, Unknown, Value
from rocm_lsp.syntax.nodes import fields, last_name, walk

if TYPE_CHECKING:
    from rocm_lsp.semantics.domain.frames import Evaluation
    from rocm_lsp.semantics.domain.values import Function
    from rocm_lsp.semantics.project.memo import Memo

COMPLETE = "<complete>"
"""Among the parameters that are given, it says that the others have their defaults."""
ARGUMENTS = "<arguments>"
"""Held like a variable, once the code has changed `sys.argv`."""
COUNT = Unknown(is_count=True)
_OF_RANK = ("is_main_process", "is_local_main_process", "is_global_zero")
_KEY, _ON_GPU = "launch", "on GPU"


def turned_into(caught: str, raised: str) -> str:
    """It stands among what is caught, for a handler that raises something else."""
    return f">{caught}>{raised}"


class Program(NamedTuple):
    path: Path
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    """Any other is unset."""
    function: str = ""
    """What a console script calls."""
    is_module: bool = False
    """Its packages are imported first."""
    tests: tuple[str, ...] | None = None
    """If pytest runs it: the class and the function that are picked, as far as any is."""

    @property
    def is_script(self) -> bool:
        return not self.function and self.tests is None

    @property
    def uses_gpu(self) -> bool:
        is_hidden = hides_every_gpu(dict(self.variables).get)
        return not (is_hidden or any(word.endswith(("cpu", "mps")) for word in self.arguments))


def hides_every_gpu(value_of: Callable[[str], str | None]) -> bool:
    """The runtime cuts a list at its first entry that names no GPU."""
    firsts = ((name, text.partition(",")[0]) for name, text in masks_in_force(value_of).items())
    return any(HOLE not in entry and read_entry(name, entry) is None for name, entry in firsts)


def is_count(part: ast.AST) -> bool:
    """As the test of a step or a rank is."""
    tests = (each for each in walk(part) if isinstance(each, ast.Compare | ast.BinOp))
    sides = (side for each in tests for _, side in fields(each))
    is_number = (isinstance(each, ast.Constant) and type(each.value) is int for each in sides)
    return last_name(part) in _OF_RANK or any(is_number)


class When(Enum):
    NOW = auto()
    LATER = auto()
    """It is not called here, but surely will be, as a model's `forward` is."""
    PERHAPS = auto()


class Extent(Enum):
    """Of a variable that the code sets."""

    ALWAYS = auto()
    IF_UNSET = auto()
    FOR_CHILDREN = auto()
    """It goes into a copy of the environment."""


class Option(NamedTuple):
    """The arguments of one `add_argument`."""

    names: tuple[str, ...]
    settings: Mapping[str, Any]
    variables: tuple[str, ...] = ()
    """Those that can stand for it."""


class Parser(Struct, eq=False):
    options: dict[Hashable, Option] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    commands: dict[str, Parser] = field(default_factory=dict)
    command_name: str | None = None

    def gives_help(self, words: Sequence[str]) -> bool:
        own = {name for option in self.options.values() for name in option.names}
        return any(word in ("-h", "--help") and word not in own for word in words)


class Launch:
    """A project that has one follows every call with its arguments, and not only those that matter.

    The program can be changed, and only what read it is then evaluated again.
    """

    def __init__(self, memo: Memo, program: Program) -> None:
        self._memo, self._program = memo, program
        self.parsers: dict[Hashable, Parser] = {}
        self.parsers_used: dict[Path, dict[Parser, None]] = {}
        """By the program."""
        self.flags: dict[str, Value] = {}
        """Those of absl that have been defined."""
        self.variables_read: set[str] = set()
        self.loaded: set[Path] = set()
        self.calls: Counter[object] = Counter()
        self.depth = 0
        self.closures: set[object] = set()
        """Those that are under way."""
        self.fails_to_build: Callable[[str], bool] = lambda module: False

    @property
    def program(self) -> Program:
        """For its path and its arguments."""
        self._memo.read(_KEY)
        return self._program

    def is_main(self, path: Path) -> bool:
        self._memo.read((_KEY, path))
        return self._program.path == path and self._program.is_script

    @property
    def uses_gpu(self) -> bool:
        """Whether a tensor of which nothing is known is taken to be on it."""
        self._memo.read(_ON_GPU)
        return self._program.uses_gpu

    def variable(self, name: str) -> str | None:
        self._memo.read((_KEY, name))
        self.variables_read.add(name)
        return dict(self._program.variables).get(name)

    def flag(self, name: str) -> Value:
        self._memo.read(_KEY)
        return self.flags.get(name, UNKNOWN)

    def use(self, parser: Parser) -> None:
        chosen = (each for name, each in parser.commands.items() if name in self.program.arguments)
        self.parsers_used.setdefault(self.program.path, {}).update(dict.fromkeys([parser, *chosen]))

    def set_defaults(self, parser: Parser, defaults: Mapping[str, Any]) -> None:
        """They may come from a file that the command names, so each program sets them anew."""
        self._memo.read(_KEY)
        parser.defaults |= defaults

    def start(self, program: Program) -> None:
        old, self._program, self.calls = self._program, program, Counter()
        if (old.path, old.arguments) != (program.path, program.arguments):
            self._memo.changed(_KEY)
            self.flags.clear()
            for parser in self.parsers.values():
                parser.defaults = {}
        if (old.path, old.is_script) != (program.path, program.is_script):
            self._memo.changed((_KEY, old.path))
            self._memo.changed((_KEY, program.path))
        if old.uses_gpu != program.uses_gpu:
            self._memo.changed(_ON_GPU)
        for name, _ in {*old.variables} ^ {*program.variables}:
            self._memo.changed((_KEY, name))


class Executed(Event):
    """A statement."""

    caught: frozenset[str] = frozenset()


class Helped(Event):
    """The program prints its help, and ends."""


class Undecided(Event):
    """A part of a test that may go either way, or an `if` that could not be followed through."""

    is_lost: bool
    is_count: bool = False


class Chosen(Event):
    """A call of one of several functions, and it is not known which."""


class Entered(Event):
    callee: Function
    evaluation: Evaluation | None
    """None past a limit."""
    caught: frozenset[str]
    when: When


class Spawned(Event):
    command: str


class Loaded(Event):
    paths: tuple[Path, ...]
    caught: frozenset[str]


class Looked(Event):
    """At a variable."""

    name: str


class Exported(Event):
    name: str
    text: str
    extent: Extent
