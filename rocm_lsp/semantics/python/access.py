"""Resolves names and attributes."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePosixPath

from packaging.version import Version

from rocm_lsp.semantics.domain import facts, guesses
from rocm_lsp.semantics.domain.events import Argument, Magic, Reference, Use
from rocm_lsp.semantics.domain.folding import OPAQUE, compute
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.queries import AS_WRITTEN, STOP
from rocm_lsp.semantics.domain.values import (
    HOLE,
    UNKNOWN,
    Atom,
    Axis,
    Class,
    Closure,
    Const,
    Function,
    Imported,
    Instance,
    Map,
    Member,
    Ref,
    Seq,
    Unknown,
    Value,
    choice,
    join,
    just,
    unknown,
)
from rocm_lsp.semantics.python import (
    containers,
    expressions,
    invocation,
    launched,
    objects,
    operators,
    run_inputs,
    special_methods,
)
from rocm_lsp.syntax.magics import MAGIC_MARK
from rocm_lsp.syntax.nodes import dotted_name
from rocm_lsp.syntax.words import CLASS_NAME
from rocm_lsp.text.patterns import regex

_NEED_NO_IMPORT = {
    name: just(Ref(name))
    for name in (*dir(builtins), "exit", "quit", "torch", "os", "sys", "subprocess")
}
"""A module that nothing binds is most likely one whose import is half-typed just now."""
_DEVICE_NAME = regex(r"(?:^|[._])dev(?:ice)?$")
_INDIRECT = (Ref, Imported, Closure, Function, Class)
_OFTEN_FAKED = ("torch.version.cuda", "torch.version.hip")
_ABOUT_A_FUNCTION = ("register", "cache_", "__doc__", "__name__", "__module__", "__qualname__")
_FLAGS = "absl.flags.FLAGS."
_PATH_PARTS = ("suffix", "stem")
_VERSION_PARTS = ("major", "minor", "micro", "release", "base_version", "public")


def each(frame: Frame, value: Value, action: Callable[[Atom], Value]) -> Value:
    """Do something with each alternative, in the worlds that have it."""
    if len(value.alternatives) == 1 and not frame.reach & ~value.alternatives[0][0]:
        result = action(value.alternatives[0][1])
        return result.guarded(value.guards) if value.guards else result
    here = frame.reach
    going_on = here & ~value.covered
    results = []
    for mask, atom in value.alternatives:
        if mask & here:
            frame.reach = mask & here
            results.append((mask & here, action(atom)))
            going_on |= frame.reach
    frame.reach = going_on
    return join(results).guarded(value.guards)


def name(
    frame: Frame, node: ast.Name, call: ast.Call | None = None, is_owner: bool = False
) -> Value:
    text = node.id
    if text == MAGIC_MARK:
        frame.emit(Magic(node))
        return unknown(Axis.VENDOR)  # What a command prints may tell the machines apart.
    if text == "__name__" and frame.evaluation.launch:
        return run_inputs.module_name(frame, frame.evaluation.launch)
    value = frame.names.get(text) or frame.enclosing(text) or _NEED_NO_IMPORT.get(text, UNKNOWN)
    if (
        not (call or is_owner or value is UNKNOWN)
        and frame.holds(text)
        and not isinstance(value.only(), Function | Class)
    ):
        frame.let_out(node, value)
    # What a block stores in its own `self`, the class's other methods know already.
    if (
        text in frame.mutated
        and not is_owner
        and (frame.is_helper or text != "self" or frame.evaluation.launch)
    ):
        value = objects.with_attributes(frame, text, value)
    return _loaded(frame, node, text, value, call)


def global_named(frame: Frame, node: ast.AST, key: Value, call: ast.Call) -> Value:
    """`globals()[key]`, where it is called."""

    def find(atom: Atom) -> Value:
        label = str(atom.value) if isinstance(atom, Const) else ""
        found = frame.globals(label) if label.isidentifier() else None
        return _loaded(frame, node, label, found, call) if found else unknown(key.doubt)

    return each(frame, key, find)


def attribute(frame: Frame, node: ast.Attribute, call: ast.Call | None = None) -> Value:
    if not isinstance(node.value, ast.Name):
        return attribute_of(frame, node, expressions.evaluate(frame, node.value), call)
    owner = name(frame, node.value, is_owner=not frame.holds(node.value.id))
    if owner.origins or owner.guards:
        expressions.record(frame, node.value, owner)
    return attribute_of(frame, node, owner, call)


def attribute_of(frame: Frame, node: ast.Attribute, owner: Value, call: ast.Call | None) -> Value:
    label = node.attr
    if frame.evaluation.launch and len(owner.alternatives) > 1 and not owner.is_by_vendor:
        # A `None` only holds the place of the object, or the run would end here anyway.
        objects_only = choice(each for each in owner.alternatives if each[1] != Const(None))
        owner = objects_only.derived(owner) if objects_only.covered == owner.covered else owner
    if label.startswith(_ABOUT_A_FUNCTION):
        frame.retract(node.value, owner)
    is_device = label == "type" and _DEVICE_NAME.search(dotted_name(node.value))
    if not call and (is_device or label == "is_cuda") and (launch := frame.evaluation.launch):
        if isinstance(atom := owner.only(frame.worlds.amd), Unknown) and atom.fields:
            is_device = None
        elif launch.uses_gpu and not _names_platform(frame, node.value):
            return just(Const("cuda" if is_device else True))
    if is_device and not call:
        owner = just(Ref("torch.device()"))
    stored = frame.names.get(dotted_name(node)) if isinstance(node.value, ast.Name) else None
    if stored is None:
        value = member(frame, node, owner, label, call)
        is_open = label == "is_cuda" and not call and value.only() == Unknown()
        return unknown(Axis.VENDOR) if is_open and _names_platform(frame, node.value) else value
    if rest := frame.reach & ~stored.covered:
        stored = join([(~rest, stored), (rest, member(frame, node, owner, label, call))])
    return _loaded(frame, node, label, stored, call)


def _names_platform(frame: Frame, node: ast.AST) -> bool:
    """A tensor's `is_cuda` is true on ROCm, but a platform's tells the vendors apart."""
    written = dotted_name(node.func if isinstance(node, ast.Call) else node)
    atom = (frame.lookup(written) or UNKNOWN).only()
    return "platform" in (atom.name if isinstance(atom, Ref | Imported) else written).lower()


def member(
    frame: Frame, node: ast.AST, owner: Value, label: str, call: ast.Call | None = None
) -> Value:
    def of(atom: Atom) -> Value:
        found = None
        if label == "__dict__" and call is None and frame.evaluation.launch:
            if table := objects.attributes_of(atom):
                return table
        if isinstance(atom, Ref):
            if atom.name.startswith("torch.ops."):
                frame.refer(label, Reference(node, None, frame.caught(), is_operator=True))
            value = _outside(
                frame, node, Ref(f"{atom.name}.{label}".removeprefix("builtins.")), call
            )
            if frame.passed and atom in frame.passed:
                frame.passed |= dict.fromkeys(value.origins, frame.passed[atom])
            return value
        if isinstance(atom, Const):
            if label == "value" and isinstance(atom.value, Member | str):
                return atom.value.value if isinstance(atom.value, Member) else just(atom)
            if label == "name" and isinstance(atom.value, Member):
                return just(Const(atom.value.name))
            found = _of_constant(frame, node, owner.within(frame.reach), label)
            return (
                unknown(owner.doubt) if found.only() == Unknown() and owner.is_by_vendor else found
            )
        if isinstance(atom, Imported):
            if atom.name:
                return member(frame, node, resolved(frame, atom), label, call)
            if frame.evaluation.launch:
                launched.import_lazily(frame, node, atom.path, [label])
            found = just(Imported(atom.path, label))
        elif isinstance(atom, Unknown) and atom.fields:
            found = dict(atom.fields).get(label)
        elif isinstance(atom, Instance) and label == "__class__":
            return just(atom.of)
        elif isinstance(atom, (Instance, Class)):
            found = _of_class(frame, node, atom, label)
            found = found or special_methods.missing_attribute(frame, node, atom, label)
        elif isinstance(atom, Map) and frame.evaluation.launch and not call:
            found = containers.keywords(just(atom)).get(label)  # As an `EasyDict` has it.
        elif isinstance(atom, Seq) and label in atom.labels:
            found = atom.items[atom.labels.index(label)]
        if not (found or frame.is_helper):
            is_own = isinstance(atom, Instance) and atom.of.block is frame.block.owner
            called: list[Argument] | None = (
                [Argument(node, UNKNOWN, starred=True)] if call else None
            )
            owner_of = atom if isinstance(atom, Instance) and is_own else None
            frame.refer(label, Reference(node, owner_of, frame.caught(), called))
        entry = None if found else facts.api(f"torch.Tensor.{label}")
        if entry and bool(call) != label.startswith("is_"):
            frame.emit(Use(node, entry.name, entry, call))
        return _loaded(frame, node, label, found or unknown(owner.doubt), call)

    return each(frame, owner, of)


def _loaded(frame: Frame, node: ast.AST, label: str, value: Value, call: ast.Call | None) -> Value:
    """Finish reading a stored value: follow imports, and look outside names up."""
    if value.origins or value.guards:
        frame.evaluation.touched += value.origins | value.guards
    only = value.alternatives[0][1] if len(value.alternatives) == 1 else None
    if type(only) is Unknown:
        is_open = not (value.origins or call) and guesses.is_telling(label, False)
        return (guesses.by_name(frame, node, label, called=False) if is_open else None) or value
    if not value.may_be(*_INDIRECT):
        return value

    def load(atom: Atom) -> Value:
        if isinstance(atom, Ref):
            return _outside(frame, node, atom, call)
        if isinstance(atom, Imported) and atom.name:
            # Merely naming a class tells nothing, and is not worth reading its file for.
            if call or not CLASS_NAME.fullmatch(atom.name):
                return _loaded(frame, node, label, resolved(frame, atom), call)
            frame.refer(atom.name, Reference(node, atom, frame.caught()))
        elif isinstance(atom, (Function, Class)) and not call:
            frame.refer(atom.block.name, Reference(node, atom, frame.caught()))
        elif isinstance(atom, Closure) and atom.is_live:
            atom.uses.append((frame.reach, frame.caught() if call else frozenset()))
        return just(atom)

    loaded = each(frame, value, load)
    return loaded.derived(value) if value.origins else loaded


def resolved(frame: Frame, atom: Imported) -> Value:
    return frame.module.project.exported(atom.path, atom.name, frame.evaluation.depth)


def meant(frame: Frame, value: Value) -> Atom | None:
    """Its only atom, with an imported name followed to what it stands for."""
    atom = value.only()
    return resolved(frame, atom).only() if isinstance(atom, Imported) and atom.name else atom


def _outside(frame: Frame, node: ast.AST, ref: Ref, call: ast.Call | None) -> Value:
    qualified = ref.name
    if qualified == "sys.argv" and frame.evaluation.launch:
        return run_inputs.command_line(frame.evaluation.launch)
    if frame.evaluation.launch and qualified.startswith(_FLAGS) and not call:
        return frame.evaluation.launch.flag(qualified.removeprefix(_FLAGS))
    if plain := _if_unremarkable(qualified, call is not None):
        return plain
    if guesses.may_be_vendor_test(qualified, call is not None) and not facts.api(qualified):
        if (definition := frame.module.project.installed(qualified)) is not UNKNOWN:
            return _loaded(frame, node, qualified, definition, call)
    if qualified in _OFTEN_FAKED and _is_faked(frame, ref.name):
        return unknown(Axis.VENDOR)
    value = facts.read(frame, node, ref, call)
    if qualified == operators.DEVICE_TYPE:
        return Value(UNKNOWN.alternatives, frame.origin(operators.DEVICE_TYPE, Axis.NONE, node))
    if call or value.origins or facts.api(qualified):
        return value
    return guesses.by_name(frame, node, qualified, called=False) or value


def _is_faked(frame: Frame, name: str) -> bool:
    """The file assigns it, as a port does to get past a check, or this test patches it."""
    owner, _, label = name.rpartition(".")
    may_patch = "patch" in frame.block.code or "setattr" in frame.block.code
    targets = frame.block.targets.patched if may_patch else ()
    written = [*frame.module.owners_assigned(label)]
    written += (each.removesuffix(f".{label}") for each in targets if each.endswith(f".{label}"))
    return any(each == owner or _outside_name(frame, each) == owner for each in written)


def _outside_name(frame: Frame, written: str) -> str:
    first, dot, rest = written.partition(".")
    atom = (frame.lookup(first) or UNKNOWN).only()
    return f"{atom.name}{dot}{rest}" if isinstance(atom, Ref) else ""


@lru_cache(8192)
def _if_unremarkable(name: str, called: bool) -> Value | None:
    is_known = facts.is_known(name) or name == operators.DEVICE_TYPE
    if is_known or guesses.may_be_vendor_test(name, called) or guesses.is_telling(name, False):
        return None
    return just(Ref(name, True))


def _of_constant(frame: Frame, node: ast.AST, owner: Value, label: str) -> Value:
    def get(value: object) -> object:
        if value is None or (isinstance(value, Version) and label in _VERSION_PARTS):
            return getattr(value, label if value else "absent")
        if frame.evaluation.launch and isinstance(value, str) and label in _PATH_PARTS:
            return OPAQUE if HOLE in value else getattr(PurePosixPath(value), label)
        return OPAQUE

    return compute(frame, node, get, [owner])


def _of_class(frame: Frame, node: ast.AST, owner: Instance | Class, label: str) -> Value | None:
    if isinstance(owner, Instance) and (given := dict(owner.fields).get(label)):
        is_fixed = not (frame.evaluation.launch and given.may_be(Const))
        return given if is_fixed or label not in frame.module.counters() else UNKNOWN
    of = owner.of if isinstance(owner, Instance) else owner
    query = invocation.query_for(frame, label) or AS_WRITTEN
    found = of.module.member(of.block, label, query, frame.block if frame.is_helper else None)
    function = found and found.only()
    if found and (described := special_methods.through_descriptor(frame, node, owner, found)):
        return described
    if not isinstance(function, Function):
        return objects.enum_member(of, label, found) if found and owner is of else found
    if not function.block.owner and isinstance(owner, Instance):
        return found  # A function that was stored in the instance is not bound to it.
    bound = Function(function.module, function.block, owner)
    if objects.is_property(function):
        frame.refer(label, Reference(node, bound, frame.caught(), []))
        if frame.follows_guards and frame.advisor.may_stop(bound, STOP):
            frame.chosen = node
        return invocation.follow(frame, node, bound, [], label)
    return just(bound)
