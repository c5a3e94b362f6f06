"""Results as JSON that holds no word of the file they are about, since any may be a secret."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rocm_lsp.text.patterns import regex

T = TypeVar("T")

_WORD = regex(r"\w+")
_PLACE = regex(r"\0(\d+),(\d+)\0")


def encode(value: object, text: str = "") -> str:
    """Each word that the text has is stored as its place there."""

    @cache
    def place(word: str) -> str:
        return word if (start := text.find(word)) < 0 else f"\0{start},{len(word)}\0"

    plain = msgspec.to_builtins(value, enc_hook=str, order="deterministic")
    if text:
        plain = _mapped(plain, lambda each: _WORD.sub(lambda word: place(word[0]), each))
    return json.dumps(plain)


def decode(payload: str, kind: type[T], text: Callable[[], str] = str) -> T:
    """Raises `ValueError` for what `encode` did not make of this kind."""
    plain = json.loads(payload)
    if "\\u0000" in payload:
        whole = text()

        def word(place: re.Match[str]) -> str:
            return whole[int(place[1]) : int(place[1]) + int(place[2])]

        plain = _mapped(plain, lambda each: _PLACE.sub(word, each))
    return msgspec.convert(plain, kind, dec_hook=lambda _, name: Path(name))


def _mapped(plain: Any, change: Callable[[str], str]) -> Any:
    if isinstance(plain, dict):
        return {key: _mapped(each, change) for key, each in plain.items()}
    if isinstance(plain, list | tuple):
        return [_mapped(each, change) for each in plain]
    return change(plain) if isinstance(plain, str) else plain
