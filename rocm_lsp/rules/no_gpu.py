"""Tells when code concludes that the machine has no GPU. All guesses from names are here."""

import ast
from collections.abc import Iterator

from rocm_lsp.rules.arms import Arm, Branch, branch_on
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import uses_other_runtime
from rocm_lsp.rules.surroundings import nodes
from rocm_lsp.semantics.domain.events import Binding, Call, Event, Test
from rocm_lsp.semantics.domain.values import Atom, Const, Seq, Value
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project.usages import mentioning
from rocm_lsp.syntax.nodes import dotted_name, text_in
from rocm_lsp.text.patterns import regex

_SAYS_NO_GPU = regex(
    r"\bno\b[\w -]{0,20}\bgpus?\b"
    r"|\bgpus?\b[\w ]{0,12}(?:not (?:available|found|detected)|unavailable"
    r"|(?<!nvidia gpu is )required)|(?:requires?|needs?) an? gpu|(?:back to|using|on) (?:the )?cpu",
)
_ONE_VENDOR = regex(r"nvidia|nvml|(?<![a-z])nv(?![a-z])|smi|nvlink")
_COUNT = regex(
    r"(?:count|num|(?<![a-z])n)_?(?:\w+_)?(?:gpu|dev|card)"
    r"|(?:gpu|device|card)s?_?(?:count|num|number|ids|list)(?![a-z])|gpus$|devices$|world_size$"
)
_PRESENCE = regex(
    r"(?:has|have|is|use|with|detect|check|any)_(?:\w+_)?(?:gpu|accelerator)s?$"
    r"|gpus?_(?:is_)?(?:available|present|found|detected|exists)"
)
_AMD_PRESENCE = regex(
    r"(?:has|have|is|use|detect|check)_(?:rocm|amd|hip)"
    r"(?:_?(?:gpu|device|card|platform|system|env|machine|smi|build|backend)s?)?$"
    r"|(?:rocm|amd|hip)_(?:\w+_)?(?:avail|found|present|detected|installed)"
)
_AMD_NAME = regex(r"(?<![a-z])(?:hip|rocm|amd|gfx|mi\d|[cr]dna)")
_BFLOAT16_QUESTION = regex(r"(?<![a-z])(?:bf16|bfloat16)(?![a-z])")


def names_amd(name: str) -> bool:
    return _AMD_NAME.search(name.lower()) is not None


def asks_for_bfloat16(name: str) -> bool:
    return _BFLOAT16_QUESTION.search(name.lower()) is not None


def is_cpu(atom: Atom) -> bool:
    return isinstance(atom, Const) and atom.value == "cpu"


def asks_for_gpu(name: str, amd_counts: bool = False) -> bool:
    """Whether a variable or function with this name holds how many GPUs there are, or if any."""
    name = name.lower()
    if _ONE_VENDOR.search(name):
        return False
    return bool(
        _COUNT.search(name) or _PRESENCE.search(name) or (amd_counts and _AMD_PRESENCE.search(name))
    )


def answers_gpu_question(context: Context, event: Event, amd_counts: bool = False) -> bool:
    """Whether the event is in a function, or in an assignment to a variable, with such a name."""
    names = [event.function.name] if isinstance(event.function, ast.FunctionDef) else []
    if assignment := context.enclosing(event.node, ast.Assign):
        names.append(dotted_name(assignment.targets[0]))
    if any(asks_for_gpu(name, amd_counts) for name in names):
        return True
    is_returned = context.enclosing(event.node, ast.Return) is not None
    return is_returned and _is_passed_on_as_answer(context, amd_counts)


def _is_passed_on_as_answer(context: Context, amd_counts: bool = False) -> bool:
    """Whether a function or a variable with such a name has nothing but the block's result."""
    for module, block in mentioning(context.module, context.block) if context.block.name else ():
        if not any(asks_for_gpu(name, amd_counts) for name in (block.name, *block.binds)):
            continue
        user = Context(module, block)
        calls = [c for c in user.events(Call) if c.target and c.target.block is context.block]
        if any(_is_whole_answer(user, call, amd_counts) for call in calls):
            return True
    return False


def _is_whole_answer(context: Context, call: Call, amd_counts: bool = False) -> bool:
    up = context.parent(call.node)
    if isinstance(up, ast.Call) and dotted_name(up.func) in ("len", "bool"):
        up = context.parent(up)
    if isinstance(up, ast.Return):
        return sum(isinstance(each, ast.Return) for each in nodes(context)) == 1
    return isinstance(up, ast.Assign) and asks_for_gpu(dotted_name(up.targets[0]), amd_counts)


def chooses_cpu(context: Context, probe: Event) -> bool:
    """Whether the probe stands in a test, in code that may end up on the CPU."""
    branch = context.enclosing(probe.node, ast.If, ast.IfExp)
    above = (probe.node, *context.block.tree.ancestors(probe.node))
    if not isinstance(branch, ast.If | ast.IfExp) or branch.test not in above:
        return False
    return not uses_other_runtime(context) and any(
        binding.function is probe.function and any(map(is_cpu, binding.value.atoms()))
        for binding in context.events(Binding)
    )


def _means_none(name: str, value: Value, worlds: Mask, amd_counts: bool = False) -> bool:
    atoms = value.atoms(worlds)
    if atoms and all(map(is_cpu, atoms)):
        return True
    return bool(atoms) and asks_for_gpu(name, amd_counts) and all(map(_is_nothing, atoms))


def concludes_none(
    context: Context, probe: Event, handler: ast.AST, worlds: Mask, amd_counts: bool = False
) -> bool:
    """Whether the worlds in which a probe failed end up with no GPU."""
    if isinstance(handler, ast.ExceptHandler):
        said = " ".join(_literals(Arm(context, [handler]))).lower()
        if _SAYS_NO_GPU.search(said) and not _ONE_VENDOR.search(said):
            return True
    after_probe = False
    for event in context.happenings:
        after_probe |= event is probe
        if after_probe and isinstance(event, Binding) and event.reach & worlds:
            inside = handler in context.block.tree.ancestors(event.node)
            if inside or isinstance(event.node, ast.Return):
                if _means_none(event.name, event.value, event.reach & worlds, amd_counts):
                    return True
    names = context.evaluation.names.items()
    return any(
        value.guards and _means_none(name, value, worlds, amd_counts) for name, value in names
    )


def _is_nothing(atom: Atom) -> bool:
    if isinstance(atom, Seq):
        return atom.exact and not atom.items
    return isinstance(atom, Const) and atom.value in (0, False)


def takes_for_no_gpu(context: Context, event: Test | Binding, targets: Mask) -> bool:
    """Whether a vendor test, or a name that is given its outcome, stands for "is there a GPU"."""
    if isinstance(event, Test):
        return sends_to_cpu(context, event, targets)
    if asks_for_gpu(event.name):
        # A helper whose result is the whole answer is reported itself.
        statement = context.enclosing(event.node, ast.Assign) or event.node
        helpers = (
            each
            for each in context.events(Call)
            if each.target and statement in context.block.tree.ancestors(each.node)
        )
        return _means_none(event.name, event.value, targets) and not any(
            _is_whole_answer(context, each) for each in helpers
        )
    atoms = event.value.atoms(targets) if isinstance(event.node, ast.Return) else []
    return bool(atoms) and all(map(_is_nothing, atoms)) and _is_passed_on_as_answer(context)


def branch_taken(context: Context, test: Test, targets: Mask) -> Branch | None:
    """The arms of a test that sends all the targets one way."""
    passes = bool(test.true & targets)
    return branch_on(context, test.node, passes) if passes != bool(test.false & targets) else None


def sends_to_cpu(context: Context, test: Test, targets: Mask) -> bool:
    """Whether the arm that the targets take is the CPU, or says that there is no GPU."""
    branch = branch_taken(context, test, targets)
    if not branch or isinstance(test.owner, ast.BoolOp):
        return False
    ours, here = branch.taken, targets & test.reach
    if _on_gpu(branch, here):
        return False
    first = Arm(context, ours.nodes[:1] if ours.is_rest else ours.nodes)
    if not any(isinstance(node, ast.If | ast.IfExp) for node in first.walk()):
        if any(map(_is_cpu_or_no_gpu, _literals(first))):
            return True
    if not _on_gpu(branch, context.worlds.nvidia):
        return False
    if not ours.nodes:
        bindings = context.events(Binding)
        starts_on_cpu = any(any(map(is_cpu, each.value.atoms(here))) for each in bindings)
        return starts_on_cpu or _moves(branch, context.worlds.nvidia)
    # At the end of a chain of other devices, or by way of a constant.
    return any(any(map(is_cpu, value.atoms())) for value in branch.values(here))


def _on_gpu(branch: Branch, worlds: Mask) -> bool:
    texts = (text for value in branch.values(worlds) for _, text, _ in value.strings())
    return any(text.partition(":")[0] == "cuda" for text in texts) or _moves(branch, worlds)


def _moves(branch: Branch, worlds: Mask) -> bool:
    calls = (each for each in branch.events if isinstance(each, Call) and each.reach & worlds)
    return any(call.callee.endswith(".cuda") for call in calls)


def _literals(arm: Arm) -> Iterator[str]:
    # Putting one tensor on the CPU is no verdict on the machine.
    nodes = (each for each in arm.walk() if arm.context.keyword_of(each) != "device")
    return filter(None, map(text_in, nodes))


def _is_cpu_or_no_gpu(text: str) -> bool:
    lowered = text.lower()
    return lowered.strip("_-") == "cpu" or bool(
        _SAYS_NO_GPU.search(lowered) and "nvidia" not in lowered
    )
