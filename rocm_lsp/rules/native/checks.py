"""Runs every check of C++, and moves each fault to its cause."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.families.unchecked import LIMIT, SYNTAX_ERROR
from rocm_lsp.rules.native import compiler, gates, lanes, memory, names, precision, rewriting
from rocm_lsp.rules.native.codes import NVIDIA_HEADER, NVIDIA_MACRO, PTX
from rocm_lsp.rules.native.editing import fix_of
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.native.streams import Spot
from rocm_lsp.semantics.native.unit import Unit
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.patterns import regex

_CHECKS = (
    *(names.check_names, gates.check_gates, memory.check_shared_memory),
    *(lanes.check_masks, lanes.check_ballots, lanes.check_shuffles),
    *(precision.check_functions, precision.check_operands, precision.check_operators),
    precision.check_loads,
    *(rewriting.check_launches, rewriting.check_standard_calls),
    *(compiler.check_assembly, compiler.check_kernel_arguments, compiler.check_constants),
    *(compiler.check_launch_bounds, compiler.check_textures, compiler.check_narrowing),
    *(compiler.check_vector_operators, compiler.check_keywords, compiler.check_redefinitions),
)
_OF_TEMPLATE = regex(r"(?m)^[ \t]*(?:\{%|<%|% *(?:if|for) )")
"""Jinja's or Mako's, which is not meant to parse as it stands."""
_OLD, _NEW = "__HIP_PLATFORM_HCC__", "__HIP_PLATFORM_AMD__"


def faults_of(unit: Unit, is_vendored: Callable[[Path], bool]) -> list[Fault]:
    found = _with_operands_of_ptx([*_at_causes(unit, is_vendored)])
    return behind(found, next((each for each in found if each.needs_rewrite), None))


def _with_operands_of_ptx(found: list[Fault]) -> list[Fault]:
    """`__cvta_*` makes addresses for PTX, and goes with it."""
    ptx = {each.place.path: each for each in reversed(found) if each.rule is PTX}
    return [
        replace(each, waits_for=ptx.get(each.place.path))
        if str(each.once).startswith("__cvta_")
        else each
        for each in found
    ]


def behind(found: list[Fault], first: Fault | None) -> list[Fault]:
    return [replace(each, waits_for=first) if _waits(each, first) else each for each in found]


def _waits(found: Fault, first: Fault | None) -> bool:
    """A missing header stands for its own file, and a file's PTX is one problem."""
    if first is None or not found.verdict.is_problem:
        return False
    is_apart = found.rule is NVIDIA_HEADER or found.place.path == first.place.path
    return not (found.rule is first.rule and is_apart)


def _at_causes(unit: Unit, is_vendored: Callable[[Path], bool]) -> Iterator[Fault]:
    found = [each for check in _CHECKS for each in check(unit)]
    is_template = unit.unparsed and _OF_TEMPLATE.search(unit.sources[0].text)
    unparsed = {} if is_template else unit.unparsed
    for rule, notes in ((LIMIT, unit.read.limits), (SYNTAX_ERROR, unparsed)):
        found += (Fault(rule, rule.verdict, None, note, place) for place, note in notes.items())
    for each in found:
        if each.gpus is None:
            each = replace(each, gpus=tuple(unit.gpus))
        if not each.gpus:
            continue
        if not is_vendored(each.place.path) or each.place.path == unit.sources[0].path:
            yield _at_retired_guard(unit, each)
        elif each.verdict is not Verdict.UNCHECKED:
            yield _at_way_in(unit, each, is_vendored)


def _at_retired_guard(unit: Unit, found: Fault) -> Fault:
    for gate in unit.retired_guards if found.verdict is Verdict.BREAKS else ():
        arm = gate.written(gate.taken)
        if arm.path == found.place.path and arm.span.covers(found.place.span):
            start = gate.place.span.start + unit.code_at(gate.place).find(_OLD)
            edit = Edit(Span(start, start + len(_OLD)), _NEW)
            is_there = start > gate.place.span.start
            unsafe = "Other code is then compiled on ROCm."
            fix = fix_of(f"Test `{_NEW}`", edit if is_there else None, unsafe=unsafe)
            hidden = [(Spot(found.place), found.message)]
            return fault(
                NVIDIA_MACRO, fact(_OLD), gate.place, behind=hidden, fix=fix, gpus=found.gpus
            )
    return found


def _at_way_in(unit: Unit, found: Fault, is_vendored: Callable[[Path], bool]) -> Fault:
    """A copy of another project is one problem, where this one includes it."""
    visit = unit.visit_at(found.place)
    while visit.include and is_vendored(visit.include.visit.source.path):
        visit = visit.include.visit
    if visit.include is None:
        return found
    message = f"The library that this includes is not ready for ROCm. {found.message}"
    related = ((found.place, found.message),)
    return replace(
        found,
        message=message,
        place=visit.include.place,
        related=related,
        fix=None,
        once="vendored",
        entry=None,
        rule=NVIDIA_HEADER,
    )
