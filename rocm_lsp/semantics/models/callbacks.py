"""What a library calls on a program's behalf. It tells something only in one run of that."""

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import UNKNOWN, Class, Function, Instance, Value
from rocm_lsp.semantics.models.registry import register
from rocm_lsp.semantics.python import launched, objects


def _same_model(frame: Frame, call: Call) -> Value | None:
    value = call.arguments[0].value if call.arguments and frame.evaluation.launch else UNKNOWN
    of = atom.of if isinstance(atom := value.only(), Instance) else None
    is_own = of and of.module.member(of.block, call.callee[1:])
    return value if of and of.module.member(of.block, "forward") and not is_own else None


def _runs_function(frame: Frame, call: Call) -> Value | None:
    for argument in call.arguments if frame.evaluation.launch else ():
        atom = argument.value.only()
        function = objects.method(atom, "forward") if isinstance(atom, Class) else atom
        if isinstance(function, Function):
            launched.enter(frame, call.node, function, [Argument(call.node, UNKNOWN, starred=True)])
    return None


register(_same_model, ".to", ".cuda", ".eval", ".half", ".float", ".bfloat16")
register(
    _runs_function,
    *("torch.multiprocessing.spawn", "torch.multiprocessing.Process", "multiprocessing.Process"),
    *("threading.Thread", "torch.utils.checkpoint.checkpoint", ".submit", ".apply"),
)
