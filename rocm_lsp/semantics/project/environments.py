"""What the variables are in one run of a program that sets some of them itself."""

from rocm_lsp.semantics.domain.launches import Exported, Extent
from rocm_lsp.semantics.domain.values import HOLE


class Environment:
    """It is told of each look and each write, in the order of the run."""

    def __init__(self, given: dict[str, str]) -> None:
        self.for_children = dict(given)
        self.throughout = dict(given)
        """The value that every look finds. It is unknown where they do not all find the same."""
        self.looked_at: set[str] = set()

    def write(self, event: Exported, *, is_sure: bool) -> None:
        name = event.name
        if event.extent is Extent.IF_UNSET and name in self.throughout:
            return
        is_same = self.throughout.get(name) == event.text
        self.for_children[name] = event.text if is_sure or is_same else HOLE
        if event.extent is not Extent.FOR_CHILDREN and not is_same:
            self.throughout[name] = event.text if is_sure and name not in self.looked_at else HOLE
