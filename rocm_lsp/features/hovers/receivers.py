"""Asks jedi for the class of a method's receiver, when a hover depends on it."""

import ast
from functools import cache

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.semantics.domain.facts import api


def is_foreign(analysis: Analysis, offset: int) -> bool:
    """Whether the attribute here is known to be defined outside torch."""
    found = analysis.project.infer(analysis.path, offset)
    return bool(found) and not any(each.qualified_name.startswith("torch.") for each in found)


def method_entry(analysis: Analysis, node: ast.Attribute, offset: int) -> Entry | None:
    """The entry for a method of a stream, an event or the like whose origin we did not see."""
    if node.attr not in _catalogued_methods():
        return None
    for definition in analysis.project.infer(analysis.path, offset):
        *modules, owner, name = ["", *definition.qualified_name.split(".")]
        if modules[1:3] == ["torch", "cuda"] and (entry := api(f"torch.cuda.{owner}().{name}")):
            return entry
    return None


@cache
def _catalogued_methods() -> frozenset[str]:
    names = (name for name in catalogue().names(Kind.API) if name.startswith("torch.cuda."))
    return frozenset(name.rpartition("().")[2] for name in names if "()." in name)
