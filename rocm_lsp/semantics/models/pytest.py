"""The cases of a parametrized test."""

from __future__ import annotations

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Value, sequence
from rocm_lsp.semantics.models.registry import positional, register
from rocm_lsp.semantics.python.decorators import is_vendors_mark


def _case(frame: Frame, call: Call) -> Value:
    values, marks = positional(call), call.argument(None, "marks")
    case = values[0] if len(values) == 1 else sequence(tuple, values)
    if marks and any(is_vendors_mark(leaf) for _, leaf in marks.value.leaves()):
        return case.within(~frame.worlds.amd).guarded(frozenset(frame.evaluation.touched))
    return case


register(_case, "pytest.param")
