"""Chooses between arms that no known value decides, and joins what they leave."""

from functools import cached_property

from msgspec import Struct

from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.shell.programs import PRINTERS
from rocm_lsp.semantics.shell.records import (
    BY_VENDOR,
    UNKNOWN_TEXT,
    Setting,
    Status,
    Step,
    Text,
    Variables,
)


class Outcome(Struct, dict=True):
    steps: list[Step]
    status: Status
    variables: Variables | None
    """`None` if the arm leaves the script, the function or the loop."""

    @cached_property
    def vendor(self) -> Vendor:
        vendor = Vendor.NONE
        for step in self.steps:
            if isinstance(step, Setting):
                vendor |= vendor_of(f"{step.name.text} {step.value.text}")
            elif step.program not in PRINTERS:
                vendor |= vendor_of(step.line.replace(" --gpus", " nvidia"))
        return vendor


def choose(outcomes: list[Outcome], by_vendor: bool) -> tuple[list[Step], Variables | None]:
    """The steps that the target takes and what follows. An arm's own words may show its vendor."""
    for_amd = [each for each in outcomes if each.vendor is Vendor.AMD]
    if by_vendor:
        # If the target's arm may be one that leaves, then the rest is for another vendor.
        candidates = for_amd or [each for each in outcomes if not each.vendor.is_foreign]
        may_leave = any(each.variables is None for each in candidates)
        ends = [] if may_leave else [e.variables for e in outcomes if e.variables is not None]
        return [step for each in for_amd for step in each.steps], join(ends, by_vendor)
    if any(Vendor.AMD in each.vendor for each in outcomes):
        leaves = any(each.variables is None for each in for_amd)
        outcomes = [e for e in outcomes if not e.vendor.is_foreign and (e.steps or not leaves)]
    ends = [each.variables for each in outcomes if each.variables is not None]
    return [step for each in outcomes for step in each.steps], join(ends)


def join(ends: list[Variables], by_vendor: bool = False) -> Variables | None:
    if not ends:
        return None
    first, *others = ends
    others = [each for each in others if each is not first]
    changed = {name for each in others for name in each if first.get(name) is not each[name]}
    changed.update(*(first.keys() - each.keys() for each in others))
    joined = {name: Text.either([e.get(name, UNKNOWN_TEXT) for e in ends]) for name in changed}
    if by_vendor:
        joined |= {n: BY_VENDOR for n in changed if Vendor.AMD not in vendor_of(joined[n].text)}
    return {**first, **joined}


def either(statuses: list[Status], by_vendor: bool = False) -> Status:
    if len({status.succeeds for status in statuses}) == 1 and statuses[0].succeeds is not None:
        return statuses[0]
    return Status(by_vendor=by_vendor or any(status.by_vendor for status in statuses))
