"""Triton."""

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Unknown, Value, just
from rocm_lsp.semantics.models.registry import register

_FIELDS = {"kwargs": 0, "num_stages": 2}


def _config(_: Frame, call: Call) -> Value | None:
    """A record of what decides its need of shared memory."""
    if any(each.starred for each in call.arguments):
        return None
    given = ((name, call.argument(position, name)) for name, position in _FIELDS.items())
    return just(Unknown(fields=tuple((name, each.value) for name, each in given if each)))


register(_config, "triton.Config", "triton.runtime.Config", "triton.runtime.autotuner.Config")
