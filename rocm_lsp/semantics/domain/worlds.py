"""The machines and torch releases that code is evaluated on. A set of them is a bit mask."""

from collections.abc import Callable, Iterable
from functools import cache, reduce
from operator import or_

from msgspec import Struct

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Gpu, Release
from rocm_lsp.knowledge.releases import NO_PINS, Pins
from rocm_lsp.knowledge.team_facts import NO_FACTS, TeamFacts

Mask = int

EVERYWHERE: Mask = -1
ANY_BRANCH: Mask = 1
"""A world that takes both arms of every test, so that names resolve in code that nothing runs."""
AN_AMD: Mask = 2
AN_NVIDIA: Mask = 4
"""A world of each vendor, whatever the targets are."""

RELEASES = (*((1, minor) for minor in range(7, 14)), *((2, minor) for minor in range(17)))
"""The last stands for every later release too."""


def union(masks: Iterable[Mask]) -> Mask:
    return reduce(or_, masks, 0)


def stand_for_all(gpus: Iterable[Gpu]) -> bool:
    """Whether what holds for these GPUs may be said of ROCm: they cover the default targets."""
    return {gpu.name for gpu in gpus}.issuperset(gpu.name for gpu in catalogue().default_gpus)


class World(Struct, frozen=True):
    vendor: str
    """`amd`, `nvidia`, or `cpu` for a machine with no GPU."""
    gpu: Gpu | None
    platform: str | None
    """Unknown for the machines that are only there to compare with."""
    release: Release | None
    """None stands for any release: it passes version tests that cannot be followed."""


class Worlds:
    def __init__(
        self,
        gpus: tuple[Gpu, ...],
        platforms: tuple[str, ...],
        floor: Release,
        pins: Pins = NO_PINS,
        products: tuple[str, ...] = (),
        facts: TeamFacts = NO_FACTS,
    ) -> None:
        """`products` are the user's own names for the GPUs."""
        self.gpus, self.platforms, self.floor = gpus, platforms, floor
        self.pins, self.products, self.facts = pins, products, facts
        self.are_chosen = not stand_for_all(gpus)
        """Whether the project names its GPUs, so that what one of them lacks is its concern."""
        self.releases = (floor, *(release for release in RELEASES if release > floor))
        machines: list[tuple[str, Gpu | None, str | None]] = [
            *(("amd", gpu, platform) for gpu in gpus for platform in platforms),
            ("nvidia", None, None),
            ("cpu", None, None),
        ]
        worlds = [
            World(*machine, torch) for machine in machines for torch in (*self.releases, None)
        ]
        leading = [World(*machines[0], None), World("nvidia", None, None, None)]
        worlds = [*leading, *(each for each in worlds if each not in leading)]
        self.each = [(2 << index, world) for index, world in enumerate(worlds)]
        self.real = self.where(lambda _: True)
        self.all = self.real | ANY_BRANCH
        self.amd = self.where(lambda world: world.vendor == "amd")
        self.nvidia = self.where(lambda world: world.vendor == "nvidia")
        self.cpu = self.where(lambda world: world.vendor == "cpu")
        self.dated = self.where(lambda world: world.release is not None)
        self.by_release: dict[Release, Mask] = dict.fromkeys(self.releases, 0)
        self.by_gpu: dict[Gpu, Mask] = dict.fromkeys(gpus, 0)
        self.by_platform: dict[str, Mask] = dict.fromkeys(platforms, 0)
        for bit, world in self.each:
            if world.release:
                self.by_release[world.release] |= bit
            if world.gpu and world.platform:
                self.by_gpu[world.gpu] |= bit
                self.by_platform[world.platform] |= bit
        self.newest = self.by_release[self.releases[-1]]
        self.admitted_releases = (*filter(pins.admits_torch, self.releases),) or self.releases
        """Later ones stay among the worlds, since what is deprecated there is worth knowing."""
        self.admitted = (
            union(self.by_release[each] for each in self.admitted_releases) | ~self.dated
        )
        self.latest = self.by_release[self.admitted_releases[-1]]
        """Those with the torch that an installer would choose."""

    def where(self, holds: Callable[[World], bool]) -> Mask:
        return sum(bit for bit, world in self.each if holds(world))

    def before(self, release: Release) -> Mask:
        return sum(mask for older, mask in self.by_release.items() if older < release)

    def oldest(self, mask: Mask) -> Release:
        """The oldest torch that may run code which these worlds reach."""
        return next((torch for torch, bits in self.by_release.items() if bits & mask), self.floor)

    def gpus_in(self, mask: Mask) -> list[Gpu]:
        return [gpu for gpu, bits in self.by_gpu.items() if bits & mask]


worlds_for = cache(Worlds)
