"""Turns catalogue entries into values and failures, world by world."""

import ast
from functools import cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Gpu, Kind, Verdict
from rocm_lsp.semantics.domain.events import Use
from rocm_lsp.semantics.domain.folding import lift
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import (
    Atom,
    Axes,
    Axis,
    Const,
    Ref,
    Site,
    Unknown,
    Value,
    choice,
    just,
)
from rocm_lsp.semantics.domain.versions import TorchVersion
from rocm_lsp.semantics.domain.worlds import ANY_BRANCH, Mask, World, Worlds, union

_HASH_DROPPED = (2, 10)
_SYSTEM_NAMES = {
    "sys.platform": ("linux", "win32"),
    "os.name": ("posix", "nt"),
    "platform.system": ("Linux", "Windows"),
}
_BUILD_OPTIONS = {
    "$has_distributed": "torch.distributed.init_process_group",
    "$has_gds": "torch.cuda.gds.GdsFile",
    "$has_nccl": "",
}
"""Parts that a ROCm build of torch may lack, each with an entry that fails without it."""
_GPU_FIELDS = ("major", "minor", *Gpu.__struct_fields__)
_UNRESOLVED = Unknown()


@cache
def api(name: str) -> Entry | None:
    return catalogue().get(Kind.API, name)


@cache
def module_entry(name: str, worlds: Worlds | None = None) -> Entry | None:
    """With worlds, the team's own entries count too."""
    own = worlds.facts.module(name) if worlds and worlds.facts.entries else None
    return own or catalogue().enclosing(Kind.MODULE, name)


def is_absent(entry: Entry | None) -> bool:
    """Whether a module is taken to be missing on the target: it has no ROCm build by default."""
    return entry is not None and entry.verdict in (Verdict.BREAKS, Verdict.DIFFERS, Verdict.ADVICE)


@cache
def _results_with_entries() -> frozenset[str]:
    names = catalogue().names(Kind.API)
    return frozenset(
        name[: end + 1] for name in names for end, mark in enumerate(name) if mark in ")]"
    )


def result_of(name: str) -> Atom:
    """A call's result or an item, kept by name only if the catalogue knows its attributes."""
    return Ref(name) if name in _results_with_entries() else _UNRESOLVED


@cache
def varies_by_gpu(name: str) -> bool:
    """Whether AMD GPUs differ in this fact."""
    entry = api(name)
    written = (entry and entry.value and entry.value.amd) or ""
    return written.startswith("$") and written[1:] in _GPU_FIELDS


def failing_worlds(entry: Entry, worlds: Worlds) -> Mask:
    failing = {"amd": worlds.amd, "all": worlds.real, **worlds.by_platform}.get(entry.fails_on, 0)
    if entry.gpus:
        failing &= union(mask for gpu, mask in worlds.by_gpu.items() if gpu.name in entry.gpus)
    if entry.fails_from:
        failing &= worlds.dated & ~worlds.before(entry.fails_from)
    return failing & worlds.before(entry.fixed_in) if entry.fixed_in else failing


def is_missing(entry: Entry) -> bool:
    """Whether it is the name itself that fails, and not a call of it."""
    return entry.raises == "AttributeError" and not entry.only_when_called


def is_known(name: str) -> bool:
    return name.endswith("TYPE_CHECKING") or name in _SYSTEM_NAMES or api(name) is not None


def read(frame: Frame, node: ast.AST, ref: Ref, call: ast.Call | None) -> Value:
    """The value of an outside name. One about to be called stays a name."""
    name = ref.name
    if name.endswith("TYPE_CHECKING"):
        return Value(just(Const(False)).alternatives, frame.origin(name, Axis.NONE, node, True))
    entry = api(name)
    if entry:
        frame.emit(Use(node, name, entry, call, ref.read_before))
        if not ref.read_before or (call and not is_missing(entry)):
            require(frame, node, entry, called=call is not None, named_at=ref.site)
    if not call and (known := known_value(frame, node, name)):
        return known
    may_fail_later = entry and entry.raises and not (call or is_missing(entry))
    return just(Ref(name, True, (ref.site or frame.site(node)) if may_fail_later else None))


def require(
    frame: Frame, node: ast.AST, entry: Entry, called: bool, named_at: Site | None = None
) -> None:
    """Fail in the worlds where the API is missing."""
    if entry.since:
        frame.origin(entry.name, Axis.RELEASE, node)
        frame.fail(node, "AttributeError", frame.worlds.before(entry.since), entry)
    if entry.raises and (called or is_missing(entry)):
        failing = failing_worlds(entry, frame.worlds)
        if failing:
            frame.origin(entry.name, Axis.VENDOR, node)
        frame.fail(node, entry.raises, failing, entry, named_at=named_at)


def known_value(frame: Frame, node: ast.AST, name: str) -> Value | None:
    entry = api(name)
    if entry and entry.value:
        value, axis = _entry_value(entry.name, frame.worlds)
        return Value(value.alternatives, frame.origin(entry.name, axis, node))
    if name in _SYSTEM_NAMES:
        linux, windows = _SYSTEM_NAMES[name]
        on_windows = frame.worlds.by_platform.get("windows", 0)
        value = choice([
            (frame.worlds.amd & ~on_windows, Const(linux)),
            (on_windows, Const(windows)),
            (~frame.worlds.amd, _UNRESOLVED),
        ])  # fmt: skip
        return Value(value.alternatives, frame.origin(name, Axis.NONE, node))
    return None


def teams_answer(frame: Frame, node: ast.AST, name: str) -> Value | None:
    """What a function gives that the settings declare to be a test of the vendor."""
    entry, worlds = frame.worlds.facts.function(name), frame.worlds
    if not (entry and entry.value):
        return None
    answers = ((worlds.amd, entry.value.amd), (worlds.nvidia, entry.value.nvidia))
    known = [(mask, Const(text == "True")) for mask, text in answers]
    others = (~(worlds.amd | worlds.nvidia), _UNRESOLVED)
    return Value((*known, others), frame.origin(name, Axis.VENDOR, node))


def presence(frame: Frame, node: ast.AST, entry: Entry, absent: object) -> Value:
    """The answer to whether something is there that the target lacks."""
    # A module with a ROCm build may well be installed.
    return on_target(frame, node, entry.name, absent, entry.verdict is not Verdict.BREAKS)


def on_target(
    frame: Frame, node: ast.AST, fact: str, value: object, assumed: bool = False
) -> Value:
    """A value that is known on the AMD machines, and on no other."""
    amd = frame.worlds.amd
    origins = frame.origin(fact, Axis.VENDOR, node, assumed)
    return Value(((amd, Const(value)), (~amd, _UNRESOLVED)), origins)


def existence(frame: Frame, node: ast.AST, name: str) -> Value | None:
    """`hasattr` for an outside name, if the catalogue knows."""
    if (entry := api(name)) is None:
        return None
    worlds = frame.worlds
    missing, axis = 0, Axis.NONE
    if entry.since:
        missing, axis = worlds.before(entry.since), Axis.RELEASE
    if is_missing(entry):
        missing, axis = missing | failing_worlds(entry, worlds), axis | Axis.VENDOR
    value = choice([(missing, Const(False)), (~missing, Const(True))])
    return Value(value.alternatives, frame.origin(f"hasattr {entry.name}", axis, node))


@cache
def _entry_value(name: str, worlds: Worlds) -> tuple[Value, Axes]:
    values = catalogue().names(Kind.API)[name].value
    assert values
    written: dict[str | None, Mask] = {None: ANY_BRANCH}
    for bit, world in worlds.each:
        literal = _literal(getattr(values, world.vendor), world)
        written[literal] = written.get(literal, 0) | bit
    is_release = values.amd == "$torch_version"
    axis = Axis.RELEASE if is_release else Axis.NONE if values.amd == values.nvidia else Axis.VENDOR
    if values.amd in _BUILD_OPTIONS:
        axis = Axis.NONE
    alternatives: list[tuple[Mask, Atom]] = []
    for literal, mask in written.items():
        if literal is None:
            alternatives.append((mask, Unknown(Axis.RELEASE) if is_release else _UNRESOLVED))
        else:
            value = ast.literal_eval(literal.lstrip("~"))
            sample = literal.startswith("~")
            alternatives.append((mask, lift(TorchVersion(value) if is_release else value, sample)))
    return choice(alternatives), axis


def _literal(written: str | None, world: World) -> str | None:
    if written is None or not written.startswith("$"):
        return written
    field, release = written[1:], world.release
    if field == "torch_version":
        return release and repr(f"{release[0]}.{release[1]}.0")
    if field == "hip_version":
        return "~'6.4.43482-0f2d60242'" if release and release < _HASH_DROPPED else "~'7.1.25421'"
    if written in _BUILD_OPTIONS:
        return _is_built(written, world)
    assert world.gpu
    if field in ("major", "minor"):
        return repr(world.gpu.capability[field == "minor"])
    return "~" * (field == "device_name") + repr(getattr(world.gpu, field))


def _is_built(option: str, world: World) -> str | None:
    on_windows = world.platform == "windows"
    if option == "$has_nccl" or (option == "$has_distributed" and not on_windows):
        return repr(not on_windows)
    since = catalogue().names(Kind.API)[_BUILD_OPTIONS[option]].fixed_in
    if world.release and since and world.release < since:
        return "False"
    # Whether a later build has GDS depends on its version of ROCm.
    return "True" if option == "$has_distributed" and world.release else None
