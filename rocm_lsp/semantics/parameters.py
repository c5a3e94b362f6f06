"""What a function's callers pass it, where that can guard its code or mend a default."""

from __future__ import annotations

from typing import TYPE_CHECKING

import libcst as cst

from rocm_lsp.semantics import helpers, usages
from rocm_lsp.semantics.conditions import KERNEL_SWITCH
from rocm_lsp.semantics.frames import Evaluation, Names
from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.relevance import is_worth_passing
from rocm_lsp.semantics.values import (
    UNKNOWN,
    Class,
    Const,
    Function,
    Instance,
    Unknown,
    Value,
    join,
    just,
    same_value,
)
from rocm_lsp.semantics.worlds import Mask
from rocm_lsp.syntax.blocks import Block, BlockKind

if TYPE_CHECKING:
    from rocm_lsp.semantics.modules import Module

MOST_CALLS = 40
"""Of a function with more, the parameters are not known."""

_Calls = list[tuple[Mask, Names]]


def as_called(module: Module, block: Block) -> Evaluation:
    """The block's evaluation, with what all of its callers pass."""

    def compute() -> Evaluation:
        given = passed_to(module, block)
        return module.run(block, given=given) if given else module.evaluate(block)

    if block.kind is not BlockKind.FUNCTION:
        return module.evaluate(block)
    found = module.project.memo.get((block, "as called"), compute, None)
    return found or module.evaluate(block)


def passed_to(module: Module, block: Block) -> Names:
    def compute() -> Names:
        own = module.evaluate(block).parameters
        definition = helpers.definition_in(block)
        calls = _calls(module, block, definition, own) if definition and own else []
        joined = {name: _joined(module, name, own[name], calls) for name in own} if calls else {}
        return {name: value for name, value in joined.items() if value is not None}

    return module.project.memo.get((block, "passed"), compute, {}, _same)


def _same(one: Names, other: Names) -> bool:
    return one.keys() == other.keys() and all(same_value(one[key], other[key]) for key in one)


def _calls(module: Module, block: Block, definition: cst.FunctionDef, own: Names) -> _Calls:
    """Empty as soon as one shows that the target may come with anything."""
    amd, calls, open_names = module.project.worlds.amd, _Calls(), set(own)
    if block.name.startswith("__") and block.name != "__init__":
        return []
    named = block.owner if block.name == "__init__" and block.owner else block
    for user, place in usages.mentioning(module, named):
        if place.code.startswith(("import ", "from ")):
            if user.path.stem == "__init__":
                return []
            continue
        if "__all__" in place.code:
            return []
        for usage in usages.usages_in(user, place, as_called(user, place), module, named):
            reference = usage.reference
            if not reference.reach & amd:
                continue
            if reference.arguments is None or not usage.is_sure or len(calls) == MOST_CALLS:
                return []
            target = reference.target
            if not isinstance(target, Function):
                target = Function(module, block, Instance(Class(module, named)))
            given = helpers.bind(target, definition, reference.arguments)
            open_names = {n for n in open_names if _tells(module, own[n], given.get(n))}
            if not open_names:
                return []
            calls.append((reference.reach, {name: given[name] for name in open_names}))
    return calls


def _is_switch(default: Value) -> bool:
    return KERNEL_SWITCH in default.atoms()


def _tells(module: Module, own: Value, given: Value | None) -> bool:
    if given is None:
        return False
    atom = given.only()
    if isinstance(atom, Instance):
        return bool(atom.fields) or (own is UNKNOWN and is_worth_passing(module.project, given))
    if _is_switch(own):
        return all(isinstance(atom, Const) for atom in given.atoms(module.project.worlds.amd))
    return is_notable(own) or is_worth_passing(module.project, given)


def _joined(module: Module, name: str, own: Value, calls: _Calls) -> Value | None:
    if any(name not in given for _, given in calls):
        return None
    amd = module.project.worlds.amd
    value = join((reach, given[name]) for reach, given in calls)
    if _is_switch(own) or len(calls) > 1:
        seen = 0
        for mask, _ in value.alternatives:
            if mask & seen & amd and (value.origins or value.guards):
                # The callers disagree, which is no guard and nothing to be in doubt about.
                return Value(value.alternatives) if _is_switch(own) else UNKNOWN
            seen |= mask
    return join([(value.covered, value), (~value.covered, just(Unknown()))])
