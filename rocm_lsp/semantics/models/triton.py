"""Triton."""

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Const, Value, just, sequence
from rocm_lsp.semantics.models.registry import register

_USUAL_STAGES = just(Const(3))


class Config(tuple[object, ...]):
    """The kind of sequence that stands for one: its constants, and its stages."""


def _config(_: Frame, call: Call) -> Value | None:
    constants, stages = call.argument(0, "kwargs"), call.argument(2, "num_stages")
    if not constants or any(each.starred for each in call.arguments):
        return None
    return sequence(Config, [constants.value, stages.value if stages else _USUAL_STAGES])


register(_config, "triton.Config", "triton.runtime.Config", "triton.runtime.autotuner.Config")
