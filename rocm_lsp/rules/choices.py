"""Whether what an arm does is all in sight, here and in its helpers, and runs on any GPU."""

import ast
import builtins
import sys
from collections.abc import Iterator, Sequence

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules import surroundings
from rocm_lsp.rules.arms import Arm, Branch, Ending, branch_on, is_idle
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import events_in, values_of
from rocm_lsp.semantics.domain.events import Binding, Call, Event, Failure, Import, Use
from rocm_lsp.semantics.domain.guesses import NVIDIA_PRODUCT, asks_for_optional_package
from rocm_lsp.semantics.domain.values import (
    Class,
    Closure,
    Const,
    Function,
    Instance,
    Map,
    Seq,
    Unknown,
    Value,
)
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.python.tensors import METHODS
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import dotted_name, is_string, names_in, text_in, walk
from rocm_lsp.text.patterns import regex

_MOST_HELPERS = 40
_HOOK = "early_config_prune"
_COUNTING = (
    *("min", "max", "int", "len", "dict", "tuple", "list", "range"),
    *("triton.cdiv", "triton.next_power_of_2", "triton.Config", "math.ceil", "math.floor"),
    *("types.SimpleNamespace", "itertools.product"),
)
_WRITES_DOWN = (
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.If, ast.For, ast.Pass),
    *(ast.FunctionDef, ast.While, ast.Delete),
)
_VERSION_LABEL = regex(r"[\d.]+[af]?|[af]|ada")
_EVERYWHERE = frozenset(["torch", "triton", "numpy", "einops", *sys.stdlib_module_names])
_OF_A_GENERATION = regex(
    r"torch\.(?:ops|_C|backends|utils\.cpp_extension|distributed\._)|(?<!\._grouped)_mm\b|float[48]|ctypes"
    r"|descriptor|gluon|experimental|dot_scaled|inline_asm|subprocess|importlib|attention"
)
"""What those packages have that may be missing on a GPU, or that leads out of sight."""


def only_tunes(branch: Branch) -> bool:
    """Whether both arms only work out counts and sizes.

    One has to be written out, since a 0, a 1 or a name may be a switch.
    """
    sizes = list(_sizes(branch.context, [*branch.taken.nodes, *branch.other.nodes], set()))
    return all(sizes) and bool(sizes)


def only_sets_options(arm: Arm, *, with_switches: bool) -> bool:
    """Whether it writes down numbers and switches, and no name that could choose a backend."""
    for node in arm.walk():
        if isinstance(node, ast.Call | ast.Import | ast.ImportFrom):
            return False
        if is_string(node) and not _is_label(arm.context, node):
            return False
    if not with_switches:
        written = [node for node in arm.walk() if isinstance(node, ast.Constant | ast.Name)]
        read = [node for node in written if not isinstance(getattr(node, "ctx", None), ast.Store)]
        numbers = [getattr(node, "value", None) for node in read]
        return bool(numbers) and all(type(each) in (int, float) and each != 1 for each in numbers)
    return all(_holds_numbers(each.value) for each in arm.events if isinstance(each, Binding))


def _sizes(context: Context, nodes: Sequence[ast.AST], seen: set[Block]) -> Iterator[bool]:
    """True for each size, and False for anything that is more than arithmetic."""
    tests = (each for each in walk(*nodes) if isinstance(each, ast.Compare | ast.Subscript))
    compared = set(walk(*tests))
    idle = set(walk(*(each for each in walk(*nodes) if is_idle(context, each))))
    for node in (each for each in walk(*nodes) if each not in idle):
        if isinstance(node, ast.Constant) and node not in compared:
            if type(node.value) is int and node.value > 1:
                yield True
            elif isinstance(node.value, bool | float | str) and not _is_label(context, node):
                yield False
        elif isinstance(node, ast.stmt) and not isinstance(node, _WRITES_DOWN):
            value = getattr(node, "value", node)
            if not (isinstance(value, ast.Yield | ast.YieldFrom) or _is_label(context, value)):
                yield False
    for event in (each for each in events_in(context, *nodes) if each.node not in idle):
        if isinstance(event, Binding) and not _holds_numbers(event.value):
            yield False
        elif isinstance(event, Call) and not event.in_helper and event.callee not in _COUNTING:
            helper = event.target
            if _makes_record(context, event):
                continue
            if helper and helper.block.definition and len(seen) < _MOST_HELPERS:
                if helper.block not in seen:
                    seen.add(helper.block)
                    inner = Context(helper.module, helper.block)
                    yield from _sizes(inner, helper.block.definition.body, seen)
            elif not _is_local(context, event):
                yield False


def _makes_record(context: Context, call: Call) -> bool:
    callee = getattr(call.node, "func", None)
    uses = context.evaluation.references.get(dotted_name(callee).rpartition(".")[2], ())
    return any(isinstance(each.target, Class) and _is_record(each.target) for each in uses)


def _is_record(of: Class) -> bool:
    """Whether the class only holds values, as a kernel's configuration does."""
    of.module.depend_on_structure()
    methods = (each.name for each in of.block.children if each.kind is BlockKind.FUNCTION)
    is_passive = all(name.startswith("__") and name != "__call__" for name in methods)
    return is_passive and not any(of.module.bases(of.block))


def _is_label(context: Context, node: ast.AST) -> bool:
    """A key or a docstring."""
    is_said = isinstance(node, ast.Constant) and isinstance(context.parent(node), ast.Expr)
    return is_said or context.field(node) == "keys"


def _holds_numbers(value: Value) -> bool:
    atoms = (atom for _, leaf in value.leaves() for atom in leaf.atoms())
    return all(
        _is_record(atom.of)
        if isinstance(atom, Instance)
        else isinstance(atom, Const | Unknown | Seq | Map | Closure)
        for atom in atoms
    )


def _is_local(context: Context, call: Call) -> bool:
    return dotted_name(getattr(call.node, "func", None)) in _local_functions(context)


@surroundings.per_block
def _local_functions(context: Context) -> set[str]:
    return {each.name for each in surroundings.nodes(context) if isinstance(each, ast.FunctionDef)}


def runs_anywhere(arm: Arm) -> bool:
    """Whether it computes something, and with nothing but plain torch and Triton."""
    texts = (value for each in arm.events if isinstance(each, Binding) for value in values_of(each))
    if arm.stops or any(value.is_flag and Const(None) not in value.atoms() for value in texts):
        return False  # What that stands for is decided elsewhere.
    inside = set(arm.walk())
    helpers = [each for node, each in _helpers(arm.context) if node in inside]
    computes = helpers or any(_computes(each) for each in arm.events)
    if not computes or not all(_is_portable(arm.context, each) for each in arm.events):
        return False
    seen = {each.block for each in helpers}
    for helper in helpers:
        if len(seen) > _MOST_HELPERS:
            return False
        inner = Context(helper.module, helper.block)
        if not all(_is_portable(inner, each) for each in inner.evaluation.events):
            return False
        fresh = {each.block: each for _, each in _helpers(inner) if each.block not in seen}
        seen.update(fresh)
        helpers += fresh.values()
    return True


def pruning_hooks(project: Project) -> tuple[frozenset[Block], frozenset[Block]]:
    """The functions that Triton's autotuner narrows its candidates with, and all that they call."""

    def compute() -> tuple[frozenset[Block], frozenset[Block]]:
        paths = (p for p in project.mentions.files(_HOOK, project.root) if p.suffix == ".py")
        modules = map(project.imported, paths)
        users = (Context(m, b) for m in modules for b in m.containing(_HOOK) if b.mended())
        hooks = {
            f.block: f for user in users for at, f in _helpers(user) if user.key_of(at) == _HOOK
        }
        found, pending = set(hooks), [*hooks.values()]
        for each in pending:
            called = _helpers(Context(each.module, each.block))
            fresh = {f.block: f for _, f in called if f.block not in found}
            pending += list(fresh.values())[:_MOST_HELPERS]
            found.update(fresh)
        return frozenset(hooks), frozenset(found)

    return project.memo.get("pruning hooks", compute, (frozenset[Block](), frozenset[Block]()))


def _helpers(context: Context) -> Iterator[tuple[ast.AST, Function]]:
    """The functions and kernels that the block names."""
    for found in context.evaluation.references.values():
        yield from ((each.node, each.target) for each in found if isinstance(each.target, Function))


def _computes(event: Event) -> bool:
    return isinstance(event, Call) and event.callee.startswith("torch.")


def _is_portable(context: Context, event: Event) -> bool:
    if not event.reach & context.worlds.amd:
        return True
    if isinstance(event, Use):
        is_fine = event.entry.verdict in (Verdict.WORKS, Verdict.DEPRECATED) or event.entry.value
        return bool(is_fine) and not _OF_A_GENERATION.search(event.name)
    if isinstance(event, Import):
        return event.name.partition(".")[0] in _EVERYWHERE
    if isinstance(event, Call) and not event.target:
        package, _, name = event.callee.partition(".")
        if package:
            is_known = package in _EVERYWHERE or hasattr(builtins, event.callee)
            return is_known and not _OF_A_GENERATION.search(event.callee)
        is_launch = not name and any(node is event.node for node, _ in _helpers(context))
        return is_launch or bool(METHODS.fullmatch(name)) or _is_local(context, event)
    return not isinstance(event, Failure)


def tests_for_package(context: Context, test: ast.expr) -> bool:
    """Whether it is a flag or a helper that tries an import of something optional."""
    match test:
        case ast.Compare(asked, [ast.IsNot()], [ast.Constant(None)]):
            test = asked
    name = dotted_name(test.func if isinstance(test, ast.Call) else test)
    helpers = [call.target for call in context.events_at(test, Call) if call.target]
    blocks = [(each.module, each.block) for each in helpers]
    blocks += (
        (context.module, each) for each in context.module.binders(name) if not each.is_import
    )
    if not blocks:
        return asks_for_optional_package(name)
    is_caught = (module.trait(block, _takes_missing_import) for module, block in blocks)
    if asks_for_optional_package(name) and any(is_caught):
        return True
    tried = (name for each in blocks for name in _tried_imports(Context(*each)))
    return any(each.partition(".")[0] not in _EVERYWHERE for each in tried)


def _takes_missing_import(block: Block) -> bool:
    nodes = walk(*block.tree.statements) if block.mended() else ()
    caught = (each.type for each in nodes if isinstance(each, ast.ExceptHandler) and each.type)
    return any(names_in(each) & {"ImportError", "ModuleNotFoundError"} for each in caught)


def _tried_imports(context: Context) -> Iterator[str]:
    yield from (e.name for e in context.events(Import) if context.enclosing(e.node, ast.Try))
    for call in context.events(Call):
        is_tried = call.callee == "importlib.import_module" and call.caught
        if (is_tried or call.callee == "importlib.util.find_spec") and call.arguments:
            yield from (text for _, text, _ in call.arguments[0].value.strings())


def waits_for_package(arm: Arm) -> bool:
    """Whether it first of all leaves, unless an optional package is there."""
    match arm.nodes:
        case [ast.If(test=ast.UnaryOp(ast.Not(), asked), orelse=[]), *_]:
            missing = branch_on(arm.context, arm.context.parent(asked) or asked, True)
            ends = missing.taken.ending if missing else Ending.GOES_ON
            return ends is not Ending.GOES_ON and tests_for_package(arm.context, asked)
    return False


def only_names_generation(arm: Arm) -> bool:
    """Whether it gives a label such as `"sm90"`, `"9.0a"` or `"H100"`, and does nothing else."""
    match arm.nodes:
        case [ast.Return(value=label) | ast.Assign(value=label) | label]:
            text = text_in(label).lower() if label else ""
            return bool(NVIDIA_PRODUCT.fullmatch(text) or _VERSION_LABEL.fullmatch(text))
    return False
