"""Which releases a requirement admits, and which torch each of those goes with."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Release, TorchRelease

TIED_TO_TORCH = ("torch", "torchvision", "torchaudio", "triton")
PINNED = (*TIED_TO_TORCH, "ray")
"""The packages whose version some finding depends on."""
_CLAUSE = r"([<>!~^=]*)\s*v?(\d{1,20}(?:\.\d{1,20})*)(\.\*|(?:a|b|rc|\.post|\.dev)\d+)?(?:\+\w+)?"


class Pins(Struct, frozen=True):
    """What a project requires of those packages. Specifiers of one name are alternatives."""

    specifiers: tuple[tuple[str, str], ...] = ()

    def admits(self, name: str, versions: str) -> bool:
        return any(overlap(each, versions) for each in self._of(name))

    def admits_torch(self, release: Release) -> bool:
        return all(any(allows(n, each, release) for each in self._of(n)) for n in TIED_TO_TORCH)

    def _of(self, name: str) -> list[str]:
        return [specifier for each, specifier in self.specifiers if each == name] or [""]


NO_PINS = Pins()


def torch_release(release: Release) -> TorchRelease:
    """Outside the catalogue, the companions' versions are only a bound."""
    known = catalogue().releases
    if found := next((each for each in known if each.release == release), None):
        return found
    edge = known[-1 if release > known[-1].release else 0]
    companions = (edge.torchvision, edge.torchaudio, edge.triton)
    return TorchRelease(release, *companions, has_unknown_indexes=True, has_every_gpu=True)


@lru_cache(4096)
def allows(name: str, specifier: str, release: Release) -> bool:
    """Whether the requirement can be met beside this torch."""
    known = catalogue().releases
    if name == "torch":
        return overlap(specifier, f"=={release[0]}.{release[1]}.*")
    first = getattr(torch_release(release), name)
    is_old, is_new = release < known[0].release, release > known[-1].release
    return not first or overlap(specifier, f"{'<' if is_old else '>=' if is_new else '~='}{first}")


def overlap(specifier: str, offered: str) -> bool:
    wanted, on_offer = SpecifierSet(specifier, prereleases=True), SpecifierSet(offered)
    return any(
        wanted.contains(version) and on_offer.contains(version.base_version)
        for version in near(f"{specifier},{offered}")
    )


def near(specifier: str) -> Iterator[Version]:
    """If any version meets the specifier, then one of these does."""
    yield Version("0")
    for each in SpecifierSet(specifier):
        with suppress(InvalidVersion):
            yield (version := Version(each.version.removesuffix(".*")))
            yield Version(f"{version.major}.{version.minor}.{version.micro + 1}")


def public_clauses(specifier: SpecifierSet) -> str:
    """Less a local version such as `+cu128`."""
    return ",".join(sorted({str(each).partition("+")[0] for each in specifier}))


def alternatives_of(constraint: str) -> list[str]:
    """Of Poetry or conda, each as pip would write it."""
    clauses = (re.findall(_CLAUSE, each) for each in re.split(r"\|+", constraint))
    return [",".join(_for_pip(*clause) for clause in each) for each in clauses]


def _for_pip(operator: str, release: str, suffix: str) -> str:
    if operator not in ("^", "~"):
        operator = "==" if operator in ("", "=") else operator
        return operator + release + (suffix if operator in ("==", "!=") else suffix.rstrip(".*"))
    parts = [*map(int, release.split("."))]
    last = len(parts) - 1
    kept = next((i for i, e in enumerate(parts) if e), last) if operator == "^" else min(1, last)
    bound = ".".join(map(str, [*parts[:kept], parts[kept] + 1]))
    return f">={release}{suffix.rstrip('.*')},<{bound}"
