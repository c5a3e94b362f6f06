"""Tells which GPU a user means by a name."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import NamedTuple

from rocm_lsp.knowledge.entries import Gpu
from rocm_lsp.text.patterns import regex

_SAYS_NOTHING = regex(
    r"\((?:tm|r)\)|:.*|\brx(?=\d)"
    r"|\b(?:amd|instinct|radeon|rx|ai|pro|graphics|igpu|oam|vf|strict|dual slot|\d+ ?gb)\b"
)
_SERIES = regex(r"gfx(?:9\d|1\d\d)|mi\d\d(?=\d)|[rvw]?\d\d(?=\d\d[a-z]*$)|\d(?=\d\dm$)")
"""The start that the GPUs of one generation share: `gfx103`, `mi30`, or `76` of an RX 7600."""


class Spelling(NamedTuple):
    name: str
    gpu: Gpu


def find_gpu(name: str, gpus: Collection[Gpu]) -> Spelling | None:
    """A model number without its letters will do where it has one target, as `MI300` has."""
    wanted, known = _key(name), _spellings(gpus)
    if wanted in known:
        return known[wanted]
    model = re.compile(rf"{re.escape(wanted)}(?<=\d\d\d)[a-z]+")
    found = [spelling for key, spelling in known.items() if model.fullmatch(key)]
    is_one = len({each.gpu for each in found}) == 1
    return found[0] if is_one and not wanted.startswith("gfx") else None


def sibling_name(name: str, gpus: Collection[Gpu]) -> str | None:
    """The nearest name of the same family. Nearness alone would lead to another generation."""
    wanted, known = _key(name), _spellings(gpus)
    series = _series(wanted)
    siblings = [key for key in known if series and _series(key) == series]
    if len({known[key].gpu.family for key in siblings}) != 1:
        return None
    return known[get_close_matches(wanted, siblings, n=1, cutoff=0)[0]].name


def _spellings(gpus: Collection[Gpu]) -> dict[str, Spelling]:
    return {_key(name): Spelling(name, gpu) for gpu in gpus for name in (gpu.name, *gpu.products)}


def _series(key: str) -> str | None:
    found = _SERIES.match(key)
    return found[0] if found else None


def _key(name: str) -> str:
    return "".join(_SAYS_NOTHING.sub(" ", re.sub("[-_]", " ", name.lower())).split())
