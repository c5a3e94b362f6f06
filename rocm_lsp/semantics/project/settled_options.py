"""The options that a project turns off or refuses on ROCm in one place, and tests in another.

The object that holds them mostly comes from a parser and goes everywhere, so it cannot be followed.
They are matched by name, which can only keep a rule quiet.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.frames import NO_STORES, Evaluation
from rocm_lsp.semantics.domain.guesses import mentions_amd
from rocm_lsp.semantics.domain.values import NO_ORIGINS, Unknown
from rocm_lsp.semantics.project.namesakes import files_sharing
from rocm_lsp.semantics.project.relevance import is_decided
from rocm_lsp.syntax.binders import has_exit
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.exits import MAY_STOP
from rocm_lsp.syntax.nodes import last_name, text_in, walk
from rocm_lsp.syntax.slices import Focus

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project


def settled(module: Module, label: str) -> Unknown | None:
    """What the target is known not to have in the attribute or the entry of this name."""
    project = module.project

    def compute() -> Unknown | None:
        others = (each for each in files_sharing(module, label)[1:] if _may_settle(project, each))
        homes = (module, *map(project.imported, others))
        evaluations = (each for home in homes for each in _deciding(home, label, home is module))
        found = [each.settled[label] for each in evaluations if label in each.settled]
        ruled_out = frozenset().union(*(each.ruled_out for each in found))
        reasons = NO_ORIGINS.union(*(each.reasons for each in found))
        one_of = frozenset().union(*(each.one_of for each in found))
        return Unknown(ruled_out=ruled_out, one_of=one_of, reasons=reasons) if found else None

    return project.memo.get((module, "settled", label), compute, None)


def _deciding(module: Module, label: str, is_own: bool) -> Iterator[Evaluation]:
    """Of a function, only the calls that feed those statements' tests are followed."""
    having = module.containing(label)
    labels = {label, *(each.name for each in having if module.is_thin(each))}
    for block in dict.fromkeys(b for each in sorted(labels) for b in module.containing(each)):
        is_near = is_own and (f"{label} = False" in block.code or f"{label} = True" in block.code)
        if not (_asks_for_amd(module, block) or (is_near and is_decided(module, block, label))):
            continue
        nodes = walk(*block.tree.statements) if block.mended() else ()
        may_refuse = has_exit(block)
        rows = [block.tree.range(e)[1][0] for e in nodes if _may_narrow(e, labels, may_refuse)]
        if rows and block.name:
            names = block.slicer.behind(block.slicer.tested(label, rows))
            yield module.run(block, NO_STORES, focus=Focus(names, frozenset(), max(rows)))
        elif rows:
            yield module.evaluate(block)


def _may_narrow(node: ast.AST, labels: set[str], may_refuse: bool) -> bool:
    """It sets the option to a constant, or tests it and then refuses. Most code only reads it."""
    match node:
        case ast.Assign(targets=[named], value=ast.Constant()) | ast.Assert(named):
            return _names(named, labels)
        case ast.Assign(targets=[ast.Attribute(attr=name)], value=ast.Name()):
            return name in labels and may_refuse
        case ast.If(test, body, orelse):
            return _names(test, labels) and any(map(_ends, walk(*body, *orelse)))
    return False


def _names(root: ast.AST, labels: set[str]) -> bool:
    return any(last_name(each) in labels or text_in(each) in labels for each in walk(root))


def _ends(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and last_name(node.func) in MAY_STOP
    return is_call or isinstance(node, ast.Raise | ast.Assert)


def _asks_for_amd(module: Module, block: Block) -> bool:
    """Itself, or by a thin helper. To look further would cost a fifth of a whole check."""

    def compute() -> bool:
        module.depend_on(block)
        if mentions_amd(block.code):
            return True
        names = (name for name in block.words.names if module.may_bind(name))
        helpers = (each for name in names for each in module.binders(name) if each.name)
        return any(module.is_thin(each) and _asks_for_amd(module, each) for each in helpers)

    return module.project.memo.get((block, "asks for AMD"), compute, False)


def _may_settle(project: Project, path: Path) -> bool:
    def compute() -> bool:
        return mentions_amd(project.text(path))

    return project.memo.get((path, "knows AMD"), compute, False)
