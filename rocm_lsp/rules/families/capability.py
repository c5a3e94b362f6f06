"""ROC701: the compute capability, which on ROCm is the gfx version."""

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from rocm_lsp.knowledge.arguments import argument_entry
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.rules.abilities import (
    BFLOAT16,
    FLASH_ATTENTION,
    FP8,
    GROUPED_PRODUCT,
    MX,
    TF32,
    Ability,
    is_portable,
    shows_text,
    withheld,
)
from rocm_lsp.rules.arms import Branch, Ending, branch_on
from rocm_lsp.rules.audience import gpu_names
from rocm_lsp.rules.choices import (
    only_names_generation,
    only_sets_options,
    only_tunes,
    pruning_hooks,
    runs_anywhere,
    tests_for_package,
    waits_for_package,
)
from rocm_lsp.rules.comparisons import PROPERTIES, Causes, is_table, numbers_in, sides_of, where
from rocm_lsp.rules.context import Context, came_from, is_spelled_out
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import (
    condition_around,
    events_in,
    is_about_rocm,
    knows_rocm,
    values_of,
)
from rocm_lsp.rules.no_gpu import names_amd
from rocm_lsp.rules.outcomes import Outcome, callers, here_or_in_callers, outcome_of
from rocm_lsp.rules.surroundings import carried_to
from rocm_lsp.semantics.domain.events import (
    Call,
    Comparison,
    Event,
    Failure,
    Import,
    Literal,
    ModuleImport,
    Test,
    Variable,
)
from rocm_lsp.semantics.domain.facts import api, is_absent, module_entry
from rocm_lsp.semantics.domain.guesses import asks_presence
from rocm_lsp.semantics.domain.values import Const, Site, Unknown, Value, just
from rocm_lsp.semantics.domain.versions import ORDERINGS
from rocm_lsp.semantics.domain.worlds import Mask, Worlds, stand_for_all
from rocm_lsp.semantics.index.purposes import SHOWS_TEXT
from rocm_lsp.semantics.project.loading import load_of
from rocm_lsp.syntax.nodes import is_simple, last_name, names_in, parameters_of, text_in
from rocm_lsp.text.patterns import regex

_CAPABILITY = ("torch.cuda.get_device_capability", f"{PROPERTIES}.major", f"{PROPERTIES}.minor")
_ARCHITECTURE = regex(r"\A(?!(?:-gencode=)?arch=)\S*(?:sm|compute)_\d\S*\Z")
"""As the value of `-gencode`, it is ROC802."""
_LEAST_MAJOR = 9
_RDNA2 = (10, 3)
_AMD_CAPABILITIES = ((9, 4), (9, 5), (11, 5), (12, 5), 94, 95)
_IS_GFX = "On ROCm the capability is the gfx version, such as `(9, 4)` on an MI300X"
_SPLIT_BY_VENDOR = "Keep the test for NVIDIA, and on ROCm decide by `gcnArchName`."
_OTHERWISE = f"Otherwise {_SPLIT_BY_VENDOR[0].lower()}{_SPLIT_BY_VENDOR[1:]}"
_TUNES = "That only chooses sizes for a kernel, which may not be the best for such a GPU."
_SETS_OPTIONS = "That only sets numbers or switches, which may not be the best for such a GPU."
_NAMES_CARD = "That only gives it the name of another card. What the name chooses is not judged."
_IS_OPTIONAL = "That matters only where the optional package that is tested with it is installed."

Generation = tuple[int, int]
_AMPERE, _ADA, _HOPPER = (7, 6), (8, 7), (9, 0)
"""The least threshold that shuts out the generation before."""
_STANDS_FOR = {BFLOAT16: (_AMPERE, (8, 6)), FP8: (_ADA, _HOPPER), MX: ((9, 1), (10, 0))}


class Gate(NamedTuple):
    """A comparison of the capability with NVIDIA's numbers."""

    context: Context
    event: Comparison
    causes: Causes
    passing: Mask
    """The targets that may count as the generation."""
    failing: Mask
    truth: bool
    """What the comparison gives for those that pass."""
    threshold: Generation | None

    def report(
        self, worlds: Mask, rest: str, verdict: Verdict, *related: tuple[Site, str]
    ) -> Report:
        known = self.context.worlds
        if not worlds & self.passing:
            who = (
                f"{gpu_names(known, known.gpus_in(worlds))} cannot pass for this NVIDIA generation"
            )
        elif stand_for_all(known.gpus_in(worlds)):
            who = "every AMD GPU meets this NVIDIA threshold"
        else:
            who = f"{gpu_names(known, known.gpus_in(worlds))} can pass for this NVIDIA generation"
        message = f"{_IS_GFX}, so {who}. {rest}"
        return Report(
            message, api(_CAPABILITY[0]), verdict=verdict, causes=[*self.causes, *related]
        )


@rule("ROC701", "compute-capability", Verdict.DIFFERS, Comparison, Literal, Variable)
def compute_capability(
    context: Context, event: Comparison | Literal | Variable
) -> Iterator[Report]:
    """The compute capability is held against NVIDIA's numbers, but on ROCm it is the gfx version.

    An MI250 reports `(9, 0)` and passes for Hopper, an MI300X `(9, 4)`, and Radeons `(10, 3)` to
    `(12, 0)`, which pass for Blackwell.

    ```python
    if torch.cuda.get_device_capability() >= (9, 0):
        use_hopper_kernels()
    ```

    The test is judged by what it decides, wherever its answer goes. It is a problem where the arm
    that an AMD GPU takes fails there, or goes without what that GPU has. It is advice where it only
    chooses bfloat16, TF32, flash attention, a kernel's sizes, a message, a card's name, or a
    variant in plain torch and Triton, and where a match with one generation only sets numbers or
    switches. It is not reported where a vendor test overrules it, where nothing uses it, or where
    it is a match that no AMD GPU meets.

    Where what follows is out of sight, the threshold decides. Up to 8.6 it mostly rules out old
    cards, and is advice unless `gpus` names one without bfloat16. 8.9 is taken to stand for fp8.
    From 9.0 it is taken to stand for NVIDIA's own kernels, and is a problem. A match that only
    RDNA2 meets is advice unless `gpus` names that.

    Keep the test for NVIDIA, and where `torch.version.hip` is set, decide by `gcnArchName`. Turning
    ROCm away is right for NVIDIA's own kernels, but would switch off what these GPUs have:

    - bfloat16: gfx908, gfx90a and every later target but gfx10xx.
    - fp8: gfx942 in the `fnuz` types; gfx950, gfx1250 and RDNA4 in NVIDIA's.
    - The MX formats: gfx950 and gfx1250.

    `torch.cuda.is_bf16_supported()` is no replacement. It is true on every AMD GPU, and on NVIDIA
    it counts emulation unless it is given `including_emulation=False`.
    """
    if isinstance(event, Comparison):
        if (gate := _gate(context, event)) and (report := _judge(gate)):
            yield report
    elif event.value and (causes := came_from(event.value, *_CAPABILITY)):
        targets = context.targets(event)
        texts = [text for _, text, _ in event.value.strings(targets)]
        named = any(map(_ARCHITECTURE.search, texts)) and not _is_only_label(context, event.node)
        is_arch = named or (isinstance(event, Variable) and event.name == "TORCH_CUDA_ARCH_LIST")
        if texts and is_arch and not context.is_amd_arm(event):
            message = (
                "On ROCm the capability is the gfx version, so this names an NVIDIA architecture "
                "that the GPU is not. Use `gcnArchName` where `torch.version.hip` is set."
            )
            # ROCm's builds do not read that variable.
            verdict = None if named and not knows_rocm(context) else Verdict.ADVICE
            yield Report(message, api(_CAPABILITY[0]), verdict=verdict, causes=causes)


def _is_only_label(context: Context, string: ast.AST) -> bool:
    """Whether it only goes into a hash or a message."""
    reached, _ = carried_to(context, string)
    ends = {last_name(each.func) for each in reached if isinstance(each, ast.Call)}
    if ends:
        return "encode" in ends or all(map(SHOWS_TEXT.fullmatch, ends))
    returned = [each.value for each in reached if isinstance(each, ast.Return)]
    return bool(returned) and all(map(_is_sentence, returned))


def _is_sentence(node: ast.AST | None) -> bool:
    """A command line has spaces too, but it has options."""
    words = "".join(map(text_in, node.values)).split() if isinstance(node, ast.JoinedStr) else []
    return len(words) > 1 and not any(word.startswith("-") and word != "--" for word in words)


def _gate(context: Context, event: Comparison) -> Gate | None:
    causes, own, other = sides_of(event, *_CAPABILITY)
    if not causes or not (targets := context.targets(event)) or context.is_amd_arm(event):
        return None
    beside = events_in(context, condition_around(context, event.node))
    if any(isinstance(each, Failure) and not targets & ~context.fatal(each) for each in beside):
        return None  # The condition raises first.
    numbers = numbers_in(own, targets)
    is_name = any(" " not in text for _, text, _ in own.strings(targets))
    if not (numbers or is_name) or Const(None) in other.atoms():
        return None
    if (
        not came_from(own, *_CAPABILITY[:2])
        or _is_minor(own, targets)
        or _knows_gfx(context, event)
    ):
        return None
    if event.operator in ("==", "!=") and not _may_name_generation(event, other):
        return None
    truth, threshold = event.operator in ("==", "in"), None
    if event.operator in ORDERINGS:
        if numbers_in(other, targets)[:1] == [0]:
            return None  # It only asks whether a GPU was found.
        truth = (event.operator in (">", ">=")) == (own is event.left)
        threshold = _threshold(
            context, event, other, (event.operator in (">", "<=")) == (own is event.left)
        )
    passing, failing = (where(event.result, each) & targets for each in (truth, not truth))
    if event.operator in ORDERINGS:
        passing |= targets & ~failing
    return Gate(context, event, causes, passing, failing & ~passing, truth, threshold)


def _may_name_generation(event: Comparison, other: Value) -> bool:
    """What comes from a call that is out of sight may as well be another GPU's capability."""
    node = event.node
    sides = (node.left, *node.comparators) if isinstance(node, ast.Compare) else ()
    unseen = sides[other is event.right] if sides else None
    if max(numbers_in(other, -1), default=1) <= 0:
        return False  # It stands for no GPU.
    return not (isinstance(other.only(), Unknown) and isinstance(unseen, ast.Call))


def _judge(gate: Gate) -> Report | None:
    context, event = gate.context, gate.event
    if is_table(event):
        message = f"An AMD GPU gets an NVIDIA entry, the default or an error. {_SPLIT_BY_VENDOR}"
        is_harmless = _prunes_configs(context) or (
            isinstance(event.node, ast.Call) and not gate.passing
        )
        verdict = Verdict.ADVICE if is_harmless else None
        return Report(
            f"{_IS_GFX}. {message}", api(_CAPABILITY[0]), verdict=verdict, causes=gate.causes
        )
    outcome = outcome_of(context, event, gate.truth, gate.passing)
    if report := _first_harm(gate, outcome) or _first_loss(gate):
        return report
    branches = [each for each in outcome.branches if not _is_settled(each, gate.passing)]
    if not (branches or outcome.escapes) or _is_probe(outcome):
        return None
    if advice := _why_harmless(gate, outcome, branches):
        return gate.report(gate.passing, advice, Verdict.ADVICE)
    report = _by_threshold(gate, branches)
    report = replace(report, once=event.inner) if event.inner else report
    return replace(report, verdict=Verdict.ADVICE) if _is_only_oldest(gate) else report


def _why_harmless(gate: Gate, outcome: Outcome, branches: list[Branch]) -> str:
    """Each place where the test decides may be harmless for a reason of its own."""
    reasons = () if outcome.escapes else map(partial(_harmless_choice, gate, outcome), branches)
    if reason := _if_all(reasons):
        return reason
    if _is_for_grouped_product(gate):
        return "That is harmless if it stands for torch's grouped product, which ROCm has."
    if _prunes_configs(gate.context):
        return _TUNES
    if _only_writes_down(gate, outcome, branches):
        return _SETS_OPTIONS
    if branches and all(only_names_generation(each.taken) for each in branches):
        return _NAMES_CARD
    return _IS_OPTIONAL if _stands_beside_presence(gate) else ""


def _if_all(reasons: Iterable[str]) -> str:
    first = ""
    for reason in reasons:
        if not reason:
            return ""
        first = first or reason
    return first


def _harmless_choice(gate: Gate, outcome: Outcome, branch: Branch) -> str:
    if _chooses_rightly(branch, gate.passing):
        return f"{_arm_taken(branch)}, and what that chooses runs on ROCm."
    if only_tunes(branch):
        return _TUNES
    # Where the other arm refuses or skips, its author has said that the generation is needed.
    if not branch.other.stops and runs_anywhere(branch.taken):
        return f"{_arm_taken(branch)}, which needs nothing of NVIDIA's."
    if branch.taken.ending is Ending.SKIPS:
        return "Such a GPU only skips a test."
    if _only_writes_down(gate, outcome, [branch]):
        return _SETS_OPTIONS
    if _only_misses_remark(branch):
        return "Such a GPU only misses a warning or a check that is meant for other cards."
    if only_names_generation(branch.taken):
        return _NAMES_CARD
    return _IS_OPTIONAL if waits_for_package(branch.taken) else ""


def _is_for_grouped_product(gate: Gate) -> bool:
    """The condition asks for it too, or the code that is let through or skipped names it."""
    context = gate.context
    condition = condition_around(context, gate.event.node)
    if any(
        e.attribute() in GROUPED_PRODUCT.signs
        for e in events_in(context, condition)
        if isinstance(e, Call)
    ):
        return True
    branch = branch_on(context, condition, gate.truth)
    is_skip = branch and Ending.SKIPS in (branch.taken.ending, branch.other.ending)
    return bool(branch and is_skip and GROUPED_PRODUCT.using(branch.events))


def _only_writes_down(gate: Gate, outcome: Outcome, branches: list[Branch]) -> bool:
    """It refuses nobody, calls nothing and names nothing. A threshold's switch may be a feature."""
    if outcome.is_offered or any(each.taken.stops or each.other.stops for each in branches):
        return False
    is_match = gate.event.operator not in ORDERINGS
    if outcome.escapes and not is_match:
        return False
    return all(only_sets_options(each.taken, with_switches=is_match) for each in branches)


def _only_misses_remark(branch: Branch) -> bool:
    """The other cards go on too, so the author has not said that the generation is needed."""

    def is_remark(node: ast.AST) -> bool:
        calls = branch.context.events_at(node.value, Call) if isinstance(node, ast.Expr) else []
        is_check = isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant)
        return is_check or any(map(shows_text, calls))

    simple = [*filter(is_simple, branch.other.walk())]
    is_idle = not branch.taken.nodes and branch.other.ending is Ending.GOES_ON
    return is_idle and bool(simple) and all(map(is_remark, simple))


def _stands_beside_presence(gate: Gate) -> bool:
    condition = gate.context.parent(gate.event.node)
    if not (isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And) and gate.truth):
        return False
    return any(tests_for_package(gate.context, each) for each in condition.values)


def _is_only_oldest(gate: Gate) -> bool:
    """Few projects that test for Blackwell are ported to RDNA2, unless they say so."""
    worlds = gate.context.worlds
    passing = {gpu.capability for gpu in worlds.gpus_in(gate.passing)}
    return passing == {_RDNA2} and not worlds.are_chosen


def _prunes_configs(context: Context) -> bool:
    """Whether Triton's autotuner calls the function to narrow its candidates."""
    hooks, helpers = pruning_hooks(context.module.project)
    return context.block in helpers and here_or_in_callers(context, lambda e: e.block in hooks)


def _first_harm(gate: Gate, outcome: Outcome) -> Report | None:
    for branch in outcome.branches:
        inside = set(branch.taken.walk())
        imports = (each for each in branch.context.evaluation.imports if each.node in inside)
        for event in (*branch.taken.events, *imports):
            worlds, what = _harm(branch.context, event, gate.passing)
            if worlds:
                rest = f"{_arm_taken(branch)} and reaches {what}. {_SPLIT_BY_VENDOR}"
                related = (_site(branch, event.node), "The arm fails here.")
                return gate.report(worlds, rest, Verdict.DIFFERS, related)
    return None


def _harm(context: Context, event: Event, passing: Mask) -> tuple[Mask, str]:
    """The worlds in which the event fails, and why."""
    if isinstance(event, Failure) and (cause := event.cause) and cause.verdict is Verdict.BREAKS:
        if cause.fails_on == "amd" and event.exception in (cause.raises, "ModuleNotFoundError"):
            fault = "has no ROCm build" if cause.kind is Kind.MODULE else "raises on ROCm"
            return context.fatal(event) & passing, f"`{cause.name}`, which {fault}"
    elif isinstance(event, ModuleImport) and not event.caught:
        if blocker := load_of(context.module.project, context.module.path, event.path).blocker:
            what = f"a module that needs `{blocker.entry.name}`, which has no ROCm build"
            return event.reach & blocker.worlds & passing, what
    elif isinstance(event, Call):
        if (entry := api(event.callee)) and entry.name == "torch._scaled_mm":
            lacking = context.unprotected(event, "RuntimeError") & ~FP8.having(context.worlds)
            return lacking & passing, "an fp8 product, which that hardware lacks"
        if (entry := module_entry(event.callee)) and entry.verdict is Verdict.BREAKS:
            return context.targets(event) & passing, f"`{entry.name}`, which has no ROCm build"
    for mask, text, _ in (found for value in values_of(event) for found in value.strings(passing)):
        if (entry := argument_entry(text)) and entry.verdict is Verdict.BREAKS:
            return context.targets(event) & mask, f"`{text}`, which has no ROCm build"
    return 0, ""


def _first_loss(gate: Gate) -> Report | None:
    for branch in outcome_of(gate.context, gate.event, not gate.truth, gate.failing).branches:
        if loss := withheld(branch, gate.failing, BFLOAT16, FP8, FLASH_ATTENTION):
            rest = f"{_arm_taken(branch)} and goes without {loss[0].name}, which it has."
            related = (_site(branch, branch.test), "The outcome is tested here.")
            return gate.report(loss[1], f"{rest} {_SPLIT_BY_VENDOR}", Verdict.DIFFERS, related)
    return None


def _is_settled(branch: Branch, passing: Mask) -> bool:
    """Whether a vendor test further on decides for the GPUs that pass."""
    context = branch.context
    tests = (each for each in branch.taken.events if isinstance(each, Test))
    if any(test.reach & passing and is_about_rocm(test) for test in tests):
        return True
    if _needs_absent_packages(branch, passing):
        return True
    if branch.other.ending is not Ending.SKIPS or context.enclosing(branch.test, ast.FunctionDef):
        return False
    last = Context(context.module, context.module.document.blocks[-1])
    context.module.depend_on_rows()
    return not last.targets(Event(branch.test, reach=passing & last.evaluation.exit))


def _needs_absent_packages(branch: Branch, passing: Mask) -> bool:
    """Whether all that the arm does lies behind further tests, which these GPUs fail."""
    context, arm = branch.context, branch.taken

    def is_closed(node: ast.AST) -> bool:
        tests = context.events_at(node.test, Test) if isinstance(node, ast.If) else []
        return (
            bool(tests)
            and not getattr(node, "orelse", None)
            and not any(t.true & passing for t in tests)
        )

    return bool(arm.nodes) and not arm.is_rest and all(map(is_closed, arm.nodes))


def _is_probe(outcome: Outcome) -> bool:
    """Whether the GPUs that pass only go on to try or ask for NVIDIA's kernels, and fall back."""

    def tries(branch: Branch) -> bool:
        imports = (each for each in branch.taken.events if isinstance(each, Import))
        tried = [each for each in imports if branch.context.enclosing(each.node, ast.Try)]
        only_tries = [type(node) for node in branch.taken.nodes] == [ast.Try]
        match branch.taken.nodes:
            case [ast.Return(value=ast.Call() as asked)] if not branch.other.stops:
                calls = branch.context.events_at(asked, Call)
                return any(asks_presence(each.callee.rpartition(".")[2]) for each in calls)
        return any(only_tries or is_absent(each.entry) for each in tried)

    return bool(outcome.branches) and not outcome.escapes and all(map(tries, outcome.branches))


def _chooses_rightly(branch: Branch, passing: Mask) -> bool:
    worlds, events = branch.context.worlds, branch.events
    if branch.taken.stops or not is_portable(branch.taken.events):
        return False
    if any(each.using(events) & passing & ~each.having(worlds) for each in (FP8, MX)):
        return False
    if worlds.are_chosen and BFLOAT16.using(events) & passing & ~BFLOAT16.having(worlds):
        return False
    if any(each.using(events) & passing for each in (BFLOAT16, FP8, TF32, FLASH_ATTENTION)):
        return True
    calls = [each for each in events if isinstance(each, Call) and not is_spelled_out(each)]
    only_says = all(isinstance(node, ast.Expr) for node in _statements(branch))
    return bool(calls) and only_says and not branch.other.stops and all(map(shows_text, calls))


def _statements(branch: Branch) -> Iterator[ast.AST]:
    nodes = (*branch.taken.walk(), *branch.other.walk())
    return filter(is_simple, nodes)


def _by_threshold(gate: Gate, branches: list[Branch]) -> Report:
    worlds, passing, threshold = gate.context.worlds, gate.passing, gate.threshold
    advice, is_problem = _SPLIT_BY_VENDOR, True
    if threshold is None and gate.event.operator in ORDERINGS:
        threshold, is_problem = _threshold_passed(gate)
    if threshold and threshold < _AMPERE:
        advice = f"That is harmless if it only rules out old NVIDIA cards. {_OTHERWISE}"
        is_problem = False
    elif threshold and (ability := _ability_from(threshold, branches)):
        advice = _advice_on(worlds, ability, passing, gate.failing)
        is_lacking = bool(passing & ~ability.having(worlds))
        is_problem = threshold >= _HOPPER or (is_lacking and (ability is FP8 or worlds.are_chosen))
    if not is_problem or not branches:
        return gate.report(passing, advice, Verdict.DIFFERS if is_problem else Verdict.ADVICE)
    branch = branches[0]
    related = (_site(branch, branch.test), "The outcome is tested here.")
    report = gate.report(passing, f"{_arm_taken(branch)}. {advice}", Verdict.DIFFERS, related)
    # One skip for ROCm settles all the gates of a test.
    is_skip = branch.other.ending is Ending.SKIPS and branch.context is gate.context
    return replace(report, once=gate.context.block) if is_skip else report


def _arm_taken(branch: Branch) -> str:
    if branch.taken.stops:
        return f"Such a GPU is {'refused' if branch.taken.ending is Ending.REFUSES else 'skipped'}"
    if branch.other.ending is Ending.SKIPS:
        return "Such a GPU runs the test"
    if branch.other.stops or branch.taken.is_rest:
        return "Such a GPU gets past the check"
    if isinstance(branch.context.parent(branch.test), ast.If) and not branch.taken.nodes:
        return "Such a GPU skips the body of the `if`"
    return f"Such a GPU takes the {'`if`' if branch.truth else '`else`'} arm"


def _site(branch: Branch, node: ast.AST) -> Site:
    return Site.of(branch.context.module, branch.context.block, node)


def _threshold(
    context: Context, event: Comparison, bound: Value, is_above: bool
) -> Generation | None:
    """The first NVIDIA generation on the upper side of an ordering, however it is spelt."""
    targets = context.worlds.amd
    # As in `major < 8 or (major == 8 and minor < 9)`.
    beside = () if is_above else events_in(context, condition_around(context, event.node))
    sides = (sides_of(each, *_CAPABILITY) for each in beside if isinstance(each, Comparison))
    minors = (numbers_in(b, targets) for c, own, b in sides if c and _is_minor(own, targets))
    minor = next(minors, [])
    options = (numbers_in(just(atom), targets) for atom in bound.atoms(targets))
    return max((_generation([*each, *minor], is_above) for each in options if each), default=None)


def _threshold_passed(gate: Gate) -> tuple[Generation | None, bool]:
    """The highest that the callers of a helper pass, and whether any is known."""
    if not _is_parameter(gate):
        return None, False
    calls = [call for user, use, call in callers(gate.context) if user.targets(use)]
    passed = [
        [n for v in call.operands() for n in numbers_in(v, -1)] if call else [] for call in calls
    ]
    known = [_generation(numbers, False) for numbers in passed if numbers and numbers[0] >= 3]
    return max(known, default=None), bool(known)


def _is_parameter(gate: Gate) -> bool:
    """Whether callers choose the bound. One that comes from out of sight says nothing."""
    function, slicer = gate.event.function, gate.context.block.slicer
    if gate.event.in_helper or function is None:
        return gate.event.in_helper
    _, own, _ = sides_of(gate.event, *_CAPABILITY)
    node = gate.event.node
    bound = (
        node.comparators[0] if isinstance(node, ast.Compare) and own is gate.event.left else node
    )
    names = slicer.behind(names_in(bound), through_calls=False)
    return any(each.arg in names for each, _ in parameters_of(function))


def _generation(numbers: list[float], is_above: bool) -> Generation:
    first = numbers[0]
    if first >= 20:
        tenths = first if first < 200 else first / 10
    elif len(numbers) > 1:
        tenths = first * 10 + numbers[1]
    else:
        tenths = first * 10 + 9 * (is_above and isinstance(first, int))
    return divmod(round(min(tenths, 999)) + is_above, 10)


def _is_minor(value: Value, targets: Mask) -> bool:
    return max(numbers_in(value, targets), default=_LEAST_MAJOR) < _LEAST_MAJOR


def _ability_from(threshold: Generation, branches: list[Branch]) -> Ability | None:
    """Hopper brought much besides fp8 that a test may be there for."""
    for ability, (low, high) in _STANDS_FOR.items():
        is_used = any(ability.using(each.events) for each in branches)
        if low <= threshold <= high and (threshold != _HOPPER or is_used):
            return ability
    return None


def _advice_on(worlds: Worlds, ability: Ability, passing: Mask, failing: Mask) -> str:
    having = ability.having(worlds)
    mistakes = [
        f"{switch} for {gpu_names(worlds, gpus)}, where the hardware {verb} it"
        for switch, mask, verb in (
            ("on", passing & ~having, "lacks"),
            ("off", failing & having, "has"),
        )
        if (gpus := worlds.gpus_in(mask))
    ]
    if not mistakes:
        return f"That is the right answer here if it stands for {ability.name}. {_OTHERWISE}"
    joined = ", and ".join(mistakes)
    return f"If it stands for {ability.name}, it turns that {joined}. {_SPLIT_BY_VENDOR}"


def _knows_gfx(context: Context, event: Comparison) -> bool:
    """Whether the code around was written with AMD's numbers in mind."""
    if isinstance(event.function, ast.FunctionDef) and names_amd(event.function.name):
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
