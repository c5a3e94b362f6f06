"""Puts text into Markdown so that it stays text."""

import re
from collections.abc import Iterable

from rocm_lsp.cli.terminal import printable
from rocm_lsp.text.patterns import regex

_WIDEST_LINE = 200
_SPECIAL = regex(r"[\\`*_\[\]<>&|~$#@]|:(?=//)|(?<=www)\.")
_LIST_MARK = regex(r"^(\d*)([-+.)])")
_CODE_SPAN = regex(r"`([^`]+)`")


def code(text: str) -> str:
    text = printable(text)
    fence = _fence(text, 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(message: str) -> str:
    """A message's only markup is its code spans, and it may quote the user outside them."""
    parts = _CODE_SPAN.split(printable(message).strip())
    # Two spans with nothing between them would run together.
    texts = [_SPECIAL.sub(r"\\\g<0>", part) for part in parts[::2]]
    texts[1:-1] = [each or " " for each in texts[1:-1]]
    texts[0] = _LIST_MARK.sub(r"\1\\\2", texts[0])
    spans = [*map(code, parts[1::2]), ""]
    return "".join(text + span for text, span in zip(texts, spans, strict=True))


def block(lines: Iterable[str], language: str = "", *, is_whole: bool = False) -> list[str]:
    shown = [
        printable(line.expandtabs(4)) for line in (lines if is_whole else map(_shortened, lines))
    ]
    fence = _fence("\n".join(shown), 3)
    return [fence + language, *shown, fence]


def _shortened(line: str) -> str:
    return line if len(line) <= _WIDEST_LINE else f"{line[:_WIDEST_LINE]}..."


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
