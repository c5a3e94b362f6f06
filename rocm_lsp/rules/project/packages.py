"""Judges an install: its CUDA builds, and where its torch comes from."""

from collections import Counter

from msgspec.structs import replace

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.project.amd_wheels import check_amd_wheels
from rocm_lsp.rules.project.codes import CUDA_IMAGE
from rocm_lsp.rules.project.default_torch import check_default_torch
from rocm_lsp.rules.project.environments import WITH_TORCH, Environment
from rocm_lsp.rules.project.indexes import check_indexes, rocm_remedy
from rocm_lsp.rules.project.install_fixes import library_removals, to_rocm
from rocm_lsp.rules.project.releases import allowed_releases
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.registry import RULES
from rocm_lsp.rules.requirements import cuda_build, cuda_index, has_rocm_build
from rocm_lsp.rules.shared.installs import Install, Role, cuda_builds
from rocm_lsp.semantics.domain.vendors import vendor_of
from rocm_lsp.syntax.readers.excerpts import Excerpt

CUDA_PACKAGE = RULES["ROC103"]
_FEWEST_FROZEN = 5
"""Packages of one kind, from which a list is taken to be a tool's output."""
_CUDA_FILE = (
    "This file asks for CUDA builds, which cannot use an AMD GPU. Install it only on NVIDIA."
)


def check_install(
    review: Review, install: Install, before: Environment | None = None
) -> Environment | None:
    """`before` is `None` where nothing shows that the setup is for ROCm. Gives the state after."""
    _check_builds(review, install, before)
    check_indexes(review, install, before)
    check_amd_wheels(review, install)
    names = frozenset(request.name for request in install.of_torch)
    rocm = [index for index in install.indexes if index.is_rocm]
    if rocm or any(has_rocm_build(request.requirement) for request in install.of_torch):
        if install.is_open:
            return WITH_TORCH
        if not names:
            return before
        allowed = allowed_releases(install.of_torch)
        return Environment(
            names | before.installed if before else names,
            allowed[0].release if len(allowed) == 1 else None,
            index=rocm[0].rocm if len(rocm) == 1 else "",
        )
    if before is None:
        return None
    if install.is_open or any(request.requirement.url for request in install.of_torch):
        return replace(before, installed=WITH_TORCH.installed)
    if all(
        index.role is Role.EXTRA and not cuda_index(index.address.text) for index in install.indexes
    ):
        check_default_torch(review, install, before)
    return replace(before, installed=before.installed | names)


def _check_builds(review: Review, install: Install, before: Environment | None) -> None:
    of_torch: list[Excerpt] = []
    removals = library_removals(review, install)
    builds = [*cuda_builds(install, review.platforms, review.installed)]
    counts = Counter(entry.name for _, entry, _ in builds)
    for where, entry, included in builds:
        if included:
            if _is_guarded_alone(review, where):
                review.note(CUDA_PACKAGE, entry, where, message=_CUDA_FILE)
        elif entry is cuda_build(of_torch=True):
            of_torch.append(where)
        elif entry.verdict.is_problem:
            message = f"{entry.text} Drop it, since each build of torch brings its own."
            if fix := removals.get(where):
                review.note(CUDA_PACKAGE, entry, where, None, message, fix, once=message)
            elif counts[entry.name] >= _FEWEST_FROZEN:
                review.note(CUDA_PACKAGE, entry, where, once=(entry.name, builds[0][0].span))
            else:
                _note(review, entry, where, "", None)
        else:
            # Beside ROCm's torch, a wheel that links CUDA is sure not to load.
            is_sure = before and entry.name == "torchcodec" and not install.indexes
            is_sure = is_sure and entry.name not in review.installed
            review.note(CUDA_PACKAGE, entry, where, Verdict.BREAKS if is_sure else None)
    review.installed.update(request.name for request in install.requests)
    if of_torch:
        _note_cuda_torch(review, install, before, of_torch)


def cuda_torch_message(review: Review, install: Install, before: Environment | None) -> str:
    entry = cuda_build(of_torch=True)
    return f"{entry.text} {rocm_remedy(review, install, before) or entry.instead}"


def _note_cuda_torch(
    review: Review, install: Install, before: Environment | None, places: list[Excerpt]
) -> None:
    entry = cuda_build(of_torch=True)
    if install.cuda_image:
        message = "This CUDA build of PyTorch has to change with the image."
        for where in places:
            review.relate(CUDA_IMAGE, install.cuda_image, where, message)
        return
    message = cuda_torch_message(review, install, before)
    fix = to_rocm(review, install, before)
    for where in places:
        _note(review, entry, where, message, fix)


def _is_guarded_alone(review: Review, named: Excerpt) -> bool:
    """Whether an included file is meant for NVIDIA, and so reports nothing itself."""
    return vendor_of(review.text[slice(*named.span)]).is_foreign


def _note(review: Review, entry: Entry, where: Excerpt, message: str, fix: Fix | None) -> None:
    line = review.lines.position(where.span.start)[0]
    review.note(CUDA_PACKAGE, entry, where, None, message, fix, once=(entry.name, line))
