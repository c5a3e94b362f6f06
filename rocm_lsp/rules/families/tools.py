"""ROC4xx: programs and libraries that ask the driver about its GPUs."""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import chain

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.audience import listing
from rocm_lsp.rules.context import Context, came_from
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import blocks_with, knows_rocm, uses_other_runtime
from rocm_lsp.rules.no_gpu import (
    answers_gpu_question,
    asks_for_gpu,
    chooses_cpu,
    concludes_none,
    takes_for_no_gpu,
)
from rocm_lsp.rules.outcomes import callers, where_written
from rocm_lsp.rules.shared.programs import (
    Attempt,
    Sequel,
    failed,
    is_gpu_probe,
    is_nvidias,
    lists_gpus,
    retired,
)
from rocm_lsp.rules.shared.rulings import Ruling, reported
from rocm_lsp.rules.surroundings import (
    COUNTS_ANY_GPU,
    asks_for_amd,
    carried_to,
    named,
    nodes,
    per_block,
    serves_wsl,
)
from rocm_lsp.semantics.domain.events import (
    Binding,
    Call,
    Command,
    Event,
    Exit,
    Failure,
    Literal,
    Test,
    Use,
)
from rocm_lsp.semantics.domain.facts import api, failing_worlds
from rocm_lsp.semantics.domain.frames import catches
from rocm_lsp.semantics.domain.values import Atom, Const, Seq
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.shell.programs import is_query, tool
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import dotted_name, last_name
from rocm_lsp.text.patterns import regex

_NVML_QUERY = regex(r"\.(nvml[A-Z][a-z]+Get(?!HandleBy)\w+?)(?:_v\d)?$")
_FOR_NVIDIA = regex(r"nvidia|nvml|nvlink|(?<![a-z])(?:nv|smi)(?![a-z])")
_GIVES_STATUS = ("system", "call", "getstatusoutput")


def _ruling(context: Context, probe: Event, entry: Entry, sequel: Sequel | None) -> Ruling | None:
    if sequel is None:
        return None
    has_other_route = sequel is not Sequel.STOPS and (
        _asks_amd_too(context, probe) if is_nvidias(entry) else serves_wsl(context)
    )
    does_work = isinstance(probe, Command) and not is_query(probe.words)
    return failed(Attempt(entry, sequel, does_work, has_other_route=has_other_route))


def _asks_amd_too(context: Context, probe: Event) -> bool:
    """Whether the target goes on to a probe that finds its GPU."""
    counts = _counts_by_torch(context)
    if (counts and counts[-1] > _order(context)[probe]) or asks_for_amd(context):
        return True
    # The statements of a script are separate blocks.
    return probe.function is None and any(
        each.block.kind is BlockKind.STATEMENT for each in _knowing_rocm(context)
    )


@per_block
def _knowing_rocm(context: Context) -> list[Context]:
    return [
        each for word in ("amd", "rocm") for each in blocks_with(context, word) if knows_rocm(each)
    ]


@per_block
def _order(context: Context) -> dict[Event, int]:
    return {event: index for index, event in enumerate(context.happenings)}


@per_block
def _counts_by_torch(context: Context) -> list[int]:
    counts = (use for use in context.events(Use) if use.name in COUNTS_ANY_GPU)
    return [_order(context)[use] for use in counts if context.targets(use)]


def _command_node(context: Context, event: Event) -> ast.AST:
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
    `differs`, or as advice if the output is only shown. It `breaks` where its failure stops the
    program or leaves work undone, as that of `nvcc` does. A call that only tests the exit status,
    or whose failure is handled, is a vendor test and is not reported. Nor is a test such as
    `command -v nvidia-smi`. The calls of one program in a function are one problem.

    ```python
    names = subprocess.check_output(["nvidia-smi", "-L"])
    ```

    `torch.cuda` can count, name and measure GPUs of both vendors.
    """
    entry = _asked(event)
    if not entry or entry.kind is not Kind.TOOL or not is_nvidias(entry):
        return
    if isinstance(event, Failure):
        sequel = Sequel.STOPS if context.fatal(event) else None
    else:
        sequel = (
            _unchecked(context, event, targets) if (targets := context.targets(event)) else None
        )
    if ruling := _ruling(context, event, entry, sequel):
        node = None if sequel is Sequel.IGNORED else _command_node(context, event)
        yield from reported("ROC401", ruling, node=node, once=(ruling.message, context.block))


def _asked(event: Failure | Command | Call) -> Entry | None:
    """A command that raises is judged by its failure."""
    if isinstance(event, Failure):
        return event.cause
    if isinstance(event, Command):
        return None if event.checked else tool(event.words[0])
    if (entry := api(event.callee)) and entry.fails_on == "wsl" and not entry.raises:
        return entry
    is_start = event.callee.endswith("rsmi_init")
    return catalogue().get(Kind.LIBRARY, "rocm_smi64") if is_start else None


def _unchecked(context: Context, command: Command, worlds: Mask) -> Sequel | None:
    """What becomes of a command that fails without raising. None if it is a test."""
    call = command.node
    if isinstance(context.parent(call), ast.Expr):
        return Sequel.IGNORED
    if answers_gpu_question(context, command) or chooses_cpu(context, command):
        return Sequel.READ
    if attempt := context.enclosing(call, ast.Try):
        handlers = attempt.handlers
        is_read = any(concludes_none(context, command, each, worlds) for each in handlers)
    else:
        gives_status = isinstance(call, ast.Call) and dotted_name(call.func).endswith(_GIVES_STATUS)
        reached = carried_to(context, call)[0]
        inner = nodes(Context(site.module, site.block)) if (site := command.inner) else []
        is_read = not (gives_status or any(_reads_status(context, e) for e in (*reached, *inner)))
    return Sequel.READ if is_read else None


def _reads_status(context: Context, node: ast.AST) -> bool:
    helpers = (call.target for call in context.events_at(node, Call) if call.target)
    bodies = (nodes(Context(each.module, each.block)) for each in helpers)
    read = (last_name(each) for each in chain([node], *bodies) if isinstance(each, ast.Attribute))
    return any(name in ("returncode", "check_returncode") for name in read)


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

    On an AMD machine the program then counts zero GPUs, assumes a single one or moves to the CPU,
    without an error. A failed count whose consequence cannot be seen is advice. Code that also
    asks torch or one of AMD's tools is not reported.

    ```python
    def gpu_count():
        try:
            return len(subprocess.check_output(["nvidia-smi", "-L"]).splitlines())
        except OSError:
            return 0
    ```

    `torch.cuda.device_count()` counts the GPUs of both vendors.
    """
    sequel: Sequel | None
    if isinstance(event, Failure):
        entry = event.cause
        if not (entry and is_gpu_probe(entry) and (targets := context.targets(event))):
            return
        if _ends_with_no_gpu(context, event, targets):
            sequel = Sequel.NO_GPU
        else:
            user, probe = (context, event) if event.handler else where_written(context, event)
            calls = user.events_at(probe.node, Call)
            is_handled = event.handler or any(catches(c.caught, event.exception) for c in calls)
            sequel = _in_place_of_count(user, probe, targets) if is_handled else None
        yield from reported("ROC403", _ruling(context, event, entry, sequel))
        return
    causes = came_from(event.value, "nvidia-smi") if event.value.origins else []
    if not causes or not (targets := context.targets(event)) or uses_other_runtime(context):
        return
    if takes_for_no_gpu(context, event, targets):
        sequel = Sequel.NO_GPU
    elif isinstance(event, Test) and not (event.true & event.false & targets):
        sequel = _in_place_of_count(context, event, targets)
    else:
        return
    ruling = _ruling(context, event, catalogue().names(Kind.TOOL)["nvidia-smi"], sequel)
    site = causes[0][0]
    node = site.node if context.is_here(site) else None
    yield from reported("ROC403", ruling, node=node, causes=causes)


def _ends_with_no_gpu(
    context: Context, failure: Failure, worlds: Mask, amd_counts: bool = False
) -> bool:
    """By a handler here, or else by those around the function's calls."""
    if failure.handler:
        return concludes_none(context, failure, failure.handler, worlds, amd_counts)
    is_concluded = False
    for user, use, call in callers(context) if context.block.name else ():
        attempt = user.enclosing(use.node, ast.Try)
        if not (call and attempt and catches(call.caught, failure.exception)):
            return False
        has_other_route = serves_wsl(user) if amd_counts else _asks_amd_too(user, call)
        if (here := user.targets(use) & worlds) and not has_other_route:
            handlers = attempt.handlers
            is_concluded |= any(concludes_none(user, call, h, here, amd_counts) for h in handlers)
    return is_concluded


def _in_place_of_count(context: Context, probe: Event, targets: Mask) -> Sequel | None:
    """What the target is left with, where the probe is there to count the GPUs."""
    function = probe.function
    name = function.name if isinstance(function, ast.FunctionDef) else ""
    counts = _counts(context)
    reached, names = carried_to(context, *counts or [probe.node])
    is_counted = counts or any(_is_kept_length(context, node) for node in reached)
    if not is_counted or _FOR_NVIDIA.search(name.lower()) or _knowing_rocm(context):
        return None
    is_returned = any(isinstance(node, ast.Return) for node in reached)
    kept = [
        binding.value.atoms(binding.reach & targets)
        for binding in context.events(Binding)
        if binding.reach & targets
        and _order(context)[binding] > _order(context)[probe]
        and (
            is_returned
            if isinstance(binding.node, ast.Return)
            else dotted_name(binding.node) in names
        )
    ]
    if any(atoms and all(map(_is_one_gpu, atoms)) for atoms in kept):
        return Sequel.ONE_GPU
    return Sequel.UNCOUNTED if counts and isinstance(probe, Failure) else None


def _is_kept_length(context: Context, node: ast.AST) -> bool:
    is_length = isinstance(node, ast.Call) and dotted_name(node.func) == "len"
    is_kept = isinstance(context.parent(node), ast.Return | ast.Assign)
    return is_length and (is_kept or context.call_taking(node) is not None)


@per_block
def _counts(context: Context) -> list[ast.AST]:
    return [each.node for each in context.happenings if _counts_gpus(each)]


def _counts_gpus(event: Event) -> bool:
    if isinstance(event, Command):
        return lists_gpus(event.words) and tool(event.words[0]) is not None
    return isinstance(event, Call) and "nvmlDeviceGetCount" in event.callee


def _is_one_gpu(atom: Atom) -> bool:
    """A count of 1, or a list of the first GPU."""
    if isinstance(atom, Seq):
        first = atom.items[0].only() if atom.exact and len(atom.items) == 1 else None
        return isinstance(first, Const) and str(first.value) in ("0", "cuda:0")
    return isinstance(atom, Const) and repr(atom.value) == "1"


@rule("ROC404", "smi-under-wsl", Verdict.BREAKS, Failure, Command, Call)
def smi_under_wsl(context: Context, event: Failure | Command | Call) -> Iterator[Report]:
    """An AMD management tool must succeed here, but under WSL it fails while the GPU works.

    This covers `amd-smi`, `rocm-smi`, `amdsmi` and `rsmi_init`. A failure that is caught and
    read as "no GPU" is reported as `differs`. Empty output that is used is advice, and so is all
    of this in a script. Leave `wsl` out of `platforms` if it is no target.

    ```python
    amdsmi.amdsmi_init()
    ```

    Ask `torch.cuda` whether there is a GPU, and treat a failed query as unknown.
    """
    entry = _asked(event)
    if entry is None or entry.fails_on != "wsl":
        return
    if worlds := context.targets(event) & context.worlds.by_platform.get("wsl", 0):
        if isinstance(event, Call) and entry.kind is Kind.API:
            if context.unprotected(event, "RuntimeError"):
                message = (
                    f"`{entry.name}` raises under WSL, where AMD SMI cannot start. Handle that."
                )
                yield Report(message, entry, verdict=Verdict.ADVICE, once=entry.fails_on)
            return
        sequel = _under_wsl(context, event, worlds)
        if sequel is None and not isinstance(event, Failure):
            sequel = _under_wsl(*where_written(context, event), worlds)
        # What a file does without AMD SMI is decided once.
        once = (entry.fails_on, sequel) if entry.kind is Kind.API else None
        yield from reported("ROC404", _ruling(context, event, entry, sequel), once=once)


def _under_wsl(context: Context, event: Failure | Command | Call, worlds: Mask) -> Sequel | None:
    if isinstance(event, Failure):
        if context.fatal(event):
            return Sequel.STOPS
        return Sequel.NO_GPU if _ends_with_no_gpu(context, event, worlds, True) else None
    if answers_gpu_question(context, event, amd_counts=True) or chooses_cpu(context, event):
        return Sequel.NO_GPU
    if isinstance(event, Command):
        return _unchecked(context, event, worlds)
    stops = any(exit.function is event.function for exit in context.events(Exit))
    counts = any(asks_for_gpu(binding.name) for binding in context.events(Binding))
    is_relied_on = (stops or counts) and not context.enclosing(event.node, ast.Try)
    return Sequel.NO_GPU if is_relied_on else None


@rule("ROC405", "retired-amd-tool", Verdict.ADVICE, Command, Call)
def retired_amd_tool(context: Context, event: Command | Call) -> Iterator[Report]:
    """A tool is run or looked for that AMD has deprecated, such as `rocm-smi` or `rocprof`.

    It is not reported if the file also runs or looks for the tool that replaces it.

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
        if context.targets(event) and (ruling := retired(entry, partial(_knows_tool, context))):
            node, once = _command_node(context, event), (entry.name, context.block)
            yield from reported("ROC405", ruling, node=node, once=once)


def _knows_tool(context: Context, name: str) -> bool:
    for other in blocks_with(context, name):
        texts = (text for each in other.events(Literal) for _, text, _ in each.value.strings())
        if tool(name) in map(tool, [*named(other), *(text.partition(" ")[0] for text in texts)]):
            return True
    return False


@rule("ROC406", "tool-on-windows", Verdict.DIFFERS, Command)
def tool_on_windows(context: Context, command: Command) -> Iterator[Report]:
    """`rocminfo` is run, but ROCm for Windows does not have it.

    This is reported only if `platforms` has `windows`, and not if the file also runs `hipInfo`.

    ```python
    listing = subprocess.run(["rocminfo"], capture_output=True).stdout
    ```
    """
    entry = tool(command.words[0])
    if entry and entry.fails_on == "windows":
        worlds = context.targets(command) & failing_worlds(entry, context.worlds)
        if worlds and not context.module.containing(entry.replacement):
            yield Report(entry.message, entry, once=context.block)
