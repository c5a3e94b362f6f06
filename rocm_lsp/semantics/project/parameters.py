"""What a function's callers pass it, where that can guard its code or mend a default."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.semantics.domain.events import Reference, Use
from rocm_lsp.semantics.domain.frames import NO_STORES, THOROUGH, Evaluation
from rocm_lsp.semantics.domain.queries import ANY, STOP
from rocm_lsp.semantics.domain.taint import is_notable
from rocm_lsp.semantics.domain.values import (
    KERNEL_SWITCH,
    UNKNOWN,
    Class,
    Const,
    Function,
    Given,
    Instance,
    Value,
    choice,
    join,
    just,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask
from rocm_lsp.semantics.project import usages
from rocm_lsp.semantics.project.relevance import (
    exposure,
    is_guarded,
    may_give,
    may_pass,
    meets,
    member_names,
    of_member,
)
from rocm_lsp.semantics.python import arguments, objects
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import (
    arguments_of,
    dotted_name,
    first_parameter,
    has_star,
    is_constant,
    last_name,
    names_in,
    parameters_of,
    walk,
)
from rocm_lsp.syntax.words import IMPLICIT

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module

MOST_CALLS = 40
"""Of a function with more, the parameters are not known."""
_OFF = just(Const(False))


def as_called(
    module: Module, block: Block, word: str = "", rows: Collection[int] = ()
) -> Evaluation:
    """The block's evaluation, with what all of its callers pass for the parameters that it tests.

    With a word or rows of the block, only the tests on the way to those statements count.
    """
    module.depend_on(block)
    if block.kind is not BlockKind.FUNCTION:
        return module.evaluate(block)
    own = module.signature(block).parameters
    notable = (name for name, value in own.items() if is_notable(value) or _is_switch(value))
    tested = block.slicer.behind(block.slicer.tested(word, rows))
    return with_arguments(module, block, tested.union(notable), word)


def as_inherited(user: Module, place: Block, module: Module, method: Block) -> Evaluation | None:
    """A base's method that calls this one, on the heir, if that replaces more of what it calls."""
    if not (place.owner and method.owner and place.definition) or place.owner is method.owner:
        return None
    heir, receiver = Class(module, method.owner), first_parameter(place.definition)
    called = place.words.own_attributes
    others = module.own_members(heir.block) & called - {method.name, place.name}
    if not (others and receiver and method.name in called):
        return None
    if Class(user, place.owner) not in objects.ancestry(heir):
        return None
    guards = (of_member(heir, each, query) for each in sorted(others) for query in (STOP, ANY))
    if not any(each.direct for each in guards):
        return None
    given = {receiver.arg: just(Instance(heir))}
    return user.run(place, THOROUGH, given, place.slicer.focus(method.name))


def waits_for_launch(kernel: Evaluation) -> bool:
    """Whether it has something that fails behind a switch, which only its launches can tell."""
    if not any(map(_is_switch, kernel.parameters.values())):
        return False
    unreached = (each for each in kernel.events if not each.reach & kernel.worlds.amd)
    uses = (each.entry for each in unreached if isinstance(each, Use))
    return any(entry.verdict is not Verdict.WORKS for entry in uses)


def with_arguments(
    module: Module, block: Block, wanted: frozenset[str], callee: str = ""
) -> Evaluation:
    """The block's evaluation, with what all of its callers pass for these parameters."""
    wanted &= block.parameters

    def compute() -> Evaluation:
        names = (name for name in module.signature(block).parameters if name in wanted)
        given = {name: value for name in names if (value := _passed(module, block, name))}
        if not given:
            return up_to(module, block, callee)
        return module.run(block, THOROUGH, given, block.slicer.focus(callee) if callee else None)

    found = module.project.memo.get((block, "as called", wanted, callee), compute, None)
    return found or up_to(module, block, callee)


def up_to(module: Module, block: Block, callee: str) -> Evaluation:
    """With the guards on the way to its calls of a function or, with none, with all."""
    module.depend_on(block)
    if not (callee and block.kind is BlockKind.FUNCTION and block.slicer.focus(callee)):
        return module.evaluate(block, THOROUGH)
    return module.project.memo.get(
        (block, "up to", callee),
        lambda: module.run(block, THOROUGH, None, block.slicer.focus(callee)),
        Evaluation(module.project.worlds, THOROUGH),
    )


def _passed(module: Module, block: Block, name: str) -> Value | None:
    """None as soon as one call shows that the target may come with anything."""

    def compute() -> Value | None:
        own = _declared(module, block, name)
        if isinstance(receiver := own.only(), Instance | Class) and block.owner:
            if not (isinstance(receiver, Instance) and _may_be_given(receiver.of, block)):
                return None
        calls: list[tuple[Mask, Value]] = []
        for reach, value in _arguments(module, block, name):
            if value is None or len(calls) == MOST_CALLS:
                calls.clear()
                if not isinstance(receiver, Instance):
                    return None
                break
            calls.append((reach, value))
        if not calls and isinstance(receiver, Instance) and receiver.of.block is block.owner:
            return _as_constructed(receiver.of, block)
        if not calls and _is_switch(own) and _is_unlaunched(module, block):
            return UNKNOWN  # Whoever launches it may pass anything.
        is_told = any(value is not _OFF for _, value in calls)
        return _joined(module, own, calls) if is_told else None

    return module.project.memo.get((block, "passed", name), compute, None)


def _is_unlaunched(module: Module, kernel: Block) -> bool:
    return not any(usages.mentioning(module, kernel))


def _may_be_given(of: Class, method: Block) -> bool:
    return objects.method(of, "__init__") is None or bool(_given_to_constructor(of, method)[1])


def _given_to_constructor(of: Class, method: Block) -> tuple[set[str], frozenset[str]]:
    """The attributes that the method tests, and the parameters behind them that tell something."""
    constructor = objects.method(of, "__init__")
    if constructor is None or constructor.block is method:
        return set(), frozenset()
    module, block = constructor.module, constructor.block
    stores = module.stores_of(block)
    tested = {label for label in _deciding_labels(of, method) if f".{label}" in stores}
    if not tested:
        return tested, frozenset()
    module.depend_on(block)
    names = block.slicer.behind(tested) & block.parameters - {"self"}
    return tested, frozenset(name for name in sorted(names) if _passed(module, block, name))


def _deciding_labels(of: Class, method: Block) -> set[str]:
    """Those in its tests, and what the helpers there read."""
    found = set(pending := sorted(method.slicer.deciding_names))
    for name in pending:
        if helper := _helper_named(of, name):
            helper.module.depend_on(helper.block)
            pending += sorted(fresh := helper.block.words.attributes - IMPLICIT - found)
            found |= fresh
    return found


def _helper_named(of: Class, name: str) -> Function | None:
    """A method, or a thin function that may be handed the object."""
    if name in member_names(of):
        return objects.method(of, name)
    module = of.module
    value = module.may_bind(name) and module.project.exported(module.path, name, NO_STORES)
    named = value.only() if value else None
    return named if isinstance(named, Function) and named.module.is_thin(named.block) else None


def _as_constructed(of: Class, method: Block) -> Value | None:
    """For a method whose callers do not show their object: any that the project makes."""
    tested, names = _given_to_constructor(of, method)
    if not (names and (constructor := objects.method(of, "__init__"))):
        return None
    module, block = constructor.module, constructor.block
    stored = with_arguments(module, block, names).names
    fixed = (e for e in sorted(tested) if module.storing(f".{e}", block.owner) == [block])
    fields = tuple((label, stored[f".{label}"]) for label in fixed if f".{label}" in stored)
    return just(Instance(of, fields)) if fields else None


def _arguments(module: Module, block: Block, name: str) -> Iterator[tuple[Mask, Value | None]]:
    """For each call that a target makes. None stands for one that tells nothing."""
    named = _called_as(block)
    files = module.project.mentions.files(named.name, module.path)
    if named.name.startswith("__") or len(files) > MOST_CALLS:
        return
    if any("__all__" in place.code for _, place in usages.quoting(module, named)):
        return
    for user, place in usages.mentioning(module, named):
        if place.is_import and user.path.stem == "__init__":
            yield 0, None
        if place.is_import:
            continue
        if place.kind is BlockKind.CLASS and named is not block:
            # An heir that has a constructor of its own is the only one to call this.
            if own := next(iter(user.binders("__init__", place)), None):
                yield from _passed_on(user, own, module, block, name)
                continue
        if block.name == "forward" and named is not block:
            if place.owner is not named:
                yield from _passed_on(user, place, module, block, name)
            continue
        yield from _passed_in(user, place, module, block, name)


def _passed_in(
    user: Module, place: Block, module: Module, block: Block, name: str
) -> list[tuple[Mask, Value | None]]:
    named = _called_as(block)

    def compute() -> list[tuple[Mask, Value | None]]:
        own = _declared(module, block, name)
        if own is UNKNOWN and _plainly_tells_nothing(user, place, module, block, name):
            return [(EVERYWHERE, _left_off(place, module, block, name))]
        found = _calls(user, place, up_to(user, place, named.name), module, named)
        given = [_given(module, block, name, own, each) for each in found]
        if None in given and (forwarded := _forwarded(place, block, name, found)):
            found = _calls(
                user, place, with_arguments(user, place, forwarded, named.name), module, named
            )
            given = [_given(module, block, name, own, each) for each in found]
        return (
            [(0, None)] if None in given else [*zip((e.reach for e in found), given, strict=True)]
        )

    return module.project.memo.get((place, "passes", block, name), compute, [(0, None)])


def _passed_on(
    user: Module, place: Block, module: Module, block: Block, name: str
) -> Iterator[tuple[Mask, Value | None]]:
    """By `super().__init__` to a constructor, or by `apply` to an autograd function."""
    user.depend_on(place)
    word = "apply" if block.name == "forward" else block.name
    if not may_pass(user, place, word, ANY):
        yield 0, None
        return
    found = up_to(user, place, word).references.get(block.name, [])
    calls = [e for e in found if isinstance(e.target, Function) and e.target.block is block]
    own = _declared(module, block, name)
    yield from [(e.reach, _given(module, block, name, own, e)) for e in calls] or [(0, None)]


def _plainly_tells_nothing(
    user: Module, place: Block, module: Module, block: Block, name: str
) -> bool:
    """Whether a call that no test of the machine guards passes nothing of the machine's.

    Most do, and the slices show that at a fraction of the cost of the caller's evaluation.
    """
    user.depend_on(place)
    named = _called_as(block)
    if not (place.mended() and block.definition) or place.kind is not BlockKind.FUNCTION:
        return False
    calls = (each for each in walk(*place.tree.statements) if isinstance(each, ast.Call))
    call = next((each for each in calls if last_name(each.func) == named.name), None)
    is_own = call and dotted_name(call.func) in (f"self.{named.name}", f"cls.{named.name}")
    if call is None or (named.owner and not (is_own and place.owner is named.owner)):
        return False
    written, position = arguments_of(call), _position(module, block, call, name)
    if position == arguments.RECEIVER or name not in _single_parameters(block.definition):
        return False
    nodes = [*filter(_is_starred, written)] if position is None else [written[position]]
    if is_guarded(user, place, named.name) or may_give(
        user, place, nodes, _read_by(module, block, name)
    ):
        return False
    names = place.slicer.behind(set().union(*map(names_in, nodes)))
    forwarded = (each for each in user.signature(place).parameters if each in names)
    return not any(
        is_notable(_declared(user, place, each)) or _passed(user, place, each) for each in forwarded
    )


def _left_off(caller: Block, module: Module, block: Block, name: str) -> Value | None:
    """Calls that all leave a switch at `False` spoil no other caller's guard."""
    assert block.definition
    defaults = {each.arg: default for each, default in parameters_of(block.definition)}
    named = [e for e in walk(*caller.tree.statements) if last_name(e) == _called_as(block).name]
    for node in named if is_constant(defaults.get(name), False) else [None]:
        call = node and caller.tree.parent(node)
        if not isinstance(call, ast.Call) or call.func is not node or has_star(call):
            return None
        if _position(module, block, call, name) is not None:
            return None
    return _OFF


def _position(module: Module, block: Block, call: ast.Call, name: str) -> int | None:
    assert block.definition
    given = [
        Given(UNKNOWN, getattr(e, "arg", None) or "", _is_starred(e)) for e in arguments_of(call)
    ]
    return arguments.positions(Function(module, block).unbound(), block.definition, given).get(name)


def _called_as(block: Block) -> Block:
    """A constructor goes by the name of its class, and so does an autograd function."""
    owner = block.owner
    is_applied = owner and block.name == "forward" and "@staticmethod" in block.code
    return owner if owner and (block.name == "__init__" or is_applied) else block


def _is_starred(argument: ast.AST) -> bool:
    return isinstance(argument, ast.Starred) or getattr(argument, "arg", "") is None


def _single_parameters(definition: ast.FunctionDef) -> set[str]:
    declared = definition.args
    return {each.arg for each in (*declared.posonlyargs, *declared.args, *declared.kwonlyargs)}


def _declared(module: Module, block: Block, name: str) -> Value:
    """What the signature says that the parameter may be."""
    return module.signature(block).parameters.get(name, UNKNOWN)


def _calls(
    user: Module, place: Block, evaluation: Evaluation, module: Module, block: Block
) -> list[Reference]:
    found = usages.usages_in(user, place, evaluation, module, block)
    return [each.reference for each in found if each.reference.reach & module.project.worlds.amd]


def _forwarded(caller: Block, callee: Block, name: str, calls: list[Reference]) -> frozenset[str]:
    """The caller's own parameters that the argument is made from."""
    definition = callee.definition
    if caller.kind is not BlockKind.FUNCTION or definition is None:
        return frozenset()
    names = set[str]()
    for call in calls:
        if isinstance(call.target, Function | Class) and call.arguments is not None:
            given = [each.given for each in call.arguments]
            position = arguments.positions(_callee(call.target, callee), definition, given).get(
                name
            )
            if position is None:
                is_gathered = name in (
                    each and each.arg for each in (definition.args.vararg, definition.args.kwarg)
                )
                nodes = [each.node for each in call.arguments if each.starred or is_gathered]
            elif position == arguments.RECEIVER:
                nodes = [getattr(call.node, "func", call.node)]
            else:
                nodes = [call.arguments[position].node]
            names.update(*map(names_in, nodes))
    return caller.slicer.behind(names) & caller.parameters


def _callee(target: Function | Class, block: Block) -> Function:
    if isinstance(target, Function):
        return target
    return Function(target.module, block, Instance(target))


def _given(module: Module, block: Block, name: str, own: Value, call: Reference) -> Value | None:
    definition, target = block.definition, call.target
    if (
        call.arguments is None
        or definition is None
        or target is None
        or isinstance(target, Instance)
    ):
        return None
    if not isinstance(target, Function):
        target = Function(module, block, Instance(Class(module, block.owner or block)))
    value = arguments.bind(target, definition, [each.given for each in call.arguments]).get(name)
    if not (value or _is_switch(own) or any(each.starred for each in call.arguments)):
        default = [each for each in own.alternatives if each[1] != UNKNOWN.only()]
        return choice(default).derived(own) if default and own.origins else None
    return value if value and _tells(module, block, name, value) else None


def _is_switch(default: Value) -> bool:
    return KERNEL_SWITCH in default.atoms()


def _read_by(module: Module, block: Block, name: str) -> frozenset[str]:
    """The attributes that may be read of a parameter, also after a constructor has kept it."""

    def compute() -> frozenset[str]:
        module.depend_on(block)
        keys = sorted(block.stores) if block.name == "__init__" else []
        kept = (key for key in keys if key[0] == "." and name in block.slicer.behind({key[1:]}))
        methods = (each for key in kept for each in module.containing(f"{key}."))
        others = (each.words.attributes for each in methods if each.owner is block.owner)
        return frozenset(block.words.attributes).union(*others)

    return module.project.memo.get((block, "reads of", name), compute, frozenset[str]())


def _tells(module: Module, block: Block, name: str, given: Value) -> bool:
    if _is_switch(own := _declared(module, block, name)):
        return all(isinstance(atom, Const) for atom in given.atoms(module.project.worlds.amd))
    if isinstance(atom := given.only(), Instance) and own is not UNKNOWN:
        return bool(atom.fields)
    found = exposure(module.project, given, ANY)
    return is_notable(own) or meets(module.project, [found], _read_by(module, block, name), ANY)


def _joined(module: Module, own: Value, calls: list[tuple[Mask, Value]]) -> Value:
    value, seen = join(calls), 0
    for mask, _ in value.alternatives if _is_switch(own) or len(calls) > 1 else ():
        if mask & seen & module.project.worlds.amd and (value.origins or value.guards):
            # The callers disagree, which is no guard and nothing to be in doubt about.
            return Value(value.alternatives) if _is_switch(own) else UNKNOWN
        seen |= mask
    return join([(value.covered, value), (~value.covered, UNKNOWN)])
