"""Relates what the index finds to the file that is being fixed."""

import os
from pathlib import Path

from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.index.items import module_name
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
    folders = [*(path.parent if path.stem == "__init__" else path).parent.parts]
    parts = usage.parts
    for index, part in enumerate(parts):
        before = list(filter(None, parts[:index]))
        if part == module_name(path) and before == folders[len(folders) - len(before) :]:
            return parts[index + 1 :]
    return None
