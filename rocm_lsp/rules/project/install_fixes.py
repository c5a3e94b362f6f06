"""Fixes for an install. None changes what an NVIDIA machine gets, or leaves builds that clash."""

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.project.environments import Environment
from rocm_lsp.rules.project.releases import (
    PYTORCH_INDEX,
    allowed_releases,
    rocm_version,
    without_kernels,
)
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.requirements import CUDA_TAG, TORCH_FAMILY, cuda_index, has_cuda_build, judge
from rocm_lsp.rules.shared.installs import Install, Request, Role
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

_CHANGES_TORCH = "it changes which torch is installed"
_CUDA_INDEX = regex(r"/whl/cu\d+/?$")
_TORCHS_LIBRARY = regex(
    r"nvidia-(?:cublas|cuda-(?:cupti|nvrtc|runtime)|cudnn|cufft|cufile|curand|cusolver"
    r"|cusparse(?:lt)?|nccl|nvjitlink|nvshmem|nvtx)(?:-cu(?P<cuda>\d\d))?"
)
_FIRST_UNSUFFIXED_CUDA = 13
_LOADS_NO_LIBRARY = ("torch", "triton", "nvidia-ml-py", "gputil", "gpustat")
# An indented comment below, such as pip-compile's `# via torch`, would be left behind.
_REST_OF_LINE = regex(r"[ \t]*(?:\r?\n(?![ \t]+#)|\Z)")


def fitting_index(review: Review, install: Install, before: Environment | None) -> str:
    """The ROCm version of PyTorch's index that suits the pins, the GPUs and what is installed."""
    before = before or Environment()
    if review.platforms == ("windows",) or any(each.is_vague for each in install.of_torch):
        return ""
    allowed = allowed_releases(install.of_torch)
    fit = [each for each in allowed if not without_kernels(each, review.named_gpus)]
    if kept := before.installed - {each.name for each in install.of_torch}:
        # Only the index that torch came from has packages that were built against it.
        fit = [each for each in fit if before.release in (None, each.release)]
        is_served = kept == {"torch"} and any(before.index in each.indexes for each in fit)
        return before.index if is_served else ""
    indexes = [rocm for each in fit for rocm in each.indexes]
    return next((each for each in reversed(indexes) if before.rocm in ((), rocm_version(each))), "")


def to_rocm(review: Review, install: Install, before: Environment | None) -> Fix | None:
    """Rename the CUDA tag of the index and of its pins."""
    if not _may_change(install) or len(install.indexes) != 1 or install.includes:
        return None
    [index] = install.indexes
    if "pytorch.org/" not in index.address.text or not _CUDA_INDEX.search(index.address.text):
        return None
    # Beside the default index, only a pin keeps pip from a newer CUDA build.
    if index.role is not Role.MAIN and not all(each.is_pinned for each in install.of_torch):
        return None
    if any(each.requirement.url for each in install.of_torch) or _has_other_builds(install):
        return None
    pins = [each.written for each in install.of_torch if has_cuda_build(each.requirement)]
    homes = [tag.home(review.text) for e in (index.address, *pins) for tag in e.matches(CUDA_TAG)]
    spans = sorted({home for home in homes if home})
    # A tag that stayed behind would leave the file with both vendors' builds.
    if not all(homes) or len(spans) != review.cuda_tags:
        return None
    if not (rocm := fitting_index(review, install, before)):
        return None
    edits = tuple(Edit(span, f"rocm{rocm}") for span in spans)
    return Fix(f"Install from the `rocm{rocm}` index", edits, _CHANGES_TORCH)


def with_rocm_index(review: Review, install: Install, before: Environment) -> Fix | None:
    if not (install.end and _may_change(install) and install.is_only_torch) or install.indexes:
        return None
    if any(has_cuda_build(each.requirement) for each in install.requests):
        return None
    if not (rocm := fitting_index(review, install, before)):
        return None
    edit = Edit.insert(install.end, f" --index-url {PYTORCH_INDEX}{rocm}")
    return Fix(f"Install from the `rocm{rocm}` index", (edit,), _CHANGES_TORCH)


def to_only_index(review: Review, install: Install) -> Fix | None:
    """For an install that names a ROCm index and no other, and so is meant for AMD."""
    index = install.indexes[0]
    # A variable could hold another vendor's index as well.
    is_written_out = review.text[slice(*index.address.span)].strip("\"'") == index.address.text
    is_alone = len(install.indexes) == 1 and index.role is Role.EXTRA and install.is_only_torch
    if (
        index.option
        and is_written_out
        and is_alone
        and not (install.cuda_image or install.has_hashes)
    ):
        return review.replacing(index.option, "--index-url", _CHANGES_TORCH)
    return None


def library_removals(review: Review, install: Install) -> dict[Excerpt, Fix]:
    """For the pins in a requirements file that only repeat what its torch requires."""
    if not review.name.endswith((".txt", ".in")) or install.is_open:
        return {}
    libraries = [each for each in install.requests if _TORCHS_LIBRARY.fullmatch(each.name)]
    if not (libraries and any(each.name == "torch" for each in install.requests)):
        return {}
    is_cuda = any(cuda_index(each.address.text) for each in install.indexes)
    if is_cuda or any(has_cuda_build(each.requirement) for each in install.of_torch):
        return {}
    if not install.is_only_for_amd:
        libraries = _brought_by_torch(install, libraries)
    edits = {}
    for request in libraries:
        start, end = request.written.span
        rest = _REST_OF_LINE.match(review.text, end)
        if rest and not request.included and review.text[start - 1 : start] in ("", "\n"):
            edits[request.written] = Edit(Span(start, rest.end()), "")
    # They are one problem, and go together.
    title = f"Remove the requirement{'s' * (len(edits) > 1)}"
    fix = Fix(title, tuple(edits.values()), "torch then chooses the library's version")
    return dict.fromkeys(edits, fix)


def _brought_by_torch(install: Install, libraries: list[Request]) -> list[Request]:
    """Those of a frozen environment that NVIDIA machines would get anyway."""
    allowed = allowed_releases(each for each in install.of_torch if each.name == "torch")
    others = {each.name for each in install.requests} - {each.name for each in libraries}
    entries = filter(None, (catalogue().get(Kind.DISTRIBUTION, name) for name in others))
    if install.indexes or len(allowed) != 1:
        return []
    if any(entry.name not in _LOADS_NO_LIBRARY for entry in entries):
        return []
    # One pin that torch would not make shows that something else uses these libraries.
    is_frozen = all(each.is_pinned and _cuda_of(each) == allowed[0].cuda for each in libraries)
    return libraries if is_frozen else []


def _cuda_of(library: Request) -> int:
    found = _TORCHS_LIBRARY.fullmatch(library.name)
    return int(found["cuda"]) if found and found["cuda"] else _FIRST_UNSUFFIXED_CUDA


def _may_change(install: Install) -> bool:
    is_settled = not (install.is_open or install.has_hashes or install.cuda_image)
    return install.is_only_for_amd and is_settled and bool(install.of_torch)


def _has_other_builds(install: Install) -> bool:
    """Whether a package would stay a CUDA build beside ROCm's torch."""
    return any(
        each.name not in TORCH_FAMILY
        and not _TORCHS_LIBRARY.fullmatch(each.name)
        and (entry := judge(each.requirement)) is not None
        and (entry.name == "triton" or entry.name not in _LOADS_NO_LIBRARY)
        for each in install.requests
    )
