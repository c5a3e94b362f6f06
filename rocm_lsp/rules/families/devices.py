"""ROC3xx: AMD spellings that PyTorch does not have."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context, came_from, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import condition_around, events_in, file_imports, uses
from rocm_lsp.rules.fixes.device_names import ask_for_vendor, respell, use_cuda_module
from rocm_lsp.rules.no_gpu import answers_gpu_question
from rocm_lsp.rules.outcomes import here_or_in_callers
from rocm_lsp.semantics.domain.events import Argument, Call, Comparison, Failure, Use
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.python.operators import DEVICE_TYPE
from rocm_lsp.syntax.nodes import dotted_name
from rocm_lsp.text.patterns import regex

_DEVICE_FIRST = regex(
    r"\.to|torch\.(?:device|set_default_device|Generator|(?:amp\.)?(?:autocast|GradScaler))"
)
_TAKES_TORCH_DEVICES = regex(
    r"(?:torch\w*|transformers|sentence_transformers|diffusers|accelerate|safetensors|timm|whisper"
    r"|faster_whisper|ctranslate2)\..*|\.(?:to|to_empty|new_\w+|from_pretrained)"
)
_NOT_TORCH = ("paddle", "mindspore", "oneflow", "tinygrad", "jittor")
_DEVICE_KEYWORDS = ("device", "device_type", "device_map", "map_location")
_BACKEND_KEYWORDS = ("ddp_backend", "dist_backend", "process_group_backend")


def device_arguments(call: Call) -> Iterator[Argument]:
    if _DEVICE_FIRST.fullmatch(call.callee) and (first := call.argument(0, "type")):
        yield first
    if _TAKES_TORCH_DEVICES.fullmatch(call.callee):
        yield from (argument for argument in call.arguments if argument.keyword in _DEVICE_KEYWORDS)


def _wrong(kind: Kind, name: str) -> Entry | None:
    entry = catalogue().get(kind, name)
    return entry if entry and entry.verdict is Verdict.BREAKS else None


@rule("ROC301", "amd-device-name", Verdict.BREAKS, Call, Comparison)
def amd_device_name(context: Context, event: Call | Comparison) -> Iterator[Report]:
    """`"hip"` or `"rocm"` is used as a PyTorch device, but an AMD GPU is called `"cuda"`.

    `torch.device("rocm")` raises at once, and `"hip"` on first use. `device.type` is `"cuda"` on
    ROCm, so a test for `"hip"` is never true and `"cuda" in device.type` is right as it is.

    ```python
    model.to("hip")
    ```

    The fix writes `"cuda"`. It is unsafe where the string may have other uses, or a caller handles
    the error. A device that is only tried or compared gets none, since NVIDIA would then pass for
    AMD. For `device.type`, an unsafe fix tests `torch.version.hip` as well.
    """
    if isinstance(event, Comparison):
        yield from _compared_with_device_type(context, event)
        return
    for argument in device_arguments(event):
        for mask, text, atom in argument.value.strings(event.reach):
            entry = _wrong(Kind.DEVICE, text.partition(":")[0])
            if entry and not _is_other_framework(context, event):
                yield from _misspelt(context, event, argument, mask, atom, entry)


def _is_other_framework(context: Context, call: Call) -> bool:
    """Whether a method such as `.to` is taken to be that of another library's tensors."""
    is_other = call.callee[0] == "." and any(file_imports(context, each) for each in _NOT_TORCH)
    return is_other and not file_imports(context, "torch")


def _compared_with_device_type(context: Context, event: Comparison) -> Iterator[Report]:
    for device, other in ((event.left, event.right), (event.right, event.left)):
        if not any(origin.name == DEVICE_TYPE for origin in device.origins):
            continue
        own = {text for _, text, _ in device.strings()}  # The code may have renamed it.
        texts = [(text, atom) for _, text, atom in other.all_strings() if text not in own]
        for text, atom in texts:
            entry = _wrong(Kind.DEVICE, text)
            if not entry or not context.reach(event) or _accepts_cuda(context, event):
                continue
            if here_or_in_callers(context, lambda user: file_imports(user, "torch")):
                yield Report(
                    f'`device.type` is `"cuda"` for an AMD GPU, never `"{text}"`. '
                    "To tell the vendors apart, test `torch.version.hip`.",
                    entry,
                    context.literal_or(atom, event.node),
                    verdict=Verdict.DIFFERS,
                    fixes=partial(ask_for_vendor, context, event, atom, entry),
                )


def _accepts_cuda(context: Context, event: Comparison) -> bool:
    for each in events_in(context, condition_around(context, event.node)):
        texts = (text for value in each.operands() for _, text, _ in value.all_strings())
        if "cuda" in texts or (isinstance(each, Use) and each.name == "torch.Tensor.is_cuda"):
            return True
    return False


def _misspelt(
    context: Context, call: Call, argument: Argument, mask: Mask, atom: Const, entry: Entry
) -> Iterator[Report]:
    if not context.reach(call) & mask or _is_meant_to_fail(context, call):
        return
    node = context.literal_or(atom, call.node if call.in_helper else argument.node)
    fixes = partial(respell, context, call, argument, mask, atom, entry)
    read = [origin.name for origin in argument.value.origins]
    causes = written_at(atom) or came_from(argument.value, *read)
    yield Report(entry.message, entry, node, causes=causes, fixes=fixes)


def _is_meant_to_fail(context: Context, call: Call) -> bool:
    """As in a test of how a bad name is refused."""
    items = (each for each in context.block.tree.ancestors(call.node) if isinstance(each, ast.With))
    managers = (item.context_expr for each in items for item in each.items)
    names = (dotted_name(each.func) for each in managers if isinstance(each, ast.Call))
    return bool(call.caught) and any("raises" in name.lower() for name in names)


@rule("ROC302", "no-such-name", Verdict.BREAKS, Failure, Call)
def no_such_name(context: Context, event: Failure | Call) -> Iterator[Report]:
    """`torch.hip` and `torch.rocm` exist in no build of PyTorch.

    ```python
    torch.hip.synchronize()
    ```

    A test for one with `hasattr` is never true. That is advice, or `differs` if it is taken to say
    whether the machine is AMD's.

    The fix writes `torch.cuda`, which drives AMD GPUs too. It is unsafe for `is_available()`,
    which was probably meant to tell the vendors apart; `torch.version.hip` does that. It is unsafe
    too where a caller handles the error.
    """
    return _sought(context, event) if isinstance(event, Call) else _missing(context, event)


def _sought(context: Context, call: Call) -> Iterator[Report]:
    if call.callee != "hasattr" or len(call.arguments) != 2:
        return
    entry = api(name := call.attribute())
    if not entry or entry.rule != "no-such-name":
        return
    if context.targets(call) and not uses(context, "torch.version.hip"):
        message = (
            f"No build of torch has `{name}`, so this is false on ROCm too. "
            "Test `torch.version.hip`."
        )
        is_relied_on = answers_gpu_question(context, call, amd_counts=True)
        yield Report(message, entry, verdict=Verdict.DIFFERS if is_relied_on else Verdict.ADVICE)


def _missing(context: Context, failure: Failure) -> Iterator[Report]:
    entry = failure.cause
    if not entry or entry.rule != "no-such-name" or failure.handler:
        return
    if not context.reach(failure, failure.exception):
        return
    yield Report(entry.message, entry, fixes=partial(use_cuda_module, context, failure, entry))


@rule("ROC303", "rccl-backend", Verdict.BREAKS, Call)
def rccl_backend(context: Context, call: Call) -> Iterator[Report]:
    """`"rccl"` is given as a distributed backend, but PyTorch calls RCCL `"nccl"`.

    ```python
    torch.distributed.init_process_group("rccl")
    ```

    The fix writes `"nccl"`. It is unsafe where the string may have other uses, or a caller handles
    the error. A backend that is only tried gets none.
    """
    arguments = [argument for argument in call.arguments if argument.keyword in _BACKEND_KEYWORDS]
    if call.callee.endswith(".init_process_group"):
        arguments += filter(None, [call.argument(0, "backend")])
    elif call.callee.startswith("torch.distributed."):
        arguments += filter(None, [call.argument(None, "backend")])
    for argument in arguments:
        for mask, text, atom in argument.value.strings(call.reach):
            for name in re.split("[:,]", text.lower()):
                if entry := _wrong(Kind.BACKEND, name):
                    yield from _misspelt(context, call, argument, mask, atom, entry)
