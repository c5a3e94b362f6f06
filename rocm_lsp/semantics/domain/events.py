"""What the evaluator saw a block do. Rules, hovers and hints read these and nothing else."""

import ast
from pathlib import Path

from msgspec import Struct

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.semantics.domain.values import (
    Class,
    Const,
    Function,
    Given,
    Imported,
    Instance,
    Origins,
    Ref,
    Site,
    Value,
)
from rocm_lsp.semantics.domain.worlds import Mask

Handler = ast.ExceptHandler | ast.With


class _Happening(Struct, eq=False, kw_only=True):
    reach: Mask = 0
    function: ast.FunctionDef | ast.Lambda | None = None
    """None if it runs at import."""
    inner: Site | None = None
    """Where it happened, if that is in a helper, to something that the call at `node` passed."""
    passed: frozenset[object] = frozenset()
    """The traces of that."""


class Event(_Happening):
    node: ast.AST

    @property
    def in_helper(self) -> bool:
        return self.inner is not None

    def operands(self) -> list[Value]:
        return []


class Magic(Event):
    """A line or a cell of a notebook that is not Python."""


class Use(Event):
    """A name or attribute that stands for something in the catalogue."""

    name: str
    entry: Entry
    call: ast.Call | None = None
    through_variable: bool = False


class Import(Event):
    """One name of an import from outside the project; `node` is its alias or the star."""

    statement: ast.Import | ast.ImportFrom
    name: str
    entry: Entry | None


class Argument(Struct, eq=False):
    node: ast.AST
    value: Value
    keyword: str = ""
    starred: bool = False

    @property
    def given(self) -> Given:
        return Given(self.value, self.keyword, self.starred)


class Call(Event):
    callee: str
    """A qualified name, or `.name` for a method or for a function of the project."""
    arguments: list[Argument]
    target: Function | None = None
    caught: frozenset[str] = frozenset()
    """The exceptions that a handler around it takes."""

    def argument(self, position: int | None, keyword: str = "") -> Argument | None:
        for index, argument in enumerate(self.arguments):
            if argument.starred:
                position = None
            elif argument.keyword == keyword if argument.keyword else index == position:
                return argument
        return None

    def attribute(self) -> str:
        """For `getattr` and `hasattr`: the qualified name that is asked for, if it is known."""
        match [argument.value.only() for argument in self.arguments[:2]]:
            case [Ref(name=owner), Const(value=label)]:
                return f"{owner}.{label}"
        return ""

    def operands(self) -> list[Value]:
        return [argument.value for argument in self.arguments]


class Comparison(Event):
    """Also `startswith` and a look-up by key, with `in` as their operator."""

    left: Value
    operator: str
    right: Value
    result: Value

    def operands(self) -> list[Value]:
        return [self.left, self.right]


class Failure(Event):
    """An operation that raises in the worlds of `reach`."""

    exception: str
    cause: Entry | None
    """The fact that makes it fail, unless it is the values that do."""
    values: list[Value]
    handler: Handler | None = None
    attempted: Mask = 0
    """All the worlds that get to the operation."""
    named_at: Site | None = None
    """Where the function that fails got the other name by which it is called here."""

    def operands(self) -> list[Value]:
        return self.values


class Test(Event):
    """A condition that depends on the machine. Worlds in neither arm could not be followed."""

    value: Value
    true: Mask
    false: Mask
    origins: Origins
    owner: ast.AST


class Variable(Event):
    """An environment variable that is read, or else given `value`."""

    name: str
    value: Value | None

    def operands(self) -> list[Value]:
        return [self.value] if self.value else []


class Command(Event):
    """A program that is run."""

    words: list[str]
    value: Value
    checked: bool
    """Whether a missing program raises."""

    def operands(self) -> list[Value]:
        return [self.value]


class Literal(Event):
    """A string with a GPU word in it, or one that depends on the machine."""

    value: Value

    def operands(self) -> list[Value]:
        return [self.value]


class Binding(Event):
    """A value is assigned to a name. A `return` counts as assigning to the function's."""

    name: str
    value: Value


class Exit(Event):
    """A `raise`, or an `assert` with the worlds in which it may fail."""


class Reference(Event):
    """A definition of the project is named, or an attribute that may be one."""

    target: Function | Class | Imported | Instance | None
    """An instance stands for an attribute that its own class lacks."""
    caught: frozenset[str]
    arguments: list[Argument] | None = None
    """None unless it is called."""
    is_operator: bool = False
    """It is called through `torch.ops`."""


class ModuleImport(Event):
    """A module of the project is loaded, and these names are taken from it."""

    path: Path
    names: tuple[str, ...]
    caught: frozenset[str]
    is_by_name: bool = False
