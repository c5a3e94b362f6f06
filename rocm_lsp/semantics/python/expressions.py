"""Evaluates an expression to its value in each world."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import libcst as cst

from rocm_lsp.knowledge.words import is_gpu_text
from rocm_lsp.semantics.domain.events import Literal
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import Frame, Names
from rocm_lsp.semantics.domain.values import UNKNOWN, Closure, Const, Value, just, unknown
from rocm_lsp.semantics.python import access, calls, conditions, containers, operators, statements
from rocm_lsp.syntax.trees import children

_SIMPLE_STRING = re.compile(r"""(\w*)(\"\"\"|'''|"|')""")


def evaluate(frame: Frame, node: cst.CSTNode) -> Value:
    frame.evaluation.steps += 1
    value = _EVALUATORS.get(type(node), _other)(frame, node)
    if value.origins or value.guards:
        record(frame, node, value)
    return value


def record(frame: Frame, node: cst.CSTNode, value: Value) -> None:
    if not frame.caller and (value.origins or value.guards):
        values = frame.evaluation.values
        # In an unrolled loop an expression has several values, and none is the one to show.
        values[node] = (0, UNKNOWN) if node in values else (frame.reach, value)


@lru_cache(1024)
def literal_text(prefix: str, quote: str, raw: str) -> str:
    if "r" in prefix or "\\" not in raw:
        return raw
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return str(ast.literal_eval(f"{quote}{raw} {quote}"))[:-1]
        except (SyntaxError, ValueError):
            return raw


def _other(frame: Frame, node: cst.CSTNode) -> Value:
    for child in children(node):
        evaluate(frame, child)
    return UNKNOWN


def _integer(_: Frame, node: cst.Integer) -> Value:
    return just(Const(node.evaluated_value)) if len(node.value) < 20 else UNKNOWN


def _string(frame: Frame, node: cst.BaseString) -> Value:
    pieces: list[Value] = []
    text = ""
    for part in string_parts(node):
        if isinstance(part, cst.SimpleString):
            found = _SIMPLE_STRING.match(part.value)
            assert found
            text += literal_text(
                found[1].lower(), found[2], part.value[found.end() : -len(found[2])]
            )
            continue
        for piece in part.parts:
            if isinstance(piece, cst.FormattedStringText):
                raw = piece.value.replace("{{", "{").replace("}}", "}")
                text += literal_text(part.prefix, part.quote, raw)
            elif isinstance(piece, cst.FormattedStringExpression):
                inner = evaluate(frame, piece.expression)
                if piece.format_spec and not piece.conversion and inner.origins:
                    compute(frame, piece, lambda _: OPAQUE, [inner], rejects_none=True)
                plain = not (piece.format_spec or piece.conversion or piece.equal)
                pieces += [just(Const(text)), inner if plain else unknown(inner.doubt)]
                text = ""
    if pieces:
        value = operators.template(frame, node, [*pieces, just(Const(text))])
        site = frame.site(node)
        sited = (
            (m, Const(a.value, a.sample, site) if isinstance(a, Const) else a)
            for m, a in value.alternatives
        )
        value = Value(tuple(sited), value.origins, value.guards)
    else:
        value = just(Const(text, site=frame.site(node)))
    if not frame.caller and (value.origins or any(is_gpu_text(t) for _, t, _ in value.strings())):
        frame.emit(Literal(node, value))
    return value


def string_parts(node: cst.CSTNode) -> list[cst.SimpleString | cst.FormattedString]:
    """The literals that stand side by side to make this string."""
    found = []
    while isinstance(node, cst.ConcatenatedString):
        found.append(node.left)
        node = node.right
    return [*found, node] if isinstance(node, cst.SimpleString | cst.FormattedString) else found


def _unary(frame: Frame, node: cst.UnaryOperation) -> Value:
    if isinstance(node.operator, cst.Not):
        return conditions.decide(frame, node).value
    operand = evaluate(frame, node.expression)
    if isinstance(node.operator, cst.Minus):
        return compute(frame, node, lambda number: -number, [operand])
    return unknown(operand.doubt)


def _binary(frame: Frame, node: cst.BinaryOperation) -> Value:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    return operators.arithmetic(frame, node, left, type(node.operator).__name__, right)


def _comparison(frame: Frame, node: cst.Comparison) -> Value:
    left = evaluate(frame, node.left)
    results = []
    for target in node.comparisons:
        right = evaluate(frame, target.comparator)
        symbol = operators.COMPARISONS[type(target.operator)]
        results.append(operators.compare(frame, node, left, symbol, right))
        left = right
    return results[0] if len(results) == 1 else compute(frame, node, lambda *r: all(r), results)


def _subscript(frame: Frame, node: cst.Subscript) -> Value:
    container = evaluate(frame, node.value)
    return operators.item(frame, node, container, subscript_key(frame, node))


def subscript_key(frame: Frame, node: cst.Subscript) -> Value:
    keys = []
    for element in node.slice:
        if isinstance(element.slice, cst.Index):
            keys.append(evaluate(frame, element.slice.value))
        elif isinstance(element.slice, cst.Slice):
            keys.append(_slice(frame, element.slice))
    return keys[0] if len(keys) == 1 else UNKNOWN


def _slice(frame: Frame, node: cst.Slice) -> Value:
    bounds: list[int | None] = []
    for bound in (node.lower, node.upper, node.step):
        atom = evaluate(frame, bound).only() if bound else Const(None)
        if isinstance(atom, Const) and isinstance(atom.value, int | None):
            bounds.append(atom.value)
    if len(bounds) < 3 or node.step:
        return UNKNOWN
    return just(Const(operators.Slice(bounds[0], bounds[1])))


def _named(frame: Frame, node: cst.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    statements.assign(frame, node.target, value)
    return value


def closure(frame: Frame, node: cst.FunctionDef | cst.Lambda, parameters: Names) -> Value:
    function = Closure(node, frame, frame.reach, parameters=parameters)
    if not frame.caller:
        frame.evaluation.closures.append(function)
    return just(function)


_EVALUATORS: dict[type[cst.CSTNode], Callable[[Frame, Any], Value]] = {
    cst.Name: lambda frame, node: access.name(frame, node),
    cst.Attribute: lambda frame, node: access.attribute(frame, node),
    cst.Call: lambda frame, node: calls.call(frame, node),
    cst.Integer: _integer,
    cst.Float: lambda _, node: just(Const(node.evaluated_value)),
    cst.SimpleString: _string,
    cst.FormattedString: _string,
    cst.ConcatenatedString: _string,
    cst.UnaryOperation: _unary,
    cst.BinaryOperation: _binary,
    cst.BooleanOperation: lambda frame, node: conditions.decide(frame, node).value,
    cst.Comparison: _comparison,
    cst.IfExp: lambda frame, node: conditions.conditional(frame, node),
    cst.Subscript: _subscript,
    cst.NamedExpr: _named,
    cst.Lambda: lambda frame, node: closure(frame, node, {}),
    cst.Yield: lambda frame, node: statements.yielded(frame, node),
    cst.Await: lambda frame, node: evaluate(frame, node.expression),
    cst.Dict: lambda frame, node: containers.dictionary(frame, node),
    **dict.fromkeys(
        (cst.Tuple, cst.List, cst.Set), lambda frame, node: containers.display(frame, node)
    ),
    **dict.fromkeys(
        (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp),
        lambda frame, node: containers.comprehension(frame, node),
    ),
}
