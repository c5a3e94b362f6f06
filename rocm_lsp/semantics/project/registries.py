"""The definitions that decorators put into a registry, by their keys.

It goes by the registry's name: `@MODELS.register("a")`, or `@register("a")` for a function that
stores in `MODELS`. With no string, a definition's own name is its key.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.values import Class, Function
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import dotted_name, text_in

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project

Registry = dict[str, Function | Class | None]
"""None is for a key that several have."""


def registry(project: Project, name: str) -> Registry:
    def compute() -> Registry:
        homes = (each for each in _modules_with(project, name, f"{name}[") if each.may_bind(name))
        helpers = {block.name for home in homes for block in home.storing(name, None)}
        found: Registry = {}
        for word in sorted({name, *helpers}):
            for module in _modules_with(project, word, f"@{word}", f".{word}"):
                for block in module.containing(word):
                    kind = Class if block.kind is BlockKind.CLASS else Function
                    for key in _keys(block, word, is_helper=word != name):
                        found[key] = None if key in found else kind(module, block)
        return found

    return project.memo.get(("registry", name), compute, Registry())


def _modules_with(project: Project, word: str, *texts: str) -> Iterator[Module]:
    for path in project.mentions.files(word, project.root):
        if path.suffix == ".py" and any(each in project.text(path) for each in texts):
            yield project.imported(path)


def _keys(block: Block, word: str, *, is_helper: bool) -> Iterator[str]:
    is_candidate = block.name and not block.owner and block.is_decorated and block.mended()
    for decorator in (
        getattr(block.tree.statements[0], "decorator_list", ()) if is_candidate else ()
    ):
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        *owners, last = dotted_name(call.func).split(".")
        if word == last if is_helper else [word] == owners[-1:] and last.startswith("register"):
            named = (each.value for each in call.keywords if each.arg == "name")
            yield from [*filter(None, map(text_in, (*call.args, *named)))] or [block.name]
