"""Works out the integer constants of C++, for `#if` and for code alike."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from tree_sitter import Node

from rocm_lsp.syntax.readers.grammars import parse
from rocm_lsp.text.patterns import regex

DEEPEST = 60
_INTEGER = regex(r"(-?)(0x[\da-f]+|0b[01]+|\d+)([ul]*)")
_BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "/": lambda a, b: abs(a) // abs(b) * (1 if a * b >= 0 else -1),
    "%": lambda a, b: abs(a) % abs(b) * (1 if a >= 0 else -1),
    "<<": lambda a, b: a << min(b, 64),
    ">>": operator.rshift,
}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}


def integer(literal: str) -> tuple[int, str] | None:
    """Its value and its type, as `u32`."""
    if len(literal) > 80 or not (found := _INTEGER.fullmatch(literal.lower().replace("'", ""))):
        return None
    sign, digits, suffix = found.groups()
    is_decimal = digits[0] != "0" or digits == "0"
    value = int(digits, 8 if re.fullmatch("0[0-7]+", digits) else 10 if digits.isdigit() else 0)
    is_wide = "l" in suffix or value >> (31 if is_decimal and "u" not in suffix else 32)
    bits = 64 if is_wide else 32
    is_unsigned = "u" in suffix or value >> (bits - 1)
    return -value if sign else value, f"{'u' if is_unsigned else 'i'}{bits}"


def constant(node: Node | None, other: Callable[[Node], int | None], depth: int = 0) -> int | None:
    """`other` gives the value of what is neither a literal nor an operator."""
    if node is None or depth > DEEPEST:
        return None

    def part(field: str) -> int | None:
        return constant(node.child_by_field_name(field), other, depth + 1)

    sign = found.type if (found := node.child_by_field_name("operator")) else ""
    match node.type:
        case "number_literal":
            literal = integer((node.text or b"").decode())
            return literal and literal[0]
        case "true" | "false":
            return int(node.type == "true")
        case "parenthesized_expression" if node.named_child_count == 1:
            return constant(node.named_children[0], other, depth + 1)
        case "conditional_expression":
            test = part("condition")
            return None if test is None else part("consequence" if test else "alternative")
        case "unary_expression" if sign in _UNARY:
            return None if (value := part("argument")) is None else int(_UNARY[sign](value))
        case "binary_expression":
            return _binary(sign, part("left"), part("right"))
    return other(node)


@lru_cache(4096)
def calculated(text: str) -> int | None:
    """As for `#if`, and for a shell's `$(( ))`. A name counts as 0 in both."""
    declarator = parse("cuda", f"int x = ({text});").named_descendant_for_byte_range(4, 8)
    return constant(declarator and declarator.child_by_field_name("value"), lambda _: 0)


def _binary(sign: str, left: int | None, right: int | None) -> int | None:
    if sign in ("&&", "and", "||", "or"):
        decisive = sign in ("||", "or")
        if any(each is not None and bool(each) == decisive for each in (left, right)):
            return int(decisive)
        return None if None in (left, right) else int(not decisive)
    if left is None or right is None or sign not in _BINARY:
        return None
    try:
        result = int(_BINARY[sign](left, right))
    except (ArithmeticError, ValueError):
        return None
    return result if result.bit_length() <= 65 else None
