"""The device and the process group of one run of a program."""

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import hides_every_gpu
from rocm_lsp.semantics.domain.values import HOLE, NONE, Const, Unknown, Value, just
from rocm_lsp.semantics.models.registry import in_launch, register
from rocm_lsp.semantics.python import run_inputs

_START_OTHERS = ("spawn", "ray", "lightning", "pytorch_lightning", "init_method")


def _device(frame: Frame, call: Call) -> Value | None:
    atom = call.arguments[0].value.only(frame.worlds.amd) if call.arguments else None
    if not (isinstance(atom, Const) and isinstance(atom.value, str)):
        return None
    kind = atom.value.partition(":")[0]
    return None if HOLE in kind else just(Unknown(fields=(("type", just(Const(kind))),)))


def _size_given(frame: Frame, call: Call) -> object:
    """None if no launcher made a group, and nothing in the project may."""
    if not (launch := frame.evaluation.launch):
        return HOLE
    atom = run_inputs.variable(frame, call.node, launch, just(Const("WORLD_SIZE")), NONE).only()
    project = frame.module.project
    if atom == Const(None) and any(project.mentions.files(e, project.root) for e in _START_OTHERS):
        return HOLE
    return atom.value if isinstance(atom, Const) else HOLE


def _is_initialized(frame: Frame, call: Call) -> Value | None:
    """A program that a launcher starts is taken to have made its group."""
    return None if (size := _size_given(frame, call)) == HOLE else just(Const(size is not None))


def _world_size(frame: Frame, call: Call) -> Value | None:
    size = _size_given(frame, call)
    is_known = isinstance(size, str) and size.isdecimal() and not call.arguments
    return just(Const(int(str(size)))) if is_known else None


def _is_available(frame: Frame, _: Call) -> Value | None:
    launch = frame.evaluation.launch
    return just(Const(False)) if launch and hides_every_gpu(launch.variable) else None


register(_is_available, "torch.cuda.is_available")
register(in_launch(_device), "torch.device")
register(_is_initialized, "torch.distributed.is_initialized")
register(_world_size, "torch.distributed.get_world_size")
