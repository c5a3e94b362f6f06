"""Which values hold something of the machine's, or of the catalogue's."""

import re
from functools import lru_cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.knowledge.words import has_gpu_word
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Axis,
    Callee,
    Const,
    Ref,
    Seq,
    Unknown,
    Value,
    axes,
)
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, union

_LONGEST_TEXT = 4_000
_LABEL = re.compile(r"nvidia/[A-Za-z][\w.-]*|_?[a-z]+(?:_[a-z0-9]+){2,}|_?[A-Z]\w*[a-z]\w*")
"""The name of a model on a hub, of a function or of a class."""
_SENTENCE = re.compile(r"\A\W?[A-Z][a-z]+(?: \S+){5}")
_PLAIN_DEVICE = re.compile(r"cuda(?::.{0,3})?")


def is_notable(value: Value, varying: Axis = Axis.VENDOR | Axis.RELEASE) -> bool:
    if value is UNKNOWN:
        return False
    return any(axes(leaf.origins) & varying or _is_catalogued(leaf) for _, leaf in value.leaves())


def is_data(value: Value) -> bool:
    """Whether it can lead to a finding in code that has no GPU word of its own."""
    if value is UNKNOWN:
        return False
    for _, leaf in value.leaves():
        if _is_catalogued(leaf):
            return True
        if axes(leaf.origins) & Axis.VENDOR and not all(map(_is_answer, leaf.atoms())):
            return True
    return False


def _is_answer(atom: Atom) -> bool:
    if isinstance(atom, Const):
        return isinstance(atom.value, bool) or _PLAIN_DEVICE.fullmatch(str(atom.value)) is not None
    return not isinstance(atom, Seq | Ref)


def tells_apart(value: Value) -> bool:
    """Whether some machine is known to have another constant or function in it than some other."""
    for _, leaf in value.leaves():
        if len(leaf.alternatives) > 1 and axes(leaf.origins | leaf.guards):
            known = [mask for mask, atom in leaf.alternatives if isinstance(atom, Const | Callee)]
            open_ = union(
                m for m, atom in leaf.alternatives if not isinstance(atom, Const | Callee)
            )
            for index, mask in enumerate(known):
                others = union(known[:index] + known[index + 1 :])
                if mask & ~(others | open_ | ANY_BRANCH):
                    return True
    return False


def varies(value: Value) -> bool:
    """Whether it is notable, or was chosen by something that is."""
    if value is UNKNOWN:
        return False
    return any(
        leaf.doubt or axes(leaf.guards) or _is_catalogued(leaf) for _, leaf in value.leaves()
    )


def _is_catalogued(value: Value) -> bool:
    for _, atom in value.alternatives:
        if isinstance(atom, Unknown) and atom.fields:
            return True
        if isinstance(atom, Ref) and has_gpu_word(atom.name):
            return True
        if isinstance(atom, Const) and isinstance(text := atom.value, str):
            if len(text) < _LONGEST_TEXT and _may_be_judged(text):
                return True
    return False


@lru_cache(8192)
def _may_be_judged(text: str) -> bool:
    """Whether it may be a command, a path, a flag or a name from the catalogue."""
    if not has_gpu_word(text) or _PLAIN_DEVICE.fullmatch(text) or _is_prose(text):
        return False
    is_label = _LABEL.fullmatch(text) is not None
    return not is_label or any(catalogue().get(kind, text) for kind in Kind)


def _is_prose(text: str) -> bool:
    """Whether it is a message or a shared docstring, and not a command, code or a name."""
    return text.count(" the ") >= 10 or ">>> " in text or _SENTENCE.search(text) is not None
