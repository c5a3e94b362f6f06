"""The calls that stop a function."""

from __future__ import annotations

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import NONE, Value
from rocm_lsp.semantics.models.registry import positional, register
from rocm_lsp.semantics.python import conditions
from rocm_lsp.syntax.exits import ENDS, REQUIREMENTS, SKIPS


def _exit(frame: Frame, _: Call) -> Value:
    frame.end()
    return NONE


def _require(frame: Frame, call: Call) -> Value:
    if values := positional(call):
        decision = conditions.judge(frame, values[0])
        frame.enter(conditions.fork_on(frame, decision, call.arguments[0].node, call.node).true)
    return NONE


register(_exit, *ENDS, *SKIPS)
register(_require, *REQUIREMENTS)
