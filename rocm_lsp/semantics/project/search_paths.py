"""The folders that a project puts on Python's search path, in code or by `PYTHONPATH`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.syntax.nodes import dotted_name, text_in, walk
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project

_ADDS = ("sys.path.append", "sys.path.insert", "sys.path.extend", "site.addsitedir")
_EXPORT = regex(r"\bPYTHONPATH=(\S+)")
_START = regex(r".*(?:[)}]|\$\w+)|[\"']")
"""Where a path starts is worked out in too many ways, so only the written end of it counts."""


def added_folders(project: Project) -> list[Path]:
    """Each is looked for beside the file that names it, and from there upwards."""
    written = [
        (path, text)
        for path in project.mentions.files("PYTHONPATH", project.root)
        for found in _EXPORT.findall(project.text(path))
        for text in found.split(":")
    ]
    for path in project.mentions.files("sys", project.root):
        if path.suffix == ".py" and "sys.path" in project.text(path):
            written += ((path, text) for text in _in_code(project.imported(path)))
    found = []
    for path, text in written:
        parts = [e for e in _START.sub("", text).split("/") if e not in ("", ".", "..")]
        bases = (each for each in path.parents if parts and each.is_relative_to(project.root))
        found += [*filter(project.entries, (base.joinpath(*parts) for base in bases))][:1]
    return sorted(set(found))


def _in_code(module: Module) -> Iterator[str]:
    for block in (each for each in module.containing("sys.path") if each.mended()):
        for call in walk(*block.tree.statements):
            if isinstance(call, ast.Call) and dotted_name(call.func) in _ADDS and call.args:
                given = call.args[-1]
                for each in given.elts if isinstance(given, ast.List | ast.Tuple) else [given]:
                    yield "/".join(_texts(module, each, set()))


def _texts(module: Module, node: ast.AST, seen: set[str]) -> Iterator[str]:
    """Its strings in the order in which they are written, with those of the globals in it."""
    if isinstance(node, ast.Name) and node.id not in seen:
        for block in module.binders(node.id)[-1:]:
            match block.tree.statements if block.mended() else []:
                case [ast.Assign(value=value)]:
                    yield from _texts(module, value, seen | {node.id})
    elif text := text_in(node):
        yield text.replace("%s", "{}")
    for child in ast.iter_child_nodes(node):
        yield from _texts(module, child, seen)
