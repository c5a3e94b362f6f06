"""Headers and names that ROCm does not have, and the headers that hipify passes over."""

import re
from collections.abc import Iterator
from fnmatch import translate
from functools import cache

from msgspec.structs import replace

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.knowledge.hip_names import hip_names
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.native.codes import (
    HALF_PRECISION,
    MISSED_BY_HIPIFY,
    NVIDIA_HEADER,
    UNDECLARED,
)
from rocm_lsp.rules.native.editing import above, after_includes, below, fix_of, replacing
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.domain.builds import Route
from rocm_lsp.semantics.domain.vendors import CUTLASS, Vendor, vendor_of
from rocm_lsp.semantics.native.bodies import Body, Use
from rocm_lsp.semantics.native.streams import Include, Spot, Visit
from rocm_lsp.semantics.native.unit import Unit
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

_LONG_SPELLINGS = {
    "nv_bfloat16": "__nv_bfloat16",
    "nv_bfloat162": "__nv_bfloat162",
    "__float2bfloat16_rn": "__float2bfloat16",
}
_GROUPS = "cooperative_groups"
_ONLY_OF_GROUPS = ("labeled_partition", "this_cluster", "memcpy_async")
_NEEDS_IT = "This needs it."
_BRINGS_BF16 = regex(r"hip_(?:bf16|fp[468])\.h|^hipcub/|^rocprim/|^rocwmma/|^ck")
_NEED_REWRITE = (CUTLASS, "cuda/ptx", "nvshmem.h")
_NOT_NEEDED = "device_launch_parameters.h"


def check_names(unit: Unit) -> Iterator[Fault]:
    missing = {each: entry for each in unit.read.includes if (entry := _why_missing(each))}
    uses: dict[Include, list[Use]] = {each: [] for each in missing}

    @cache
    def homes_of(name: str, is_raw: bool) -> dict[Visit, Include]:
        """The first in each file."""
        homes = [each for each, entry in missing.items() if _declared_by(entry).match(name)]
        homes = homes or [e for e in missing if is_raw and missing[e] is fact("raw-source")]
        return {each.visit: each for each in (*homes, *reversed(homes))}

    first_in: dict[Body, Fault] = {}
    for use, found in sorted(_undeclared(unit), key=lambda each: each[0].spot.place):
        if homes := homes_of(use.name, found is not None and found.entry is fact("raw-source")):
            uses[homes.get(use.body.visit) or next(iter(homes.values()))].append(use)
        elif found and found.entry is fact("undeclared") and not use.spot.used:
            # The names of one feature come together, and one arm for ROCm replaces them all.
            first = first_in.setdefault(use.body, found)
            yield found if found.once == first.once else replace(found, waits_for=first)
        elif found:
            yield found
    for include, entry in missing.items():
        yield _missing_header(unit, include, entry, uses[include], any(uses.values()))
    yield from _bfloat16(
        unit, is_in_doubt=any(e is fact("include-spacing") for e in missing.values())
    )


def _why_missing(include: Include) -> Entry | None:
    names, name = hip_names(), include.name
    entry = catalogue().get(Kind.HEADER, name)
    if include.is_own:
        return None
    is_torchs = name in names.torch_headers_needing_cuda or name.startswith("THC/")
    is_mapped = is_torchs or (names.converts(f"#include <{name}>") and "nvtx3/nvT" not in name)
    if not is_mapped or (name == "nccl.h" and '"' in include.line):
        return entry or (fact("toolkit-header") if name in names.cuda_headers else None)
    if not include.visit.is_converted:
        return fact("raw-source")
    is_seen = names.converts(include.line) or (is_torchs and include.is_spaced)
    return None if is_seen else fact("include-spacing")


def _missing_header(
    unit: Unit, include: Include, entry: Entry, uses: list[Use], is_any_used: bool
) -> Fault:
    behind = [(use.spot, _NEEDS_IT) for use in uses]
    if entry is fact("include-spacing"):
        return fault(MISSED_BY_HIPIFY, entry, include.place, fix=_spaced(include))
    if entry is fact("raw-source") and unit.recipe.route is not Route.RAW:
        return _unconverted(include.visit, Spot(include.place))
    fix = None
    is_unused = (
        entry.declares and not is_any_used and not entry.name.startswith(("cub/", "cutlass/"))
    )
    is_unused = is_unused or entry is fact("toolkit-header")
    if is_unused or entry.name == _NOT_NEEDED:
        guard = above(unit, include.place, "#ifndef __HIP_PLATFORM_AMD__")
        unsafe = "Another header may have come in by it." if is_unused else ""
        title = "Include it for nvcc alone"
        fix = fix_of(title, guard, below(unit, include.place, "#endif"), unsafe=unsafe)
    is_family = entry.name.endswith("/*") or entry.name in _NEED_REWRITE
    once = entry.name if is_family and not fix else None
    found = fault(NVIDIA_HEADER, entry, include.place, behind=behind, fix=fix, once=once)
    return replace(found, needs_rewrite=entry.name in _NEED_REWRITE and not fix)


def _spaced(include: Include) -> Fix | None:
    start = include.place.span.start
    lead = include.directive.body_start - include.directive.span.start
    span = include.place.span._replace(end=start + lead)
    is_plain = re.fullmatch(r"#\s*include\s*", include.line[:lead])
    return fix_of("Write `#include` with one space", Edit(span, "#include ") if is_plain else None)


def _unconverted(visit: Visit, spot: Spot) -> Fault:
    """The cause is the include by which hipify loses the trail."""
    while visit.include and not visit.include.visit.is_converted:
        visit = visit.include.visit
    assert visit.include
    include, behind = visit.include, [(spot, "This stays CUDA's.")]
    entry = fact("unconverted-header" if include.is_spaced else "include-spacing")
    fix = None if include.is_spaced else _spaced(include)
    once = "folder" if include.is_spaced else None
    return fault(MISSED_BY_HIPIFY, entry, include.place, behind=behind, fix=fix, once=once)


def _undeclared(unit: Unit) -> Iterator[tuple[Use, Fault | None]]:
    """With no fault, a name that only a missing header would have declared."""
    names = hip_names()
    if any(_may_be_shim(each) for each in unit.read.includes):
        return
    headers = filter(None, (catalogue().get(Kind.HEADER, e.name) for e in unit.read.includes))
    of_headers = {
        _declared_by(each) for each in headers if not each.name.startswith(("coop", "cub/"))
    }
    is_own = cache(unit.declares)
    for body in unit.bodies:
        words = body.definition.words
        lacking = words & names.lacking
        suspects = set(lacking)
        if body.has_pasted or not body.visit.is_converted:
            suspects.update(filter(names.is_cudas, words))
        others = {word for pattern in of_headers for word in filter(pattern.match, words)}
        for use in body.uses(suspects | others):
            if use.qualifier or (use.is_called and not body.is_instantiated) or is_own(use.name):
                continue
            if use.name in lacking:
                yield use, _lacking(unit, use)
            elif use.name in others:
                yield use, None
            elif not body.visit.is_converted and unit.recipe.route is Route.RAW:
                lead = f"HIP's name for `{use.name}` is `{names.renames[use.name]}`."
                yield use, fault(UNDECLARED, fact("raw-source"), use.spot, lead, once=use.name)
            elif not body.visit.is_converted and not use.spot.used:
                yield use, _unconverted(body.visit, use.spot)
            elif use.spot.is_pasted:
                yield (
                    use,
                    fault(UNDECLARED, fact("pasted-name"), use.spot, f"It makes `{use.name}`."),
                )
    yield from _of_namespaces(unit)


def _lacking(unit: Unit, use: Use) -> Fault:
    entry, fix = catalogue().get(Kind.NATIVE, use.name) or fact("undeclared"), None
    if (new := _LONG_SPELLINGS.get(use.name)) and use.body.visit.is_converted:
        fix = fix_of(f"Replace with `{new}`", replacing(unit, use.spot.place, use.name, new))
    found = fault(UNDECLARED, entry, use.spot, fix=fix, once=entry.name if fix else use.name)
    return replace(found, message=found.message.replace("It is", f"`{use.name}` is", 1))


def _of_namespaces(unit: Unit) -> Iterator[tuple[Use, Fault]]:
    names = hip_names()
    has_cub = "cub" in unit.aliases("hipcub") or any(
        "cub." in e.name[5:] and "ATen" in e.name for e in unit.read.includes
    )
    for use in () if has_cub or unit.recipe.route is Route.RAW else unit.uses(["cub"]):
        member = use.member
        name = f"cub::{member.name}" if member else "cub"
        is_namespace = member or use.body.definition.text.startswith("using namespace")
        if is_namespace and not use.qualifier and name not in names.renames:
            lead = f"`{name}` is not renamed."
            yield use, fault(UNDECLARED, fact("unmapped-cub"), use.spot, lead, once="cub")
    members = [use.member for use in unit.uses({_GROUPS, *unit.aliases(_GROUPS)})]
    bare = unit.uses(_ONLY_OF_GROUPS) if members else ()
    members += (use for use in bare if not (use.qualifier or unit.declares(use.name)))
    for member in members:
        if member and member.name not in names.of_groups and not unit.extends(_GROUPS):
            entry, lead = fact("missing-group-function"), f"`{member.name}` is not declared."
            yield member, fault(UNDECLARED, entry, member.spot, lead, once=member.name)


def _bfloat16(unit: Unit, is_in_doubt: bool) -> Iterator[Fault]:
    names = hip_names()
    included = [each.name for each in unit.read.includes if not each.is_own]
    if is_in_doubt or any(
        e in names.headers_with_bf16
        or _BRINGS_BF16.search(e)
        or e.startswith(("cub/", "cutlass/", "cuda_fp8"))
        for e in included
    ):
        return
    for use in unit.uses(names.of_bf16 - {"__hmax2", "__hmin2"}):
        if use.body.visit.is_converted and not use.qualifier and not unit.declares(use.name):
            if use.body.is_instantiated or not use.is_called:
                spot = use.spot
                edit = after_includes(unit, spot.place, "#include <cuda_bf16.h>")
                fix = fix_of("Include `cuda_bf16.h`", edit) if unit.read.is_kernel_source else None
                yield fault(HALF_PRECISION, fact("bfloat16-header"), spot, fix=fix, once="bf16")


def _may_be_shim(include: Include) -> bool:
    """A header of the project's for AMD that is not there to read."""
    is_quoted = '"' in include.line and not include.name.startswith(("hip", "roc", "ATen", "c10"))
    return is_quoted and not include.is_own and Vendor.AMD in vendor_of(include.name)


@cache
def _declared_by(header: Entry) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, header.declares)) or "(?!)")
