"""Follows the one thing about a tensor that differs by GPU: which fp8 or fp4 type it has."""

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.taint import NARROW_TYPES
from rocm_lsp.semantics.domain.values import Atom, Ref, Unknown, Value, choice, just

_OF_DTYPE = "()"
"""After a dtype's name, makes the name of a tensor that has it."""
_CASTS = ("to", "type", "view")
_KEEP_DTYPE = (
    *_CASTS,
    *("t", "transpose", "permute", "reshape", "flatten", "squeeze", "unsqueeze", "expand"),
    *("contiguous", "clone", "detach", "cuda"),
)


def narrow_dtype(atom: Atom) -> str | None:
    """The dtype of an fp8 or fp4 tensor."""
    if isinstance(atom, Ref) and atom.name.startswith(NARROW_TYPES):
        dtype, is_tensor, rest = atom.name.partition(_OF_DTYPE)
        return dtype if is_tensor and rest in ("", ".T", ".mT") else None
    return None


def result(call: Call) -> Value | None:
    """The fp8 or fp4 tensor that a call makes or reshapes."""
    owner, _, method = call.callee.rpartition(".")
    if not (owner.startswith(NARROW_TYPES) or any(e.value.may_be(Ref) for e in call.arguments)):
        return None
    dtype = call.argument(0 if method in _CASTS else None, "dtype")
    if dtype and any(map(_is_narrow, dtype.value.atoms())):
        tensors = (
            (
                mask,
                Ref(atom.name + _OF_DTYPE)
                if isinstance(atom, Ref) and _is_narrow(atom)
                else Unknown(),
            )
            for mask, atom in dtype.value.alternatives
        )
        return choice(tensors)
    if method in _KEEP_DTYPE and (kept := narrow_dtype(Ref(owner))):
        return None if dtype and _recasts(method, dtype.value) else just(Ref(kept + _OF_DTYPE))
    return None


def _recasts(method: str, argument: Value) -> bool:
    """`to` may also be given a device, and `view` a shape."""
    if method == "view":
        return any(isinstance(atom, Ref) for atom in argument.atoms())
    return not any(argument.strings())


def _is_narrow(atom: Atom) -> bool:
    return (
        isinstance(atom, Ref) and atom.name.startswith(NARROW_TYPES) and _OF_DTYPE not in atom.name
    )
