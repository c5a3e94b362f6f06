"""Runs statements in all worlds at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import libcst as cst

from rocm_lsp.semantics.domain.events import Binding, Exit
from rocm_lsp.semantics.domain.frames import Frame, State, callees_in
from rocm_lsp.semantics.domain.values import NONE, UNKNOWN, Map, Seq, Value
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, union
from rocm_lsp.semantics.python import (
    calls,
    conditions,
    containers,
    control,
    definitions,
    environment,
    expressions,
    imports,
    operators,
    options,
)
from rocm_lsp.syntax.blocks import CHILD_MARK
from rocm_lsp.syntax.trees import dotted_name


def execute(frame: Frame, node: cst.CSTNode) -> None:
    if frame.reach:
        _EXECUTORS.get(type(node), _nothing)(frame, node)
    elif not frame.caller:
        # Nothing runs this, but a fix must still find the names in it.
        frame.reach = ANY_BRANCH
        _EXECUTORS.get(type(node), _nothing)(frame, node)
        frame.reach = 0


def assign(frame: Frame, target: cst.CSTNode, value: Value) -> None:
    if isinstance(target, cst.Name):
        frame.bind(target.value, value)
        _note_binding(frame, target, target.value, value)
    elif isinstance(target, cst.Attribute):
        _note_binding(frame, target, target.attr.value, value)
        definitions.mention(frame, target, reach=frame.reach)
        if isinstance(target.value, cst.Name):
            frame.mutate(dotted_name(target), value)
    elif isinstance(target, cst.Subscript):
        container = expressions.evaluate(frame, target.value)
        key = expressions.subscript_key(frame, target)
        name = dotted_name(target.value)
        if environment.is_environ(container) or "env" in name.lower():
            environment.write(frame, target, key, value)
        containers.note_stored(frame, [value])
        if any(isinstance(atom, Map | Seq) for atom in container.atoms()):
            change(frame, target.value, containers.with_entry(container, key, value))
    elif isinstance(target, cst.Tuple | cst.List):
        _unpack(frame, target, value)


def change(frame: Frame, holder: cst.CSTNode, value: Value) -> None:
    """The container that the expression names has become this value."""
    if isinstance(holder, cst.Subscript):
        assign(frame, holder, value)
    elif (name := dotted_name(holder))[:1].isidentifier():
        frame.mutate(name, value)


def _note_binding(frame: Frame, node: cst.CSTNode, name: str, value: Value) -> None:
    if value is not UNKNOWN and not frame.caller:
        frame.emit(Binding(node, name, value))


def _unpack(frame: Frame, target: cst.Tuple | cst.List, value: Value) -> None:
    after_star = False
    if value.origins and not any(isinstance(e, cst.StarredElement) for e in target.elements):
        lengths = (
            (m, len(a.items)) for m, a in value.alternatives if isinstance(a, Seq) and a.exact
        )
        wrong = union(mask for mask, length in lengths if length != len(target.elements))
        frame.fail(target, "ValueError", wrong, values=[value])
    for index, element in enumerate(target.elements):
        after_star |= isinstance(element, cst.StarredElement)
        part = containers.part(value, index - len(target.elements) * after_star)
        if isinstance(element, cst.StarredElement):
            part = containers.rest(value, index, len(target.elements) - index - 1)
        assign(frame, element.value, part.derived(value) if value.origins or value.guards else part)


def _nothing(_frame: Frame, _node: cst.CSTNode) -> None:
    pass


def _suite(frame: Frame, node: cst.BaseSuite) -> None:
    for statement in node.body:
        execute(frame, statement)


def _expression(frame: Frame, node: cst.Expr) -> None:
    if isinstance(node.value, cst.Call):
        frame.idle = node.value
        calls.call(frame, node.value)
    elif isinstance(node.value, cst.Name) and node.value.value.startswith(CHILD_MARK):
        definitions.bind_child(frame, node.value.value.removeprefix(CHILD_MARK))
    elif not isinstance(node.value, cst.SimpleString):
        expressions.evaluate(frame, node.value)


def _assign(frame: Frame, node: cst.Assign) -> None:
    value = expressions.evaluate(frame, node.value)
    names = [dotted_name(each.target) for each in node.targets]
    if callees_in(value) and all(_is_private(frame, n) for n in names):
        frame.retract(node.value, value)
        frame.holders.update(names)
    for target in node.targets:
        assign(frame, target.target, value)


def _is_private(frame: Frame, name: str) -> bool:
    """Whether every use of the variable is in this block."""
    if frame.function:
        return name.isidentifier() and name not in frame.shared
    is_nested = not frame.block.code.startswith(name) and not frame.block.owner
    return name.isidentifier() and is_nested and frame.module.holding(name) == [frame.block]


def _annotated(frame: Frame, node: cst.AnnAssign) -> None:
    definitions.mention(frame, node.annotation.annotation)
    if node.value:
        assign(frame, node.target, expressions.evaluate(frame, node.value))


def _augmented(frame: Frame, node: cst.AugAssign) -> None:
    left = expressions.evaluate(frame, node.target)
    right = expressions.evaluate(frame, node.value)
    operator = type(node.operator).__name__.removesuffix("Assign")
    assign(frame, node.target, operators.arithmetic(frame, node, left, operator, right))


def _return(frame: Frame, node: cst.Return) -> None:
    value = expressions.evaluate(frame, node.value) if node.value else NONE
    if isinstance(frame.function, cst.FunctionDef):
        _note_binding(frame, node, frame.function.name.value, value)
    frame.returns.append((frame.leave(), value))


def yielded(frame: Frame, node: cst.Yield) -> Value:
    """A generator is taken for the list of what it yields."""
    if isinstance(node.value, cst.From):
        source = expressions.evaluate(frame, node.value.item)
        known = containers.elements(frame, source)
        values, frame.has_forked = (
            known or [containers.any_element(source)],
            frame.has_forked or not known,
        )
    else:
        values = [expressions.evaluate(frame, node.value) if node.value else NONE]
    frame.yields = [*(frame.yields or ()), *((frame.reach, value) for value in values)]
    if frame.caller and not frame.caller.caller:
        frame.evaluation.swallows = frame.caught()
    return UNKNOWN


def _raise(frame: Frame, node: cst.Raise) -> None:
    if node.exc:
        expressions.evaluate(frame, node.exc)
        frame.emit(Exit(node))
        raised = node.exc.func if isinstance(node.exc, cst.Call) else node.exc
        frame.throw(dotted_name(raised).rpartition(".")[2], frame.reach)
    else:
        frame.throw("Exception", frame.reach)
    frame.reach = 0


def _assert(frame: Frame, node: cst.Assert) -> None:
    paths = conditions.fork(frame, node.test, node)
    frame.enter(paths.false)
    if node.msg and not frame.caller:
        expressions.evaluate(frame, node.msg)
    frame.emit(Exit(node))
    if paths.origins:
        frame.throw("AssertionError", frame.reach)
    if paths.option:
        failed = State(0, paths.false.names)
        options.learn(frame, paths.option.negated(), failed, paths.true, paths.origins)
    frame.enter(paths.true)
    frame.reach |= conditions.newest_of(frame, paths.lost)


def _delete(frame: Frame, node: cst.Del) -> None:
    target = node.target.value if isinstance(node.target, cst.Subscript) else node.target
    if dotted_name(target) in frame.names:
        frame.bind(dotted_name(target), UNKNOWN)


def _declare(frame: Frame, node: cst.Global | cst.Nonlocal) -> None:
    frame.shared.update(item.name.value for item in node.names)


_EXECUTORS: dict[type[cst.CSTNode], Callable[[Frame, Any], None]] = {
    cst.SimpleStatementLine: _suite,
    cst.SimpleStatementSuite: _suite,
    cst.IndentedBlock: _suite,
    cst.Expr: _expression,
    cst.Assign: _assign,
    cst.AnnAssign: _annotated,
    cst.AugAssign: _augmented,
    cst.Return: _return,
    cst.Raise: _raise,
    cst.Assert: _assert,
    cst.Del: _delete,
    cst.Global: _declare,
    cst.Nonlocal: _declare,
    cst.Break: lambda frame, _: frame.breaks.append(frame.leave()),
    cst.Continue: lambda frame, _: frame.continues.append(frame.leave()),
    cst.Else: lambda frame, node: execute(frame, node.body),
    cst.Import: lambda frame, node: imports.import_statement(frame, node),
    cst.ImportFrom: lambda frame, node: imports.from_statement(frame, node),
    cst.If: lambda frame, node: control.if_statement(frame, node),
    cst.Match: lambda frame, node: control.match_statement(frame, node),
    cst.For: lambda frame, node: control.for_loop(frame, node),
    cst.While: lambda frame, node: control.while_loop(frame, node),
    cst.Try: lambda frame, node: control.try_statement(frame, node),
    cst.TryStar: lambda frame, node: control.try_statement(frame, node),
    cst.With: lambda frame, node: control.with_statement(frame, node),
    cst.FunctionDef: lambda frame, node: definitions.local_function(frame, node),
    cst.ClassDef: lambda frame, node: definitions.local_class(frame, node),
}
