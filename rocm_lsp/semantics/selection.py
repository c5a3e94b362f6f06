"""Chooses the blocks in which a finding can arise, so that the rest are never parsed."""

from pathlib import Path

from rocm_lsp.semantics.modules import Module
from rocm_lsp.semantics.project import Project
from rocm_lsp.semantics.relevance import Need, file_matters, is_relevant
from rocm_lsp.syntax.blocks import Block

_MISSING_ON_WINDOWS = "distributed"
_GIVES_UP = ('"cpu"', "'cpu'")
"""A yes or a no from elsewhere can be at fault too, where it sends the target to the CPU."""


def may_matter(project: Project, path: Path, text: str) -> bool:
    if project.header(path).has_gpu_word:
        return True
    on_windows = "windows" in project.worlds.platforms and _MISSING_ON_WINDOWS in text
    return on_windows or file_matters(project, path, Need.DATA)


def blocks_to_check(module: Module) -> list[Block]:
    on_windows = "windows" in module.project.worlds.platforms
    names = _names_for_distributed(module) if on_windows else []
    return [
        block
        for block in module.document.walk()
        if is_relevant(module, block, Need.DATA)
        or (any(word in block.text for word in _GIVES_UP) and is_relevant(module, block))
        or any(map(block.mentions, names))
    ]


def _names_for_distributed(module: Module) -> list[str]:
    lines = module.project.header(module.path).imports
    imported = ((f"{line.module}.{name}", to) for line in lines for name, to in line.names)
    return [_MISSING_ON_WINDOWS, *(to for name, to in imported if _MISSING_ON_WINDOWS in name)]
