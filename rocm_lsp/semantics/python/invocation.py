"""Calls a function of the project: by its summary or, if the arguments matter, with them."""

from __future__ import annotations

import ast
import re

from rocm_lsp.semantics.domain import guesses
from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.frames import (
    ALL_STORES,
    THOROUGH,
    Frame,
    Names,
    callees_in,
    catches,
    traces,
)
from rocm_lsp.semantics.domain.queries import STOP, Need, Query
from rocm_lsp.semantics.domain.taint import is_data, is_notable, tells_apart
from rocm_lsp.semantics.domain.values import (
    NONE,
    UNKNOWN,
    Atom,
    Class,
    Closure,
    Const,
    Function,
    Imported,
    Instance,
    Map,
    Partial,
    Unknown,
    Value,
    axes,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, union
from rocm_lsp.semantics.python import calls, decorators, expressions, objects, statements, summaries
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import Definition, has_decorator, parameters_of
from rocm_lsp.syntax.words import IMPLICIT

MOST_DEPTH = 100
MOST_STEPS_IN_CALL = 1_500
"""Past this, what one call goes on to call is followed only by its summary."""
MOST_ROUNDS = 8
"""Of a recursion."""


_WARPS_OPTION = "num_warps"
_ASKS_AFTER_TORCH = re.compile(r"torch|[<>=]*\d+\.\d+[\w.]*")


def follow(
    frame: Frame,
    node: ast.AST,
    function: Function | Closure,
    arguments: list[Argument],
    label: str,
    result_used: bool = True,
) -> Value:
    if isinstance(function, Closure):
        if function.frame.evaluation is frame.evaluation:
            function.calls.append((frame.reach, arguments))
    else:
        objects.forget_stores(frame, node, function)
    result = _outcome(frame, node, function, arguments, label, result_used)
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
    frame: Frame,
    node: ast.AST,
    function: Function | Closure,
    arguments: list[Argument],
    label: str,
    result_used: bool,
) -> Value | None:
    """None if nothing about the call can depend on the machine."""
    if isinstance(function, Closure):
        is_idle = not result_used and not function.frame.caller and not frame.caller
        if is_idle and not any(is_worth_passing(frame, each.value) for each in arguments):
            if frame.evaluation.depth != THOROUGH:
                return None
        return enter(frame, node, function, arguments) if _has_room(frame, function) else None
    # With nothing to go by but the machine, it is most likely a test of that.
    is_test = all(each.value.is_flag for each in arguments) and (
        function.receiver is None or function.module.is_seed(function.block)
    )
    query = query_for(frame, label, is_test=is_test)
    may_stop = _minds_stop(frame, label, is_test) and frame.advisor.may_stop(function)
    is_needed = may_stop or (result_used and query is not None)
    # Where the result is not used, a guard that is passed can make no finding.
    keeps = is_needed or (frame.follows_guards and function.module.stores_of(function.block))
    given = (each.value for each in arguments if keeps or not _is_answer(each.value))
    passed = [value for value in given if is_worth_passing(frame, value, function.block, query)]
    is_shared = all(map(summaries.is_plain, passed)) and not objects.reads_fields(function)
    # To name an expression is not to hide it.
    is_chosen = node is frame.chosen or (
        query is not None and function.module.is_thin(function.block)
    )
    if is_shared and not (passed or is_needed or is_chosen):
        return None
    is_thorough = may_stop or (node is frame.chosen and frame.evaluation.depth == THOROUGH)
    asked = STOP if is_thorough else query or Query(Need.DATA, query_of(frame).depth)
    if is_shared and not _may_size_launch(frame, function):
        is_asked = may_stop or is_chosen or (passed and not function.module.project.budget.is_spent)
        if not (is_asked or (query and frame.advisor.may_matter(frame, function, query))):
            return None
        summary = _summary(frame, function, arguments, asked, with_arguments=bool(passed))
        if not (summary.holds_closure or (passed and summary.changes_argument)):
            frame.swallowed = summary.swallows
            return summaries.apply(frame, summary)
    if _has_room(frame, function):
        function.module.depend_on(function.block)
        return enter(frame, node, function, arguments, asked)
    return None


def query_for(frame: Frame, label: str, *, is_test: bool = False) -> Query | None:
    """What a call's result or an attribute can be good for here. None if for nothing."""
    block, depth = frame.block, min(frame.evaluation.depth, ALL_STORES)
    is_summary = frame.caller and not frame.passed and not frame.home
    if is_summary and label and label not in block.slicer.outcome_names:
        return None
    if not is_test and frame.follows_guards:
        is_test = (
            bool(frame.caller) or not (label and block.name) or label in block.slicer.deciding_names
        )
    if is_test:
        return Query(Need.ANY, depth)
    return frame.advisor.widened(frame, Query(Need.DATA, depth, frame.wants_objects))


def _minds_stop(frame: Frame, label: str, is_test: bool) -> bool:
    if frame.evaluation.catchers and (frame.follows_guards or is_test):
        return True
    is_thorough = frame.evaluation.depth == THOROUGH
    return is_thorough and (not label or frame.block.slicer.callees.words.has(label))


def _summary(
    frame: Frame,
    function: Function,
    arguments: list[Argument],
    query: Query,
    *,
    with_arguments: bool,
) -> summaries.Summary:
    """The most general one that tells all that this call does."""
    plain = function if objects.is_inherited(function) else function.unbound()
    given = arguments if with_arguments else None
    summary = summaries.summary_of(plain, query, given)
    if (
        not given
        and summary.is_brief
        and (summary.reads or summary.result.doubt)
        and _has_parameters(function.block)
    ):
        summary = summaries.summary_of(plain, query, given := arguments)
    caught = frame.caught()
    if any(catches(caught, each.exception) for each in summary.raises):
        return summaries.summary_of(plain, query, given, caught)
    return summary


def _is_answer(value: Value) -> bool:
    atoms = (atom for _, atom in value.alternatives if not isinstance(atom, Unknown) or atom.fields)
    return all(isinstance(atom, Const) and isinstance(atom.value, bool) for atom in atoms)


def _has_parameters(block: Block) -> bool:
    return not re.search(rf"def +{block.name}\( *(?:self|cls)? *\)", block.code)


def _has_room(frame: Frame, function: Function | Closure) -> bool:
    """Recursion is followed only while it is decided, and the budget is the last defence."""
    depth, rounds, caller = 0, 0, frame
    while caller.caller:
        if caller.callee == function:
            if (rounds := rounds + 1) == MOST_ROUNDS or caller.has_forked:
                return False
        depth, caller = depth + 1, caller.caller
    evaluation = frame.evaluation
    is_nested = frame.caller and not frame.is_summary
    is_spent = (
        evaluation.exhausted
        or (is_nested and frame.module.project.budget.is_spent)
        or (is_nested and evaluation.steps > evaluation.last_step)
    )
    return depth < MOST_DEPTH and not is_spent


def is_worth_passing(
    frame: Frame, value: Value, callee: Block | None = None, query: Query | None = None
) -> bool:
    """Whether a callee may do something else with it than with an unknown value."""
    if value is UNKNOWN:
        return False
    if is_data(value) or tells_apart(value):
        return True
    if any(_ASKS_AFTER_TORCH.fullmatch(text) for _, text, _ in value.strings()):
        return True
    atoms = [atom for _, leaf in value.leaves() for _, atom in leaf.alternatives]
    if any(_holds_something(frame, atom) for atom in atoms):
        return True
    named = [just(a) for a in atoms if isinstance(a, Function | Class | Instance | Imported)]
    if not named:
        return False
    query = query or Query(Need.DATA, query_of(frame).depth)
    is_thorough = frame.evaluation.depth == THOROUGH
    if is_thorough and callee and callee.called_parameters and callees_in(value):
        return True
    # A large object hands itself to all and sundry.
    is_own = any(isinstance(a, Instance) and a.of.block is frame.block.owner for a in atoms)
    readers = [callee] if is_own else [callee, frame.block, frame.root.block]
    attributes = frozenset().union(*(each.words.attributes for each in readers if each))
    return frame.advisor.exposes(named, attributes - IMPLICIT, query)


def _holds_something(frame: Frame, atom: Atom) -> bool:
    if isinstance(atom, Closure):
        home = atom.frame
        return bool(not home.caller or home.passed or home.module.has_gpu_word(home.block))
    return isinstance(atom, Partial) or (isinstance(atom, Instance) and bool(atom.fields))


def query_of(frame: Frame) -> Query:
    return Query(Need.ANY, min(frame.evaluation.depth, ALL_STORES))


def _may_size_launch(frame: Frame, function: Function) -> bool:
    query = Query(Need.WARPS, query_of(frame).depth)
    launcher = frame.root.block
    is_launch = _WARPS_OPTION in launcher.text and _WARPS_OPTION in launcher.uncommented
    return is_launch and frame.advisor.is_relevant(function.module, function.block, query)


def enter(
    frame: Frame,
    node: ast.AST,
    function: Function | Closure,
    arguments: list[Argument],
    query: Query | None = None,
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
    inner.is_summary = node is definition
    inner.follows_guards = query.need is not Need.DATA if query else frame.follows_guards
    inner.wants_objects = query.with_objects if query else frame.wants_objects
    first_touch = len(evaluation.touched)
    if not frame.caller or frame.is_summary:
        evaluation.last_step = evaluation.steps + MOST_STEPS_IN_CALL
    for argument in arguments:
        frame.retract(argument.node, argument.value)
    if isinstance(function, Closure):
        inner.enclosing, inner.home = function.frame.lookup, function.frame
    elif not function.is_bare and (wrapped := decorators.applied(inner, definition, function)):
        frame.reach, result = decorators.call_wrapped(
            inner, definition, wrapped, function, arguments
        )
        return result
    given = inner.names = parameters(inner, function, definition, arguments)
    inner.names = dict(given)
    run_body(inner, definition)

    returning = union(state.reach for state, _ in inner.returns)
    lost = inner.lost & ~returning
    result = result_of(inner, definition, lost)
    touched = frozenset(evaluation.touched[first_touch:])
    objects.write_back(frame, inner, node, given, arguments)
    if isinstance(function, Function) and not (
        returning | lost or block.owner or block.is_decorated
    ):
        frame.reach &= ~frame.worlds.real  # It stands in for one that could not be defined.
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
    if isinstance(definition, ast.Lambda):
        value = expressions.evaluate(frame, definition.body)
    else:
        statements.execute(frame, definition.body)
    frame.returns.append((frame.leave(), value))


def definition_in(block: Block) -> ast.FunctionDef | None:
    tree = block.mended()
    first = tree.statements[0] if tree and tree.statements else None
    return first if isinstance(first, ast.FunctionDef) else None


def parameters(
    frame: Frame, function: Function | Closure, definition: Definition, arguments: list[Argument]
) -> Names:
    given = bind(function, definition, arguments)
    is_complete = not any(argument.starred for argument in arguments)
    for parameter, written in parameters_of(definition):
        if (name := parameter.arg) not in given:
            given[name] = UNKNOWN
            if written and (is_complete or isinstance(function, Closure)):
                default = expressions.evaluate(frame, written)
                options = [(EVERYWHERE, UNKNOWN)] * (not is_complete)
                given[name] = join([*options, (EVERYWHERE, default)])
    return given


def bind(function: Function | Closure, definition: Definition, arguments: list[Argument]) -> Names:
    """The parameters that the call is seen to give."""
    params = definition.args
    positional = [just(receiver)] if (receiver := _receiver(function, definition)) else []
    for argument in arguments:
        if argument.starred:
            break
        if not argument.keyword:
            positional.append(argument.value)
    is_complete = not any(argument.starred for argument in arguments)
    ordered = [each.arg for each in (*params.posonlyargs, *params.args)]
    named = {each.arg for each in (*params.args, *params.kwonlyargs)}
    given = dict(zip(ordered, positional, strict=False))
    given |= {a.keyword: a.value for a in arguments if a.keyword in named}
    if params.vararg:
        given[params.vararg.arg] = sequence(tuple, positional[len(ordered) :], is_complete)
    if params.kwarg:
        rest = (a for a in arguments if a.keyword and a.keyword not in named)
        pairs = tuple((just(Const(a.keyword)), a.value) for a in rest)
        given[params.kwarg.arg] = just(Map(pairs, is_complete))
    return given


def _receiver(function: Function | Closure, definition: Definition) -> Instance | Class | None:
    receiver = function.receiver if isinstance(function, Function) else None
    if receiver and has_decorator(definition, "classmethod"):
        return receiver.of if isinstance(receiver, Instance) else receiver
    is_bound = isinstance(receiver, Instance) and not has_decorator(definition, "staticmethod")
    return receiver if is_bound else None
