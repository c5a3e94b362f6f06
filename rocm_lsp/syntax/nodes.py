"""Small questions about the nodes of the standard `ast`."""

import ast
from collections.abc import Iterator
from typing import Any, TypeGuard

Definition = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Compound = (
    ast.FunctionDef | ast.ClassDef | ast.If | ast.For | ast.While | ast.With | ast.Try | ast.Match
)

Place = tuple[type, int, int, int | None, int | None]
"""A node's kind, and its rows and columns as it was parsed."""

_SHARED = ("ctx", "op", "ops")
"""One object stands for each of these in all trees."""


def fields(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The node's children, each with the field that holds it."""
    for name in node._fields:
        if name not in _SHARED:
            child = getattr(node, name, None)
            if type(child) is list:
                yield from ((name, each) for each in child if isinstance(each, ast.AST))
            elif isinstance(child, ast.AST):
                yield name, child


def walk(*roots: ast.AST) -> Iterator[ast.AST]:
    """The nodes and all below them, in no promised order."""
    pending = list(roots)
    while pending:
        yield (node := pending.pop())
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            pending += [child for _, child in fields(node)]


def place_of(node: Any) -> Place:
    return type(node), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def dotted_name(node: ast.AST | None) -> str:
    """`a.b.c` for that expression; what is no name at its start is left out, as in `.b.c`."""
    if type(node) is ast.Name:
        return node.id
    return f"{dotted_name(node.value)}.{node.attr}" if type(node) is ast.Attribute else ""


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`."""
    return node.attr if type(node) is ast.Attribute else dotted_name(node)


def names_in(root: ast.AST) -> set[str]:
    """Of variables and attributes."""
    return {last_name(node) for node in walk(root)} - {""}


def is_constant(node: ast.AST | None, value: bool | None) -> bool:
    return type(node) is ast.Constant and node.value is value


def text_in(node: ast.AST | None) -> str:
    """What a plain string literal says. Empty for any other node."""
    return node.value if type(node) is ast.Constant and isinstance(node.value, str) else ""


def is_string(node: ast.AST) -> TypeGuard[ast.Constant | ast.JoinedStr]:
    is_plain = type(node) is ast.Constant and isinstance(node.value, str)
    return is_plain or type(node) is ast.JoinedStr


def is_simple(node: ast.AST) -> TypeGuard[ast.stmt]:
    """Whether it is a statement that holds no others."""
    return isinstance(node, ast.stmt) and not isinstance(node, Compound)


def parameters_of(function: Definition) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each with its default. The starred ones come last."""
    given = function.args
    ordered = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(ordered) - len(given.defaults)), *given.defaults]
    return [
        *zip(ordered, defaults, strict=True),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        *((each, None) for each in (given.vararg, given.kwarg) if each),
    ]


def first_parameter(function: Definition) -> ast.arg | None:
    return next(iter(function.args.posonlyargs or function.args.args), None)


def arguments_of(call: ast.Call) -> list[ast.expr | ast.keyword]:
    """In the order in which they are written."""
    written: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    return sorted(written, key=lambda each: (each.lineno, each.col_offset))


def first_argument(call: ast.Call) -> ast.expr | None:
    """With or without a keyword."""
    return next(iter(call.args or [each.value for each in call.keywords]), None)


def has_star(call: ast.Call) -> bool:
    is_unpacked = any(isinstance(each, ast.Starred) for each in call.args)
    return is_unpacked or any(each.arg is None for each in call.keywords)


def has_decorator(function: Definition, *names: str) -> bool:
    decorators = function.decorator_list if isinstance(function, ast.FunctionDef) else ()
    return any(last_name(each) in names for each in decorators)
