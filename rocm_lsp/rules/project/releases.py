"""Which torch releases an install allows, and which index and GPUs each one has."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Gpu, Release, TorchRelease
from rocm_lsp.rules.shared.installs import Request

PYTORCH_INDEX = "https://download.pytorch.org/whl/rocm"
ANY_LATER: Release = (999, 0)
"""Stands for the releases that are still to come, where nothing bounds the version."""

_ANY_EARLIER: Release = (0, 0)
_MOST_REQUESTS = 20


def allowed_releases(requests: Iterable[Request]) -> list[TorchRelease]:
    """Oldest first, with those outside the catalogue. Empty if the requests contradict."""
    wanted = list(dict.fromkeys(_wanted(each) for each in requests))[:_MOST_REQUESTS]
    return list(_allowed(tuple(wanted)))


def allows(request: Request, release: Release) -> bool:
    return _allows(*_wanted(request), release)


def public_specifier(request: Request) -> SpecifierSet:
    """Without local versions. An unknown version rules nothing out."""
    parts = () if request.is_vague else request.requirement.specifier
    return SpecifierSet(",".join(str(each).partition("+")[0] for each in parts), prereleases=True)


def torch_release(release: Release) -> TorchRelease:
    """Outside the catalogue, the companions' versions are only a bound."""
    known = catalogue().releases
    if found := next((each for each in known if each.release == release), None):
        return found
    is_new = release > known[-1].release
    edge = known[-1 if is_new else 0]
    return TorchRelease(
        release, edge.torchvision, edge.torchaudio, has_unknown_indexes=True, has_every_gpu=True
    )


def rocm_version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")[:2])) if text else ()


def is_on_index(torch: TorchRelease, rocm: str) -> bool | None:
    """Whether PyTorch's index for this ROCm has the release, or `None` if that is not known."""
    if rocm in torch.indexes:
        return True
    listed = [each for each in catalogue().releases if not each.has_unknown_indexes]
    if not any(rocm in each.indexes for each in listed):
        return None
    # A release is built for the two newest versions of ROCm of its day.
    if torch.release > listed[-1].release:
        return None if rocm == listed[-1].indexes[-1] else False
    if torch.release < listed[0].release:
        return None if rocm in listed[0].indexes else False
    return False


def first_with_kernels(gpu: Gpu) -> TorchRelease | None:
    """The release from which PyTorch's builds are known to cover it."""
    return next((each for each in catalogue().releases if gpu.name in each.new_gpus), None)


def without_kernels(torch: TorchRelease, gpus: Iterable[Gpu]) -> list[Gpu]:
    if torch.has_every_gpu:
        return []
    return [
        g for g in gpus if not (first := first_with_kernels(g)) or first.release > torch.release
    ]


def _wanted(request: Request) -> tuple[str, str]:
    return request.name, str(public_specifier(request))


@lru_cache(256)
def _allowed(wanted: tuple[tuple[str, str], ...]) -> tuple[TorchRelease, ...]:
    named = (v for name, specifier in wanted if name == "torch" for v in _near(specifier))
    releases = {
        *(each.release for each in catalogue().releases),
        *((version.major, version.minor) for version in named),
        *(_ANY_EARLIER, ANY_LATER),
    }
    return tuple(
        torch_release(release)
        for release in sorted(releases)
        if all(_allows(*each, release) for each in wanted)
    )


@lru_cache(4096)
def _allows(name: str, specifier: str, release: Release) -> bool:
    known = catalogue().releases
    if name == "torch":
        offered = f"=={release[0]}.{release[1]}.*"
    else:
        first = getattr(torch_release(release), name)
        is_old, is_new = release < known[0].release, release > known[-1].release
        offered = f"{'<' if is_old else '>=' if is_new else '~='}{first}"
    both = f"{specifier},{offered}"
    wanted, on_offer = SpecifierSet(specifier, prereleases=True), SpecifierSet(offered)
    return any(
        wanted.contains(version) and on_offer.contains(version.base_version)
        for version in _near(both)
    )


def _near(specifier: str) -> Iterator[Version]:
    """If any version meets the specifier, then one of these does."""
    yield Version("0")
    for each in SpecifierSet(specifier):
        with suppress(InvalidVersion):
            yield (version := Version(each.version.removesuffix(".*")))
            yield Version(f"{version.major}.{version.minor}.{version.micro + 1}")
