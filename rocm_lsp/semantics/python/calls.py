"""Evaluates a call, by what is called."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable

from rocm_lsp.semantics.domain import facts, guesses
from rocm_lsp.semantics.domain.events import Argument, Call, Reference
from rocm_lsp.semantics.domain.frames import THOROUGH, Frame
from rocm_lsp.semantics.domain.launches import Extent
from rocm_lsp.semantics.domain.taint import is_data
from rocm_lsp.semantics.domain.values import (
    CAUGHT,
    NONE,
    UNKNOWN,
    Atom,
    Axes,
    Axis,
    Class,
    Closure,
    Const,
    Function,
    Imported,
    Instance,
    Map,
    Partial,
    Ref,
    Seq,
    Unknown,
    Value,
    axes,
    is_beyond_us,
    just,
    unknown,
)
from rocm_lsp.semantics.python import (
    access,
    containers,
    eager,
    environment,
    expressions,
    invocation,
    launched,
    namespaces,
    objects,
    statements,
    strings,
    subscripts,
    tensors,
)
from rocm_lsp.syntax.exits import PARSER_METHODS, TEST_METHOD
from rocm_lsp.syntax.nodes import dotted_name, last_name
from rocm_lsp.text.patterns import regex

Model = Callable[[Frame, Call], Value | None]
"""What a library's function does. Gives None if it has nothing to say about the call."""
MODELS: dict[str, Model] = {}
"""By qualified name, or `.name` for a method. `semantics.models` fills it."""
PARSER = Ref("argparse.ArgumentParser()")
PATTERN = "pattern"
"""The field in which a compiled regular expression keeps its text."""

_PURE = (
    *("collections", "dict", "functools", "itertools", "json", "math", "operator", "set", "str"),
    *("numpy.array", "torch.tensor"),
)
_ENDER = regex(r"parser|\bctx$", re.IGNORECASE)
"""argparse's parser, or click's context."""
_EXCEPTIONS = frozenset(name for name in dir(builtins) if name.endswith(("Error", "Exception")))
_PATH_PROBES = ("exists", "is_file", "is_dir", "is_char_device")


def call(frame: Frame, node: ast.Call) -> Value:
    target = node.func
    if not isinstance(target, ast.Attribute):
        if isinstance(target, ast.Name):
            callee = access.name(frame, target, node)
        elif isinstance(target, ast.Subscript):
            is_named = isinstance(target.value, ast.Name) and frame.holds(target.value.id)
            table = (
                access.name(frame, target.value, is_owner=True)
                if isinstance(target.value, ast.Name) and is_named
                else expressions.evaluate(frame, target.value)
            )
            key = expressions.subscript_key(frame, target)
            if _is_kernel(table):
                return _launch(frame, node, target.value, table)
            if namespaces.is_globals(target.value):
                callee = access.global_named(frame, target, key, node)
            else:
                callee = subscripts.item(frame, target, table, key)
            if is_named and any(isinstance(atom, Unknown) for atom in callee.atoms()):
                frame.let_out(target, table)
        else:
            callee = expressions.evaluate(frame, target)
        event = Call(node, f".{dotted_name(target)}", _arguments(frame, node))
        if frame.is_helper and callee is UNKNOWN and dotted_name(target) in frame.names:
            frame.evaluation.hands_out |= any(is_data(each.value) for each in event.arguments)
        return invoke(frame, event, callee)

    receiver = expressions.evaluate(frame, target.value)
    method = target.attr
    if method in ("warmup", "run") and _is_kernel(receiver):
        return _launch(frame, node, target.value, receiver)
    event = Call(node, f".{method}", _arguments(frame, node))
    held_in = dotted_name(target.value)
    is_ender = method in PARSER_METHODS and (_ENDER.search(held_in) or receiver.only() == PARSER)
    if method == TEST_METHOD or is_ender:
        frame.end()
        return NONE
    if frame.evaluation.launch and (result := _from_registry(frame, target, event)):
        return result
    if method in _PATH_PROBES and (doubt := doubt_of([Argument(target.value, receiver)])):
        return unknown(doubt)
    if isinstance(compiled := receiver.only(), Unknown) and compiled.fields:
        pattern = dict(compiled.fields).get(PATTERN)
        if pattern and f"re.{method}" in MODELS:
            arguments = [Argument(target.value, pattern), *event.arguments]
            return _outside(frame, Call(node, f"re.{method}", arguments))
    if model := MODELS.get(event.callee):
        if result := model(
            frame, Call(node, event.callee, [Argument(target.value, receiver), *event.arguments])
        ):
            return result
    if method in ("append", "add", "insert", "setdefault", "register"):
        containers.note_stored(frame, event.operands())
    if receiver.may_be(Seq):
        if method == "popleft":
            method, event.arguments = "pop", [Argument(node, just(Const(0)))]
        if after := containers.changed(receiver, method, event.arguments):
            frame.emit(event)
            statements.change(frame, target.value, after)
            return containers.popped(receiver, event.arguments) if method == "pop" else NONE
        if method == "copy":
            return receiver
        if is_beyond_us([receiver, *event.operands()]):
            return unknown(Axis.VENDOR)
    if method in strings.METHODS and all(isinstance(a, Const | Unknown) for a in receiver.atoms()):
        if result := strings.method(frame, event, receiver, method):
            frame.emit(event)
            return result
    if method in ("update", "setdefault", "pop", "clear"):
        if receiver.may_be(Map):
            after = containers.changed_table(receiver, method, event.arguments)
            statements.change(frame, target.value, after)
    if method in ("get", "pop") and event.arguments:
        if stored := containers.known_entry(receiver.only(), event.arguments[0].value):
            return stored
    if isinstance(mapping := receiver.only(), Map):
        return containers.map_method(frame, node, mapping, method, event.arguments)
    if isinstance(target.value, ast.Call):
        is_super = dotted_name(target.value.func) == "super"
        if is_super and (inherited := objects.next_method(frame, method)):
            return invoke(frame, event, just(inherited))
    return invoke(frame, event, access.attribute_of(frame, target, receiver, node))


def _from_registry(frame: Frame, method: ast.Attribute, call: Call) -> Value | None:
    """`MODELS.get("a")`, or `MODELS.build({"type": "a"})` with further entries for keywords."""
    if not (call.arguments and method.attr.startswith(("get", "build", "create"))):
        return None
    first, *rest = call.arguments
    options = containers.keywords(first.value)
    if not (found := launched.registered(frame, method.value, options.pop("type", first.value))):
        return None
    given = [*rest, *(Argument(first.node, each, name) for name, each in options.items())]
    return found if method.attr[0] == "g" else invoke(frame, Call(call.node, ".", given), found)


def _is_kernel(value: Value) -> bool:
    return bool(value.alternatives) and all(type(a) is Function for _, a in value.alternatives)


def _launch(frame: Frame, node: ast.Call, named: ast.AST, kernel: Value) -> Value:
    """Triton compiles the body, so only its constant parameters follow from the call."""
    event = Call(node, ".", _arguments(frame, node))
    frame.retract(named, kernel)
    event.caught = frame.caught()
    frame.emit(event)

    def start(function: Atom) -> Value:
        assert isinstance(function, Function)
        frame.refer(function.block.name, Reference(node, function, event.caught, event.arguments))
        if frame.evaluation.launch:
            launched.enter(frame, node, function, event.arguments)
        return UNKNOWN

    access.each(frame, kernel, start)
    return UNKNOWN


def invoke(frame: Frame, event: Call, callee: Value, is_written: bool = True) -> Value:
    """`is_written` is false for a call that the evaluator makes up."""
    label, node, arguments = event.callee[1:], event.node, event.arguments

    def call_one(atom: Atom) -> Value:
        if isinstance(atom, Partial):
            earlier = (Argument(node, *each) for each in atom.arguments)
            joined = sorted([*earlier, *arguments], key=lambda each: bool(each.keyword))
            return invoke(frame, Call(node, event.callee, joined), atom.function, is_written)
        if isinstance(atom, Imported) and atom.name:
            return invoke(frame, event, access.resolved(frame, atom), is_written)
        if isinstance(atom, Instance):
            special = objects.bound(atom, "__call__")
            if frame.evaluation.launch or any(is_data(each.value) for each in arguments):
                special = special or objects.bound(atom, "forward")
            atom = special or atom
        name = atom.name if isinstance(atom, Ref) else event.callee
        this = Call(node, name, arguments, atom if isinstance(atom, Function) else None)
        this.caught = frame.caught()
        if is_written:
            frame.emit(this)
        if frame.worlds.facts.entries:
            if answer := facts.teams_answer(frame, node, _full_name(atom)):
                return answer
        if isinstance(atom, (Ref, Unknown)) and (tensor := tensors.result(this)):
            return tensor
        if frame.evaluation.launch and isinstance(atom, Ref | Unknown) and name not in MODELS:
            launched.hand_over(frame, node, arguments)
        if isinstance(atom, Ref):
            return _outside(frame, this)
        if isinstance(atom, (Function, Class)):
            frame.refer(atom.block.name, Reference(node, atom, this.caught, arguments))
        if isinstance(atom, (Function, Closure)):
            return invocation.follow(frame, node, atom, arguments, label, node is not frame.idle)
        if isinstance(atom, Const) and callee.origins:
            return just(atom).derived(callee)  # A function that was read before it was called.
        if isinstance(atom, Class):
            return objects.instance(frame, node, atom, arguments)
        doubt = callee.doubt | doubt_of(arguments)
        return guesses.by_name(frame, node, label, called=True) or unknown(doubt)

    if len(callee.alternatives) > 1 and (axes(callee.guards) or frame.evaluation.depth == THOROUGH):
        frame.chosen = node
    if frame.evaluation.launch and len(callee.alternatives) > 1:
        launched.note_choice(frame, node, callee)
    return access.each(frame, callee, call_one)


def _full_name(callee: Atom) -> str:
    if not isinstance(callee, Function):
        return callee.name if isinstance(callee, Ref) else ""
    path, owner = callee.module.path.with_suffix(""), callee.block.owner
    parts = [*path.parts, *([owner.name] if owner else []), callee.block.name]
    return ".".join(part for part in parts if part != "__init__")


def doubt_of(arguments: list[Argument]) -> Axes:
    """How the result of a call that cannot be followed may depend on the machine."""
    doubt = Axis.NONE
    for argument in arguments:
        for _, atom in argument.value.alternatives:
            if type(atom) is not Unknown:
                doubt |= axes(argument.value.origins)
                if type(atom) is Const and isinstance(atom.value, str):
                    doubt |= Axis.VENDOR * guesses.names_vendor_thing(atom.value)
                elif type(atom) is Ref and atom.name == "torch.version":
                    doubt |= Axis.VENDOR
    return doubt


def _outside(frame: Frame, event: Call) -> Value:
    name = event.callee
    if (model := MODELS.get(name)) and (result := model(frame, event)):
        return result
    if name in _EXCEPTIONS:
        return just(CAUGHT)
    if known := facts.known_value(frame, event.node, name):
        return known
    named = facts.result_of(f"{name}()")
    if isinstance(named, Ref) or facts.api(name):
        return just(named)
    guess = guesses.by_name(frame, event.node, name, called=True)
    if not guess and _is_pure(name):
        given = event.operands()
        if is_beyond_us(given) or any(each.doubt & Axis.VENDOR for each in given):
            return unknown(Axis.VENDOR)
    return guess or unknown(doubt_of(event.arguments))


def _is_pure(name: str) -> bool:
    package, dot, _ = name.partition(".")
    return not dot or package in _PURE or name in _PURE


def _arguments(frame: Frame, node: ast.Call) -> list[Argument]:
    arguments = []
    for given in node.args:
        if type(given) is not ast.Starred:
            arguments.append(Argument(given, expressions.evaluate(frame, given)))
            continue
        value = expressions.evaluate(frame, given.value)
        if isinstance(atom := value.only(frame.reach & frame.worlds.real), Seq) and atom.exact:
            arguments += [Argument(given.value, item.derived(value)) for item in atom.items]
        elif length := containers.common_length(value):
            parts = (containers.part(value, index).derived(value) for index in range(length))
            arguments += [Argument(given.value, each) for each in parts]
        else:
            arguments.append(Argument(given.value, value, starred=True))
    for option in node.keywords:
        value = expressions.evaluate(frame, option.value)
        if option.arg == "env":
            environment.write_all(frame, option.value, value, Extent.FOR_CHILDREN)
        if option.arg:
            arguments.append(Argument(option.value, value, option.arg))
            continue
        if not (
            isinstance(atom := value.only(frame.reach & frame.worlds.real), Map) and atom.exact
        ):
            arguments.append(Argument(option.value, value, starred=True))
        unpacked = containers.keywords(value).items()
        arguments += (Argument(option.value, each, name) for name, each in unpacked)
    if last_name(node.func) in eager.TAKERS:
        eager.note_runs(frame, node, arguments)
    return arguments
