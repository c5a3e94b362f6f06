"""ROC65x: lists of visible GPUs that leave the wrong ones, or none."""

from collections.abc import Iterator

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.knowledge.visibility import CUDA_MASK, HIP_MASK, MASKS, OUTER_MASK
from rocm_lsp.rules.accesses import access, deleted, removed_by, sets_own_environment, setters
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import blocks_with
from rocm_lsp.rules.shared.rulings import reported
from rocm_lsp.rules.shared.variables import (
    MOST_COMPARED,
    Access,
    applied_twice,
    hides_every_gpu,
    refused_by_ray,
)
from rocm_lsp.rules.surroundings import per_block
from rocm_lsp.semantics.domain.events import Call, Event, Variable

_Changes = list[tuple[Event | None, Access]]


@rule("ROC653", "stacked-visibility", Verdict.DIFFERS, Variable)
def stacked_visibility(context: Context, event: Variable) -> Iterator[Report]:
    """`ROCR_VISIBLE_DEVICES` gets the same list as the HIP or CUDA variable, and both apply.

    ROCR filters first and renumbers from 0, so `4,5` in both leaves no GPU at all. To copy
    one variable into the other does the same, unless the first is then unset.

    ```python
    os.environ["HIP_VISIBLE_DEVICES"] = os.environ["ROCR_VISIBLE_DEVICES"] = ids
    ```

    Keep the list in `HIP_VISIBLE_DEVICES`, beside the CUDA variable for NVIDIA, and leave the ROCR
    one out, or unset it if the list came from there. Ray, for one, reads only the HIP variable.
    """
    if event.name not in MASKS or not event.value or not (worlds := setters(context, event)):
        return
    is_outer = event.name == OUTER_MASK
    if not is_outer and access(context, event, worlds).source != f"${OUTER_MASK}":
        return
    changes = [
        (other, change)
        for other, change in (_changes(context) if event.function else _changes_in_file(context))
        if not other or change.removes or other.function is event.function
    ]
    events = [other for other, _ in changes]
    if event in events:
        scope = [change for _, change in changes]
        partners = range(len(scope) if is_outer else 0)
        yield from reported("ROC653", applied_twice(scope, events.index(event), partners))


@per_block
def _changes(context: Context) -> _Changes:
    """The masks that the target sets or removes, in order."""
    found: _Changes = []
    for event in context.happenings:
        if isinstance(event, Variable) and event.name in MASKS and event.value:
            if len(found) < MOST_COMPARED and (worlds := setters(context, event)):
                found.append((event, access(context, event, worlds)))
        elif isinstance(event, Call):
            found += ((event, Access(n, removes=True)) for n in removed_by(event) if n in MASKS)
    return found + [(None, Access(n, removes=True)) for n in MASKS if n in deleted(context)]


@per_block
def _changes_in_file(context: Context) -> _Changes:
    blocks = dict.fromkeys([*context.module.containing("_VISIBLE_DEVICES"), context.block])
    ordered = sorted(blocks, key=lambda block: block.start)[:MOST_COMPARED]
    contexts = (
        context if block is context.block else Context(context.module, block) for block in ordered
    )
    return [change for each in contexts for change in _changes(each)]


@rule("ROC655", "mask-hides-every-gpu", Verdict.DIFFERS, Variable)
def mask_hides_every_gpu(context: Context, event: Variable) -> Iterator[Report]:
    """A variable that lists the visible GPUs gets a value such as `all`, which hides them all.

    The HIP, CUDA and ROCR variables take indices or `GPU-` ids, separated by commas, and the list
    ends at the first other entry. Only the container runtimes' `NVIDIA_VISIBLE_DEVICES` and
    `AMD_VISIBLE_DEVICES` know `all`. A value that is meant to hide the GPUs, such as `-1` or
    `none`, is not reported.

    ```python
    os.environ["HIP_VISIBLE_DEVICES"] = "all"
    ```

    To use every GPU, leave the variable unset.
    """
    if event.name in MASKS and event.value and (worlds := setters(context, event)):
        yield from reported("ROC655", hides_every_gpu(access(context, event, worlds)))


@rule("ROC656", "rocr-mask-under-ray", Verdict.BREAKS, Variable)
def rocr_mask_under_ray(context: Context, event: Variable) -> Iterator[Report]:
    """Ray is started with `ROCR_VISIBLE_DEVICES` as the only list of GPUs, which it refuses.

    From version 2.45, Ray gives each worker its AMD GPUs through `HIP_VISIBLE_DEVICES`, and raises
    RuntimeError if only the ROCR variable is set. Versions before 2.48 raise even if both are,
    which is reported if the project's pin holds Ray there. Slurm sets the ROCR variable itself, so
    a batch script that starts Ray and leaves the masks alone gets advice.

    ```python
    os.environ["ROCR_VISIBLE_DEVICES"] = "4,5"
    ray.init()
    ```

    Give the list to `HIP_VISIBLE_DEVICES` instead.
    """
    if event.name != OUTER_MASK or not event.value or not sets_own_environment(event):
        return
    worlds = setters(context, event)
    starts = (call for call in _later_calls(context, event) if call.callee == "ray.init")
    if any(call.reach & worlds and not call.argument(0, "address") for call in starts):
        masks = (change for _, change in _changes_in_file(context))
        yield from reported("ROC656", refused_by_ray(masks, context.worlds.pins))


@rule("ROC657", "mask-left-in-force", Verdict.DIFFERS, Call)
def mask_left_in_force(context: Context, call: Call) -> Iterator[Report]:
    """The CUDA and ROCR masks are removed to see every GPU, but the HIP one stays in force.

    From version 2.45, that is the one through which Ray gives a worker its GPUs.

    ```python
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    os.environ.pop("ROCR_VISIBLE_DEVICES", None)
    ```

    Remove `HIP_VISIBLE_DEVICES` as well.
    """
    if OUTER_MASK not in removed_by(call) or not context.targets(call):
        return
    removed = {
        change.name
        for _, change in (_changes(context) if call.function else _changes_in_file(context))
        if change.removes
    }
    if CUDA_MASK in removed and not context.module.containing(HIP_MASK):
        message = f"`{HIP_MASK}` still hides GPUs after this, and Ray sets it. Remove it as well."
        yield Report(message, catalogue().get(Kind.VARIABLE, HIP_MASK), once=context.block)


def _later_calls(context: Context, event: Variable) -> Iterator[Call]:
    """Those further on in the function or, after a statement at import, anywhere further on."""
    events = context.happenings
    yield from (each for each in events[events.index(event) :] if isinstance(each, Call))
    may_start = event.function is None and context.module.containing("ray")
    for other in blocks_with(context, "init(") if may_start else ():
        if other.block is not context.block:
            is_later = other.block.start > context.block.start
            yield from (call for call in other.events(Call) if call.function or is_later)
