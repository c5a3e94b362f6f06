"""Import statements, read from text alone."""

from collections.abc import Iterator
from typing import NamedTuple

from rocm_lsp.text.patterns import regex

STAR = "*"

_IMPORT = regex(r"import[ (*](?:[ \t]*\([^)]*|(?<=\()[^)]*|[^\n#;\\]*(?:\\\s+[^\n#;\\]*)*)")
_BEFORE = regex(r"\f*([ \t]*|.*[:;][ \t]*)(?:from[ \t]*(\.*)[ \t]*([\w.]*)[ \t]*)?")
_ALIAS = regex(r"#.*|([\w.]+|\*)(?:\s+as\s+(\w+))?")
_FOR_TYPES = regex(r"TYPE_CHECKING:.*(?:\n(?:[ \t].*|\r?(?=\n)))*")
_LONGEST_PREFIX = 300


class ImportLine(NamedTuple):
    module: str
    level: int
    names: tuple[tuple[str, str], ...]
    """Each name, with the one that it is bound to. The module itself has an empty name."""
    is_plain: bool
    """It stands at the top of its file, under no condition."""
    is_for_types: bool = False
    """It stands under `if TYPE_CHECKING`."""


def import_lines(text: str) -> Iterator[ImportLine]:
    typed = [range(*each.span()) for each in _FOR_TYPES.finditer(text)]
    for found in _IMPORT.finditer(text):
        at = found.start()
        start = text.rfind("\n", max(at - _LONGEST_PREFIX, 0), at) + 1
        if at - start > _LONGEST_PREFIX or not (before := _BEFORE.fullmatch(text, start, at)):
            continue
        margin, dots, module = before.groups()
        aliases = [each for each in _ALIAS.findall(text, at + 6, found.end()) if each[0]]
        place = not margin, bool(margin) and any(at in each for each in typed)
        if module is None:
            for name, alias in aliases:
                yield ImportLine(name, 0, (("", alias or name.partition(".")[0]),), *place)
        else:
            names = tuple((name, alias or name) for name, alias in aliases)
            yield ImportLine(module, len(dots), names, *place)
