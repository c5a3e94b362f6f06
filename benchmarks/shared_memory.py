"""`python -m benchmarks.shared_memory` holds ROC855's estimate against Triton's own figure.

Triton compiles for AMD targets without a GPU. The run fails if any estimate is too high.
"""

import ast
import inspect
import random
import sys
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.rules.families.shared_memory import least_shared_memory
from rocm_lsp.rules.tiles import pipelined_elements

GPUS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")
WIDTHS = {"fp16": 2, "bf16": 2, "fp32": 4}


@triton.jit
def masked(a, b, c, size, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.arange(0, N)
    inner = tl.arange(0, K)
    left = a + rows[:, None] * size + inner[None, :]
    right = b + inner[:, None] * size + columns[None, :]
    total = tl.zeros((M, N), tl.float32)
    for step in range(tl.cdiv(size, K)):
        x = tl.load(left, mask=inner[None, :] < size - step * K, other=0.0)
        y = tl.load(right, mask=inner[:, None] < size - step * K, other=0.0)
        total = tl.dot(x, y, total)
        left += K
        right += K * size
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def attention(a, b, c, size, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.arange(0, M)
    keys = tl.arange(0, N)
    head = tl.arange(0, K)
    query = tl.load(a + rows[:, None] * K + head[None, :])
    total = tl.zeros((M, K), tl.float32)
    for start in range(0, size, N):
        key = tl.load(b + (start + keys)[None, :] * K + head[:, None])
        weights = tl.exp(tl.dot(query, key))
        value = tl.load(c + (start + keys)[:, None] * K + head[None, :])
        total += tl.dot(weights.to(value.dtype), value)
    tl.store(a + rows[:, None] * K + head[None, :], total.to(a.dtype.element_ty))


@triton.jit
def transposed(a, b, c, size, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.arange(0, M)
    columns = tl.arange(0, N)
    inner = tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, size, K):
        x = tl.load(a + rows[:, None] * size + (start + inner)[None, :])
        total += tl.dot(x, tl.load(b + columns[None, :] * size + (start + inner)[:, None]))
    tl.store(c + rows[:, None] * size + columns[None, :], total)


KERNELS = (masked, transposed, attention)


def estimate(kernel: Any, blocks: dict[str, int], stages: int, dtype: str) -> int:
    definition = ast.parse(inspect.getsource(kernel.fn)).body[0]
    return least_shared_memory(pipelined_elements(definition, blocks), stages, WIDTHS[dtype])


def compiled(kernel: Any, blocks: dict[str, int], stages: int, dtype: str, gpu: str) -> int:
    """With addresses and sizes that divide by 16, as those of torch's tensors mostly do."""
    signature = {**dict.fromkeys("abc", f"*{dtype}"), "size": "i32"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature))}
    signature |= dict.fromkeys(blocks, "constexpr")
    source = triton.compiler.ASTSource(kernel, signature, blocks, aligned)
    target = GPUTarget("hip", gpu, catalogue().gpus[gpu].warp_size)
    return triton.compile(source, target, {"num_stages": stages, "num_warps": 8}).metadata.shared


if __name__ == "__main__":
    chance, ratios = random.Random(0), []
    for _ in range(40):
        kernel, gpu, dtype = map(chance.choice, (KERNELS, GPUS, [*WIDTHS]))
        blocks = {name: chance.choice([32, 64, 128]) for name in "MNK"}
        case = (kernel, blocks, chance.randint(2, 5), dtype)
        ratios.append(estimate(*case) / compiled(*case, gpu))
        print(f"{ratios[-1]:.2f}", gpu, kernel.__name__, *case[1:], flush=True)
    made = [*filter(None, ratios)]
    print(f"{len(made)} estimates are {min(made):.0%} to {max(made):.0%} of Triton's figure.")
    sys.exit(max(ratios) > 1)
