"""Turns a block with half-typed lines into text that parses."""

from typing import NamedTuple

from rocm_lsp.syntax.slips.lines import lines_of
from rocm_lsp.syntax.slips.statements import mend_statements
from rocm_lsp.syntax.slips.suites import mend_suites


class Mended(NamedTuple):
    text: str
    """All that is kept has its row and column. A line grows only to hold a stand-in."""
    rows: tuple[int, ...]
    """Of the lines that were left out or replaced, from 0."""


def mend(text: str) -> Mended | None:
    """`text` has line feeds only, and is within the limits."""
    lines = lines_of(text)
    mend_statements(lines)
    if not mend_suites(lines):
        return None
    rows = tuple(line.row for line in lines if line.written is not None)
    return Mended("\n".join(line.text for line in lines), rows) if rows else None
