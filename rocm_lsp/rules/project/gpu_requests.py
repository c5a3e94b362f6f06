"""Judges how a container asks for its GPUs, in any file."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.project.codes import GPU_REQUEST, MISSING_DEVICE
from rocm_lsp.rules.project.review import Review
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

AMD_DEVICES = ("/dev/kfd", "/dev/dri")
_AMD_LIST, _NVIDIA_LIST = "AMD_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"
_MEANS_THE_SAME = regex(rf"all|[\d,{HOLE}]+|\$\{{?\w+(?::?-(?:all|[\d,]+))?\}}?")
_BY_CDI = "Leave the runtime out, and pass `--device amd.com/gpu=all`."
_NEEDS_TOOLKIT = "it needs AMD's container toolkit or device plugin"


class Container(Struct, frozen=True):
    is_rocm: bool = False
    """Its image is."""
    is_only_for_amd: bool = False
    """So a fix may take NVIDIA's names away."""
    engine: str = "docker"
    runtime: Excerpt | None = None
    devices: list[Excerpt] = field(default_factory=list)
    variables: list[tuple[Excerpt, Excerpt | None]] = field(default_factory=list)
    mounts: Sequence[str] = ()
    """Other paths that it may be given."""
    has_unseen_variables: bool = False
    has_other_way: bool = False
    """Something but its runtime and devices may give it GPUs."""
    room_for_option: int | None = None
    """Where its command could take another."""


def check_setting(
    review: Review, value: Excerpt, key: str = "", container: Container | None = None
) -> None:
    """With a container, it may be fixed."""
    if entry := _fault(value, key):
        fix = _to_amd(review, entry, value, container) if container else None
        review.note(GPU_REQUEST, entry, value, fix=fix)


def check_resources(review: Review, names: list[Excerpt], *, can_fix: bool) -> None:
    """Kubernetes refuses a request without its limit, so one fix renames both."""
    faults = [(name, entry) for name in names if (entry := _fault(name))]
    container = Container(is_only_for_amd=can_fix)
    parts = [fix for name, entry in faults if (fix := _to_amd(review, entry, name, container))]
    fix = None
    if parts and len(parts) == len(faults) and not any("amd.com" in each.text for each in names):
        fix = replace(parts[0], edits=tuple({edit: None for p in parts for edit in p.edits}))
    for name, entry in faults:
        review.note(GPU_REQUEST, entry, name, fix=fix)


def check_runtime(review: Review, container: Container) -> None:
    if not (runtime := container.runtime):
        return
    entry = _fault(runtime, "runtime")
    if entry and container.engine != "docker":
        review.note(GPU_REQUEST, entry, runtime, message=f"{entry.text} {_BY_CDI}")
    elif entry:
        review.note(
            GPU_REQUEST, entry, runtime, fix=_to_amd_runtime(review, entry, runtime, container)
        )
    elif runtime.text == "amd" and not (container.has_unseen_variables or _names_gpus(container)):
        remedy = "Set it to `all` or a list." if container.engine == "docker" else _BY_CDI
        message = f"The `amd` runtime adds no GPU unless `{_AMD_LIST}` names one. {remedy}"
        # Another image may set the variable itself.
        verdict = Verdict.DIFFERS if container.is_rocm else Verdict.ADVICE
        entry = catalogue().names(Kind.SETTING)["runtime=amd"]
        review.note(MISSING_DEVICE, entry, runtime, verdict, message)


def check_devices(review: Review, container: Container) -> None:
    devices = container.devices
    for device in devices:
        if device.text.startswith("/dev/nvidia"):
            entry = catalogue().names(Kind.PATH)["/dev/nvidia"]
            message = (
                "An AMD machine has no `/dev/nvidia*` files, so the container does not start. "
                "Pass `/dev/kfd` and `/dev/dri`."
            )
            review.note(GPU_REQUEST, entry, device, Verdict.BREAKS, message, once=devices[0].span)
        else:
            name, which = device.partition("=")
            can_fix = which and _MEANS_THE_SAME.fullmatch(which.text)
            check_setting(review, name, container=container if can_fix else None)
    needs_both = container.is_rocm and not (container.has_other_way or container.runtime)
    if needs_both and devices and all(each.text.startswith(AMD_DEVICES) for each in devices):
        given = [*container.mounts, *(each.text for each in devices)]
        for path in (path for path in AMD_DEVICES if not any(path in each for each in given)):
            message = f"ROCm needs `{path}` as well, so this container finds no GPU. Pass both."
            entry = catalogue().names(Kind.PATH)["/dev/kfd"]
            review.note(MISSING_DEVICE, entry, devices[0], Verdict.DIFFERS, message)


def _fault(value: Excerpt, key: str = "") -> Entry | None:
    entry = catalogue().get(Kind.SETTING, f"{key}={value.text}" if key else value.text)
    return entry if entry and entry.verdict is not Verdict.WORKS else None


def _to_amd(review: Review, entry: Entry, value: Excerpt, container: Container) -> Fix | None:
    # A variable that is set elsewhere may serve other containers too.
    home = value.home(review.text)
    if not (entry.replacement and home and value.span.start <= home.start < value.span.end):
        return None
    if "nv" in value.text and not container.is_only_for_amd:
        return None
    unsafe = "it changes the container's devices" if value.text == "--nv" else _NEEDS_TOOLKIT
    return review.replacing(value, entry.replacement.rpartition("=")[2], unsafe)


def _names_gpus(container: Container) -> bool:
    return (
        container.has_other_way
        or any(each.text.startswith((*AMD_DEVICES, "amd.com/", HOLE)) for each in container.devices)
        or any(
            name.text.startswith((_AMD_LIST, "DOCKER_RESOURCE_", HOLE))
            for name, _ in container.variables
        )
    )


def _to_amd_runtime(
    review: Review, entry: Entry, runtime: Excerpt, container: Container
) -> Fix | None:
    """Without its variable, AMD's runtime would start the container with no GPU."""
    fix = _to_amd(review, entry, runtime, container)
    if not fix or any(name.text == _AMD_LIST for name, _ in container.variables):
        return fix
    lists = [(name, value) for name, value in container.variables if name.text == _NVIDIA_LIST]
    if lists:
        name, value = lists[-1]
        home = name.home(review.text)
        if not (
            home and container.is_only_for_amd and value and _MEANS_THE_SAME.fullmatch(value.text)
        ):
            return None
        edit = Edit(home, _AMD_LIST)
    elif container.has_unseen_variables or container.has_other_way or container.devices:
        # `all` could be more than the container is given now.
        return None
    elif container.room_for_option:
        edit = Edit.insert(container.room_for_option, f" -e {_AMD_LIST}=all")
    else:
        return None
    return replace(fix, title=f"Use the `amd` runtime with `{_AMD_LIST}`", edits=(*fix.edits, edit))
