"""`#if` on the macros that only NVIDIA defines, judged by what follows from the arm taken."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.native.codes import NVIDIA_MACRO
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.native.bodies import Body
from rocm_lsp.semantics.native.predefined import ONLY_NVIDIA_DEFINES
from rocm_lsp.semantics.native.preprocessor import Conditional
from rocm_lsp.semantics.native.streams import Spot
from rocm_lsp.semantics.native.unit import Unit
from rocm_lsp.syntax.native.arms import aborts, defined_in, is_only_assembly, stores
from rocm_lsp.text.patterns import regex

_MAY_BE_HIPS = regex(r"__|atomic|make_|operator|[a-z\d]+$")


def check_gates(unit: Unit) -> Iterator[Fault]:
    gates = [each for each in unit.read.conditionals.values() if _misleads(unit, each)]
    for gate in gates:
        if found := _error(unit, gate) or _lost(unit, gate) or _in_function(unit, gate):
            verdict, outcome, spots = found
            name = min(gate.reads & ONLY_NVIDIA_DEFINES).replace("TORCH_HIP", "CUDA")
            entry = fact("__CUDA_ARCH__")
            behind = [(spot, "This follows from it.") for spot in spots]
            is_later_test = gate.taken and gate.directives[gate.taken].name == "elif"
            at = (
                gate.visit.place(gate.directives[gate.taken or 0].span)
                if is_later_test
                else gate.place
            )
            plain = fault(NVIDIA_MACRO, entry, at, behind=behind, verdict=verdict)
            message = f"`{name}` is not defined on ROCm, so {outcome}. {entry.instead}"
            yield replace(plain, message=message)


_Outcome = tuple[Verdict, str, list[Spot]] | None


def _misleads(unit: Unit, gate: Conditional) -> bool:
    others = gate.reads - ONLY_NVIDIA_DEFINES
    if others == gate.reads or any(Vendor.AMD in vendor_of(e) for e in others - {"__HIPCC__"}):
        return False
    return unit.nvidias_arm(gate) != gate.taken


def _error(unit: Unit, gate: Conditional) -> _Outcome:
    for place, around in unit.read.errors.items():
        if gate in around and place not in unit.on_nvidia.errors:
            return Verdict.BREAKS, "an `#error` is reached", [Spot(place)]
    return None


def _lost(unit: Unit, gate: Conditional) -> _Outcome:
    body = unit.body_at(gate.stream, gate.extent.start)
    macros, functions = defined_in(gate.code(unit.nvidias_arm(gate)))
    names = macros if body else macros | functions
    lost = [n for n in names if not _MAY_BE_HIPS.match(n) and n not in unit.read.macros]
    uses = [u for u in unit.uses(lost) if u.body.is_instantiated and not unit.declares(u.name)]
    if not uses:
        return None
    return Verdict.BREAKS, f"`{uses[0].name}` is never defined", [use.spot for use in uses]


def _in_function(unit: Unit, gate: Conditional) -> _Outcome:
    body = unit.body_at(gate.stream, gate.extent.start)
    taken, dropped = gate.stream.code[slice(*gate.extent)], gate.code(unit.nvidias_arm(gate))
    if body is None:
        inside = unit.bodies_in(gate.stream, gate.extent)
        stubs = [b for b in inside if b.definition.is_kernel and b.definition.head and b.is_emitted]
        is_stubbed = any(_does_nothing(each) or aborts(each.definition.text) for each in stubs)
        return (Verdict.DIFFERS, "a stand-in for a kernel is chosen", []) if is_stubbed else None
    if not (body.is_emitted if body.definition.is_on_device else body.is_instantiated):
        return None
    if not body.definition.is_on_device and gate.reads & ONLY_NVIDIA_DEFINES == {"__CUDA_ARCH__"}:
        return None  # nvcc does not define it for the host either.
    if spots := [*_host_calls(unit, body, gate)]:
        return Verdict.BREAKS, "device code calls a host function", spots
    if aborts(taken) and not aborts(dropped):
        return Verdict.DIFFERS, "the arm that gives up is chosen", []
    is_a_hint = is_only_assembly(dropped) and "void" in body.definition.marks
    if dropped.strip() and _does_nothing(body) and (body.definition.is_kernel or not is_a_hint):
        return Verdict.DIFFERS, f"`{body.definition.name}` does nothing", []
    if not taken.strip() and gate.taken is None and stores(dropped):
        return Verdict.DIFFERS, "this code is left out and nothing takes its place", []
    return None


def _does_nothing(body: Body) -> bool:
    statements = body.expressions("expression_statement") + body.expressions("return_statement")
    effects = (each for each in statements if each.parts)
    return all(re.match(r"printf|\(\s*void\s*\)|__syncthreads", each.text) for each in effects)


def _host_calls(unit: Unit, body: Body, gate: Conditional) -> Iterator[Spot]:
    for use in body.uses(body.definition.words) if body.definition.is_on_device else ():
        if body.start + use.start in range(*gate.extent) and use.is_called and not use.qualifier:
            own = [each.definition for each in unit.functions(use.name)]
            if own and not any(e.is_on_device or {"constexpr", "struct"} & e.marks for e in own):
                yield use.spot
