"""What the rules, `plan` and `doctor` know of the GPU masks."""

from collections.abc import Callable

from rocm_lsp.text.patterns import regex

CUDA_MASK = "CUDA_VISIBLE_DEVICES"
HIP_MASK = "HIP_VISIBLE_DEVICES"
OUTER_MASK = "ROCR_VISIBLE_DEVICES"
INNER_MASKS = (HIP_MASK, CUDA_MASK)
MASKS = (OUTER_MASK, *INNER_MASKS)

# ROCR trims an entry and ignores its case. HIP takes a number only in its plain form.
_OUTER_ENTRY = regex(r"\s*(?:\+?([0-9]{1,9})|(?i:gpu-)\S+)\s*")
_INNER_ENTRY = regex(r"(0|[1-9][0-9]{0,8})|.*GPU-.*")


def read_entry(variable: str, entry: str) -> int | str | None:
    """An index or a GPU's id. None for anything else, at which the runtime cuts the list."""
    found = (_OUTER_ENTRY if variable == OUTER_MASK else _INNER_ENTRY).fullmatch(entry)
    return None if found is None else int(found[1]) if found[1] else entry


def masks_in_force(value_of: Callable[[str], str | None]) -> dict[str, str]:
    """The outer one, and HIP's or else CUDA's."""
    given = {name: value for name in MASKS if (value := value_of(name)) is not None}
    return {name: given[name] for name in given if name != CUDA_MASK or HIP_MASK not in given}
