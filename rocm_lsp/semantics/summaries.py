"""What a call of a function does, whoever makes it. It is worked out once, for all worlds."""

from __future__ import annotations

from dataclasses import dataclass, field

from rocm_lsp.semantics import helpers
from rocm_lsp.semantics.events import Argument
from rocm_lsp.semantics.frames import Evaluation, Frame, Raise
from rocm_lsp.semantics.values import (
    NO_ORIGINS,
    UNKNOWN,
    Closure,
    Function,
    Origins,
    Value,
    axes,
    same_value,
)
from rocm_lsp.semantics.worlds import EVERYWHERE, Mask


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

    @property
    def may_stop(self) -> bool:
        return bool(self.raises) or self.going_on != EVERYWHERE

    @property
    def holds_closure(self) -> bool:
        leaves = (leaf for _, leaf in self.result.leaves())
        return any(isinstance(atom, Closure) for leaf in leaves for _, atom in leaf.alternatives)


NOTHING_KNOWN = Summary()


def summary_of(function: Function, depth: int) -> Summary:
    """With arguments that are not known. `depth` is that of `Evaluation`."""
    module, block = function.module, function.block

    def compute() -> Summary:
        module.depend_on(block)
        if (definition := helpers.definition_in(block)) is None:
            return NOTHING_KNOWN
        evaluation = Evaluation(module.project.worlds, depth)
        lookup = module.globals(depth)
        frame = Frame(evaluation, module, block, evaluation.worlds.all, lookup, lookup)
        anything = [Argument(definition, UNKNOWN, starred=True)]
        result = helpers.enter(frame, definition, function, anything)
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
        )

    key = (block, "summary", depth, function.receiver, function.is_bare)
    return module.project.memo.get(key, compute, NOTHING_KNOWN, _same)


def _same(one: Summary, other: Summary) -> bool:
    return one == other and same_value(one.result, other.result)


def apply(frame: Frame, summary: Summary) -> Value:
    """For a call with no handler around it."""
    frame.evaluation.touched += summary.reads
    frame.evaluation.raised += (Raise(name, mask & frame.reach) for name, mask in summary.raises)
    frame.reach &= summary.going_on
    return summary.result
