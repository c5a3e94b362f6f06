"""Tells the results that hold no syntax node, and so stay valid when a block is parsed again."""

from enum import Enum
from pathlib import Path

from msgspec.structs import astuple

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.semantics.domain.summaries import Summary
from rocm_lsp.semantics.domain.values import Class, Closure, Function, Value, held_by, just
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import Block

_ATOMIC = (int, str, Block, Module, frozenset, type(None), Path, Enum, Entry, Class)


def is_plain(data: object) -> bool:
    """What is not known to be, is not."""
    if isinstance(data, _ATOMIC) or callable(data):
        return True
    if isinstance(data, tuple | list):
        return all(map(is_plain, data))
    if isinstance(data, Value):
        atoms = data.atoms()
        held = (each for atom in atoms for each in held_by(atom))
        return not any(isinstance(atom, Closure) for atom in atoms) and all(map(is_plain, held))
    if isinstance(data, Summary):
        return is_plain(astuple(data))
    return isinstance(data, Function) and is_plain(just(data))
