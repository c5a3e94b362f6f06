"""What a caller needs to know of a function that it does not enter.

Most edits of a body leave this the same, and so cost its callers nothing.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.values import Unknown
from rocm_lsp.syntax.blocks import Block

if TYPE_CHECKING:
    from rocm_lsp.semantics.modules import Module

MOST_LINES = 60

_DEFERRED = re.compile(r"\byield\b")
_RETURNS_VALUE = re.compile(r"\breturn +\S")
_MAY_STOP = re.compile(r"\b(?:raise|assert|exit|skip|skipTest|xfail)\b")
_PROPERTY = re.compile(r"@[\w.]*property\b")
_RETURNS_FLAG = re.compile(r"return (?:True|False|not |bool\()|-> bool")
_VENDOR_TEST = re.compile(r"version\.(?:hip|cuda|rocm)|is_?(?:hip|rocm|nvidia|amd)")


class Outline(NamedTuple):
    can_be_followed: bool = False
    returns_value: bool = False
    may_stop: bool = False
    is_property: bool = False
    looks_like_vendor_test: bool = False
    stores: frozenset[str] = frozenset()


class Effects(NamedTuple):
    """What a call may do to its caller that depends on the machine."""

    may_guard: bool = True
    may_raise: bool = True
    has_result: bool = True


_NOTHING_KNOWN = Outline()
_ANY_EFFECT = Effects()


def outline_of(module: Module, block: Block) -> Outline:
    def compute() -> Outline:
        module.depend_on(block)
        # Such a function is likely to be parsed in any case.
        read = block.as_mended if module.has_gpu_word(block) else block
        code = read.code
        can_be_followed = block.lines_of_code <= MOST_LINES and not _DEFERRED.search(code)
        return Outline(
            can_be_followed,
            can_be_followed and bool(_RETURNS_VALUE.search(code)),
            can_be_followed and bool(_MAY_STOP.search(code)),
            bool(_PROPERTY.search(code.partition("def ")[0])),
            bool(_RETURNS_FLAG.search(code) and _VENDOR_TEST.search(read.uncommented.lower())),
            block.stores,
        )

    return module.project.memo.get((block, "outline"), compute, _NOTHING_KNOWN)


def effects_of(module: Module, block: Block, summary: bool) -> Effects:
    def compute() -> Effects:
        module.depend_on(block)
        if not module.has_gpu_word(block):
            return _ANY_EFFECT
        evaluation = module.evaluate(block, summary)
        result, everyone = evaluation.result, evaluation.worlds.real
        is_opaque = any(isinstance(a, Unknown) for a in result.atoms()) and not is_notable(result)
        return Effects(
            evaluation.tests_machine or bool(everyone & ~evaluation.returning),
            evaluation.reads_machine,
            not is_opaque or bool(result.doubt or result.origins or result.guards),
        )

    return module.project.memo.get((block, "effects", summary), compute, _ANY_EFFECT)
