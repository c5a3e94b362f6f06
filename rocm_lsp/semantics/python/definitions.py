"""Evaluates one block, and the functions and classes that are defined in it."""

from __future__ import annotations

import ast

from rocm_lsp.semantics.domain import facts
from rocm_lsp.semantics.domain.events import Use
from rocm_lsp.semantics.domain.frames import CALLERS_HANDLER, THOROUGH, Catcher, Frame, Names
from rocm_lsp.semantics.domain.launches import COMPLETE
from rocm_lsp.semantics.domain.queries import Need, Query
from rocm_lsp.semantics.domain.taint import is_notable, varies
from rocm_lsp.semantics.domain.values import (
    KERNEL_SWITCH,
    UNKNOWN,
    Class,
    Closure,
    Function,
    Imported,
    Instance,
    Ref,
    Value,
    join,
    just,
    sequence,
)
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, EVERYWHERE, Mask, union
from rocm_lsp.semantics.python import (
    access,
    arguments,
    decorators,
    expressions,
    invocation,
    launched,
    objects,
    statements,
    summaries,
)
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.nodes import fields, first_parameter, has_decorator, parameters_of
from rocm_lsp.syntax.trees import Tree


def run_block(frame: Frame, tree: Tree, given: Names) -> None:
    """`frame` is the scope in which the block stands. `given` is what its callers pass."""
    evaluation, block = frame.evaluation, frame.block
    frame.follows_guards = evaluation.depth == THOROUGH or evaluation.focus is not None
    for statement in tree.statements:
        if block.kind is BlockKind.FUNCTION and isinstance(statement, ast.FunctionDef):
            _function_block(frame, statement, given)
        elif block.kind is BlockKind.CLASS and isinstance(statement, ast.ClassDef):
            evaluation.result = sequence(tuple, _class_header(frame, statement))
            statements.execute(frame, statement.body)
        else:
            statements.execute(frame, [statement])
            evaluation.names = frame.names
    for name in frame.mutated:
        if held := frame.lookup(name):
            if (changed := objects.with_attributes(frame, name, held)) is not held:
                evaluation.names[name] = changed
    evaluation.exit = frame.reach
    if evaluation.launch:
        launched.finish_closures(frame)
    # Closures run once their frame is complete, and may add more of their own.
    for closure in evaluation.closures:
        _closure(closure)
    evaluation.closures.clear()
    evaluation.touched.clear()
    evaluation.is_shared = True


def bind_child(frame: Frame, index: str) -> None:
    blocks = frame.block.children
    if index.isdigit() and int(index) < len(blocks):
        child = blocks[int(index)]
        frame.evaluation.children[child] = frame.reach
        frame.bind(child.name, frame.module.definition(child))


def local_function(frame: Frame, node: ast.FunctionDef) -> None:
    here = frame.reach
    value = expressions.closure(frame, node, _signature(frame, node))
    decorators.admit(frame, node)
    frame.reach = here
    frame.bind(node.name, value)


def local_class(frame: Frame, node: ast.ClassDef) -> None:
    outer = frame.leave()
    frame.enter(outer)
    _class_header(frame, node)
    if not frame.is_helper:
        statements.execute(frame, node.body)
    frame.enter(outer)
    frame.bind(node.name, UNKNOWN)


def mention(frame: Frame, node: ast.AST, reach: Mask = ANY_BRANCH) -> str:
    """Note the catalogued names in an annotation or a target, which is not read for a value."""
    name = ""
    if isinstance(node, ast.Name):
        found = frame.lookup(node.id) or just(Ref(node.id))
        name = next((atom.name for atom in found.atoms() if isinstance(atom, Ref)), "")
    elif isinstance(node, ast.Attribute):
        if isinstance(node.value, ast.Name | ast.Attribute) or reach == ANY_BRANCH:
            owner = mention(frame, node.value, reach)
            name = owner and f"{owner}.{node.attr}"
        else:
            expressions.evaluate(frame, node.value)
    elif not frame.is_helper:
        for _, child in fields(node):
            mention(frame, child, reach)
    if name and (entry := facts.api(name)):
        frame.emit(Use(node, name, entry), reach)
    return name


def _function_block(outer: Frame, node: ast.FunctionDef, given: Names) -> None:
    evaluation, module, block = outer.evaluation, outer.module, outer.block
    names = _signature(outer, node, COMPLETE in given)
    admission = decorators.admit(outer, node)
    wrapped = arguments.bind(Function(module, block), node, admission.arguments)
    names |= {name: value for name, value in wrapped.items() if varies(value)}
    first = first_parameter(node)
    receiver = None
    if block.owner and first and not has_decorator(node, "staticmethod"):
        owner, receiver = Class(module, block.owner), first.arg
        names[receiver] = just(owner if has_decorator(node, "classmethod") else Instance(owner))
    evaluation.parameters = dict(names)
    lookup = module.globals(evaluation.depth)
    frame = Frame(evaluation, module, block, outer.reach, lookup, lookup, names | given, node)
    switches = (names.get(name, UNKNOWN).atoms() for name in given)
    frame.precise = any(KERNEL_SWITCH in atoms for atoms in switches)
    frame.follows_guards = evaluation.depth == THOROUGH or evaluation.focus is not None
    if admission.caught:
        evaluation.catchers.append(Catcher(frame, CALLERS_HANDLER, admission.caught))
    summaries.run_body(frame, node)
    evaluation.catchers.clear()
    evaluation.result = join((state.reach, value) for state, value in frame.returns)
    final = Frame(evaluation, module, block, 0, lookup, lookup, function=node, shared=frame.shared)
    final.merge([state for state, _ in frame.returns], frozenset(evaluation.touched))
    if evaluation.launch:
        if frame.yields is not None:
            evaluation.result = summaries.result_of(frame, node, frame.lost)
        evaluation.changes = objects.changes_by(frame, given)
        leaving = union([frame.lost, *(state.reach for state, _ in frame.returns)])
        evaluation.returning = leaving
        evaluation.is_fatal = evaluation.may_end and not leaving & evaluation.worlds.amd
    for name, value in final.names.items():
        owner_name, _, attribute = name.partition(".")
        is_own = owner_name == receiver or (block.owner and owner_name == block.owner.name)
        is_changed = not attribute and name in frame.mutated and name in block.stores
        if name in frame.shared or is_changed:
            evaluation.names[name] = value
        elif attribute and is_own and (worlds := frame.changed_in.get(name)):
            is_everywhere = not evaluation.worlds.real & ~worlds
            if not is_everywhere:
                value = value.within(worlds).guarded(frozenset(evaluation.touched))
            evaluation.names[f".{attribute}"] = value


def _closure(closure: Closure) -> None:
    outer, node = closure.frame, closure.node
    reach, caught = closure.reach, frozenset[str]()
    if closure.uses:
        reach &= union(mask for mask, _ in closure.uses) | ANY_BRANCH
        caught = frozenset.intersection(*(names for _, names in closure.uses))
    names = {parameter.arg: UNKNOWN for parameter, _ in parameters_of(node)}
    names |= closure.parameters
    frame = Frame(
        outer.evaluation, outer.module, outer.block, reach, outer.lookup, outer.globals, names, node
    )
    frame.home, frame.follows_guards = outer, outer.follows_guards
    if caught:
        frame.evaluation.catchers.append(Catcher(frame, CALLERS_HANDLER, caught))
    summaries.run_body(frame, node)
    frame.evaluation.catchers.clear()


def _signature(frame: Frame, node: ast.FunctionDef, takes_defaults: bool = False) -> Names:
    """Evaluate what runs at `def`, and give what the parameters may be."""
    names = {}
    for parameter, written in parameters_of(node):
        default = expressions.evaluate(frame, written) if written else UNKNOWN
        options = [(EVERYWHERE, UNKNOWN), (EVERYWHERE, default)]
        names[parameter.arg] = join(options) if is_notable(default) else UNKNOWN
        if takes_defaults:
            names[parameter.arg] = default
        elif parameter.annotation and (kind := mention(frame, parameter.annotation)):
            if names[parameter.arg] is UNKNOWN:
                names[parameter.arg] = _instance_of(kind)
        elif parameter.annotation and names[parameter.arg] is UNKNOWN and not frame.is_helper:
            names[parameter.arg] = _annotated_object(frame, parameter.annotation)
    if node.returns:
        mention(frame, node.returns)
    return names


def _annotated_object(frame: Frame, annotation: ast.expr) -> Value:
    """An instance of the project's class, if those hold something of the machine's."""
    named = frame.lookup(annotation.id) if isinstance(annotation, ast.Name) else None
    if not named or not isinstance(atom := named.only(), Class | Imported):
        return UNKNOWN
    query = Query(Need.DATA, invocation.query_of(frame).depth)
    if not frame.advisor.exposes([named], frame.block.words.attributes, query):
        return UNKNOWN
    of = access.resolved(frame, atom).only() if isinstance(atom, Imported) else atom
    return just(Instance(of)) if isinstance(of, Class) else UNKNOWN


def _instance_of(kind: str) -> Value:
    if kind == "triton.language.constexpr":
        return just(KERNEL_SWITCH)
    named = facts.result_of(f"{kind}()")
    return just(named) if isinstance(named, Ref) else UNKNOWN


def _class_header(frame: Frame, node: ast.ClassDef) -> list[Value]:
    bases = [expressions.evaluate(frame, base) for base in node.bases]
    decorators.admit(frame, node)
    return bases
