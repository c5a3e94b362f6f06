"""Relates what the index finds to the file that is being fixed."""

import os
from pathlib import Path

from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.index.search import IndexedFile
from rocm_lsp.semantics.index.usages import Phrase, Usage

TOO_LARGE = "the project is too large to look through"


def place(context: Context, found: Usage | Phrase) -> str:
    """For a message. A notebook's rows are not those that its reader sees."""
    root = context.module.project.root
    name = Path(os.path.relpath(found.path, root)) if found.path.drive == root.drive else found.path
    shown = name.as_posix().replace("`", "'")
    return f"`{shown}`" if found.path.suffix == ".ipynb" else f"`{shown}:{found.row + 1}`"


def after_module(usage: Usage, path: Path) -> list[str] | None:
    """What follows the module at `path` in a dotted name, if the name may lead through it."""
    return _after_module(usage.parts, path)


def imports_module(file: IndexedFile, path: Path) -> bool:
    """Itself, or something from it. To learn that, nothing is parsed."""
    name = module_name(path)
    targets = (each.target.split(".") for each in file.imports if name in each.target)
    return ">>>" in file.text or any(_after_module(parts, path) is not None for parts in targets)


def _after_module(parts: list[str], path: Path) -> list[str] | None:
    name = module_name(path)
    for index in (index for index, part in enumerate(parts) if part == name):
        folders = (path.parent if path.stem == "__init__" else path).parts[:-1]
        before = tuple(filter(None, parts[:index]))
        if before == folders[len(folders) - len(before) :]:
            return parts[index + 1 :]
    return None
