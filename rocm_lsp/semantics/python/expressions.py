"""Evaluates an expression to its value in each world."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from rocm_lsp.knowledge.words import is_gpu_text
from rocm_lsp.semantics.domain.events import Comparison, Literal
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import THOROUGH, Frame, Names
from rocm_lsp.semantics.domain.kernel_texts import is_cpp, token_for, written_text
from rocm_lsp.semantics.domain.values import NONE, UNKNOWN, Closure, Const, Value, just, unknown
from rocm_lsp.semantics.python import (
    access,
    calls,
    conditions,
    containers,
    objects,
    operators,
    options,
    statements,
    subscripts,
)
from rocm_lsp.syntax.nodes import fields, text_in


def evaluate(frame: Frame, node: ast.AST) -> Value:
    frame.evaluation.steps += 1
    value = _EVALUATORS.get(type(node), _other)(frame, node)
    if value.origins or value.guards:
        record(frame, node, value)
    return value


def record(frame: Frame, node: ast.AST, value: Value) -> None:
    if not frame.is_helper and (value.origins or value.guards):
        values = frame.evaluation.values
        # In an unrolled loop an expression has several values, and none is the one to show.
        values[node] = (0, UNKNOWN) if node in values else (frame.reach, value)


def _other(frame: Frame, node: ast.AST) -> Value:
    for _, child in fields(node):
        evaluate(frame, child)
    return UNKNOWN


def _constant(frame: Frame, node: ast.Constant) -> Value:
    value = node.value
    if isinstance(value, str | bytes):
        text = value if isinstance(value, str) else value.decode("latin-1")
        if is_cpp(text):
            return _kernel(frame, node, text)
        string = just(Const(text, site=frame.site(node)))
        if not frame.is_helper and is_gpu_text(text):
            frame.emit(Literal(node, string))
        if " " not in text and ("." in text or frame.evaluation.depth == THOROUGH):
            paths = frame.evaluation.quoted_paths
            paths[text] = paths.get(text, 0) | frame.reach
        return string
    if value is None:
        return NONE
    is_plain = isinstance(value, float) or (isinstance(value, int) and value.bit_length() <= 64)
    return _number(value) if is_plain else UNKNOWN


def _kernel(frame: Frame, node: ast.AST, text: str) -> Value:
    return just(Const(token_for(frame.module.path, text), sample=True, site=frame.site(node)))


@lru_cache(1024, typed=True)
def _number(value: float) -> Value:
    return just(Const(value))


def _formatted(frame: Frame, node: ast.JoinedStr) -> Value:
    pieces: list[Value] = []
    text = ""
    for piece in node.values:
        if not isinstance(piece, ast.FormattedValue):
            text += text_in(piece)
            continue
        inner, is_converted = evaluate(frame, piece.value), piece.conversion >= 0
        if piece.format_spec and not is_converted and inner.origins:
            compute(frame, piece.value, lambda _: OPAQUE, [inner], rejects_none=True)
        is_plain = not (piece.format_spec or is_converted)
        pieces += [just(Const(text)), inner if is_plain else unknown(inner.doubt)]
        text = ""
    site = frame.site(node)
    value = just(Const(text, site=site))
    if is_cpp(written := written_text(node)):
        # Kernels that it takes in come first, as helpers do.
        return operators.template(frame, node, [*pieces[1::2], _kernel(frame, node, written)])
    if pieces:
        value = operators.template(frame, node, [*pieces, value])
        sited = (
            (m, replace(a, site=site) if isinstance(a, Const) else a) for m, a in value.alternatives
        )
        value = Value(tuple(sited), value.origins, value.guards)
    # A launch takes its findings from elsewhere, and its strings have many values.
    if not (frame.is_helper or frame.evaluation.launch) and (
        value.origins or any(is_gpu_text(t) for _, t, _ in value.strings())
    ):
        frame.emit(Literal(node, value))
    return value


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return conditions.decide(frame, node).value
    operand = evaluate(frame, node.operand)
    if isinstance(node.op, ast.USub):
        return compute(frame, node, lambda number: -number, [operand])
    return unknown(operand.doubt)


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    return operators.arithmetic(frame, node, left, type(node.op).__name__, right)


def _comparison(frame: Frame, node: ast.Compare) -> Value:
    left, events = evaluate(frame, node.left), frame.evaluation.events
    first_event, results = len(events), []
    for operator, comparator in zip(node.ops, node.comparators, strict=True):
        right = evaluate(frame, comparator)
        symbol = operators.COMPARISONS[type(operator)]
        results.append(operators.compare(frame, node, left, symbol, right))
        if len(node.ops) == 1 and options.is_narrowed(left):
            return options.recall(options.match(node.left, left, symbol, right), results[0])
        left = right
    if len(results) == 1:
        return results[0]
    result = compute(frame, node, lambda *each: all(each), results)
    # A range, as in `90 <= sm < 100`, is one test, which goes by its lower end.
    match [e for e in events[first_event:] if isinstance(e, Comparison) and e.node is node]:
        case [one, other] if one.operator[0] == other.operator[0] and one.operator[0] in "<>":
            lower, upper = (one, other) if one.operator[0] == "<" else (other, one)
            lower.result, upper.reach = result, 0
    return result


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    container = objects.as_tuple(frame, node, evaluate(frame, node.value))
    return subscripts.item(frame, node, container, subscript_key(frame, node))


def subscript_key(frame: Frame, node: ast.Subscript) -> Value:
    key = evaluate(frame, node.slice)
    return UNKNOWN if isinstance(node.slice, ast.Tuple) else key


def _slice(frame: Frame, node: ast.Slice) -> Value:
    bounds: list[int | None] = []
    for bound in (node.lower, node.upper, node.step):
        atom = evaluate(frame, bound).only() if bound else Const(None)
        if isinstance(atom, Const) and isinstance(atom.value, int | None):
            bounds.append(atom.value)
    if len(bounds) < 3 or node.step:
        return UNKNOWN
    return just(Const(subscripts.Slice(bounds[0], bounds[1])))


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    statements.assign(frame, node.target, value)
    return value


def closure(frame: Frame, node: ast.FunctionDef | ast.Lambda, parameters: Names) -> Value:
    function = Closure(node, frame, frame.reach, parameters=parameters)
    if not frame.is_helper:
        frame.evaluation.closures.append(function)
    return just(function)


_EVALUATORS: dict[type[ast.AST], Callable[[Frame, Any], Value]] = {
    ast.Name: lambda frame, node: access.name(frame, node),
    ast.Attribute: lambda frame, node: access.attribute(frame, node),
    ast.Call: lambda frame, node: calls.call(frame, node),
    ast.Constant: _constant,
    ast.JoinedStr: _formatted,
    ast.Slice: _slice,
    ast.UnaryOp: _unary,
    ast.BinOp: _binary,
    ast.BoolOp: lambda frame, node: conditions.decide(frame, node).value,
    ast.Compare: _comparison,
    ast.IfExp: lambda frame, node: conditions.conditional(frame, node),
    ast.Subscript: _subscript,
    ast.NamedExpr: _named,
    ast.Lambda: lambda frame, node: closure(frame, node, {}),
    **dict.fromkeys(
        (ast.Yield, ast.YieldFrom), lambda frame, node: statements.yielded(frame, node)
    ),
    ast.Await: lambda frame, node: evaluate(frame, node.value),
    ast.Dict: lambda frame, node: containers.dictionary(frame, node),
    **dict.fromkeys(
        (ast.Tuple, ast.List, ast.Set), lambda frame, node: containers.display(frame, node)
    ),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
        lambda frame, node: containers.comprehension(frame, node),
    ),
}
