"""ROC40x: what follows from a vendor's tool that is missing or fails on the target."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from msgspec import Struct

from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.shared.rulings import Ruling

WSL_MARKS = ("wsl", "dxg", "microsoft")
"""One of these is in the path, the variable or the kernel's name that a test for WSL reads."""

_LISTS_GPUS = {"-L", "--list-gpus", *(f"--query-gpu={each}" for each in ("count", "index", "uuid"))}
_WSL_ADVICE = "Ask `torch.cuda` whether there is a GPU, and treat a failed query as unknown."


class Sequel(Enum):
    """What the code makes of the failure."""

    STOPS = auto()
    """Nothing handles it."""
    EXITS = auto()
    """A test sees it, and ends the program."""
    NO_GPU = auto()
    ONE_GPU = auto()
    """A single GPU is assumed in place of the count."""
    UNCOUNTED = auto()
    """The GPUs are left out, and what that costs is not known."""
    READ = auto()
    """Its empty output is used."""
    IGNORED = auto()


_TAKEN_FOR = {
    Sequel.NO_GPU: "that is taken for no GPU",
    Sequel.ONE_GPU: "a single GPU is then assumed",
    Sequel.UNCOUNTED: "its GPUs are then left out",
}


class Attempt(Struct, frozen=True):
    """A tool is run or looked for, or a library is started."""

    entry: Entry
    sequel: Sequel
    does_work: bool = False
    """It is not only asked something."""
    only_looks: bool = False
    has_other_route: bool = False
    """The code also asks in a way that finds the GPU where this one fails."""
    is_for_own_machines: bool = False
    """It is in a script, whose author knows where it runs."""


def is_nvidias(entry: Entry) -> bool:
    is_tool = entry.kind is Kind.TOOL and entry.verdict is Verdict.BREAKS
    return is_tool or is_gpu_probe(entry)


def is_gpu_probe(entry: Entry) -> bool:
    return entry.raises == "NVMLError" or entry.name in ("nvidia-smi", "nvidia-ml")


def lists_gpus(words: Sequence[str]) -> bool:
    return not _LISTS_GPUS.isdisjoint(words)


def failed(attempt: Attempt) -> Ruling | None:
    return _on_amd(attempt) if is_nvidias(attempt.entry) else _under_wsl(attempt)


def _on_amd(attempt: Attempt) -> Ruling | None:
    entry, sequel = attempt.entry, attempt.sequel
    is_tool = entry.kind is Kind.TOOL
    missing = f"`{entry.name}` does not exist on an AMD machine"
    if sequel is Sequel.STOPS or (attempt.does_work and sequel in (Sequel.READ, Sequel.IGNORED)):
        return Ruling("ROC401", Verdict.BREAKS, entry, entry.message) if is_tool else None
    if attempt.has_other_route:
        return None
    if sequel in _TAKEN_FOR:
        fault = missing if is_tool else "NVML fails on an AMD machine"
        advice = "Ask `torch.cuda.device_count()`, which counts AMD GPUs too."
        verdict = Verdict.ADVICE if sequel is Sequel.UNCOUNTED else Verdict.DIFFERS
        message = f"{fault}, and {_TAKEN_FOR[sequel]}. {advice}"
        return Ruling("ROC403", verdict, entry, message) if is_gpu_probe(entry) else None
    if sequel is Sequel.EXITS:
        # To look for the program first is to state a requirement.
        verdict = Verdict.ADVICE if attempt.only_looks else Verdict.BREAKS
        message = f"{missing}, so the program stops here. {entry.instead}"
        return Ruling("ROC401", verdict, entry, message)
    if sequel is Sequel.READ:
        message = f"{missing}, so this finds nothing and raises no error. {entry.instead}"
        return Ruling("ROC401", Verdict.DIFFERS, entry, message)
    return Ruling("ROC401", Verdict.ADVICE, entry, entry.message)


def _under_wsl(attempt: Attempt) -> Ruling | None:
    entry, sequel = attempt.entry, attempt.sequel
    if entry.fails_on != "wsl" or (attempt.has_other_route and sequel is not Sequel.STOPS):
        return None
    if sequel is Sequel.STOPS:
        verdict, consequence = Verdict.BREAKS, "nothing handles that"
    elif sequel is Sequel.NO_GPU:
        verdict, consequence = Verdict.DIFFERS, _TAKEN_FOR[sequel]
    elif sequel is Sequel.READ:
        verdict, consequence = Verdict.ADVICE, "this then finds nothing"
    else:
        return None
    name = "rsmi_init" if entry.kind is Kind.LIBRARY else entry.name
    message = f"`{name}` fails under WSL although the GPU works, and {consequence}. {_WSL_ADVICE}"
    verdict = Verdict.ADVICE if attempt.is_for_own_machines else verdict
    return Ruling("ROC404", verdict, entry, message)


def retired(entry: Entry | None, is_known: Callable[[str], bool]) -> Ruling | None:
    """`is_known` tells whether the file runs or looks for a tool."""
    if not entry or entry.verdict is not Verdict.ADVICE or is_known(entry.replacement):
        return None
    return Ruling("ROC405", Verdict.ADVICE, entry, entry.message)
