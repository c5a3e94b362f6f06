"""The unit of parsing and of evaluation: a top-level statement, a definition or a class member."""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from rocm_lsp.syntax.import_lines import ImportLine, import_lines
from rocm_lsp.syntax.masking import comments, mask
from rocm_lsp.syntax.slips.shapes import is_surely_valid
from rocm_lsp.syntax.trees import Tree, Unparsed, parse
from rocm_lsp.text.edits import Edit, Span, apply_edits

CHILD_MARK = "__cut_out_block_"
"""With an index after it, stands in a compound statement's text for that child."""

IDENTIFIER = re.compile(r"[^\W\d]\w*")
_BINDINGS = re.compile(
    r"\bimport\b(\s*\([^)]*|[^\n;]*)|\b(?:def|class|as|del) +(\w+)|\bfor\b([\w ,()]*)\bin\b"
    r"|(?<![\w.])(\w+)(?:\[[^\]\n]*\])?\.(?:append|extend|insert|add|update|remove|pop|clear)\("
)
_ATTRIBUTE_STORE = re.compile(
    r"\.(?:(?<=self\.)|(?<=cls\.))(\w+)"
    r"(?=(?:\[[^\]\n]*\])*(?:, *[\w.]+){0,9}\)? *(?::[^=\n]{0,200})?[+|]?=(?!=)"
    r"|\.(?:append|extend|update)\()"
)
_CLASS_STORE = re.compile(r"\n[ \t]+[A-Z]\w*\.(\w+) *=(?!=)")
_CHANGE = re.compile(
    r"\n[ \t]+(_*[A-Z]\w*|_\w+)(?:\[[^\]\n]*\] *=(?!=)|\.(?:append|extend|update|setdefault)\()"
)
_CONSTANT = r"""(?:True|False|None|-?\d+|"+|\[\]|\{\}) *$"""
_SWITCH = re.compile(r"""=\s*(?:True|False|"+)\s*\Z""")
_MOST_FEEDING = 30
_DOCSTRING = re.compile(r'(?:\A|(?<=:\n)|(?<=: \n))[ \t]*r?"{6,}(?= *$)', re.MULTILINE)
_ASSIGNMENT = re.compile(
    r"^( *|\t*)(?:(\w[\w., ]*)(?:\[[^\]\n]*\] *)*(?::[^=\n]*|[+|])?=(?!=)|(?:from|import) )"
    r".*(?:\n\1[ \t)\]}].*)*",
    re.MULTILINE,
)
_OWNER = re.compile(r"\b\w+\.")
_GLOBALS = re.compile(r"\bglobal +([\w ,]+)")


class BlockKind(Enum):
    FUNCTION = auto()
    CLASS = auto()
    STATEMENT = auto()


@dataclass(eq=False)
class Block:
    """Keeps its identity, and so all that is cached for it, until its own text changes.

    A function keeps it even then, so that those who merely name it are not disturbed.
    """

    kind: BlockKind
    name: str
    text: str = field(repr=False)
    """Its own text: a class's header, or a statement with its definitions cut out."""
    code: str = field(repr=False)
    """The same with strings and comments masked."""
    start: int
    end: int
    children: list["Block"] = field(default_factory=list, repr=False)
    parent: "Block | None" = field(default=None, repr=False)
    parsed: Tree | Unparsed | None = field(default=None, repr=False)

    def become(self, new: "Block") -> "Block":
        """Take over the other's text and extent. Gives a copy of what this was."""
        before = copy(self)
        self.__dict__ = {**new.__dict__, "parent": self.parent}
        return before

    def parse(self) -> Tree | Unparsed:
        if self.parsed is None:
            self.parsed = parse(self.text)
        return self.parsed

    def mended(self) -> Tree | None:
        """Its tree, less any half-typed line. A fix needs every line, and so asks `parse`."""
        parsed = self.parse()
        return parsed if isinstance(parsed, Tree) else parsed.mended

    @property
    def as_mended(self) -> "Block":
        """For searching the text that the tree of `mended` has."""
        if self.parsed is None and is_surely_valid(self.text):
            return self
        if isinstance(parsed := self.parse(), Tree) or not parsed.mended:
            return self
        text = parsed.mended_text
        return replace(self, text=text, code=mask(text), parsed=parsed.mended)

    @property
    def tree(self) -> Tree:
        """For callers that hold one of its nodes, and so know that there is one."""
        tree = self.mended()
        assert tree
        return tree

    @cached_property
    def uncommented(self) -> str:
        """Its text without comments and docstrings."""
        if "#" not in self.text and '"' * 6 not in self.code:
            return self.text
        prose = [*comments(self.text), *(Span(*m.span()) for m in _DOCSTRING.finditer(self.code))]
        return apply_edits(self.text, (Edit(span, "") for span in prose))

    @cached_property
    def binds(self) -> frozenset[str]:
        """At least the names that it binds or mutates in its scope, and `*` for a star import."""
        if self.kind is not BlockKind.STATEMENT:
            return frozenset([self.name])
        targets = self.code.rpartition("=")[0]
        others = " ".join("".join(groups) for groups in _BINDINGS.findall(self.code))
        names = {*IDENTIFIER.findall(f"{targets} {others}"), *"*" * ("*" in others)}
        return frozenset(names.union(child.name for child in self.children))

    @cached_property
    def stores(self) -> frozenset[str]:
        """At least the attributes, as `.name`, and the globals that a function assigns."""
        if self.kind is not BlockKind.FUNCTION:
            return frozenset()
        attributes = (f".{name}" for name in _ATTRIBUTE_STORE.findall(self.code))
        declared = " ".join(_GLOBALS.findall(self.code)) if "global " in self.code else ""
        on_class = (f".{name}" for name in _CLASS_STORE.findall(self.code))
        changed = _CHANGE.findall(self.code)
        found = frozenset([*attributes, *on_class, *changed, *IDENTIFIER.findall(declared)])
        return mended.stores if found and (mended := self.as_mended) is not self else found

    def stores_constant(self, key: str) -> bool:
        """Whether all that it assigns to `.attribute` or to a global is written out."""
        spans = self.assignments.get(key.lstrip("."), [])
        return bool(spans) and all(
            re.search(f"= *{_CONSTANT}", self.code[slice(*s)]) for s in spans
        )

    def stores_parameter(self, key: str) -> bool:
        header, _, body = self.code.partition(":\n")
        lines = (line for line in body.split("\n") if line.lstrip().startswith(key))
        own = set(IDENTIFIER.findall(header.partition("(")[2])) - {"self", "cls", "None"}
        return any(own.intersection(IDENTIFIER.findall(line.replace(key, ""))) for line in lines)

    def feeding(self, attribute: str) -> tuple[str, str] | None:
        """The text and the code of the values that go into it. None if tests around may decide."""
        wanted, chosen = [attribute], list[Span]()
        for name in wanted:
            for span in self.assignments.get(name, ()):
                code = self.code[slice(*span)]
                if _SWITCH.search(code) or len(chosen) > _MOST_FEEDING:
                    return None
                chosen.append(Span(span.start + code.find("=") + 1, span.end))
                wanted += set(IDENTIFIER.findall(code.partition("=")[2])) - {*wanted}
        if not chosen or f".{attribute}." in self.code:
            return None
        text, code = ("\n".join(each[slice(*s)] for s in chosen) for each in (self.text, self.code))
        return text, code

    @cached_property
    def imports(self) -> tuple[ImportLine, ...]:
        return tuple(import_lines(self.code)) if "import" in self.code else ()

    @cached_property
    def assignments(self) -> dict[str, list[Span]]:
        """By the last part of each name that they assign or import, the simple statements."""
        found: dict[str, list[Span]] = {}
        for statement in _ASSIGNMENT.finditer(self.code):
            targets = _OWNER.sub("", statement[2]) if statement[2] else statement[0]
            for name in IDENTIFIER.findall(targets):
                found.setdefault(name, []).append(Span(*statement.span()))
        return found

    @property
    def owner(self) -> "Block | None":
        """The class in whose scope it stands."""
        block = self.parent
        while block and block.kind is not BlockKind.CLASS:
            block = block.parent
        return block

    def mentions(self, name: str) -> bool:
        """Whether the name may be used here. Strings count, because f-strings hold code."""
        text, start = self.text, -1
        while (start := text.find(name, start + 1)) >= 0:
            before, after = text[start - 1 : start], text[start + len(name) :][:1]
            if not f"a{after}".isidentifier() or not after:
                if not before or not f"a{before}".isidentifier():
                    return True
        return False

    def walk(self) -> Iterator["Block"]:
        yield self
        for child in self.children:
            yield from child.walk()
