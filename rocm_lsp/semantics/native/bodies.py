"""A definition in its place, and the uses, calls and assembly that rules find there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from rocm_lsp.semantics.domain.builds import Place
from rocm_lsp.semantics.native.expressions import Expression, Variable
from rocm_lsp.semantics.native.streams import Spot, Stream, Visit
from rocm_lsp.syntax.native.declarations import declarations, nodes_in
from rocm_lsp.syntax.native.definitions import Definition, outline
from rocm_lsp.syntax.native.scanning import closing
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.native.unit import Unit

_QUALIFIED = regex(r"(?:(\w+)\s*::|(\.|->|>::))\s*\Z")
_CALLED = regex(r"\s*(?:<[^;(){}]*>\s*)?\(")


class Body(Struct, eq=False):
    """A definition, in its place."""

    unit: Unit
    stream: Stream
    start: int
    definition: Definition
    owners: tuple[Definition, ...]
    is_global: bool

    @property
    def visit(self) -> Visit:
        return self.stream.visit_at(self.start)

    @property
    def is_template(self) -> bool:
        return any(each.is_template for each in (self.definition, *self.owners))

    @property
    def is_instantiated(self) -> bool:
        """Whether the compiler checks its types."""
        return not self.is_template or self in self.unit.instantiated

    @property
    def is_emitted(self) -> bool:
        """Whether a kernel gets to it."""
        return self in self.unit.emitted

    @property
    def has_pasted(self) -> bool:
        return self.stream.has_pasted

    def spot(self, start: int, end: int) -> Spot:
        return self.stream.spot(self.start + start, self.start + end)

    def uses(self, names: Iterable[str]) -> Iterator[Use]:
        for name in sorted(self.definition.words.intersection(names)):
            yield from (Use(self, name, start) for start in _offsets(self.definition, name))

    def expressions(self, kind: str) -> list[Expression]:
        return [Expression(self, node) for node in nodes_in(self.definition, f"({kind})")]

    @property
    def parameters(self) -> list[Variable]:
        found = (
            e for e in self.variables() if e.declaration.name.end_byte <= len(self.definition.head)
        )
        own = [each for each in found if "parameter" in each.declaration.whole.type]
        return sorted(own, key=lambda each: each.declaration.name.start_byte)

    def variables(self) -> Iterator[Variable]:
        for alike in declarations(self.definition).values():
            yield from (Variable(self, each) for each in alike)

    def variable(self, name: str, offset: int) -> Variable | None:
        """What the name means there. Of two outside functions, neither is certain."""
        for each in reversed(declarations(self.definition).get(name, ())):
            if each.is_seen_at(offset):
                return Variable(self, each)
        found = self.unit.variables(name)
        found = [each for each in found if each.body.owners == self.owners] or found
        return found[0] if len(found) == 1 else None


class Use(NamedTuple):
    """A name in the code that is compiled."""

    body: Body
    name: str
    start: int

    @property
    def spot(self) -> Spot:
        return self.body.spot(self.start, self.start + len(self.name))

    @property
    def qualifier(self) -> str:
        """The namespace before it, or the sign that makes it a member."""
        found = _QUALIFIED.search(self.body.definition.text, max(self.start - 60, 0), self.start)
        name = found[1] or found[2] if found else ""
        return "" if name in ("return", "else", "using") else name

    @property
    def member(self) -> Use | None:
        """What follows a namespace."""
        text, end = self.body.definition.text, self.start + len(self.name)
        found = re.compile(r"\s*::\s*(\w+)").match(text, end)
        return Use(self.body, found[1], found.start(1)) if found else None

    @property
    def is_called(self) -> bool:
        return _CALLED.match(self.body.definition.text, self.start + len(self.name)) is not None

    @property
    def bracketed(self) -> str:
        """What follows it in brackets, less what inner ones hold."""
        text = self.body.definition.text
        opening = text.find("(", self.start)
        return outline(text[opening + 1 : (closing(text, opening) or 0) - 1])

    @property
    def expression(self) -> Expression:
        tree = self.body.definition.tree
        node = tree.named_descendant_for_byte_range(self.start, self.start + len(self.name))
        return Expression(self.body, node or tree)


class Call(NamedTuple):
    use: Use
    whole: Expression
    arguments: list[Expression]

    def written(self, index: int) -> Place | None:
        """The text of an argument, if the brackets or commas around it are written together."""
        body, node = self.use.body, self.arguments[index].node
        if not (node.prev_sibling and node.next_sibling):
            return None
        before, after = (body.spot(*e.byte_range) for e in (node.prev_sibling, node.next_sibling))
        return body.unit.between(before.place, after.place)


class Assembly(NamedTuple):
    use: Use
    template: str
    constraints: list[str]


@lru_cache(8192)
def _offsets(definition: Definition, name: str) -> list[int]:
    return [found.start() for found in re.finditer(rf"{name}\b(?<!\w{name})", definition.text)]
