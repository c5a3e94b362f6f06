"""Follows the outcome of a test, through names and callers, to the places where it decides."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TypeVar

from rocm_lsp.rules.arms import Arm, Branch, branch_on
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import blocks_with, events_in, is_about_rocm
from rocm_lsp.rules.fixes.scopes import occurrences
from rocm_lsp.semantics.domain.events import Binding, Call, Comparison, Event, Test
from rocm_lsp.semantics.domain.values import UNKNOWN, Const, Function, Site
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project.usages import mentioning, quoting, references
from rocm_lsp.semantics.python.objects import is_property
from rocm_lsp.syntax.blocks import Block, BlockKind

E = TypeVar("E", bound=Event)

MOST_ABOVE = 12
"""Callers, and theirs, that something must hold for. Past that it is taken not to."""


@dataclass
class Outcome:
    """With no branch and no escape, nothing that these worlds do depends on it."""

    worlds: Mask
    branches: list[Branch] = field(default_factory=list)
    escapes: bool = False
    """It is also stored, passed on or exported, and may decide more than can be seen."""
    is_offered: bool = False
    """It leaves as a name or a result that others are meant to test."""
    _seen: set[ast.AST] = field(default_factory=set)

    def follow(self, context: Context, node: ast.AST, truth: bool) -> None:
        """From an expression that the test makes true, or false, in these worlds."""
        if node in self._seen or self._is_moot(context, node, truth):
            return
        self._seen.add(node)
        match up := context.parent(node):
            case ast.UnaryOp(op=ast.Not()):
                self.follow(context, up, not truth)
            case ast.BoolOp():
                self.follow(context, up, truth)
            case ast.IfExp(test=test, orelse=ast.Constant(False)) if test is node:
                self.follow(context, up, truth)  # It is an `and`.
            case ast.Assign(targets=[ast.Name(name)]):
                self._follow_name(context, name, truth)
            case ast.AnnAssign(target=ast.Name(name)):
                self._follow_name(context, name, truth)
            case ast.Return():
                self._follow_result(context, up, truth)
            case _ if branch := branch_on(context, node, truth):
                self._decide(branch)
            case _:
                self.escapes = True
                self.is_offered |= isinstance(up, ast.Assign | ast.AnnAssign)

    def _decide(self, branch: Branch) -> None:
        ours, theirs = _answer(branch.taken), _answer(branch.other)
        if ours is None:
            self.branches.append(branch)
        elif theirs is not ours:
            self._follow_result(branch.context, branch.test, ours)

    def _follow_name(self, context: Context, name: str, truth: bool) -> None:
        is_local = all(each.scope for each in occurrences(context.block.tree, name))
        users = [context] if is_local else list(blocks_with(context, name))
        reads = [
            (user, each.node)
            for user in users
            for each in occurrences(user.block.tree, name)
            if not each.binds and (is_local or not each.scope)
        ]
        # Other files may import a global, and a class's member is read as an attribute.
        self._offer(not is_local and (not reads or not name.startswith("_")))
        for user, node in reads:
            reach, _ = user.evaluation.values.get(node, (0, None))
            if reach & self.worlds or not reach:
                self.follow(user, node, truth)

    def _follow_result(self, context: Context, node: ast.AST, truth: bool) -> None:
        block = context.block
        if context.enclosing(node, ast.FunctionDef) is not block.tree.statements[0]:
            self._offer(True)
            return
        uses = list(callers(context))
        is_hidden = block.name.startswith("_") and not block.owner
        # A name in a registry, or one that is only imported, may be a use as well.
        named = chain(mentioning(context.module, block), quoting(context.module, block))
        self._offer(not uses and (not is_hidden or any(named)))
        for user, event, call in uses:
            if user.targets(event) & self.worlds:
                is_read = call or is_property(Function(context.module, block))
                if is_read:
                    self.follow(user, call.node if call else event.node, truth)
                self._offer(not is_read)

    def _offer(self, is_so: bool) -> None:
        self.escapes |= is_so
        self.is_offered |= is_so

    def _is_moot(self, context: Context, node: ast.AST, truth: bool) -> bool:
        """Whether the worlds never get here, or the rest of the condition answers for them."""
        up = context.parent(node)
        events: list[Test | Binding] = [*context.events_at(node, Test)]
        if isinstance(up, ast.Assign | ast.AnnAssign | ast.Return):
            events += (each for each in events_in(context, up) if isinstance(each, Binding))
        for event in events:
            atoms = event.value.atoms(here := context.targets(event) & self.worlds)
            if not here or all(isinstance(a, Const) and bool(a.value) != truth for a in atoms):
                return True
        return isinstance(node, ast.BoolOp) and _has_arm_for_amd(context, node)


def outcome_of(context: Context, event: Comparison, truth: bool, worlds: Mask) -> Outcome:
    """What follows in the worlds where the comparison gives `truth`."""
    outcome = Outcome(worlds)
    if worlds and (inner := event.inner):
        outcome.follow(Context(inner.module, inner.block), inner.node, truth)
    elif worlds:
        outcome.follow(context, event.node, truth)
    return outcome


def here_or_in_callers(context: Context, holds: Callable[[Context], bool]) -> bool:
    """Whether it holds for the block, or else on every way that leads to it."""
    seen = set[Block]()

    def visit(user: Context) -> bool:
        if user.block in seen or holds(user):
            return True
        if user.block.kind is not BlockKind.FUNCTION or len(seen) == MOST_ABOVE:
            return False
        seen.add(user.block)
        above = (Context(m, b) for m, b, _ in references(user.module, user.block))
        first = next(above, None)
        return first is not None and visit(first) and all(map(visit, above))

    return visit(context)


def callers(context: Context) -> Iterator[tuple[Context, Event, Call | None]]:
    """The uses of the block's function, each with its call if it is one."""
    for module, block, event in references(context.module, context.block):
        user = context if block is context.block else Context(module, block, from_roots=True)
        up = user.parent(event.node)
        node = up if isinstance(up, ast.Call) and up.func is event.node else event.node
        calls = (each for each in user.events_at(node, Call) if not each.in_helper)
        yield user, event, next(calls, None)


def where_written(context: Context, event: E) -> tuple[Context, E]:
    """What becomes of the event of a thin helper is decided at its call, if it has only one."""
    if not context.module.is_thin(context.block) or event.in_helper:
        return context, event
    match list(islice(callers(context), 2)):
        case [(user, _, Call() as call)] if user is not context:
            site = Site.of(context.module, context.block, event.node)
            for each in user.events_at(call.node, type(event)):
                if each.inner == site:
                    return user, each
    return context, event


def _has_arm_for_amd(context: Context, condition: ast.BoolOp) -> bool:
    """As in `is_hopper() or is_mi300()`, whose author has listed the AMD GPUs."""
    if not isinstance(condition.op, ast.Or):
        return False
    _, last = context.evaluation.values.get(condition.values[-1], (0, UNKNOWN))
    return any(map(is_about_rocm, [*events_in(context, condition), Binding(condition, "", last)]))


def _answer(arm: Arm) -> bool | None:
    """The yes or no that the arm returns, if that is all it does."""
    match arm.nodes:
        case [ast.Return(value=ast.Constant(bool(answer)))]:
            return answer
    return None
