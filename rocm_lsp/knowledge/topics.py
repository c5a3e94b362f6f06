"""What differs from GPU to GPU. A topic gives the end of a sentence that starts "On MI300X"."""

from collections.abc import Callable

from rocm_lsp.knowledge.entries import Gpu, Release

TRITON_DROPS: tuple[Release, tuple[str, ...]] = ((2, 15), ("RDNA1", "RDNA2"))
"""From this torch, whose Triton is 3.9, kernels do not compile for these families."""
NVIDIA_OPTIONS = (
    *("maxnreg", "launch_pdl", "ptx_options", "ptx_version", "enable_reflect_ftz", "ir_override"),
    *("clc", "min_shared_mem", "sched4reg"),
)
AMD_OPTIONS = (
    *("waves_per_eu", "matrix_instr_nonkdim", "kpack", "schedule_hint", "allow_flush_denorm"),
    *("llvm_fn_attrs", "wgp_cu_mode"),
)
"""Triton's launch options that only one backend knows."""
EXPERIMENTAL_ATTENTION = "TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL"

_ATTENTION = {
    "yes": "there are fused attention kernels",
    "experimental": f"fused attention needs `{EXPERIMENTAL_ATTENTION}=1`",
    "no": "there is only plain attention, whose memory grows with the square of the sequence",
}
_FP8 = {
    "ocp": "matrix products take NVIDIA's fp8 types",
    "fnuz": "matrix products take only the fnuz types",
    "none": "there is no fp8 matrix product",
}

TOPICS: dict[str, Callable[[Gpu], str]] = {
    "attention": lambda gpu: _ATTENTION[gpu.fused_attention],
    "bfloat16": lambda gpu: "it is native" if gpu.bf16 else "there are no bfloat16 instructions",
    "fp8": lambda gpu: _FP8[gpu.fp8],
    "shared-memory": lambda gpu: f"a block has {gpu.shared_memory} KiB of shared memory",
    "triton": lambda gpu: (
        "Triton's kernels compile only through torch 2.14"
        if gpu.family in TRITON_DROPS[1]
        else "Triton's kernels compile"
    ),
}
