"""Gives other names to variables, private helpers and imports."""

import ast
import re
from functools import partial

import libcst as cst
from libcst.metadata import ClassScope

from .sources import MISLEADING, NEUTRAL, fresh_names, sources_of, words_of

_PURPOSES = {"gpu", "gpus", "warp"}
_IMPORTS = cst.Import | cst.ImportFrom


def is_told_only_by_its_name(source, scope, name):
    """The one rule for the variables that keep their spelling though Python would not mind.

    A name stays where it says something that the code does not:

    - What a value is taken for. `has_gpu = torch.version.cuda is not None` is wrong where
      `is_nvidia = ...` is right. A vendor's name is no such purpose, so `is_nvidia` is renamed.
    - What kind of object it is, if it comes from a caller that is out of sight, as the `parser`
      of `parser.error(...)` may.
    """
    if not _PURPOSES.isdisjoint(re.findall(r"[a-z]+", name.lower())):
        return True
    is_parameter = any(isinstance(each.node, cst.Param) for each in scope.assignments[name])
    if not is_parameter or name in ("self", "cls") or not scope.name:
        return False
    users = (source.parents[each] for each in source.variables[scope, name])
    is_object = any(isinstance(user, cst.Attribute | cst.Subscript) for user in users)
    return is_object and len(re.findall(rf"\b{scope.name}\b", source.text)) == 1


def rename_neutrally(files, random):
    return _rename(files, fresh_names(files, random, NEUTRAL), imports=False)


def rename_misleadingly(files, random):
    return _rename(files, fresh_names(files, random, MISLEADING), imports=False)


def alias_imports(files, random):
    return _rename(files, fresh_names(files, random, NEUTRAL), imports=True)


def _rename(files, fresh, imports):
    sources, changed = sources_of(files), {}
    spelt_out = {name for source in sources.values() for name in _spelt_out(source.text)}
    for path, source in sources.items():
        others = [text for name, text in files.items() if name != path]
        # A star import may take any name, and so may the users of a package.
        is_open = path.endswith("__init__.py") or any("import *" in text for text in others)
        if "globals()" in source.text:
            continue  # Any name may be put together.
        elsewhere, changes = words_of(*others), {}
        for (scope, name), occurrences in source.variables.items():
            binders = [each.node for each in scope.assignments[name]]
            if isinstance(scope, ClassScope) or name in spelt_out or name.startswith("__"):
                continue
            if any(isinstance(binder, _IMPORTS) for binder in binders) != imports:
                continue
            if scope is source.top:
                is_own = imports or _is_private(path, name, binders)
                if not is_own or name in elsewhere or (is_open and not name.startswith("_")):
                    continue
            aliases = [alias for binder in binders for alias in _aliases(binder, name)]
            if is_told_only_by_its_name(source, scope, name) or not all(
                map(_can_be_aliased, aliases)
            ):
                continue
            new = cst.Name("_" * name.startswith("_") + next(fresh))
            changes |= dict.fromkeys(occurrences, partial(_respell, new))
            changes |= dict.fromkeys(aliases, partial(_alias, new))
        if changes:
            changed[path] = source.replace(changes)
    return changed


def _spelt_out(text):
    """Names that a keyword argument or a string may refer to."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword):
            yield node.arg
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.split(r", ?", node.value)
        elif isinstance(node, ast.FunctionDef) and _takes_fixtures(node):
            yield from (parameter.arg for parameter in node.args.args)  # pytest's fixtures.


def _takes_fixtures(function):
    is_fixture = any("fixture" in ast.unparse(each) for each in function.decorator_list)
    return is_fixture or function.name.startswith("test")


def _is_private(path, name, binders):
    """A script's variables are its own too."""
    is_variable = all(isinstance(binder, cst.Name) for binder in binders)
    return name.startswith("_") or (path == "main.py" and is_variable and name != "pytestmark")


def _aliases(binder, name):
    for alias in binder.names if isinstance(binder, _IMPORTS) else ():
        if (alias.evaluated_alias or alias.evaluated_name.partition(".")[0]) == name:
            yield alias


def _can_be_aliased(alias):
    """`import a.b` binds `a`, but `import a.b as c` binds `a.b`."""
    return alias.asname or isinstance(alias.name, cst.Name)


def _respell(new, name):
    return name.with_changes(value=new.value)


def _alias(new, alias):
    return alias.with_changes(asname=cst.AsName(new))
