"""Branches, loops and exception handlers."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import CALLERS_HANDLER, Catcher, Frame, State
from rocm_lsp.semantics.domain.guesses import is_unread
from rocm_lsp.semantics.domain.launches import Undecided
from rocm_lsp.semantics.domain.taint import is_notable
from rocm_lsp.semantics.domain.values import (
    CAUGHT,
    NO_ORIGINS,
    UNKNOWN,
    Axis,
    Closure,
    Const,
    Instance,
    Origins,
    Ref,
    Seq,
    Unknown,
    Value,
    axes,
    join,
    just,
    sequence,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE
from rocm_lsp.semantics.python import (
    access,
    calls,
    conditions,
    containers,
    dispatch,
    expressions,
    invocation,
    launched,
    objects,
    operators,
    options,
    special_methods,
    statements,
)
from rocm_lsp.syntax.exits import raised_instead
from rocm_lsp.syntax.nodes import dotted_name, fields, is_simple, last_name, text_in, walk

MOST_NESTED = 128
"""Rounds of loops within one another."""
_LONGEST_PROBE = 10
_ANYTHING = frozenset(["BaseException"])
_SWALLOWING = ("suppress", "raises", "assertRaises", "assertRaisesRegex")


def if_statement(frame: Frame, node: ast.If) -> None:
    paths, body, orelse = conditions.fork(frame, node.test, node), node.body, node.orelse
    if frame.evaluation.launch and paths.lost & frame.worlds.amd:
        launched.note(frame, Undecided(node, is_lost=True))
    touched = frame.evaluation.touched
    first_touch, ends = len(touched), []
    for state, arm in ((paths.true, body), (paths.false, orelse)):
        frame.reach, frame.names = state
        if arm:
            _note_skipped_store(frame, arm)
            statements.execute(frame, arm)
        ends.append(State(frame.reach, frame.names))
    option = paths.option
    if option and (reasons := paths.origins.union(option.reasons, touched[first_touch:])):
        options.learn(frame, option, ends[0], ends[1], reasons)
        options.learn(frame, option.negated(), ends[1], ends[0], reasons)
    # A test that cannot be followed may be an early exit for the target.
    lost = paths.lost
    if lost and not all(end.reach for end in ends):
        returns = any(isinstance(node, ast.Return) for node in walk(*body))
        lost = 0 if returns or orelse else conditions.newest_of(frame, lost)
    frame.merge(ends, paths.origins, lost)


def _note_skipped_store(frame: Frame, arm: list[ast.stmt]) -> None:
    """A decorator that would have registered its function in this arm."""
    if frame.is_helper and not frame.reach:
        for name, value in frame.names.items():
            if isinstance(atom := value.only(), Closure) and atom.stored is None:
                if any(dotted_name(each) == name for each in _handed_on(arm)):
                    atom.stored = 0


def _handed_on(arm: list[ast.stmt]) -> Iterator[ast.expr]:
    for node in walk(*arm):
        if isinstance(node, ast.Assign | ast.keyword):
            yield node.value
        elif isinstance(node, ast.Call):
            yield from node.args


def match_statement(frame: Frame, node: ast.Match) -> None:
    subject = expressions.evaluate(frame, node.subject)
    ends, lost = [], 0
    origins = subject.origins | subject.guards
    for case in node.cases:
        if _is_wildcard(case.pattern):
            decision = conditions.Decision(UNKNOWN, frame.reach, 0)
        else:
            outcome = _matches(frame, subject, case.pattern)
            outcome = dispatch.matched(frame, node.subject, case.pattern, outcome)
            decision = conditions.judge(frame, outcome)
        _capture(frame, case.pattern, subject)
        if frame.evaluation.launch and decision.true & decision.false & frame.worlds.amd:
            launched.note(frame, Undecided(case.pattern, is_lost=False))
        paths = conditions.fork_on(frame, decision, case.pattern, case)
        frame.enter(paths.true)
        unmatched = [paths.false]
        if case.guard:
            guarded = conditions.fork(frame, case.guard, case)
            unmatched.append(guarded.false)
            frame.enter(guarded.true)
        statements.execute(frame, case.body)
        ends.append(frame.leave())
        lost |= paths.lost
        frame.merge(unmatched)
    frame.merge([*ends, frame.leave()], origins, lost if all(end.reach for end in ends) else 0)


def _capture(frame: Frame, pattern: ast.pattern, value: Value) -> None:
    parts: Iterable[tuple[ast.pattern, Value]] = ()
    match pattern:
        case ast.MatchAs(inner, name):
            parts = [(inner, value)] if inner else []
            if name:
                frame.bind(name, value)
        case ast.MatchStar(str(name)):
            frame.bind(name, UNKNOWN)
        case ast.MatchSequence(inner) if not any(isinstance(e, ast.MatchStar) for e in inner):
            row = objects.as_tuple(frame, pattern, value)
            parts = ((each, containers.part(row, index)) for index, each in enumerate(inner))
        case ast.MatchMapping(keys, inner):
            entries = containers.keywords(value)
            parts = zip(inner, (entries.get(text_in(key), UNKNOWN) for key in keys), strict=True)
        case ast.MatchClass(_, [], labels, inner):
            held = (access.member(frame, pattern, value, label) for label in labels)
            parts = zip(inner, held, strict=True)
        case _:
            parts = ((e, UNKNOWN) for _, e in fields(pattern) if isinstance(e, ast.pattern))
    for each, part in parts:
        _capture(frame, each, part.derived(value) if value.origins else part)


def _matches(frame: Frame, subject: Value, pattern: ast.pattern) -> Value:
    match pattern:
        case ast.MatchAs(pattern=ast.pattern() as inner):
            return _matches(frame, subject, inner)
        case ast.MatchMapping(keys, parts) if entries := containers.keywords(subject):
            held = (entries.get(text_in(key)) for key in keys)
            answers = [
                (just(Const(True)) if _is_wildcard(part) else _matches(frame, entry, part))
                if entry
                else UNKNOWN
                for entry, part in zip(held, parts, strict=True)
            ]
            return compute(frame, pattern, _all_hold, answers, takes_opaque=True)
        case ast.MatchClass(kind, [], labels, parts):
            given = [
                Argument(pattern, each) for each in (subject, expressions.evaluate(frame, kind))
            ]
            test = Call(pattern, "isinstance", given)
            is_one = calls.MODELS[test.callee](frame, test) or UNKNOWN
            fields = [
                _matches(frame, access.member(frame, pattern, subject, label), part)
                for label, part in zip(labels, parts, strict=True)
                if not _is_wildcard(part)
            ]
            if not fields:
                return is_one
            return compute(frame, pattern, _all_hold, [is_one, *fields], takes_opaque=True)
    if isinstance(pattern, ast.MatchSingleton):
        return operators.compare(frame, pattern, subject, "is", just(Const(pattern.value)))
    choices = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
    if len(choices) == 1 and (each := _by_element(frame, subject, pattern)):
        return compute(frame, pattern, _all_hold, each, takes_opaque=True)
    values = [_pattern_value(frame, option, subject) for option in choices]
    return operators.compare(frame, pattern, subject, "in", sequence(list, values))


def _by_element(frame: Frame, subject: Value, pattern: ast.pattern) -> list[Value]:
    """One element that differs decides, whatever is known of the others."""
    if not (isinstance(pattern, ast.MatchSequence) and isinstance(row := subject.only(), Seq)):
        return []
    has_star = any(isinstance(each, ast.MatchStar) for each in pattern.patterns)
    if has_star or not row.exact or len(row.items) != len(pattern.patterns):
        return []
    if not any(isinstance(each, ast.MatchSingleton) for each in pattern.patterns):
        return []  # Numbers, as of a capability, are judged together.
    return [
        just(Const(True)) if _is_wildcard(each) else _matches(frame, item, each)
        for item, each in zip(row.items, pattern.patterns, strict=True)
    ]


def _all_hold(*answers: object) -> object:
    return all(answers) and (OPAQUE if OPAQUE in answers else True)


def _is_wildcard(pattern: ast.pattern) -> bool:
    return isinstance(pattern, ast.MatchAs) and not pattern.pattern


def _pattern_value(frame: Frame, pattern: ast.pattern, subject: Value) -> Value:
    """What the subject must equal. A wildcard stands for the part that it would take."""
    if isinstance(pattern, ast.MatchSingleton):
        return just(Const(pattern.value))
    if isinstance(pattern, ast.MatchValue):
        return expressions.evaluate(frame, pattern.value)
    if _is_wildcard(pattern):
        return Value(subject.alternatives)
    if not isinstance(pattern, ast.MatchSequence):
        return UNKNOWN
    items = []
    for index, element in enumerate(pattern.patterns):
        if isinstance(element, ast.MatchStar):
            return UNKNOWN
        items.append(_pattern_value(frame, element, containers.part(subject, index)))
    is_tuple = any(isinstance(atom, Seq) and atom.kind is tuple for atom in subject.atoms())
    return sequence(tuple if is_tuple else list, items)


def for_loop(frame: Frame, node: ast.For) -> None:
    iterable = expressions.evaluate(frame, node.iter)
    known, around = containers.elements(frame, iterable), frame.rounds
    if known and around * len(known) > MOST_NESTED and not is_notable(iterable):
        known = None  # As in the grids of an autotuner.
    if known:
        frame.rounds *= len(known)
        frame.retract(node.iter, iterable)  # Each round shows what becomes of its function.
    frame.has_forked |= not known
    skipped = [] if known else [State(frame.reach, dict(frame.names))]
    frame.reach &= ~containers.with_no_items(frame, iterable)
    outer = frame.breaks, frame.continues
    frame.breaks = []
    first_touch = len(frame.evaluation.touched)
    if not known:
        _allow_later_rounds(frame, node)
    for element in known or [containers.any_element(iterable)]:
        statements.assign(frame, node.target, element)
        _round(frame, node)
    frame.rounds = around
    _after_loop(frame, node, skipped, outer, frozenset(frame.evaluation.touched[first_touch:]))


def while_loop(frame: Frame, node: ast.While) -> None:
    _allow_later_rounds(frame, node)
    paths = conditions.fork(frame, node.test, node)
    outer = frame.breaks, frame.continues
    frame.breaks = []
    frame.enter(paths.true)
    _round(frame, node)
    if not paths.false.reach:
        frame.reach = 0
    _after_loop(frame, node, [paths.false, State(paths.lost, paths.false.names)], outer)


def _allow_later_rounds(frame: Frame, node: ast.For | ast.While) -> None:
    """In a launch any constant closes an arm, so one that the loop changes must not stay one."""
    for part in walk(*node.body) if frame.evaluation.launch else ():
        match part:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ast.Name(), ctx=ast.Store()):
                changed: ast.expr = part
            case ast.Call(ast.Attribute(ast.Name() as changed, "append" | "add" | "extend")):
                pass
            case _:
                continue
        owner, _, label = (name := dotted_name(changed)).partition(".")
        value, holder = frame.lookup(name), (frame.lookup(owner) or UNKNOWN).only()
        if label and not value and isinstance(holder, Instance | Unknown):
            value = dict(holder.fields).get(label)
        if value and value.may_be(Const, Seq):
            frame.names[name] = join([(EVERYWHERE, value), (EVERYWHERE, UNKNOWN)])


def _round(frame: Frame, node: ast.For | ast.While) -> None:
    frame.continues = []
    statements.execute(frame, node.body)
    if frame.continues:
        frame.merge([frame.leave(), *frame.continues])


def _after_loop(
    frame: Frame,
    node: ast.For | ast.While,
    skipped: list[State],
    outer: tuple[list[State], list[State]],
    guards: Origins = NO_ORIGINS,
) -> None:
    breaks = frame.breaks
    frame.breaks, frame.continues = outer
    frame.merge([frame.leave(), *skipped])
    if node.orelse:
        statements.execute(frame, node.orelse)
    if breaks:
        frame.merge([frame.leave(), *breaks], guards)


def try_statement(frame: Frame, node: ast.Try) -> None:
    entered = frame.reach
    catchers = [
        Catcher(frame, handler, _handled(frame, [handler.type] if handler.type else []))
        for handler in node.handlers
        if not _only_passes_it_on(handler)
    ]
    if node.finalbody and isinstance(node.finalbody[-1], ast.Return | ast.Continue | ast.Break):
        dropping = ast.copy_location(ast.ExceptHandler(None, None, []), node.finalbody[-1])
        catchers.append(Catcher(frame, dropping, _ANYTHING))
    _protected(frame, node.body, catchers, node.orelse)
    for handler in node.handlers:
        if _only_passes_it_on(handler) and not frame.is_helper:
            after = frame.leave()
            frame.reach = entered
            statements.execute(frame, handler.body)
            frame.enter(after)
    if node.finalbody:
        going_on, frame.reach = frame.reach, entered
        statements.execute(frame, node.finalbody)
        frame.reach &= going_on


def with_statement(frame: Frame, node: ast.With) -> None:
    catchers, exits = [], []
    for item in node.items:
        value, swallowed = evaluate_manager(frame, item.context_expr)
        if swallowed:
            catchers.append(Catcher(frame, node, swallowed))
        if isinstance(held := value.only(), Instance):
            exits.append((item.context_expr, held))
            if enter := objects.bound(held, "__enter__"):
                value = invocation.follow(frame, item.context_expr, enter, [], "")
        if item.optional_vars:
            statements.assign(frame, item.optional_vars, value)
        is_guessed = not _is_swallowing(frame, item.context_expr) and _has_import(node.body)
        if is_guessed and not _is_standard(frame, item.context_expr):
            # Whatever a project or a package wraps around imports is there to make them optional.
            catchers.append(Catcher(frame, node, frozenset(["ImportError"])))
    if catchers:
        _protected(frame, node.body, catchers, [])
    else:
        statements.execute(frame, node.body)
    for place, manager in reversed(exits) if frame.evaluation.launch else ():
        launched.call_special(frame, place, manager, "__exit__")


def evaluate_manager(frame: Frame, node: ast.expr) -> tuple[Value, frozenset[str]]:
    """A context manager, and the errors that it takes. Many serve as decorators too."""
    frame.swallowed = frozenset()
    value = expressions.evaluate(frame, node)
    if isinstance(held := value.only(), Instance) and special_methods.may_swallow(held):
        return value, _ANYTHING
    if _is_swallowing(frame, node):
        return value, _handled(frame, node.args if isinstance(node, ast.Call) else [])
    return value, frame.swallowed


def _is_swallowing(frame: Frame, manager: ast.expr) -> bool:
    call = manager if isinstance(manager, ast.Call) else None
    first, dot, rest = dotted_name(call.func if call else manager).partition(".")
    root = (frame.lookup(first) or UNKNOWN).only() if first else None
    name = f"{root.name if isinstance(root, Ref) else first}{dot}{rest}"
    if name.endswith("logger.catch"):  # loguru's
        return not (call and any(each.arg == "reraise" for each in call.keywords))
    return call is not None and not {last_name(call.func), name.split(".")[-1]}.isdisjoint(
        _SWALLOWING
    )


def _is_standard(frame: Frame, manager: ast.expr) -> bool:
    name = dotted_name(manager.func if isinstance(manager, ast.Call) else manager)
    root = (frame.lookup(name.partition(".")[0]) or UNKNOWN).only()
    return isinstance(root, Ref) and not is_unread(root.name)


def _has_import(suite: list[ast.stmt]) -> bool:
    return any(isinstance(each, ast.Import | ast.ImportFrom) for each in suite)


def _protected(
    frame: Frame, body: list[ast.stmt], catchers: list[Catcher], orelse: list[ast.stmt]
) -> None:
    evaluation = frame.evaluation
    before = State(frame.reach, dict(frame.names))
    first_touch, depth = len(evaluation.touched), len(evaluation.catchers)
    first_event = len(evaluation.events)
    evaluation.catchers += reversed(catchers)
    statements.execute(frame, body)
    tried = evaluation.events[first_event:] if evaluation.launch else []
    del evaluation.catchers[depth:]
    touched = frozenset(evaluation.touched[first_touch:])
    if orelse:
        statements.execute(frame, orelse)
    ends = [frame.leave()]
    # Anything may raise. But where a short body probes the machine, we know whether it does.
    probed = axes(touched) if touched and _is_short(body) else Axis.NONE
    by_chance = before.reach & ~conditions.undecidable(frame.worlds, probed)
    for catcher in catchers:
        frame.merge([State(by_chance, before.names), *catcher.entries])
        if not isinstance(catcher.node, ast.With):
            if catcher.node.name:
                frame.bind(catcher.node.name, just(CAUGHT))
            is_entered, left = frame.reach & frame.worlds.amd, _ways_out(frame)
            _run_handler(frame, catcher.node.body)
            if tried:
                goes_on = frame.reach & frame.worlds.amd or left != _ways_out(frame)
                gives_up = not goes_on if is_entered else raised_instead(catcher.node)
                if gives_up or _gives_status(frame, catcher.node):
                    launched.pass_on(tried, catcher.node, catcher.exceptions - frame.caught())
        ends.append(frame.leave())
    frame.merge(ends, touched)


def _gives_status(frame: Frame, handler: ast.ExceptHandler) -> bool:
    match frame.block.name, handler.body[-1]:
        case "main", ast.Return(ast.Constant(int(status))):
            return status != 0
    return False


def _ways_out(frame: Frame) -> tuple[int, ...]:
    return len(frame.returns), len(frame.breaks), len(frame.continues), frame.lost


def _run_handler(frame: Frame, body: list[ast.stmt]) -> None:
    """A fallback that fails is a fault, though a decorator may go on to log it."""
    evaluation, around = frame.evaluation, frame.evaluation.catchers
    if not frame.is_helper and not frame.home:
        evaluation.catchers = [each for each in around if each.node is not CALLERS_HANDLER]
    statements.execute(frame, body)
    evaluation.catchers = around


def _is_short(body: list[ast.stmt]) -> bool:
    return sum(map(is_simple, walk(*body))) <= _LONGEST_PROBE


def _only_passes_it_on(handler: ast.ExceptHandler) -> bool:
    """Whether the handler ends by raising what it caught, and so guards nothing."""
    last = handler.body[-1]
    if not isinstance(last, ast.Raise) or (last.exc and dotted_name(last.exc) != handler.name):
        return False
    return not any(isinstance(part, ast.If) for part in handler.body)


def _handled(frame: Frame, types: list[ast.expr]) -> frozenset[str]:
    """The names of the exceptions. One that cannot be told may be any."""
    names = set() if types else {"BaseException"}
    for node in types:
        for _, leaf in expressions.evaluate(frame, node).leaves():
            for atom in leaf.atoms():
                if isinstance(atom, Ref):
                    names.add(atom.name.rpartition(".")[2])
                elif leaf is UNKNOWN:
                    names.add("BaseException")
    is_gathered = not names and any(
        isinstance(each, ast.Name) and each.id.islower() for each in types
    )
    return _ANYTHING if is_gathered else frozenset(names)
