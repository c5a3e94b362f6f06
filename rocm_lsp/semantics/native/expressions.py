"""The type and the value of an expression, where its declarations make them certain."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from rocm_lsp.semantics.native.streams import Spot
from rocm_lsp.syntax.native.arithmetic import constant, integer
from rocm_lsp.syntax.native.declarations import Declaration
from rocm_lsp.syntax.native.scanning import words_in
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.native.bodies import Body

_DEEPEST = 20
SPELLINGS = {
    "i8": ("char", "signed char", "int8_t"),
    "u8": ("unsigned char", "uint8_t", "bool"),
    "i16": ("short", "int16_t"),
    "u16": ("unsigned short", "uint16_t"),
    "i32": ("int", "int32_t"),
    "u32": ("unsigned", "unsigned int", "uint", "uint32_t"),
    "i64": ("long", "long long", "long int", "long long int", "int64_t"),
    "u64": ("unsigned long", "unsigned long long", "unsigned long long int", "uint64_t", "size_t"),
    "f16": ("half", "__half"),
    "f16x2": ("half2", "__half2"),
    "bf16": ("__nv_bfloat16", "nv_bfloat16", "__hip_bfloat16"),
    "bf16x2": ("__nv_bfloat162", "nv_bfloat162", "__hip_bfloat162"),
    "at::Half": ("at::Half", "c10::Half", "torch::Half"),
    "f32": ("float",),
    "f64": ("double",),
    **{f"f32x{count}": (f"float{count}",) for count in (2, 3, 4)},
    **{f"i32x{count}": (f"int{count}",) for count in (2, 3, 4)},
}
_TYPES = {spelling: name for name, spellings in SPELLINGS.items() for spelling in spellings}
_PARTS = regex(r"(b?f|[iu])(\d+)(?:x(\d))?")
_QUALIFIER = regex(r"\b(?:const|volatile|__restrict__|std::)\b|[*&]")
_RESULTS = {
    **dict.fromkeys(("__activemask", "__ballot", "__ballot_sync", "__match_any_sync"), "u64"),
    **dict.fromkeys(("__float2half", "__float2half_rn"), "f16"),
}
_KNOWN = {"UINT_MAX": "u32", "UINT32_MAX": "u32", "warpSize": "i32"}
_INDEXES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
NARROW = ("f16", "f16x2", "bf16", "bf16x2", "at::Half")
_DISPATCHES_HALF = regex(r"AT_DISPATCH_\w+_AND(?:\d|_HALF)?")
_DATA_POINTER = regex(r"(?:\.|_)data(?:_ptr)?<([\w:]+)>\(\)\Z")
_CASTS = ("static_cast", "reinterpret_cast")
_ARITHMETIC = ("+", "-", "*", "/", "%", "&", "|", "^")


def size_of(kind: str) -> int | None:
    """In bytes."""
    parts = _PARTS.fullmatch(kind)
    return int(parts[2]) // 8 * int(parts[3] or 1) if parts else None


class Variable(NamedTuple):
    body: Body
    declaration: Declaration

    @property
    def initial(self) -> Expression | None:
        value = self.declaration.value
        return Expression(self.body, value) if value else None

    @property
    def name(self) -> str:
        return Expression(self.body, self.declaration.name).text

    @property
    def is_of_template(self) -> bool:
        outer = self.declaration.whole.parent
        return outer is not None and outer.type == "template_parameter_list"

    @property
    def marks(self) -> frozenset[str]:
        """The words before its name, such as `constexpr`."""
        start, end = self.declaration.whole.start_byte, self.declaration.name.start_byte
        return words_in(self.body.definition.text[start:end])

    @property
    def is_constant(self) -> bool:
        return self.declaration.whole.type == "enumerator" or bool(
            {"const", "constexpr"} & self.marks
        )

    def type(self, depth: int = 0) -> str:
        node, initial = self.declaration.type, self.initial
        if node is None or self.declaration.is_function:
            return ""
        if node.type == "placeholder_type_specifier":
            return initial.type(depth + 1) if initial else ""
        named = Expression(self.body, node).as_type(depth + 1)
        return named and named + "*" * self.declaration.pointers


class Expression(NamedTuple):
    body: Body
    node: Node

    @property
    def kind(self) -> str:
        return self.node.type

    @property
    def text(self) -> str:
        return self.body.definition.text[self.node.start_byte : self.node.end_byte]

    @property
    def spot(self) -> Spot:
        return self.body.spot(self.node.start_byte, self.node.end_byte)

    @property
    def parts(self) -> list[Expression]:
        return [Expression(self.body, each) for each in self.node.named_children]

    @property
    def operator(self) -> str:
        return found.type if (found := self.node.child_by_field_name("operator")) else ""

    def field(self, name: str) -> Expression | None:
        found = self.node.child_by_field_name(name)
        return Expression(self.body, found) if found else None

    def ancestors(self) -> Iterator[Expression]:
        node = self.node.parent
        while node:
            yield Expression(self.body, node)
            node = node.parent

    def holds(self, other: Expression) -> bool:
        return self.node.start_byte <= other.node.start_byte < self.node.end_byte

    @property
    def must_be_constant(self) -> bool:
        for outer in self.ancestors():
            if outer.kind in ("template_argument_list", "static_assert_declaration", "enumerator"):
                return True
            if outer.kind == "array_declarator":
                return self.body.definition.is_on_device or not self.body.definition.head
            if outer.kind in ("declaration", "field_declaration"):
                return "constexpr" in words_in(outer.text.partition("=")[0])
            if outer.kind.endswith("statement") or outer.kind == "lambda_expression":
                break
        return False

    @property
    def varies(self) -> bool:
        """Whether it is certainly no constant."""
        for name in words_in(self.text):
            variable = self.body.variable(name, self.node.start_byte)
            if name in _INDEXES or (
                variable and not (variable.is_constant or variable.is_of_template)
            ):
                return "sizeof" not in self.text
        return False

    @property
    def variable(self) -> Variable | None:
        is_name = self.kind in ("identifier", "type_identifier", "qualified_identifier")
        name = self.text.rpartition("::")[2].strip() if is_name else ""
        return self.body.variable(name, self.node.start_byte) if name else None

    @property
    def origin(self) -> Expression:
        """What it is, behind brackets and the names of constants."""
        found = self
        for _ in range(_DEEPEST):
            variable = found.variable
            if variable and variable.is_constant and variable.initial:
                found = variable.initial
            elif found.kind == "parenthesized_expression" and found.parts:
                found = found.parts[0]
            else:
                break
        return found

    def names(self, depth: int = 3) -> set[str]:
        """Those that it has, and those that these started from."""
        found = set(words_in(self.text))
        for name in sorted(found) if depth else ():
            variable = self.body.variable(name, self.node.start_byte)
            found |= variable.initial.names(depth - 1) if variable and variable.initial else set()
        return found

    def value(self, depth: int = 0) -> int | None:
        def other(node: Node) -> int | None:
            part = Expression(self.body, node)
            if part.kind == "sizeof_expression":
                operand = part.field("type") or part.field("value")
                return size_of(operand.as_type(depth + 1)) if operand else None
            if cast := part._cast():
                return cast[1].value(depth + 1)
            variable = part.variable
            initial = variable.initial if variable and variable.is_constant else None
            return initial.value(depth + 1) if initial else None

        self.body.unit.steps -= 1
        return constant(self.node, other) if depth < _DEEPEST and self.body.unit.steps > 0 else None

    def as_type(self, depth: int = 0) -> str:
        """The type that it names."""
        name = " ".join(_QUALIFIER.sub(" ", self.text.strip("() ")).split())
        found = _TYPES.get(name, "")
        alias = None if found or depth > _DEEPEST else self.body.variable(name, self.node.end_byte)
        if alias and alias.declaration.whole.type in ("type_definition", "alias_declaration"):
            found = alias.type(depth + 1)
        elif not found and depth <= _DEEPEST:
            found = _narrow_type(self.body, name, depth + 1)
        return found and found + "*" * self.text.count("*")

    def type(self, depth: int = 0) -> str:
        """As `u32`, `f16x2` or `f32*`. Empty if it is not known."""
        self.body.unit.steps -= 1
        if depth > _DEEPEST or self.body.unit.steps < 0:
            return ""

        def of(name: str) -> str:
            return part.type(depth + 1) if (part := self.field(name)) else ""

        if cast := self._cast():
            return cast[0].as_type(depth + 1)
        match self.kind:
            case "number_literal":
                return literal[1] if (literal := integer(self.text)) else ""
            case "identifier" | "qualified_identifier":
                variable = self.variable
                return variable.type(depth + 1) if variable else _KNOWN.get(self.text, "")
            case "parenthesized_expression" if self.parts:
                return self.parts[0].type(depth + 1)
            case "unary_expression" if self.operator != "!":
                return of("argument")
            case "pointer_expression" if self.operator == "&":
                return (inner := of("argument")) and f"{inner}*"
            case "pointer_expression" | "subscript_expression":
                return inner[:-1] if (inner := of("argument")).endswith("*") else ""
            case "field_expression":
                is_index = self.text.startswith(_INDEXES) and self.text.count(".") == 1
                element, is_vector, _ = of("argument").partition("x")
                return "u32" if is_index else element if is_vector and "32" in element else ""
            case "binary_expression" if self.operator in ("<<", ">>"):
                return of("left")
            case "binary_expression" if self.operator in _ARITHMETIC:
                return _common(of("left"), of("right"))
            case "call_expression":
                if pointer := _DATA_POINTER.search(self.text):
                    start = self.node.start_byte + pointer.start(1)
                    named = self.node.named_descendant_for_byte_range(
                        start, start + len(pointer[1])
                    )
                    element = Expression(self.body, named).as_type(depth + 1) if named else ""
                    return element and f"{element}*"
                return _RESULTS.get(self.text.partition("(")[0].strip(), "")
        return ""

    def _cast(self) -> tuple[Expression, Expression] | None:
        """The type and the operand."""
        kind, operand = self.field("type"), self.field("value")
        if self.kind == "call_expression" and (callee := self.field("function")):
            given, types = self.field("arguments"), callee.field("arguments")
            kind = callee if callee.text in _TYPES else None
            if types and types.parts and callee.text.startswith(_CASTS):
                kind = types.parts[0]
            operand = next(iter(given.parts), None) if given else None
        is_cast = self.kind in ("cast_expression", "call_expression")
        return (kind, operand) if is_cast and kind and operand else None


def _narrow_type(body: Body, name: str, depth: int) -> str:
    """The 16-bit type that a template's parameter, or torch's `scalar_t`, is in some use."""
    own, unit = body.definition, body.unit
    if name == "scalar_t" and any(map(_DISPATCHES_HALF.fullmatch, own.words)):
        return "at::Half" if "Half" in own.words or any("HALF" in e for e in own.words) else ""
    may_choose = any(word.startswith("is_same") for word in own.words)
    if (
        not own.is_template
        or may_choose
        or sum(bool(e.definition.head) for e in unit.functions(own.name)) > 1
    ):
        return ""
    for given in unit.arguments_for(body, name):
        unit.steps -= 20
        if unit.steps < 0 or depth > _DEEPEST:
            break
        found = (given.type(depth + 1) or given.as_type(depth + 1)).rstrip("*")
        if found in NARROW:
            return found
    return ""


def _common(left: str, right: str) -> str:
    if "*" in left + right:
        return "" if "*" in left and "*" in right else left if "*" in left else right
    order = ("i32", "u32", "i64", "u64", "f32", "f64")
    if left in order and right in order:
        return max(left, right, key=order.index)
    return left if left == right else ""
