"""Tells what a string is for, from where it stands."""

import ast
import re
from collections.abc import Mapping

from rocm_lsp.semantics.index.expectations import last_name
from rocm_lsp.semantics.index.usages import Purpose
from rocm_lsp.text.patterns import regex

SHOWS_TEXT = regex(
    r"print|exit|warn|warn_once|rank_zero_\w+|print_log"
    r"|(?:debug|info|warning|error|critical|exception|fatal)(?:_once)?"
)
"""The last part of a function's name."""

_ONLY_FOR_PEOPLE = regex(r"\w*(?:Error|Exception|Warning|Exit)|skip\w*|fail")
_SEEKS_TEXT = regex(
    r"\w*Regexp?|assert(?:Not)?(?:In|Equal)|filterwarnings|raises|warns"
    r"|search|match|fullmatch|findall|finditer|fnmatch_lines"
)
_SEEKS_IN_RECEIVER = ("startswith", "endswith", "find", "index", "count")
_HOLDS_MESSAGE = regex(
    r"e|w|ex|(?:\w*_)?(?:exc\w*|err\w*|msg|messages?|text|out(?:put)?|std\w+|(?:cap)?logs?|reason"
    r"|line|args|tb|traceback|format_exc|getvalue|warning)(?:_\w*)?",
    re.IGNORECASE,
)
_CARRIERS = (
    *(ast.JoinedStr, ast.BinOp, ast.IfExp, ast.Starred),
    *(ast.Tuple, ast.List, ast.Set),
)


def purpose_of(node: ast.AST, parents: Mapping[ast.AST, ast.AST]) -> Purpose:
    parent = parents.get(node)
    match parent:
        case ast.Assert(msg=message) if message is node:
            return Purpose.SHOWN
        case ast.Expr():
            return Purpose.SHOWN
        case ast.Subscript(ctx=ast.Store()):
            return Purpose.STORED
        case ast.Dict(keys=keys) if node in keys:
            is_compared = isinstance(parents.get(parent), ast.Compare)
            is_sought = is_compared or purpose_of(parent, parents) is Purpose.SOUGHT
            return Purpose.SOUGHT if is_sought else Purpose.STORED
        case ast.Compare():
            return _sought_in(parent)
        case ast.comprehension(iter=iterable) | ast.For(iter=iterable) if iterable is node:
            return _sought_one_by_one(parent, parents)
        case ast.keyword(arg="help" | "reason" | "description" | "desc"):
            return Purpose.SHOWN
        case ast.keyword():
            return _as_argument(parents[parent], parents)
        case ast.Attribute(attr="format"):
            return purpose_of(parents[parent], parents)
        case ast.Call():
            return _as_argument(parent, parents)
    return purpose_of(parent, parents) if isinstance(parent, _CARRIERS) else Purpose.UNKNOWN


def _as_argument(call: ast.AST, parents: Mapping[ast.AST, ast.AST]) -> Purpose:
    name = last_name(call)
    if _SEEKS_TEXT.fullmatch(name):
        is_plain_test = name.endswith(("In", "Equal"))
        return _sought_in(call) if is_plain_test else Purpose.SOUGHT
    if name in _SEEKS_IN_RECEIVER:
        return _sought_in(call)
    if name in ("escape", "compile"):
        return Purpose.SOUGHT
    if name in ("setdefault", "setenv", "putenv"):
        return Purpose.STORED
    is_raised = isinstance(parents.get(call), ast.Raise)
    is_shown = is_raised or SHOWS_TEXT.fullmatch(name) or _ONLY_FOR_PEOPLE.fullmatch(name)
    return Purpose.SHOWN if is_shown else Purpose.UNKNOWN


def _sought_in(test: ast.AST) -> Purpose:
    """Code compares devices with "cuda" all the time, so a message must be in sight."""
    names = (last_name(node) for node in ast.walk(test))
    return Purpose.SOUGHT if any(map(_HOLDS_MESSAGE.fullmatch, names)) else Purpose.UNKNOWN


def _sought_one_by_one(
    loop: ast.comprehension | ast.For, parents: Mapping[ast.AST, ast.AST]
) -> Purpose:
    body = parents[loop] if isinstance(loop, ast.comprehension) else loop
    tests = (node for node in ast.walk(body) if isinstance(node, ast.Compare))
    own = (test for test in tests if last_name(test.left) == last_name(loop.target))
    return Purpose.SOUGHT if Purpose.SOUGHT in map(_sought_in, own) else Purpose.UNKNOWN
