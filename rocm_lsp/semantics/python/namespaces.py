"""`globals()` as a table, which is how a lazy package keeps what it has loaded."""

import ast

from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Const, Value, just
from rocm_lsp.syntax.nodes import dotted_name


def is_globals(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and dotted_name(node.func) == "globals"


def store(frame: Frame, key: Value, value: Value) -> None:
    if label := key.text():
        frame.names[f"globals().{label}"] = value


def stored(frame: Frame, key: Value) -> Value | None:
    return frame.names.get(f"globals().{key.text()}")


def holds(frame: Frame, key: Value) -> Value | None:
    """For a module's `__getattr__`, which is asked only for the names that it lacks."""
    is_hook = frame.block.name == "__getattr__" and not frame.block.owner
    return just(Const(stored(frame, key) is not None)) if is_hook and key.text() else None
