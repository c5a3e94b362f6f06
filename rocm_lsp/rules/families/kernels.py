"""ROC85x: Triton kernels."""

import ast
import re
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Verdict, release_name
from rocm_lsp.rules.context import Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import blocks_with, file_imports, others_in_file
from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.taint import PTX
from rocm_lsp.semantics.domain.values import Const, Value
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.syntax.nodes import walk

_NVIDIA_OPTIONS = ("maxnreg", "launch_pdl", "ptx_options", "ptx_version")
_MOST_THREADS = 1024
_AUTOTUNER_SKIPS = (2, 8)
"""The first torch to come with Triton 3.4."""


def _is_config(call: Call) -> bool:
    return re.fullmatch(r"triton\.(?:runtime\.(?:autotuner\.)?)?Config", call.callee) is not None


def _is_launch(context: Context, call: Call) -> bool:
    is_indexed = isinstance(call.node, ast.Call) and isinstance(call.node.func, ast.Subscript)
    return is_indexed and not call.in_helper and file_imports(context, "triton")


def _is_parameter(context: Context, name: str) -> bool:
    """Whether a kernel of the file takes an argument of this name for itself."""
    nodes = (
        node
        for user in blocks_with(context, name)
        for root in user.block.tree.statements
        for node in walk(root)
    )
    kernels = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list)
    return any(each.arg == name for kernel in kernels for each in kernel.args.args)


def _as_written(context: Context, argument: Argument) -> ast.AST:
    """With its keyword."""
    up = context.parent(argument.node)
    return up if isinstance(up, ast.keyword | ast.Starred) else argument.node


def _integers(value: Value, worlds: Mask) -> Iterator[tuple[Mask, int]]:
    for mask, atom in value.alternatives:
        if mask & worlds and isinstance(atom, Const) and isinstance(atom.value, int):
            yield mask & worlds, atom.value


@rule("ROC851", "triton-ptx", Verdict.BREAKS, Call)
def triton_ptx(context: Context, call: Call) -> Iterator[Report]:
    """A Triton kernel has inline PTX, which does not compile for AMD GPUs.

    With some constraints Triton only prints an error, and returns a kernel without the assembly.
    A file is one problem, at its first line of PTX, and the others are listed with it.

    ```python
    y = tl.inline_asm_elementwise("ex2.approx.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)
    ```

    Use `tl` operations or `triton.language.extra.libdevice`, or put the assembly behind
    `triton.language.target_info.is_cuda()`.
    """
    if _has_ptx(context, call) and (others := others_in_file(context, call, _has_ptx)) is not None:
        message = (
            "This assembly is PTX, so the kernel does not compile for AMD GPUs. "
            "Use `tl` operations or `triton.language.extra.libdevice` there."
        )
        if others:
            message += f" The file has {len(others)} more."
        yield Report(
            message,
            api("triton.language.inline_asm_elementwise"),
            call.node.func if isinstance(call.node, ast.Call) else None,
            causes=[(site, "This is PTX too.") for site in others],
            once=context.block if call.in_helper else None,
        )


def _has_ptx(context: Context, call: Call) -> bool:
    if not re.fullmatch(r"triton\..*inline_asm_elementwise", call.callee):
        return False
    assembly = call.argument(0, "asm")
    texts = assembly.value.strings(context.targets(call)) if assembly else ()
    return any(PTX.search(text) for _, text, _ in texts)


@rule("ROC852", "triton-launch-option", Verdict.BREAKS, Call)
def triton_launch_option(context: Context, call: Call) -> Iterator[Report]:
    """A launch or a `triton.Config` has an option that only the NVIDIA backend knows.

    `maxnreg`, `launch_pdl`, `ptx_options` and `ptx_version` raise KeyError, and `num_ctas` above 1
    raises ValueError on every AMD GPU but gfx1250. The autotuner catches neither.

    ```python
    kernel[grid](x, maxnreg=128)
    ```

    Pass the option only where `torch.version.hip` is `None`.
    """
    options = [a for a in call.arguments if a.keyword in (*_NVIDIA_OPTIONS, "num_ctas")]
    if not options or not (_is_config(call) or _is_launch(context, call)):
        return
    advice = "Pass it only where `torch.version.hip` is `None`."
    for option in options:
        targets, name = context.targets(call) & option.value.covered, option.keyword
        node = call.node if call.in_helper else _as_written(context, option)
        if name == "num_ctas":
            clustered = union(mask for mask, count in _integers(option.value, targets) if count > 1)
            single = union(mask for gpu, mask in context.worlds.by_gpu.items() if not gpu.clusters)
            if worlds := clustered & single:
                yield Report(
                    "`num_ctas` above 1 raises ValueError. Pass 1 on ROCm, except on gfx1250.",
                    api("triton.Config"),
                    node,
                    worlds,
                )
        elif targets and not _is_parameter(context, name):
            given = any(
                isinstance(a, Const) and a.value is not None for a in option.value.atoms(targets)
            )
            if given or not _is_config(call):
                message = (
                    f"Triton's AMD backend has no `{name}`, so the launch raises KeyError. {advice}"
                )
                yield Report(message, api("triton.Config"), node)


@rule("ROC853", "triton-precision", Verdict.BREAKS, Call)
def triton_precision(context: Context, call: Call) -> Iterator[Report]:
    """`tl.dot` asks for a precision that the AMD GPU does not have.

    `"tf32"` compiles only for gfx942, and `"tf32x3"` for none. Each is one problem for a file.

    ```python
    acc = tl.dot(a, b, input_precision="tf32")
    ```

    Leave the argument out: the default is TF32 where the GPU has it, on both vendors.
    """
    precision = (
        call.argument(3, "input_precision") if call.callee == "triton.language.dot" else None
    )
    for mask, text, atom in precision.value.strings(context.targets(call)) if precision else ():
        if text == "tf32":
            mask &= union(bits for gpu, bits in context.worlds.by_gpu.items() if not gpu.tf32)
        if precision and mask and text in ("tf32", "tf32x3"):
            instead = "Leave it out" if text == "tf32" else 'Use `"ieee"` on ROCm'
            message = f'`input_precision="{text}"` does not compile for the AMD GPU. {instead}.'
            node = context.literal_or(atom, call.node if call.in_helper else precision.node)
            yield Report(message, api(call.callee), node, mask, causes=written_at(atom), once=text)


@rule("ROC854", "triton-num-warps", Verdict.BREAKS, Call)
def triton_num_warps(context: Context, call: Call) -> Iterator[Report]:
    """`num_warps` asks for more than 1024 threads on a GPU whose warps have 64 lanes.

    The launch raises OutOfResources. In a `triton.Config` it is advice, since the autotuner skips
    such a config from Triton 3.4, which comes with torch 2.8. A function is one problem.

    ```python
    kernel[grid](x, num_warps=32)
    ```

    Use at most 1024 divided by the device's `warp_size`, which keeps 32 on NVIDIA and on Radeons.
    """
    warps = call.argument(1 if _is_config(call) else None, "num_warps")
    if not warps or not (_is_config(call) or _is_launch(context, call)):
        return
    for mask, count in _integers(warps.value, context.targets(call)):
        by_gpu = context.worlds.by_gpu.items()
        if worlds := mask & union(
            m for gpu, m in by_gpu if count * gpu.warp_size > _MOST_THREADS >= count * 32
        ):
            effect = "the autotuner skips this config" if _is_config(call) else "the launch raises"
            if _is_config(call) and context.worlds.oldest(worlds) < _AUTOTUNER_SKIPS:
                effect += f" (before torch {release_name(_AUTOTUNER_SKIPS)}, it raises)"
            message = (
                f"{count} warps of 64 lanes are more than 1024 threads, so {effect}. Use at most "
                "16 where the device's `warp_size` is 64."
            )
            verdict = Verdict.ADVICE if _is_config(call) else None
            node = call.node if call.in_helper else _as_written(context, warps)
            yield Report(
                message,
                api("triton.Config"),
                node,
                worlds,
                verdict,
                once=context.block,
            )
