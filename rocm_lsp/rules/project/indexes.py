"""Judges whether a ROCm index serves an install, and names the one that would."""

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Gpu, TorchRelease, Verdict, release_name
from rocm_lsp.rules.audience import listing
from rocm_lsp.rules.project.codes import OUTRANKED_INDEX, UNFIT_INDEX
from rocm_lsp.rules.project.environments import Environment
from rocm_lsp.rules.project.install_fixes import fitting_index, to_only_index
from rocm_lsp.rules.project.releases import (
    ANY_LATER,
    PYTORCH_INDEX,
    allowed_releases,
    allows,
    first_with_kernels,
    is_on_index,
    without_kernels,
)
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.requirements import cuda_index, has_cuda_build, has_rocm_build, torch_entry
from rocm_lsp.rules.shared.installs import Index, Install, Request, Role

_AMD_INDEX = "AMD's `https://stable.repo.amd.com/rocm/whl-next/`"


def rocm_remedy(review: Review, install: Install, before: Environment | None) -> str:
    """Where ROCm's build of the install's torch is, as a sentence, if the catalogue tells."""
    if review.platforms == ("windows",):
        return f"On ROCm for Windows, install from {_AMD_INDEX}."
    fitting = fitting_index(review, install, before)
    if before and before.release and not fitting:
        return f"Keep the ROCm build of torch {release_name(before.release)} that is installed."
    allowed = allowed_releases(install.of_torch)
    if not install.of_torch or not allowed or any(each.is_vague for each in install.of_torch):
        return ""
    if not (before or len(allowed) == 1 or any(each.name == "torch" for each in install.of_torch)):
        return ""  # torch is chosen elsewhere, and its index with it.
    known = [each for each in allowed if each.indexes]
    if not known:
        newest = next(each for each in reversed(catalogue().releases) if each.indexes)
        if allowed[0].release < newest.release:
            return ""
        return (
            f"On ROCm, look for so new a release on the newest index; torch "
            f"{release_name(newest.release)} is on `{PYTORCH_INDEX}{newest.indexes[-1]}`."
        )
    if missed := without_kernels(known[-1], review.named_gpus):
        return f"On ROCm, {_kernel_remedy(known[-1], missed)}"
    return f"On ROCm, install from `{PYTORCH_INDEX}{fitting or known[-1].indexes[-1]}`."


def check_indexes(review: Review, install: Install, before: Environment | None) -> None:
    rocm = [index for index in install.indexes if index.is_rocm]
    wanted = [each for each in install.of_torch if not _is_kept(each, install, before)]
    if not rocm or not wanted or install.is_open:
        return
    if any(each.requirement.url or has_cuda_build(each.requirement) for each in install.of_torch):
        return
    first = min(wanted, key=lambda each: (each.name != "torch", not each.requirement.specifier))
    allowed = allowed_releases(install.of_torch)
    if not allowed or (first.included and all(index.included for index in rocm)):
        return
    others = [each for each in install.indexes if not each.is_rocm and each.role is not Role.LINKS]
    is_pinned_to_rocm = any(
        each.name == "torch" and has_rocm_build(each.requirement) for each in wanted
    )
    if any(cuda_index(index.address.text) for index in others) and not is_pinned_to_rocm:
        return
    has_rival = bool(others) or not any(index.role is Role.MAIN for index in rocm)
    can_be_outranked = install.by_pip and has_rival and not is_pinned_to_rocm
    served = [each for each in allowed if _has(rocm, each) is not False]
    if can_be_outranked and not _has(rocm, allowed[-1]):
        _note_outranked(review, install, first, rocm, allowed)
    elif not served and len(rocm) == len(install.indexes):
        message = (
            f"{_lacks(rocm, allowed)}, so the install fails. {_elsewhere(review, install)}".strip()
        )
        review.note(UNFIT_INDEX, torch_entry(), first.written, Verdict.BREAKS, message)
    elif served and _has(rocm, served[-1]) and all(index.rocm for index in rocm):
        if not install.overrides_gfx:
            _check_kernels(review, first, served[-1])
        if can_be_outranked:
            _check_torchaudio(review, wanted)


def _is_kept(request: Request, install: Install, before: Environment | None) -> bool:
    """Whether the installer may leave what is there as it is."""
    if not before or request.name not in before.installed or install.upgrades or install.forces:
        return False
    return not before.release or allows(request, before.release)


def _has(indexes: list[Index], torch: TorchRelease) -> bool | None:
    answers = {is_on_index(torch, index.rocm) for index in indexes}
    return True if True in answers else None if None in answers else False


def _lacks(indexes: list[Index], allowed: list[TorchRelease]) -> str:
    which = release_name(allowed[0].release) if len(allowed) == 1 else "that is allowed here"
    return f"The `rocm{indexes[0].rocm}` index has no torch {which}"


def _elsewhere(review: Review, install: Install) -> str:
    remedy = rocm_remedy(review, install, None).removeprefix("On ROCm, ")
    return f"{remedy[:1].upper()}{remedy[1:]}" or "Choose the index of that release."


def _note_outranked(
    review: Review, install: Install, first: Request, rocm: list[Index], allowed: list[TorchRelease]
) -> None:
    is_vague = any(each.is_vague for each in install.of_torch)
    if is_vague and any(each.is_pinned for each in install.of_torch):
        return
    is_certain = not is_vague and _has(rocm, allowed[-1]) is False
    remedy = "Make the ROCm index the only one with `--index-url`, or pin a `+rocm` version."
    fix = None
    if all(_has(rocm, each) is False for each in allowed):
        message = f"{_lacks(rocm, allowed)}, so pip takes the CUDA build from another. "
        message += _elsewhere(review, install)
    else:
        fix = to_only_index(review, install)
        if allowed[-1].release != ANY_LATER and first.is_pinned:
            cause = "If the ROCm index lacks this version, pip takes the CUDA build from another."
        else:
            cause = (
                f"pip takes the highest version on any index, so `{first.name}` "
                f"{'resolves' if is_certain else 'can resolve'} to a newer CUDA build."
            )
        message = f"{cause} {remedy}"
    verdict = Verdict.DIFFERS if is_certain else Verdict.ADVICE
    review.note(OUTRANKED_INDEX, torch_entry(), first.written, verdict, message, fix)


def _check_torchaudio(review: Review, wanted: list[Request]) -> None:
    for request in wanted:
        is_loose = not (request.is_pinned or request.included) and allows(request, ANY_LATER)
        if request.name == "torchaudio" and is_loose:
            message = (
                "`torchaudio` no longer requires one torch, so pip can take a newer CUDA build of "
                "it from another index. Pin its version too."
            )
            review.note(OUTRANKED_INDEX, torch_entry(), request.written, Verdict.ADVICE, message)


def _check_kernels(review: Review, request: Request, torch: TorchRelease) -> None:
    if missed := without_kernels(torch, review.named_gpus):
        # A GPU that no build lists is often made to pose as its sibling, outside the project.
        verdict = Verdict.BREAKS if any(map(first_with_kernels, missed)) else Verdict.ADVICE
        message = f"On this index, {_kernel_remedy(torch, missed)}"
        review.note(UNFIT_INDEX, torch_entry(), request.written, verdict, message)


def _kernel_remedy(torch: TorchRelease, missed: list[Gpu]) -> str:
    names = listing([gpu.name for gpu in missed])
    fault = f"torch {release_name(torch.release)} has no kernels for {names}"
    firsts = [first for gpu in missed if (first := first_with_kernels(gpu))]
    if len(firsts) < len(missed):
        return f"{fault}: take a recent torch from {_AMD_INDEX}."
    needed = max(firsts, key=lambda each: each.release)
    address = PYTORCH_INDEX + needed.indexes[-1]
    return f"{fault}: raise it to {release_name(needed.release)}, from `{address}`, or later."
