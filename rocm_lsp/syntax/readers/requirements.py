"""Splits a requirements file as pip does. `packaging` reads the requirements themselves."""

from collections.abc import Iterator

from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.patterns import regex

_COMMENT = regex(r"(?:^|(?<=\s))#.*")
_CONTINUATION = regex(r"\\\n")
_LINE = regex(r".+")
_OPTIONS = regex(r"(?:^|(?<=\s))--?[a-zA-Z]")
_QUOTE = regex("[\"']")


def read_requirements(file: Excerpt) -> Iterator[list[Excerpt]]:
    """Each line as the arguments that would ask `pip install` for the same."""
    text = file.with_line_feeds().without(_COMMENT).without(_CONTINUATION)
    for line in text.matches(_LINE):
        options = _OPTIONS.search(line.text)
        split = options.start() if options else len(line.text)
        words = [line[:split].strip(), *line[split:].without(_QUOTE).fields()]
        if words := [word for word in words if word.text]:
            yield words
