"""Names the GPUs, platforms and torch releases that a finding hits, when it is not all."""

from rocm_lsp.knowledge.entries import Gpu, release_name
from rocm_lsp.semantics.domain.worlds import Mask, Worlds

_PLATFORM_NAMES = {"linux": "Linux", "wsl": "WSL", "windows": "Windows"}


def addressed(message: str, worlds: Worlds, mask: Mask) -> str:
    """The message, after a start such as "On MI300X: " unless every target is hit."""
    if not (mask := mask & worlds.amd):
        return message
    parts = []
    if len(gpus := worlds.gpus_in(mask)) < len(worlds.gpus):
        parts.append(f"on {gpu_names(worlds, gpus)}")
    platforms = [_PLATFORM_NAMES[name] for name, bits in worlds.by_platform.items() if bits & mask]
    if len(platforms) < len(worlds.platforms):
        parts.append(f"under {listing(platforms)}")
    releases = [release for release, bits in worlds.by_release.items() if bits & mask]
    if releases:
        first, last = releases[0], releases[-1]
        starts, ends = first > worlds.admitted_releases[0], last < worlds.admitted_releases[-1]
        ends &= not message.startswith(f"Through torch {release_name(last)}")
        parts += [f"from torch {release_name(first)}"] * starts
        parts += [f"through {'' if starts else 'torch '}{release_name(last)}"] * ends
    text = " ".join(parts)
    return f"{text[0].upper()}{text[1:]}: {message}" if text else message


def gpu_names(worlds: Worlds, gpus: list[Gpu]) -> str:
    """A whole family of several targets goes by its name, any other by its best known product."""
    names = []
    for gpu in gpus:
        family = [other for other in worlds.gpus if other.family == gpu.family]
        whole = len(family) > 1 and all(other in gpus for other in family)
        names.append(gpu.family if whole else gpu.products[0])
    return listing(list(dict.fromkeys(names)))


def listing(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
