"""The environment variables that a script, an image or a container sets, for the shared rules."""

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.knowledge.visibility import CUDA_MASK, MASKS, OUTER_MASK
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.shared.variables import (
    MOST_COMPARED,
    OVERRIDES_LAUNCHER,
    Access,
    applied_twice,
    forced_override,
    hides_every_gpu,
    is_override,
    lacks_twin,
    ray_under_slurm,
    refused_by_ray,
    twin_takes_same_value,
)
from rocm_lsp.semantics.shell.records import Run, Setting, Step
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

_QUOTES_AND_BRACES = regex(r"""["'{}]""")


def check_variables(
    review: Review, steps: list[Step], named: set[str], *, is_cuda_image: bool
) -> None:
    """In a CUDA image, which is a finding itself, what only suits CUDA goes unmentioned."""
    masks: list[tuple[Step, Access]] = []
    by_name: dict[str, dict[Setting, Access]] = {}
    for step in steps:
        if isinstance(step, Run):
            unset = [word.text for word in step.words[1:]] if step.program == "unset" else []
            masks += ((step, Access(name, removes=True)) for name in unset if name in MASKS)
            continue
        access = _access(review, step)
        masks += [(step, access)] if access.name in MASKS else []
        if is_override(access.name):
            review.rule(forced_override(access, review.gpus, review.name), step.name)
        elif is_cuda_image:
            continue
        elif hidden := hides_every_gpu(access):
            review.rule(hidden, step.name)
        else:
            by_name.setdefault(access.name, {})[step] = access
    for alike in by_name.values():
        first = min(alike, key=lambda each: each.value.text == "0" and each.name.text != CUDA_MASK)
        if ruling := lacks_twin(alike[first], alike.values(), named.__contains__):
            review.rule(
                ruling, first.name, _twins(review, ruling.entry, [*alike]), ruling.entry.name
            )
    scope = [access for _, access in masks[:MOST_COMPARED]]
    for index, (step, access) in enumerate(masks[:MOST_COMPARED]):
        if isinstance(step, Setting):
            review.rule(applied_twice(scope, index, range(index)), step.name, once=access.source)
    _check_ray(review, steps, masks, under_slurm="slurm" in named)


def _access(review: Review, setting: Setting) -> Access:
    choices = setting.value.choices
    spelled_out = (
        each.text
        for each in choices[:1]
        if each.text and each.span.start <= each.offsets[0] < each.span.end
    )
    return Access(
        setting.name.text,
        tuple(each.text for each in choices),
        tuple(spelled_out),
        _QUOTES_AND_BRACES.sub("", review.text[slice(*choices[0].span)]),
        setting.branch,
        setting.place.conditional,
    )


def _check_ray(
    review: Review, steps: list[Step], masks: list[tuple[Step, Access]], *, under_slurm: bool
) -> None:
    # By the value, since that tells whether a setting is still in force when Ray starts.
    settings = {id(step.value): step for step, _ in masks if isinstance(step, Setting)}
    ruling = refused_by_ray((access for _, access in masks if not access.removes), review.pins)
    for run in (step for step in steps if isinstance(step, Run)):
        if run.program == "ray" and run.line.split()[1:2] == ["start"]:
            if mask := settings.get(id(run.variables.get(OUTER_MASK))):
                review.rule(ruling, mask.name)
            elif under_slurm and not any(access.name != CUDA_MASK for _, access in masks):
                review.rule(ray_under_slurm(), run.words[0], once="slurm")


def _twins(review: Review, entry: Entry, alike: list[Setting]) -> Fix | None:
    """One fix for all the settings of a variable."""
    written = {each.written for each in alike}
    if not twin_takes_same_value(entry) or not all(written):
        return None
    copies = [(span.start, review.text[slice(*span)]) for span in sorted(filter(None, written))]
    if not all(text.startswith(f"{entry.name}=") and "\n" not in text for _, text in copies):
        return None
    edits = (Edit.insert(start, f"{text.replace('CUDA', 'HIP', 1)} ") for start, text in copies)
    unsafe = OVERRIDES_LAUNCHER if entry.name == CUDA_MASK else ""
    return Fix(f"Set `{entry.replacement}` too", tuple(edits), unsafe)
