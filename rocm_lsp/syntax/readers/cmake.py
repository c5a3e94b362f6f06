"""What a `CMakeLists.txt` says about CUDA and HIP. Its conditions are not worked out."""

import re
from functools import lru_cache
from typing import NamedTuple

from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_NOT_CODE = regex(r'"(?:\\.|[^"\\])*"|#\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\r\n]*', re.DOTALL)
_COMMAND = regex(r"(?:^|(?<=\r))[ \t\ufeff]*(\w+)[ \t]*\(([^()]*)", re.MULTILINE)
_HIP = regex(r"(?<![a-z])(?:hip|rocm)", re.IGNORECASE)
_OPENING = ("if", "function", "macro")


class Cmake(NamedTuple):
    needs_cuda: Span | None
    """The first command that fails with no CUDA toolkit, whatever the options are."""
    knows_hip: bool


@lru_cache(64)
def read_cmake(text: str) -> Cmake:
    code = _NOT_CODE.sub(lambda found: " " * len(found[0]), text)
    depth, needs = 0, None
    for command in _COMMAND.finditer(code):
        name, words = command[1].lower(), command[2].split()
        depth += (name in _OPENING) - (name.startswith("end") and name[3:] in _OPENING)
        is_language = name == "enable_language" or (
            name == "project" and words.pop(0) if words else ""
        )
        is_package = name == "find_package" and "REQUIRED" in words
        if (is_language and "CUDA" in words) or (
            is_package and words[0] in ("CUDA", "CUDAToolkit")
        ):
            needs = needs or (None if depth else Span(command.start(1), command.end(1)))
    return Cmake(needs, _HIP.search(code) is not None)
