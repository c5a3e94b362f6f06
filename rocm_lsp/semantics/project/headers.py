"""What the text of a file shows at a glance. Most files need no closer look than this."""

from typing import NamedTuple

from rocm_lsp.knowledge.words import has_notable_word
from rocm_lsp.text.patterns import regex

_LICENCE = regex(r"(?:#[^\r\n]*[\r\n]+)*")
_GLOBAL = regex(r"global (?<=[ \t]global )\w+(?:, *\w+)*\s*[\n;#]")


class Header(NamedTuple):
    has_gpu_word: bool = False
    sets_globals: bool = False


def read_header(text: str, teams_words: tuple[str, ...]) -> Header:
    sets_globals = "global " in text and _GLOBAL.search(text) is not None
    # A licence at the top often names NVIDIA.
    has_word = has_notable_word(_LICENCE.sub("", text, 1)) or any(e in text for e in teams_words)
    return Header(has_word, sets_globals)


def asks_machine(text: str) -> bool:
    words = ("__version__", "find_spec", "metadata.version", "import_module", "__import__")
    return any(word in text for word in words)
