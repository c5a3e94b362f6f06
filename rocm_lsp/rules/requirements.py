"""Judges a requirement, wherever it is written."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.knowledge.releases import near, public_clauses
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import vendor_of
from rocm_lsp.text.patterns import regex

TORCH_FAMILY = ("torch", "torchvision", "torchaudio")
CUDA_TAG = regex(r"(?:(?<=[/+\d])|(?<=%2[Bb])|^)cu(?:\d{2,3}|\d*\ufffc)(?=$|[-./_t%])")
ROCM_SOURCE = regex(r"rocm|amd\.com|radeon\.com|gfx\d", re.IGNORECASE)
TAKES_VALUE = regex(
    r"-[rcifetnpPC]|--(?:(?:extra-)?index-url|(?:default-)?index|find-links|torch-backend|channel"
    r"|requirements?|constraints?|editable|target|prefix|root|python|name|file|group|extra|source"
    r"|(?:no|only)-binary|trusted-host|cache-dir|config-settings?|(?:upgrade|reinstall)-package"
    r"|(?:upgrade|index)-strategy|overrides?)"
)
LONGEST_REQUIREMENT = 2000

_FILE_NAME = regex(
    r"#egg=([\w.-]+)|([\w.]+)-\d[^/]*\.whl\b|^git\+.*?/([\w.-]+?)(?:\.git)?/?(?:[@#]|$)"
)
_SYSTEMS = {"linux": ("linux", "Linux", "posix"), "windows": ("win32", "Windows", "nt")}


def parse(text: str) -> Requirement:
    """Also takes the bare address of a wheel or a repository. Raises `ValueError`."""
    if len(text) > LONGEST_REQUIREMENT or text.count("(") > 50:
        raise ValueError("it is too long")
    address = text.partition("; ")[0].strip()
    if " " not in address and "@" not in address.partition(":")[0]:
        if ("/" in address or ".whl" in address) and (named := _FILE_NAME.search(unquote(address))):
            text = f"{named[named.lastindex or 0]} @ file:{address} {text[len(address) :]}"
    # An unknown part is nearly always a version, and CUDA's begin with 1.
    return Requirement(text.replace(HOLE, "12"))


def applies(marker: Marker | None, platforms: Sequence[str], python: str = "") -> bool:
    """Whether some target, with this Python or any, installs what has this marker."""
    if marker is None:
        return True
    extras = re.findall(r'extra == "([^"]*)"', str(marker))
    systems = {_SYSTEMS.get(platform, _SYSTEMS["linux"]) for platform in platforms}
    pythons = [python] if python else [f"3.{minor}" for minor in range(9, 15)]
    environments = (
        {
            "sys_platform": platform,
            "platform_system": system,
            "os_name": family,
            "platform_machine": "AMD64" if family == "nt" else "x86_64",
            "platform_release": "6.8.0",
            "platform_version": "",
            "python_version": version,
            "python_full_version": f"{version}.0",
            "extra": extra,
        }
        for platform, system, family in systems
        for version in pythons
        for extra in ("", *(each for each in extras if not vendor_of(each).is_foreign))
    )
    try:
        return any(map(marker.evaluate, environments))
    except (ValueError, KeyError):
        return True


def distribution(text: str) -> Entry | None:
    try:
        requirement = parse(text)
    except ValueError:
        return None
    return judge(requirement) if applies(requirement.marker, ["linux"]) else None


def judge(requirement: Requirement, platforms: Sequence[str] = ()) -> Entry | None:
    """The entry for a requirement, unless the ordinary package is fine on ROCm."""
    name = canonicalize_name(requirement.name)
    extras = map(canonicalize_name, sorted(requirement.extras))
    names = [*(f"{name}[{extra}]" for extra in extras), name]
    if "github.com/nvidia/" in (requirement.url or "").lower():
        names.append(f"nvidia-{name}")
    entry = next(filter(None, (catalogue().get(Kind.DISTRIBUTION, each) for each in names)), None)
    if entry and entry.fails_on != "amd" and entry.fails_on not in platforms:
        entry = None
    if has_rocm_build(requirement):
        return None
    if entry and entry.verdict.is_problem:
        return entry
    if has_cuda_build(requirement):
        return cuda_build(name in TORCH_FAMILY)
    is_advice = entry and entry.verdict is Verdict.ADVICE and _is_in_range(requirement, entry)
    return entry if is_advice else None


def _is_in_range(requirement: Requirement, entry: Entry) -> bool:
    """An installer takes the newest release that is allowed, or keeps the oldest."""
    if not entry.versions or requirement.url:
        return not entry.versions
    specifier = SpecifierSet(public_clauses(requirement.specifier))
    bounds = (each for part in (str(specifier), *entry.versions) for each in near(part))
    allowed = sorted(specifier.filter([*bounds, Version("9999")]))
    ends = (*allowed[:1], *allowed[-1:])
    return any(SpecifierSet(versions).contains(end) for versions in entry.versions for end in ends)


def has_rocm_build(requirement: Requirement) -> bool:
    return (
        ROCM_SOURCE.search(f"{requirement.specifier} {requirement.url} {requirement.extras}")
        is not None
    )


def has_cuda_build(requirement: Requirement) -> bool:
    pins = [each.version for each in requirement.specifier if each.operator in ("==", "===")]
    return any(CUDA_TAG.search(each.lower()) for each in (*pins, requirement.url or ""))


def torch_entry() -> Entry:
    return catalogue().names(Kind.DISTRIBUTION)["torch"]


def cuda_build(of_torch: bool) -> Entry:
    return catalogue().names(Kind.DISTRIBUTION)["torch+cu" if of_torch else "+cu"]


def cuda_index(address: str) -> Entry | None:
    if CUDA_TAG.search(address) and not ROCM_SOURCE.search(address):
        return cuda_build("pytorch" in address or "/" not in address)
    return None
