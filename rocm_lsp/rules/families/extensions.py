"""ROC80x: building and loading native code."""

import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context, came_from, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.nvcc_flags import flag_entry, omit_on_rocm
from rocm_lsp.rules.no_gpu import answers_gpu_question
from rocm_lsp.semantics.events import Argument, Call, Failure, Literal, Test, Variable
from rocm_lsp.semantics.facts import api
from rocm_lsp.semantics.shell.programs import tool
from rocm_lsp.semantics.values import Const, Map, Value
from rocm_lsp.semantics.worlds import Mask
from rocm_lsp.syntax.trees import dotted_name

_EXTENSION = "torch.utils.cpp_extension."
_CUDA_HOME = f"{_EXTENSION}CUDA_HOME"
_BUILDERS = tuple(_EXTENSION + name for name in ("CUDAExtension", "load", "load_inline"))
_KNOWS_ROCM = r"rocm|(?<![a-z])hip(?:cc)?(?![a-z])"
_FINDS_ROCM = r"rocm_(?:home|path|root|dir)\b(?! *= *(?:path\()?[\"'])|rocm.sdk|hip_path|which\("
_PROBES = ("exists", "isdir", "isfile", "is_dir", "is_file", "glob", "listdir", "access")


@rule("ROC801", "cuda-home", Verdict.DIFFERS, Test, Failure, Variable)
def cuda_home(context: Context, event: Test | Failure | Variable) -> Iterator[Report]:
    """`CUDA_HOME` decides whether or how GPU code is built, but it is `None` on ROCm.

    `CUDAExtension` works on ROCm, so a build that is skipped for want of `CUDA_HOME` silently
    loses its kernels. Joining a path to it raises. Reading the environment variable of that name
    is advice, unless its absence raises.

    ```python
    if CUDA_HOME is not None:
        extensions.append(CUDAExtension("ops", ["ops.cu"]))
    ```

    Accept `ROCM_HOME` as well.
    """
    if isinstance(event, Variable):
        entry = catalogue().get(Kind.VARIABLE, event.name)
        if entry and entry.name == "CUDA_HOME" and not event.value and context.targets(event):
            required = isinstance(event.node, cst.Subscript) and not context.enclosing(
                event.node, cst.Try
            )
            if not context.mentions(_KNOWS_ROCM):
                verdict = Verdict.BREAKS if required else Verdict.ADVICE
                yield Report(entry.message, entry, verdict=verdict, once=context.block)
        return
    values = [event.value] if isinstance(event, Test) else event.values
    causes = [cause for value in values for cause in came_from(value, _CUDA_HOME)]
    if not causes or not (entry := api(_CUDA_HOME)):
        return
    if isinstance(event, Failure):
        if context.fatal(event):
            yield Report(entry.message, entry, verdict=Verdict.BREAKS, causes=causes)
    elif (targets := context.targets(event)) and not _builds_for_rocm(context):
        if bool(event.true & targets) != bool(event.false & targets) and _builds(context):
            site = causes[0][0]
            yield Report(
                entry.message, entry, site.node if context.is_here(site) else None, causes=causes
            )


def _builds_for_rocm(context: Context) -> bool:
    return any(
        map(
            context.file_mentions,
            ("ROCM_HOME", "IS_HIP_EXTENSION", "version.hip", "is_hip", "is_rocm"),
        )
    )


def _builds(context: Context) -> bool:
    return any(
        map(context.file_mentions, ("CUDAExtension", "load(", "load_inline", '.cu"', ".cu'"))
    )


@rule("ROC802", "nvcc-flag", Verdict.BREAKS, Call)
def nvcc_flag(context: Context, call: Call) -> Iterator[Report]:
    """An nvcc flag is passed to an extension build, and reaches the HIP compiler unfiltered.

    A flag that the compiler accepts and ignores is advice.

    ```python
    CUDAExtension("ops", ["ops.cu"], extra_compile_args={"nvcc": ["-O3", "--use_fast_math"]})
    ```

    The fix leaves the flag out on ROCm, with its value and the nvcc flags beside it. It does not
    translate them: `-ffast-math`, for one, means something else. There is none unless `torch` has
    been imported by then, since a build may start without it.
    """
    if call.callee not in _BUILDERS or not (targets := context.targets(call)):
        return
    for argument in call.arguments:
        for _, text, atom in _device_flags(argument, targets):
            if entry := flag_entry(text):
                node = context.literal_or(atom, call.node if call.in_helper else argument.node)
                fixes = partial(omit_on_rocm, context, atom)
                causes = written_at(atom)
                yield Report(
                    entry.message, entry, node, 0, entry.verdict, causes, fixes, (call, entry.name)
                )


def _device_flags(argument: Argument, worlds: Mask) -> Iterator[tuple[Mask, str, Const]]:
    if argument.keyword not in ("extra_compile_args", "extra_cuda_cflags"):
        return
    for mask, atom in argument.value.alternatives:
        lists = [Value(((mask, atom),))]
        if isinstance(atom, Map):
            lists = [
                flags for key, flags in atom.pairs if any(t == "nvcc" for _, t, _ in key.strings())
            ]
        for flags in lists:
            yield from flags.all_strings(mask & worlds)


@rule("ROC803", "cuda-library", Verdict.BREAKS, Failure, Call)
def cuda_library(context: Context, event: Failure | Call) -> Iterator[Report]:
    """One of NVIDIA's shared libraries is loaded or linked, and an AMD machine does not have it.

    ```python
    runtime = ctypes.CDLL("libcudart.so")
    ```

    The message names ROCm's counterpart, whose functions have other names.
    """
    if isinstance(event, Failure):
        entry = event.cause
        if entry and entry.kind is Kind.LIBRARY and context.fatal(event):
            yield Report(entry.message, entry)
    elif event.callee in _BUILDERS:
        for argument in event.arguments:
            if argument.keyword in ("libraries", "extra_ldflags", "extra_link_args"):
                for _, text, atom in argument.value.all_strings(context.targets(event)):
                    entry = catalogue().get(Kind.LIBRARY, text.removeprefix("-l"))
                    if entry and entry.verdict is Verdict.BREAKS:
                        node = context.literal_or(atom, argument.node)
                        yield Report(entry.message, entry, node, causes=written_at(atom))


def _path_entry(context: Context, event: Literal) -> Entry | None:
    for _, text, _ in event.value.strings(event.reach & context.worlds.amd):
        for prefix, entry in catalogue().names(Kind.PATH).items():
            found = re.search(rf"(?:^|^-[IL]|:){re.escape(prefix)}", text)
            # A program or a library has its own rule.
            if found and " " not in text and not tool(text) and ".so" not in text:
                return entry if context.targets(event) else None
    return None


@rule("ROC804", "nvidia-path", Verdict.DIFFERS, Literal)
def nvidia_path(context: Context, event: Literal) -> Iterator[Report]:
    """A path of NVIDIA's toolkit or driver is used, and an AMD machine does not have it.

    A test of whether the path exists is a vendor test, unless it is taken to say whether there is
    a GPU. A path that is only one candidate or a default is advice.

    ```python
    gpu_count = len(glob.glob("/dev/nvidia[0-9]*"))
    ```
    """
    entry = _path_entry(context, event)
    if not entry or entry.verdict is not Verdict.DIFFERS or context.mentions(f"{_KNOWS_ROCM}|kfd"):
        return
    call = context.enclosing(event.node, cst.Call)
    function = dotted_name(call.func).rpartition(".")[2] if call else ""
    if answers_gpu_question(context, event):
        yield Report(entry.message, entry)
    elif function in ("get", "getenv") or isinstance(
        context.parent(event.node), cst.BooleanOperation
    ):
        if not any(variable.value is None for variable in context.events(Variable)):
            yield Report(entry.message, entry, verdict=Verdict.ADVICE)
    elif not context.mentions("|".join(rf"\b{name}\(" for name in _PROBES)):
        is_opened = function == "open" and not context.enclosing(event.node, cst.Try)
        is_drivers = entry.name.startswith(("/dev", "/proc")) and not is_opened
        is_weak = is_drivers or re.search("default|fallback", _line_of(context, event))
        yield Report(
            entry.message, entry, verdict=Verdict.ADVICE if is_weak else None, once=context.block
        )


def _line_of(context: Context, event: Literal) -> str:
    return context.uncommented(
        context.enclosing(event.node, cst.Assign, cst.Arg) or event.node
    ).lower()


@rule("ROC805", "fixed-rocm-path", Verdict.ADVICE, Literal)
def fixed_rocm_path(context: Context, event: Literal) -> Iterator[Report]:
    """ROCm is expected at a fixed path, which a working machine may not have.

    pip installs ROCm into the environment and not into `/opt/rocm`, and WSL has no `/dev/kfd`.

    ```python
    version = Path("/opt/rocm/.info/version").read_text()
    ```

    `torch.utils.cpp_extension.ROCM_HOME` finds every kind of install.
    """
    entry = _path_entry(context, event)
    if entry and entry.verdict is Verdict.ADVICE and not context.mentions(_FINDS_ROCM):
        yield Report(entry.message, entry, once=context.block)
    elif entry and entry.fails_on == "wsl" and "wsl" in context.worlds.platforms:
        if not context.mentions(r"dxg|wsl|torch\.") and answers_gpu_question(context, event, True):
            yield Report(entry.message, entry)
