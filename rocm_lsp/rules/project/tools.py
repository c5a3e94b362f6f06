"""The programs and paths that a script uses for its GPUs, for the shared rules."""

import re

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.rules.no_gpu import asks_for_gpu
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.shared.paths import (
    FINDERS,
    PathUse,
    Purpose,
    is_nvidias_path,
    missing_path,
    path_entry,
)
from rocm_lsp.rules.shared.programs import WSL_MARKS, Attempt, Sequel, failed, lists_gpus, retired
from rocm_lsp.semantics.shell.programs import PRINTERS, base_name, is_query
from rocm_lsp.semantics.shell.records import Run, Setting, Step
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.patterns import regex

_ASKS_AMD = regex(r"rocminfo|(?:rocm|amd)[-_]smi|rocm_agent|/dev/kfd|/dev/dri/render")
_ASKS_TORCH = regex(r"torch\.cuda\.(?:device_count|is_available)")
_ENGINES = ("docker", "podman")


def check_tools(review: Review, steps: list[Step], named: set[str]) -> None:
    runs = [step for step in steps if isinstance(step, Run) and step.program not in PRINTERS]
    asks_amd = any(map(_finds_amd_gpus, runs))
    marks, programs = (*WSL_MARKS, "torch.cuda", "rocminfo", "slurm"), {*map(base_name, named)}
    spares_wsl = "wsl" not in review.platforms or any(
        mark in each.lower() for each in named for mark in marks
    )
    # A retired tool is marked where it is run, rather than where it is looked for.
    for run in sorted(runs, key=lambda run: run.only_looks):
        if not (entry := run.tool):
            continue
        is_retired = retired(entry, programs.__contains__)
        review.rule(is_retired, _program(run, entry), once=entry.name)
        if (sequel := _sequel(run)) and (run.is_missing or not (spares_wsl or is_retired)):
            does_work = not is_query([word.text for word in run.words])
            has_other_route = asks_amd and run.is_missing
            attempt = Attempt(entry, sequel, does_work, False, has_other_route, True)
            review.rule(failed(attempt), run.words[0], once=None if run.is_missing else entry.name)
    for step in steps:
        probe = step.value.probe if isinstance(step, Setting) else None
        if probe and (probe.tested_later or not probe.place.tested):
            probe = None
        if (
            (probe := probe or step.place.fallback_of)
            and probe.tool
            and (sequel := _fallback(step, probe))
        ):
            attempt = Attempt(probe.tool, sequel, False, probe.only_looks, asks_amd, True)
            review.rule(failed(attempt), _program(probe, probe.tool))


def _program(run: Run, entry: Entry) -> Excerpt:
    return next((word for word in run.words if entry.name in word.text), run.words[0])


def _finds_amd_gpus(run: Run) -> bool:
    """torch counts only as a second try: on its own it says nothing of what else is asked."""
    is_second_try = run.place.fallback_of and _ASKS_TORCH.search(run.line)
    return bool(is_second_try or (_ASKS_AMD.search(run.line) and run.program not in _ENGINES))


def _sequel(run: Run) -> Sequel | None:
    """None if something tests it."""
    place = run.place
    if run.only_looks or place.tested or (run.tested_later and not place.fatal):
        return None
    if place.fatal or place.final:
        return Sequel.STOPS
    is_kept = run.output and not re.match(r"/dev/|\d$", run.output)
    return Sequel.READ if is_kept or (place.captured and not place.shown) else Sequel.IGNORED


def _fallback(step: Step, probe: Run) -> Sequel | None:
    """What a step that follows a failed probe takes it for."""
    if isinstance(step, Setting):
        value, is_count = step.value.text.lower(), asks_for_gpu(step.name.text)
        if value == "cpu" or "/whl/cpu" in value or (is_count and value in ("0", "false", "no")):
            return Sequel.NO_GPU
        is_number = re.search("count|num|gpus$|size", step.name.text.lower())
        return Sequel.ONE_GPU if is_count and is_number and value == "1" else None
    if re.match(r"exit [1-9]", step.line):
        return Sequel.EXITS
    if step.program == "echo":
        if step.place.captured and step.line == "echo 1" and lists_gpus(probe.line.split()):
            return Sequel.ONE_GPU
        return (
            Sequel.NO_GPU if step.place.captured and step.line in ("echo 0", "echo cpu") else None
        )
    return Sequel.NO_GPU if re.search(r"/whl/cpu|--device[= ]cpu", step.line) else None


def check_paths(review: Review, steps: list[Step], named: set[str], *, is_image: bool) -> None:
    """An image knows where its own ROCm is."""
    runs = (step for step in steps if isinstance(step, Run))
    knows_rocm = any("rocm" in each.lower() for each in named) or any(map(_finds_amd_gpus, runs))
    finds_rocm = is_image or not FINDERS.isdisjoint(named)
    for step in steps:
        if isinstance(step, Setting):
            uses = [(step.name, step.value.text, Purpose.CANDIDATE)]
        else:
            purposes = ((word, _purpose(step, word)) for word in step.words if "/" in word.text)
            uses = [(word, word.text, purpose) for word, purpose in purposes if purpose]
        for where, text, purpose in uses:
            if (entry := path_entry(text)) and entry.fails_on != "wsl":
                use = PathUse(entry, purpose, knows_rocm if is_nvidias_path(entry) else finds_rocm)
                once = None if purpose is Purpose.COUNTED else (entry.name, purpose)
                review.rule(missing_path(use), where, once=once)


def _purpose(run: Run, word: Excerpt) -> Purpose | None:
    """None where the command may as well make or remove the path, or pass it on."""
    is_read = run.place.captured and not run.place.shown
    if word.text.startswith("/dev/nvidia"):
        return Purpose.COUNTED if run.place.captured and not run.place.tested else None
    if word is run.words[0] or (word.text.startswith(("-I", "-L")) and run.program not in PRINTERS):
        return Purpose.TESTED if run.place.tested else Purpose.NEEDED
    if run.program == "cat":
        is_needed = is_read or run.place.fatal or run.place.final
        purpose = Purpose.NEEDED if is_needed else Purpose.MENTIONED
        return Purpose.TESTED if run.place.tested else purpose
    return None
