"""What a file imports, read from its text. Most files need no closer look than this."""

from typing import NamedTuple

from rocm_lsp.knowledge.words import has_notable_word
from rocm_lsp.syntax.import_lines import ImportLine, import_lines


class Header(NamedTuple):
    has_gpu_word: bool = False
    may_hold_state: bool = False
    """It asks what is installed, or its functions assign globals."""
    imports: tuple[ImportLine, ...] = ()


def read_header(text: str) -> Header:
    may_hold_state = " global " in text or "\tglobal " in text or asks_machine(text)
    return Header(has_notable_word(text), may_hold_state, tuple(import_lines(text)))


def asks_machine(text: str) -> bool:
    words = ("__version__", "find_spec", "metadata.version", "import_module", "__import__")
    return any(word in text for word in words)
