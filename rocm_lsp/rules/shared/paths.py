"""ROC804 and ROC805: what follows from a path that a working AMD machine may lack."""

import re
from enum import Enum, auto
from functools import cache

from msgspec import Struct

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.shared.rulings import Ruling
from rocm_lsp.semantics.shell.programs import tool

FINDERS = frozenset(["ROCM_HOME", "ROCM_PATH", "HIP_PATH", "rocm-sdk", "rocm_sdk"])
"""The variables, the tool and the module that tell where any install of ROCm is."""


class Purpose(Enum):
    COUNTED = auto()
    """What is found there says whether there are GPUs, or how many."""
    NEEDED = auto()
    CANDIDATE = auto()
    """It is a default, or goes into a variable that lists where to look."""
    TESTED = auto()
    MENTIONED = auto()
    """Nothing shows that its absence does harm."""


class PathUse(Struct, frozen=True):
    entry: Entry
    purpose: Purpose
    has_other_route: bool
    """The code also finds what it is after on a machine without this path."""


def path_entry(word: str) -> Entry | None:
    """For a path, a compiler's option or a search path."""
    entry = next((entry for start, entry in _starts() if start.search(word)), None)
    # NVIDIA's programs and libraries have rules of their own.
    is_judged = entry and is_nvidias_path(entry) and (tool(word) or ".so" in word)
    return None if is_judged else entry


@cache
def _starts() -> list[tuple[re.Pattern[str], Entry]]:
    paths = catalogue().names(Kind.PATH).items()
    return [(re.compile(rf"(?:^|^-[IL]|:){re.escape(path)}"), entry) for path, entry in paths]


def is_nvidias_path(entry: Entry) -> bool:
    return entry.verdict is Verdict.DIFFERS


def missing_path(use: PathUse) -> Ruling | None:
    entry, purpose = use.entry, use.purpose
    if use.has_other_route or entry.name.startswith("/sys/"):
        return None
    if is_nvidias_path(entry):
        does_harm = purpose in (Purpose.COUNTED, Purpose.NEEDED)
        verdict = Verdict.DIFFERS if does_harm else Verdict.ADVICE
        is_vendor_test = purpose is Purpose.TESTED
        return None if is_vendor_test else Ruling("ROC804", verdict, entry, entry.message)
    # A device is missing only under WSL, which matters where it is taken for the GPU.
    is_device = entry.fails_on == "wsl"
    is_fixed = purpose is Purpose.COUNTED if is_device else purpose is not Purpose.CANDIDATE
    return Ruling("ROC805", Verdict.ADVICE, entry, entry.message) if is_fixed else None
