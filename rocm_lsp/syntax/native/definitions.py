"""Splits preprocessed C++ into its definitions. Each is parsed alone, and only on demand."""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec import Struct
from tree_sitter import Node

from rocm_lsp.syntax.native.scanning import words_in
from rocm_lsp.syntax.readers.grammars import parse
from rocm_lsp.text.patterns import regex

_MARK = regex(r"[{};]")
_BRACE = regex(r"[{}]")
_SCOPE = regex(r'(?:\bnamespace\b[\w\s:]*|\bextern\s*"[^"]*"\s*)\Z')
_CLASS = regex(r"\b(?<!enum )(?:struct|class|union)\b(?:\s+(?:[A-Z_]+_API\s+)?(\w+))?[^()=]*\Z")
_TEMPLATE = regex(r"\btemplate\s*<(?!\s*>)")
_CALLED = regex(r"(\boperator\s*(?:\(\)|[^\w\s(]+)|\w+)\s*\(")
_ATTRIBUTE = regex(
    r"\b(?:__launch_bounds__|__attribute__|__cluster_dims__|__maxnreg__|alignas|decltype)\s*\(\)"
)
_GROUP = regex(r"(\()[^()]+(\))|(?<!operator)<[^<>()]*>")
_GOES_ON = regex(r"\s*[,{)]")
_LIST = regex(r"(?:[=(]|dim3\s*\w*)\s*\{[^;{}]*[A-Za-z_]\w*[^;{}]*\}")
_BEYOND_GRAMMAR = regex(r"operator(?<=\.operator) (?=\w)|__grid_constant__|__noinline__")
_LONGEST_HEAD = 20_000


class Definition(Struct, eq=False, dict=True):
    """A function, the head of a class, or any other declaration. It holds no position."""

    text: str
    head: str = ""
    """What comes before the body of a function."""

    @cached_property
    def words(self) -> frozenset[str]:
        return words_in(self.text)

    @cached_property
    def marks(self) -> frozenset[str]:
        """The words before its body, such as `__device__`."""
        return words_in(self.head) if self.head else self.words

    @cached_property
    def name(self) -> str:
        """Of a function or a class, also if it is only declared."""
        bare = outline(self.head or self.text)
        if found := _CLASS.search(bare):
            return found[1] or ""
        if alias := re.search(r"\busing\s+(\w+)\s*=", bare):
            return alias[1]
        names = ["".join(name.split()) for name in _CALLED.findall(bare)]
        return next((name for name in names if not name.isupper()), names[-1] if names else "")

    @cached_property
    def is_template(self) -> bool:
        return _TEMPLATE.search(self.head or self.text) is not None

    @cached_property
    def has_list(self) -> bool:
        """Whether it may have values in braces."""
        return _LIST.search(self.text) is not None

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.marks

    @property
    def is_on_device(self) -> bool:
        return self.is_kernel or "__device__" in self.marks

    @cached_property
    def tree(self) -> Node:
        return parse("cuda", _BEYOND_GRAMMAR.sub(lambda found: " " * len(found[0]), self.text))


class Part(NamedTuple):
    start: int
    definition: Definition
    owners: tuple[Definition, ...]
    """The classes around it."""
    is_global: bool


class Split(NamedTuple):
    parts: tuple[Part, ...]
    unclosed: int | None
    """Where a body starts that never ends."""


_definition = lru_cache(8192)(Definition)


@lru_cache(256)
def split(code: str) -> Split:
    parts: list[Part] = []
    scopes: list[Definition | None] = []
    start = position = 0

    def add(end: int, head: str = "") -> None:
        if text := code[start:end].lstrip():
            found = _definition(text, head.lstrip())
            parts.append(Part(end - len(text), found, tuple(filter(None, scopes)), not scopes))

    while mark := _MARK.search(code, position):
        position = mark.end()
        if mark[0] == ";":
            add(position)
        elif mark[0] == "}":
            del scopes[-1:]
        elif position - start < _LONGEST_HEAD and _SCOPE.search(code, start, mark.start()):
            scopes.append(None)
        else:
            head = code[start : mark.start()] if position - start < _LONGEST_HEAD else ""
            if _CLASS.search(bare := outline(head)):
                add(mark.start())
                scopes.append(parts[-1].definition)
            elif (end := _body_end(code, mark.start())) is None:
                add(len(code), head)
                return Split(tuple(parts), mark.start())
            else:
                position = end
                is_function = "()" in bare and not re.search(
                    r"[\w\]\s]=(?![=(])", bare.partition("operator")[0]
                )
                if not is_function or _GOES_ON.match(code, end):
                    continue
                add(end, head)
        start = position
    return Split(tuple(parts), None)


def _body_end(code: str, opening: int) -> int | None:
    depth = 0
    for brace in _BRACE.finditer(code, opening):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return None


@lru_cache(8192)
def outline(head: str) -> str:
    """With nothing inside its brackets, and no attributes."""
    head = head[:_LONGEST_HEAD]
    for _ in range(12):
        before, head = head, _GROUP.sub(lambda group: "\0" if group[1] else " ", head)
        head = head.replace("()", "\0")
        if head == before:
            break
    return _ATTRIBUTE.sub(" ", head.replace("\0", "()"))
