"""What nvcc accepts, and clang with HIP's headers does not."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from rocm_lsp.knowledge.hip_names import hip_names
from rocm_lsp.rules.native.codes import PTX, REJECTED
from rocm_lsp.rules.native.editing import fix_of
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.native.bodies import Body
from rocm_lsp.semantics.native.expressions import Expression, size_of
from rocm_lsp.semantics.native.unit import Unit
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

_INSTRUCTION = regex(
    r"(?:^|[;{]|\\[nt])\s*(?:@!?\w+\s+)?\.?(?:[a-z][a-z\d]*(?:\.[\w:]+|\s*;)|reg\b)"
)
_OF_OWN_UNITS = regex(r"\b(?:w?g?mma|tcgen05|cp\.async\.bulk|mbarrier|multimem)\.")
"""Matrix products, bulk copies and their barriers, which a whole kernel is built around."""
_NVIDIAS_CONSTRAINT = regex(r"[=+&]*[fdhl]")
_VECTOR = regex(r"(?:u?(?:char|short|int|long)|float|double)[234]")
_VECTOR_SIGNS = ("*", "/", "+=", "-=", "*=", "/=")
_SIZES = ("empty", "zeros", "ones", "full", "view", "reshape", "new_empty", "new_zeros")


def check_assembly(unit: Unit) -> Iterator[Fault]:
    for statement in unit.assembly():
        body = statement.use.body
        is_refused = any(map(_NVIDIAS_CONSTRAINT.fullmatch, statement.constraints))
        is_ptx = body.is_emitted and _INSTRUCTION.search(statement.template)
        if body.definition.is_on_device and (is_refused or is_ptx):
            found = fault(PTX, fact("inline-ptx"), statement.use.spot, once="ptx")
            yield replace(found, needs_rewrite=bool(_OF_OWN_UNITS.search(statement.template)))


def check_kernel_arguments(unit: Unit) -> Iterator[Fault]:
    entry = fact("cudaFuncSetAttribute")
    for call in unit.calls([entry.name, *entry.also]):
        index = int(call.use.name == "cudaFuncGetAttributes")
        if unit.functions(hip_names().renames.get(call.use.name, call.use.name)):
            continue  # The project's own overload may take it.
        if index < len(call.arguments) and _is_function(unit, call.arguments[index]):
            place, fix = call.written(index), None
            if place and place.path == call.use.spot.place.path:
                fix = fix_of("Cast the kernel", Edit.insert(place.span.start, "(const void*)"))
            yield fault(REJECTED, entry, call.use.spot, fix=fix)


def _is_function(unit: Unit, given: Expression) -> bool:
    for _ in range(4):
        variable = given.variable
        if given.kind in ("parenthesized_expression", "pointer_expression") and given.parts:
            given = given.parts[0]
        elif variable and "auto" in variable.marks and variable.initial:
            given = variable.initial
    name = given.text.partition("<")[0].rpartition("::")[2].strip()
    return any(each.definition.is_kernel for each in unit.functions(name))


def check_constants(unit: Unit) -> Iterator[Fault]:
    for use in unit.uses(["warpSize", "C10_WARP_SIZE"]):
        definition, found = use.body.definition, use.expression
        is_plain = definition.head or not (use.body.owners or definition.is_template)
        is_on_host = is_plain and not definition.is_on_device and use.start >= len(definition.head)
        is_refused = use.name == "warpSize" or is_on_host or not unit.read.is_kernel_source
        if is_refused and not use.qualifier and not unit.declares(use.name):
            if cause := _needed_as_constant(use.body, found):
                behind = [(cause.spot, "This needs a constant.")]
                yield fault(REJECTED, fact("warp-size-constant"), use.spot, behind=behind)


def _needed_as_constant(body: Body, value: Expression) -> Expression | None:
    """Itself, or by way of a `const` that it initialises."""
    if value.must_be_constant:
        return value
    for variable in body.variables():
        if variable.is_constant and variable.initial and variable.initial.holds(value):
            name = Expression(body, variable.declaration.name).text
            uses = body.uses([name]) if body.definition.head else body.unit.uses([name])
            return next((e for use in uses if (e := use.expression).must_be_constant), None)
    return None


def check_launch_bounds(unit: Unit) -> Iterator[Fault]:
    for use in unit.uses(["__launch_bounds__"]):
        if use.bracketed.count(",") == 2:
            yield fault(REJECTED, fact("three-launch-bounds"), use.spot)
    for use in unit.uses(["__cluster_dims__"]):
        gpus = [gpu for gpu in unit.gpus if not gpu.clusters]
        yield fault(REJECTED, fact(use.name), use.spot, gpus=gpus)


def check_textures(unit: Unit) -> Iterator[Fault]:
    entry = fact("tex2D")
    gpus = [gpu for gpu in unit.gpus if gpu.name in entry.gpus]
    for call in unit.calls([entry.name, *entry.also]):
        if not unit.functions(call.use.name):
            yield fault(REJECTED, entry, call.use.spot, gpus=gpus, once="texture")


def check_narrowing(unit: Unit) -> Iterator[Fault]:
    for body in unit.bodies if unit.read.is_kernel_source else ():
        if body.definition.has_list and body.is_instantiated:
            for listed in body.expressions("initializer_list"):
                wanted = _element_type(listed)
                for item in listed.parts if wanted else ():
                    if _narrows(item.type(), wanted) and item.varies:
                        yield fault(REJECTED, fact("narrowing"), item.spot, once=listed.spot.place)


def _element_type(listed: Expression) -> str:
    outer, whole, *_ = [*listed.ancestors(), listed, listed]
    kind = whole.field("type") if outer.kind == "init_declarator" else outer.field("type")
    if kind and kind.text == "dim3":
        return "" if "[" in outer.text.partition("{")[0] else "u32"
    if kind:
        return "" if "*" in outer.text.partition("{")[0] else kind.as_type()
    callee = whole.field("function") if outer.kind == "argument_list" else None
    name = re.split(r"::|\.", callee.text) if callee else [""]
    is_sizes = name[-1] in _SIZES and outer.parts[0].node == listed.node
    return (
        "i64"
        if is_sizes and (name[0] in ("torch", "at") or "::" not in (callee.text if callee else ""))
        else ""
    )


def _narrows(given: str, wanted: str) -> bool:
    sizes = size_of(given), size_of(wanted)
    if not (sizes[0] and sizes[1]) or given == wanted or re.search("x|f16|8", given + wanted):
        return False
    if "f" in given + wanted:
        return given[0] != wanted[0] or sizes[0] > sizes[1]
    return sizes[0] > sizes[1] or (
        given[0] != wanted[0] and (wanted[0] == "u" or sizes[0] == sizes[1])
    )


def check_keywords(unit: Unit) -> Iterator[Fault]:
    for use in unit.uses(["register"]) if unit.read.is_kernel_source else ():
        place = use.spot.place
        with_space = place._replace(span=place.span._replace(end=place.span.end + 1))
        is_plain = unit.source_at(place).text.startswith(
            "register ", place.span.start - unit.source_at(place).start
        )
        fix = fix_of("Remove `register`", Edit(with_space.span, "") if is_plain else None)
        yield fault(REJECTED, fact("register"), use.spot, fix=fix, once="register")


def check_redefinitions(unit: Unit) -> Iterator[Fault]:
    for name in ("atomicAdd", "atomicMax", "atomicMin"):
        for body in unit.functions(name):
            kinds = [each.type() for each in body.parameters]
            if body.is_global and kinds in (["f32*", "f32"], ["f64*", "f64"]):
                yield fault(REJECTED, fact("redefined-atomic"), next(body.uses([name])).spot)


def check_vector_operators(unit: Unit) -> Iterator[Fault]:
    """One that is only for the device wins over HIP's, and so does any where HIP has a template."""
    for body in (each for sign in _VECTOR_SIGNS for each in unit.functions(f"operator{sign}")):
        kinds = (
            [each.type() for each in body.parameters] if "__host__" in body.definition.marks else []
        )
        if len(kinds) == 2 and kinds[0] == kinds[1] and "32x" in (kind := kinds[0]):
            uses = [*_products(unit, body.definition.name.removeprefix("operator"), kind)]
            if uses and not body.is_template:
                behind = [(each.spot, "This is ambiguous.") for each in uses]
                at = next(body.uses(["operator"])).spot
                yield fault(REJECTED, fact("vector-operator"), at, behind=behind)


def _products(unit: Unit, sign: str, kind: str) -> Iterator[Expression]:
    for body in unit.bodies:
        if body.is_instantiated and any(map(_VECTOR.fullmatch, body.definition.words)):
            for each in body.expressions(
                "assignment_expression" if "=" in sign else "binary_expression"
            ):
                if each.operator == sign and all(part.type() == kind for part in each.parts):
                    yield each
