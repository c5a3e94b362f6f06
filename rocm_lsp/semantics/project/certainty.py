"""The lines that a run gets to whichever way its undecided tests go."""

from collections import defaultdict
from collections.abc import Hashable

from rocm_lsp.semantics.project.itineraries import Arm, Line

Onward = tuple[tuple[Arm, ...], Hashable]
"""A watched line, or code that is entered, with the arms that lead there."""


class Certainty:
    def __init__(self) -> None:
        self.onward = defaultdict[Hashable, list[Onward]](list)
        self._known: dict[Hashable, set[Line]] = {}

    def lines_from(self, code: Hashable) -> set[Line]:
        if isinstance(code, Line):
            return {code}
        if code not in self._known:
            self._known[code] = set()  # Recursion adds nothing.
            self._known[code] = self._common(self.onward[code])
        return self._known[code]

    def _common(self, ways: list[Onward]) -> set[Line]:
        found, by_arm = set[Line](), defaultdict[Arm, list[Onward]](list)
        for arms, code in (each for each in ways if self.lines_from(each[1])):
            if arms:
                by_arm[arms[0]].append((arms[1:], code))
            else:
                found |= self.lines_from(code)
        lines = {arm: self._common(inner) for arm, inner in by_arm.items()}
        for arm, own in lines.items():
            other = arm._replace(is_body=not arm.is_body)
            found |= own if arm.is_only else own & lines.get(other, set())
        return found
