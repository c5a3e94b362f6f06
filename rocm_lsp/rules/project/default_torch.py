"""Judges an install that takes PyTorch from the default index, in a setup for ROCm."""

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.project.codes import DEFAULT_TORCH
from rocm_lsp.rules.project.environments import Environment
from rocm_lsp.rules.project.install_fixes import with_rocm_index
from rocm_lsp.rules.project.releases import allowed_releases, allows, public_specifier
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.requirements import has_cuda_build, torch_entry
from rocm_lsp.rules.shared.installs import Install, Request

_RECENT_RELEASES = 8
"""An image whose tag does not tell is taken to have one of these, or a later one."""


def check_default_torch(review: Review, install: Install, before: Environment) -> None:
    reasons = ((each, _why_fetched(each, install, before)) for each in install.of_torch)
    fetched = [(each, why) for each, why in reasons if why and not has_cuda_build(each.requirement)]
    if not fetched:
        return
    request, why = fetched[0]
    source = "project" if request.written in install.projects else "requirements file"
    where = f" in this {source}" if request.included else ""
    if request.name in before.installed:
        message = (
            f"The default index's CUDA build of `{request.name}`{where} replaces the ROCm build"
            f"{why}. Leave it out, or add `--index-url` with a ROCm index."
        )
    else:
        message = (
            f"The `{request.name}`{where} comes from the default index, as a CUDA build that "
            "cannot use an AMD GPU. Install it with `--index-url` and a ROCm index."
        )
    fix = with_rocm_index(review, install, before)
    review.note(DEFAULT_TORCH, torch_entry(), request.written, Verdict.BREAKS, message, fix)


def _why_fetched(request: Request, install: Install, before: Environment) -> str:
    """The end of a sentence, or nothing if pip keeps what is there."""
    if request.name not in before.installed or install.forces:
        return ", since it is reinstalled"
    if before.release and not allows(request, before.release):
        return ", since the version differs"
    if before.version and request.name == "torch":
        if not public_specifier(request).contains(before.version):
            return ", since the version differs"
    if request.is_pinned:
        return "" if before.release else ", unless that very version is installed"
    recent = catalogue().releases[-_RECENT_RELEASES].release
    allowed = allowed_releases([request])
    if not before.release and allowed and allowed[-1].release < recent:
        return ", unless so old a version is installed"
    return " as soon as that is newer" if install.upgrades else ""
