"""ROC82x and ROC83x: what is still wrong in CUDA C++ after hipify."""

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.definition import register

PTX = register(
    "ROC821",
    "ptx-in-kernel",
    Verdict.BREAKS,
    """Device code has inline PTX, which the HIP compiler rejects.

    PTX in a function that no kernel calls is quiet, unless its operands have one of NVIDIA's own
    constraints, such as `"f"`: those fail even there. A file's statements are one problem.
    Where it drives the matrix units, the source's other faults wait behind it.

    ```cuda
    asm("ex2.approx.f32 %0, %1;" : "=f"(y) : "f"(x));
    ```

    Keep it under `#ifndef USE_ROCM`, and write the other arm in C++.
    """,
)
NVIDIA_HEADER = register(
    "ROC822",
    "nvidia-header",
    Verdict.BREAKS,
    """A header of NVIDIA's is included that hipify does not map, so it is not found on ROCm.

    The uses of its names are listed with it. Nothing hipifies a kernel for CuPy or
    `torch.cuda._compile_kernel`, so there every CUDA header is reported. The other faults of a
    source that needs CUTLASS or NVSHMEM wait behind that include.

    ```cuda
    #include <mma.h>
    ```

    Where none of its names is used, the fix keeps the include for nvcc alone. That is unsafe, but
    for `device_launch_parameters.h`, since another header may have come in by it.
    """,
)
UNDECLARED = register(
    "ROC823",
    "undeclared-in-hip",
    Verdict.BREAKS,
    """A function, type or constant of CUDA has no counterpart after hipify.

    This covers intrinsics, the runtime and driver, CUB, cooperative groups, and names that `##`
    puts together. One that the project defines for itself is quiet. Those of one function are one
    problem.

    ```cuda
    __nanosleep(100);
    ```

    The fix writes the long spelling of a bfloat16 name, which nvcc takes for the same.
    """,
)
LANE_MASK = register(
    "ROC824",
    "narrow-lane-mask",
    Verdict.BREAKS,
    """A `*_sync` function is given a 32-bit mask, and HIP accepts only 64 bits.

    `0xffffffffULL` compiles, but traps on a full wave of 64 lanes, which is `differs`. A file's
    calls are one problem.

    ```cuda
    x += __shfl_xor_sync(0xffffffff, x, 1);
    ```

    The fix wraps the mask in a macro that is the mask itself for nvcc and `__activemask()` for HIP.
    It is unsafe because the code may still take a warp for 32 lanes, which only a run can tell.
    """,
)
HALF_PRECISION = register(
    "ROC825",
    "half-precision-gap",
    Verdict.BREAKS,
    """Code for half or bfloat16 relies on something that only nvcc's side has.

    That is an `atomicAdd`, `__hmax2` on `half2`, `__ldg` on `at::Half`, a bfloat16 type with no
    `cuda_bf16.h`, or the operators that `-U__CUDA_NO_HALF_OPERATORS__` turns on. `CUDAExtension`
    rewrites that flag for HIP; `load`, `load_inline` and `#undef` do not.

    ```cuda
    __global__ void sum(half* total, const half* x) { atomicAdd(total, x[0]); }
    ```

    The fix adds the include, or the `#undef` for HIP.
    """,
)
MISSED_BY_HIPIFY = register(
    "ROC826",
    "misread-by-hipify",
    Verdict.BREAKS,
    """hipify works on text, and misses or damages this.

    It passes over an include that lacks its one space, and under `load` over a header outside
    `extra_include_paths`. It misreads a launch with spaced brackets, braces, `<` or a member as
    its kernel, and it turns `std::max(` into `::max(`.

    ```cuda
    fill<<<blocks, threads>> >(x);
    ```

    The fixes mend the spacing and put `std::max` in brackets. nvcc reads the result as before.
    """,
)
REJECTED = register(
    "ROC827",
    "rejected-by-hip-compiler",
    Verdict.BREAKS,
    """nvcc accepts this, and the HIP compiler does not.

    That is a kernel passed to `cudaFuncSetAttribute` with no cast, `warpSize` as a constant, a
    third launch bound, narrowing in braces, `register`, an operator or atomic that HIP has already,
    or a texture on a GPU that has none.

    ```cuda
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, size);
    ```

    The fixes add the cast of the kernel, and remove `register`.
    """,
)
SHARED_MEMORY = register(
    "ROC828",
    "kernel-shared-memory",
    Verdict.BREAKS,
    """A kernel in C++ asks for more shared memory than the GPU gives a block.

    Only sizes that are constants are judged. Most AMD GPUs give 64 KiB.

    ```cuda
    kernel<<<blocks, threads, 96 * 1024>>>(x);
    ```
    """,
)
WARP_SIZE = register(
    "ROC829",
    "kernel-warp-size",
    Verdict.DIFFERS,
    """A kernel compiles, but takes a warp for another number of lanes than the GPU has.

    It is reported where that changes the result: a ballot cut to 32 bits, a shuffle from a lane
    with no width, or a reduction that mixes 32 with `warpSize`. One that is right within each 32
    lanes is quiet.

    ```cuda
    unsigned votes = __ballot_sync(__activemask(), x > 0);
    ```
    """,
)
NVIDIA_MACRO = register(
    "ROC830",
    "nvidia-macro-test",
    Verdict.DIFFERS,
    """An `#if` sends ROCm the wrong way, because a macro that it tests is not defined there.

    `__CUDA_ARCH__` and `CUDA_VERSION` count as 0. That is reported where a body is left empty or
    aborts, and `breaks` where a definition is lost or `#error` is reached. A portable `#else` is
    quiet. `__HIP_PLATFORM_HCC__` is reported if the arm for NVIDIA then fails.

    ```cuda
    #if __CUDA_ARCH__ >= 700
        x[i] *= 2;
    #endif
    ```

    The fix tests `__HIP_PLATFORM_AMD__` in place of the retired macro. It is unsafe because other
    code is then compiled.
    """,
)
UNCONVERTED_BUILD = register(
    "ROC831",
    "unconverted-build",
    Verdict.BREAKS,
    """A CMake build always needs CUDA, and nothing hipifies its sources.

    The sources are judged as they would be after hipify. A build that names HIP or ROCm is quiet,
    and so are its sources, since CMake's conditions are not followed.

    ```cmake
    project(kernels LANGUAGES CXX CUDA)
    ```
    """,
)
