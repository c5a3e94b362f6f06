"""Where a value goes in its block, which arms lead to a statement, and what else is asked."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import libcst as cst

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import knows_rocm, uses
from rocm_lsp.rules.shared.programs import WSL_MARKS
from rocm_lsp.semantics.domain.events import Call, Command, Comparison, Import, Literal
from rocm_lsp.syntax.exits import ENDS
from rocm_lsp.syntax.trees import dotted_name, walk

T = TypeVar("T")

COUNTS_ANY_GPU = ("torch.cuda.device_count", "torch.cuda.is_available")
_AMDS = re.compile(r"rocm|amdgpu|kfd|(?<![a-z])(?:amd(?!64)|hip(?:cc)?(?![a-z]))", re.IGNORECASE)
_MOST_STEPS = 200


def per_block(compute: Callable[[Context], T]) -> Callable[[Context], T]:
    """For an answer that each of a block's events would otherwise work out again."""
    answers: WeakKeyDictionary[Context, T] = WeakKeyDictionary()

    @wraps(compute)
    def answer(context: Context) -> T:
        if context not in answers:
            answers[context] = compute(context)
        return answers[context]

    return answer


@per_block
def nodes(context: Context) -> list[cst.CSTNode]:
    return [node for statement in context.block.tree.statements for node in walk(statement)]


@per_block
def _names(context: Context) -> dict[str, list[cst.CSTNode]]:
    found = defaultdict[str, list[cst.CSTNode]](list)
    for node in nodes(context):
        if isinstance(node, cst.Name | cst.Attribute):
            found[dotted_name(node)].append(node)
    return dict(found)


def assigned_to(context: Context, name: str) -> list[cst.BaseExpression]:
    """The expressions that the block's plain assignments give to the name."""
    targets = (context.parent(node) for node in _names(context).get(name, ()))
    statements = (context.parent(each) for each in targets if isinstance(each, cst.AssignTarget))
    return [each.value for each in statements if isinstance(each, cst.Assign)]


def reads_of(context: Context, name: str) -> list[cst.CSTNode]:
    found = _names(context).get(name, [])[:_MOST_STEPS]
    return [node for node in found if not _is_bound(context.parent(node), node)]


def _is_bound(parent: cst.CSTNode | None, node: cst.CSTNode) -> bool:
    return any(getattr(parent, field, None) is node for field in ("target", "keyword", "attr"))


def carried_to(context: Context, *starts: cst.CSTNode) -> tuple[list[cst.CSTNode], list[str]]:
    """The expressions and statements that a value may become part of, and the names on the way."""
    reached, names, pending = list[cst.CSTNode](), list[str](), list(starts)
    for start in pending:
        for node in (start, *context.block.tree.ancestors(start)):
            reached.append(node)
            for name in _bound_by(node):
                if name and name not in names and len(pending) < _MOST_STEPS:
                    names.append(name)
                    pending += reads_of(context, name)
            if isinstance(node, cst.BaseSmallStatement | cst.BaseStatement):
                break
    return reached, names


def _bound_by(node: cst.CSTNode) -> Iterator[str]:
    if isinstance(node, cst.Assign):
        yield from (dotted_name(each.target) for each in node.targets)
    elif isinstance(node, cst.AnnAssign | cst.AugAssign | cst.NamedExpr | cst.For | cst.CompFor):
        yield dotted_name(node.target)
    elif isinstance(node, cst.WithItem) and node.asname:
        yield dotted_name(node.asname.name)
    elif isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
        if node.func.attr.value in ("append", "extend", "insert", "add"):
            yield dotted_name(node.func.value)


def arms_to(context: Context, node: cst.CSTNode) -> list[tuple[cst.CSTNode, bool]]:
    """Outermost first: each suite that holds it, and with False each `if` that may leave before."""
    arms: list[tuple[cst.CSTNode, bool]] = []
    for up in context.block.tree.ancestors(node):
        if isinstance(up, cst.BaseSuite):
            arms += ((each, False) for each in reversed(_exits_before(context).get(node, ())))
            arms.append((up, True))
        node = up
    return arms[::-1]


@per_block
def _exits_before(context: Context) -> dict[cst.CSTNode, tuple[cst.If, ...]]:
    found: dict[cst.CSTNode, tuple[cst.If, ...]] = {}
    for suite in nodes(context):
        exits: tuple[cst.If, ...] = ()
        for statement in suite.body if isinstance(suite, cst.IndentedBlock) else ():
            found[statement] = exits
            if isinstance(statement, cst.If) and len(exits) < _MOST_STEPS:
                exits += (statement,) * any(map(_leaves, statement.body.body))
    return found


def _leaves(statement: cst.CSTNode) -> bool:
    if isinstance(statement, cst.SimpleStatementLine):
        return any(map(_leaves, statement.body))
    if isinstance(statement, cst.Expr) and isinstance(statement.value, cst.Call):
        return dotted_name(statement.value.func) in ENDS
    return isinstance(statement, cst.Return | cst.Raise | cst.Continue | cst.Break)


@per_block
def named(context: Context) -> frozenset[str]:
    """The modules, functions, programs and paths that the block works with. Prose is left out."""
    found = {each.name for each in context.events(Import)}
    for event in context.evaluation.events:
        if isinstance(event, Command):
            found.update(event.words)
        elif isinstance(event, Call | Comparison | Literal):
            texts = (text for value in event.operands() for _, text, _ in value.all_strings())
            found.update(text for text in texts if " " not in text)
    return frozenset(found | {call.callee for call in context.events(Call)})


@per_block
def asks_for_amd(context: Context) -> bool:
    """Whether the block, or a function that it calls, has a way of its own for AMD."""
    if any(map(_AMDS.search, named(context))) or knows_rocm(context):
        return True
    functions = {call.target: None for call in context.events(Call) if call.target}
    helpers = (Context(each.module, each.block) for each in functions)
    return any(knows_rocm(helper) or uses(helper, *COUNTS_ANY_GPU) for helper in helpers)


@per_block
def serves_wsl(context: Context) -> bool:
    """Whether the block tests for WSL, or asks in a way that works there."""
    marks = (*WSL_MARKS, "rocminfo", "torch.cuda.")
    is_named = any(mark in each.lower() for each in named(context) for mark in marks)
    return is_named or uses(context, "torch.version.hip", "torch.version.cuda")
