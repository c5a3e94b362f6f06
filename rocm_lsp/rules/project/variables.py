"""Judges the environment variables that a script, an image or a container sets."""

import re

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.registry import RULES
from rocm_lsp.rules.visibility import (
    CUDA_MASK,
    HIP_MASK,
    INNER_MASKS,
    MASKS,
    OUTER_MASK,
    OVERRIDES_LAUNCHER,
    REFUSED_BY_RAY,
    can_be_applied_twice,
    hidden_message,
    hides_by_mistake,
    stacked_message,
)
from rocm_lsp.semantics.shell.records import Run, Setting, Step
from rocm_lsp.semantics.values import HOLE
from rocm_lsp.text.edits import Edit

_TOOLKIT = "/usr/local/cuda"
_NAMES_A_CARD = re.compile(r"gfx|rdna|navi|(?<![a-z])rx|radeon|vega|apu", re.IGNORECASE)
_QUOTES_AND_BRACES = re.compile(r"""["'{}]""")


def check_variables(review: Review, steps: list[Step], *, is_cuda_image: bool = False) -> None:
    """In a CUDA image, which is a finding itself, what only suits CUDA goes unmentioned."""
    settings = [step for step in steps if isinstance(step, Setting)]
    unset = " ".join(s.line for s in steps if isinstance(s, Run) and s.program == "unset")
    names_toolkit = _TOOLKIT in review.uncommented
    toolkit_paths: list[Setting] = []
    lacking_twins: dict[Entry, list[Setting]] = {}
    for setting in settings:
        entry = catalogue().get(Kind.VARIABLE, setting.name.text)
        if entry and entry.name == "HSA_OVERRIDE_GFX_VERSION":
            _check_override(review, setting, entry)
        elif is_cuda_image:
            continue
        elif setting.name.text in MASKS and _may_hide_by_mistake(setting):
            _check_hidden(review, setting, unset)
        elif names_toolkit and _TOOLKIT in setting.value.text:
            toolkit_paths.append(setting)
        elif entry and entry.verdict is Verdict.ADVICE and entry.name != "CUDA_HOME":
            lacking_twins.setdefault(entry, []).append(setting)
    _check_toolkit_paths(review, toolkit_paths)
    for entry, alike in lacking_twins.items():
        _check_twin(review, entry, alike)
    _check_stacked(review, [each for each in settings if each.name.text not in unset], unset)
    _check_ray(review, steps, settings)


def _may_hide_by_mistake(setting: Setting) -> bool:
    return any(hides_by_mistake(choice.text) for choice in setting.value.choices)


def _check_hidden(review: Review, setting: Setting, unset: str) -> None:
    value, *others = setting.value.choices
    if not hides_by_mistake(value.text):
        return
    # A value from elsewhere may be a keyword of the script's own, which a test takes out.
    may_be_tested = others or setting.place.conditional or setting.name.text in unset
    if value.span.start <= value.offsets[0] < value.span.end or not may_be_tested:
        entry = catalogue().names(Kind.VARIABLE)[HIP_MASK]
        message = hidden_message(setting.name.text, value.text)
        review.note(RULES["ROC655"], entry, setting.name, Verdict.DIFFERS, message)


def _check_ray(review: Review, steps: list[Step], settings: list[Setting]) -> None:
    if any(each.name.text == HIP_MASK for each in settings):
        return
    # By the value, since that tells whether a setting is still in force when Ray starts.
    masks = {id(each.value): each for each in settings if each.name.text == OUTER_MASK}
    for run in (step for step in steps if masks and isinstance(step, Run)):
        if run.program == "ray" and run.line.split()[1:2] == ["start"]:
            if mask := masks.get(id(run.variables.get(OUTER_MASK))):
                entry = catalogue().names(Kind.VARIABLE)[OUTER_MASK]
                review.note(RULES["ROC656"], entry, mask.name, Verdict.BREAKS, REFUSED_BY_RAY)


def _check_toolkit_paths(review: Review, settings: list[Setting]) -> None:
    if not settings or "rocm" in review.uncommented.lower():
        return
    entry = catalogue().names(Kind.PATH)[_TOOLKIT]
    message = f"{entry.text} On ROCm, use `ROCM_PATH`, or ask `rocm-sdk path --root`."
    for setting in settings:
        review.note(RULES["ROC804"], entry, setting.name, Verdict.ADVICE, message, once=entry.name)


def _check_twin(review: Review, entry: Entry, alike: list[Setting]) -> None:
    """For all the settings of one variable, which have one fix between them."""
    is_mask = entry.name == CUDA_MASK
    known = [entry.replacement, *[OUTER_MASK] * is_mask]
    if entry.name == "CUDA_LAUNCH_BLOCKING":
        known.append("AMD_SERIALIZE_KERNEL")
    if any(name and name in review.uncommented for name in known):
        return
    fix = None
    written = {each.written for each in alike}
    if entry.replacement == entry.name.replace("CUDA", "HIP") and all(written):
        copies = [(span.start, review.text[slice(*span)]) for span in sorted(filter(None, written))]
        if all(text.startswith(f"{entry.name}=") and "\n" not in text for _, text in copies):
            edits = (
                Edit.insert(start, f"{text.replace('CUDA', 'HIP', 1)} ") for start, text in copies
            )
            unsafe = OVERRIDES_LAUNCHER if is_mask else ""
            fix = Fix(f"Set `{entry.replacement}` too", tuple(edits), unsafe)
    message = f"{entry.text} Set `{entry.replacement}` as well." if is_mask else ""
    rule = RULES["ROC651" if is_mask else "ROC652"]
    for setting in alike:
        if entry.name != "CUDA_LAUNCH_BLOCKING" or setting.value.text != "0":
            review.note(rule, entry, setting.name, message=message, fix=fix, once=entry.name)


def _check_override(review: Review, setting: Setting, entry: Entry) -> None:
    posed = re.fullmatch(r"(\d+)\.\d+\.\d+", setting.value.text)
    if not posed or setting.place.conditional or _NAMES_A_CARD.search(review.name):
        return
    if any(str(gpu.capability[0]) != posed[1] for gpu in review.gpus):
        review.note(RULES["ROC654"], entry, setting.name, Verdict.DIFFERS)


def _check_stacked(review: Review, settings: list[Setting], unset: str) -> None:
    masks = [each for each in settings if each.name.text in MASKS][:100]
    entry = catalogue().names(Kind.VARIABLE)[OUTER_MASK]
    for index, mask in enumerate(masks):
        value = mask.value.text
        if can_be_applied_twice(value):
            continue
        others = INNER_MASKS if mask.name.text == OUTER_MASK else (OUTER_MASK,)
        source = _written(review, mask)
        copied = [name for name in others if source == f"${name}" and name not in unset]
        same = [
            other.name.text
            for other in masks[:index]
            if other.name.text in others
            and not (other.place.conditional and mask.place.conditional)
            and (
                other.value.text == value
                if HOLE not in value
                else _written(review, other) == source
            )
        ]
        if names := [*copied, *same]:
            inner = min({*names, mask.name.text} - {OUTER_MASK}, key=INNER_MASKS.index)
            message = stacked_message(inner, is_inherited=OUTER_MASK in copied)
            review.note(RULES["ROC653"], entry, mask.name, Verdict.DIFFERS, message, once=source)


def _written(review: Review, setting: Setting) -> str:
    return _QUOTES_AND_BRACES.sub("", review.text[slice(*setting.value.choices[0].span)])
