"""Works out the summary of a call, once for each distinct request, and applies it to a caller."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from copy import copy

from rocm_lsp.semantics.domain.events import Argument, Failure
from rocm_lsp.semantics.domain.frames import (
    CALLERS_HANDLER,
    THOROUGH,
    Catcher,
    Evaluation,
    Frame,
    Names,
    traces,
)
from rocm_lsp.semantics.domain.queries import FAIL, STOP, Need, Query
from rocm_lsp.semantics.domain.summaries import ANYTHING, NOTHING_KNOWN, Request, Summary
from rocm_lsp.semantics.domain.values import (
    NO_ORIGINS,
    NONE,
    UNKNOWN,
    Closure,
    Function,
    Origin,
    Site,
    Unknown,
    Value,
    axes,
    join,
    just,
    sequence,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.python import (
    arguments,
    decorators,
    expressions,
    objects,
    options,
    statements,
)
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import Definition, has_decorator, parameters_of

MOST_ROUNDS = 8
"""Of a recursion whose arguments change each time."""


def general(function: Function, query: Query) -> Summary:
    """For a call with any arguments."""
    return summary_of(request_for(function, query))


def request_for(function: Function, query: Query) -> Request:
    return Request(function, query, THOROUGH if query.is_about_stops else query.depth)


def summary_of(request: Request) -> Summary:
    """It is not remembered if a closure, whose variables may yet change, has a part in it."""
    callee = request.callee
    home = callee.frame if isinstance(callee, Closure) else callee
    project = home.module.project
    if _is_going_round(project.summarising, callee):
        if isinstance(callee, Closure):
            return NOTHING_KNOWN
        request = request._replace(callee=callee.unbound(), arguments=ANYTHING, is_specific=False)
    passed = _passed(request)
    if any(isinstance(each, Closure) and each.is_live for each in passed):
        return _work_out(request, passed, is_shared=False)

    def compute() -> Summary:
        # Or what is typed would leave ever more requests behind.
        for block in _blocks_in(passed):
            home.module.depend_on_version(block)
        return _work_out(request, passed, is_shared=True)

    return project.memo.get((home.block, "summary", request), compute, NOTHING_KNOWN)


def _is_going_round(under_way: list[Frame], callee: Function | Closure) -> bool:
    """A recursion is followed with its arguments only while they decide it."""
    name = _identity(callee)
    rounds = [each for each in under_way if each.callee and _identity(each.callee) == name]
    return len(rounds) >= MOST_ROUNDS or any(each.has_forked for each in rounds)


def _identity(callee: Function | Closure) -> object:
    return (callee.block, callee.is_bare) if isinstance(callee, Function) else callee.node


def _passed(request: Request) -> frozenset[object]:
    callee = request.callee
    if not request.is_specific:
        return frozenset()
    own = callee if isinstance(callee, Closure) else callee.receiver
    return traces([*(each.value for each in request.arguments), just(own or Unknown())])


def _blocks_in(passed: frozenset[object]) -> Iterator[Block]:
    for each in passed:
        place = each.site if isinstance(each, Origin) else each
        if isinstance(place, Site | Closure):
            yield place.block if isinstance(place, Site) else place.frame.block


def _work_out(request: Request, passed: frozenset[object], *, is_shared: bool) -> Summary:
    if (frame := _frame_for(request)) is None:
        return NOTHING_KNOWN
    evaluation, project = frame.evaluation, frame.module.project
    frame.passed = {each: each for each in passed}
    if request.caught:
        evaluation.catchers.append(Catcher(frame, CALLERS_HANDLER, request.caught, passes_on=True))
    project.summarising.append(frame)
    try:
        result, going_on, changes = _run(frame, request)
    finally:
        project.summarising.pop()
    evaluation.is_shared = is_shared
    reads, real = frozenset(evaluation.touched), evaluation.worlds.real
    stopped, raises = real & request.reach & ~going_on, evaluation.raised
    if not request.is_specific:  # Only what a machine decides is of any interest.
        raises = [each for each in raises if each.worlds & real not in (0, real)]
        matters = axes(reads) and (raises or stopped or result.origins or result.guards)
        reads = reads if matters else NO_ORIGINS
    kept = frame.block.parameters - frame.rebound if evaluation.settled else ()
    return Summary(
        result,
        ~stopped,
        tuple(dict.fromkeys(raises)),
        reads,
        changes,
        tuple(evaluation.events),
        tuple((name, each) for name, found in evaluation.references.items() for each in found),
        tuple(evaluation.imports) if request.is_specific else (),
        evaluation.hands_out,
        evaluation.swallows,
        # Rounded, so that most edits leave it the same.
        1 << evaluation.steps.bit_length() >> 1,
        evaluation.cut_at is not None,
        tuple(each for each in evaluation.settled.items() if each[0] in kept),
        frame.question,
    )


def _frame_for(request: Request) -> Frame | None:
    callee = request.callee
    home = callee.frame if isinstance(callee, Closure) else None
    place = callee.frame if isinstance(callee, Closure) else callee
    module, block = place.module, place.block
    module.depend_on(block)
    module.project.note_work(module.path)
    definition = callee.node if isinstance(callee, Closure) else block.definition
    if definition is None:
        return None
    worlds, outer = module.project.worlds, module.globals(request.depth, block)
    evaluation = Evaluation(worlds, request.depth, sizes_launch=request.sizes_launch)
    evaluation.launch = module.project.launch
    frame = Frame(evaluation, module, block, request.reach & worlds.all, outer, outer)
    frame.function, frame.callee, frame.is_helper, frame.precise = definition, callee, True, True
    frame.follows_guards = request.query.need is not Need.DATA
    frame.minds_failures = request.query.need is Need.FAIL
    frame.wants_objects = request.query.with_objects
    if home:
        frame.enclosing, frame.home = lambda name: home.captured(name) or outer(name), home
    return frame


def _run(frame: Frame, request: Request) -> tuple[Value, Mask, tuple[tuple[int, Value], ...]]:
    """The result, who gets it, and the changes to the arguments."""
    callee, definition, going_on = request.callee, frame.function, frame.reach
    assert definition
    if isinstance(callee, Function) and not callee.is_bare:
        if wrapped := decorators.applied(frame, definition, callee):
            result = decorators.call_wrapped(frame, definition, wrapped, callee, request.arguments)
            return result, frame.reach, ()
    given = _parameters(frame, request, definition)
    frame.names = dict(given)
    run_body(frame, definition)

    returning = union(state.reach for state, _ in frame.returns)
    lost, real = frame.lost & ~returning, frame.worlds.real
    result = result_of(frame, definition, lost)
    changed = objects.changes_by(frame, given)
    places = arguments.positions(callee, definition, request.arguments) if changed else {}
    changes = tuple((places[name], value) for name, value in changed.items() if name in places)
    is_plain = isinstance(callee, Function) and not (frame.block.owner or frame.block.is_decorated)
    if (is_plain and not returning | lost) or _always_stops(frame, request):
        going_on &= ~real  # It gives up, or stands in for one that could not be defined.
    if touched := frozenset(frame.evaluation.touched):
        # One that raises whatever the machine may only be a stub that subclasses replace.
        if axes(touched):
            going_on &= returning | lost | ~real
        known = (mask for mask, atom in result.alternatives if not isinstance(atom, Unknown))
        if result.is_flag or any(returning & real & ~mask for mask in known):
            result = result.guarded(touched)
    return result, going_on, changes


def _always_stops(frame: Frame, request: Request) -> bool:
    callee, is_asked = request.callee, request.query in (STOP, FAIL)
    return is_asked and isinstance(callee, Function) and frame.advisor.always_stops(callee)


def _parameters(frame: Frame, request: Request, definition: Definition) -> Names:
    given = arguments.bind(request.callee, definition, request.arguments)
    is_complete = not any(argument.starred for argument in request.arguments)
    for parameter, written in parameters_of(definition):
        if (name := parameter.arg) not in given:
            given[name] = UNKNOWN
            if written and (is_complete or isinstance(request.callee, Closure)):
                default = expressions.evaluate(frame, written)
                others = [(EVERYWHERE, UNKNOWN)] * (not is_complete)
                given[name] = join([*others, (EVERYWHERE, default)])
    return given


def run_body(frame: Frame, definition: Definition) -> None:
    value = NONE
    if isinstance(definition, ast.Lambda):
        value = expressions.evaluate(frame, definition.body)
    else:
        statements.execute(frame, definition.body)
    frame.returns.append((frame.leave(), value))


def result_of(frame: Frame, definition: Definition, lost: Mask) -> Value:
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


def apply(
    frame: Frame, node: ast.AST, callee: Function | Closure, given: list[Argument], summary: Summary
) -> Value:
    evaluation = frame.evaluation
    if summary.events or summary.references or summary.imports:
        _retell(frame, node, callee, summary)
    evaluation.touched += summary.reads
    for exception, worlds in summary.raises:
        frame.throw(exception, worlds & frame.reach)
    for position, value in summary.changes:
        objects.write_back(frame, node, given, position, value)
    if (summary.refused or summary.question) and isinstance(callee, Function):
        written = _written_arguments(node, callee, given)
        for name, narrowed in summary.refused:
            if name in written:
                options.take_over(frame, written[name], narrowed)
        if question := summary.question:
            parameter, dot, rest = question.name.partition(".")
            if parameter in written and (own := options.name_of(written[parameter].node)):
                frame.asked = node, question._replace(name=own + dot + rest)
    frame.reach &= summary.going_on
    frame.swallowed = summary.swallows
    return summary.result


def _written_arguments(
    call: ast.AST, callee: Function, given: list[Argument]
) -> dict[str, Argument]:
    """By parameter."""
    callee.module.depend_on(callee.block)
    if not (definition := callee.block.definition):
        return {}
    method = call.func if isinstance(call, ast.Call) else call
    receiver = Argument(getattr(method, "value", call), UNKNOWN)
    places = arguments.positions(callee, definition, [each.given for each in given])
    return {n: receiver if at == arguments.RECEIVER else given[at] for n, at in places.items()}


def _retell(frame: Frame, node: ast.AST, callee: Function | Closure, summary: Summary) -> None:
    """What happened in the helper happens at its call."""
    # Whoever chose the callee answers for all that is passed to it.
    chosen = callee if isinstance(callee, Closure) else callee.block
    for original in summary.events:
        event = copy(original)
        event.node = node
        if chosen in frame.passed:
            event.passed |= {chosen}
        if isinstance(event, Failure) and event.handler is CALLERS_HANDLER:
            event.handler = catcher.node if (catcher := frame.catcher_of(event.exception)) else None
        frame.emit(event, original.reach)
    for name, reference in summary.references:
        frame.refer(name, copy(reference), reference.reach)
    for loaded in map(copy, summary.imports):
        loaded.function = frame.function
        frame.evaluation.imports.append(loaded)
