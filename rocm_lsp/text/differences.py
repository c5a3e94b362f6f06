"""Where two lists of lines differ, in time that grows with their length.

difflib takes the square of it when many lines change, as they do under `--add-ignores`.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple


class Difference(NamedTuple):
    old: slice
    new: slice

    def shifted(self, old: int, new: int) -> "Difference":
        return Difference(
            slice(self.old.start + old, self.old.stop + old),
            slice(self.new.start + new, self.new.stop + new),
        )


def differences(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[Difference]:
    found: list[Difference] = []
    old = new = 0
    while old < len(before) or new < len(after):
        if before[old : old + 1] == after[new : new + 1]:
            old, new = old + 1, new + 1
            continue
        removed, added = _to_next_match(before, after, old, new)
        found.append(Difference(slice(old, old + removed), slice(new, new + added)))
        old, new = old + removed, new + added
    return found


def _to_next_match(
    before: Sequence[Hashable], after: Sequence[Hashable], old: int, new: int
) -> tuple[int, int]:
    """How many lines of each to pass over: the fewest, after which both read the same."""
    seen_before: dict[Hashable, int] = {}
    seen_after: dict[Hashable, int] = {}
    for step in range(max(len(before) - old, len(after) - new)):
        if old + step < len(before):
            seen_before.setdefault(before[old + step], step)
        if new + step < len(after):
            seen_after.setdefault(after[new + step], step)
            if (removed := seen_before.get(after[new + step])) is not None:
                return removed, step
        if old + step < len(before) and (added := seen_after.get(before[old + step])) is not None:
            return step, added
    return len(before) - old, len(after) - new
