"""A set of rows or offsets, given as ranges that may overlap."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate


class Ranges:
    def __init__(self, ranges: Iterable[range]) -> None:
        ordered = sorted((each.start, each.stop) for each in ranges)
        self._starts = [start for start, _ in ordered]
        self._furthest = list(accumulate((stop for _, stop in ordered), max))

    def meet(self, other: range) -> bool:
        before = bisect_left(self._starts, other.stop)
        return before > 0 and self._furthest[before - 1] > other.start
