"""Which values hold something of the machine's, or of the catalogue's."""

import re
from functools import cache, lru_cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.knowledge.words import has_gpu_word, has_notable_word
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.kernel_texts import is_cpp, stored_in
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
from rocm_lsp.semantics.domain.worlds import AN_AMD, AN_NVIDIA, ANY_BRANCH, union
from rocm_lsp.text.patterns import regex

NARROW_TYPES = ("torch.float8_", "torch.float4_")

_LONGEST_TEXT = 4_000
PTX = regex(r"\b[a-z][a-z0-9]*(?:\.[\w:]+)*\.(?:[bfsu](?:8|16|32|64)|bf16|pred)(?:x2)?\b|%[a-z]{3}")
_OPTIONS = (
    *("tf32", "tf32x3", "input_precision", "num_warps", "num_ctas", "maxnreg", "launch_pdl"),
    *("ptx_options", "ptx_version"),
)
"""Triton's."""
_INSTALLS = regex(r"\bpip3?\b|\bcu\d|kernels-community/|gfx\d")
_MODULE = regex(r"[a-z_][a-z0-9_.]*")
_WORD = regex(r"[\w./+*-]+")
_NAMED_IN_TEXT = (
    *(Kind.VARIABLE, Kind.DEVICE, Kind.BACKEND, Kind.PROVIDER, Kind.FLAG, Kind.DISTRIBUTION),
)
_SENTENCE = regex(r"\A\W?[A-Z][a-z]+(?: \S+){5}")
_TAKEN_FOR_GPU = ("nvidia-smi", "torch.utils.cpp_extension.CUDA_HOME")
"""Even their yes or no is at fault, where it is taken for "no GPU" or "no compiler"."""
_MASKED = regex('"+')
_FIELD = regex(r"\{[^{}]*\}")
_CHAIN = regex(r"[\w.]+\(?")
_PLAIN_DEVICE = regex(r"cuda(?::.{0,3})?")


def is_notable(value: Value, varying: Axes = Axis.VENDOR | Axis.RELEASE) -> bool:
    if value is UNKNOWN:
        return False
    return any(axes(leaf.origins) & varying or _is_catalogued(leaf) for _, leaf in value.leaves())


def is_data(value: Value) -> bool:
    """Whether it can lead to a finding in code that has no GPU word of its own."""
    if value is UNKNOWN:
        return False
    for _, leaf in value.leaves():
        if _is_catalogued(leaf) or any(each.name in _TAKEN_FOR_GPU for each in leaf.origins):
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
                is_nvidias = mask & AN_NVIDIA and not (mask | open_) & AN_AMD
                if is_nvidias or mask & ~(others | open_ | ANY_BRANCH):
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


def may_give_data(text: str, code: str) -> bool:
    """Whether it may have data of its own, short of evaluating it. `code` has strings masked."""
    fields = []
    for string in _MASKED.finditer(code):
        written = text[string.start() : string.end()].strip("\"'")
        if len(written) < _LONGEST_TEXT and _may_be_judged(written):
            return True
        fields += _FIELD.findall(written)
    code = " ".join([code, *fields])
    return has_notable_word(code) and any(map(_may_lead_to_fact, _CHAIN.findall(code)))


@lru_cache(8192)
def _may_lead_to_fact(chain: str) -> bool:
    """Its start may be an alias, so each word counts that is on the way to a fact."""
    words = chain.rstrip("(").split(".")
    if not has_notable_word(chain):
        return False
    if any(word.startswith(("float8_", "float4_")) for word in words):
        return True
    if words[:2] == ["torch", "cuda"] and len(words) > 2:
        words = words[2:] if not may_be_at_fault(".".join(words[:3])) else words
        return not _is_question(chain) and any(map(_words_of_facts().__contains__, words))
    return any(word in _words_of_facts() and not word.startswith("is_") for word in words)


def _is_question(chain: str) -> bool:
    """Whether it is a call that only gives a yes or a no."""
    entry = api(chain[:-1]) if chain.endswith("(") else None
    return bool(entry and entry.value and entry.value.amd in ("True", "False"))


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
    """Whether it is a command, a path, a flag, assembly or a name that a rule looks for."""
    if text.endswith(".cu") or text.startswith("-include") or is_cpp(text) or any(stored_in(text)):
        return True
    if not has_gpu_word(text) or _PLAIN_DEVICE.fullmatch(text) or _is_prose(text):
        return False
    known, lowered = catalogue(), text.lower()
    if text in _OPTIONS or PTX.search(text) or _INSTALLS.search(text):
        return True
    if _MODULE.fullmatch(text) and known.enclosing(Kind.MODULE, text):
        return True
    wordings = (
        e for each in known.names(Kind.ERROR_TEXT).values() for e in (each.name, each.replacement)
    )
    is_error = any(each and each.lower() in lowered for each in wordings)
    return is_error or any(map(_is_name, _WORD.findall(text)))


def _is_name(word: str) -> bool:
    known, last = catalogue(), word.rpartition("/")[2]
    return (
        bool(
            any(known.get(kind, each) for kind in _NAMED_IN_TEXT for each in (word, word.lower()))
            or known.get(Kind.TOOL, last)
            or known.get(Kind.LIBRARY, re.sub(r"^(?:lib|-l)", "", last).partition(".")[0])
            or word.startswith(tuple(known.names(Kind.PATH)))
        )
        and word.lower() != "cuda"
    )


def _is_prose(text: str) -> bool:
    """Whether it is a message or a shared docstring, and not a command, code or a name."""
    return text.count(" the ") >= 10 or ">>> " in text or _SENTENCE.search(text) is not None
