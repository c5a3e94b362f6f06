"""The code that runs on each side of a test. Reach cannot tell it: NVIDIA mostly takes both."""

import ast
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

from msgspec import Struct

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import events_in, values_of
from rocm_lsp.rules.fixes.scopes import occurrences
from rocm_lsp.semantics.domain.events import Binding, Call, Event
from rocm_lsp.semantics.domain.values import Value
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.syntax.exits import ENDS, MAY_STOP, REQUIREMENTS, SKIPS, SKIPS_IF
from rocm_lsp.syntax.nodes import dotted_name, first_argument, is_simple, last_name, walk

_MOST_HELPERS = 3


class Ending(Enum):
    GOES_ON = auto()
    LEAVES = auto()
    """By `return`, `break` or `continue`."""
    REFUSES = auto()
    SKIPS = auto()
    """It skips a test."""


class Arm(Struct, dict=True):
    context: Context
    nodes: Sequence[ast.AST]
    ending: Ending = Ending.GOES_ON
    is_rest: bool = False
    """It has no code of its own, only what follows the statement."""

    @property
    def stops(self) -> bool:
        return self.ending in (Ending.REFUSES, Ending.SKIPS)

    @cached_property
    def events(self) -> list[Event]:
        return list(events_in(self.context, *self.nodes))

    def walk(self) -> Iterator[ast.AST]:
        return walk(*self.nodes)


class Branch(NamedTuple):
    """A test, seen from the worlds that take one of its arms."""

    context: Context
    test: ast.AST
    truth: bool
    taken: Arm
    other: Arm

    @property
    def events(self) -> list[Event]:
        """Those of both arms, or the ones that are given what a conditional expression chose."""
        events = [*self.taken.events, *self.other.events]
        node = self.context.parent(self.test)
        if isinstance(node, ast.IfExp):
            above = self.context.block.tree.ancestors(node)
            holder = next((up for up in above if isinstance(up, ast.Call) or is_simple(up)), None)
            around = events_in(self.context, holder) if holder else ()
            events += (each for each in around if isinstance(each, Binding | Call))
        return events

    def values(self, worlds: Mask) -> Iterator[Value]:
        """What these worlds assign, return or pass on here."""
        for event in self.events:
            if here := event.reach & worlds:
                yield from (value.within(here) for value in values_of(event))


def branch_on(context: Context, test: ast.AST, truth: bool) -> Branch | None:
    """Where an expression with this outcome leads, if it is a condition."""
    owner = context.parent(test)
    if isinstance(owner, ast.If | ast.Assert) and owner.test is test:
        true, false = _of_statement(context, owner)
    elif isinstance(owner, ast.IfExp) and owner.test is test:
        true, false = Arm(context, [owner.body]), Arm(context, [owner.orelse])
    elif isinstance(owner, ast.BoolOp) and owner.values[-1] is not test:
        later = list(dropwhile(lambda each: each is not test, owner.values))[1:]
        rest, nothing = Arm(context, later), Arm(context, [])
        true, false = (rest, nothing) if isinstance(owner.op, ast.And) else (nothing, rest)
    elif arms := _of_argument(context, test):
        true, false = arms
    else:
        return None
    return Branch(context, test, truth, *((true, false) if truth else (false, true)))


def _of_statement(context: Context, owner: ast.If | ast.Assert) -> tuple[Arm, Arm]:
    if isinstance(owner, ast.Assert):
        true = Arm(context, [])
        false = Arm(context, [owner.msg] if owner.msg else [], Ending.REFUSES)
    else:
        true, false = (_arm(context, body) for body in (owner.body, owner.orelse))
    # What follows an arm that does not go on belongs to the other.
    if true.ending is Ending.GOES_ON and false.ending is not Ending.GOES_ON:
        return _continued(true, owner), false
    if false.ending is Ending.GOES_ON and true.ending is not Ending.GOES_ON:
        return true, _continued(false, owner)
    return true, false


def _of_argument(context: Context, argument: ast.AST) -> tuple[Arm, Arm] | None:
    call = context.call_taking(argument)
    if call is None or first_argument(call) is not argument:
        return None
    if any(each.callee in REQUIREMENTS for each in _calls(context, call)):
        return Arm(context, []), Arm(context, [], Ending.REFUSES)
    skips_if = SKIPS_IF.get(last_name(call.func))
    if skips_if is None:
        return None
    test = context.parent(call) if context.field(call) == "decorator_list" else None
    runs = Arm(context, test.body if isinstance(test, ast.FunctionDef) else [])
    skipped = Arm(context, [], Ending.SKIPS)
    return (skipped, runs) if skips_if else (runs, skipped)


def _continued(arm: Arm, owner: ast.stmt) -> Arm:
    whole = _arm(arm.context, [*arm.nodes, *_following(arm.context, owner)])
    whole.is_rest = not arm.nodes
    return whole


def _following(context: Context, statement: ast.stmt) -> list[ast.stmt]:
    for suite, own in context.block.tree.suites(statement):
        return suite.statements[suite.statements.index(own) + 1 :]
    return []


def _arm(context: Context, statements: Sequence[ast.AST]) -> Arm:
    arm = Arm(context, [])
    for statement in statements:
        if arm.ending is Ending.GOES_ON and not is_idle(context, statement):
            arm.nodes = [*arm.nodes, statement]
            arm.ending = _ending(context, statement)
    if arm.stops and any(isinstance(node, ast.Return) for node in walk(*arm.nodes[:-1])):
        arm.ending = Ending.LEAVES
    return arm


def is_idle(context: Context, statement: ast.AST) -> bool:
    """Whether it only gives a plain value to a local name that nothing reads."""
    match statement:
        case ast.Assign([ast.Name(name)], value):
            found = occurrences(context.block.tree, name)
            is_unread = all(each.binds and each.scope for each in found)
            return is_unread and not any(isinstance(node, ast.Call) for node in walk(value))
    return False


def _ending(context: Context, last: ast.AST, depth: int = 0) -> Ending:
    match last:
        case ast.Expr(value=ast.Call() as call):
            return _of_call(context, call, depth) or Ending.GOES_ON
        case ast.Return(value=ast.Call() as call):
            return _of_call(context, call, depth) or Ending.LEAVES
        case ast.Return() | ast.Break() | ast.Continue():
            return Ending.LEAVES
        case ast.Raise(exc=ast.Call(func=raised)) if dotted_name(raised).endswith("SkipTest"):
            return Ending.SKIPS
        case ast.Raise():
            return Ending.REFUSES
    return Ending.GOES_ON


def _of_call(context: Context, call: ast.Call, depth: int) -> Ending | None:
    """How it stops the caller, if it always does."""
    events = _calls(context, call)
    callees = {each.callee for each in events}
    if callees.intersection(SKIPS) or dotted_name(call.func).endswith(".skipTest"):
        return Ending.SKIPS
    if callees.intersection(ENDS):
        return Ending.REFUSES
    helper = next((each.target for each in events if not each.in_helper), None)
    if not (helper and helper.block.definition) or depth == _MOST_HELPERS:
        return None
    helper.module.depend_on(helper.block)
    *first, last = helper.block.definition.body
    # A method that only raises is there to be overridden.
    if helper.block.owner or any(isinstance(node, ast.Return) for node in walk(*first)):
        return None
    if not (isinstance(last, ast.Raise) or MAY_STOP & helper.block.words.attributes):
        return None
    ending = _ending(Context(helper.module, helper.block), last, depth + 1)
    return ending if ending in (Ending.REFUSES, Ending.SKIPS) else None


def _calls(context: Context, node: ast.Call) -> list[Call]:
    return context.events_at(node, Call)
