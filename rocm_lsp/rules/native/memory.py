"""Shared memory that a kernel declares, or that its launch asks for."""

from collections.abc import Iterator
from math import prod

from rocm_lsp.rules.native.codes import SHARED_MEMORY
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.native.bodies import Body
from rocm_lsp.semantics.native.expressions import Expression, Variable, size_of
from rocm_lsp.semantics.native.streams import Spot
from rocm_lsp.semantics.native.unit import Unit

_ASKS_THE_DEVICE = ("sharedMemPerBlock", "cudaDevAttrMaxSharedMemoryPerBlock")


def check_shared_memory(unit: Unit) -> Iterator[Fault]:
    for body in unit.holding(["__shared__"]):
        shared = [each for each in body.variables() if "__shared__" in each.marks]
        if body.is_emitted and shared and "constexpr" not in body.definition.words:
            largest = Expression(body, max(shared, key=_size).declaration.name)
            yield from _beyond(unit, largest.spot, sum(map(_size, shared)))
    for body in unit.bodies:
        is_asked = any(word.startswith(_ASKS_THE_DEVICE) for word in body.definition.words)
        if body.is_instantiated and not is_asked:
            for spot, size in _requests(unit, body):
                yield from _beyond(unit, spot, size)


def _requests(unit: Unit, body: Body) -> Iterator[tuple[Spot, int]]:
    for call in unit.calls(["cudaFuncSetAttribute", "hipFuncSetAttribute"], body):
        if len(call.arguments) == 3 and "MaxDynamicShared" in call.arguments[1].text:
            yield call.use.spot, call.arguments[2].value() or 0
    for launch in body.expressions("kernel_call_syntax") if "<<<" in body.definition.text else ():
        for size in launch.parts[2:3]:
            yield size.spot, size.value() or 0


def _size(variable: Variable) -> int:
    counts = (Expression(variable.body, each).value() or 0 for each in variable.declaration.sizes)
    return (size_of(variable.type().rstrip("*")) or 0) * prod(counts)


def _beyond(unit: Unit, spot: Spot, size: int) -> Iterator[Fault]:
    if gpus := [gpu for gpu in unit.gpus if size > gpu.shared_memory * 1024]:
        lead = f"This takes {size / 1024:g} KiB, and the limit is {gpus[0].shared_memory}."
        yield fault(SHARED_MEMORY, fact("shared-memory"), spot, lead, gpus=gpus, once=size)
