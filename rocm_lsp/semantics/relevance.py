"""Tells from text alone whether a function's result or stores can depend on the machine.

Most helpers cannot, and are then neither parsed nor evaluated.
"""

from __future__ import annotations

import keyword
import re
from typing import TYPE_CHECKING

from rocm_lsp.semantics.guesses import may_be_vendor_test
from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.stores import sources
from rocm_lsp.semantics.values import Const, Function, Imported, Ref, Value, axes
from rocm_lsp.syntax.blocks import Block, BlockKind

if TYPE_CHECKING:
    from rocm_lsp.semantics.modules import Module

FEW_LINES = 20
"""A function with no GPU word is looked into only if it is this short."""
MOST_HOPS = 3

_ASKS_MACHINE = re.compile(r"__version__|find_spec|metadata\.version|import_module|__import__")
_WARPS_OPTION = "num_warps"
_MANY_WARPS = re.compile(r"(?<![\w.])(?:32|1024)\b")
"""The one count that fits a block only with 32 lanes, and the threads that it is derived from."""
_NAME = re.compile(r"(?<![\w.])((?:self|cls)\.)?([^\W\d]\w*)(?:\.(\w+))?")
_CLASS_NAME = re.compile(r"_?[A-Z]\w*[a-z]\w*")


def is_class_name(name: str) -> bool:
    return _CLASS_NAME.fullmatch(name) is not None


def is_relevant(module: Module, block: Block, hops: int = MOST_HOPS) -> bool:
    def compute() -> bool:
        module.depend_on(block)
        if module.has_gpu_word(block) or _ASKS_MACHINE.search(block.code):
            return True
        if not hops or block.kind is not BlockKind.FUNCTION or block.lines_of_code > FEW_LINES:
            return False
        body = block.code.partition("):")[2] or block.code
        return _uses_relevant(module, block, body, hops - 1)

    return module.project.memo.get((block, "relevant", hops), compute, False)


def sets_warps(block: Block) -> bool:
    return _WARPS_OPTION in block.text and _WARPS_OPTION in block.uncommented


def may_give_warps(module: Module, block: Block, hops: int = MOST_HOPS) -> bool:
    """Whether a function has, or takes from elsewhere, a number that is too many warps."""

    def compute() -> bool:
        module.depend_on(block)
        if _MANY_WARPS.search(block.code):
            return True
        names = dict.fromkeys(_NAME.findall(block.code)) if hops else {}
        return any(_holds_warps(_named(module, block, *name), hops - 1) for name in names)

    return module.project.memo.get((block, "warps", hops), compute, False)


def _named(module: Module, block: Block, on_self: str, name: str, attribute: str) -> Value | None:
    if on_self:
        return module.member(block.owner, name, assigned=False) if block.owner else None
    if keyword.iskeyword(name) or is_class_name(name):
        return None
    value = module.globals(summary=True)(name)
    if value and isinstance(atom := value.only(), Imported) and (atom.name or attribute):
        return module.project.exported(atom.path, atom.name or attribute)
    return value


def _holds_warps(value: Value | None, hops: int) -> bool:
    atoms = (atom for _, leaf in value.leaves() for atom in leaf.atoms()) if value else ()
    return any(
        may_give_warps(atom.module, atom.block, hops)
        if isinstance(atom, Function)
        else isinstance(atom, Const) and atom.value == 32
        for atom in atoms
    )


def stores_relevant(module: Module, block: Block, key: str, hops: int = MOST_HOPS) -> bool:
    """Whether what the function stores in `.attribute` or in a global may depend on the machine."""

    def compute() -> bool:
        module.depend_on(block)
        if _MANY_WARPS.search(block.code) and _stores_warps(module, block, key):
            return True
        if block.lines_of_code <= FEW_LINES and not is_relevant(module, block, hops):
            return False
        code = sources(block, key)
        if code is None:
            return is_relevant(module, block, hops)
        return hops > 0 and _uses_relevant(module, block, code, hops - 1)

    return module.project.memo.get((block, "stores", key, hops), compute, False)


def _stores_warps(module: Module, block: Block, key: str) -> bool:
    has_count = _MANY_WARPS.search(sources(block, key) or block.code)
    return bool(has_count) and any(
        sets_warps(other) and key in other.code for other in module.containing(_WARPS_OPTION)
    )


def _uses_relevant(module: Module, block: Block, code: str, hops: int) -> bool:
    lookup = module.globals(summary=True)
    for on_self, name, attribute in dict.fromkeys(_NAME.findall(code)):
        if on_self and block.owner:
            value = module.member(block.owner, name, assigned=False)
            storing = module.storing(key := f".{name}", block.owner)
            if hops and any(stores_relevant(module, other, key, hops) for other in storing):
                return True
        elif keyword.iskeyword(name) or (is_class_name(name) and not attribute):
            continue
        else:
            value = lookup(name)
        if value and _holds_relevant(module, value, attribute, hops):
            return True
    return False


def _holds_relevant(module: Module, value: Value, attribute: str, hops: int) -> bool:
    if axes(value.guards) or is_notable(value):
        return True
    for atom in value.atoms():
        if isinstance(atom, Function):
            found = is_relevant(atom.module, atom.block, hops)
        elif isinstance(atom, Imported) and (name := atom.name or attribute):
            exported = module.project.exported(atom.path, name)
            found = _holds_relevant(module, exported, attribute if atom.name else "", hops)
        else:
            found = isinstance(atom, Ref) and may_be_vendor_test(
                f"{atom.name}.{attribute}".rstrip("."), False
            )
        if found:
            return True
    return False
