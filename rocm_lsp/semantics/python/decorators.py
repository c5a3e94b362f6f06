"""What a definition's decorators do: who gets in, with what, and what becomes of a failure."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from rocm_lsp.semantics.domain import guesses
from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import THOROUGH, Frame
from rocm_lsp.semantics.domain.queries import ANY, Need, Query
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Axis,
    Closure,
    Function,
    Given,
    Imported,
    Instance,
    Ref,
    Value,
    axes,
    just,
)
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, EVERYWHERE, Mask, union
from rocm_lsp.semantics.python import (
    calls,
    conditions,
    containers,
    control,
    expressions,
    invocation,
)
from rocm_lsp.syntax.exits import ALWAYS_SKIPS, SKIPS_IF
from rocm_lsp.syntax.nodes import Definition, dotted_name, first_argument

_STAND_IN = ast.Lambda(ast.arguments([], [], None, [], [], None, []), ast.Constant(...))
_TRANSPARENT = ("property", "staticmethod", "classmethod", "wraps")


class Admission(NamedTuple):
    caught: frozenset[str] = frozenset()
    """The exceptions that a wrapper takes."""
    arguments: tuple[Given, ...] = ()
    """What a wrapper calls the function with."""


def admit(frame: Frame, node: ast.FunctionDef | ast.ClassDef) -> Admission:
    """Narrow the frame to the worlds that get past the decorators."""
    allowed, admission = EVERYWHERE, Admission()
    for decorator in node.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else None
        name = dotted_name(call.func if call else decorator)
        skips_if = SKIPS_IF.get(name.rpartition(".")[2])
        if call and skips_if is not None and (condition := first_argument(call)):
            decision = conditions.decide(frame, condition)
            if name.endswith("skipif") and decision.value.origins:
                # pytest evaluates a string as code.
                texts = union(mask for mask, _, atom in decision.value.strings() if atom.sample)
                frame.fail(condition, "SyntaxError", texts, values=[decision.value])
            allowed &= decision.false if skips_if else decision.true
            continue
        first_event = len(frame.evaluation.events)
        if frame.evaluation.depth == THOROUGH and not frame.is_helper:
            frame.chosen = decorator
        value, swallowed = control.evaluate_manager(frame, decorator)
        admission = admission._replace(caught=admission.caught | swallowed)
        made = (e for e in frame.evaluation.events[first_event:] if isinstance(e, Call))
        own = next((each for each in made if each.node is call), None)
        if own and own.callee == "pytest.mark.parametrize":
            admission = admission._replace(arguments=(*admission.arguments, *_cases(own)))
        elif (Ref(own.callee) if own else value.only()) in [*map(Ref, ALWAYS_SKIPS)]:
            allowed &= ANY_BRANCH
        elif is_vendors_mark(value) or guesses.is_requirement(name):
            allowed &= ~frame.worlds.amd
        elif not frame.is_helper:
            allowed &= _past_predicates(frame, own.arguments if own else [])
            if isinstance(node, ast.FunctionDef):
                past, wrapped = _through_wrapper(frame, decorator, value)
                allowed &= past
                admission = Admission(
                    admission.caught | wrapped.caught, wrapped.arguments or admission.arguments
                )
    frame.reach &= allowed
    return admission


def _cases(mark: Call) -> Iterator[Given]:
    """Only where the vendor decides which there are."""
    if len(mark.arguments) < 2:
        return
    labels, cases = (each.value for each in mark.arguments[:2])
    names = " ".join(text for _, text, _ in labels.all_strings()).replace(",", " ").split()
    case = containers.any_element(cases)
    if axes(case.guards) & Axis.VENDOR:
        for index, name in enumerate(names):
            yield Given(containers.part(case, index).derived(case) if names[1:] else case, name)


def is_vendors_mark(decorator: Value) -> bool:
    """Whether it depends on the vendor in a way that cannot be followed, as a skip mark does."""
    is_followed = all(isinstance(atom, Closure | Function) for atom in decorator.atoms())
    return not is_followed and bool((decorator.doubt | axes(decorator.guards)) & Axis.VENDOR)


def _past_predicates(frame: Frame, arguments: list[Argument]) -> Mask:
    """What is registered with a test of its availability is not used where that says no."""
    allowed = EVERYWHERE
    for argument in arguments:
        if isinstance(atom := argument.value.only(), Function | Closure):
            here = frame.reach
            answer = invocation.follow(frame, argument.node, atom, [], "")
            frame.reach = here
            allowed &= ~conditions.refused(frame.worlds, answer)
    return allowed


def _through_wrapper(frame: Frame, node: ast.AST, decorator: Value) -> tuple[Mask, Admission]:
    """Decorate a stand-in, call the result, and see who gets to the stand-in."""
    if not any(_makes_difference(frame, atom, may_register=True) for atom in decorator.atoms()):
        return EVERYWHERE, Admission()
    here, inner = frame.reach, Closure(_STAND_IN, frame, frame.reach)
    result = calls.invoke(frame, Call(node, ".", [Argument(node, just(inner))]), decorator, False)
    inner.uses.clear()
    frame.reach = here
    if result.doubt & Axis.VENDOR and not result.may_be(Closure, Function):
        return ~frame.worlds.amd, Admission()  # It hands the function to a skip mark.
    if frame.evaluation.launch and frame.evaluation.focus:
        return EVERYWHERE, Admission()  # The module is loading, and nothing calls the wrapper yet.
    for mask, atom in result.alternatives:
        if isinstance(atom, Closure) and atom is not inner:
            frame.reach = here & mask
            invocation.follow(frame, node, atom, [Argument(node, UNKNOWN, starred=True)], "")
    frame.reach = here
    called = union(reach for reach, _ in inner.calls)
    if called & frame.worlds.real:
        caught = frozenset.intersection(*(names for _, names in inner.uses)) if inner.uses else ()
        arguments = inner.calls[0][1] if len(inner.calls) == 1 else []
        return called | ANY_BRANCH, Admission(frozenset(caught), tuple(arguments))
    returned = union(mask for mask, atom in result.alternatives if atom is inner)
    if not returned or not all(isinstance(atom, Closure | Function) for atom in result.atoms()):
        return EVERYWHERE, Admission()  # It was handed to something out of sight.
    # A function that only its registration can lead to is used where it is put away.
    if inner.stored is not None:
        frame.evaluation.registered = inner.stored
    return returned | ANY_BRANCH, Admission()


def applied(frame: Frame, node: Definition, function: Function) -> Value | None:
    """What the name stands for, if a decorator of the project makes a difference to its callers."""
    value = bare = just(replace(function, receiver=None, is_bare=True))
    for each in reversed(node.decorator_list) if isinstance(node, ast.FunctionDef) else ():
        called = each.func if isinstance(each, ast.Call) else each
        name = dotted_name(called)
        found = frame.lookup(name.partition(".")[0]) if name not in _TRANSPARENT else None
        if not (found and any(isinstance(a, Function | Imported | Closure) for a in found.atoms())):
            continue
        decorator = expressions.evaluate(frame, each)
        if any(_makes_difference(frame, atom) for atom in decorator.atoms()):
            event = Call(each, ".", [Argument(each, value)])
            wrapped = calls.invoke(frame, event, decorator, False)
            if all(isinstance(atom, Closure | Function) for atom in wrapped.atoms()):
                value = wrapped
    return None if value is bare else value


def _makes_difference(frame: Frame, decorator: Atom, *, may_register: bool = False) -> bool:
    """By bringing something of the machine's or, which only guards, by testing or handling."""
    if isinstance(decorator, Instance):
        return bool(decorator.fields) and frame.evaluation.depth == THOROUGH
    home = decorator.frame if isinstance(decorator, Closure) else decorator
    if not isinstance(home, Frame | Function):
        return False
    module, block, depth = home.module, home.block, frame.evaluation.depth
    if depth != THOROUGH:
        query = Query(Need.DATA, depth)
        return frame.advisor.exposes([just(decorator)], (), query)
    module.depend_on(block)
    if isinstance(home, Frame) and (home.passed or may_register):
        return True
    if frame.evaluation.launch and may_register:
        return True  # It or its wrapper may lead anywhere.
    return "except" in block.code or frame.advisor.is_relevant(module, block, ANY)


def call_wrapped(
    frame: Frame, node: ast.AST, wrapped: Value, function: Function, given: Iterable[Given]
) -> Value:
    arguments = [Argument(node, *each) for each in given]
    if isinstance(function.receiver, Instance):
        arguments.insert(0, Argument(node, just(function.receiver)))
    return calls.invoke(frame, Call(node, ".", arguments), wrapped, False)
