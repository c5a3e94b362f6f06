"""Moves a function to a new file beside its own, and imports it from there."""

import sys
from pathlib import PurePosixPath

import libcst as cst

from .sources import fresh_names, sources_of

_EVERYWHERE = {"torch", *sys.stdlib_module_names}


def move_helper(files, random):
    choices = [
        (path, source, function)
        for path, source in sources_of(files).items()
        for function in source.tree.body
        if isinstance(function, cst.FunctionDef) and _is_helper(source, function)
        if imports_for(source, function) is not None
    ]
    if not choices:
        return {}
    path, source, function = random.choice(choices)
    text = "".join([*imports_for(source, function), source.tree.code_for_node(function)])
    statement, created = new_module(files, random, path, function.name.value, text)
    return {path: source.replace({function: lambda _: statement}), **created}


def new_module(files, random, path, name, text):
    """The statement by which `path` imports the name from a new file, and that file."""
    module, beside = next(fresh_names(files, random)), PurePosixPath(path).with_name
    dot = "." if str(beside("__init__.py")) in files else ""
    statement = cst.parse_statement(f"from {dot}{module} import {name}")
    return statement, {str(beside(f"{module}.py")): text}


def imports_for(source, code):
    """The imports that it needs, or `None` if it needs more of its file than can be repeated."""
    if source.has_suppression or "import *" in source.text:
        return None
    imports = set()
    for node in source.walk(code):
        if isinstance(node, cst.Global):
            return None
        if isinstance(node, cst.Name) and node.value in ("__file__", "__name__", "globals"):
            return None
        if source.homes.get(node) is source.top:
            for binder in {each.node for each in source.top.assignments[node.value]} - {code}:
                if not _can_repeat(source, binder):
                    return None
                imports.add(source.tree.code_for_node(binder) + "\n")
    return sorted(imports)


def _is_helper(source, function):
    """It is defined once, and the rest of the file uses it."""
    name = function.name.value
    uses = source.variables[source.top, name]
    is_used = any(function not in source.ancestors(use) for use in uses)
    return is_used and len(source.top.assignments[name]) == 1


def _can_repeat(source, binder):
    """An import that always runs, and that would not be a second cause for a finding."""
    if len(list(source.ancestors(binder))) != 2:  # Its line and the module.
        return False
    match binder:
        case cst.Import(names=aliases):
            return all(alias.evaluated_name.partition(".")[0] in _EVERYWHERE for alias in aliases)
        case cst.ImportFrom(module=cst.Name(module), relative=()):
            return module in sys.stdlib_module_names
    return False
