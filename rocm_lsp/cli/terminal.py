"""Text for a terminal. Whatever comes from the user's files must not steer it."""

import os
import sys
import unicodedata
from pathlib import Path
from typing import TextIO

from msgspec import Struct

from rocm_lsp.text.secrets import without_secrets

BOLD, RED, YELLOW, BLUE, CYAN = "1", "1;31", "1;33", "1;34", "1;36"


class Palette(Struct, frozen=True):
    enabled: bool

    @classmethod
    def of(cls, stream: TextIO) -> "Palette":
        declined = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        return cls(stream.isatty() and not declined)

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.enabled else text


def printable(text: str) -> str:
    """One line, with control and invisible characters spelled as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def printable_lines(text: str) -> str:
    return "\n".join(printable(line.expandtabs(4)) for line in text.split("\n"))


def width(text: str) -> int:
    """The number of cells that printable text takes."""
    return sum(
        2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
        for char in text
        if not unicodedata.combining(char)
    )


def short_path(path: Path) -> Path:
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def complain(message: str, level: str = "error") -> None:
    print(f"{level}: {printable_lines(without_secrets(message.rstrip()))}", file=sys.stderr)
