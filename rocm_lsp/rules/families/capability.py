"""ROC701: the compute capability, which on ROCm is the gfx version."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import libcst as cst

from rocm_lsp.knowledge.entries import Gpu, Verdict
from rocm_lsp.rules.audience import gpu_names
from rocm_lsp.rules.comparisons import PROPERTIES, is_table, numbers_in, sides_of, where
from rocm_lsp.rules.context import Context, came_from
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.semantics.events import Comparison, Failure, Import, Literal, Test, Variable
from rocm_lsp.semantics.facts import api, is_absent, stand_for_all
from rocm_lsp.semantics.values import Const, Seq, Unknown, Value
from rocm_lsp.semantics.versions import ORDERINGS
from rocm_lsp.semantics.worlds import Mask, Worlds, union

_CAPABILITY = ("torch.cuda.get_device_capability", f"{PROPERTIES}.major", f"{PROPERTIES}.minor")
_LEAST_MAJOR = 9
_AMD_CAPABILITIES = ((9, 4), (9, 5), (11, 5), (12, 5), 94, 95)
_SPLIT_BY_VENDOR = "Keep the test for NVIDIA, and on ROCm decide by `gcnArchName`."
_OTHERWISE = f"Otherwise {_SPLIT_BY_VENDOR[0].lower()}{_SPLIT_BY_VENDOR[1:]}"

Generation = tuple[int, int]
_AMPERE = (7, 6)
"""Anything above Turing's 7.5."""


class Feature(NamedTuple):
    """What a threshold often stands for, and some AMD GPUs have too."""

    name: str
    lowest: Generation
    highest: Generation
    is_on: Callable[[Gpu], bool]


_FEATURES = (
    Feature("bfloat16", _AMPERE, (8, 0), lambda gpu: gpu.bf16),
    Feature("fp8", (8, 7), (9, 0), lambda gpu: gpu.fp8 != "none"),
    Feature("MX scaling", (9, 1), (10, 0), lambda gpu: gpu.mx),
)


@rule("ROC701", "compute-capability", Verdict.DIFFERS, Comparison, Literal, Variable)
def compute_capability(
    context: Context, event: Comparison | Literal | Variable
) -> Iterator[Report]:
    """The compute capability is held against NVIDIA's numbers, but on ROCm it is the gfx version.

    An MI250 reports `(9, 0)` and passes for Hopper, an MI300X `(9, 4)`, and Radeons `(10, 3)` to
    `(12, 0)`, which pass for Blackwell. A threshold below 8.0 is advice, since it mostly rules out
    old cards. A match that no AMD GPU meets is not reported.

    ```python
    if torch.cuda.get_device_capability() >= (9, 0):
        use_hopper_kernels()
    ```

    Keep the test for NVIDIA, and where `torch.version.hip` is set, decide by `gcnArchName`. Turning
    ROCm away is right for NVIDIA's own kernels, but would switch off what these GPUs have:

    - bfloat16: gfx908, gfx90a and every later target but gfx10xx.
    - fp8: gfx942 in the `fnuz` types; gfx950, gfx1250 and RDNA4 in NVIDIA's.
    - The MX formats: gfx950 and gfx1250.

    `torch.cuda.is_bf16_supported()` is no replacement. It is true on every AMD GPU, and on NVIDIA
    it counts emulation unless it is given `including_emulation=False`.
    """
    if isinstance(event, Comparison):
        yield from _capability_compared(context, event)
    elif event.value and (causes := came_from(event.value, *_CAPABILITY)):
        targets = context.targets(event)
        texts = [text for _, text, _ in event.value.strings(targets)]
        named = any(re.search(r"(?:sm|compute)_\d", text) and " " not in text for text in texts)
        is_arch = named or (isinstance(event, Variable) and event.name == "TORCH_CUDA_ARCH_LIST")
        if texts and is_arch and not context.is_amd_arm(event):
            message = (
                "On ROCm the capability is the gfx version, so this names an NVIDIA architecture "
                "that the GPU is not. Use `gcnArchName` where `torch.version.hip` is set."
            )
            yield Report(message, api(_CAPABILITY[0]), causes=causes)


def _capability_compared(context: Context, event: Comparison) -> Iterator[Report]:
    causes, own, other = sides_of(event, *_CAPABILITY)
    if not causes or not (targets := context.targets(event)) or context.is_amd_arm(event):
        return
    numbers = numbers_in(own, targets)
    if not (numbers or any(own.strings(targets))) or Const(None) in other.atoms():
        return
    if not came_from(own, *_CAPABILITY[:2]) or _knows_gfx(context, event):
        return
    if numbers and max(numbers) < _LEAST_MAJOR:
        return  # The minor alone names no generation.
    ordered, bound = event.operator in ORDERINGS, next(iter(numbers_in(other, targets)), 99)
    if ordered and bound == 0:
        return  # It only asks whether a GPU was found.
    matching = where(event.result, event.operator in ("==", "in")) & targets
    if not ordered and not matching and not is_table(event):
        return
    at_least = (event.operator in (">", ">=")) == (own is event.left)
    if ordered:
        matching = where(event.result, at_least) & targets
    if matching and matching != targets and _is_turned_back(context, event, matching):
        return
    if _is_overruled(context, event, targets):
        return
    threshold = _threshold(event, other, targets, own is event.left) if ordered else None
    only_rules_out_old_cards = threshold is not None and threshold < _AMPERE
    advice = _SPLIT_BY_VENDOR
    if only_rules_out_old_cards:
        advice = f"That is harmless if it only rules out old NVIDIA cards. {_OTHERWISE}"
    elif threshold and (feature := _feature_from(threshold)):
        failing = where(event.result, not at_least) & targets
        if matching ^ failing == targets:  # Each GPU is known to go one way.
            advice = _advice_on(context.worlds, feature, matching, failing)
    message = (
        "On ROCm the capability is the gfx version, such as `(9, 4)` on an MI300X, so "
        f"{_consequence(context.worlds, matching)}. {advice}"
    )
    verdict = Verdict.ADVICE if only_rules_out_old_cards else None
    yield Report(message, api(_CAPABILITY[0]), verdict=verdict, causes=causes)


def _consequence(worlds: Worlds, matching: Mask) -> str:
    if not (gpus := worlds.gpus_in(matching)):
        return "this does not test what it does on NVIDIA"
    if stand_for_all(gpus):
        return "every AMD GPU meets this NVIDIA threshold"
    return f"{gpu_names(worlds, gpus)} can pass for this NVIDIA generation"


def _threshold(event: Comparison, bound: Value, targets: Mask, on_right: bool) -> Generation | None:
    """The first NVIDIA generation on the upper side of an ordering, however it is spelt."""
    if not (numbers := numbers_in(bound, targets)):
        return None
    is_pair = any(isinstance(atom, Seq) and len(atom.items) > 1 for atom in bound.atoms(targets))
    first, is_above = numbers[0], (event.operator in (">", "<=")) == on_right
    if is_pair and len(numbers) > 1:
        tenths = first * 10 + numbers[1]
    elif first < 20:
        tenths = first * 10 + 9 * (is_above and isinstance(first, int))
    else:
        tenths = first if first < 200 else first / 10
    return divmod(round(min(tenths, 999)) + is_above, 10)


def _feature_from(threshold: Generation) -> Feature | None:
    return next((each for each in _FEATURES if each.lowest <= threshold <= each.highest), None)


def _advice_on(worlds: Worlds, feature: Feature, passing: Mask, failing: Mask) -> str:
    having = union(mask for gpu, mask in worlds.by_gpu.items() if feature.is_on(gpu))
    mistakes = [
        f"{switch} for {gpu_names(worlds, gpus)}, where the hardware {verb} it"
        for switch, mask, verb in (
            ("on", passing & ~having, "lacks"),
            ("off", failing & having, "has"),
        )
        if (gpus := worlds.gpus_in(mask))
    ]
    if not mistakes:
        return f"That is the right answer here if it stands for {feature.name}. {_OTHERWISE}"
    joined = ", and ".join(mistakes)
    return f"If it stands for {feature.name}, it turns that {joined}. {_SPLIT_BY_VENDOR}"


def _is_overruled(context: Context, event: Comparison, targets: Mask) -> bool:
    """Whether the outcome is kept in a local name that a vendor test then makes of no account."""
    assignment = context.parent(event.node)
    if not event.function or not isinstance(assignment, cst.Assign):
        return False
    if not isinstance(local := assignment.targets[0].target, cst.Name):
        return False
    values = context.evaluation.values
    outcomes = {node: value for node, (_, value) in values.items()}
    outcomes |= {test.node: test.value for test in context.events(Test)}

    def is_moot(use: cst.CSTNode) -> bool:
        while isinstance(up := context.parent(use), cst.BooleanOperation):
            if not isinstance(up.operator, cst.And):
                break
            if up in outcomes and outcomes[up].atoms(targets) == [Const(False)]:
                return True
            use = up
        return False

    uses = [node for node in values if isinstance(node, cst.Name) and node.value == local.value]
    reached = (use for use in uses if values[use][0] & targets or not values[use][0])
    return bool(uses) and all(map(is_moot, reached))


def _is_turned_back(context: Context, event: Comparison, passing: Mask) -> bool:
    """Whether the GPUs that pass go on to probe for an NVIDIA-only module, and fall back."""
    if any(isinstance(atom, Unknown) for atom in event.result.atoms(passing)):
        # They are not followed past such a test, so no import is seen to fail.
        events = context.evaluation.events
        return any(
            isinstance(later, Import)
            and later.function is event.function
            and is_absent(later.entry)
            and context.enclosing(later.node, cst.Try)
            for later in events[events.index(event) :]
        )
    return any(
        failure.handler
        and failure.function is event.function
        and failure.exception == "ModuleNotFoundError"
        and context.targets(failure) == passing
        for failure in context.events(Failure)
    )


def _knows_gfx(context: Context, event: Comparison) -> bool:
    """Whether the code around was written with AMD's numbers in mind."""
    test: cst.CSTNode = event.node
    for ancestor in context.block.tree.ancestors(test):
        test = ancestor if isinstance(ancestor, cst.BooleanOperation) else test
    name = event.function.name.value if isinstance(event.function, cst.FunctionDef) else ""
    if re.search(r"(?<![a-z])(?:hip|rocm|amd|gfx)", f"{name} {context.uncommented(test)}".lower()):
        return True
    sides = (sides_of(other, *_CAPABILITY) for other in context.events(Comparison))
    return any(causes and _is_amds_own(bound) for causes, _, bound in sides)


def _is_amds_own(value: Value) -> bool:
    for mask, leaf in value.leaves():
        numbers = numbers_in(leaf, mask)
        if tuple(numbers) in _AMD_CAPABILITIES or (
            len(numbers) == 1 and numbers[0] in _AMD_CAPABILITIES
        ):
            return True
    return False
