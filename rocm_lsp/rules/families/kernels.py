"""ROC85x: Triton kernels."""

import ast
import re
from collections.abc import Iterator
from itertools import chain

from rocm_lsp.knowledge.entries import Verdict, release_name
from rocm_lsp.knowledge.topics import AMD_OPTIONS, NVIDIA_OPTIONS, TRITON_DROPS
from rocm_lsp.rules.context import WRITTEN_HERE, Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import file_imports, of_release, on_gpus, others_in_file
from rocm_lsp.rules.surroundings import nodes
from rocm_lsp.semantics.domain.events import Argument, Call, Comparison, Literal, Use
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.taint import PTX
from rocm_lsp.semantics.domain.values import Const, Site, Value
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.semantics.python.containers import keywords
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import names_in, text_in, walk
from rocm_lsp.text.patterns import regex

_INSTRUCTION = regex(r"(?:^|[;{])\s*(?:@\S+\s+)?[a-z]\w*\.[a-z][\w.:]*[\s;]", re.MULTILINE)
"""No mnemonic of AMD's has a dot."""
_ZERO_STAGES = ((2, 6), (2, 8))
"""From the first of these and before the second, torch comes with Triton 3.2 or 3.3."""
_NVIDIA_STAGES = ("ptx", "cubin", "sass")
_MOST_THREADS = 1024
_AUTOTUNER_SKIPS = (2, 8)
"""The first torch to come with Triton 3.4."""


def is_config(call: Call) -> bool:
    return re.fullmatch(r"triton\.(?:runtime\.(?:autotuner\.)?)?Config", call.callee) is not None


def is_launch(context: Context, call: Call) -> bool:
    is_indexed = isinstance(call.node, ast.Call) and isinstance(call.node.func, ast.Subscript)
    return is_indexed and not call.in_helper and file_imports(context, "triton")


def _is_parameter(context: Context, name: str) -> bool:
    """Whether a kernel of the file takes an argument of this name for itself."""
    module = context.module
    return any(name in module.trait(e, _kernel_parameters) for e in module.containing(name))


def _kernel_parameters(block: Block) -> frozenset[str]:
    nodes = walk(*block.tree.statements) if "@" in block.code and block.mended() else ()
    kernels = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list)
    return frozenset(each.arg for kernel in kernels for each in kernel.args.args)


def _as_written(context: Context, argument: Argument) -> ast.AST:
    """With its keyword."""
    up = context.parent(argument.node)
    return up if isinstance(up, ast.keyword | ast.Starred) else argument.node


def integers(value: Value, worlds: Mask) -> Iterator[tuple[Mask, int]]:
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
    return any(PTX.search(text) or _INSTRUCTION.search(text) for _, text, _ in texts)


@rule("ROC852", "triton-launch-option", Verdict.BREAKS, Call)
def triton_launch_option(context: Context, call: Call) -> Iterator[Report]:
    """A launch or a `triton.Config` has an option that only the NVIDIA backend knows.

    `maxnreg`, `launch_pdl`, `ptx_options` and `ptx_version` raise KeyError, and `num_ctas` above 1
    raises ValueError on every AMD GPU but gfx1250. The autotuner catches neither. A file's uses of
    one option are one problem.

    ```python
    kernel[grid](x, maxnreg=128)
    ```

    Pass the option only where `torch.version.hip` is `None`. AMD's own options, such as
    `waves_per_eu`, raise KeyError on NVIDIA, which is advice.
    """
    yield from _amds_options(context, call)
    options = [a for a in call.arguments if a.keyword in (*NVIDIA_OPTIONS, "num_ctas")]
    if not options or not (is_config(call) or is_launch(context, call)):
        return
    advice = "Pass it only where `torch.version.hip` is `None`."
    for option in options:
        targets, name = context.targets(call) & option.value.covered, option.keyword
        node = call.node if call.in_helper else _as_written(context, option)
        if name == "num_ctas":
            clustered = union(mask for mask, count in integers(option.value, targets) if count > 1)
            single = union(mask for gpu, mask in context.worlds.by_gpu.items() if not gpu.clusters)
            if worlds := clustered & single:
                yield Report(
                    "`num_ctas` above 1 raises ValueError. Pass 1 on ROCm, except on gfx1250.",
                    api("triton.Config"),
                    node,
                    worlds,
                    once=name,
                )
        elif targets and not _is_parameter(context, name):
            given = any(
                isinstance(a, Const) and a.value is not None for a in option.value.atoms(targets)
            )
            if given or not is_config(call):
                message = (
                    f"Triton's AMD backend has no `{name}`, so the launch raises KeyError. {advice}"
                )
                yield Report(message, api("triton.Config"), node, once=name)


def _amds_options(context: Context, call: Call) -> Iterator[Report]:
    options = {each.keyword: each.value for each in call.arguments}
    if is_config(call) and (constants := call.argument(0, "kwargs")):
        options |= keywords(constants.value)
    for name in (each for each in AMD_OPTIONS if each in options):
        is_passed = context.reach(call) & options[name].covered & context.worlds.nvidia
        if is_passed and (is_config(call) or is_launch(context, call)):
            if not _is_parameter(context, name):
                message = (
                    f"Triton's NVIDIA backend has no `{name}`, so the launch raises KeyError "
                    "there. Pass it only where `torch.version.hip` is set."
                )
                yield Report(
                    message, api("triton.Config"), verdict=Verdict.ADVICE, once=AMD_OPTIONS
                )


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

    The launch raises OutOfResources. In a `triton.Config` it is advice if the project admits torch
    2.8, from which the autotuner skips such a config. A function is one problem,
    and so are the launches that take the count from one helper.

    ```python
    kernel[grid](x, num_warps=32)
    ```

    Use at most 1024 divided by the device's `warp_size`, which keeps 32 on NVIDIA and on Radeons.
    """
    warps = call.argument(1 if is_config(call) else None, "num_warps")
    if not warps or not (is_config(call) or is_launch(context, call)):
        return
    for mask, count in integers(warps.value, context.targets(call)):
        by_gpu = context.worlds.by_gpu.items()
        if worlds := mask & union(
            m for gpu, m in by_gpu if count * gpu.warp_size > _MOST_THREADS >= count * 32
        ):
            raising = worlds & context.worlds.before(_AUTOTUNER_SKIPS)
            verdict = of_release(context, raising, Verdict.BREAKS) if is_config(call) else None
            effect, before = "the launch raises", f"before torch {release_name(_AUTOTUNER_SKIPS)}"
            if verdict is Verdict.BREAKS:
                effect = f"{before} the autotuner raises"
            elif verdict:
                effect = "the autotuner skips this config" + f" ({before}, it raises)" * bool(
                    raising
                )
            message = (
                f"{count} warps of 64 lanes are more than 1024 threads, so {effect}. Use at most "
                "16 where the device's `warp_size` is 64."
            )
            node = call.node if call.in_helper else _as_written(context, warps)
            source = _chosen_in_helper(context, warps, count)
            causes = [(source, WRITTEN_HERE)] if source else []
            once = source or context.block
            yield Report(
                message, api("triton.Config"), node, worlds, verdict, causes=causes, once=once
            )


def _chosen_in_helper(context: Context, warps: Argument, count: int) -> Site | None:
    """Where the count is written, if that is in a function whose result goes into the launch."""
    feeding = context.block.slicer.behind(names_in(warps.node))
    called = (call.target for call in context.events(Call) if call.target)
    helpers = [Context(each.module, each.block) for each in called if each.block.name in feeding]
    inner = (call.target for each in helpers for call in each.events(Call) if call.target)
    for each in chain([context], helpers, (Context(e.module, e.block) for e in inner)):
        for node in nodes(each):
            is_count = isinstance(node, ast.Constant) and node.value == count
            if is_count and not isinstance(each.parent(node), ast.Compare | ast.BinOp):
                return None if each is context else Site.of(each.module, each.block, node)
    return None


@rule("ROC856", "triton-target", Verdict.BREAKS, Use)
def triton_target(context: Context, use: Use) -> Iterator[Report]:
    """A Triton kernel or `torch.compile` meets a GPU that Triton 3.9 has dropped: RDNA1 or RDNA2.

    It is reported once for a file, if `gpus` names such a GPU and the project admits torch 2.15,
    which requires that Triton.

    ```python
    model = torch.compile(model)
    ```

    Require `torch<2.15` for that GPU, or run eagerly there.
    """
    if use.entry.name not in ("triton.jit", "torch.compile") or not context.worlds.are_chosen:
        return
    first, families = TRITON_DROPS
    backend = next((c.argument(None, "backend") for c in context.events_at(use.call, Call)), None)
    if backend and not any(text == "inductor" for _, text, _ in backend.value.strings()):
        return
    later = context.worlds.dated & ~context.worlds.before(first)
    if worlds := context.targets(use) & later & on_gpus(context, lambda g: g.family in families):
        message = "Triton 3.9 does not compile for this GPU. Stay on torch 2.14, or run eagerly."
        yield Report(message, api("triton.jit"), worlds=worlds, once=families)


@rule("ROC857", "triton-zero-stages", Verdict.BREAKS, Call)
def triton_zero_stages(context: Context, call: Call) -> Iterator[Report]:
    """`num_stages=0` once asked for pipelining on AMD, but Triton 3.2 and 3.3 reject it.

    They come with torch 2.6 and 2.7, and the autotuner does not catch their assertion. It is
    advice if the project admits a later torch.

    ```python
    triton.Config({"BLOCK": 64}, num_stages=0)
    ```

    Pass 2.
    """
    stages = call.argument(2 if is_config(call) else None, "num_stages")
    zero = union(mask for mask, count in integers(stages.value, -1) if not count) if stages else 0
    if stages and zero and (is_config(call) or is_launch(context, call)):
        before, worlds = context.worlds.before, zero & context.targets(call)
        worlds &= before(_ZERO_STAGES[1]) & ~before(_ZERO_STAGES[0])
        # GPUs with no matrix cores are not pipelined at all.
        if worlds := worlds & on_gpus(context, lambda gpu: gpu.bf16):
            message = "`num_stages=0` fails an assertion in Triton 3.2 and 3.3. Pass 2."
            node = call.node if call.in_helper else _as_written(context, stages)
            verdict = of_release(context, worlds, Verdict.BREAKS)
            yield Report(message, api("triton.Config"), node, worlds, verdict, once=context.block)


@rule("ROC858", "triton-nvidia-stage", Verdict.BREAKS, Literal)
def triton_nvidia_stage(context: Context, event: Literal) -> Iterator[Report]:
    """A compiled kernel's `asm` is asked for PTX, SASS or a cubin, which raises KeyError on ROCm.

    ```python
    assembly = kernel[grid](x).asm["ptx"]
    ```

    It has `"amdgcn"` and `"hsaco"` there.
    """
    match context.parent(event.node), text_in(event.node):
        case ast.Subscript(ast.Attribute(attr="asm") as table), stage if stage in _NVIDIA_STAGES:
            tests = (each for each in context.events(Comparison) if each.operator.endswith("in"))
            is_tested = any(text == stage for each in tests for _, text, _ in each.left.strings())
            is_tried = context.enclosing(table, ast.Try)
            if context.targets(event) and not (is_tested or is_tried):
                twin = "hsaco" if stage == "cubin" else "amdgcn"
                message = f'An AMD kernel has no `asm["{stage}"]`. Read `"{twin}"` there.'
                yield Report(message, api("triton.jit"), once=context.block)
