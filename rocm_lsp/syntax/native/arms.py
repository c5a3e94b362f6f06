"""What the code in an arm of `#if` does, at a glance. An arm need not be whole statements."""

import re

from rocm_lsp.syntax.native.definitions import split
from rocm_lsp.text.patterns import regex

_DIRECTIVE = regex(r"^[ \t]*#.*", re.MULTILINE)
_DEFINE = regex(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_ABORTS = regex(
    r"(?:assert|ASSERT|_CHECK)\s*\(\s*\(?\s*(?:false|0)\b|\b(?:__trap|__builtin_trap|abort)\s*\(|\bthrow\b"
)
_STORE = regex(r"\]\s*[-+*/]?=[^=]|\batomic\w+\s*\(")


def defined_in(code: str) -> tuple[set[str], set[str]]:
    """Its macros, and its functions."""
    parts = split(_DIRECTIVE.sub("", code)).parts
    functions = {part.definition.name for part in parts if part.definition.head}
    return set(_DEFINE.findall(code)), functions - {""}


def aborts(code: str) -> bool:
    return _ABORTS.search(code) is not None


def stores(code: str) -> bool:
    """Whether it writes to memory, and is no short cut that returns early."""
    return _STORE.search(code) is not None and not re.search(r"\b(?:return|else)\b", code)


def is_only_assembly(code: str) -> bool:
    statements = filter(str.strip, _DIRECTIVE.sub("", code).split(";"))
    return all(re.match(r"\s*(?:asm|__|cuda[A-Z])", each) for each in statements)
