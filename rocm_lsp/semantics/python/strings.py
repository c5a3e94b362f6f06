"""The methods of strings."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from rocm_lsp.semantics.domain.events import Call, Comparison
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import (
    HOLE,
    UNKNOWN,
    Atom,
    Const,
    Seq,
    Unknown,
    Value,
    join,
    just,
    sequence,
)
from rocm_lsp.semantics.python import operators

_TRANSFORMS = frozenset(
    (
        "casefold",
        "lower",
        "upper",
        "strip",
        "lstrip",
        "rstrip",
        "replace",
        "removeprefix",
        "removesuffix",
        "split",
        "rsplit",
        "splitlines",
        "partition",
        "rpartition",
    )
)
_SEARCHES = frozenset(["startswith", "endswith", "find", "count", "isdigit", "isnumeric"])
_MOST_JOINED = 16
METHODS = _TRANSFORMS | _SEARCHES | {"format", "join"}


def method(frame: Frame, call: Call, receiver: Value, name: str) -> Value | None:
    """The result, unless this may be some other type's method."""
    values = [argument.value for argument in call.arguments]
    is_known = any(isinstance(atom, Const) for atom in receiver.atoms())
    if any(argument.keyword or argument.starred for argument in call.arguments):
        values = [UNKNOWN]

    def apply(text: Any, *arguments: Any) -> object:
        if text is None:
            raise AttributeError
        if not isinstance(text, str):
            return OPAQUE
        if name == "format":
            return operators.format_method(text, *arguments)
        if any(argument is OPAQUE for argument in arguments):
            return OPAQUE
        if name == "join":
            if any(item is None for item in arguments[0]):
                raise TypeError
            return text.join(map(str, arguments[0]))
        if HOLE in text and "split" in name and arguments != ("\n",):
            return OPAQUE
        return getattr(str(text), name)(*arguments)

    if name in _SEARCHES:
        result = compute(
            frame, call.node, apply, [receiver, *values], takes_opaque=True, compares=True
        )
        if name in ("startswith", "endswith") and values:
            result = operators.guess_equality(frame, call.node, values[0], receiver, result)
        if values:
            frame.emit(Comparison(call.node, values[0], "in", receiver, result))
        return result
    if name == "split" and all(_is_blank(each.only()) for each in values):
        if any(HOLE in text for _, text, _ in receiver.strings()):
            return words_in(receiver, str.split)
    if (
        name == "join"
        and is_known
        and values
        and (text := _joined(frame, call, receiver, values[0]))
    ):
        return text
    if is_known and (name in _TRANSFORMS or name in ("format", "join")):
        result = compute(frame, call.node, apply, [receiver, *values], takes_opaque=True)
        return _placed(result, receiver, call.node) if name == "split" else result
    return None


def _is_blank(atom: Atom | None) -> bool:
    return isinstance(atom, Const) and atom.value == " "


def _joined(frame: Frame, call: Call, separator: Value, items: Value) -> Value | None:
    """Of a list that is known only in part."""
    listed = items.only()
    if not isinstance(listed, Seq) or not 0 < len(listed.items) <= _MOST_JOINED:
        return None
    if listed.exact and not any(each.may_be(Unknown) for each in listed.items):
        return None

    def apply(between: Any, *parts: Any) -> object:
        if any(each is None for each in parts):
            raise TypeError
        is_text = isinstance(between, str)
        return between.join(map(operators.text_of, parts)) if is_text else OPAQUE

    operands = [separator, *listed.items, *[UNKNOWN] * (not listed.exact)]
    return compute(frame, call.node, apply, operands, takes_opaque=True)


def words_in(line: Value, split: Callable[[str], list[str]]) -> Value:
    """A part that is not known may be any number of words, but those before it keep their place."""

    def words(atom: Atom) -> Value:
        if not (isinstance(atom, Const) and isinstance(atom.value, str)):
            return UNKNOWN
        found = (just(replace(atom, value=word)) for word in split(atom.value))
        return sequence(list, found, HOLE not in atom.value)

    return join((mask, words(atom)) for mask, atom in line.alternatives).derived(line)


def _placed(words: Value, text: Value, call: ast.AST) -> Value:
    """The words of `"a b".split()` are written where that literal is."""
    whole, parts = text.only(), words.only()
    if not (isinstance(whole, Const) and whole.site and isinstance(parts, Seq)):
        return words
    if getattr(getattr(call, "func", None), "value", None) is not whole.site.node:
        return words
    placed = (just(Const(word, atom.sample, whole.site)) for _, word, atom in parts.strings)
    return sequence(list, placed, parts.exact).derived(words)
