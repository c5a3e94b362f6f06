"""Follows a call into a function of the project, if it is small and may matter."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import libcst as cst

from rocm_lsp.semantics import calls, expressions, guesses, statements
from rocm_lsp.semantics.events import Argument
from rocm_lsp.semantics.frames import Frame, Names, traces
from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.outlines import Outline, effects_of, outline_of
from rocm_lsp.semantics.relevance import is_relevant, may_give_warps, sets_warps, stores_relevant
from rocm_lsp.semantics.values import (
    NONE,
    UNKNOWN,
    Axis,
    Closure,
    Function,
    Instance,
    Unknown,
    Value,
    axes,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.worlds import union
from rocm_lsp.syntax.blocks import Block

if TYPE_CHECKING:
    from rocm_lsp.semantics.modules import Module

MOST_DEPTH = 8

_ASKS_AFTER_TORCH = re.compile(r"torch|[<>=]*\d+\.\d+[\w.]*")


def follow(
    frame: Frame,
    node: cst.CSTNode,
    function: Function | Closure,
    arguments: list[Argument],
    label: str,
    result_used: bool = True,
) -> Value:
    block = function.block if isinstance(function, Function) else function.frame.block
    module = function.module if isinstance(function, Function) else function.frame.module
    outline = outline_of(module, block)
    if isinstance(function, Closure):
        function.callers |= frame.reach
    if outline.stores and block is not frame.block:
        _forget_what_it_assigns(frame, module, block, outline.stores)
    definition = _definition(frame, function, outline, arguments, result_used)
    if definition is None:
        doubt = calls.doubt_of(arguments)
        if outline.looks_like_vendor_test:
            doubt |= Axis.VENDOR
        return guesses.by_name(frame, node, label, called=True) or unknown(doubt)

    module.depend_on(block)
    outer = frame.globals if module is frame.module else module.globals(frame.evaluation.summary)
    inner = Frame(frame.evaluation, module, block, frame.reach, outer, outer)
    if isinstance(function, Closure):
        inner.enclosing = function.frame.lookup
    inner.function, inner.caller, inner.call, inner.precise = definition, frame, node, True
    inner.passed = frame.passed if frame.caller else traces(a.value for a in arguments)
    first_touch = len(frame.evaluation.touched)
    inner.names = _parameters(inner, function, definition, arguments)
    run_body(inner, definition)

    returning = union(state.reach for state, _ in inner.returns)
    lost = inner.lost & ~returning
    result = inner.join_lost([(state.reach, value) for state, value in inner.returns], lost)
    if touched := frozenset(frame.evaluation.touched[first_touch:]):
        # One that raises whatever the machine may only be a stub that subclasses replace.
        if axes(touched):
            frame.reach &= returning | lost | ~frame.worlds.real
        real = returning & frame.worlds.real
        varies = any(
            real & ~mask for mask, atom in result.alternatives if not isinstance(atom, Unknown)
        )
        if result.is_flag or varies:
            return result.guarded(touched)
    is_method = isinstance(function, Function) and function.receiver is not None
    if not result.origins and (is_method or any(isinstance(a, Unknown) for a in result.atoms())):
        guess = guesses.by_name(frame, node, label, called=True)
        doubt = calls.doubt_of(arguments)
        return guess or (unknown(doubt) if doubt and not is_notable(result) else result)
    return result


def run_body(frame: Frame, definition: cst.FunctionDef | cst.Lambda) -> None:
    value = NONE
    if isinstance(definition, cst.Lambda):
        value = expressions.evaluate(frame, definition.body)
    else:
        statements.execute(frame, definition.body)
    frame.returns.append((frame.leave(), value))


def definition_in(block: Block) -> cst.FunctionDef | None:
    tree = block.mended()
    first = tree.statements[0] if tree and tree.statements else None
    return first if isinstance(first, cst.FunctionDef) else None


def all_parameters(parameters: cst.Parameters) -> list[cst.Param]:
    starred = (p for p in (parameters.star_arg, parameters.star_kwarg) if isinstance(p, cst.Param))
    return [*parameters.posonly_params, *parameters.params, *parameters.kwonly_params, *starred]


def has_decorator(definition: cst.FunctionDef | cst.Lambda, name: str) -> bool:
    decorators = definition.decorators if isinstance(definition, cst.FunctionDef) else ()
    return any(isinstance(d.decorator, cst.Name) and d.decorator.value == name for d in decorators)


def _definition(
    frame: Frame,
    function: Function | Closure,
    outline: Outline,
    arguments: list[Argument],
    result_used: bool,
) -> cst.FunctionDef | cst.Lambda | None:
    if isinstance(function, Closure):
        definition: cst.FunctionDef | cst.Lambda | None = function.node
    else:
        block = function.block
        if not outline.can_be_followed:
            return None
        sizes_launch = result_used and outline.returns_value and _may_size_launch(frame, function)
        if not sizes_launch and not any(_is_worth_passing(each.value) for each in arguments):
            may_guard = outline.may_stop or (result_used and outline.returns_value)
            if not may_guard or not is_relevant(function.module, block):
                return None
            if _is_of_no_effect(frame, function, result_used):
                return None
        function.module.depend_on(block)
        definition = definition_in(block)
    depth = 0
    caller: Frame | None = frame
    while caller:
        if caller.function is definition:
            return None
        depth, caller = depth + 1, caller.caller
    return definition if depth <= MOST_DEPTH and not frame.evaluation.exhausted else None


def _may_size_launch(frame: Frame, function: Function) -> bool:
    """A plain number matters too, where it may become a kernel's `num_warps`."""
    while frame.caller:
        frame = frame.caller
    return sets_warps(frame.block) and may_give_warps(function.module, function.block)


def _is_of_no_effect(frame: Frame, function: Function, result_used: bool) -> bool:
    """A neighbour with a GPU word is evaluated anyway, which may show that it can be skipped."""
    module, block, summary = function.module, function.block, frame.evaluation.summary
    if module is not frame.module or block is frame.block or not module.project.memo.has_room:
        return False
    effects = effects_of(module, block, summary)
    may_raise = effects.may_raise and frame.evaluation.catchers
    return not (effects.may_guard or may_raise or (effects.has_result and result_used))


def _is_worth_passing(value: Value) -> bool:
    if value is UNKNOWN:
        return False
    if isinstance(value.only(), Closure):
        return True  # The helper may guard it, or catch what it raises.
    return is_notable(value) or any(
        _ASKS_AFTER_TORCH.fullmatch(text) for _, text, _ in value.strings()
    )


def _parameters(
    frame: Frame,
    function: Function | Closure,
    definition: cst.FunctionDef | cst.Lambda,
    arguments: list[Argument],
) -> Names:
    parameters = definition.params
    names = {parameter.name.value: UNKNOWN for parameter in all_parameters(parameters)}
    positional: list[Value] = []
    receiver = function.receiver if isinstance(function, Function) else None
    if receiver and has_decorator(definition, "classmethod"):
        positional.append(just(receiver.of if isinstance(receiver, Instance) else receiver))
    elif isinstance(receiver, Instance) and not has_decorator(definition, "staticmethod"):
        positional.append(just(receiver))
    complete = not any(argument.starred for argument in arguments)
    for argument in arguments:
        if argument.starred:
            break
        if not argument.keyword:
            positional.append(argument.value)
    ordered = [*parameters.posonly_params, *parameters.params]
    given = {p.name.value: value for p, value in zip(ordered, positional, strict=False)}
    given |= {a.keyword: a.value for a in arguments if a.keyword in names}
    if isinstance(parameters.star_arg, cst.Param):
        rest = sequence(tuple, positional[len(ordered) :], complete)
        given[parameters.star_arg.name.value] = rest
    for parameter in all_parameters(parameters) if complete else ():
        if parameter.default and parameter.name.value not in given:
            given[parameter.name.value] = expressions.evaluate(frame, parameter.default)
    return names | given


def _forget_what_it_assigns(
    frame: Frame, module: Module, block: Block, stores: frozenset[str]
) -> None:
    for name in frame.names:
        if "." in name and (key := name[name.rindex(".") :]) in stores:
            frame.names[name] = unknown(_doubt_of_store(module, block, key))


def _doubt_of_store(module: Module, block: Block, key: str) -> Axis:
    def compute() -> Axis:
        module.depend_on(block)
        if not (module.has_gpu_word(block) and stores_relevant(module, block, key)):
            return Axis.NONE
        stored = module.evaluate(block, summary=True).names.get(key)
        return stored.doubt | axes(stored.guards) if stored else Axis.VENDOR

    return module.project.memo.get((block, "doubt", key), compute, Axis.VENDOR)
