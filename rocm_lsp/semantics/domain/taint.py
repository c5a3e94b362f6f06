"""Which values hold something of the machine's, or of the catalogue's."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.knowledge.words import has_gpu_word, has_notable_word
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Axes,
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

NARROW_TYPES = ("torch.float8_", "torch.float4_")

_LONGEST_TEXT = 4_000
_LABEL = re.compile(r"nvidia/[A-Za-z][\w.-]*|_?[a-z]+(?:_[a-z0-9]+){2,}|_?[A-Z]\w*[a-z]\w*")
"""The name of a model on a hub, of a function or of a class."""
_SENTENCE = re.compile(r"\A\W?[A-Z][a-z]+(?: \S+){5}")
_CHAIN = re.compile(r"[\w.]+\(?")
_PLAIN_DEVICE = re.compile(r"cuda(?::.{0,3})?")


def is_notable(value: Value, varying: Axes = Axis.VENDOR | Axis.RELEASE) -> bool:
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
        if isinstance(atom, Ref) and may_be_at_fault(atom.name):
            return True
        if isinstance(atom, Const) and isinstance(text := atom.value, str):
            if len(text) < _LONGEST_TEXT and _may_be_judged(text):
                return True
    return False


@lru_cache(8192)
def may_be_at_fault(name: str) -> bool:
    """Whether there is more to say of an outside name, or one below it, than that it works."""
    known = entry.name if (entry := api(name)) else name
    return known in _on_the_way_to_facts() or name.startswith(NARROW_TYPES)


def may_give_data(strings: Iterable[str], code: str) -> bool:
    """Whether code with these string literals may have data of its own, short of evaluating it."""
    if any(len(text) < _LONGEST_TEXT and _may_be_judged(text) for text in strings):
        return True
    chains = _CHAIN.findall(code) if has_notable_word(code) else ()
    return any(map(_may_lead_to_fact, chains))


@lru_cache(8192)
def _may_lead_to_fact(chain: str) -> bool:
    """Its start may be an alias, so each word counts that is on the way to a fact."""
    return has_notable_word(chain) and any(
        word in _words_of_facts() or word.startswith(("float8_", "float4_"))
        for word in chain.rstrip("(").split(".")
    )


@cache
def _words_of_facts() -> frozenset[str]:
    words = (word for name in _on_the_way_to_facts() for word in re.findall(r"\w+", name))
    return frozenset(filter(has_gpu_word, words))


@cache
def _on_the_way_to_facts() -> frozenset[str]:
    names = (
        name
        for name, entry in catalogue().names(Kind.API).items()
        if entry.verdict not in (Verdict.WORKS, Verdict.UNVERIFIED) or entry.raises or entry.value
    )
    ways = (name[: end.start()] for name in names for end in re.finditer(r"[.(\[]|$", name))
    return frozenset(filter(has_gpu_word, ways))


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
