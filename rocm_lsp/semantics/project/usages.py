"""Find-usages: look a name up in the index, then evaluate the blocks that have it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from rocm_lsp.semantics.domain.events import Reference
from rocm_lsp.semantics.domain.values import Atom, Class, Function, Imported, Instance
from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.index.search import has_word
from rocm_lsp.semantics.python.objects import ancestry
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.domain.frames import Evaluation
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project

MOST_NAMESAKES = 40
"""Blocks with a method's name that are looked at for its callers, the nearest first."""

_CALLED_BY_TORCH = ("forward", "backward", "setup_context")
_PYTHON_OR_PROSE = (".py", ".pyi", ".md", ".rst", ".txt")
_CHAIN_BACKWARDS = regex(r"[\w.]*")
_TEST_FILE = regex(r"test_.*|.*_tests?|tests?|conftest")


class Usage(NamedTuple):
    module: Module
    block: Block
    reference: Reference
    is_sure: bool = True
    """Otherwise it is of a method that the definition overrides, or of an unknown object."""


def is_test(path: Path) -> bool:
    return _TEST_FILE.fullmatch(path.stem) is not None


def references(module: Module, block: Block) -> Iterator[tuple[Module, Block, Reference]]:
    """The uses that are sure to be of this definition."""
    if block.owner and is_called_implicitly(block.name):
        return
    for user, place in islice(mentioning(module, block), MOST_NAMESAKES if block.owner else None):
        found = usages_in(user, place, user.evaluate(place), module, block)
        yield from ((user, place, each.reference) for each in found if each.is_sure)


def files_with(module: Module, word: str) -> list[Path]:
    """Those that could mean something of the module's by it, the nearest first.

    In another project's package of the same name, such as a fork, each import means its own.
    """
    project, top = module.project, module.path
    files = project.mentions.files(word, top)
    while package := project.package_of(top):
        top = package
    if top.stem != "__init__":
        return files
    own, folder = f"{project.root}{os.sep}", f"{os.sep}{top.parent.name}{os.sep}"

    @cache
    def is_twin(parent: str) -> bool:
        start = Path(parent + folder, "__init__.py")
        return start != top and project.exists(start) and not project.package_of(start)

    def is_apart(name: str) -> bool:
        at = -1 if name.startswith(own) else name.rfind(folder)
        return at >= 0 and is_twin(name[:at])

    return [path for path in files if not is_apart(str(path))]


def is_called_implicitly(method: str) -> bool:
    return method in _CALLED_BY_TORCH or (method.startswith("__") and method.endswith("__"))


def mentioning(module: Module, block: Block, only: str = "") -> Iterator[tuple[Module, Block]]:
    """The blocks that may use the definition, its own file's first. `only` is a file's stem."""
    names, seen = [block.name], {block}
    for name in names:
        for user in _modules_with(module, block, name, only):
            for place in sorted(user.holding(name), key=lambda each: len(each.text)):
                if place not in seen and (found := _occurrence(user, place, name)).is_in_code:
                    names += (each for each in found.aliases if each not in names)
                    seen.add(place)
                    yield user, place


def quoting(module: Module, block: Block) -> Iterator[tuple[Module, Block]]:
    """The blocks that have the definition's name in a string."""
    project, name = module.project, block.name
    for path in files_with(module, name):
        is_own = path == module.path
        if is_own or (path.suffix == ".py" and _is_quoted_in(project, path, name)):
            user = module if is_own else project.imported(path)
            places = (each for each in user.holding(name) if each is not block)
            yield from ((user, each) for each in places if _occurrence(user, each, name).is_quoted)


class _Occurrence(NamedTuple):
    is_in_code: bool = False
    is_quoted: bool = False
    aliases: tuple[str, ...] = ()


def _occurrence(module: Module, block: Block, name: str) -> _Occurrence:
    """Most edits of the block leave it the same, and so start no search again."""

    def compute() -> _Occurrence:
        module.depend_on(block)
        is_in_code = has_word(block.code, name) or (name in block.text and block.words.has(name))
        aliases = (to for line in block.imports for label, to in line.names if label == name)
        return _Occurrence(is_in_code, is_quoted(block.uncommented, name), tuple(aliases))

    return module.project.memo.get((block, "has", name), compute, _Occurrence())


def _is_quoted_in(project: Project, path: Path, name: str) -> bool:
    key = (path, "quotes", name)
    return project.memo.get(key, lambda: is_quoted(project.text(path), name), False)


def is_quoted(text: str, name: str) -> bool:
    """As in a registry, in `__all__` or in a call of `getattr`."""
    sought = re.escape(name)
    return re.search(rf"""{sought}["'](?<=["'.:]{sought}["'])""", text) is not None


def may_assign(text: str, attribute: str) -> bool:
    """It only spares a parse."""
    return re.search(rf"\.{attribute}\b[\w., ]*(?::[^=\n]*)?[-+|]?=(?!=)", text) is not None


def _modules_with(module: Module, block: Block, name: str, only: str) -> Iterator[Module]:
    if only in ("", module.path.stem):
        yield module
    project = module.project

    def may_use(path: Path) -> bool:
        if block.owner:  # The answer then serves every method of that name.
            return project.memo.get(
                (path, "reads", name), partial(_may_read, project, path, name), True
            )
        return project.memo.get(
            (block, path, name), partial(_may_use, module, block, name, path), True
        )

    # A method is mostly called by the class that it overrides.
    bases = ancestry(Class(module, block.owner))[1:] if block.owner else []
    homes = {each.module.path for each in bases}
    for path in sorted(files_with(module, name), key=lambda each: each not in homes):
        is_other = path != module.path and path.suffix == ".py" and only in ("", path.stem)
        if is_other and may_use(path):
            yield project.imported(path)


def _may_read(project: Project, path: Path, name: str) -> bool:
    text = project.text(path)
    is_named = f".{name}" in text or ("getattr" in text and is_quoted(text, name))
    return is_named and _builds_on(project, path)


def _may_use(module: Module, block: Block, name: str, path: Path) -> bool:
    """Whether the word can mean the definition there, as far as the file's imports show."""
    project = module.project
    module.depend_on_existence(block)
    text = project.text(path)
    owners = owners_of(text, name)
    for line in project.imports(path):
        for label, alias in line.names:
            is_taken = label == STAR or (label and name in (label, alias))
            if not (is_taken or alias in owners):
                continue
            source = project.find(path, line.module, line.level)
            if source and is_taken:
                if _is_it(module, block, Imported(source, name if label == STAR else label)):
                    return True
            if alias in owners:
                owner = project.submodule(path, line, source, label) if label else source
                if owner and _leads_to(module, block, owner, name):
                    return True
    return bool(owners) and "torch.ops." in text


def owners_of(text: str, attribute: str) -> set[str]:
    """The first word of each dotted name that has the attribute."""
    starts = (found.start() for found in re.finditer(rf"\.{re.escape(attribute)}\b", text))
    chains = (_CHAIN_BACKWARDS.match(text[max(at - 200, 0) : at][::-1]) for at in starts)
    return {chain[0][::-1].partition(".")[0] for chain in chains if chain}


def _builds_on(project: Project, path: Path) -> bool:
    """A file of another project in the repository has our objects only if it imports from ours."""
    if path.is_relative_to(project.root):
        return True
    sources = (project.find(path, line.module, line.level) for line in project.imports(path))
    return any(source and source.is_relative_to(project.root) for source in sources)


def _leads_to(module: Module, block: Block, owner: Path, name: str) -> bool:
    is_above = owner.stem == "__init__" and module.path.is_relative_to(owner.parent)
    if is_above or owner == module.path:
        return True
    return name in module.project.words(owner) and _is_it(module, block, Imported(owner, name))


def _is_it(module: Module, block: Block, atom: Atom) -> bool:
    found = [atom]
    if isinstance(atom, Imported) and atom.name:
        found = module.project.exported(atom.path, atom.name).atoms()
    return any(isinstance(each, Function | Class) and each.block is block for each in found)


def usages_in(
    user: Module, place: Block, evaluation: Evaluation, module: Module, block: Block
) -> Iterator[Usage]:
    for reference in evaluation.references.get(block.name, ()):
        target = reference.target
        if target is None:
            yield Usage(user, place, reference, is_sure=reference.is_operator)
        elif _is_it(module, block, target):
            yield Usage(user, place, reference)
        elif block.owner and isinstance(target, Function | Instance):
            base = target.block.owner if isinstance(target, Function) else target.of.block
            if base and _derives(Class(module, block.owner), base, set()):
                yield Usage(user, place, reference, is_sure=False)
            elif isinstance(target, Instance):  # It may be a mix-in.
                yield Usage(user, place, replace(reference, target=None), is_sure=False)


def _derives(of: Class, base: Block, seen: set[Block]) -> bool:
    seen.add(of.block)
    bases = (each for each in of.module.bases(of.block) if each.block not in seen)
    return any(each.block is base or _derives(each, base, seen) for each in bases)


def is_named_elsewhere(module: Module, block: Block) -> bool:
    """In a notebook, or by a configuration or a console script."""
    is_class = block.kind is BlockKind.CLASS
    pattern = rf"""{"" if is_class else "[.:]"}{re.escape(block.name)}\b"""
    return _in_other_file(module, block.name, pattern)


def is_run_elsewhere(module: Module) -> bool:
    """As a script, or loaded by a configuration or a notebook."""
    name = re.escape(module_name(module.path))
    pattern = rf"python.* [\w./]*\b{name}\b|[\w]\.{name}\b|\b{name}[.:]\w"
    return _in_other_file(module, module_name(module.path), pattern)


def _in_other_file(module: Module, word: str, pattern: str) -> bool:
    project = module.project

    def compute() -> bool:
        files = files_with(module, word)
        others = (p for p in files if p != module.path and p.suffix not in _PYTHON_OR_PROSE)
        return any(p.suffix == ".ipynb" or re.search(pattern, project.text(p)) for p in others)

    return project.memo.get((module.path, "named", pattern), compute, False)
