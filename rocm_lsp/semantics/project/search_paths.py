"""The folders that a project puts on Python's search path, by its code, scripts or build."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.syntax.nodes import dotted_name, text_in, walk
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project

SOURCE_FOLDERS = ("src", "python")
"""Those that hold a project's packages by custom."""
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
    written += ((project.root / "setup.py", text) for text in _installed_from(project))
    found = []
    for path, text in written:
        parts = [e for e in _START.sub("", text).split("/") if e not in ("", ".", "..")]
        bases = (each for each in path.parents if parts and each.is_relative_to(project.root))
        found += [*filter(project.entries, (base.joinpath(*parts) for base in bases))][:1]
    return sorted(set(found))


def _installed_from(project: Project) -> Iterator[str]:
    """The folders in which the project's build looks for its packages."""
    # Most runs never get here, and these readers are slow to load.
    from rocm_lsp.syntax.readers.ini import read_ini
    from rocm_lsp.syntax.readers.toml import read_toml

    with suppress(Fault):
        tools = read_toml(project.text(project.root / "pyproject.toml"))["tool"]
        for folders in (
            tools["setuptools"]["package-dir"][""],
            tools["setuptools"]["packages"]["find"]["where"],
            tools["maturin"]["python-source"],
            tools["pdm"]["build"]["package-dir"],
            tools["uv"]["build-backend"]["module-root"],
            *(each["from"] for each in tools["poetry"]["packages"].items),
        ):
            yield from (each.text for each in folders.strings())
        for packages in (
            tools["hatch"]["build"]["targets"]["wheel"]["packages"],
            tools["scikit-build"]["wheel"]["packages"],
        ):
            yield from (each.text.rstrip("/").rpartition("/")[0] for each in packages.strings())
    with suppress(Fault):
        options = read_ini(project.text(project.root / "setup.cfg"))["options"]
        pairs = (each.text.partition("=") for each in options["package_dir"].strings())
        yield from (folder.strip() for package, _, folder in pairs if not package.strip())
    script = project.imported(project.root / "setup.py")
    for block in (each for each in script.containing("package_dir") if each.mended()):
        for node in walk(*block.tree.statements):
            match node:
                case ast.keyword("package_dir", ast.Dict([ast.Constant(""), *_], [folder, *_])):
                    yield "/".join(_texts(script, folder, set()))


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
