"""What hipify damages as it rewrites launches and calls."""

import re
from collections.abc import Iterator

from rocm_lsp.rules.native.codes import MISSED_BY_HIPIFY
from rocm_lsp.rules.native.editing import fix_of, wrapping
from rocm_lsp.rules.native.faults import Fault, fact, fault
from rocm_lsp.semantics.native.bodies import Call
from rocm_lsp.semantics.native.unit import Unit
from rocm_lsp.syntax.native.launches import Launch, launches
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

_BRACKETED = regex(r"\([^()]*\)")


def check_launches(unit: Unit) -> Iterator[Fault]:
    for visit in unit.read.visits:
        for launch in launches(visit.code) if visit.is_converted else ():
            opening, closing = visit.place(launch.opening), visit.place(launch.closing)
            spaced = [
                Edit(place.span, signs)
                for place, signs in ((opening, "<<<"), (closing, ">>>"))
                if unit.code_at(place) != signs
            ]
            # hipify reads the arms that are never compiled too, and loses its way there as well.
            is_endless = [edit.text for edit in spaced] == [">>>"]
            if not (spaced or _is_misread(launch)) or not (is_endless or unit.is_compiled(opening)):
                continue
            if spaced:
                texts = (visit.source.text[slice(*e)] for e in (launch.opening, launch.closing))
                is_plain = all(re.fullmatch(r"[<> \t]+", text) for text in texts)
                fix = fix_of("Remove the spaces", *spaced) if is_plain else None
                yield fault(MISSED_BY_HIPIFY, fact("launch-spacing"), opening, fix=fix)
            else:
                yield fault(MISSED_BY_HIPIFY, fact("misread-launch"), opening)


def _is_misread(launch: Launch) -> bool:
    """It takes `<` for a bracket and braces for none, and a kernel's name to be a plain one."""
    sizes = launch.sizes.replace("->", "  ")
    depth = 0
    for sign in re.findall("[<>]", sizes):
        depth = max(depth + (1 if sign == "<" else -1), 0)
    for _ in range(8):
        sizes = _BRACKETED.sub(" ", sizes)
    is_split = re.search(r"\{[^{}]*,|^(?:[^,]*,)?[^,<]*<[^<>]*,[^<>]*>", sizes)
    return bool(depth or is_split or launch.is_of_member)


def check_standard_calls(unit: Unit) -> Iterator[Fault]:
    for call in unit.calls(["max", "min"], qualifier="std"):
        place = call.use.spot.place
        whole = place._replace(span=place.span._replace(start=place.span.start - len("std::")))
        written = unit.code_at(whole._replace(span=whole.span._replace(end=whole.span.end + 1)))
        is_rewritten = (
            place.path.suffix in (".cu", ".cuh", ".py") and call.use.body.visit.is_converted
        )
        if is_rewritten and written == f"std::{call.use.name}(" and _needs_the_standard(call):
            before = unit.code_at(
                whole._replace(span=whole.span._replace(start=whole.span.start - 1))
            )
            edits = wrapping(whole, "(", ")") if before[:1] != ":" else [None]
            fix = fix_of("Put the name in brackets", *edits)
            yield fault(MISSED_BY_HIPIFY, fact("dropped-namespace"), whole, fix=fix)


def _needs_the_standard(call: Call) -> bool:
    has_list = any(each.kind == "initializer_list" for each in call.arguments)
    return has_list or call.whole.must_be_constant
