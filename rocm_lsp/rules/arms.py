"""The code that runs on each side of a test. Reach cannot tell it: NVIDIA mostly takes both."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import libcst as cst

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import events_in, values_of
from rocm_lsp.rules.fixes.scopes import occurrences
from rocm_lsp.semantics.domain.events import Binding, Call, Event
from rocm_lsp.semantics.domain.values import Value
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.syntax.exits import ENDS, REQUIREMENTS, SKIPS
from rocm_lsp.syntax.trees import dotted_name, walk

_HOLDERS = (cst.Call, cst.BaseSmallStatement)
_SKIPS_IF = {"skipif": True, "skipIf": True, "skipUnless": False}


class Ending(Enum):
    GOES_ON = auto()
    LEAVES = auto()
    """By `return`, `break` or `continue`."""
    REFUSES = auto()
    SKIPS = auto()
    """It skips a test."""


@dataclass
class Arm:
    context: Context
    nodes: list[cst.CSTNode]
    ending: Ending = Ending.GOES_ON
    is_rest: bool = False
    """It has no code of its own, only what follows the statement."""

    @property
    def stops(self) -> bool:
        return self.ending in (Ending.REFUSES, Ending.SKIPS)

    @cached_property
    def events(self) -> list[Event]:
        return list(events_in(self.context, *self.nodes))

    def walk(self) -> Iterator[cst.CSTNode]:
        return (node for root in self.nodes for node in walk(root))


class Branch(NamedTuple):
    """A test, seen from the worlds that take one of its arms."""

    context: Context
    test: cst.CSTNode
    truth: bool
    taken: Arm
    other: Arm

    @property
    def events(self) -> list[Event]:
        """Those of both arms, or the ones that are given what a conditional expression chose."""
        events = [*self.taken.events, *self.other.events]
        node = self.context.parent(self.test)
        if isinstance(node, cst.IfExp):
            above = self.context.block.tree.ancestors(node)
            holder = next((up for up in above if isinstance(up, _HOLDERS)), None)
            around = events_in(self.context, holder) if holder else ()
            events += (each for each in around if isinstance(each, Binding | Call))
        return events

    def values(self, worlds: Mask) -> Iterator[Value]:
        """What these worlds assign, return or pass on here."""
        for event in self.events:
            if here := event.reach & worlds:
                yield from (value.within(here) for value in values_of(event))


def branch_on(context: Context, test: cst.CSTNode, truth: bool) -> Branch | None:
    """Where an expression with this outcome leads, if it is a condition."""
    owner = context.parent(test)
    if isinstance(owner, cst.If | cst.Assert) and owner.test is test:
        true, false = _of_statement(context, owner)
    elif isinstance(owner, cst.IfExp) and owner.test is test:
        true, false = Arm(context, [owner.body]), Arm(context, [owner.orelse])
    elif isinstance(owner, cst.BooleanOperation) and owner.left is test:
        rest, nothing = Arm(context, [owner.right]), Arm(context, [])
        true, false = (rest, nothing) if isinstance(owner.operator, cst.And) else (nothing, rest)
    elif isinstance(owner, cst.Arg) and (arms := _of_argument(context, owner)):
        true, false = arms
    else:
        return None
    return Branch(context, test, truth, *((true, false) if truth else (false, true)))


def _of_statement(context: Context, owner: cst.If | cst.Assert) -> tuple[Arm, Arm]:
    if isinstance(owner, cst.Assert):
        true = Arm(context, [])
        false = Arm(context, [owner.msg] if owner.msg else [], Ending.REFUSES)
    else:
        orelse = owner.orelse.body.body if isinstance(owner.orelse, cst.Else) else [owner.orelse]
        true, false = (_arm(context, [*filter(None, body)]) for body in (owner.body.body, orelse))
    # What follows an arm that does not go on belongs to the other.
    if true.ending is Ending.GOES_ON and false.ending is not Ending.GOES_ON:
        return _continued(true, owner), false
    if false.ending is Ending.GOES_ON and true.ending is not Ending.GOES_ON:
        return true, _continued(false, owner)
    return true, false


def _of_argument(context: Context, argument: cst.Arg) -> tuple[Arm, Arm] | None:
    call = context.parent(argument)
    if not isinstance(call, cst.Call) or call.args[0] is not argument:
        return None
    if any(each.callee in REQUIREMENTS for each in _calls(context, call)):
        return Arm(context, []), Arm(context, [], Ending.REFUSES)
    skips_if = _SKIPS_IF.get(dotted_name(call.func).rpartition(".")[2])
    if skips_if is None:
        return None
    decorator = context.parent(call)
    test = context.parent(decorator) if isinstance(decorator, cst.Decorator) else None
    runs = Arm(context, [test.body] if isinstance(test, cst.FunctionDef) else [])
    skipped = Arm(context, [], Ending.SKIPS)
    return (skipped, runs) if skips_if else (runs, skipped)


def _continued(arm: Arm, owner: cst.CSTNode) -> Arm:
    whole = _arm(arm.context, [*arm.nodes, *_following(arm.context, owner)])
    whole.is_rest = not arm.nodes
    return whole


def _following(context: Context, statement: cst.CSTNode) -> list[cst.CSTNode]:
    up = context.parent(statement)
    if isinstance(up, cst.If | cst.SimpleStatementLine):  # An `elif`, or the line of an `assert`.
        return _following(context, up)
    siblings: list[cst.CSTNode] = [*up.body] if isinstance(up, cst.IndentedBlock) else [statement]
    return siblings[siblings.index(statement) + 1 :]


def _arm(context: Context, statements: list[cst.CSTNode]) -> Arm:
    arm = Arm(context, [])
    for statement in statements:
        if arm.ending is Ending.GOES_ON and not _is_idle(context, statement):
            arm.nodes.append(statement)
            arm.ending = _ending(context, statement)
    if arm.stops and any(isinstance(node, cst.Return) for node in arm.walk()):
        arm.ending = Ending.LEAVES
    return arm


def _is_idle(context: Context, statement: cst.CSTNode) -> bool:
    """Whether it only gives a plain value to a local name that nothing reads."""
    match statement:
        case cst.SimpleStatementLine(body=[cst.Assign([cst.AssignTarget(cst.Name(name))], value)]):
            found = occurrences(context.block.tree, name)
            is_unread = all(each.binds and each.scope for each in found)
            return is_unread and not any(isinstance(node, cst.Call) for node in walk(value))
    return False


def _ending(context: Context, last: cst.CSTNode) -> Ending:
    match last:
        case cst.SimpleStatementLine():
            return _ending(context, last.body[-1])
        case cst.Return() | cst.Break() | cst.Continue():
            return Ending.LEAVES
        case cst.Raise(exc=cst.Call(func=raised)) if dotted_name(raised).endswith("SkipTest"):
            return Ending.SKIPS
        case cst.Raise():
            return Ending.REFUSES
        case cst.Expr(value=cst.Call() as call):
            callees = {each.callee for each in _calls(context, call)}
            if callees.intersection(SKIPS) or dotted_name(call.func).endswith(".skipTest"):
                return Ending.SKIPS
            if callees.intersection(ENDS):
                return Ending.REFUSES
    return Ending.GOES_ON


def _calls(context: Context, node: cst.Call) -> list[Call]:
    return context.events_at(node, Call)
