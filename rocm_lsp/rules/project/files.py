"""Chooses the check for a file's format."""

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.rules.native.codes import UNCONVERTED_BUILD
from rocm_lsp.rules.project.commands import check_script
from rocm_lsp.rules.project.dependencies import check_requirements, check_setup_cfg
from rocm_lsp.rules.project.manifests import check_manifest, is_manifest
from rocm_lsp.rules.project.remarks import Remark
from rocm_lsp.rules.project.review import Review
from rocm_lsp.syntax.formats import Format
from rocm_lsp.syntax.readers.cmake import read_cmake
from rocm_lsp.syntax.readers.faults import Fault, check_size
from rocm_lsp.text.patterns import regex

_ASKS_FOR_NVIDIA = regex(r"nvidia\.com/gpu\W?:|(?:image|driver|runtime):.{0,80}(?:cuda|nvidia)")


def check_file(review: Review, kind: Format) -> None:
    if kind is Format.YAML and not is_manifest(review.text):
        return
    try:
        check_size(review.text)
    except Fault as fault:
        # Generated manifests run to megabytes, and say "gpu" in their descriptions.
        if kind is not Format.YAML or _ASKS_FOR_NVIDIA.search(review.text):
            review.unread(fault)
        return
    try:
        _check(review, kind)
    except Fault as fault:
        review.unread(fault)


def _check(review: Review, kind: Format) -> None:
    match kind:
        case Format.SHELL:
            check_script(review)
        case Format.REQUIREMENTS:
            check_requirements(review)
        case Format.CMAKE:
            is_aside = "CUDAExtension" in (review.read("setup.py") or "")
            cmake, entry = read_cmake(review.text), catalogue().names(Kind.NATIVE)["cmake-cuda"]
            if cmake.needs_cuda and not (cmake.knows_hip or is_aside):
                span = cmake.needs_cuda
                review.add(
                    Remark(UNCONVERTED_BUILD, entry.verdict, entry.message, span, entry.sources)
                )
        case Format.SETUP_CFG:
            check_setup_cfg(review)
        case Format.YAML:
            check_manifest(review)
        case Format.PYPROJECT:
            from rocm_lsp.rules.project.pyproject import check_pyproject

            check_pyproject(review)
        case Format.DOCKERFILE:
            from rocm_lsp.rules.project.dockerfiles import check_dockerfile

            check_dockerfile(review)
