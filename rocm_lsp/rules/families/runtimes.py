"""ROC15x: other runtimes, which do not get AMD support from torch."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.rules.context import Context, came_from, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import blocks_with
from rocm_lsp.rules.fixes.providers import add_provider, drop_provider
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.surroundings import named
from rocm_lsp.semantics.domain.events import Argument, Call, Comparison
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Atom, Const, Seq, Unknown, just
from rocm_lsp.semantics.domain.worlds import Mask, union

_GET_DEVICE = "onnxruntime.get_device"
_AVAILABLE = "onnxruntime.get_available_providers"
_CUDA, _ROCM = "CUDAExecutionProvider", "ROCMExecutionProvider"
_MIGRAPHX = "MIGraphXExecutionProvider"
_WHISPERX = "whisperx.load_model"
_ON_CTRANSLATE2 = ("faster_whisper.WhisperModel", _WHISPERX)
_POSITIONS = {"InferenceSession": 2, "set_providers": 0}


@rule("ROC151", "onnx-provider", Verdict.DIFFERS, Call, Comparison)
def onnx_provider(context: Context, event: Call | Comparison) -> Iterator[Report]:
    """ONNX Runtime is asked only for providers that ROCm lacks, so the model runs on the CPU.

    It warns and raises nothing. `ROCMExecutionProvider` has been removed: from version 1.24 a list
    that names it is dropped whole, whatever else it holds. `onnxruntime.get_device()` is not
    `"GPU"` in AMD's build. Code that first asks whether the CUDA provider is available has chosen
    its fallback, so it gets advice.

    ```python
    session = InferenceSession(path, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
    ```

    The fix adds `MIGraphXExecutionProvider` after NVIDIA's providers, and takes the ROCM one out.
    It is unsafe because NVIDIA's build then warns about that name, as it skips it. On ROCm 10 the
    provider is a plugin, which must also be registered.
    """
    if isinstance(event, Comparison):
        yield from _asked_for(context, event, event.reach & context.worlds.amd)
        return
    position = _POSITIONS.get(event.callee.rpartition(".")[2])
    argument = event.argument(position, "providers") or event.argument(None, "provider")
    for mask, choice in argument.value.alternatives if argument else ():
        if argument and (worlds := mask & context.targets(event) & ~_may_choose_amd(argument)):
            yield from _given(context, event, argument, choice, worlds)


def _may_choose_amd(argument: Argument) -> Mask:
    """The worlds in which an option decides between single providers, of which one is AMD's."""
    return union(mask for mask, text, _ in argument.value.strings() if text == _MIGRAPHX)


def _given(
    context: Context, call: Call, argument: Argument, choice: Atom, worlds: Mask
) -> Iterator[Report]:
    named = (
        (catalogue().get(Kind.PROVIDER, text), atom)
        for _, text, atom in just(choice).all_strings(worlds)
    )
    if not (asked := [(entry, atom) for entry, atom in named if entry]):
        return
    removed = next(((entry, atom) for entry, atom in asked if entry.name == _ROCM), None)
    has_migraphx = any(entry.verdict is Verdict.WORKS for entry, _ in asked)
    items = choice.items if isinstance(choice, Seq) else ()
    is_open = any(isinstance(atom, Unknown) for item in items for atom in item.atoms(worlds))
    method = call.callee.rpartition(".")[2]
    if has_migraphx or is_open:
        # Another callee, or a test that was not followed, may keep only what is available.
        if not (removed and method in _POSITIONS and isinstance(choice, Seq) and choice.exact):
            return
    entry, atom = removed or asked[0]
    message = entry.message
    if removed and method == "set_providers":
        message = f"`{_ROCM}` was removed: from ONNX Runtime 1.24, this raises. {entry.instead}"
    if removed and has_migraphx:
        message = message.replace(entry.instead, "Take that name out.")
    # Options go with the providers by position, and another provider would not understand them.
    position = _POSITIONS[method] + 1 if method in _POSITIONS else None
    has_options = call.argument(position, "provider_options") or any(
        each.starred for each in call.arguments
    )
    fixes: Callable[[], Sequence[Fix]] = tuple
    if not has_options and removed:
        fixes = partial(drop_provider, context, atom, "" if has_migraphx else entry.replacement)
    elif not has_options:
        fixes = partial(add_provider, context, asked[-1][1], entry.replacement)
    node = context.literal_or(atom, call.node if call.in_helper else argument.node)
    yield Report(message, entry, node, causes=written_at(atom), fixes=fixes)


def _asked_for(context: Context, event: Comparison, targets: int) -> Iterator[Report]:
    causes = came_from(event.left, _GET_DEVICE) + came_from(event.right, _GET_DEVICE)
    texts = {text for value in event.operands() for _, text, _ in value.all_strings(targets)}
    if causes and "GPU" in texts and context.targets(event) and (entry := api(_GET_DEVICE)):
        yield Report(entry.message, entry, causes=causes)
    elif _CUDA in texts and came_from(event.right, _AVAILABLE) and context.targets(event):
        if not any(_MIGRAPHX in named(each) for each in blocks_with(context, _MIGRAPHX)):
            message = (
                f"ONNX Runtime has no `{_CUDA}` on ROCm, and nothing here asks for an AMD one. "
                "To use the GPU, look for `MIGraphXExecutionProvider` too."
            )
            yield Report(message, api(_AVAILABLE), verdict=Verdict.ADVICE, once=context.block)


@rule("ROC152", "cuda-device-for-other-runtime", Verdict.ADVICE, Call)
def cuda_device_for_other_runtime(context: Context, call: Call) -> Iterator[Report]:
    """A runtime whose default build is for NVIDIA is given `"cuda"` on an AMD machine.

    That torch sees a GPU says nothing about CTranslate2, which has separate wheels for ROCm.

    ```python
    model = WhisperModel("small", device="cuda" if torch.cuda.is_available() else "cpu")
    ```

    Install the ROCm wheel, and ask `ctranslate2.get_cuda_device_count()` rather than torch. With
    the default wheel, that and `device="auto"` choose the CPU.
    """
    entry = api(call.callee)
    if entry and entry.name in _ON_CTRANSLATE2 and (device := call.argument(1, "device")):
        atoms = device.value.atoms(context.targets(call))
        # WhisperX has no `"auto"`, and is given torch's device as a rule.
        is_open = entry.name == _WHISPERX and any(isinstance(atom, Unknown) for atom in atoms)
        if is_open or any(isinstance(atom, Const) and atom.value == "cuda" for atom in atoms):
            yield Report(entry.message, entry, call.node if call.in_helper else device.node)
