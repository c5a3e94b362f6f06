"""ROC4xx: programs and libraries that ask the driver about its GPUs."""

import re
from collections.abc import Iterator

import libcst as cst

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.audience import listing
from rocm_lsp.rules.context import Context, came_from
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.no_gpu import (
    OTHER_RUNTIME,
    answers_gpu_question,
    asks_for_gpu,
    chooses_cpu,
    concludes_none,
    takes_for_no_gpu,
)
from rocm_lsp.semantics.events import Binding, Call, Command, Event, Exit, Failure, Test, Use
from rocm_lsp.semantics.facts import api
from rocm_lsp.semantics.shell.programs import tool
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.trees import dotted_name

_COUNTS_ANY_GPU = ("torch.cuda.device_count", "torch.cuda.is_available")
_ASKS_ANOTHER_WAY = r"torch\.(?:cuda|version)|rocminfo|wsl|dxg"
_NVML_QUERY = re.compile(r"\.(nvml[A-Z][a-z]+Get(?!HandleBy)\w+?)(?:_v\d)?$")
_WSL_ADVICE = "Ask `torch.cuda` whether there is a GPU, and treat a failed query as unknown."


def _is_nvidia_probe(entry: Entry | None) -> bool:
    return entry is not None and (
        entry.raises == "NVMLError" or entry.name in ("nvidia-smi", "nvidia-ml")
    )


def _asks_amd_too(context: Context, probe: Event) -> bool:
    """Whether the target goes on to a probe that finds its GPU."""
    events = context.evaluation.events
    later = (event for event in events[events.index(probe) :] if context.targets(event))
    asks_torch = any(isinstance(event, Use) and event.name in _COUNTS_ANY_GPU for event in later)
    return asks_torch or context.mentions(r"(?<![a-z])(?:hip|rocm|amd)")


def _command_node(context: Context, event: Event) -> cst.CSTNode:
    """The call, unless its command line is written out somewhere else in the block."""
    for value in event.operands():
        for _, text, atom in value.all_strings(event.reach & context.worlds.amd):
            node = atom.site.node if atom.site and context.is_here(atom.site) else event.node
            if any(map(tool, text.split())) and event.node not in context.block.tree.ancestors(
                node
            ):
                return node
    return event.node


@rule("ROC401", "nvidia-only-tool", Verdict.BREAKS, Failure, Command)
def nvidia_only_tool(context: Context, event: Failure | Command) -> Iterator[Report]:
    """A program such as `nvidia-smi` is run, but an AMD machine does not have it.

    Through a shell the call may not raise, and its output is then empty. That is reported as
    `differs`, or as advice if the output is only shown. A call that only tests the exit status,
    or whose failure is handled, is a vendor test and is not reported.

    In a script it `breaks` where its failure stops the script or leaves work undone. Tests such as
    `command -v nvidia-smi` are guards.

    ```python
    names = subprocess.check_output(["nvidia-smi", "-L"])
    ```

    `torch.cuda` can count, name and measure GPUs of both vendors.
    """
    if isinstance(event, Failure):
        entry = event.cause
        if entry and entry.kind is Kind.TOOL and entry.verdict is Verdict.BREAKS:
            if context.fatal(event):
                yield Report(entry.message, entry, _command_node(context, event))
        return
    entry = tool(event.words[0])
    if not entry or entry.verdict is not Verdict.BREAKS or event.checked:
        return
    if not (targets := context.targets(event)) or _asks_amd_too(context, event):
        return
    if isinstance(context.parent(event.node), cst.Expr):
        yield Report(entry.message, entry, verdict=Verdict.ADVICE)
    elif _trusts_silence(context, event, targets):
        message = (
            f"`{entry.name}` does not exist on an AMD machine, so this finds nothing and raises "
            f"no error. {entry.instead}"
        )
        yield Report(message, entry, _command_node(context, event), verdict=Verdict.DIFFERS)


def _trusts_silence(context: Context, command: Command, targets: int) -> bool:
    if answers_gpu_question(context, command) or chooses_cpu(context, command):
        return True
    if attempt := context.enclosing(command.node, cst.Try):
        return any(concludes_none(context, command, h, targets) for h in attempt.handlers)
    call = command.node
    gives_status = isinstance(call, cst.Call) and dotted_name(call.func).endswith(
        ("system", "call")
    )
    return not gives_status and not context.mentions("returncode|getstatusoutput")


@rule("ROC402", "nvml", Verdict.BREAKS, Failure)
def nvml(context: Context, failure: Failure) -> Iterator[Report]:
    """NVML is started, which fails without NVIDIA's driver.

    `pynvml` imports on any machine, so a test for the package is no guard.

    ```python
    pynvml.nvmlInit()
    ```

    Where `torch.version.hip` is set, get the same figures from `torch.cuda` or `amdsmi`. The
    message names the replacement for the queries that go with the call.
    """
    entry = failure.cause
    if entry and entry.raises == "NVMLError" and context.fatal(failure):
        queries = [api(f"pynvml.{name}") for name in _nvml_queries(context)]
        message = entry.message
        if routes := [query.route for query in queries if query and query.route]:
            routes += ["`amdsmi` for the rest"] * (len(routes) < len(queries))
            message = f"{entry.text} On ROCm, use {listing(routes)}."
        yield Report(message, entry)


def _nvml_queries(context: Context) -> list[str]:
    """What NVML is asked in this block or, if that only starts it, in the rest of the file."""

    def asked_in(blocks: list[Block]) -> list[str]:
        calls = (call for block in blocks for call in Context(context.module, block).events(Call))
        found = (_NVML_QUERY.search(call.callee) for call in calls)
        return list(dict.fromkeys(query[1] for query in found if query))

    return asked_in([context.block]) or asked_in(context.module.containing("nvml"))


@rule("ROC403", "nvidia-probe-as-gpu-test", Verdict.DIFFERS, Failure, Test, Binding)
def nvidia_probe_as_gpu_test(context: Context, event: Failure | Test | Binding) -> Iterator[Report]:
    """The failure or the absence of `nvidia-smi` or NVML is read as "no GPU".

    On an AMD machine the program then counts zero GPUs or moves to the CPU, without an error.

    ```python
    def gpu_count():
        try:
            return len(subprocess.check_output(["nvidia-smi", "-L"]).splitlines())
        except OSError:
            return 0
    ```

    `torch.cuda.device_count()` counts the GPUs of both vendors.
    """
    if isinstance(event, Failure):
        return _handled_as_no_gpu(context, event)
    return _absent_as_no_gpu(context, event)


def _absent_as_no_gpu(context: Context, event: Test | Binding) -> Iterator[Report]:
    causes = came_from(event.value, "nvidia-smi") if event.value.origins else []
    if not causes or not (targets := context.targets(event)) or context.mentions(OTHER_RUNTIME):
        return
    if takes_for_no_gpu(context, event, targets) and not _asks_amd_too(context, event):
        message = (
            "An AMD machine has no `nvidia-smi`, and that is taken for no GPU. "
            "Ask `torch.cuda.is_available()`, which is true for AMD GPUs too."
        )
        site = causes[0][0]
        node = site.node if context.is_here(site) else None
        yield Report(message, tool("nvidia-smi"), node, causes=causes)


def _handled_as_no_gpu(context: Context, failure: Failure) -> Iterator[Report]:
    if not (_is_nvidia_probe(failure.cause) and failure.handler and failure.cause):
        return
    targets = context.targets(failure)
    if targets and concludes_none(context, failure, failure.handler, targets):
        if not _asks_amd_too(context, failure):
            probe = "`nvidia-smi`" if failure.cause.kind is Kind.TOOL else "NVML"
            message = (
                f"{probe} fails on an AMD machine, and the handler takes that for no GPU. "
                "Ask `torch.cuda.device_count()`, which counts AMD GPUs too."
            )
            yield Report(message, failure.cause)


@rule("ROC404", "smi-under-wsl", Verdict.BREAKS, Failure, Command, Call)
def smi_under_wsl(context: Context, event: Failure | Command | Call) -> Iterator[Report]:
    """An AMD management tool must succeed here, but under WSL it fails while the GPU works.

    This covers `amd-smi`, `rocm-smi`, `amdsmi` and `rsmi_init`. A failure that is caught and
    read as "no GPU" is reported as `differs`. Leave `wsl` out of `platforms` if it is no target.

    ```python
    amdsmi.amdsmi_init()
    ```

    Ask `torch.cuda` whether there is a GPU, and treat a failed query as unknown.
    """
    entry = _smi_of(event)
    if entry is None or entry.fails_on != "wsl":
        return
    if not (worlds := context.targets(event) & context.worlds.by_platform.get("wsl", 0)):
        return
    name = "`rsmi_init`" if isinstance(event, Call) else f"`{entry.name}`"
    fails = f"{name} fails under WSL although the GPU works"
    if isinstance(event, Failure) and context.fatal(event):
        yield Report(f"{fails}, and nothing handles that. {_WSL_ADVICE}", entry)
    elif not context.mentions(_ASKS_ANOTHER_WAY) and _reads_as_no_gpu(context, event, worlds):
        yield Report(
            f"{fails}, and that is taken for no GPU. {_WSL_ADVICE}", entry, verdict=Verdict.DIFFERS
        )


def _smi_of(event: Failure | Command | Call) -> Entry | None:
    if isinstance(event, Failure):
        return event.cause
    if isinstance(event, Command):
        return None if event.checked else tool(event.words[0])
    return (
        catalogue().get(Kind.LIBRARY, "rocm_smi64") if event.callee.endswith("rsmi_init") else None
    )


def _reads_as_no_gpu(context: Context, event: Failure | Command | Call, worlds: int) -> bool:
    if isinstance(event, Failure):
        return event.handler is not None and concludes_none(
            context, event, event.handler, worlds, True
        )
    if answers_gpu_question(context, event, amd_counts=True) or chooses_cpu(context, event):
        return True
    stops = any(exit.function is event.function for exit in context.events(Exit))
    counts = any(asks_for_gpu(binding.name) for binding in context.events(Binding))
    return (
        isinstance(event, Call) and (stops or counts) and not context.enclosing(event.node, cst.Try)
    )


@rule("ROC405", "retired-amd-tool", Verdict.ADVICE, Command, Call)
def retired_amd_tool(context: Context, event: Command | Call) -> Iterator[Report]:
    """A tool is run or looked for that AMD has deprecated, such as `rocm-smi` or `rocprof`.

    It is not reported if the code also knows the tool that replaces it.

    ```python
    subprocess.run(["rocm-smi", "--showuse"])
    ```
    """
    if isinstance(event, Command):
        names = event.words[:1]
    elif event.callee == "shutil.which" and (sought := event.argument(0, "cmd")):
        names = [text for _, text, _ in sought.value.strings()]
    else:
        return
    for entry in filter(None, map(tool, names)):
        if entry.verdict is Verdict.ADVICE and context.targets(event):
            if not context.file_mentions(entry.replacement):
                node = _command_node(context, event)
                yield Report(entry.message, entry, node, once=(entry.name, context.block))
