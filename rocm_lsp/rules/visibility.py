"""What the rules for Python and for project files, and `doctor`, know of the GPU masks."""

import re

CUDA_MASK = "CUDA_VISIBLE_DEVICES"
HIP_MASK = "HIP_VISIBLE_DEVICES"
OUTER_MASK = "ROCR_VISIBLE_DEVICES"
INNER_MASKS = (HIP_MASK, CUDA_MASK)
MASKS = (OUTER_MASK, *INNER_MASKS)
OVERRIDES_LAUNCHER = "on ROCm it then overrides the launcher's choice, as it does on NVIDIA"
REFUSED_BY_RAY = (
    f"From version 2.45, Ray raises RuntimeError on an AMD machine if `{OUTER_MASK}` alone is set. "
    f"Give the list to `{HIP_MASK}` instead."
)

_FROM_ZERO = ",".join(map(str, range(16))) + ","
# ROCR trims an entry and ignores its case. HIP takes a number only in its plain form.
_OUTER_ENTRY = re.compile(r"\s*(?:\+?([0-9]{1,9})|(?i:gpu-)\S+)\s*")
_INNER_ENTRY = re.compile(r"(0|[1-9][0-9]{0,8})|.*GPU-.*")
_MEANT_AS_GPUS = re.compile(
    r"all|any|auto|\*|(?:cuda|gpu|hip)[:_]?[0-9]*"  # A word or a device.
    r"|[\[(] ?[0-9]+[\])]?|[0-9]+(?:(?:[ ;:-]|\.\.)[0-9]+)+",  # A list in another notation.
    re.IGNORECASE,
)


def read_entry(variable: str, entry: str) -> int | str | None:
    """An index or a GPU's id. None for anything else, at which the runtime cuts the list."""
    found = (_OUTER_ENTRY if variable == OUTER_MASK else _INNER_ENTRY).fullmatch(entry)
    return None if found is None else int(found[1]) if found[1] else entry


def hides_by_mistake(mask: str) -> bool:
    """Whether it is meant to choose GPUs and hides them all, which `-1` or `none` do on purpose."""
    return _MEANT_AS_GPUS.fullmatch(mask.partition(",")[0]) is not None


def hidden_message(variable: str, mask: str) -> str:
    is_list = any(map(str.isdecimal, mask))
    advice = "Write plain indices, as in `0,1`." if is_list else "To use every GPU, leave it unset."
    return f"`{variable}` takes indices or `GPU-` ids, so this value hides every GPU. {advice}"


def can_be_applied_twice(mask: str) -> bool:
    """Whether the list leaves the same GPUs after they have been renumbered by it."""
    entries = mask.split(",")
    is_by_id = all(entry.startswith("GPU-") for entry in entries)
    hides_all = entries[0] in ("", "-1") or entries[0].isalpha()
    return is_by_id or hides_all or _FROM_ZERO.startswith(f"{mask},")


def stacked_message(inner: str, *, is_inherited: bool = False) -> str:
    """Only the HIP variable serves every launcher: Ray refuses ROCR's and ignores CUDA's."""
    drop = f"unset `{OUTER_MASK}`" if is_inherited else f"leave `{OUTER_MASK}` out"
    keep = f"Keep `{HIP_MASK}`" if inner == HIP_MASK else f"Give it to `{HIP_MASK}` too"
    return (
        f"This list is applied twice, through `{OUTER_MASK}` and `{inner}`, so the wrong GPUs or "
        f"none are left. {keep}, and {drop}."
    )
