"""What the rules and `doctor` know of the GPU masks."""

import re

CUDA_MASK = "CUDA_VISIBLE_DEVICES"
HIP_MASK = "HIP_VISIBLE_DEVICES"
OUTER_MASK = "ROCR_VISIBLE_DEVICES"
INNER_MASKS = (HIP_MASK, CUDA_MASK)
MASKS = (OUTER_MASK, *INNER_MASKS)

# ROCR trims an entry and ignores its case. HIP takes a number only in its plain form.
_OUTER_ENTRY = re.compile(r"\s*(?:\+?([0-9]{1,9})|(?i:gpu-)\S+)\s*")
_INNER_ENTRY = re.compile(r"(0|[1-9][0-9]{0,8})|.*GPU-.*")


def read_entry(variable: str, entry: str) -> int | str | None:
    """An index or a GPU's id. None for anything else, at which the runtime cuts the list."""
    found = (_OUTER_ENTRY if variable == OUTER_MASK else _INNER_ENTRY).fullmatch(entry)
    return None if found is None else int(found[1]) if found[1] else entry
