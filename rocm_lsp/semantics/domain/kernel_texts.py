"""C++ in a Python value. A short token stands for it, so it survives joins and formatting."""

import ast
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.text.patterns import regex

_CPP = regex(r'__(?:global|device)__|^[ \t]*#(?:include ?[<"]|define \w)', re.MULTILINE)
_TOKEN = regex(f"{HOLE}([0-9a-f]+)~([0-9]*){HOLE}")


class Stored(NamedTuple):
    path: str
    """For a file that is read, it may have unknown parts."""
    digest: int | None
    """Of a literal in that file."""


def is_cpp(text: str) -> bool:
    return ("__" in text or "#" in text) and _CPP.search(text) is not None


def written_text(node: ast.AST) -> str:
    """Of a string, less the fields of an f-string."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(
        p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)
    )


def digest_of(literal: str) -> int:
    return zlib.crc32(literal.encode(errors="replace"))


def token_for(path: Path | str, literal: str | None = None) -> str:
    name = str(path).encode(errors="surrogatepass").hex()
    return f"{HOLE}{name}~{'' if literal is None else digest_of(literal)}{HOLE}"


def stored_in(text: str) -> Iterator[Stored]:
    for name, digest in _TOKEN.findall(text) if HOLE in text else ():
        path = bytes.fromhex(name[: len(name) // 2 * 2]).decode(errors="replace")
        yield Stored(path, int(digest) if digest else None)
