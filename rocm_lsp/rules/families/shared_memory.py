"""ROC855: Triton kernels whose blocks do not fit in an AMD GPU's shared memory."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import on_gpus
from rocm_lsp.rules.families.kernels import integers, is_launch
from rocm_lsp.rules.tiles import pipelined_elements
from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.frames import Names
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Const,
    Function,
    Seq,
    Value,
    just,
    parts,
)
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.models.triton import Config
from rocm_lsp.semantics.python.arguments import bind
from rocm_lsp.semantics.python.containers import keywords

_AUTOTUNE = ("triton.autotune", "triton.runtime.autotuner.autotune")
_LAUNCH_STAGES = just(Const(2))
_NARROW = ("float8", "fp8", "int8", "int4", "float4")


class _Choice(NamedTuple):
    constants: tuple[tuple[str, int], ...]
    stages: int


def least_shared_memory(elements: int, stages: int, width: int) -> int:
    """In bytes. `benchmarks/shared_memory.py` holds it against Triton's own figure."""
    return max(stages - 1, 0) * elements * width


@rule("ROC855", "triton-shared-memory", Verdict.BREAKS, Call)
def triton_shared_memory(context: Context, call: Call) -> Iterator[Report]:
    """A kernel's blocks need more shared memory than the AMD GPU has, so its launch raises.

    Most AMD GPUs give a block 64 KiB, and an A100 more than twice that. A loop that loads tiles for
    `tl.dot` keeps one set for each stage but the last. The need is worked out for such a plain
    loop with constant blocks, and for operands of two bytes unless the file has narrower types. An
    autotuned kernel is reported only if none of its configs can fit.

    ```python
    matmul[grid](a, b, c, BLOCK_M=128, BLOCK_N=256, BLOCK_K=64, num_stages=4)
    ```

    Pass fewer stages or smaller blocks on ROCm, or give the autotuner a config that has them.
    """
    if call.in_helper or not (found := _tuned(context, call) or _launched(context, call)):
        return
    kernel, choices = found
    kernel.module.depend_on(kernel.block)
    if (definition := kernel.block.definition) is None or not kernel.block.words.has("dot"):
        return

    @cache
    def need_of(choice: _Choice) -> int:
        elements = pipelined_elements(definition, dict(choice.constants))
        return least_shared_memory(elements, choice.stages, 2)

    by_gpu = {}
    for gpu, mask in context.worlds.by_gpu.items():
        worlds, limit = mask & call.reach, gpu.shared_memory * 1024
        if worlds and all(need_of(each) > limit for each in choices(worlds)):
            by_gpu[gpu] = min(map(need_of, choices(worlds)), default=0)
    if not by_gpu:
        return
    files = (context.module, kernel.module)
    width = 1 if any(each.containing(word) for each in files for word in _NARROW) else 2
    needs = {gpu: need * width // 2048 for gpu, need in by_gpu.items()}
    over = [gpu for gpu, need in needs.items() if need > gpu.shared_memory]
    if worlds := context.unprotected(call, "OutOfResources") & on_gpus(context, over.__contains__):
        subject = "Every config of this kernel" if call.callee in _AUTOTUNE else "This launch"
        message = (
            f"{subject} needs at least {min(map(needs.__getitem__, over))} KiB of shared memory, "
            f"and the GPU has {max(gpu.shared_memory for gpu in over)} or less. "
            "Use fewer stages or smaller blocks there."
        )
        node = call.node.func if isinstance(call.node, ast.Call) else None
        yield Report(message, api("triton.autotune"), node, worlds)


_Choices = Callable[[Mask], Iterator[_Choice]]


def _launched(context: Context, call: Call) -> tuple[Function, _Choices] | None:
    if call.callee != "." or not is_launch(context, call):
        return None
    references = (each for found in context.evaluation.references.values() for each in found)
    kernel = next((each.target for each in references if each.node is call.node), None)
    if not isinstance(kernel, Function) or any(each.starred for each in call.arguments):
        return None
    kernel.module.depend_on(kernel.block)
    if not (definition := kernel.block.definition) or len(definition.decorator_list) != 1:
        return None  # Another decorator may choose the constants.
    given = bind(kernel, definition, [each.given for each in call.arguments])
    stages = option.value if (option := call.argument(None, "num_stages")) else _LAUNCH_STAGES
    return kernel, lambda worlds: iter([_choice(given, stages, worlds)])


def _tuned(context: Context, call: Call) -> tuple[Function, _Choices] | None:
    configs = call.argument(0, "configs") if call.callee in _AUTOTUNE else None
    if not configs or context.field(call.node) != "decorator_list" or call.function:
        return None
    if call.argument(None, "prune_configs_by"):
        return None  # It may change them.

    def choices(worlds: Mask) -> Iterator[_Choice]:
        for atom in configs.value.atoms(worlds):
            items = atom.items if isinstance(atom, Seq) and atom.exact else [UNKNOWN]
            for each in (config for item in items for config in item.atoms(worlds)):
                is_config = isinstance(each, Seq) and each.kind is Config
                constants, stages = parts(each) if is_config else (UNKNOWN, UNKNOWN)
                yield _choice(keywords(constants), stages, worlds)

    return Function(context.module, context.block), choices


def _choice(given: Names, stages: Value, worlds: Mask) -> _Choice:
    """Of several values, the least counts. One that is not known may be anything."""

    def least(value: Value) -> int:
        numbers = [number for _, number in integers(value, worlds)]
        return min(numbers) if numbers and len(numbers) == len(value.atoms(worlds)) else 0

    constants = tuple((name, number) for name, each in given.items() if (number := least(each)))
    return _Choice(constants, least(stages))
