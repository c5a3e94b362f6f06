"""Reads and writes of environment variables."""

import ast
import re

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.semantics.domain.events import Variable
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.guesses import mentions_vendor
from rocm_lsp.semantics.domain.launches import Extent
from rocm_lsp.semantics.domain.values import (
    NONE,
    UNKNOWN,
    Axis,
    Const,
    Map,
    Ref,
    Value,
    just,
    unknown,
)
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.python import run_inputs

_ENVIRON = Ref("os.environ")
_SET_ON_ANY_VENDOR = ("CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING", "PYTORCH_CUDA_ALLOC_CONF")


def is_environ(value: Value) -> bool:
    return value.only() == _ENVIRON


def read(frame: Frame, node: ast.AST, key: Value, default: Value = UNKNOWN) -> Value:
    if frame.evaluation.launch:
        return run_inputs.variable(frame, node, frame.evaluation.launch, key, default)
    doubt = key.doubt
    for mask, name, _ in key.strings():
        if catalogue().get(Kind.VARIABLE, name):
            frame.emit(Variable(node, name, None), mask)
        # A build's switch for "CUDA" turns its kernels on or off, for ROCm too.
        is_switch = frame.module.path.name == "setup.py" and vendor_of(name) is Vendor.NVIDIA
        if (
            mentions_vendor(name)
            and not (is_switch and not catalogue().get(Kind.VARIABLE, name))
            and name not in _SET_ON_ANY_VENDOR
            and not re.search("VISIBLE|GFX", name)
        ):
            doubt |= Axis.VENDOR
        elif not catalogue().get(Kind.VARIABLE, name) and _is_set_by_vendor(frame, name):
            return unknown(Axis.VENDOR)
    # Where only ROCm gets to, the vendor has been settled.
    return unknown(doubt if frame.reach & frame.worlds.nvidia else key.doubt)


def _is_set_by_vendor(frame: Frame, name: str) -> bool:
    """Here, or by a statement of the module."""
    if name in frame.evaluation.chosen_variables:
        return True
    module = frame.module
    blocks = module.holding(name) if name.isidentifier() else ()
    others = (each for each in blocks if not each.name and each is not frame.block)
    earlier = (each for each in others if frame.function or each.start < frame.block.start)
    return any(name in module.evaluate(each).chosen_variables for each in earlier)


def has(frame: Frame, node: ast.AST, key: Value, *, is_negated: bool) -> Value:
    value = read(frame, node, key, NONE)
    if not isinstance(atom := value.only(), Const):
        return value
    return just(Const((atom.value is None) == is_negated))


def write(frame: Frame, node: ast.AST, key: Value, value: Value, extent: Extent) -> None:
    if frame.evaluation.launch:
        run_inputs.export(frame, node, key, value, extent)
    for mask, name, _ in key.strings():
        if catalogue().get(Kind.VARIABLE, name):
            frame.emit(Variable(node, name, value), mask)
        elif value.is_by_vendor or frame.is_one_vendors:
            frame.evaluation.chosen_variables.add(name)


def write_all(frame: Frame, node: ast.AST, table: Value, extent: Extent) -> None:
    for atom in table.atoms(frame.reach):
        for key, value in atom.pairs if isinstance(atom, Map) else ():
            site = next((text.site for _, _, text in key.strings()), None)
            place = site.node if site and site.block is frame.block else node
            write(frame, place, key, value, extent)
