"""Reads `setup.cfg`. Each value is the list of its lines."""

import configparser

from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_ROW_MARK = "\0"
_BLANKS = regex(r"(?<=\S)\s+")
"""configparser's time grows with the square of their number."""


def read_ini(text: str) -> Data:
    lines = LineIndex(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
    # configparser keeps no places, so each line carries its row through it.
    rows = ((row, _BLANKS.sub(" ", lines.line(row))) for row in range(len(lines.starts)))
    try:
        parser.read_file(f"{line}{_ROW_MARK}{row}" if line.strip() else "" for row, line in rows)
    except configparser.MissingSectionHeaderError as error:
        raise Fault("this line is in no section", lines.line_span(error.lineno - 1)) from None
    except configparser.ParsingError as error:
        reason = "this line is neither a section, a setting nor indented"
        raise Fault(reason, lines.line_span(error.errors[0][0] - 1)) from None
    file, root = Excerpt.at(text), Data()
    for section in parser.sections():
        table = root.put(Excerpt.at(section), Data())
        for key, value in parser.items(section):
            marked = (line.rpartition(_ROW_MARK) for line in value.split("\n"))
            items = [
                Data(Excerpt.decoded(line.strip(), file[slice(*lines.line_span(int(row)))]))
                for line, _, row in marked
                if line.strip()
            ]
            table.put(Excerpt.at(key), Data(items=items))
    return root
