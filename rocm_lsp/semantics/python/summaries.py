"""What a call of a function does, whoever makes it. It is worked out once, for all worlds."""

from __future__ import annotations

from dataclasses import dataclass, field

from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.frames import (
    CALLERS_HANDLER,
    THOROUGH,
    Catcher,
    Evaluation,
    Frame,
    Raise,
    is_record,
)
from rocm_lsp.semantics.domain.queries import Need, Query
from rocm_lsp.semantics.domain.values import (
    NO_ORIGINS,
    UNKNOWN,
    Atom,
    Closure,
    Const,
    Function,
    Instance,
    Origins,
    Ref,
    Value,
    axes,
    just,
    same_value,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask
from rocm_lsp.semantics.python import invocation


@dataclass(frozen=True)
class Summary:
    result: Value = field(default=UNKNOWN, compare=False)
    going_on: Mask = EVERYWHERE
    """The worlds in which the call may return."""
    raises: tuple[Raise, ...] = ()
    """In order. Only what a machine decides."""
    reads: Origins = NO_ORIGINS
    """The facts that went into the above."""
    hands_out: bool = False
    """Whether it calls a parameter with something of the machine's."""
    swallows: frozenset[str] = frozenset()
    """For a context manager, the exceptions that it takes from the body."""
    changes_argument: bool = False
    is_brief: bool = True
    """Whether it is cheap enough to be worked out again for each set of constants."""

    @property
    def may_stop(self) -> bool:
        return bool(self.raises) or self.going_on != EVERYWHERE

    @property
    def holds_closure(self) -> bool:
        leaves = (leaf for _, leaf in self.result.leaves())
        return any(isinstance(atom, Closure) for leaf in leaves for _, atom in leaf.alternatives)


NOTHING_KNOWN = Summary()

MOST_ROUNDS = 4
"""Of a recursion whose constants change each time."""

_Shape = tuple[Atom | None, str, bool]
"""An argument: its value if that is plain, its keyword, and whether it has a star."""
_ANYTHING: tuple[_Shape, ...] = ((None, "", True),)
_PLAIN = bool | int | str | None
_LONGEST_CONSTANT = 40
_MOST_BRIEF_STEPS = 300
_MOST_STEPS = 2_500


def summary_of(
    function: Function,
    query: Query,
    arguments: list[Argument] | None = None,
    caught: frozenset[str] = frozenset(),
) -> Summary:
    """Only plain arguments count. What is `caught` ends the call."""
    module, block = function.module, function.block
    under_way = module.project.summarising
    is_general = arguments is None or under_way.count(block) >= MOST_ROUNDS
    shapes = _ANYTHING if is_general else tuple(map(_shape, arguments or ()))

    def compute() -> Summary:
        module.depend_on(block)
        if (definition := invocation.definition_in(block)) is None:
            return NOTHING_KNOWN
        depth = THOROUGH if query.need is Need.STOP else query.depth
        evaluation = Evaluation(module.project.worlds, depth, most_steps=_MOST_STEPS)
        lookup = module.globals(depth)
        frame = Frame(evaluation, module, block, evaluation.worlds.all, lookup, lookup)
        given = [Argument(definition, _value(atom), key, star) for atom, key, star in shapes]
        handler = Catcher(frame, CALLERS_HANDLER, caught, passes_on=True)
        evaluation.catchers += [handler] if caught else []
        under_way.append(block)
        try:
            result = invocation.enter(frame, definition, function, given, query)
        finally:
            under_way.pop()
        module.project.budget.charge(evaluation.steps + block.text.count("\n"))
        reads, real = frozenset(evaluation.touched), evaluation.worlds.real
        stopped = real & ~frame.reach
        raises = tuple(
            dict.fromkeys(e for e in evaluation.raised if e.worlds & real not in (0, real))
        )
        matters = axes(reads) and (raises or stopped or result.origins or result.guards)
        return Summary(
            result,
            ~stopped if stopped else EVERYWHERE,
            raises,
            reads if matters else NO_ORIGINS,
            evaluation.hands_out,
            evaluation.swallows,
            evaluation.changes_argument,
            evaluation.steps < _MOST_BRIEF_STEPS,
        )

    key = (block, "summary", query, function.receiver, function.is_bare, shapes, caught)
    return module.project.memo.get(key, compute, NOTHING_KNOWN, _same)


def is_plain(value: Value) -> bool:
    """Whether it holds no place in the code, so that all calls with it can share a summary."""
    atom = value.only()
    is_named = isinstance(atom, Ref) or (isinstance(atom, Instance) and not atom.fields)
    return is_named and not (atom and is_record(atom)) and not (value.origins or value.guards)


def _shape(argument: Argument) -> _Shape:
    atom = argument.value.only()
    if is_plain(argument.value):
        return atom, argument.keyword, argument.starred
    is_simple = isinstance(atom, Const) and not atom.sample and isinstance(atom.value, _PLAIN)
    is_short = is_simple and isinstance(atom, Const) and len(str(atom.value)) < _LONGEST_CONSTANT
    constant = Const(atom.value) if isinstance(atom, Const) and is_short else None
    return constant, argument.keyword, argument.starred


def _value(constant: Atom | None) -> Value:
    return just(constant) if constant else UNKNOWN


def _same(one: Summary, other: Summary) -> bool:
    return one == other and same_value(one.result, other.result)


def apply(frame: Frame, summary: Summary) -> Value:
    frame.evaluation.touched += summary.reads
    for exception, worlds in summary.raises:
        frame.throw(exception, worlds & frame.reach)
    frame.reach &= summary.going_on
    return summary.result
