"""The shape of a shell script, with only what decides which commands run and with which words."""

from msgspec import Struct, field

from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.edits import Span


class Parameter(Struct, frozen=True):
    name: str
    quoted: bool
    default: "Word | None" = None
    """As in `${name:-default}`."""
    assigns: bool = False
    altered: bool = False
    """Another operator changes the value."""
    is_array: bool = False
    operation: "tuple[str, Word] | None" = None
    """That operator and its operand, if it trims, slices or gives an alternative."""


class Substitution(Struct, frozen=True):
    """`$(...)`. With no body, something else that cannot be known, or arithmetic."""

    body: "list[Statement]"
    quoted: bool
    arithmetic: "Word | None" = None


class Word(Struct, frozen=True):
    parts: "list[Excerpt | Parameter | Substitution]"
    span: Span

    @property
    def may_vanish(self) -> bool:
        """An empty `$A` or `"$@"` is no word, while `""` and `"$A"` are."""
        lists = (e.is_array or e.name == "@" for e in self.parts if isinstance(e, Parameter))
        return any(lists) or not all(e.quoted for e in self.parts if not isinstance(e, Excerpt))


class Assignment(Struct, frozen=True):
    name: Excerpt
    values: list[Word]
    """Several for an array."""
    appends: bool
    span: Span


class Simple(Struct):
    """Also `[ ... ]`, `export` and bare assignments."""

    assignments: list[Assignment]
    words: list[Word]
    span: Span
    declares: str = ""
    """`export`, `local` or the like."""
    in_shell: bool = True
    output: str = ""
    """The file or descriptor that its output is sent to."""


class Pipeline(Struct, frozen=True):
    stages: "list[Statement]"


class Chain(Struct, frozen=True):
    """Each link has the `&&` or `||` before it."""

    links: "list[tuple[str, Statement]]"


class Not(Struct, frozen=True):
    body: "Statement"


class If(Struct, frozen=True):
    arms: "list[tuple[list[Statement], list[Statement]]]"
    """Conditions and bodies. That of `else` is empty."""


class Case(Struct, frozen=True):
    subject: Word
    arms: "list[tuple[list[Word], list[Statement]]]"


class Loop(Struct, frozen=True):
    body: "list[Statement]"
    condition: "list[Statement]" = field(default_factory=list)
    variable: str = ""
    values: list[Word] = field(default_factory=list)
    is_until: bool = False

    @property
    def is_over_arguments(self) -> bool:
        names = [e.name for word in self.values for e in word.parts if isinstance(e, Parameter)]
        return bool(self.variable) and (not self.values or names in (["@"], ["*"]))


class Group(Struct, frozen=True):
    body: "list[Statement]"
    subshell: bool = False


class Function(Struct, frozen=True):
    name: str
    body: "list[Statement]"


Statement = Simple | Pipeline | Chain | Not | If | Case | Loop | Group | Function


class Script(Struct):
    body: list[Statement] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
