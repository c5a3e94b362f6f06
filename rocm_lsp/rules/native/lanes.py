"""Masks, shuffles and ballots, on waves of 32 and of 64 lanes."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from rocm_lsp.knowledge.entries import Gpu
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.native.codes import LANE_MASK, WARP_SIZE
from rocm_lsp.rules.native.editing import at_top, fix_of, wrapping
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.domain.builds import Place
from rocm_lsp.semantics.native.bodies import Body, Call
from rocm_lsp.semantics.native.expressions import Expression, size_of
from rocm_lsp.semantics.native.streams import Spot
from rocm_lsp.semantics.native.unit import Unit

THE_WAVES_SIZE = frozenset(["warpSize", "C10_WARP_SIZE", "__builtin_amdgcn_wavefrontsize"])
_OF_THE_THREAD = THE_WAVES_SIZE | {"threadIdx"}
_MACRO = "PORTABLE_MASK"
_DEFINITION = (
    *(f"#ifndef {_MACRO}", "#ifdef __HIP__", f"#define {_MACRO}(mask) __activemask()", "#else"),
    *(f"#define {_MACRO}(mask) (mask)", "#endif", "#endif", ""),
)
_UNSAFE = "The code may still take a warp for 32 lanes, which only a run can tell."
_SHUFFLES = [f"__shfl{way}{end}" for way in ("", "_down", "_xor") for end in ("", "_sync")]
_OF_32_BITS = ("__popc", "__ffs", "__clz", "__brev")
_DIVISORS = {"%": (32, 64), "/": (32, 64), "&": (31, 63), ">>": (5, 6)}
_DIVISIONS = 'binary_expression operator: ["%" "/" "&" ">>"]'


class _Grouping(NamedTuple):
    """A division of the thread's index, into warps or the lanes of one."""

    lanes: int | None
    """None for the wave's own size."""
    size: Expression


def check_masks(unit: Unit) -> Iterator[Fault]:
    entry = fact("__shfl_sync")
    for call in unit.calls([entry.name, *entry.also]):
        name = call.use.name
        is_overloaded = unit.functions(name) and call.use.body.definition.name != name
        if not call.arguments or is_overloaded:
            continue
        mask = call.arguments[0]
        size, written = size_of(mask.type()), mask.origin
        if variable := written.variable:
            written = Expression(variable.body, variable.declaration.name)
        origin = written.spot
        is_shared = origin.used or mask.variable
        behind = [(origin._replace(used=None), "The mask is written here.")] if is_shared else []
        fix = _portable(unit, call)
        once = ("mask", fix is None)
        if size and size < 8:
            yield fault(LANE_MASK, entry, call.use.spot, behind=behind, fix=fix, once=once)
        elif size and mask.value() == 0xFFFFFFFF and call.use.body.is_emitted:
            gpus, half = _with_lanes(unit, 64), fact("half-mask")
            yield fault(
                LANE_MASK, half, call.use.spot, behind=behind, fix=fix, gpus=gpus, once=once
            )


def _portable(unit: Unit, call: Call) -> Fix | None:
    place = call.written(0)
    if not place or place.path != call.use.spot.place.path:
        return None
    is_defined = _DEFINITION[0] in unit.source_at(place).text
    definition = [] if is_defined else [at_top(unit, place, *_DEFINITION)]
    edits = [*definition, *wrapping(place, f"{_MACRO}(", ")")]
    return fix_of("Use the active lanes as the mask on ROCm", *edits, unsafe=_UNSAFE)


def check_ballots(unit: Unit) -> Iterator[Fault]:
    for call in unit.calls(["__ballot_sync", "__ballot", "__match_any_sync"]):
        if call.use.body.is_emitted and _is_cut(call.whole):
            gpus = _with_lanes(unit, 64)
            yield fault(
                WARP_SIZE, fact("truncated-ballot"), _at_use(call), gpus=gpus, once="ballot"
            )


def _at_use(call: Call) -> Spot | Place:
    """A macro that only renames the function is not what takes a warp for 32 lanes."""
    is_renamed = call.use.spot.used and all(not each.spot.used for each in call.arguments)
    return (call.use.spot.used if is_renamed else None) or call.use.spot


def _is_cut(ballot: Expression) -> bool:
    outer = next(each for each in ballot.ancestors() if each.kind != "parenthesized_expression")
    target = outer.field("left") if outer.kind == "assignment_expression" else None
    if outer.kind == "init_declarator":
        kind = next(outer.ancestors()).field("type")
        return bool(kind) and size_of(kind.as_type() if kind else "") == 4
    if outer.kind == "argument_list":
        return next(outer.ancestors()).text.partition("(")[0].strip() in _OF_32_BITS
    return target is not None and size_of(target.type()) == 4


def check_shuffles(unit: Unit) -> Iterator[Fault]:
    for body in unit.holding(_SHUFFLES):
        if body.is_emitted:
            yield from _in_function(unit, body)


def _in_function(unit: Unit, body: Body) -> Iterator[Fault]:
    own_groupings = cache(partial(_groupings, body))
    steps: list[Expression] = []
    for call in unit.calls(_SHUFFLES, body):
        _, lane, width, *_ = [*call.arguments[call.use.name.endswith("_sync") :], None, None, None]
        if width and width.value() == 64:
            yield _too_wide(unit, width)
        if lane is None or (width and not width.names() & THE_WAVES_SIZE):
            continue
        if call.use.name not in ("__shfl", "__shfl_sync"):
            steps.append((lane.variable and lane.variable.initial) or lane)
        elif lane.names().isdisjoint(_OF_THE_THREAD) and {e.lanes for e in own_groupings()} == {32}:
            behind = [(own_groupings()[0].size.spot, "The threads are grouped here.")]
            gpus = _with_lanes(unit, 64)
            entry = fact("fixed-lane")
            yield fault(WARP_SIZE, entry, _at_use(call), behind=behind, gpus=gpus, once="lane")
    if any(each.value() in (16, 32) or each.names() & THE_WAVES_SIZE for each in steps):
        groupings = own_groupings()
        callers = () if groupings else unit.holding([body.definition.name])
        yield from _reduction(unit, steps, groupings or [e for c in callers for e in _groupings(c)])


def _reduction(unit: Unit, steps: list[Expression], groupings: list[_Grouping]) -> Iterator[Fault]:
    sizes, entry = {each.lanes for each in groupings}, fact("mixed-warp-sizes")
    by_wave = next((each for each in steps if each.names() & THE_WAVES_SIZE), None)
    first = max(steps, key=lambda each: each.value() or 0)
    if by_wave and sizes == {32}:
        behind = [(by_wave.spot, "This goes by the wave's own size.")]
        at = _number(groupings[0].size).spot
        yield fault(WARP_SIZE, entry, at, behind=behind, gpus=_with_lanes(unit, 64))
    elif not by_wave and first.value() == 16 and sizes == {None}:
        behind = [(groupings[0].size.spot, "This goes by the wave's own size.")]
        yield fault(WARP_SIZE, entry, first.spot, behind=behind, gpus=_with_lanes(unit, 64))
    elif not by_wave and first.value() == 32 and not first.body.definition.words & THE_WAVES_SIZE:
        yield _too_wide(unit, first)


def _too_wide(unit: Unit, size: Expression) -> Fault:
    return fault(WARP_SIZE, fact("wide-wave"), _number(size).spot, gpus=_with_lanes(unit, 32))


def _number(size: Expression) -> Expression:
    """The literal that a size is computed from."""
    found = size.origin
    left = found.field("left")
    return left.origin if left else found


def _groupings(body: Body) -> list[_Grouping]:
    found = []
    for each in body.expressions(_DIVISIONS) if "threadIdx" in body.definition.words else ():
        left, right = each.field("left"), each.field("right")
        if left and right:
            lanes = dict(zip(_DIVISORS[each.operator], (32, 64), strict=True)).get(
                right.value() or 0
            )
            is_by_wave = not lanes and right.names() & THE_WAVES_SIZE
            if (lanes or is_by_wave) and "threadIdx" in left.names():
                found.append(_Grouping(lanes, right))
    return found


def _with_lanes(unit: Unit, lanes: int) -> list[Gpu]:
    return [gpu for gpu in unit.gpus if gpu.warp_size == lanes]
