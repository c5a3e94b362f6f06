"""Takes apart a comparison of something that the GPU reports."""

import ast

from packaging.version import Version

from rocm_lsp.rules.context import came_from
from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.values import Const, Site, Value
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.syntax.nodes import last_name

PROPERTIES = "torch.cuda.get_device_properties()"

Causes = list[tuple[Site, str]]


def sides_of(event: Comparison, *facts: str) -> tuple[Causes, Value, Value]:
    """Where the fact was read, the operand that holds it, and the other operand."""
    for own, other in ((event.left, event.right), (event.right, event.left)):
        if (causes := came_from(own, *facts)) and not came_from(other, *facts):
            return causes, own, other
    return [], event.left, event.right


def numbers_in(value: Value, worlds: Mask) -> list[float]:
    atoms = (atom for mask, leaf in value.leaves(worlds) for atom in leaf.atoms(mask))
    written = (atom.value for atom in atoms if isinstance(atom, Const))
    constants = (n for e in written for n in (e.release if isinstance(e, Version) else [e]))
    return [n for n in constants if isinstance(n, int | float) and not isinstance(n, bool)]


def where(result: Value, outcome: bool) -> Mask:
    """The worlds in which a comparison is known to come out so."""
    return union(mask for mask, atom in result.alternatives if atom == Const(outcome))


def is_table(event: Comparison) -> bool:
    """Whether it is a look-up in a dictionary."""
    is_get = isinstance(event.node, ast.Call) and last_name(event.node.func) == "get"
    return is_get or isinstance(event.node, ast.Subscript)
