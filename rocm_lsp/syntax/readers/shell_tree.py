"""The shape of a shell script, with only what decides which commands run and with which words."""

from dataclasses import dataclass, field

from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.edits import Span


@dataclass(frozen=True)
class Parameter:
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


@dataclass(frozen=True)
class Substitution:
    """`$(...)`. With no body, something else that cannot be known, or arithmetic."""

    body: "list[Statement]"
    quoted: bool
    arithmetic: "Word | None" = None


@dataclass(frozen=True)
class Word:
    parts: "list[Excerpt | Parameter | Substitution]"
    span: Span

    @property
    def may_vanish(self) -> bool:
        """An empty `$A` or `"$@"` is no word, while `""` and `"$A"` are."""
        lists = (e.is_array or e.name == "@" for e in self.parts if isinstance(e, Parameter))
        return any(lists) or not all(e.quoted for e in self.parts if not isinstance(e, Excerpt))


@dataclass(frozen=True)
class Assignment:
    name: Excerpt
    values: list[Word]
    """Several for an array."""
    appends: bool
    span: Span


@dataclass
class Simple:
    """Also `[ ... ]`, `export` and bare assignments."""

    assignments: list[Assignment]
    words: list[Word]
    span: Span
    declares: str = ""
    """`export`, `local` or the like."""
    in_shell: bool = True
    output: str = ""
    """The file or descriptor that its output is sent to."""


@dataclass(frozen=True)
class Pipeline:
    stages: "list[Statement]"


@dataclass(frozen=True)
class Chain:
    """Each link has the `&&` or `||` before it."""

    links: "list[tuple[str, Statement]]"


@dataclass(frozen=True)
class Not:
    body: "Statement"


@dataclass(frozen=True)
class If:
    arms: "list[tuple[list[Statement], list[Statement]]]"
    """Conditions and bodies. That of `else` is empty."""


@dataclass(frozen=True)
class Case:
    subject: Word
    arms: "list[tuple[list[Word], list[Statement]]]"


@dataclass(frozen=True)
class Loop:
    body: "list[Statement]"
    condition: "list[Statement]" = field(default_factory=list)
    variable: str = ""
    values: list[Word] = field(default_factory=list)
    is_until: bool = False

    @property
    def is_over_arguments(self) -> bool:
        names = [e.name for word in self.values for e in word.parts if isinstance(e, Parameter)]
        return bool(self.variable) and (not self.values or names in (["@"], ["*"]))


@dataclass(frozen=True)
class Group:
    body: "list[Statement]"
    subshell: bool = False


@dataclass(frozen=True)
class Function:
    name: str
    body: "list[Statement]"


Statement = Simple | Pipeline | Chain | Not | If | Case | Loop | Group | Function


@dataclass
class Script:
    body: list[Statement] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
