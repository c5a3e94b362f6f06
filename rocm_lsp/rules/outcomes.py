"""Follows the outcome of a test, through names and callers, to the places where it decides."""

import ast
import builtins
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

from msgspec import Struct, field

from rocm_lsp.rules.arms import Arm, Branch, Ending, branch_on
from rocm_lsp.rules.context import Context, is_spelled_out
from rocm_lsp.rules.evidence import blocks_with, events_in, is_about_rocm
from rocm_lsp.rules.fixes.scopes import occurrences
from rocm_lsp.rules.surroundings import attribute_reads
from rocm_lsp.semantics.domain.events import Binding, Call, Comparison, Event, Test
from rocm_lsp.semantics.domain.guesses import asks_presence
from rocm_lsp.semantics.domain.values import UNKNOWN, Const, Function, Site
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project.usages import files_with, mentioning, quoting, references
from rocm_lsp.semantics.python.arguments import RECEIVER, positions
from rocm_lsp.semantics.python.objects import is_property
from rocm_lsp.semantics.python.tensors import METHODS
from rocm_lsp.syntax.blocks import Block, BlockKind

E = TypeVar("E", bound=Event)

MOST_ABOVE = 12
"""Callers, and theirs, that something must hold for. Past that it is taken not to."""
_MOST_READERS = 8


class Outcome(Struct):
    """With no branch and no escape, nothing that these worlds do depends on it."""

    worlds: Mask
    branches: list[Branch] = field(default_factory=list)
    escapes: bool = False
    """It is also stored, passed on or exported, and may decide more than can be seen."""
    is_offered: bool = False
    """It leaves as a name or a result that others are meant to test."""
    _is_lost: bool = False
    """The evaluator took these worlds no further, so later values lack this way's answer."""
    _seen: set[ast.AST] = field(default_factory=set)

    def follow(self, context: Context, node: ast.AST, truth: bool) -> None:
        """From an expression that the test makes true, or false, in these worlds."""
        if node in self._seen or self._is_moot(context, node, truth):
            return
        self._seen.add(node)
        arms = (each.true if truth else each.false for each in context.events_at(node, Test))
        self._is_lost |= any(not arm & self.worlds for arm in arms)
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
            case ast.Assign(targets=[ast.Attribute(attr=name)]) if context.block.owner:
                self._follow_attribute(context, name, truth)
            case ast.AnnAssign(target=ast.Attribute(attr=name)) if context.block.owner:
                self._follow_attribute(context, name, truth)
            case ast.Call(func=ast.Name("bool")):
                self.follow(context, up, truth)
            case ast.Return():
                self._follow_result(context, up, truth)
            case _ if branch := branch_on(context, node, truth):
                self._decide(branch)
            case _ if taken := _parameter_for(context, node):
                helper, name = taken
                found = occurrences(helper.block.tree, name)
                self._follow_reads([(helper, each.node) for each in found if not each.binds], truth)
            case _:
                self.escapes = True
                self.is_offered |= isinstance(up, ast.Assign | ast.AnnAssign)

    def _decide(self, branch: Branch) -> None:
        ours, theirs = _answer(branch.taken), _answer(branch.other)
        if ours is None and theirs is not None and _only_asks_further(branch.taken):
            self._follow_result(branch.context, branch.test, not theirs)
        elif ours is None:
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
        self._follow_reads(reads, truth)

    def _follow_attribute(self, context: Context, name: str, truth: bool) -> None:
        """To all that read one of that name, unless too many files have it to mean only this."""
        project = context.module.project
        paths = [each for each in files_with(context.module, name) if each.suffix == ".py"]
        is_common = len(paths) > _MOST_READERS
        others = (each for each in paths if each != context.module.path and not is_common)
        modules = [context.module, *map(project.imported, others)]
        users = (Context(m, b) for m in modules for b in m.containing(f".{name}") if b.mended())
        reads = [(user, node) for user in users for node in attribute_reads(user, name)]
        self._offer(is_common or not reads)
        self._follow_reads(reads, truth)

    def _follow_reads(self, reads: list[tuple[Context, ast.AST]], truth: bool) -> None:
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
            is_other = all(isinstance(a, Const) and bool(a.value) != truth for a in atoms)
            if not here or (is_other and not self._is_lost):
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


def _parameter_for(context: Context, node: ast.AST) -> tuple[Context, str] | None:
    """The function of the project that is passed the expression, and its name there."""
    for call in context.events_at(context.call_taking(node), Call):
        if (helper := call.target) and helper.block.definition and not call.in_helper:
            given = [each.given for each in call.arguments]
            for name, index in positions(helper, helper.block.definition, given).items():
                if index != RECEIVER and call.arguments[index].node is node:
                    helper.module.depend_on(helper.block)
                    return Context(helper.module, helper.block), name
    return None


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


def _only_asks_further(arm: Arm) -> bool:
    """Whether it goes on to test shapes and the like, as the rest of an `and` would."""
    statements = [each for each in arm.walk() if isinstance(each, ast.stmt)]
    if not all(isinstance(each, ast.If | ast.Assign | ast.Return) for each in statements):
        return False
    calls = (each for each in arm.events if isinstance(each, Call))
    if not all(map(_is_plain_query, calls)) or any(isinstance(e, Test) for e in arm.events):
        return False
    answers = [each.value for each in statements if isinstance(each, ast.Return)]
    return arm.ending is Ending.LEAVES and all(_is_yes_or_no(arm.context, e) for e in answers)


def _is_plain_query(call: Call) -> bool:
    is_method = call.callee.startswith(".") and METHODS.fullmatch(call.callee[1:])
    if call.target:
        return is_spelled_out(call) and not asks_presence(call.target.block.name)
    return bool(is_method or hasattr(builtins, call.callee))


def _is_yes_or_no(context: Context, node: ast.AST | None) -> bool:
    match node:
        case ast.Constant(bool()) | ast.Compare() | ast.UnaryOp(ast.Not()) | ast.BoolOp(ast.And()):
            return True
        case ast.Call(func=ast.Name("all" | "any" | "bool" | "isinstance")):
            return True
    helper = next((e.target for e in context.events_at(node, Call) if not e.in_helper), None)
    if not (helper and helper.block.definition):
        return False
    return _is_yes_or_no(context, getattr(helper.block.definition.body[-1], "value", None))
