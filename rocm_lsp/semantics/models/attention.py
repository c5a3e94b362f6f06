"""The choice of backends for torch's attention."""

from collections.abc import Iterator

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import Axis, Ref, Seq, Value, parts
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.semantics.models.registry import register

CUDNN = "torch.nn.attention.SDPBackend.CUDNN_ATTENTION"


def listed(call: Call, worlds: Mask) -> Iterator[tuple[Mask, set[str]]]:
    """Each set of backends that `sdpa_kernel` is known to be given, with its worlds."""
    backends = call.argument(0, "backends")
    for mask, atom in backends.value.within(worlds).alternatives if backends else ():
        is_list = isinstance(atom, Seq) and atom.exact
        items = [a for i in parts(atom) for a in i.atoms(mask)] if is_list else [atom]
        entries = [api(each.name) if isinstance(each, Ref) else None for each in items]
        if entries and all(entries):
            yield mask, {each.name for each in entries if each}


def _choose(frame: Frame, call: Call) -> Value | None:
    """Code that tries cuDNN alone goes to its handler, and not on to what follows a success."""
    if frame.catcher_of("RuntimeError"):
        choices = list(listed(call, frame.reach & frame.worlds.amd))
        others = union(mask for mask, backends in choices if backends != {CUDNN})
        if failing := union(mask for mask, _ in choices) & ~others:
            frame.origin(CUDNN, Axis.VENDOR, call.node)
            frame.fail(call.node, "RuntimeError", failing)
    return None


register(_choose, "torch.nn.attention.sdpa_kernel")
