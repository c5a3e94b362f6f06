"""Finds code that counts on an error or a warning: a probe, a fallback or a test."""

import ast
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.model import Unfixable
from rocm_lsp.rules.safety.places import after_module, imports_module, place
from rocm_lsp.semantics.domain.frames import catches
from rocm_lsp.semantics.index.expectations import ANY_WARNING
from rocm_lsp.semantics.index.items import STAR, module_name
from rocm_lsp.semantics.index.reading import LOADERS
from rocm_lsp.semantics.index.search import IndexedFile
from rocm_lsp.semantics.index.usages import Role, Usage
from rocm_lsp.text.patterns import regex

_MOST_CALLERS = 60
"""Functions and modules that are searched for, the nearest first."""
_MOST_CALLERS_FOR_A_WARNING = 8
_EXPECTS_WARNING = (
    "warns",
    "Warns",
    "deprecated_call",
    "recwarn",
    "catch_warnings",
    "FutureWarning",
)

_CALLED_FOR_THE_CLASS = ("__init__", "__new__", "__post_init__", "__call__", "__enter__", "forward")
_MAY_IMPORT = regex("|".join(["import", *LOADERS]))
_CALLS = (Role.CALLED, Role.PASSED, Role.SUBCLASSED)

IsReady = Callable[[Iterable[str]], bool]


def ready_for(*exceptions: str) -> IsReady:
    return lambda handled: any(catches(handled, each) for each in exceptions)


def handler_here(context: Context, node: ast.AST, is_ready: IsReady) -> Usage | None:
    return next((each for each in _on_its_row(context, node) if is_ready(each.handled)), None)


def handled(context: Context, node: ast.AST, is_ready: IsReady) -> str:
    """Why a fix must not take the node's error away. Raises `Unfixable` for a probe or a test."""
    found = _handler(context, node, is_ready, _MOST_CALLERS)
    return f"{place(context, found)} is ready for the error that this raises" if found else ""


def warning_expected(context: Context, node: ast.AST, *categories: str) -> str:
    """As `handled`, for a warning."""

    def is_ready(names: Iterable[str]) -> bool:
        return not {ANY_WARNING, *categories}.isdisjoint(names)

    def is_ever_expected() -> bool:
        search = context.module.project.index.search
        return any(
            map(is_ready, (n for word in _EXPECTS_WARNING for n in search([word], _ready, word)))
        )

    if not context.shared(("warnings", categories), is_ever_expected):
        return ""
    found = _handler(context, node, is_ready, _MOST_CALLERS_FOR_A_WARNING)
    return f"{place(context, found)} expects a warning" if found else ""


def _ready(file: IndexedFile, word: str) -> set[frozenset[str]]:
    return {usage.handled for usage in file.usages_beside(word)}


def _handler(context: Context, node: ast.AST, is_ready: IsReady, most: int) -> Usage | None:
    """Around a call or an import that leads to the node."""
    if handler_here(context, node, is_ready):
        raise Unfixable
    scopes = tuple(dict.fromkeys((each.path, each.scope) for each in _on_its_row(context, node)))
    pending, seen = deque(scopes), set(scopes)
    for _ in range(most):
        for caller in _callers(context, *pending.popleft()) if pending else ():
            if is_ready(caller.handled):
                return caller
            if (key := (caller.path, caller.scope)) not in seen and not caller.in_doctest:
                seen.add(key)
                pending.append(key)
    return None


def _on_its_row(context: Context, node: ast.AST) -> list[Usage]:
    module, first = context.module, context.module.document.row(context.block)
    (row, _), _ = context.block.tree.range(node)
    return module.project.index.file(module.path).usages_at(first, first + row)


def _callers(context: Context, path: Path, scope: tuple[str, ...]) -> list[Usage]:
    """A receiver's class is not known, so a file that names the definition's home may mean it."""
    search, module = context.module.project.index.search, module_name(path)

    def find() -> list[Usage]:
        if not scope:
            return search([module], _imports, path)
        name = scope[-2] if scope[-1] in _CALLED_FOR_THE_CLASS and len(scope) > 1 else scope[-1]
        found = (each for home in (scope[0], module) for each in search([name, home], _calls, name))
        own = (
            each
            for each in found
            if each.path == path
            or each.is_imported
            or each.name != name
            or _has_star(context, each)
        )
        return list({(each.path, each.scope, each.handled): each for each in own}.values())

    return context.shared(("callers", path, scope), find)


def _has_star(context: Context, usage: Usage) -> bool:
    return STAR in context.module.project.index.file(usage.path).meanings


def _imports(file: IndexedFile, path: Path) -> Iterator[Usage]:
    may_import = file.path != path and (file.loads_by_name or imports_module(file, path))
    for usage in file.usages(module_name(path), _MAY_IMPORT) if may_import else ():
        if usage.role is Role.IMPORTED and after_module(usage, path) is not None:
            yield usage


def _calls(file: IndexedFile, name: str) -> Iterator[Usage]:
    for usage in file.usages(name):
        if usage.role in _CALLS and usage.parts[-1] == name and usage.parts[0] != "torch":
            yield usage
