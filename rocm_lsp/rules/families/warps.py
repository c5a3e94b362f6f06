"""ROC705: the size of a warp, which differs among AMD GPUs."""

import re
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.arms import Branch, Ending
from rocm_lsp.rules.comparisons import PROPERTIES, numbers_in, sides_of, where
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import is_about_rocm
from rocm_lsp.rules.outcomes import outcome_of
from rocm_lsp.semantics.domain.events import Binding, Comparison, Test
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.text.patterns import regex

_WARP_SIZE = (
    f"{PROPERTIES}.warp_size",
    "triton.runtime.driver.active.get_current_target().warp_size",
)
_OTHER_SIZE = {32: 64, 64: 32}
_CONSTANT = regex("_?(?:warp_size|threads_per_warp)", re.IGNORECASE)
_WARP_WORDS = ("warp", "Warp", "WARP", "wave", "Wave", "WAVE")


@rule("ROC705", "warp-size", Verdict.BREAKS, Comparison, Binding)
def warp_size(context: Context, event: Comparison | Binding) -> Iterator[Report]:
    """A warp is taken to have one size, but most Instinct GPUs have 64 lanes and Radeons 32.

    Insisting on either size breaks on the other GPUs. A constant named for the warp size is
    advice, since it may describe a kernel that only some GPUs run.

    ```python
    assert torch.cuda.get_device_properties(0).warp_size == 32
    ```

    Read the size from the device properties.
    """
    return _constant(context, event) if isinstance(event, Binding) else _insisted(context, event)


def _with_lanes(context: Context, lanes: int) -> Mask:
    return union(mask for gpu, mask in context.worlds.by_gpu.items() if gpu.warp_size == lanes)


def _constant(context: Context, binding: Binding) -> Iterator[Report]:
    for assumed, lanes in _OTHER_SIZE.items():
        if binding.value.only() == Const(assumed) and _CONSTANT.fullmatch(binding.name):
            worlds = context.targets(binding) & _with_lanes(context, lanes)
            if worlds and not _knows_size(context, lanes):
                message = f"A warp has {lanes} lanes. Read `{_WARP_SIZE[0]}`."
                yield Report(message, api(_WARP_SIZE[0]), None, worlds, Verdict.ADVICE)


def _knows_size(context: Context, lanes: int) -> bool:
    """Whether the file also gives this size, or the device's own, to a name for warps."""
    containing = context.module.containing
    about_warps = {block for word in _WARP_WORDS for block in containing(word)}
    blocks = dict.fromkeys([*containing(str(lanes)), *containing(".warp_size")])
    return any(
        any(word in binding.name for word in _WARP_WORDS) and lanes in numbers_in(binding.value, -1)
        for block in blocks
        if block in about_warps
        for binding in Context(context.module, block).events(Binding)
    )


def _insisted(context: Context, event: Comparison) -> Iterator[Report]:
    causes, _, _ = sides_of(event, *_WARP_SIZE)
    if not causes:
        return
    for truth in (True, False):
        side, other = (where(event.result, each) & event.reach for each in (truth, not truth))
        for branch in outcome_of(context, event, truth, side & context.targets(event)).branches:
            if any(map(is_about_rocm, branch.taken.events)):
                continue  # Whoever names the AMD GPU in the error means to refuse it.
            stopped = _stopped(branch, side, other) & context.targets(event)
            for lanes in _OTHER_SIZE:
                if worlds := stopped & _with_lanes(context, lanes):
                    message = (
                        f"A warp has {lanes} lanes, so this fails. Use the size as the device "
                        "reports it."
                    )
                    yield Report(message, api(_WARP_SIZE[0]), worlds=worlds, causes=causes)


def _stopped(branch: Branch, side: Mask, other: Mask) -> Mask:
    """The worlds of one side that the branch sends straight to an error for their size."""
    for test in (
        branch.context.events_at(branch.test, Test) if branch.taken.ending is Ending.REFUSES else ()
    ):
        stopped, going_on = (test.true, test.false) if branch.truth else (test.false, test.true)
        # Either the size tells apart who is stopped, or nothing else can save these worlds.
        if not stopped & other and (other or not going_on & side):
            return stopped & side
    return 0
