"""Follows the one thing about a tensor that differs by GPU: which fp8 or fp4 type it has."""

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.taint import NARROW_TYPES
from rocm_lsp.semantics.domain.values import Atom, Ref, Unknown, Value, choice, just
from rocm_lsp.text.patterns import regex

METHODS = regex(
    r"(?:float|double|half|bfloat16|long|int|bool|to|type|type_as|cpu|cuda|numpy|item|tolist|detach"
    r"|clone|contiguous|size|dim|numel|view|view_as|reshape|reshape_as|flatten|unflatten|squeeze"
    r"|unsqueeze|permute|transpose|t|expand|expand_as|repeat|repeat_interleave|chunk|split|unbind"
    r"|narrow|flip|roll|gather|scatter|index_select|masked_fill|masked_select|fill|zero|copy"
    r"|new_zeros|new_ones|new_full|new_empty|new_tensor|sum|mean|std|var|norm|prod|cumsum|cumprod"
    r"|max|min|amax|amin|argmax|argmin|topk|sort|argsort|any|all|nonzero|abs|sqrt|rsqrt|square"
    r"|pow|exp|log|log2|log10|log1p|sin|cos|tanh|sigmoid|relu|softmax|log_softmax|logsumexp|clamp"
    r"|clamp_min|clamp_max|clip|round|floor|ceil|sign|neg|reciprocal|add|sub|mul|div|matmul|mm"
    r"|bmm|dot|inverse|eq|ne|lt|le|gt|ge|isnan|isinf|isfinite|tril|triu|diag|diagonal"
    r"|stride|data_ptr|element_size|is_contiguous|bit_length"
    r"|is_floating_point|append|extend|items|keys|values|get|pop)_?"
)
"""Those that only compute: of tensors, lists and dictionaries."""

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
