"""ROC75x: attention backends that an AMD GPU lacks."""

import ast
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.knowledge.topics import EXPERIMENTAL_ATTENTION
from rocm_lsp.rules.comparisons import where
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import in_project, on_gpus, uses
from rocm_lsp.rules.surroundings import assigned_to, named
from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Ref
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.models.attention import CUDNN, listed

_BACKENDS = "torch.nn.attention.SDPBackend"
_MATH, _FLASH = f"{_BACKENDS}.MATH", f"{_BACKENDS}.FLASH_ATTENTION"
_SWITCHES = {
    "enable_flash": _FLASH,
    "enable_math": _MATH,
    "enable_mem_efficient": f"{_BACKENDS}.EFFICIENT_ATTENTION",
}
_ATTENTION = "torch.nn.functional.scaled_dot_product_attention"
_MATH_SWITCH = "torch.backends.cuda.enable_math_sdp"
_PROBES = tuple(
    f"torch.backends.cuda.can_use_{name}_attention" for name in ("cudnn", "flash", "efficient")
)
_XFORMERS = "xformers.ops.memory_efficient_attention"
_FACTORIES = tuple(f"torch.{name}" for name in ("rand", "randn", "zeros", "ones", "empty"))


def _allowed(call: Call, targets: Mask) -> Iterator[tuple[Mask, set[str]]]:
    """Each set of backends that the call is known to leave, with the worlds in which it does."""
    if call.callee == _MATH_SWITCH and call.arguments:
        yield where(call.arguments[0].value, False) & targets, {_FLASH}
    if not call.callee.endswith(("sdpa_kernel", "sdp_kernel")):
        return
    if call.callee.endswith("sdp_kernel"):
        given = (call.argument(index, name) for index, name in enumerate(_SWITCHES))
        flash, math, efficient = (where(each.value, False) if each else 0 for each in given)
        yield targets & math & flash & efficient, {CUDNN}
        yield targets & math & ~(flash & efficient), {_FLASH}
    else:
        yield from listed(call, targets)


@rule("ROC754", "cudnn-only-attention", Verdict.BREAKS, Call)
def cudnn_only_attention(context: Context, call: Call) -> Iterator[Report]:
    """cuDNN is the only attention backend allowed, and ROCm never has it.

    ```python
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        out = scaled_dot_product_attention(q, k, v)
    ```

    Beside other backends it is harmless. Add them on ROCm only, since NVIDIA could then choose one
    of them over cuDNN.
    """
    for worlds, backends in _allowed(call, call.reach & context.worlds.amd):
        if backends == {CUDNN} and worlds & context.unprotected(call, "RuntimeError"):
            if (entry := api(CUDNN)) and not _has_fallback(context, call):
                yield Report(entry.message, entry)


@rule("ROC759", "fused-attention", Verdict.BREAKS, Call)
def fused_attention(context: Context, call: Call) -> Iterator[Report]:
    """Attention needs fused kernels, which some AMD GPUs lack or have only behind a switch.

    With `MATH` left out, attention raises on RDNA2 and older, and on most Radeons unless
    `TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL=1` is set. That is a problem if `gpus` names such a
    GPU, and otherwise advice. Where `MATH` is allowed, a chosen GPU that needs the switch gets
    advice, since it runs slowly without.

    ```python
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        out = scaled_dot_product_attention(q, k, v)
    ```

    Add `SDPBackend.MATH` to the list. It comes last, so NVIDIA keeps its fused kernels.
    """
    is_chosen = context.worlds.are_chosen
    if call.callee == _ATTENTION and is_chosen:
        if worlds := _switched_off(context, call):
            message = (
                "Fused attention is off by default, so this takes the plain backend, whose memory "
                f"grows with the square of the sequence. Set `{EXPERIMENTAL_ATTENTION}=1`."
            )
            yield Report(message, api(_FLASH), None, worlds, Verdict.ADVICE, once=_ATTENTION)
        return
    for mask, backends in _allowed(call, call.reach & context.worlds.amd):
        if not mask or _MATH in backends or backends == {CUDNN}:
            continue
        mask &= context.unprotected(call, "RuntimeError")
        off = mask & _switched_off(context, call)
        lacking = mask & on_gpus(context, lambda gpu: gpu.fused_attention == "no")
        if off | lacking and not _has_fallback(context, call):
            switch = f"without `{EXPERIMENTAL_ATTENTION}=1`"
            cause = f" at all, or none {switch}" if off and lacking else f" {switch}" if off else ""
            message = f"There is no fused attention{cause}, so this raises. Allow `MATH` too."
            verdict, once = (None, context.block) if is_chosen else (Verdict.ADVICE, _MATH)
            yield Report(message, api(_FLASH), None, off | lacking, verdict, once=once)


def _switched_off(context: Context, call: Call) -> Mask:
    worlds = call.reach & on_gpus(context, lambda gpu: gpu.fused_attention == "experimental")
    is_off = worlds and not in_project(context, EXPERIMENTAL_ATTENTION)
    return worlds & context.targets(call) if is_off else 0


def _has_fallback(context: Context, choice: Call) -> bool:
    """The attention is what raises, so a handler may also stand inside the `with`."""
    attention = [
        call for call in context.events(Call) if call.function is choice.function and _attends(call)
    ]
    if attention and not any(context.unprotected(call, "RuntimeError") for call in attention):
        return True
    return uses(context, *_PROBES)


def _attends(call: Call) -> bool:
    """Itself, or as a function of the project."""
    calls = Context(call.target.module, call.target.block).events(Call) if call.target else [call]
    return any(each.callee.endswith("scaled_dot_product_attention") for each in calls)


@rule("ROC762", "xformers-float32", Verdict.BREAKS, Call)
def xformers_float32(context: Context, call: Call) -> Iterator[Report]:
    """xFormers' attention is given float32, which only its NVIDIA operator takes.

    It is reported where the query is made in the same function, as it is in a probe.

    ```python
    sample = torch.randn(1, 2, 40, device="cuda")
    xformers.ops.memory_efficient_attention(sample, sample, sample)
    ```

    Use float16 or bfloat16.
    """
    entry = api(call.callee)
    if not entry or entry.name != _XFORMERS or not (query := call.argument(0, "query")):
        return
    node, targets = query.node, context.unprotected(call, "NotImplementedError")
    made = assigned_to(context, node.id) if isinstance(node, ast.Name) else [node]
    factories = (each for source in made for each in context.events_at(source, Call))
    if targets and len(made) == 1 and any(_is_float32(each, targets) for each in factories):
        if not any("autocast" in name or "set_default_" in name for name in named(context)):
            yield Report(entry.message, entry)


def _is_float32(call: Call, worlds: Mask) -> bool:
    if call.callee not in _FACTORIES or any(each.starred for each in call.arguments):
        return False
    dtype = call.argument(None, "dtype")
    return not dtype or dtype.value.only(worlds) in (Ref("torch.float32"), Ref("torch.float"))
