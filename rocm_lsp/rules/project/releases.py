"""Which torch releases an install allows, and which index and GPUs each one has."""

from collections.abc import Iterable
from functools import lru_cache

from packaging.specifiers import SpecifierSet

from rocm_lsp.knowledge import releases
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Gpu, Release, TorchRelease
from rocm_lsp.knowledge.releases import near, public_clauses, torch_release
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
    return releases.allows(*_wanted(request), release)


def public_specifier(request: Request) -> SpecifierSet:
    """Without local versions. An unknown version rules nothing out."""
    clauses = "" if request.is_vague else public_clauses(request.requirement.specifier)
    return SpecifierSet(clauses, prereleases=True)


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
    named = (v for name, specifier in wanted if name == "torch" for v in near(specifier))
    candidates = {
        *(each.release for each in catalogue().releases),
        *((version.major, version.minor) for version in named),
        *(_ANY_EARLIER, ANY_LATER),
    }
    return tuple(
        torch_release(release)
        for release in sorted(candidates)
        if all(releases.allows(*each, release) for each in wanted)
    )
