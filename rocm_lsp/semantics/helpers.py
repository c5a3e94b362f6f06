"""Calls a function of the project: by its summary or, if the arguments matter, with them."""

from __future__ import annotations

import re

import libcst as cst

from rocm_lsp.semantics import (
    calls,
    decorators,
    expressions,
    guesses,
    objects,
    relevance,
    statements,
    summaries,
)
from rocm_lsp.semantics.events import Argument
from rocm_lsp.semantics.frames import Frame, Names, traces
from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.values import (
    NONE,
    UNKNOWN,
    Class,
    Closure,
    Const,
    Function,
    Instance,
    Map,
    Unknown,
    Value,
    axes,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.worlds import EVERYWHERE, union
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.trees import dotted_name

MOST_DEPTH = 100

Definition = cst.FunctionDef | cst.Lambda

_ASKS_AFTER_TORCH = re.compile(r"torch|[<>=]*\d+\.\d+[\w.]*")


def follow(
    frame: Frame,
    node: cst.CSTNode,
    function: Function | Closure,
    arguments: list[Argument],
    label: str,
) -> Value:
    if isinstance(function, Closure):
        if function.frame.evaluation is frame.evaluation:
            function.calls.append((frame.reach, arguments))
    else:
        objects.forget_stores(frame, node, function)
    result = _outcome(frame, node, function, arguments)
    if result is None or not (result.origins or result.guards):
        is_method = isinstance(function, Function) and function.receiver is not None
        if result is None or is_method or any(isinstance(a, Unknown) for a in result.atoms()):
            if guess := guesses.by_name(frame, node, label, called=True):
                return guess
            doubt = calls.doubt_of(arguments)
            if result is None or (doubt and not is_notable(result)):
                return unknown(doubt)
    return result


def _outcome(
    frame: Frame, node: cst.CSTNode, function: Function | Closure, arguments: list[Argument]
) -> Value | None:
    """None if nothing about the call can depend on the machine."""
    if isinstance(function, Closure):
        return enter(frame, node, function, arguments) if _has_room(frame, function) else None
    module, block, receiver = function.module, function.block, function.receiver
    passes = any(_is_worth_passing(frame, block, each.value) for each in arguments) or (
        isinstance(receiver, Instance) and bool(receiver.fields)
    )
    if not passes and _may_size_launch(frame, function):
        passes = True
    elif not passes:
        if not objects.may_matter(function):
            return None
        plain = function.unbound() if not objects.is_inherited(function) else function
        summary = summaries.summary_of(plain, frame.evaluation.depth)
        frame.swallowed = summary.swallows
        is_open = summary.reads or summary.result.doubt or summary.hands_out
        is_caught = frame.evaluation.catchers and summary.may_stop
        if not (summary.holds_closure or is_caught or (is_open and _has_parameters(block))):
            return summaries.apply(frame, summary)
    if _has_room(frame, function):
        module.depend_on(block)
        return enter(frame, node, function, arguments)
    return None


def _has_parameters(block: Block) -> bool:
    return not re.search(rf"def +{block.name}\( *(?:self|cls)? *\)", block.code)


def _has_room(frame: Frame, function: Function | Closure) -> bool:
    """Recursion brings nothing new, and the budget is the last defence."""
    depth, caller = 0, frame
    while caller.caller:
        if caller.callee == function:
            return False
        depth, caller = depth + 1, caller.caller
    return depth < MOST_DEPTH and not frame.evaluation.exhausted


def _is_worth_passing(frame: Frame, callee: Block, value: Value) -> bool:
    if value is UNKNOWN:
        return False
    atom = value.only()
    if isinstance(atom, Instance) and not atom.fields and atom.of.block is frame.block.owner:
        # A large object hands itself to all and sundry.
        members = relevance.of_class(atom.of, relevance.Need.ANY).members
        return any(f".{label}" in callee.code for label in members)
    return relevance.is_worth_passing(frame.module.project, value) or any(
        _ASKS_AFTER_TORCH.fullmatch(text) for _, text, _ in value.strings()
    )


def _may_size_launch(frame: Frame, function: Function) -> bool:
    return relevance.sets_warps(frame.root.block) and relevance.is_relevant(
        function.module, function.block, relevance.Need.WARPS
    )


def enter(
    frame: Frame, node: cst.CSTNode, function: Function | Closure, arguments: list[Argument]
) -> Value:
    """Evaluate the body with these arguments."""
    evaluation = frame.evaluation
    if isinstance(function, Closure):
        home, definition = function.frame, function.node
        module, block = home.module, home.block
    elif found := definition_in(function.block):
        module, block, definition = function.module, function.block, found
    else:
        return UNKNOWN
    outer = module.globals(evaluation.depth, block)
    inner = Frame(evaluation, module, block, frame.reach, outer, outer)
    inner.function, inner.caller, inner.call, inner.precise = definition, frame, node, True
    inner.callee, inner.passed = function, _passed(frame, function, arguments)
    first_touch = len(evaluation.touched)
    for argument in arguments:
        frame.retract(argument.node, argument.value)
    if isinstance(function, Closure):
        inner.enclosing = function.frame.lookup
    elif not function.is_bare and (wrapped := decorators.applied(inner, definition, function)):
        frame.reach, result = decorators.call_wrapped(inner, node, wrapped, function, arguments)
        return result
    given = inner.names = parameters(inner, function, definition, arguments)
    inner.names = dict(given)
    run_body(inner, definition)

    returning = union(state.reach for state, _ in inner.returns)
    lost = inner.lost & ~returning
    result = result_of(inner, definition, lost)
    touched = frozenset(evaluation.touched[first_touch:])
    objects.write_back(frame, inner, node, given, arguments)
    if not touched:
        return result
    # One that raises whatever the machine may only be a stub that subclasses replace.
    if axes(touched):
        frame.reach &= returning | lost | ~frame.worlds.real
    real = returning & frame.worlds.real
    varies = any(
        real & ~mask for mask, atom in result.alternatives if not isinstance(atom, Unknown)
    )
    return result.guarded(touched) if result.is_flag or varies else result


def _passed(
    frame: Frame, function: Function | Closure, arguments: list[Argument]
) -> frozenset[object]:
    """What the block that started the calls answers for."""
    passed = frame.passed
    if isinstance(function, Closure):
        passed |= function.frame.passed
        is_its_own = not function.frame.caller and function.frame.evaluation is frame.evaluation
    else:
        is_its_own = function.block in passed
    if frame.caller and not is_its_own:
        return passed
    receiver = function.receiver if isinstance(function, Function) else None
    return passed | traces([*(each.value for each in arguments), *[just(receiver or Unknown())]])


def result_of(frame: Frame, definition: Definition, lost: int = 0) -> Value:
    if frame.yields is None:
        return frame.join_lost([(state.reach, value) for state, value in frame.returns], lost)
    if has_decorator(definition, "contextmanager", "asynccontextmanager"):
        return join(frame.yields)
    # Each is known to come once only if nothing could have skipped it.
    is_exact = (
        all(reach == frame.yields[0][0] for reach, _ in frame.yields) and not frame.has_forked
    )
    items = (value if is_exact else value.within(reach) for reach, value in frame.yields)
    return sequence(list, items, is_exact)


def run_body(frame: Frame, definition: Definition) -> None:
    value = NONE
    if isinstance(definition, cst.Lambda):
        value = expressions.evaluate(frame, definition.body)
    else:
        statements.execute(frame, definition.body)
    frame.returns.append((frame.leave(), value))


def definition_in(block: Block) -> cst.FunctionDef | None:
    tree = block.mended()
    first = tree.statements[0] if tree and tree.statements else None
    return first if isinstance(first, cst.FunctionDef) else None


def all_parameters(parameters: cst.Parameters) -> list[cst.Param]:
    starred = (p for p in (parameters.star_arg, parameters.star_kwarg) if isinstance(p, cst.Param))
    return [*parameters.posonly_params, *parameters.params, *parameters.kwonly_params, *starred]


def has_decorator(definition: Definition, *names: str) -> bool:
    decorators = definition.decorators if isinstance(definition, cst.FunctionDef) else ()
    return any(dotted_name(d.decorator).rpartition(".")[2] in names for d in decorators)


def parameters(
    frame: Frame, function: Function | Closure, definition: Definition, arguments: list[Argument]
) -> Names:
    given = bind(function, definition, arguments)
    is_complete = not any(argument.starred for argument in arguments)
    for parameter in all_parameters(definition.params):
        if (name := parameter.name.value) not in given:
            given[name] = UNKNOWN
            if parameter.default and (is_complete or isinstance(function, Closure)):
                default = expressions.evaluate(frame, parameter.default)
                options = [(EVERYWHERE, UNKNOWN)] * (not is_complete)
                given[name] = join([*options, (EVERYWHERE, default)])
    return given


def bind(function: Function | Closure, definition: Definition, arguments: list[Argument]) -> Names:
    """The parameters that the call is seen to give."""
    params = definition.params
    positional = [just(receiver)] if (receiver := _receiver(function, definition)) else []
    for argument in arguments:
        if argument.starred:
            break
        if not argument.keyword:
            positional.append(argument.value)
    is_complete = not any(argument.starred for argument in arguments)
    ordered = [each.name.value for each in (*params.posonly_params, *params.params)]
    named = {each.name.value for each in (*params.params, *params.kwonly_params)}
    given = dict(zip(ordered, positional, strict=False))
    given |= {a.keyword: a.value for a in arguments if a.keyword in named}
    if isinstance(params.star_arg, cst.Param):
        given[params.star_arg.name.value] = sequence(tuple, positional[len(ordered) :], is_complete)
    if params.star_kwarg:
        rest = (a for a in arguments if a.keyword and a.keyword not in named)
        pairs = tuple((just(Const(a.keyword)), a.value) for a in rest)
        given[params.star_kwarg.name.value] = just(Map(pairs, is_complete))
    return given


def _receiver(function: Function | Closure, definition: Definition) -> Instance | Class | None:
    receiver = function.receiver if isinstance(function, Function) else None
    if receiver and has_decorator(definition, "classmethod"):
        return receiver.of if isinstance(receiver, Instance) else receiver
    is_bound = isinstance(receiver, Instance) and not has_decorator(definition, "staticmethod")
    return receiver if is_bound else None
