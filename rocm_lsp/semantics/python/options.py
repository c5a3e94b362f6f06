"""Remembers an option that the target was turned away from, for a later test of the same option.

After `if is_rocm and fmt == "engine": raise`, an AMD machine never has `fmt == "engine"`.
"""

from __future__ import annotations

import ast
from typing import NamedTuple

from msgspec.structs import replace

from rocm_lsp.semantics.domain import guesses
from rocm_lsp.semantics.domain.events import Argument, Failure
from rocm_lsp.semantics.domain.frames import THOROUGH, Frame, State
from rocm_lsp.semantics.domain.taint import varies
from rocm_lsp.semantics.domain.values import (
    NO_ORIGINS,
    UNKNOWN,
    Atom,
    Axis,
    Const,
    Map,
    Origins,
    Seq,
    Unknown,
    Value,
    axes,
    choice,
)
from rocm_lsp.semantics.domain.worlds import AN_AMD, EVERYWHERE, Mask, union
from rocm_lsp.syntax.nodes import dotted_name, text_in

_TRUE, _FALSE = frozenset([True]), frozenset([False])
_NO = (Const(False), Const(None))
_MATCHES = {"==": True, "in": True, "!=": False, "not in": False}


class Option(NamedTuple):
    """A test of a name whose value is not known."""

    name: str
    value: Value
    if_true: frozenset[object]
    """What the value then is one of: some strings, or a truth value. Empty if that is open."""
    if_false: frozenset[object]
    reasons: Origins = NO_ORIGINS
    """The facts that went into those, if the test's outcome does not show them."""

    def negated(self) -> Option:
        return self._replace(if_true=self.if_false, if_false=self.if_true)


def switch(node: ast.AST, value: Value) -> Option | None:
    return _option(node, value, _TRUE, _FALSE)


def match(node: ast.AST, value: Value, symbol: str, other: Value) -> Option | None:
    atom = other.only(AN_AMD if axes(other.origins | other.guards) else EVERYWHERE)
    if symbol not in _MATCHES or isinstance(atom, Seq) != symbol.endswith("in"):
        return None
    items = [item.only() for item in atom.items] if isinstance(atom, Seq) and atom.exact else [atom]
    texts = [item.value for item in items if isinstance(item, Const) and not item.sample]
    if len(texts) < len(items) or not all(isinstance(text, str) for text in texts):
        return None
    option = _option(node, value, frozenset(texts), frozenset())
    return option if option is None or _MATCHES[symbol] else option.negated()


def looked_up(frame: Frame, node: ast.AST) -> Option | None:
    """`AVAILABLE[name]`, which holds for some names."""
    match node:
        case ast.Subscript(ast.Name(table), ast.Name(key)) | ast.Call(
            ast.Attribute(ast.Name(table), "get"), [ast.Name(key)]
        ):
            value = frame.names.get(key)
            flags = (frame.lookup(table) or UNKNOWN).only(AN_AMD) if value else None
            if value and isinstance(flags, Map) and flags.exact:
                pairs = (each for each in flags.pairs if each[1].only(AN_AMD) not in _NO)
                held = frozenset(text for name, _ in pairs for _, text, _ in name.strings())
                reasons = NO_ORIGINS.union(*(e.origins | e.guards for _, e in flags.pairs))
                return Option(key, value, held, frozenset(), reasons) if reasons else None
    return None


def _option(
    node: ast.AST, value: Value, if_true: frozenset[object], if_false: frozenset[object]
) -> Option | None:
    if value.may_be(Unknown) and (name := name_of(node)):
        return Option(name, value, if_true, if_false)
    return None


def name_of(node: ast.AST) -> str:
    """That of a variable or an attribute. An entry goes by `table.[key]`."""
    match node:
        case ast.Name() | ast.Attribute():
            return dotted_name(node)
        case ast.Subscript(table, key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
            return f"{dotted_name(table)}.[{text_in(key)}]" if text_in(key).isidentifier() else ""
    return ""


def _label(name: str) -> str:
    return name.rpartition(".")[2].strip("[]")


def opened(frame: Frame, node: ast.AST, value: Value) -> Value:
    """A field's plain default is only one of the values that a user may give it."""
    if type(node) is not ast.Attribute or frame.precise or frame.evaluation.launch:
        return value
    is_default = value.only() is not None and value.is_flag and not varies(value)
    return UNKNOWN if is_default else value


def asked(frame: Frame, node: ast.AST) -> Option | None:
    """The test that a helper was called for, as though it were written here."""
    if not frame.asked or frame.asked[0] is not node:
        return None
    name, if_true, if_false, reasons = frame.asked[1]
    value = frame.names.get(name, UNKNOWN)
    return Option(name, value, if_true, if_false, reasons) if value.may_be(Unknown) else None


def as_settled(frame: Frame, option: Option | None) -> Option | None:
    """With what other code has ruled out."""
    if not (option and "." in option.name and _is_worth_search(frame, option.value)):
        return option
    if not (narrowed := frame.advisor.settled(frame.module, _label(option.name))):
        return option
    return option._replace(value=_replacing(option.value, frame.worlds.amd, narrowed))


def by_namesakes(frame: Frame, node: ast.AST, value: Value) -> Value:
    """For a test of an unknown object's attribute or method."""
    named = node.func if isinstance(node, ast.Call) else node
    if not isinstance(named, ast.Attribute) or value != UNKNOWN:
        return value
    if not _is_worth_search(frame, value):
        return value
    answer = frame.advisor.answer_by_name(frame.module, named.attr)
    return value if answer is None else guesses.assume(frame, node, named.attr, answer)


def _is_worth_search(frame: Frame, value: Value) -> bool:
    """Only on the way to a finding."""
    evaluation = frame.evaluation
    if evaluation.depth != THOROUGH or evaluation.launch or not frame.function:
        return False
    is_open = Unknown() in value.atoms(frame.worlds.amd)
    return is_open and (frame.block.is_thin or not frame.is_helper)


def take_over(frame: Frame, argument: Argument, narrowed: Unknown) -> None:
    """What a helper has ruled out for its parameter."""
    name, amd = name_of(argument.node), frame.worlds.amd
    if name and argument.value.only(amd) == UNKNOWN.only():
        frame.names[name] = _replacing(argument.value, amd, narrowed)
        frame.evaluation.settled[_label(name)] = narrowed


def note_switched(frame: Frame, target: ast.AST, value: Value) -> None:
    """As by `if is_rocm: args.use_engine = False`, or by keeping an option that was checked."""
    if isinstance(kept := value.only(frame.worlds.amd), Unknown) and kept.reasons:
        frame.evaluation.settled[_label(name_of(target))] = kept
    if frame.worlds.amd & ~frame.reach or frame.is_helper:
        return
    is_flag = isinstance(atom := value.only(), Const) and isinstance(atom.value, bool)
    if is_flag and (not frame.reach & frame.worlds.nvidia or _is_fallback(frame, target)):
        reasons = frozenset(frame.evaluation.touched)
        narrowed = Unknown(ruled_out=frozenset([atom != Const(True)]), reasons=reasons)
        frame.evaluation.settled[_label(name_of(target))] = narrowed


def _is_fallback(frame: Frame, node: ast.AST) -> bool:
    """In a handler that the target gets to by a failure."""
    failures = (each for each in frame.evaluation.events if type(each) is Failure)
    handlers = [each.handler for each in failures if each.reach & AN_AMD]
    return bool(handlers) and any(each in handlers for each in frame.block.tree.ancestors(node))


def is_narrowed(value: Value) -> bool:
    return any(type(atom) is Unknown and atom.reasons for _, atom in value.alternatives)


def recall(option: Option | None, outcome: Value) -> Value:
    """The outcome of the test, with what was ruled out before."""
    if option is None:
        return outcome
    unknowns = [(m, atom) for m, atom in option.value.alternatives if isinstance(atom, Unknown)]
    if not any(atom.reasons for _, atom in unknowns):
        return outcome
    for needed, answer in ((option.if_true, False), (option.if_false, True)):
        still_open = union(mask for mask, atom in unknowns if not atom.is_none_of(needed))
        if needed and (sure := union(mask for mask, _ in unknowns) & ~still_open):
            decided = _replacing(outcome, sure, Const(answer))
            reasons = NO_ORIGINS.union(*(atom.reasons for _, atom in unknowns))
            return decided.guarded(reasons)
    return outcome


def learn(frame: Frame, option: Option, taken: State, other: State, reasons: Origins) -> None:
    """`taken` and `other` are the ends of the arms for which the option's test holds and fails.

    If no AMD machine leaves the first with the option as it was, those in the second rule it out.
    """
    name, value, amd = option.name, option.value, frame.worlds.amd
    is_replaced = taken.names.get(name, value) is not other.names.get(name, value)
    if not (taken.reach | other.reach) & frame.worlds.nvidia:
        reasons = reasons.union(frame.evaluation.touched)  # The vendor was tested further out.
    if not axes(reasons) & Axis.VENDOR or not other.reach & amd:
        return
    if (taken.reach & amd and not is_replaced) or other.names.get(name, value) is not value:
        return
    known = [atom for atom in value.atoms(amd) if isinstance(atom, Unknown)]
    if len(known) == 1:
        ruled_out, reasons = known[0].ruled_out | option.if_true, known[0].reasons | reasons
        one_of = known[0].one_of if option.if_true else option.if_false
        narrowed = replace(known[0], ruled_out=ruled_out, one_of=one_of, reasons=reasons)
        other.names[name] = _replacing(value, amd, narrowed)
        frame.evaluation.settled[_label(name)] = narrowed


def _replacing(value: Value, worlds: Mask, new: Atom) -> Value:
    """With the new atom in place of what is unknown in these worlds."""
    alternatives: list[tuple[Mask, Atom]] = []
    for mask, atom in value.alternatives:
        replaced = mask & worlds if isinstance(atom, Unknown) else 0
        alternatives += [(mask & ~replaced, atom), (replaced, new)]
    return choice(alternatives).derived(value)
