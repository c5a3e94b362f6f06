"""The names that a definition declares, and where each is in sight."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from rocm_lsp.syntax.native.definitions import Definition
from rocm_lsp.syntax.readers.grammars import language

_DECLARING = """
[(declaration) (parameter_declaration) (optional_parameter_declaration) (field_declaration)
 (type_definition) (for_range_loop) (alias_declaration) (enumerator) (enum_specifier)
 (type_parameter_declaration) (optional_type_parameter_declaration)]
"""
_NAMES = ("identifier", "field_identifier", "type_identifier", "primitive_type")
_SCOPES = ("compound_statement", "for_statement", "lambda_expression")


class Declaration(NamedTuple):
    name: Node
    whole: Node
    type: Node | None
    pointers: int = 0
    value: Node | None = None
    sizes: tuple[Node, ...] = ()
    """Of an array."""
    is_function: bool = False

    def is_seen_at(self, offset: int) -> bool:
        scope: Node | None = self.whole
        while scope and scope.type not in _SCOPES:
            scope = scope.parent
        return self.name.end_byte <= offset and (scope is None or offset < scope.end_byte)


@lru_cache(2048)
def declarations(definition: Definition) -> dict[str, list[Declaration]]:
    """Those of one name are in order."""
    found: dict[str, list[Declaration]] = {}
    for node in nodes_in(definition, _DECLARING):
        for each in _declared_by(node):
            name = definition.text[each.name.start_byte : each.name.end_byte]
            found.setdefault(name, []).append(each)
    return found


@lru_cache(4096)
def nodes_in(definition: Definition, pattern: str) -> list[Node]:
    found = QueryCursor(_query(pattern)).captures(definition.tree).get("each", [])
    return sorted(found, key=lambda each: each.start_byte)


@cache
def _query(pattern: str) -> Query:
    return Query(language("cuda"), f"{pattern} @each")


def _declared_by(node: Node) -> Iterator[Declaration]:
    kind, field = node.child_by_field_name("type"), node.child_by_field_name
    if (
        name := node.named_children[0]
        if node.type == "type_parameter_declaration" and node.named_children
        else field("name")
    ):
        yield Declaration(name, node, kind, value=field("value"))
    for declarator in node.children_by_field_name("declarator"):
        # A parameter's default is only one of the values that it may have.
        is_field = node.type == "field_declaration"
        value = field("default_value") if is_field else declarator.child_by_field_name("value")
        pointers, sizes, is_function = 0, list[Node](), False
        inner: Node | None = declarator
        while inner and inner.type not in _NAMES:
            pointers += inner.type in ("pointer_declarator", "array_declarator")
            sizes += filter(None, [inner.child_by_field_name("size")])
            is_function |= inner.type == "function_declarator"
            inner = inner.child_by_field_name("declarator") or next(
                iter(inner.named_children), None
            )
        if inner:
            yield Declaration(inner, node, kind, pointers, value, tuple(sizes), is_function)
