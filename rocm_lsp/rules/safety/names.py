"""Finds who relies on a name that a fix would change: by importing, patching or testing for it."""

import re
from collections.abc import Iterator
from pathlib import Path

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.safety.places import TOO_LARGE, after_module, imports_module, place
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.index.items import STAR, module_name
from rocm_lsp.semantics.index.search import IndexedFile, ProjectIndex
from rocm_lsp.semantics.index.usages import Role, Usage
from rocm_lsp.semantics.project.usages import is_test
from rocm_lsp.text.patterns import regex

_LOOKS_NAMES_UP = ("globals", "eval", "exec", "vars", "__dict__", "modules")
_IMPORTS_BY_NAME = regex(r"import_module|__import__|importorskip|sys\.modules[.[]")
_CHECKS_ANNOTATIONS = ("pydantic", "beartype", "typeguard", "msgspec", "plum", "multimethod")
_OF_A_MOCK = ("assert_", "call", "return_value", "side_effect")
_MAY_PATCH = regex(r"patch\b|setattr|sys\.modules")
_STAR_IMPORT = regex(r"import\s*\*")
_TESTS_TYPE = (Role.INSTANCE_TEST, Role.COMPARED, Role.PASSED, Role.UNREADABLE)


def borrowed(context: Context, name: str) -> str:
    """Why a name has to stay what it is in this module: other code gets it from here."""

    def find() -> str:
        index = context.module.project.index
        if found := next(_borrowers(index, context.module.path, name, set()), None):
            return f"{place(context, found)} relies on this file's `{name}`"
        return "" if index.is_whole else TOO_LARGE

    return context.shared(("borrowed", name), find)


def _borrowers(index: ProjectIndex, path: Path, name: str, seen: set[Path]) -> Iterator[Usage]:
    home, module = index.file(path), module_name(path)
    is_dynamic = any(map(home.mentions, _LOOKS_NAMES_UP))
    for usage in home.usages(name):
        is_own = usage.parts[0] == name and not usage.is_imported
        if is_own and (usage.in_doctest or (is_dynamic and usage.role is Role.NAMED)):
            yield usage
    yield from index.search([name, module], _taken_from, path, name)
    seen.add(path)
    for star in index.search([module, STAR], _star_imports, path):
        if star.path not in seen:
            if index.file(star.path).mentions(name):
                yield star
            yield from _borrowers(index, star.path, name, seen)


def _taken_from(file: IndexedFile, path: Path, name: str) -> Iterator[Usage]:
    may_be_bare = "run_path" in file.text or imports_module(file, path)
    for usage in file.usages(name, None if may_be_bare else _as_attribute(name)):
        if (after_module(usage, path) or [""])[0] == name or _may_be_on(file, usage, name, path):
            yield usage


def _as_attribute(name: str) -> re.Pattern[str]:
    sought = re.escape(name)
    return re.compile(rf"""{sought}\b(?:(?<=[.:"']{sought})|\s*=)""")


def _star_imports(file: IndexedFile, path: Path) -> Iterator[Usage]:
    usages = file.usages(module_name(path), _STAR_IMPORT)
    return (usage for usage in usages if after_module(usage, path) == [STAR])


def _may_be_on(file: IndexedFile, usage: Usage, name: str, path: Path) -> bool:
    """As for `module.name`, where the module was loaded or is named in a way that is not seen."""
    if file.path == path or usage.is_imported or not file.is_python:
        return False
    if usage.role is Role.NAMED:
        return usage.name == f".{name}" or (usage.name == name and file.mentions("run_path"))
    is_attribute = name in usage.parts[1:] and usage.parts[-2:] != ["self", name]
    return is_attribute and _loads(file, path)


def _loads(file: IndexedFile, path: Path) -> bool:
    """Whether the file gets hold of the module itself."""
    if file.mentions("spec_from_file_location"):
        return True
    # A bare word such as "train" is mostly a key or a variable, and no module.
    may_be_bare = STAR in file.meanings or _IMPORTS_BY_NAME.search(file.text)
    return any(
        after_module(each, path) == [] and (may_be_bare or each.is_imported or "." in each.name)
        for each in file.usages(module_name(path))
    )


def patched(context: Context, old: str, new: str) -> str:
    """Why writing one of torch's names for another may be noticed: either has a stand-in."""

    def find() -> str:
        index = context.module.project.index
        for name in filter(None, (old, new)):
            if found := next(_stand_ins(index, context.module.path, name, name == old), None):
                verb = "replaces" if found.role is Role.REPLACED else "relies on"
                return f"{place(context, found)} {verb} `{name}`"
        return "" if index.is_whole else TOO_LARGE

    return context.shared(("patched", old, new), find)


def _stand_ins(index: ProjectIndex, path: Path, name: str, is_old: bool) -> Iterator[Usage]:
    *owners, label = name.split(".")
    for usage in index.search([label], _for_name, name):
        if usage.role is Role.REPLACED or (
            is_old and (usage.role, usage.path == path) != (Role.PROBED, False)
        ):
            yield usage
    for depth, owner in enumerate(owners, 1) if is_old else ():
        for usage in index.search([owner], _for_module, *owners[:depth]):
            if _bears_on(index.file(usage.path), usage, path, label):
                yield usage


def _for_name(file: IndexedFile, name: str) -> Iterator[Usage]:
    parts = name.split(".")
    for usage in file.usages(parts[-1]) if file.is_python else ():
        end = usage.parts.index(parts[-1]) + 1
        head, rest = usage.parts[:end], "".join(usage.parts[end : end + 1])
        is_spelled_so = _from_torch(head) == parts or _is_same(head, name)
        is_alike = is_spelled_so or (head[-2:] == parts[-2:] and "torch" not in head)
        # A string may be what a variable hands to `patch`.
        if (usage.role in (Role.NAMED, Role.PROBED) and is_spelled_so) or (
            is_alike and (usage.role is Role.REPLACED or rest.startswith(_OF_A_MOCK))
        ):
            yield usage


def _for_module(file: IndexedFile, *module: str) -> Iterator[Usage]:
    last = module[-1]
    may_replace = re.compile(rf"""["'][\w.{{}}]*\b{last}["']|\.{last} *=[^=]|\b{last}=""")
    if _MAY_PATCH.search(file.text) or re.search(rf"\.{last} *=[^=]", file.text):
        for usage in file.usages(last, may_replace):
            if usage.role is Role.REPLACED and tuple(_from_torch(usage.parts)) == module:
                yield usage


def _bears_on(file: IndexedFile, patch: Usage, path: Path, label: str) -> bool:
    """Whether a stand-in for torch, or for a whole part of it, may be met by this module."""
    if patch.parts[-1] == "torch":
        is_for_all = patch.parts == ["torch"] and not patch.is_imported
        return after_module(patch, path) == ["torch"] or (is_for_all and label in file.text)
    return not is_test(file.path) or file.mentions(label) or file.mentions(module_name(path))


def _is_same(parts: list[str], name: str) -> bool:
    entry = api(name)
    return entry is not None and api(".".join(_from_torch(parts))) is entry


def _from_torch(parts: list[str]) -> list[str]:
    """`train.torch.cuda` is `torch.cuda`."""
    return parts[parts.index("torch") :] if "torch" in parts else parts


def type_tested(context: Context, old: str, new: str) -> str:
    """Why an object of the new class may not do for one of the old, which derives from it."""

    def find() -> str:
        index = context.module.project.index
        if found := next(_type_tests(index, old, new), None):
            return f"{place(context, found)} may tell the new class from the old"
        return ""

    return context.shared(("type", old), find)


def _type_tests(index: ProjectIndex, old: str, new: str) -> Iterator[Usage]:
    labels = [old.rpartition(".")[2]]
    for label in labels:
        for found in index.search([label], _tests_and_aliases, label, old, new):
            if isinstance(found, Usage):
                yield found
            elif found not in labels:
                labels.append(found)


def _tests_and_aliases(file: IndexedFile, label: str, old: str, new: str) -> Iterator[Usage | str]:
    """Other files may import the class under a name that this one gives it."""
    for usage in (each for each in file.usages(label) if each.parts[-1] == label):
        if _is_same(usage.parts, new):
            if usage.role is Role.COMPARED:
                yield usage
        elif _is_same(usage.parts, old) or _may_be_passed_on(file, usage):
            imports = file.imports
            if usage.role is Role.IMPORTED and not usage.scope:
                yield from {each.bound for each in imports if each.target == usage.name} - {label}
            is_checked = any(each.target.startswith(_CHECKS_ANNOTATIONS) for each in imports)
            if usage.role in _TESTS_TYPE or (usage.role is Role.ANNOTATES and is_checked):
                yield usage


def _may_be_passed_on(file: IndexedFile, usage: Usage) -> bool:
    """Whether the name comes from some module that may have it from torch."""
    if usage.is_imported:
        return usage.parts[0] != "torch"
    return len(usage.parts) == 1 and (STAR in file.meanings or usage.in_doctest)
