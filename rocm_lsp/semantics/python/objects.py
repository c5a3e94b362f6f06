"""Instances of the project's classes, and records such as dataclasses."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import dropwhile, islice, takewhile

from msgspec.structs import replace

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import THOROUGH, Frame, Names
from rocm_lsp.semantics.domain.queries import DATA
from rocm_lsp.semantics.domain.taint import is_data, is_notable, varies
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Class,
    Const,
    Function,
    Instance,
    Map,
    Member,
    Ref,
    Unknown,
    Value,
    choice,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import AN_AMD, AN_NVIDIA, EVERYWHERE
from rocm_lsp.semantics.python import (
    access,
    calls,
    containers,
    invocation,
    launched,
    run_inputs,
    statements,
)
from rocm_lsp.semantics.python.arguments import RECEIVER
from rocm_lsp.syntax.nodes import dotted_name, first_parameter, has_decorator
from rocm_lsp.text.patterns import regex

_UNBOUND = ("staticmethod", "classmethod")
_FIELD = regex(r"\s*(\w+) *:(?!.*\b(?:ClassVar|KW_ONLY)\b)")
_HANDS_SELF_ON = regex(r"\breturn self$|^(?! *def ).*\w\(self[,)]", re.MULTILINE)
_DECORATOR = regex(r"@([\w.]+)")


def instance(frame: Frame, node: ast.AST, of: Class, arguments: list[Argument]) -> Value:
    """It keeps what its arguments bring. All else is known of the class."""
    made, constructor = Instance(of), method(of, "__init__")
    if frame.evaluation.launch and not constructor and _is_attribute_table(of):
        return record(frame, arguments)
    if not constructor and "TypedDict" in library_bases(of):
        return calls.MODELS["dict"](frame, Call(node, "dict", arguments)) or UNKNOWN
    is_chosen = frame.evaluation.launch or any(each.value.is_by_vendor for each in arguments)
    if is_chosen and is_enum(of) and len(arguments) == 1:
        text = arguments[0].value  # A member with a string for its value stays that string.
        return text if any(text.strings()) else unknown(text.doubt)
    if frame.evaluation.launch:
        launched.call_special(frame, node, made, "__new__")
        arguments = [*run_inputs.from_environment(frame, node, of, arguments), *arguments]
    block = constructor.block if constructor else None
    passes = any(invocation.is_worth_passing(frame, each.value, block) for each in arguments)
    passes |= (is_run := frame.evaluation.launch is not None)
    if constructor:
        made = _constructed(frame, node, replace(constructor, receiver=made), arguments, passes)
    else:
        if frame.is_one_vendors:
            # A record that is built for one vendor may say so with plain constants.
            made = _filled(of, arguments, lambda value: value is not UNKNOWN, is_run)
        elif passes:
            made = _filled(of, arguments, partial(invocation.is_worth_passing, frame), is_run)
        if constructor := method(of, "__post_init__"):
            passes |= bool(made.fields)
            made = _constructed(frame, node, replace(constructor, receiver=made), [], passes)
    if frame.evaluation.launch:
        launched.foresee(frame, node, made)
    elif not made.fields and (doubt := calls.doubt_of(arguments)):
        return unknown(doubt)  # Any part of it may hold what it was given.
    return just(made)


def library_bases(of: Class) -> list[str]:
    """The last names of those that are not the project's."""
    bases = of.module.evaluate(of.block).result.leaves(depth=1)
    atoms = (atom for _, base in bases for atom in base.atoms())
    return [atom.name.rpartition(".")[2] for atom in atoms if isinstance(atom, Ref)]


def as_tuple(frame: Frame, node: ast.AST, value: Value) -> Value:
    """What is unpacked or indexed, where that is a `NamedTuple`."""
    if not (isinstance(made := value.only(), Instance) and "NamedTuple" in library_bases(made.of)):
        return value
    return sequence(tuple, (access.member(frame, node, value, e) for e in field_names(made.of)))


def _is_attribute_table(of: Class) -> bool:
    return "dict" in library_bases(of) and of.module.member(of.block, "__getattr__") is not None


def _filled(
    of: Class, arguments: list[Argument], matters: Callable[[Value], bool], is_run: bool
) -> Instance:
    """All of its fields or none, since the class's default would stand in for one left out."""
    given = by_name(arguments, field_names(of))
    if is_run and any(each.starred for each in arguments):
        return Instance(of, tuple((dict.fromkeys(field_names(of), UNKNOWN) | given).items()))
    return Instance(of, tuple(given.items()) if any(map(matters, given.values())) else ())


def method(of: Class, name: str) -> Function | None:
    found = of.module.member(of.block, name)
    return atom if isinstance(atom := found and found.only(), Function) else None


def bound(to: Instance, name: str) -> Function | None:
    return Function(found.module, found.block, to) if (found := method(to.of, name)) else None


def _constructed(
    frame: Frame, node: ast.AST, constructor: Function, arguments: list[Argument], passes: bool
) -> Instance:
    made = constructor.receiver
    assert isinstance(made, Instance)
    frame.received = None
    if passes:
        invocation.follow(frame, node, constructor, arguments, "")
    elif frame.evaluation.depth == THOROUGH:
        invocation.follow(frame, node, constructor.unbound(), arguments, "")
        return made
    after = frame.received.only() if frame.received else None
    return after if isinstance(after, Instance) else made


def _worth_keeping(
    frame: Frame, fields: Iterable[tuple[str, Value]]
) -> tuple[tuple[str, Value], ...]:
    return tuple(each for each in fields if invocation.is_worth_passing(frame, each[1]))


def record(frame: Frame, arguments: list[Argument]) -> Value:
    """An object whose attributes are the keywords, and the entries of a table that it is given."""
    tables = (containers.keywords(e.value) for e in arguments if not (e.keyword or e.starred))
    given = {name: value for table in tables for name, value in table.items()}
    named = (given | by_name(arguments, ())).items()
    fields = tuple(each for each in named if frame.evaluation.launch or is_notable(each[1]))
    return just(Unknown(calls.doubt_of(arguments), fields))


def by_name(arguments: list[Argument], order: Sequence[str]) -> Names:
    positional = takewhile(lambda each: not (each.keyword or each.starred), arguments)
    given = {each.keyword: each.value for each in arguments if each.keyword}
    return given | dict(zip(order, (each.value for each in positional), strict=False))


def field_names(of: Class) -> list[str]:
    """Of a dataclass or a named tuple. A base's come first."""
    of.module.depend_on_structure()
    members = (child.as_mended for child in of.block.children if _FIELD.match(child.code))
    own = [found[1] for member in members if (found := _FIELD.match(member.code))]
    bases = of.module.project.memo.get((of.block, "fields"), lambda: _inherited(of), list[str]())
    return list(dict.fromkeys([*bases, *own]))


def _inherited(of: Class) -> list[str]:
    return [name for base in reversed([*of.module.bases(of.block)]) for name in field_names(base)]


def with_attributes(frame: Frame, name: str, value: Value, names: Names | None = None) -> Value:
    """The object in a variable, with what has been assigned to its attributes since."""
    prefix = f"{name}."
    assigned = {
        key[len(prefix) :]: _whole(each)
        for key, each in (frame.names if names is None else names).items()
        if key.startswith(prefix)
    }
    if not assigned:
        return value
    kept = _worth_keeping(frame, assigned.items())

    def updated(atom: Atom) -> Atom:
        if not isinstance(atom, Instance | Unknown):
            return atom
        # What the class says of a field no longer holds either.
        plain = ((label, UNKNOWN) for label, _ in atom.fields if label in assigned)
        fields = tuple({**dict(atom.fields), **dict(plain), **dict(kept)}.items())
        return atom if fields == atom.fields else replace(atom, fields=fields)

    alternatives = tuple((mask, updated(atom)) for mask, atom in value.alternatives)
    return value if alternatives == value.alternatives else choice(alternatives).derived(value)


def attributes_of(atom: Atom | None) -> Value | None:
    """`vars`, for a record or a dataclass in a run."""
    if not isinstance(atom, Instance | Unknown):
        return None
    names = field_names(atom.of) if isinstance(atom, Instance) else []
    known: Names = {}
    if isinstance(atom, Instance):
        known = {name: atom.of.module.member(atom.of.block, name) or UNKNOWN for name in names}
    pairs = tuple((just(Const(name)), value) for name, value in (known | dict(atom.fields)).items())
    return just(Map(pairs, exact=bool(names) or isinstance(atom, Unknown))) if pairs else None


def with_fields(value: Value, given: Names) -> Value:
    changed = tuple(
        (mask, replace(atom, fields=tuple((dict(atom.fields) | given).items())))
        if isinstance(atom, Instance | Unknown)
        else (mask, atom)
        for mask, atom in value.alternatives
    )
    return value if changed == value.alternatives else choice(changed).derived(value)


def with_data(frame: Frame, value: Value, reader: Function) -> Value:
    """What an object's class holds becomes its fields, for which the caller then answers."""
    made = value.only()
    if not isinstance(made, Instance) or made.fields:
        return value
    reader.module.depend_on(reader.block)
    labels = frame.advisor.data_members(made.of, reader.block.words.attributes)
    held = ((label, made.of.module.member(made.of.block, label, DATA)) for label in labels)
    return with_fields(value, {label: each for label, each in held if each and is_data(each)})


def _whole(stored: Value) -> Value:
    """What only one vendor's arm assigns, beside whatever the others had."""
    rest = ~stored.covered
    if stored.guards and bool(rest & AN_AMD) != bool(rest & AN_NVIDIA):
        return join([(EVERYWHERE, stored), (rest, UNKNOWN)])
    return stored


def changes_by(callee: Frame, given: Names) -> Names:
    """What a function made of the objects that it was passed, by parameter."""
    if not (callee.mutated or (callee.shared and callee.home)):
        return {}
    callee.merge([state for state, _ in callee.returns])
    if (home := callee.home) and not home.evaluation.is_shared:
        outer = callee.shared | callee.mutated - callee.rebound - given.keys()
        home.names.update(
            (n, callee.names[n]) for n in outer if n in home.names and n in callee.names
        )
    names = (n for n in given if n in callee.mutated - callee.rebound and n in callee.names)
    after = {name: with_attributes(callee, name, callee.names[name]) for name in names}
    return {name: value for name, value in after.items() if value is not given[name]}


def write_back(
    caller: Frame, node: ast.AST, arguments: list[Argument], position: int, after: Value
) -> None:
    """Show the caller what a function did to one of its arguments."""
    if position == RECEIVER:
        caller.received = after
    holder = _receiver_of(caller, node) if position == RECEIVER else arguments[position].node
    if isinstance(holder, ast.Name):
        held, changed = (caller.lookup(holder.id) or UNKNOWN).only(), after.only()
        if isinstance(held, Instance) and isinstance(changed, Instance):
            after = just(replace(held, fields=changed.fields))  # It may have been `super()`.
        if caller.evaluation.launch:  # The callee was given these with the object.
            caller.names = {
                k: v for k, v in caller.names.items() if k.partition(".")[0] != holder.id
            }
        caller.mutate(holder.id, after)
    elif isinstance(holder, ast.Attribute) and caller.evaluation.launch:
        statements.change(caller, holder, after)


def _receiver_of(frame: Frame, call: ast.AST) -> ast.AST | None:
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return None
    owner = call.func.value
    if isinstance(owner, ast.Call) and dotted_name(owner.func) == "super" and frame.function:
        return (first := first_parameter(frame.function)) and ast.Name(first.arg)
    return owner


def forget_stores(frame: Frame, node: ast.AST, function: Function) -> None:
    """What a method assigns is no longer what the caller had put there."""
    module, block = function.module, function.block
    stores = module.stores_of(block) if frame.mutated and block is not frame.block else ()
    for name in frame.names if stores else ():
        if "." in name and (key := name[name.rindex(".") :]) in stores:
            frame.names[name] = unknown(frame.advisor.doubt_of_store(function, key))


def is_inherited(function: Function) -> bool:
    """Whether it is called on a subclass, which may replace what it uses."""
    of = function.receiver.of if isinstance(function.receiver, Instance) else function.receiver
    return of is not None and of.block is not function.block.owner


def reads_fields(function: Function) -> bool:
    """Whether a method may get at what its object was given, itself or through other methods."""
    if not isinstance(receiver := function.receiver, Instance) or not receiver.fields:
        return False
    methods, labels = [function], {label for label, _ in receiver.fields}
    for each in methods:
        each.module.depend_on(each.block)
        words = each.block.words
        if (
            labels & words.attributes
            or "super" in words.names
            or _HANDS_SELF_ON.search(each.block.code)
        ):
            return True
        found = (method(receiver.of, name) for name in sorted(words.own_attributes))
        methods += (other for other in found if other and other not in methods)
    return False


def is_property(function: Function) -> bool:
    module, block = function.module, function.block

    def compute() -> bool:
        module.depend_on(block)
        names = _DECORATOR.findall(block.code.partition("def ")[0])
        lines = (line for name in names for line in module.imports_binding(name))
        imported = (label for line in lines for label, to in line.names if to in names)
        return any(name.endswith("property") for name in (*names, *imported))

    return module.project.memo.get((block, "property"), compute, False)


def is_enum(of: Class) -> bool:
    return any(name.endswith(("Enum", "Flag")) for name in library_bases(of))


def enum_member(of: Class, label: str, value: Value) -> Value:
    """One whose value is a plain string stays that string, as it does in a `StrEnum`."""
    if not is_enum(of):
        return value
    atom = value.only()
    is_text = isinstance(atom, Const) and isinstance(atom.value, str) and not value.origins
    return value if is_text or label[0] == "_" else just(Const(Member(of.block, label, value)))


def member_named(frame: Frame, node: ast.AST, of: Class, name: Value) -> Value:
    def find(atom: Atom) -> Value:
        if isinstance(atom, Const) and str(atom.value).isidentifier():
            return access.member(frame, node, just(of), str(atom.value))
        return unknown(name.doubt)

    return access.each(frame, name, find)


def field_default(frame: Frame, call: Call) -> Value | None:
    """`dataclasses.field`, where its default depends on the machine."""
    value = None
    if default := call.argument(0, "default"):
        value = default.value
    elif factory := call.argument(None, "default_factory") or call.argument(None, "factory"):
        value = calls.invoke(frame, Call(call.node, ".", []), factory.value)
    return value if value and (varies(value) or frame.evaluation.launch) else None


def type_of(call: Call) -> Value | None:
    atom = call.arguments[0].value.only() if len(call.arguments) == 1 else None
    if isinstance(atom, Const) and type(atom.value) in (str, int, float, bool):
        return None if atom.sample else just(Ref(type(atom.value).__name__))
    return just(atom.of) if isinstance(atom, Instance) else None


def parent(frame: Frame) -> Value | None:
    """`super()`."""
    owner = frame.block.owner
    base = next(frame.module.bases(owner), None) if owner else None
    fields = own.fields if (own := _own_object(frame)) else ()
    return just(Instance(base, fields)) if base else None


def next_method(frame: Frame, name: str) -> Function | None:
    """`super().name`, on the object itself, so that what this calls in turn may be overridden."""
    if not (own := _own_object(frame)):
        return None
    classes = dropwhile(lambda each: each.block is not frame.block.owner, ancestry(own.of))
    later = (each for each in islice(classes, 1, None) if each.module.binders(name, each.block))
    found = method(home, name) if (home := next(later, None)) else None
    definition = found.block.definition if found else None
    is_plain = definition and not any(has_decorator(definition, each) for each in _UNBOUND)
    return Function(found.module, found.block, own) if found and is_plain else None


def _own_object(frame: Frame) -> Instance | None:
    first = first_parameter(frame.function) if frame.function else None
    held = frame.names.get(first.arg) if first else None
    own = with_attributes(frame, first.arg, held).only() if first and held else None
    return own if isinstance(own, Instance) else None


def ancestry(of: Class) -> list[Class]:
    """In Python's order for all but odd hierarchies: a shared base comes after all its heirs."""

    def compute() -> list[Class]:
        every = [of, *(each for base in of.module.bases(of.block) for each in ancestry(base))]
        return [*dict.fromkeys(reversed(every))][::-1]

    return of.module.project.memo.get((of.block, "ancestry"), compute, [of])
