"""Decides which worlds take which arm of a test, and what the test says about the names in it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct, field

from rocm_lsp.semantics.domain.events import Comparison, Test
from rocm_lsp.semantics.domain.frames import Frame, Names, State
from rocm_lsp.semantics.domain.launches import COUNT, Undecided
from rocm_lsp.semantics.domain.summaries import Question
from rocm_lsp.semantics.domain.values import (
    CAUGHT,
    HOLE,
    KERNEL_SWITCH,
    NO_ORIGINS,
    UNKNOWN,
    Atom,
    Axes,
    Axis,
    Callee,
    Const,
    Map,
    Origins,
    Seq,
    Unknown,
    Value,
    axes,
    choice,
    join,
    opaque,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, Mask, Worlds, union
from rocm_lsp.semantics.python import (
    dispatch,
    expressions,
    launched,
    operators,
    options,
    special_methods,
)
from rocm_lsp.syntax.nodes import Definition, dotted_name, walk


class Decision(Struct):
    value: Value
    true: Mask
    false: Mask
    origins: Origins = NO_ORIGINS
    if_true: Names = field(default_factory=dict)
    if_false: Names = field(default_factory=dict)
    option: options.Option | None = None
    """What the test comes down to on the target."""


class Fork(Struct):
    true: State
    false: State
    lost: Mask
    origins: Origins
    option: options.Option | None


def truthiness(atom: Atom) -> bool | None:
    if isinstance(atom, Const):
        unknown_text = isinstance(atom.value, str) and atom.value and not atom.value.strip(HOLE)
        return None if unknown_text else bool(atom.value)
    if isinstance(atom, Seq) and atom.is_filled:
        return True
    if isinstance(atom, Seq | Map):
        return bool(atom.items if isinstance(atom, Seq) else atom.pairs) if atom.exact else None
    return True if isinstance(atom, Callee) or atom == CAUGHT else None


def undecidable(worlds: Worlds, doubt: Axes) -> Mask:
    """The worlds that must stay silent behind a test with this doubt."""
    vendor = worlds.amd if doubt & Axis.VENDOR else 0
    return vendor | (worlds.dated if doubt & Axis.RELEASE else 0)


def refused(worlds: Worlds, answer: Value) -> Mask:
    """The target worlds for which a test of the vendor says no, where for NVIDIA it need not."""
    if not axes(answer.origins | answer.guards) & Axis.VENDOR:
        return 0
    open_ = union(mask for mask, atom in answer.alternatives if truthiness(atom) is not False)
    return worlds.amd & ~open_ if open_ & worlds.nvidia else 0


def newest_of(frame: Frame, lost: Mask) -> Mask:
    """Of the worlds lost at a version test whose other arm raises, those that surely pass."""
    is_version_test = lost and not lost & ~frame.worlds.dated
    return lost & frame.worlds.newest if is_version_test else 0


def judge(frame: Frame, value: Value, literal: bool = False) -> Decision:
    true = false = either = lost = 0
    for mask, atom in value.alternatives:
        known = truthiness(atom)
        if known is None:
            either |= mask
            if atom == KERNEL_SWITCH:
                atom = Unknown(Axis.VENDOR)
            if isinstance(atom, Unknown) and atom.doubt and mask & frame.reach:
                lost |= mask & undecidable(frame.worlds, atom.doubt)
                frame.doubt |= atom.doubt
        elif known:
            true |= mask
        else:
            false |= mask
    origins = value.origins | value.guards
    if not (origins or lost or literal or frame.precise or frame.evaluation.launch):
        return Decision(value, frame.reach, frame.reach)
    unassigned = ~(true | false | either)
    if axis := axes(origins):
        mixed = (true & false) | ((true | false) & either) | unassigned
        # Where NVIDIA has just the same answers, it is no vendor that leaves the test open.
        amd, nvidia = frame.worlds.amd & frame.reach, frame.worlds.nvidia & frame.reach
        parts = (true, false, either, unassigned)
        if amd and nvidia and all(part & (amd | nvidia) in (0, amd | nvidia) for part in parts):
            axis &= ~Axis.VENDOR
        if mixed := mixed & undecidable(frame.worlds, axis) & frame.reach:
            lost |= mixed
            frame.doubt |= axis
    both = either | unassigned | (0 if literal or frame.evaluation.launch else ANY_BRANCH)
    here = frame.reach & ~lost
    return Decision(value, here & (true | both), here & (false | both), origins)


def decide(frame: Frame, node: ast.expr) -> Decision:
    if isinstance(node, ast.BoolOp):
        events = frame.evaluation.events
        first, decision = len(events), _connective(frame, node)
        if frame.evaluation.launch and not decision.true & decision.false & frame.worlds.amd:
            # One part has decided it, whatever the others say.
            events[first:] = (each for each in events[first:] if type(each) is not Undecided)
        return decision
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        inner = decide(frame, node.operand)
        value = negation(inner.value)
        option = inner.option and inner.option.negated()
        return Decision(
            value, inner.false, inner.true, inner.origins, inner.if_false, inner.if_true, option
        )
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        decision = _comparison(frame, node)
    else:
        decision = _truth(frame, node)
    if frame.evaluation.launch and decision.true & decision.false & frame.worlds.amd:
        launched.note(frame, Undecided(node, False, COUNT in decision.value.atoms()))
    return decision


def answer(frame: Frame, node: ast.expr) -> Value:
    """What a helper returns. One that only names a test tells its callers which."""
    if frame.home or not frame.block.is_thin or not frame.follows_guards:
        return options.by_namesakes(frame, node, expressions.evaluate(frame, node))
    if isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", 0), ast.Not):
        decision = decide(frame, node)
        value, option = decision.value, decision.option
        reasons = decision.origins
    else:
        value = options.by_namesakes(frame, node, expressions.evaluate(frame, node))
        option, reasons = options.asked(frame, node), NO_ORIGINS
        option = option or options.switch(node, options.opened(frame, node, value))
    if option and option.name.partition(".")[0] not in frame.rebound:
        reasons |= option.reasons
        frame.question = Question(option.name, option.if_true, option.if_false, reasons)
    return value


def _truth(frame: Frame, node: ast.expr) -> Decision:
    written = special_methods.tested(frame, node, expressions.evaluate(frame, node))
    value = options.by_namesakes(frame, node, options.opened(frame, node, written))
    option = options.asked(frame, node) or options.switch(node, value)
    option = options.as_settled(frame, option)
    decision = judge(frame, options.recall(option, value), _is_literal(frame, node, value))
    decision.option = option or options.looked_up(frame, node)
    if decision.value is UNKNOWN:
        decision.value = written
    _narrow(frame, decision, node, value, truthiness)
    return decision


def _is_literal(frame: Frame, node: ast.expr, value: Value) -> bool:
    """`True`, `False`, or a local that is set to one and to nothing else. Others can be changed."""
    atom = value.only()
    if not (isinstance(atom, Const) and isinstance(atom.value, bool)):
        return False
    if not (isinstance(node, ast.Name) and frame.function) or frame.precise or value.origins:
        return isinstance(node, ast.Constant)
    return node.id in _fixed_locals(frame.function)


@lru_cache(8)
def _fixed_locals(function: Definition) -> frozenset[str]:
    """Those that are bound once, to a constant."""
    written, stored = set[str](), Counter[str]()
    for each in walk(function):
        match each:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                stored[name] += 1
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant()):
                written.add(name)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                stored.update(names)
    return frozenset(name for name in written if stored[name] == 1)


def fork(frame: Frame, test: ast.expr, owner: ast.AST) -> Fork:
    return fork_on(frame, decide(frame, test), test, owner)


def fork_on(frame: Frame, decision: Decision, test: ast.AST, owner: ast.AST) -> Fork:
    true, false = decision.true & frame.reach, decision.false & frame.reach
    lost = frame.reach & ~(true | false)
    frame.lost |= lost
    frame.has_forked |= bool(lost or true & false & frame.worlds.real)
    if frame.is_helper and not lost:
        # A helper is followed for its result only, so arms that nothing runs can be skipped.
        true, false = (0 if arm == ANY_BRANCH else arm for arm in (true, false))
        if not true | false:
            true = false = frame.reach
    elif not frame.is_helper and (decision.origins or lost):
        frame.emit(Test(test, decision.value, true, false, decision.origins, owner))
    return Fork(
        State(true, frame.names | decision.if_true),
        State(false, frame.names | decision.if_false),
        lost,
        decision.origins,
        decision.option,
    )


def conditional(frame: Frame, node: ast.IfExp) -> Value:
    paths = fork(frame, node.test, node)
    states, values = [], []
    for state, arm in ((paths.true, node.body), (paths.false, node.orelse)):
        if state.reach or frame.reads_dead_code:
            frame.enter(state)
            value = expressions.evaluate(frame, arm)
            values.append((frame.reach, value))
            states.append(frame.leave())
    frame.merge(states or [paths.true], lost=paths.lost)
    return frame.join_lost(values, paths.lost).guarded(paths.origins)


def negation(value: Value) -> Value:
    flipped = choice(
        (mask, _open(atom) if (known := truthiness(atom)) is None else Const(not known))
        for mask, atom in value.alternatives
    )
    return flipped.derived(value)


def _open(atom: Atom) -> Atom:
    return atom if atom == COUNT else opaque(atom)


def _connective(frame: Frame, node: ast.BoolOp, first: int = 0) -> Decision:
    """Of the operands from `first` on."""
    if first == len(node.values) - 1:
        return decide(frame, node.values[first])
    is_and, operand = isinstance(node.op, ast.And), node.values[first]
    events = frame.evaluation.events
    first_event = len(events)
    left = decide(frame, operand)
    last_event = len(events)
    here = frame.reach
    going_on, learnt = (left.true, left.if_true) if is_and else (left.false, left.if_false)
    stopped = left.false if is_and else left.true
    lost = here & ~(going_on | stopped)
    if not frame.is_helper and left.origins:
        frame.emit(Test(operand, left.value, left.true, left.false, left.origins, node))

    hidden = {name: frame.names[name] for name in learnt}
    frame.names |= learnt
    frame.reach = going_on
    right = _connective(frame, node, first + 1)
    frame.names |= hidden
    frame.reach = (here & ~going_on) | frame.reach

    # Where the right side settles the outcome, what the left side compared is of no account.
    same, other = (right.false, right.true) if is_and else (right.true, right.false)
    if axes(right.origins) & Axis.VENDOR:
        for event in events[first_event:last_event]:
            if isinstance(event, Comparison):
                event.reach &= ~(frame.worlds.amd & going_on & ~other)
                if not other & frame.worlds.amd and going_on & frame.worlds.amd:
                    event.reach &= ~frame.worlds.amd

    kept = choice(
        (mask, Const(False) if is_and and truthiness(atom) is None else atom)
        for mask, atom in left.value.alternatives
        if truthiness(atom) is not is_and
    )
    if any(not isinstance(atom, Unknown) or not is_and for atom in kept.atoms(frame.worlds.real)):
        kept = kept.derived(left.value)
    atom = left.value.only()
    if not is_and and isinstance(atom, Const) and isinstance(atom.value, str) and truthiness(atom):
        going_on = 0  # The right side is looked at, but the text is what comes out.
    value = join([(stopped, kept), (going_on, right.value), (lost, unknown(frame.doubt))])
    value = value.guarded(left.origins)
    origins = left.origins | right.origins
    amd = frame.worlds.amd
    option = right.option if not stopped & amd else left.option if not same & amd else None
    if is_and:
        return Decision(value, other, stopped | same, origins, learnt | right.if_true, {}, option)
    return Decision(value, stopped | same, other, origins, {}, learnt | right.if_false, option)


def _comparison(frame: Frame, node: ast.Compare) -> Decision:
    left = options.opened(frame, node.left, expressions.evaluate(frame, node.left))
    right = expressions.evaluate(frame, node.comparators[0])
    symbol = operators.COMPARISONS[type(node.ops[0])]
    option = options.as_settled(frame, options.match(node.left, left, symbol, right))
    outcome = operators.compare(frame, node, left, symbol, right)
    outcome = dispatch.compared(frame, node, left, outcome)
    value = options.recall(option, outcome)
    expressions.record(frame, node, value)
    decision = judge(frame, value)
    decision.option = option
    _narrow(frame, decision, node.left, left, lambda atom: operators.holds(atom, symbol, right))
    return decision


def _narrow(
    frame: Frame,
    decision: Decision,
    node: ast.expr,
    value: Value,
    holds: Callable[[Atom], bool | None],
) -> None:
    name = dotted_name(node.target if isinstance(node, ast.NamedExpr) else node)
    if not name or name.startswith(".") or name.count(".") > 1:
        return
    verdicts = [holds(atom) if isinstance(atom, Const) else None for _, atom in value.alternatives]
    if all(verdict is None for verdict in verdicts):
        return
    frame.names.setdefault(name, value)
    for names, excluded in ((decision.if_true, False), (decision.if_false, True)):
        pairs = zip(value.alternatives, verdicts, strict=True)
        kept = tuple(alternative for alternative, verdict in pairs if verdict is not excluded)
        names[name] = Value(kept, value.origins, value.guards)
