"""`re`."""

from __future__ import annotations

from rocm_lsp.semantics.domain.events import Argument, Call, Comparison
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Value
from rocm_lsp.semantics.models.registry import positional, register
from rocm_lsp.semantics.python import objects, operators
from rocm_lsp.semantics.python.calls import PATTERN


def _regex(frame: Frame, call: Call) -> Value | None:
    """The pattern is the user's and may never finish, so it is not run."""
    if len(values := positional(call)) < 2:
        return None
    subject = values[2] if call.callee == "re.sub" and len(values) > 2 else values[1]
    result = compute(frame, call.node, lambda _: OPAQUE, [subject], rejects_none=True)
    frame.emit(Comparison(call.node, values[0], "in", subject, result))
    return operators.guess_equality(frame, call.node, values[0], subject, result)


def _compile(frame: Frame, call: Call) -> Value | None:
    if not (pattern := call.argument(0, "pattern")):
        return None
    return objects.record(frame, [Argument(pattern.node, pattern.value, PATTERN)])


register(_regex, "re.match", "re.search", "re.fullmatch", "re.findall", "re.split", "re.sub")
register(_compile, "re.compile")
