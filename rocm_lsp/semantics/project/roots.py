"""Who may start at code that nothing is seen to use. Its name can only keep the target out."""

import ast
from functools import partial
from pathlib import Path

from rocm_lsp.semantics.domain.guesses import NVIDIA_PRODUCT, is_telling
from rocm_lsp.semantics.domain.vendors import (
    NVIDIAS_SOURCES,
    VENDORED,
    Vendor,
    has_amd_twin,
    vendor_of,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.pytest_runs import collected
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import last_name, text_in, walk
from rocm_lsp.text.patterns import regex

_SAMPLES = ("test", "tests", "testing", "examples", "benchmarks", "docs", "tutorials")
_FOR_WHOM = regex(r"(?:vendor|platform|arch|backend|capability)s?")
_GENERATION = regex(r"(?<![a-z])sm_?\d\d")


def starting(project: Project, path: Path) -> Mask:
    inside = _upwards(project, path)
    is_foreign = _is_anothers_sample(inside) or any(
        _is_backend(project, each) or _is_nvidias_library(project, each) for each in inside
    )
    return ~project.worlds.amd if is_foreign else EVERYWHERE


def choosing(module: Module, block: Block) -> Mask:
    """The same for a definition: `CudaCompiler` is not the target's beside `RocmCompiler`.

    A question, such as `cuda_is_available`, is asked on every machine.
    """
    if module.trait(block, _is_registered_for_nvidia):
        return ~module.project.worlds.amd
    if is_telling(block.name, True):
        return EVERYWHERE
    project = module.project
    is_in_backend = partial(_is_in_backend, project, module.path)
    if project.memo.get((module.path, "backend"), is_in_backend, False):
        return ~project.worlds.amd
    if vendor_of(block.name) is not Vendor.NVIDIA:
        return EVERYWHERE
    module.depend_on_structure()
    beside = block.owner.children if block.owner else module.document.blocks
    siblings = sorted(each.name for each in beside if vendor_of(each.name))
    return ~module.project.worlds.amd if has_amd_twin(block.name, siblings) else EVERYWHERE


def _is_registered_for_nvidia(block: Block) -> bool:
    """As by `@register("gemm", vendor="nvidia")`. A plain "cuda" may mean any GPU."""
    if not (definition := block.definition if block.is_decorated else None):
        return False
    calls = [each for each in definition.decorator_list if isinstance(each, ast.Call)]
    given = (e.value for call in calls for e in call.keywords if _FOR_WHOM.fullmatch(e.arg or ""))
    names = " ".join(text_in(each) or last_name(each) for each in walk(*given)).lower()
    return NVIDIA_PRODUCT.search(names) is not None and Vendor.AMD not in vendor_of(names)


def entering(project: Project, path: Path) -> Mask:
    """Whatever seems to lead there, no target runs the backend for a third vendor's hardware."""
    others = (each for each in _upwards(project, path) if vendor_of(each.name) is Vendor.OTHER)
    return (
        ~project.worlds.amd
        if any(_is_backend(project, e) for e in others)
        else collected(project, path)
    )


def is_in_copy(project: Project, path: Path) -> bool:
    """Of another project, which offers nobody what this one does not use."""
    return any(each.name in VENDORED for each in _upwards(project, path))


def _is_anothers_sample(upwards: list[Path]) -> bool:
    """The tests and examples that come with a copy of another project are not run by this one."""
    names = [each.name for each in upwards]
    first = next((index for index, name in enumerate(names) if name in _SAMPLES), len(names))
    return any(name in VENDORED for name in names[first:])


def _is_nvidias_library(project: Project, folder: Path) -> bool:
    """A copy that is kept for its headers."""
    return folder.name in NVIDIAS_SOURCES and "include" in project.entries(folder)


def _is_in_backend(project: Project, path: Path) -> bool:
    return any(_is_backend(project, each) for each in _upwards(project, path))


def _is_backend(project: Project, place: Path) -> bool:
    """One for another vendor, or a folder for one of its generations. It is loaded by name."""
    name = place.name.removesuffix(".py")
    vendor = vendor_of(name)
    if not vendor.is_foreign:
        return False
    if _GENERATION.search(name) and not place.suffix:
        return True
    siblings = sorted(each for each in project.entries(place.parent) if vendor_of(each))
    return has_amd_twin(name, siblings) or (vendor is Vendor.OTHER and len(siblings) > 1)


def _upwards(project: Project, path: Path) -> list[Path]:
    """The file, and its folders below the outermost."""
    top, parts = project.outermost.parts, path.parts
    return [path, *path.parents][: len(parts) - len(top)] if parts[: len(top)] == top else []
