"""The lines of a block that is being mended."""

from msgspec import Struct

from rocm_lsp.syntax.masking import mask


class Line(Struct):
    """Several rows, if a string runs over them."""

    row: int
    text: str
    code: str
    """The text with strings and comments masked."""
    shape: str = ""
    """Of the statement that starts here."""
    is_continuation: bool = False
    written: str | None = None
    """The text that was there, if it has been replaced."""

    @property
    def margin(self) -> str:
        text = self.text if self.written is None else self.written
        return text[: len(text) - len(text.lstrip(" \t\f"))]

    @property
    def indent(self) -> int:
        return len(self.margin.rpartition("\f")[2])

    @property
    def has_code(self) -> bool:
        return bool(self.code.strip())

    def replace(self, text: str) -> None:
        if self.written is None:
            self.written = self.text
        first, *rest = self.text.split("\n")
        if "\n" not in text:
            text = "\n".join([text.ljust(len(first)), *(" " * len(row) for row in rest)])
        self.text, self.code = text, mask(text)


def lines_of(text: str) -> list[Line]:
    """`text` has line feeds only."""
    lines, start, row = [], 0, 0
    for code in mask(text, joining=False).split("\n"):
        lines.append(Line(row, text[start : start + len(code)], code))
        start += len(code) + 1
        row += lines[-1].text.count("\n") + 1
    return lines
