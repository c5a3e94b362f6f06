"""What a method or an attribute of an unknown object says on the target, by all that have its name.

A configuration or a platform is handed everywhere, so its class is seldom known at a test. The
answer only closes an arm, and so can only keep a rule quiet.
"""

from __future__ import annotations

from collections.abc import Iterator
from io import TextIOBase
from itertools import islice
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.events import Binding
from rocm_lsp.semantics.domain.frames import NO_STORES
from rocm_lsp.semantics.domain.queries import ANY
from rocm_lsp.semantics.domain.values import UNKNOWN, Axis, Function, Value, axes
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.project import relevance
from rocm_lsp.semantics.project.usages import files_with, is_test, may_assign
from rocm_lsp.semantics.python import summaries, tensors
from rocm_lsp.semantics.python.conditions import truthiness
from rocm_lsp.syntax.blocks import Block

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module

MOST_FILES = 50
MOST_DEFINITIONS = 6

_EVERYDAY = frozenset(
    label for kind in (Path, str, dict, list, set, TextIOBase, Thread, Event) for label in dir(kind)
)
"""An unknown object with one of these is more likely Python's own than the project's."""

_Home = tuple["Module", Block]


def files_sharing(module: Module, label: str) -> list[Path]:
    """Its own first. A single word, such as `enabled`, means something else in each file."""
    files = files_with(module, label) if "_" in label.strip("_") else []
    others = (e for e in files if e.suffix == ".py" and not is_test(e) and len(files) <= MOST_FILES)
    return list(dict.fromkeys([module.path, *others]))


def answer(module: Module, label: str) -> bool | None:
    """If they all agree, and the vendor has a part in that."""

    def compute() -> bool | None:
        paths = [each for each in files_sharing(module, label) if _defines(module, each, label)]
        if len(paths) > MOST_DEFINITIONS:
            return None
        homes = [*islice(_definitions(module, paths, label), MOST_DEFINITIONS + 1)]
        # Of a class for each vendor, the target has its own.
        amds = [(user, block) for user, block in homes if _is_amds(block)]
        is_chosen = 0 < len(amds) < len(homes)
        if len(homes) > MOST_DEFINITIONS or not (is_chosen or _any_varies(homes, label)):
            return None
        values = [each for home in (amds if is_chosen else homes) for each in _values(*home, label)]
        atoms = (atom for each in values for atom in each.atoms(module.project.worlds.amd))
        answers = set(map(truthiness, atoms))
        is_by_vendor = any(axes(each.origins | each.guards) & Axis.VENDOR for each in values)
        return answers.pop() if len(answers) == 1 and (is_chosen or is_by_vendor) else None

    if label in _EVERYDAY or tensors.METHODS.fullmatch(label):
        return None
    return module.project.memo.get((module, "namesakes", label), compute, None)


def _defines(asking: Module, path: Path, label: str) -> bool:
    def compute() -> bool:
        text = asking.project.text(path)
        return f"def {label}(" in text or may_assign(text, label)

    return path == asking.path or asking.project.memo.get((path, "defines", label), compute, False)


def _definitions(asking: Module, paths: list[Path], label: str) -> Iterator[_Home]:
    for path in paths:
        module = asking if path == asking.path else asking.project.imported(path)
        for block in module.holding(label):
            if _is_definition(module, block, label):
                yield module, block


def _is_definition(module: Module, block: Block, label: str) -> bool:
    def compute() -> bool:
        module.depend_on(block)
        assigned = block.targets.assigned if may_assign(block.code, label) else ()
        is_member = block.owner is not None and label in block.binds
        return is_member or any(each.endswith(f".{label}") for each in assigned)

    return module.project.memo.get((block, "defines", label), compute, False)


def _is_amds(block: Block) -> bool:
    return block.owner is not None and vendor_of(block.owner.name) is Vendor.AMD


def _any_varies(homes: list[_Home], label: str) -> bool:
    """As far as the text shows, which spares evaluating most."""
    return any(
        relevance.of_result(module, block, ANY).direct
        if block.name == label
        else relevance.of_store(module, block, label, ANY.deeper).direct
        for module, block in homes
    )


def _values(module: Module, block: Block, label: str) -> list[Value]:
    if block.name == label:
        return [summaries.general(Function(module, block).unbound(), ANY).result]
    stores = (e for e in module.evaluate(block, NO_STORES).events if isinstance(e, Binding))
    return [each.value.within(each.reach) for each in stores if each.name == label] or [UNKNOWN]
