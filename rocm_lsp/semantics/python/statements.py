"""Runs statements in all worlds at once."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any

from rocm_lsp.semantics.domain.events import Argument, Binding, Exit
from rocm_lsp.semantics.domain.folding import reject_none
from rocm_lsp.semantics.domain.frames import Frame, State, callees_in
from rocm_lsp.semantics.domain.launches import Extent
from rocm_lsp.semantics.domain.taint import is_data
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
    launched,
    namespaces,
    objects,
    operators,
    options,
    run_inputs,
    special_methods,
)
from rocm_lsp.syntax.blocks import CHILD_MARK
from rocm_lsp.syntax.nodes import dotted_name, last_name


def execute(frame: Frame, suite: Iterable[ast.stmt]) -> None:
    for statement in suite:
        if frame.evaluation.launch and frame.reach:
            launched.note_statement(frame, statement)
        if statement.lineno > frame.evaluation.last_line:
            break
        if frame.reach:
            _EXECUTORS.get(type(statement), _nothing)(frame, statement)
        elif frame.reads_dead_code:
            frame.reach = ANY_BRANCH
            _EXECUTORS.get(type(statement), _nothing)(frame, statement)
            frame.reach = 0


def assign(frame: Frame, target: ast.AST, value: Value) -> None:
    if isinstance(target, ast.Attribute | ast.Subscript):
        options.note_switched(frame, target, value)
    if isinstance(target, ast.Name):
        frame.bind(target.id, value)
        _note_binding(frame, target, target.id, value)
    elif isinstance(target, ast.Attribute):
        _note_binding(frame, target, target.attr, value)
        definitions.mention(frame, target, reach=frame.reach)
        if frame.evaluation.launch:
            run_inputs.note_arguments(frame, target, value)
        if is_data(value):
            special_methods.store(frame, target, value)
        if isinstance(target.value, ast.Name):
            frame.mutate(dotted_name(target), value)
        elif options.name_of(target.value)[:1].isidentifier():
            _assign_nested(frame, target, value)
    elif isinstance(target, ast.Subscript):
        container = expressions.evaluate(frame, target.value)
        key = expressions.subscript_key(frame, target)
        name = dotted_name(target.value)
        if namespaces.is_globals(target.value):
            namespaces.store(frame, key, value)
        elif environment.is_environ(container):
            reject_none(frame, target, value)
            environment.write(frame, target, key, value, Extent.ALWAYS)
        elif "env" in name.lower():
            environment.write(frame, target, key, value, Extent.FOR_CHILDREN)
        containers.note_stored(frame, [value])
        if any(isinstance(atom, Map | Seq) for atom in container.atoms()):
            change(frame, target.value, containers.with_entry(container, key, value))
        elif name.isidentifier() and (label := containers.label_for(key)):
            if value.is_by_vendor or frame.is_one_vendors:
                frame.mutate(f"{name}.{label}", value)
    elif isinstance(target, ast.Tuple | ast.List):
        _unpack(frame, target, objects.as_tuple(frame, target, value))


def _assign_nested(frame: Frame, target: ast.Attribute, value: Value) -> None:
    """`a.b.c = value` gives `a.b` another value. `mention` has reported on the names in it."""
    first, *labels = dotted_name(target.value).split(".")
    held = frame.names.get(".".join([first, *labels[:1]])) or frame.names.get(first) or UNKNOWN
    has_fields = any(getattr(atom, "fields", ()) for atom in held.atoms())
    if frame.evaluation.launch or (len(labels) == 1 and (has_fields or is_data(value))):
        events = frame.evaluation.events
        kept, owner = len(events), expressions.evaluate(frame, target.value)
        del events[kept:]
        if (after := objects.with_fields(owner, {target.attr: value})) is not owner:
            change(frame, target.value, after)


def change(frame: Frame, holder: ast.AST, value: Value) -> None:
    """The container that the expression names has become this value."""
    is_nested = frame.evaluation.launch and dotted_name(holder).count(".") > 1
    if isinstance(holder, ast.Subscript) or is_nested:
        assign(frame, holder, value)
    elif (name := dotted_name(holder))[:1].isidentifier():
        frame.mutate(name, value)
        if frame.evaluation.launch:
            run_inputs.note_arguments(frame, holder, value)


def _note_binding(frame: Frame, node: ast.AST, name: str, value: Value) -> None:
    if value is not UNKNOWN and not frame.is_helper:
        frame.emit(Binding(node, name, value))


def _unpack(frame: Frame, target: ast.Tuple | ast.List, value: Value) -> None:
    after_star = False
    if value.origins and not any(isinstance(e, ast.Starred) for e in target.elts):
        lengths = (
            (m, len(a.items)) for m, a in value.alternatives if isinstance(a, Seq) and a.exact
        )
        wrong = union(mask for mask, length in lengths if length != len(target.elts))
        frame.fail(target, "ValueError", wrong, values=[value])
    for index, element in enumerate(target.elts):
        after_star |= isinstance(element, ast.Starred)
        part = containers.part(value, index - len(target.elts) * after_star)
        if isinstance(element, ast.Starred):
            part = containers.rest(value, index, len(target.elts) - index - 1)
            element = element.value
        assign(frame, element, part.derived(value) if value.origins or value.guards else part)


def _nothing(_frame: Frame, _node: ast.AST) -> None:
    pass


def _expression(frame: Frame, node: ast.Expr) -> None:
    if isinstance(node.value, ast.Call):
        frame.idle = node.value
        calls.call(frame, node.value)
    elif isinstance(node.value, ast.Name) and node.value.id.startswith(CHILD_MARK):
        definitions.bind_child(frame, node.value.id.removeprefix(CHILD_MARK))
    elif not isinstance(node.value, ast.Constant):
        expressions.evaluate(frame, node.value)


def _assign(frame: Frame, node: ast.Assign) -> None:
    value = expressions.evaluate(frame, node.value)
    names = [dotted_name(each) for each in node.targets]
    if callees_in(value) and all(_is_private(frame, n) for n in names):
        frame.retract(node.value, value)
        frame.holders.update(names)
    for target in node.targets:
        assign(frame, target, value)


def _is_private(frame: Frame, name: str) -> bool:
    """Whether every use of the variable is in this block."""
    if frame.function:
        return name.isidentifier() and name not in frame.shared
    is_nested = not frame.block.code.startswith(name) and not frame.block.owner
    return name.isidentifier() and is_nested and frame.module.holding(name) == [frame.block]


def _annotated(frame: Frame, node: ast.AnnAssign) -> None:
    definitions.mention(frame, node.annotation)
    if node.value:
        assign(frame, node.target, expressions.evaluate(frame, node.value))


def _augmented(frame: Frame, node: ast.AugAssign) -> None:
    left = expressions.evaluate(frame, node.target)
    right = expressions.evaluate(frame, node.value)
    operator = type(node.op).__name__
    assign(frame, node.target, operators.arithmetic(frame, node, left, operator, right))


def _return(frame: Frame, node: ast.Return) -> None:
    if frame.is_helper and node.value:
        value = conditions.answer(frame, node.value)
    else:
        value = expressions.evaluate(frame, node.value) if node.value else NONE
    if isinstance(frame.function, ast.FunctionDef):
        _note_binding(frame, node, frame.function.name, value)
    frame.returns.append((frame.leave(), value))


def yielded(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Value:
    """A generator is taken for the list of what it yields."""
    if isinstance(node, ast.YieldFrom):
        source = expressions.evaluate(frame, node.value)
        known = containers.elements(frame, source)
        values, frame.has_forked = (
            known or [containers.any_element(source)],
            frame.has_forked or not known,
        )
    else:
        values = [expressions.evaluate(frame, node.value) if node.value else NONE]
    frame.yields = [*(frame.yields or ()), *((frame.reach, value) for value in values)]
    if frame.is_helper:
        frame.evaluation.swallows = frame.caught()
    return UNKNOWN


def _raise(frame: Frame, node: ast.Raise) -> None:
    if node.exc:
        expressions.evaluate(frame, node.exc)
        frame.emit(Exit(node))
        raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        frame.throw(last_name(raised), frame.reach)
        if last_name(raised) == "SystemExit":
            frame.end()
    else:
        frame.throw("Exception", frame.reach)
    frame.reach = 0


def _assert(frame: Frame, node: ast.Assert) -> None:
    paths = conditions.fork(frame, node.test, node)
    frame.enter(paths.false)
    if node.msg and not frame.is_helper:
        expressions.evaluate(frame, node.msg)
    frame.emit(Exit(node))
    if paths.origins:
        frame.throw("AssertionError", frame.reach)
    if paths.option:
        failed = State(0, paths.false.names)
        options.learn(frame, paths.option.negated(), failed, paths.true, paths.origins)
    frame.enter(paths.true)
    frame.reach |= conditions.newest_of(frame, paths.lost)


def _delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        name = dotted_name(target.value if isinstance(target, ast.Subscript) else target)
        table = frame.lookup(name) if isinstance(target, ast.Subscript) and name else None
        if isinstance(target, ast.Subscript) and table and isinstance(table.only(), Map):
            key = Argument(target, expressions.subscript_key(frame, target))
            change(frame, target.value, containers.changed_table(table, "pop", [key]))
        elif isinstance(target, ast.Subscript) and frame.evaluation.launch and name == "sys.argv":
            key = Argument(target, expressions.subscript_key(frame, target))
            row = expressions.evaluate(frame, target.value)
            change(frame, target.value, containers.changed(row, "pop", [key]) or UNKNOWN)
        elif name in frame.names:
            frame.bind(name, UNKNOWN)


def _declare(frame: Frame, node: ast.Global | ast.Nonlocal) -> None:
    frame.shared.update(node.names)


_EXECUTORS: dict[type[ast.AST], Callable[[Frame, Any], None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Delete: _delete,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.Break: lambda frame, _: frame.breaks.append(frame.leave()),
    ast.Continue: lambda frame, _: frame.continues.append(frame.leave()),
    ast.Import: lambda frame, node: imports.import_statement(frame, node),
    ast.ImportFrom: lambda frame, node: imports.from_statement(frame, node),
    ast.If: lambda frame, node: control.if_statement(frame, node),
    ast.Match: lambda frame, node: control.match_statement(frame, node),
    ast.For: lambda frame, node: control.for_loop(frame, node),
    ast.While: lambda frame, node: control.while_loop(frame, node),
    ast.Try: lambda frame, node: control.try_statement(frame, node),
    ast.With: lambda frame, node: control.with_statement(frame, node),
    ast.FunctionDef: lambda frame, node: definitions.local_function(frame, node),
    ast.ClassDef: lambda frame, node: definitions.local_class(frame, node),
}
