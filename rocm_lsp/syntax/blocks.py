"""The unit of parsing and of evaluation: a top-level statement, a definition or a class member."""

import ast
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from rocm_lsp.syntax.flow import CHANGING_METHODS, RESULT, Flow
from rocm_lsp.syntax.import_lines import ImportLine, import_lines
from rocm_lsp.syntax.masking import comments, mask
from rocm_lsp.syntax.slices import Slicer
from rocm_lsp.syntax.slips.shapes import unclosed
from rocm_lsp.syntax.targets import Targets, targets_in
from rocm_lsp.syntax.trees import Tree, Unparsed, parse
from rocm_lsp.syntax.words import Words, words_of
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.patterns import regex

CHILD_MARK = "__cut_out_block_"
"""With an index after it, stands in a compound statement's text for that child."""

IDENTIFIER = regex(r"[^\W\d]\w*")
_CHANGES = (*CHANGING_METHODS, "pop", "clear")
_BINDINGS = {
    ("import",): regex(r"\bimport\b(\s*\([^)]*|[^\n;]*)"),
    ("def ", "class ", "as ", "del "): regex(r"\b(?:def|class|as|del) +(\w+)"),
    ("for",): regex(r"\bfor\b([\w ,()]*)\bin\b"),
    ("setattr(", "vars("): regex(r"\b(?:setattr\(|vars\((?=\w+\)\.update))(\w+)"),
    ("case ",): regex(r"\bcase +(\w+) *(?::|if\b)"),
    (":=",): regex(r"(\w+) *:="),
    tuple(f".{name}(" for name in _CHANGES): regex(
        rf"(?<![\w.])(\w+)(?:\[[^\]\n]*\])?\.(?:{'|'.join(_CHANGES)})\("
    ),
}
"""Each pattern is slow on a long table, and so comes with the words without which it fails."""
_ATTRIBUTE_STORE = regex(
    r"\.(?:(?<=self\.)|(?<=cls\.))(\w+)"
    r"(?=(?:\[[^\]\n]*\])*(?:, *[\w.]+){0,9}\)? *(?::[^=\n]{0,200})?[+|]?=(?!=)"
    r"|\.(?:append|extend|update)\()"
)
_SET_BY_NAME = regex(r"""setattr(?:__\(\s*\w+|\(\s*self),\s*["'](\w+)["']""")
_FLAG = regex(r"(\.\w+)(?:\[\"+\])?(?: *: *bool)? = (?:True|False|(?:not )?[\w.]+\(\))\s*\n")
_THIN = regex(
    r"\s*(?:@(?:property|staticmethod|classmethod)\s+)?def [^\n]*:\s+"
    r'(?:"+\s+)?(?:\w+ = [^\n(]*\n\s*)*return (?s:.*)'
)
_CLASS_STORE = regex(r"\n[ \t]+[A-Z]\w*\.(\w+) *=(?!=)")
_CHANGE = regex(
    r"\n[ \t]+(_*[A-Z]\w*|_\w+)(?:\[[^\]\n]*\] *=(?!=)|\.(?:append|extend|update|setdefault)\()"
)
_PARAMETER = regex(r"[(,]\s*\**(\w+)")
_DECORATOR = regex(r"^[ \t]*@(?:[\w.]*\.)?(\w+)", re.MULTILINE)
_PLAIN_DECORATORS = (
    *("property", "staticmethod", "classmethod", "cache", "lru_cache", "cached_property", "wraps"),
    *("no_grad", "inference_mode", "contextmanager", "jit", "overload", "override", "setter"),
    "asynccontextmanager",
)
_ALIASES = r"(?!as\b)\w+(?: as \w+)?(?:,\s*(?!as\b)\w+(?: as \w+)?)*"
_PLAIN_IMPORT = regex(
    rf"from (?=\S)\.*(?:\w+(?:\.\w+)*)? import "
    rf"(?:\(\s*{_ALIASES},?\s*\)|(?![^\n]*, *\n){_ALIASES})\s*"
)
_IMPORT = regex(r"\b(?:from [\w.]+ )?import (?:\([^)]*\)|.*)")
_BRACKET = regex(r"[][(){}]")
_ENDS_OPERAND = regex(r"[\w)\]][(\[]")
_ANNOTATION = regex(r"^(\s*(?!(?:else|try|except|finally)\b)\w+) *:.*")
_COMPARISON = regex(r"[=!]=|(?<![<>])[<>]=")
_DOTTED = regex(r"\.\w+")
_RECEIVER = regex(r"def +\w+\(\s*(\w+)")
_DOCSTRING = regex(r'(?:\A|:[ \t\n]*\n)([ \t]*r?"{6,})(?= *$)', re.MULTILINE)
_HEADER_END = regex(r":[ \t]*\n")
_CALLED = regex(r"(?<![\w.])\w+(?=[\w.]*\()|(?<=@)\w+")
_WHOLE_SELF = regex(r"self[,)]")
_OPEN_CALL = regex(r"(?<![\w.])(\w+)\((?:[^()]*[\s,=])?\Z")
_RUNS_ON = regex(r",[ \t]*\n")
_GLOBALS = regex(r"\bglobal +([\w ,]+)")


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

    def drop_tree(self) -> None:
        """For an owner that holds none of its nodes any longer."""
        if self.parsed:
            self.parsed = None
            vars(self).pop("slicer", None)

    def mended(self) -> Tree | None:
        """Its tree, less any half-typed line. A fix needs every line, and so asks `parse`."""
        parsed = self.parse()
        return parsed if isinstance(parsed, Tree) else parsed.mended

    @property
    def as_mended(self) -> "Block":
        """For searching the text that the tree of `mended` has."""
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

    @property
    def is_script_body(self) -> bool:
        return self.code.startswith("if __name__") and "__main__" in self.text.partition(":")[0]

    @property
    def definition(self) -> ast.FunctionDef | None:
        tree = self.mended()
        first = tree.statements[0] if tree and tree.statements else None
        return first if isinstance(first, ast.FunctionDef) else None

    @cached_property
    def uncommented(self) -> str:
        """Its text without comments and docstrings."""
        if "#" not in self.text and '"' * 6 not in self.code:
            return self.text
        prose = [*comments(self.text), *(Span(*m.span(1)) for m in _DOCSTRING.finditer(self.code))]
        return apply_edits(self.text, (Edit(span, "") for span in prose))

    @cached_property
    def binds(self) -> frozenset[str]:
        """At least the names that it binds or mutates in its scope, and `*` for a star import."""
        if self.kind is not BlockKind.STATEMENT:
            return frozenset([self.name])
        targets = " ".join(_targets(self.code))
        patterns = (p for words, p in _BINDINGS.items() if any(w in self.code for w in words))
        others = " ".join(names for pattern in patterns for names in pattern.findall(self.code))
        names = {*IDENTIFIER.findall(f"{targets} {others}"), *"*" * ("*" in others)}
        return frozenset(names.union(child.name for child in self.children))

    @cached_property
    def stores(self) -> frozenset[str]:
        """At least the attributes, as `.name`, and the globals that a function assigns."""
        if self.kind is not BlockKind.FUNCTION:
            return frozenset()
        attributes = (f".{name}" for name in _ATTRIBUTE_STORE.findall(self._with_self))
        declared = " ".join(_GLOBALS.findall(self.code)) if "global " in self.code else ""
        on_class = (f".{name}" for name in _CLASS_STORE.findall(self.code))
        changed = _CHANGE.findall(self.code)
        changed += (f".{name}" for name in _SET_BY_NAME.findall(self.text))
        return frozenset([*attributes, *on_class, *changed, *IDENTIFIER.findall(declared)])

    @cached_property
    def targets(self) -> Targets:
        return targets_in(tree) if (tree := self.mended()) else Targets()

    @cached_property
    def constant_stores(self) -> frozenset[str]:
        return frozenset(key for key in self.stores if self.slicer.is_written_out(key.lstrip(".")))

    def stores_parameter(self, key: str) -> bool:
        """What a cache is filled with does not count, though it is made from them."""
        slicer = self.slicer
        if "global " not in self.code and key in slicer.behind({RESULT}):
            return False
        made_from = slicer.behind({key}, through_calls=key not in slicer.tested(key))
        return not self.parameters.isdisjoint(made_from - {key, "self", "cls"})

    @cached_property
    def parameters(self) -> frozenset[str]:
        """At least those."""
        header = _HEADER_END.split(self.code, 1)[0].partition("def ")[2]
        return frozenset(_PARAMETER.findall(header))

    @cached_property
    def header_calls(self) -> list[str]:
        """The first names of what a definition's decorators, defaults and bases call."""
        header = _HEADER_END.split(self.code, 1)[0]
        return [name for name in _CALLED.findall(header) if name != self.name]

    @cached_property
    def words(self) -> Words:
        """To import a name is no use of it."""
        return words_of(
            self.text, _IMPORT.sub("", self._with_self) if self.imports else self._with_self
        )

    @cached_property
    def slicer(self) -> Slicer:
        whole, tree = self.as_mended, self.mended()
        return Slicer(
            whole.text, whole.code, Flow(whole.text, tree) if tree else None, self._as_self
        )

    @cached_property
    def flags(self) -> frozenset[str]:
        """The attributes, as `.name`, that it sets to a yes or a no, or by a call with no input."""
        return frozenset(_FLAG.findall(self.code))

    @cached_property
    def _with_self(self) -> str:
        return self._as_self(self.code)

    def _as_self(self, code: str) -> str:
        """A method may call its receiver anything."""
        first = _RECEIVER.search(self.code) if self.parent and self.name else None
        if not first or first[1] in ("self", "cls") or "@staticmethod" in self.code:
            return code
        return re.sub(rf"\b{first[1]}\.", "self.", code)

    @cached_property
    def called_parameters(self) -> list[str]:
        body = "".join(_HEADER_END.split(self.code, 1)[1:])
        own = sorted(self.parameters - {"cls"})
        return [n for n in own if f"{n}(" in body and re.search(rf"(?<![\w.]){n}\(", body)]

    @cached_property
    def is_thin(self) -> bool:
        """Whether it is a function that only returns one expression."""
        return _THIN.fullmatch(self.code) is not None

    @cached_property
    def given_self(self) -> list[str]:
        """The plain names that it calls with the whole of `self`."""
        ends = (each.start() for each in _WHOLE_SELF.finditer(self.code))
        calls = (_OPEN_CALL.search(self.code, max(end - 200, 0), end) for end in ends)
        return sorted({each[1] for each in calls if each} - {self.name})

    @property
    def gives_back(self) -> bool:
        return "return " in self.code or "return(" in self.code or "yield" in self.code

    @cached_property
    def is_decorated(self) -> bool:
        """By more than Python's own decorators."""
        return any(name not in _PLAIN_DECORATORS for name in _DECORATOR.findall(self.code))

    @cached_property
    def is_plain_import(self) -> bool:
        """One whole `from` import, which can be read without a parser."""
        return _PLAIN_IMPORT.fullmatch(self.code) is not None and len(self.imports) == 1

    @cached_property
    def stands_alone(self) -> bool:
        """Whether it ends where it does even if a bracket is left open, or closed, elsewhere."""
        margin = len(self.code) - len(self.code.lstrip(" \t"))
        is_flush = not margin or not re.search(rf"\n[ \t\f]{{0,{margin - 1}}}\S", self.code)
        return is_flush and not unclosed(self.code) and mask(self.text) == self.code

    @cached_property
    def star_imports(self) -> int:
        return self.code.count("import *")

    @property
    def is_import(self) -> bool:
        return self.code.startswith(("import ", "from "))

    @cached_property
    def imports(self) -> tuple[ImportLine, ...]:
        return tuple(import_lines(self.code)) if "import" in self.code else ()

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


def _targets(code: str) -> Iterator[str]:
    """What stands left of an assignment's sign, less annotations, attributes and keys."""
    if "=" not in code:
        return
    depth, kept, done = 0, list[str](), 0
    for bracket in _BRACKET.finditer(code):
        if bracket[0] in ")]}":
            depth, done = max(depth - 1, 0), bracket.end() if depth else done
        elif depth or bracket[0] == "{" or _ENDS_OPERAND.match(code, max(bracket.start() - 1, 0)):
            kept += [code[done : bracket.start()]] * (not depth)
            depth += 1
    for statement in _RUNS_ON.sub(",", " ".join([*kept, code[done:]])).split("\n"):
        left = _ANNOTATION.sub(r"\1", _COMPARISON.sub("", statement).rpartition("=")[0])
        yield _DOTTED.sub("", left)
