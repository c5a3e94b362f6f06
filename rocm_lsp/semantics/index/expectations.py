"""The exceptions and warnings that a statement or a call is ready for."""

import ast
import re

from rocm_lsp.syntax.exits import ENDS, last_names
from rocm_lsp.text.patterns import regex

ANY_WARNING = "Warning"

_ANY_ERROR = "BaseException"
_FOR_ERRORS = regex(r"suppress|raises|assert_?[rR]aises\w*|xfail|expectedFailure")
_FOR_WARNINGS = regex(r"warns|assert_?[wW]arns\w*|deprecated_call")
_FITS_TORCH = regex(
    r"torch|cuda|amp\b|cast|scaler|custom_|memory|sdp|tensor|^(?:\W|is|use|please|deprec\w*)*$",
    re.IGNORECASE,
)
"""Any other pattern is for one of the project's own warnings."""
_RECORDERS = ("recwarn", "catch_warnings")
_EXITS = last_names(*ENDS)


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c`, and for a call of it."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def caught_by(handler: ast.ExceptHandler) -> frozenset[str]:
    """One that only reports the error and gives up is ready for nothing."""
    last = handler.body[-1]
    gives_up = isinstance(last, ast.Raise) or (
        isinstance(last, ast.Expr) and last_name(last.value) in _EXITS
    )
    has_way_out = any(isinstance(each, ast.If | ast.Try) for each in handler.body)
    return frozenset() if gives_up and not has_way_out else _names(handler.type, _ANY_ERROR)


def expected_by(node: ast.expr) -> frozenset[str]:
    """For a context manager, a decorator, or a call that is given a function to run."""
    name = last_name(node)
    arguments = [*node.args] if isinstance(node, ast.Call) else []
    keywords = {each.arg: each.value for each in getattr(node, "keywords", ())}
    if name == "xfail":
        return _names(keywords.get("raises"), _ANY_ERROR)
    if _FOR_ERRORS.fullmatch(name):
        given = ast.Tuple(arguments) if name == "suppress" else next(iter(arguments), None)
        return _names(given, _ANY_ERROR)
    if _FOR_WARNINGS.fullmatch(name):
        pattern = keywords.get("match") or ("Regex" in name and arguments[1:] and arguments[1])
        if isinstance(pattern, ast.Constant) and not _FITS_TORCH.search(str(pattern.value)):
            return frozenset()
        return _names(arguments[0] if arguments and "deprecated" not in name else None, ANY_WARNING)
    if name == "importorskip":
        return frozenset(["ImportError"])
    return frozenset([ANY_WARNING] if name in _RECORDERS and "record" in keywords else [])


def expected_in(function: ast.FunctionDef | ast.AsyncFunctionDef) -> frozenset[str]:
    records = any(each.arg in _RECORDERS for each in function.args.args)
    return frozenset([ANY_WARNING] * records).union(*map(expected_by, function.decorator_list))


def _names(node: ast.expr | None, default: str) -> frozenset[str]:
    """A variable may hold any exception."""
    if isinstance(node, ast.Tuple):
        return frozenset().union(*(_names(each, default) for each in node.elts))
    name = last_name(node) if node else ""
    return frozenset([name if name.lstrip("_")[:1].isupper() and not name.isupper() else default])
