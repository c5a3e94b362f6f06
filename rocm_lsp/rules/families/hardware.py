"""ROC70x: what else the GPU says about itself, held against NVIDIA's values."""

import re
from collections.abc import Iterator
from functools import partial

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.audience import listing
from rocm_lsp.rules.comparisons import PROPERTIES, is_table, numbers_in, sides_of
from rocm_lsp.rules.context import Context, came_from
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import knows_rocm, uses
from rocm_lsp.rules.fixes.architecture import cut_features
from rocm_lsp.rules.no_gpu import is_cpu, sends_to_cpu
from rocm_lsp.semantics.domain.events import Binding, Comparison, Failure, Test
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.guesses import AMD_PRODUCT, NVIDIA_PRODUCT
from rocm_lsp.semantics.domain.values import Const, Seq, Value
from rocm_lsp.semantics.domain.versions import ORDERINGS
from rocm_lsp.semantics.domain.worlds import Mask, union

_NAME = ("torch.cuda.get_device_name", f"{PROPERTIES}.name")
_ARCH_NAME = f"{PROPERTIES}.gcnArchName"
_ARCH_LIST = "torch.cuda.get_arch_list"
_CUDNN = "torch.backends.cudnn.version"
_TRITON_TARGET = "triton.runtime.driver.active.get_current_target()"
_NOT_NUMBERS = (
    _ARCH_NAME,
    _ARCH_LIST,
    f"{_TRITON_TARGET}.arch",
    "jax.devices()[].compute_capability",
)


@rule("ROC702", "gpu-name", Verdict.DIFFERS, Comparison)
def gpu_name(context: Context, event: Comparison) -> Iterator[Report]:
    """The GPU's name is searched for NVIDIA products only, or is taken for a gfx target.

    An AMD GPU falls through a table of NVIDIA cards to its default. A list of cards to avoid is
    not reported, since an AMD GPU rightly is not on it. The name is a product's, such as
    `AMD Instinct MI300X`, and `gcnArchName` has the target.

    ```python
    name = torch.cuda.get_device_name()
    peak = 989e12 if "H100" in name else 312e12 if "A100" in name else 125e12
    ```
    """
    causes, _, other = sides_of(event, *_NAME)
    if not causes or not (targets := context.targets(event)):
        return
    texts = [text.lower() for _, text, _ in other.all_strings()]
    if any(text.startswith("gfx") for text in texts) and not uses(context, _ARCH_NAME):
        if not any(AMD_PRODUCT.search(t) and not t.startswith("gfx") for t in _all_sought(context)):
            message = (
                "The GPU's name is a product's, such as `AMD Instinct MI300X`, and no gfx target. "
                "Compare `gcnArchName` up to its first `:`."
            )
            yield Report(message, api(_NAME[0]), causes=causes)
        return
    sought = _all_sought(context)
    if (missing := _unlisted(context, sought)) and any(map(AMD_PRODUCT.search, texts)):
        message = f"{listing(missing)} is not among the AMD cards here, so it gets the default."
        yield Report(message, api(_NAME[0]), verdict=Verdict.ADVICE, causes=causes)
    if context.is_amd_arm(event) or any(AMD_PRODUCT.search(t) or "amd" in t for t in sought):
        return
    products = {name for text in sought for name in NVIDIA_PRODUCT.findall(text)} - {"nvidia"}
    # "H200" may be there only to tell it from "H20".
    products = {name for name in products if name[:-1] not in products}
    if not any(map(NVIDIA_PRODUCT.search, texts)):
        return
    if len(products) > 1 and (is_table(event) or _chooses_number(context, event)):
        message = (
            "Only NVIDIA cards are listed here, so an AMD GPU gets the default or an error. "
            "Add the AMD products that you run on, such as `MI300X`."
        )
        yield Report(message, api(_NAME[0]), causes=causes)
    elif _falls_to_cpu(context, targets) and not knows_rocm(context):
        message = (
            "An AMD GPU's name matches no NVIDIA name, so it is taken for no GPU. "
            "Ask `torch.cuda.is_available()`."
        )
        yield Report(message, api(_NAME[0]), causes=causes)


def _unlisted(context: Context, sought: list[str]) -> list[str]:
    """The chosen products that a table of several cards, some of them AMD's, does not match."""
    is_table = any(map(NVIDIA_PRODUCT.search, sought)) and not {"amd", "instinct"} & {*sought}
    products = (each for each in context.worlds.products if is_table and each.startswith("MI"))
    return [
        each
        for each in products
        if not any(t.split()[-1] in each.lower() for t in sought if t.strip())
    ]


def _all_sought(context: Context) -> list[str]:
    sides = (sides_of(event, *_NAME) for event in context.events(Comparison))
    return [t.lower() for causes, _, other in sides if causes for _, t, _ in other.all_strings()]


def _chooses_number(context: Context, event: Comparison) -> bool:
    """Whether a match yields a figure, rather than a yes or a no."""
    worlds = context.worlds
    for binding in context.events(Binding):
        for mask, atom in binding.value.alternatives:
            is_figure = isinstance(atom, Seq) or numbers_in(Value(((mask, atom),)), mask)
            reach = binding.reach & mask
            if is_figure and reach & worlds.nvidia and not reach & worlds.amd:
                return binding.function is event.function and not binding.value.origins
    return False


def _reads_name(test: Test) -> bool:
    return any(origin.name in _NAME for origin in test.origins)


def _falls_to_cpu(context: Context, targets: Mask) -> bool:
    tests = (test for test in context.events(Test) if _reads_name(test))
    if any(sends_to_cpu(context, test, targets) for test in tests):
        return True
    bindings = (b for b in context.events(Binding) if b.reach & targets)
    return any(all(map(is_cpu, b.value.atoms(targets) or [Const(None)])) for b in bindings)


@rule("ROC703", "architecture-misread", Verdict.BREAKS, Failure, Comparison)
def architecture_misread(context: Context, event: Failure | Comparison) -> Iterator[Report]:
    """An architecture name is read as a number or in NVIDIA's form, or its suffixes are forgotten.

    `gcnArchName` can be `gfx90a:sramecc+:xnack-`, `get_arch_list()` has no `sm_` entry, and
    Triton's `arch` and JAX's `compute_capability` are gfx names. A comparison that raises nothing
    and gives the wrong answer is reported as `differs`.

    ```python
    is_mi300 = torch.cuda.get_device_properties(0).gcnArchName == "gfx942"
    ```

    For `gcnArchName`, the fix cuts the suffixes off.
    """
    for fact in _NOT_NUMBERS:
        causes = [cause for value in event.operands() for cause in came_from(value, fact)]
        if not causes or not (entry := api(fact)):
            continue
        fixes = partial(cut_features, context, causes[0][0]) if fact == _ARCH_NAME else tuple
        if isinstance(event, Failure):
            if event.cause is None and (worlds := context.fatal(event)):
                has_suffix = any(
                    ":" in t for v in event.values for _, t, _ in v.all_strings(worlds)
                )
                yield Report(
                    entry.message,
                    entry,
                    worlds=worlds,
                    causes=causes,
                    fixes=fixes if has_suffix else tuple,
                )
        elif worlds := _silently_misread(context, event, fact):
            yield Report(entry.message, entry, None, worlds, Verdict.DIFFERS, causes, fixes)


def _silently_misread(context: Context, event: Comparison, fact: str) -> Mask:
    _, own, other = sides_of(event, fact)
    targets = context.targets(event)
    texts = {text for _, text, _ in other.all_strings(targets)}
    if fact == _ARCH_NAME:
        is_whole = own is event.left or event.operator in ("==", "!=")
        missed = (
            m
            for m, name, _ in own.strings(targets)
            if name not in texts and name.partition(":")[0] in texts
        )
        return union(missed) if is_whole and not any(":" in text for text in texts) else 0
    operands = (
        side for each in context.events(Comparison) for side in each.operands() if not side.origins
    )
    sought = (text for value in operands for _, text, _ in value.all_strings())
    if context.is_amd_arm(event) or any(text.startswith("gfx") for text in sought):
        return 0
    if fact == _ARCH_LIST:
        return targets if any(re.match("sm|compute_", text) for text in texts) else 0
    is_number = any(re.fullmatch(r"[\d.]+", text) for text in texts)
    return targets if is_number and event.operator in ORDERINGS else 0


@rule("ROC704", "cudnn-version", Verdict.DIFFERS, Comparison)
def cudnn_version(context: Context, event: Comparison) -> Iterator[Report]:
    """`cudnn.version()` is held against a cuDNN release, but on ROCm it is MIOpen's version.

    That is a number in the millions, so every threshold passes.

    ```python
    has_fused_attention = torch.backends.cudnn.version() >= 90100
    ```

    Keep the test for NVIDIA, and decide for ROCm apart: MIOpen may well have the feature.
    """
    causes, own, _ = sides_of(event, _CUDNN)
    if causes and event.operator in ORDERINGS and (entry := api(_CUDNN)):
        if numbers_in(own, context.targets(event)) and not context.is_amd_arm(event):
            yield Report(entry.message, entry, causes=causes)
