"""ROC65x: what follows from an environment variable."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain

from msgspec import Struct

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Gpu, Kind, Verdict
from rocm_lsp.knowledge.releases import Pins
from rocm_lsp.knowledge.visibility import CUDA_MASK, HIP_MASK, INNER_MASKS, MASKS, OUTER_MASK
from rocm_lsp.rules.shared.rulings import Ruling
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.text.patterns import regex

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
OVERRIDES_LAUNCHER = "on ROCm it then overrides the launcher's choice, as it does on NVIDIA"
MOST_COMPARED = 100
"""Of the settings in one file, since each is compared with the others."""

_BLOCKING = "CUDA_LAUNCH_BLOCKING"
_ALSO_SERVES = {CUDA_MASK: OUTER_MASK, _BLOCKING: "AMD_SERIALIZE_KERNEL"}
_FROM_ZERO = ",".join(map(str, range(16))) + ","
_MEANT_AS_GPUS = regex(
    r"all|any|auto|\*|(?:cuda|gpu|hip)[:_]?[0-9]*"  # A word or a device.
    r"|[\[(] ?[0-9]+[\])]?|[0-9]+(?:(?:[ ;:-]|\.\.)[0-9]+)+",  # A list in another notation.
    re.IGNORECASE,
)
_GFX_VERSION = regex(r"(\d+)\.\d+\.\d+")
_NAMES_A_CARD = regex(r"gfx|rdna|radeon|(?<![a-z])(?:navi|rx|vega|apu)(?![a-z])")


class Access(Struct, frozen=True):
    """A variable is set, or else read or removed."""

    name: str
    texts: tuple[str, ...] = ()
    """What it may be set to, with `HOLE` for a part that is not known."""
    spelled_out: tuple[str, ...] = ()
    """Those of the texts that are written in the statement itself."""
    source: str = ""
    """The same for two that are given one expression. `$NAME` is a copy of that variable."""
    branch: tuple[Hashable, ...] = ()
    """The arms that lead to it. Two are on one path if one's begin with the other's."""
    is_conditional: bool = False
    """Something other than the vendor and the platform decides whether it happens."""
    removes: bool = False


def lacks_twin(
    access: Access, alike: Iterable[Access], is_handled: Callable[[str], bool]
) -> Ruling | None:
    """`alike` are all the settings of its variable. `is_handled` tells if AMD's is dealt with."""
    entry, is_mask = catalogue().get(Kind.VARIABLE, access.name), access.name == CUDA_MASK
    if not entry or not (is_mask or (entry.rule == "ignored-variable" and access.texts)):
        return None
    if is_mask and any(map(_hides_by_mistake, access.texts)):
        return None  # A copy in the HIP variable would hide the GPUs that a launcher gave.
    if access.name == _BLOCKING and all(each.texts == ("0",) for each in chain([access], alike)):
        return None  # Where it is also turned on, the twin must be turned off with it.
    if any(map(is_handled, filter(None, (entry.replacement, _ALSO_SERVES.get(entry.name))))):
        return None
    sets_mask = is_mask and access.texts
    message = f"{entry.text} Set `{HIP_MASK}` as well." if sets_mask else entry.message
    return Ruling("ROC651" if is_mask else "ROC652", Verdict.ADVICE, entry, message)


def twin_takes_same_value(entry: Entry) -> bool:
    return entry.replacement == entry.name.replace("CUDA", "HIP")


def applied_twice(scope: Sequence[Access], index: int, partners: Iterable[int]) -> Ruling | None:
    """Whether the mask at the index has the list of one in the other layer.

    The scope holds the masks that are set or removed, in order. Of two that share a list only one
    is reported, so the caller says which others this one answers for.
    """
    mask = scope[index]
    if all(map(_can_be_applied_twice, mask.texts)):
        return None
    others = INNER_MASKS if mask.name == OUTER_MASK else (OUTER_MASK,)
    changed = {each.name for at, each in enumerate(scope) if each.removes or at > index}
    copied = [name for name in others if mask.source == f"${name}" and name not in changed]
    same = [
        scope[at].name
        for at in partners
        if scope[at].name in others
        and _is_same_list(mask, scope[at])
        and not _is_one_removed(scope[max(index, at) :], {mask.name, scope[at].name})
    ]
    if not (names := {*copied, *same}):
        return None
    # Only the HIP variable serves every launcher: Ray refuses ROCR's and ignores CUDA's.
    inner = min({*names, mask.name} - {OUTER_MASK}, key=INNER_MASKS.index)
    drop = f"unset `{OUTER_MASK}`" if OUTER_MASK in copied else f"leave `{OUTER_MASK}` out"
    keep = f"Keep `{HIP_MASK}`" if inner == HIP_MASK else f"Give it to `{HIP_MASK}` too"
    message = (
        f"This list is applied twice, through `{OUTER_MASK}` and `{inner}`, so the wrong GPUs or "
        f"none are left. {keep}, and {drop}."
    )
    return Ruling("ROC653", Verdict.DIFFERS, _entry(OUTER_MASK), message)


def _can_be_applied_twice(mask: str) -> bool:
    """Whether the list leaves the same GPUs after they have been renumbered by it."""
    entries = mask.split(",")
    is_by_id = all(entry.startswith("GPU-") for entry in entries)
    hides_all = entries[0] in ("", "-1") or entries[0].isalpha()
    return is_by_id or hides_all or _FROM_ZERO.startswith(f"{mask},")


def _is_same_list(one: Access, other: Access) -> bool:
    if any(mine != theirs for mine, theirs in zip(one.branch, other.branch, strict=False)):
        return False
    if {*one.texts} != {*other.texts}:
        return False
    return HOLE not in "".join(one.texts) or (one.source == other.source != "")


def _is_one_removed(later: Sequence[Access], pair: set[str]) -> bool:
    """Removing both only tidies up after the harm."""
    return len(pair & {each.name for each in later if each.removes}) == 1


def forced_override(access: Access, gpus: Iterable[Gpu], file_name: str) -> Ruling | None:
    """`gpus` are the targets that get this value."""
    if access.is_conditional or _NAMES_A_CARD.search(file_name.lower()):
        return None
    posed = {found[1] for text in access.texts if (found := _GFX_VERSION.fullmatch(text))}
    # Several values are a choice between cards.
    if len(posed) != 1 or all(str(gpu.capability[0]) in posed for gpu in gpus):
        return None
    return Ruling("ROC654", Verdict.DIFFERS, _entry(OVERRIDE), _entry(OVERRIDE).message)


def is_override(name: str) -> bool:
    return catalogue().get(Kind.VARIABLE, name) is _entry(OVERRIDE)


def hides_every_gpu(access: Access) -> Ruling | None:
    # A value from elsewhere may be a keyword of the program's own, which a test takes out.
    is_sure = len(access.texts) == 1 and not access.is_conditional
    texts = access.texts if is_sure else access.spelled_out
    if access.name not in MASKS or not (mask := next(filter(_hides_by_mistake, texts), "")):
        return None
    is_list = any(map(str.isdecimal, mask))
    advice = "Write plain indices, as in `0,1`." if is_list else "To use every GPU, leave it unset."
    message = f"`{access.name}` takes indices or `GPU-` ids, so this value hides every GPU."
    return Ruling("ROC655", Verdict.DIFFERS, _entry(HIP_MASK), f"{message} {advice}")


def _hides_by_mistake(mask: str) -> bool:
    """Whether it is meant to choose GPUs and hides them all, which `-1` or `none` do on purpose."""
    return _MEANT_AS_GPUS.fullmatch(mask.partition(",")[0]) is not None


def refused_by_ray(masks: Iterable[Access], pins: Pins) -> Ruling | None:
    """For Ray that is started after the ROCR mask was set, beside these masks."""
    masks = list(masks)
    if any(each.name == OUTER_MASK and each.removes for each in masks):
        return None
    if not pins.admits("ray", ">=2.45"):
        return None
    when = f"From version 2.45, Ray raises RuntimeError on an AMD machine if `{OUTER_MASK}` alone"
    if any(each.name == HIP_MASK and each.texts for each in masks):
        if pins.admits("ray", ">=2.48"):
            return None
        when = f"Ray 2.45 to 2.47 raises RuntimeError on an AMD machine whenever `{OUTER_MASK}`"
    message = f"{when} is set. Give the list to `{HIP_MASK}` instead."
    return Ruling("ROC656", Verdict.BREAKS, _entry(OUTER_MASK), message)


def ray_under_slurm() -> Ruling:
    message = (
        f"Slurm sets `{OUTER_MASK}` for a job's AMD GPUs, and Ray refuses that alone. Move the "
        f"list to `{HIP_MASK}`, and unset it."
    )
    return Ruling("ROC656", Verdict.ADVICE, _entry(OUTER_MASK), message)


def _entry(name: str) -> Entry:
    return catalogue().names(Kind.VARIABLE)[name]
