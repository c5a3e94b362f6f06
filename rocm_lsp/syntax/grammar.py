"""Parses with the standard `ast`, into trees that are alike on every Python."""

import ast
import warnings

from rocm_lsp.syntax.nodes import walk
from rocm_lsp.text.patterns import regex

_MAY_BE_NEWER = regex(
    r"\b(?:type|lazy) +\w|\b(?:def|class) +\w+ *\[|\bexcept\b.*[*,]|[\[({,:] *\*"
    r"""|(?<!\w)(?:[fFtT][rR]?|[rR][fFtT])["']"""
)
_PLAIN_KINDS: dict[str, type[ast.stmt]] = {
    "AsyncFunctionDef": ast.FunctionDef,
    "AsyncFor": ast.For,
    "AsyncWith": ast.With,
    "TryStar": ast.Try,
}
"""The difference is none that we follow."""
_HAS_OTHER_KIND = regex(r"async\s|except\s*\*")
_HAS_TEMPLATES = hasattr(ast, "TemplateStr")


def parse_module(source: str) -> ast.Module:
    """Columns count code points. Raises `SyntaxError`.

    The source has line feeds only, and is within the limits.
    """
    try:
        return parse_standard(source)
    except SyntaxError as error:
        if "f-string" in error.msg or _MAY_BE_NEWER.search(error.text or ""):
            # It takes libcst, which is slow to load.
            from rocm_lsp.syntax.newer import parse_newer

            if module := parse_newer(source):
                return module
        raise


def parse_standard(source: str) -> ast.Module:
    """As `parse_module`, for the syntax that the running Python has."""
    is_ascii = source.isascii()
    # The parser takes UTF-8, which has no lone surrogates; one stand-in each keeps the columns.
    source = source if is_ascii else source.encode(errors="replace").decode()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            module = ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None
    if ("async" in source or "except" in source) and _HAS_OTHER_KIND.search(source):
        for node in walk(module):
            node.__class__ = _PLAIN_KINDS.get(type(node).__name__, type(node))
    if _HAS_TEMPLATES and ('t"' in source or "t'" in source):
        _as_formatted(module)
    if not is_ascii:
        _count_code_points(module, source)
    return module


def _as_formatted(module: ast.Module) -> None:
    kinds = {"TemplateStr": ast.JoinedStr, "Interpolation": ast.FormattedValue}
    for node in walk(module):
        node.__class__ = kinds.get(type(node).__name__, type(node))


def _count_code_points(module: ast.Module, source: str) -> None:
    """Python counts bytes."""
    lines = enumerate(source.split("\n"), 1)
    wide = {row: line.encode() for row, line in lines if not line.isascii()}
    for place in map(vars, walk(module)):
        for row, column in (("lineno", "col_offset"), ("end_lineno", "end_col_offset")):
            if line := wide.get(place.get(row, 0)):
                place[column] = len(line[: place[column]].decode(errors="ignore"))
