"""A choice among vendors by a name that is not known, such as a compiler's target.

`kind == "cuda"` is mostly true on ROCm too. It is not where another arm asks for `"hip"`, nor
in a Triton kernel, which knows no devices.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_

from rocm_lsp.semantics.domain import guesses
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import KERNEL_SWITCH, UNKNOWN, Value
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.syntax.nodes import last_name, text_in, walk
from rocm_lsp.syntax.trees import Tree

_NEGATIONS = (ast.NotEq, ast.NotIn, ast.IsNot)


def compared(frame: Frame, node: ast.Compare, left: Value, result: Value) -> Value:
    case, test = node.comparators[0], node.ops[0]
    if KERNEL_SWITCH in left.atoms() and _vendors(case) is Vendor.NVIDIA:
        return guesses.assume(frame, case, "cuda", isinstance(test, _NEGATIONS))
    return matched(frame, node.left, case, result, test)


def matched(
    frame: Frame, subject: ast.expr, case: ast.AST, result: Value, test: ast.cmpop | None = None
) -> Value:
    if result.origins or result.only() != UNKNOWN.only() or _vendors(case) is not Vendor.NVIDIA:
        return result
    # A device's type is "cuda" whatever the code expects.
    if last_name(subject) == "type" or ast.dump(subject) not in _asked_for_amd(frame.block.tree):
        return result
    return guesses.assume(frame, case, "cuda", isinstance(test, _NEGATIONS))


def _vendors(case: ast.AST) -> Vendor:
    match case:
        case ast.MatchValue(value):
            return _vendors(value)
        case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
            return _of_all(parts)
        case ast.MatchOr(patterns):
            return _of_all(patterns)
    name = text_in(case) or last_name(case)
    return vendor_of(name) if name.isidentifier() else Vendor.NONE


def _of_all(parts: Sequence[ast.AST]) -> Vendor:
    return reduce(or_, map(_vendors, parts), Vendor.NONE)


@lru_cache(8)
def _asked_for_amd(tree: Tree) -> frozenset[str]:
    return frozenset(ast.dump(name) for name, case in _cases(tree) if Vendor.AMD in _vendors(case))


def _cases(tree: Tree) -> Iterator[tuple[ast.expr, ast.AST]]:
    for node in walk(*tree.statements):
        match node:
            case ast.Compare(subject, _, [case]):
                yield subject, case
            case ast.Match(subject, cases):
                yield from ((subject, each.pattern) for each in cases)
