"""Judges `docker run` and its like."""

from rocm_lsp.rules.project.containers import check_image, is_only_for_amd
from rocm_lsp.rules.project.gpu_requests import (
    Container,
    check_devices,
    check_runtime,
    check_setting,
)
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.shared.installs import options
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.shell.records import Run, Setting, Text
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.patterns import regex

_ENGINES = ("docker", "podman", "nerdctl", "nvidia-docker")
_TAKES_VALUE = regex(
    r"-[acehlmpuvw]|--(?!(?:rm|detach|interactive|tty|privileged|init|read-only|publish-all|quiet"
    r"|no-healthcheck|oom-kill-disable|sig-proxy|replace)$).+"
)


def check_container_command(review: Review, run: Run, mounts: list[str]) -> list[Setting]:
    """Gives the variables that it sets. `mounts` are devices that its script names anywhere."""
    verbs = [word.text for word in run.words[1:3]]
    if run.program in ("apptainer", "singularity"):
        _check_apptainer(review, run)
    start = next((i for i, verb in enumerate(verbs, 2) if verb in ("run", "create", "pull")), None)
    if (
        run.program not in _ENGINES
        or start is None
        or verbs[0] not in ("run", "create", "pull", "container")
    ):
        return []
    check_setting(review, run.words[0])
    given: dict[str, list[Excerpt]] = {}
    gpus, image = None, None
    for option, value in options(run.words[start:], _TAKES_VALUE):
        if not option and value and value.text != HOLE:
            image = value
            break
        given.setdefault(option.text if option else HOLE, []).extend([value] if value else [])
        gpus = option if option and option.text == "--gpus" else gpus
    if image:
        check_image(review, image)
    runtime = next(reversed(given.get("--runtime", [])), None)
    container = Container(
        is_rocm=image is not None and Vendor.AMD in vendor_of(image.text),
        is_only_for_amd=run.program != "nvidia-docker" and is_only_for_amd(review, image),
        engine=run.program.removeprefix("nvidia-"),
        runtime=runtime,
        devices=given.get("--device", []),
        variables=[each.partition("=") for each in (*given.get("-e", []), *given.get("--env", []))],
        mounts=mounts,
        has_unseen_variables="--env-file" in given,
        has_other_way=bool(given.keys() & {"--gpus", "--privileged", HOLE}),
        room_for_option=_end_of_word(review, run, runtime) if runtime else None,
    )
    check_runtime(review, container)
    if gpus and not runtime:
        check_setting(review, gpus)
    check_devices(review, container)
    return [
        Setting(name, Text((value,)), run.place, branch=(-run.words[0].span.end,))
        for name, value in container.variables
        if value
    ]


def _end_of_word(review: Review, run: Run, part: Excerpt) -> int | None:
    """Past any quotes, if a shell would take what follows for another word."""
    ends = (
        word.span.end for word in run.words if word.span.start <= part.span.start < word.span.end
    )
    end = next(ends, None)
    return end if end and run.is_written_out and review.text[end : end + 1] == " " else None


def _check_apptainer(review: Review, run: Run) -> None:
    images = [
        word for word in run.words if word.text.startswith("docker://") or ".sif" in word.text
    ]
    for word in run.words:
        if word.text == "--nv" and "--rocm" not in run.line:
            for_amd = is_only_for_amd(review, images[0] if images else None)
            check_setting(review, word, container=Container(is_only_for_amd=for_amd))
        elif word.text.startswith("docker://"):
            check_image(review, word[len("docker://") :])
