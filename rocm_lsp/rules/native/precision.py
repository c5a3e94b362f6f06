"""Half and bfloat16: atomics, operators and functions that HIP has otherwise."""

from collections.abc import Iterator

from rocm_lsp.rules.native.codes import HALF_PRECISION, UNDECLARED
from rocm_lsp.rules.native.editing import below, fix_of
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.native.expressions import SPELLINGS
from rocm_lsp.semantics.native.predefined import HALF_SWITCHES
from rocm_lsp.semantics.native.streams import Spot
from rocm_lsp.semantics.native.unit import Unit

_HALVES = (*SPELLINGS["f16"], *SPELLINGS["f16x2"])
_SPELLINGS = {kind: set(SPELLINGS[kind]) for kind in ("f16", "f16x2", "bf16", "bf16x2")}
_REFUSED = {
    "__ldg": ("at::Half*", "bf16*"),
    **dict.fromkeys(("__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"), ("at::Half",)),
}
_OPERATORS = ("+", "-", "*", "/", "<", ">", "<=", ">=", "+=", "-=", "*=", "/=")


def check_functions(unit: Unit) -> Iterator[Fault]:
    names = [name for spellings in _SPELLINGS.values() for name in spellings]
    for call in unit.calls(["atomicAdd", "__hmax2", "__hmin2"]) if unit.holding(names) else ():
        name = call.use.name
        kind = call.arguments[0].type().removesuffix("*") if call.arguments else ""
        own = (each.definition for each in unit.functions(name))
        if kind not in _SPELLINGS or any(e.is_template or e.marks & _SPELLINGS[kind] for e in own):
            continue
        if name == "atomicAdd":
            yield fault(HALF_PRECISION, fact("half-atomic"), call.use.spot, once=name)
        elif kind == "f16x2":
            yield fault(HALF_PRECISION, fact("__hmax2"), call.use.spot, once="pair")


def check_operands(unit: Unit) -> Iterator[Fault]:
    for call in unit.calls(_REFUSED):
        name = call.use.name
        kind = call.arguments[0].type() if call.arguments and not unit.functions(name) else ""
        if kind in _REFUSED[name]:
            lead = f"`{name}` is given `{'__nv_bfloat16*' if kind == 'bf16*' else kind}`."
            yield fault(HALF_PRECISION, fact("narrow-operand"), call.use.spot, lead, once=name)


def check_loads(unit: Unit) -> Iterator[Fault]:
    entry = fact("__ldcg")
    for call in unit.calls([entry.name, *entry.also]):
        kind = call.arguments[0].type() if call.arguments else ""
        may_be_half = kind.startswith("f16") if kind else unit.holding(_HALVES)
        if not (may_be_half or unit.functions(call.use.name)):
            yield fault(UNDECLARED, entry, call.use.spot, once=call.use.name)


def check_operators(unit: Unit) -> Iterator[Fault]:
    removed = {**dict(unit.recipe.removals), **unit.read.removed}
    for switch, finder in zip(HALF_SWITCHES, (_operators, _conversions), strict=True):
        cause = removed.get(f"__CUDA_{switch}")
        if cause and f"__HIP_{switch}" in unit.read.macros and (uses := list(finder(unit))):
            fix = None
            if f"__CUDA_{switch}" in unit.read.removed:
                fix = fix_of(
                    "Undefine it for HIP too", below(unit, cause, f"#undef __HIP_{switch}")
                )
            behind = [(spot, "This needs it.") for spot in uses]
            yield fault(HALF_PRECISION, fact("half-operators"), cause, behind=behind, fix=fix)


def _operators(unit: Unit) -> Iterator[Spot]:
    for body in unit.holding(_HALVES):
        if body.is_instantiated and body.definition.head:
            for each in (
                *body.expressions("binary_expression"),
                *body.expressions("assignment_expression"),
            ):
                left = each.field("left") if each.operator in _OPERATORS else None
                if left and left.type() in ("f16", "f16x2"):
                    yield each.spot
            # Generic code that is given the type is taken to compute with it.
            for each in body.expressions("template_function"):
                name, given = each.field("name"), each.field("arguments")
                if name and given and unit.functions(name.text):
                    yield from (part.spot for part in given.parts if part.as_type() == "f16")


def _conversions(unit: Unit) -> Iterator[Spot]:
    for body in unit.holding(_HALVES):
        for variable in body.variables() if body.is_instantiated else ():
            initial = variable.initial
            if initial and {variable.type(), initial.type()} == {"f16", "f32"}:
                yield initial.spot

        for each in body.expressions("assignment_expression") if body.is_instantiated else ():
            if {part.type() for part in each.parts} == {"f16", "f32"}:
                yield each.spot
