"""The names that carry data in a whole tree, once `spreading` has found them.

They only spare work. Without them, to show that a name carries nothing takes a look at all that it
is made from, which suits one file but comes to reading every function of a tree.
"""

from collections.abc import Iterable
from pathlib import Path

from rocm_lsp.semantics.project.memo import Memo
from rocm_lsp.syntax.blocks import Block


class Carriers:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self.files: frozenset[Path] = frozenset()
        """Those that were searched."""
        self.present: dict[Path, set[str]] = {}
        """The names by which each may take in data."""
        self._suspects: set[tuple[Path, str]] = set()
        self._attributes: set[str] = set()

    def take_over(self, other: "Carriers") -> None:
        """They hold no trees, so they can outlive a project that starts afresh."""
        self.files, self.present = other.files, other.present
        self._suspects, self._attributes = other._suspects, other._attributes

    def suspect(self, path: Path, name: str) -> None:
        """It is bound by a seed, or by a block that mentions a carrier."""
        if (path, name) not in self._suspects:
            self._suspects.add((path, name))
            self._memo.changed((self, path, name))

    def is_cleared(self, path: Path, name: str) -> bool:
        """Whether the file binds no data to the name. It may still be an object that has some."""
        if path not in self.files or (path, name) in self._suspects:
            return False
        self._memo.read((self, path, name))
        return True

    def add_attributes(self, names: Iterable[str]) -> None:
        self._attributes.update(names)
        self._memo.changed(self)

    def are_read_in(self, block: Block) -> bool:
        """Whether it reads an attribute that carries data, and so needs to know whose it is."""

        def compute() -> bool:
            self._memo.read(self)
            self._memo.read(block)
            return not self._attributes.isdisjoint(block.words.attributes)

        return bool(self.files) and self._memo.get((block, "reads carrier"), compute, False)
