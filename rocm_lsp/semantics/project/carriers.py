"""The names that carry data in a whole tree, once `spreading` has found them.

They only spare work. Without them, to show that a name carries nothing takes a look at all that it
is made from, which suits one file but comes to reading every function of a tree.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.semantics.project.memo import Memo
from rocm_lsp.syntax.blocks import Block


class Carrier(NamedTuple):
    name: str
    home: str = ""
    """The file of a global. An attribute has none."""
    owner: str = ""
    """The class of an attribute whose name is too common to tell by itself."""


class Share(Struct):
    """One file's part in them."""

    carriers: set[Carrier] = field(default_factory=set)
    """Those that it binds."""
    suspects: set[str] = field(default_factory=set)
    """The names that are bound by a seed, or by a block that mentions a carrier."""
    taken: set[str] = field(default_factory=set)
    """The names by which it may take in data."""
    attributes: set[str] = field(default_factory=set)
    """Those of them that may be attributes."""


Shares = dict[Path, Share]


def carriers_in(shares: Shares) -> set[Carrier]:
    return {each for share in shares.values() for each in share.carriers}


class Carriers:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self.shares: Shares = {}
        """Of the files that were searched. They hold no trees, so they can outlive a project."""

    def all(self) -> set[Carrier]:
        return carriers_in(self.shares)

    def suspect(self, path: Path, name: str) -> None:
        if name not in (suspects := self.shares[path].suspects):
            suspects.add(name)
            self._memo.changed((self, path, name))

    def is_cleared(self, path: Path, name: str) -> bool:
        """Whether the file binds no data to the name. It may still be an object that has some."""
        if (share := self.shares.get(path)) is None or name in share.suspects:
            return False
        self._memo.read((self, path, name))
        return True

    def add_attributes(self, path: Path, names: Iterable[str]) -> None:
        if fresh := set(names) - self.shares[path].attributes:
            self.shares[path].attributes |= fresh
            self._memo.changed((self, path))

    def are_read_in(self, path: Path, block: Block) -> bool:
        """Whether it reads an attribute that carries data, and so needs to know whose it is."""
        if (share := self.shares.get(path)) is None:
            return False

        def compute() -> bool:
            self._memo.read((self, path))
            self._memo.read(block)
            return bool(share.attributes) and not share.attributes.isdisjoint(
                block.words.attributes
            )

        return self._memo.get((block, "reads carrier"), compute, False)
