"""Where a value goes in its block, which arms lead to a statement, and what else is asked."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import knows_rocm, uses
from rocm_lsp.rules.shared.programs import WSL_MARKS
from rocm_lsp.semantics.domain.events import Call, Command, Comparison, Import, Literal
from rocm_lsp.syntax.exits import ENDS
from rocm_lsp.syntax.nodes import dotted_name, walk
from rocm_lsp.text.patterns import regex

T = TypeVar("T")

COUNTS_ANY_GPU = ("torch.cuda.device_count", "torch.cuda.is_available")
_AMDS = regex(r"rocm|amdgpu|kfd|(?<![a-z])(?:amd(?!64)|hip(?:cc)?(?![a-z]))", re.IGNORECASE)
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
def nodes(context: Context) -> list[ast.AST]:
    return list(walk(*tree.statements)) if (tree := context.block.mended()) else []


@per_block
def _names(context: Context) -> dict[str, list[ast.AST]]:
    found = defaultdict[str, list[ast.AST]](list)
    for node in nodes(context):
        if isinstance(node, ast.Name | ast.Attribute):
            found[dotted_name(node)].append(node)
    return dict(found)


def assigned_to(context: Context, name: str) -> list[ast.expr]:
    """The expressions that the block's plain assignments give to the name."""
    targets = (each for each in _names(context).get(name, ()) if context.field(each) == "targets")
    statements = map(context.parent, targets)
    return [each.value for each in statements if isinstance(each, ast.Assign)]


def reads_of(context: Context, name: str) -> list[ast.AST]:
    found = _names(context).get(name, [])[:_MOST_STEPS]
    return [node for node in found if context.field(node) not in ("target", "targets")]


def attribute_reads(context: Context, name: str) -> list[ast.AST]:
    """Of any object."""
    found = (each for each in nodes(context) if isinstance(each, ast.Attribute))
    return [each for each in found if each.attr == name and isinstance(each.ctx, ast.Load)]


def carried_to(context: Context, *starts: ast.AST) -> tuple[list[ast.AST], list[str]]:
    """The expressions and statements that a value may become part of, and the names on the way."""
    reached, names, pending = list[ast.AST](), list[str](), list(starts)
    for start in pending:
        for node in (start, *context.block.tree.ancestors(start)):
            reached.append(node)
            for name in _bound_by(node):
                if name and name not in names and len(pending) < _MOST_STEPS:
                    names.append(name)
                    pending += reads_of(context, name)
            if isinstance(node, ast.stmt):
                break
    return reached, names


def _bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Assign):
        yield from map(dotted_name, node.targets)
    elif isinstance(
        node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr | ast.For | ast.comprehension
    ):
        yield dotted_name(node.target)
    elif isinstance(node, ast.withitem) and node.optional_vars:
        yield dotted_name(node.optional_vars)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in ("append", "extend", "insert", "add"):
            yield dotted_name(node.func.value)


def arms_to(context: Context, node: ast.AST) -> list[tuple[ast.AST, bool]]:
    """Outermost first: each suite that holds it, by its first statement, and with False each `if`
    that may leave before."""
    arms: list[tuple[ast.AST, bool]] = []
    for suite, statement in context.block.tree.suites(node):
        arms += ((each, False) for each in reversed(_exits_before(context).get(statement, ())))
        arms.append((suite.statements[0], True))
    return arms[::-1]


@per_block
def _exits_before(context: Context) -> dict[ast.AST, tuple[ast.If, ...]]:
    found: dict[ast.AST, tuple[ast.If, ...]] = {}
    statements = (each for each in nodes(context) if isinstance(each, ast.stmt))
    for suite in set(filter(None, map(context.block.tree.suite, statements))):
        exits: tuple[ast.If, ...] = ()
        for statement in suite.statements:
            found[statement] = exits
            if isinstance(statement, ast.If) and len(exits) < _MOST_STEPS:
                exits += (statement,) * any(map(_leaves, statement.body))
    return found


def _leaves(statement: ast.AST) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return dotted_name(statement.value.func) in ENDS
    return isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break)


@per_block
def named(context: Context) -> frozenset[str]:
    """The modules, functions, programs and paths that the block works with. Prose is left out."""
    found = {each.name for each in context.events(Import)}
    for event in context.happenings:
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
