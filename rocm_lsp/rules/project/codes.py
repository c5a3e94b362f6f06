"""ROC9xx: faults that only a project's other files can have."""

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.definition import register

OUTRANKED_INDEX = register(
    "ROC901",
    "outranked-rocm-index",
    Verdict.DIFFERS,
    """A ROCm index is one of several, so pip can pick a CUDA build of torch from another.

    pip takes the highest version that any index has, and each ROCm index has only a few torch
    releases. So even an exact version comes as a CUDA build if the ROCm index lacks it. That is
    `differs` where the index is known to lack the newest release that is allowed, and advice
    where its releases are not known. uv is not reported, since it prefers the extra index.

    ```text
    --extra-index-url https://download.pytorch.org/whl/rocm6.2
    torch>=2.3
    ```

    Make the ROCm index the only one, or pin a local version such as `2.5.1+rocm6.2`. The fix does
    the first where nothing but PyTorch is installed. It is unsafe because torch changes.
    """,
)
DEFAULT_TORCH = register(
    "ROC902",
    "cuda-torch-on-rocm",
    Verdict.BREAKS,
    """torch comes from the default index, which has CUDA builds, in a setup that is for ROCm.

    In an image that has ROCm's torch, pip replaces it on `--upgrade` or `--force-reinstall`, or
    when it is asked for another version, also through a requirements file. An image with no torch,
    or a new virtual environment, gets the CUDA build at once. Where nothing shows that the setup is
    for ROCm, or which torch is already there, this is advice at most.

    ```dockerfile
    FROM rocm/pytorch:latest
    RUN pip install --upgrade torch torchvision
    ```

    Keep the image's torch, or name a ROCm index. The fix adds the index where the file or image is
    for AMD alone, nothing but PyTorch is installed, and the result matches the image's ROCm and
    the packages that stay. It is unsafe because it changes which torch is installed.
    """,
)
TRITON_SOURCE = register(
    "ROC903",
    "triton-without-rocm-source",
    Verdict.ADVICE,
    """uv takes torch from an explicit ROCm index, but not the packages that this torch requires.

    An explicit index serves only the packages that name it in `[tool.uv.sources]`. One of AMD's own
    wheels that is installed by its address lacks its Triton too, which `breaks`.

    ```toml
    [tool.uv.sources]
    torch = { index = "pytorch-rocm" }
    ```

    On PyTorch's indexes, add `triton-rocm`, or `pytorch-triton-rocm` before ROCm 7, to the
    dependencies and sources. On AMD's index the name is `triton`. There, and on PyTorch's from
    ROCm 7.14, torch needs `rocm` and its library and device packages too. Remove `explicit`,
    unless the project also serves NVIDIA: then give each of them the source.
    """,
)
UNFIT_INDEX = register(
    "ROC904",
    "unfit-rocm-index",
    Verdict.BREAKS,
    """A ROCm index has no build of the required torch, or none with kernels for a chosen GPU.

    Each of PyTorch's ROCm indexes has only a few torch releases, and each release is built for a
    fixed list of GPUs. Kernels are checked only for GPUs that the `gpus` setting names.

    ```text
    --index-url https://download.pytorch.org/whl/rocm6.2
    torch==2.9.1
    ```

    The message names the index that has the release, or the first release that has the GPU.
    """,
)
CUDA_IMAGE = register(
    "ROC911",
    "cuda-image",
    Verdict.BREAKS,
    """A container is built on, or run from, an image for NVIDIA GPUs.

    It is not reported in a file, stage or service that is plainly meant for NVIDIA. CUDA builds
    of PyTorch that are installed in the image are listed with it, and are not fixed on their own.

    ```dockerfile
    FROM nvidia/cuda:12.4.1-runtime-ubuntu22.04
    ```

    The message names the ROCm image to start from.
    """,
)
GPU_REQUEST = register(
    "ROC912",
    "nvidia-gpu-request",
    Verdict.BREAKS,
    """A container asks for its GPUs in a way that an AMD machine cannot answer.

    This covers the `nvidia` runtime and device driver, a driver renamed to `rocm`, `/dev/nvidia*`,
    Kubernetes' `nvidia.com/gpu` and Apptainer's `--nv`. `--gpus` works with AMD's container
    toolkit, and is advice.

    ```yaml
    resources:
      limits:
        nvidia.com/gpu: 1
    ```

    To serve both vendors, put the request for AMD in a service or a file of its own. The fix
    writes AMD's name only for a ROCm image, since any other would then start and use the CPU. It
    gives the `amd` runtime its `AMD_VISIBLE_DEVICES`, and is unsafe because it needs AMD's
    container toolkit or device plugin.
    """,
)
MISSING_DEVICE = register(
    "ROC913",
    "missing-amd-device",
    Verdict.DIFFERS,
    """A ROCm container starts, but is given no GPU.

    It has only one of `/dev/kfd` and `/dev/dri`, or the `amd` runtime with no
    `AMD_VISIBLE_DEVICES`.

    ```sh
    docker run --device /dev/dri rocm/pytorch python train.py
    ```

    Pass both devices, or set the variable to `all` or a list.
    """,
)
NVIDIA_JOB = register(
    "ROC921",
    "nvidia-job-request",
    Verdict.ADVICE,
    """A batch job asks for an NVIDIA product by name, or loads a CUDA module.

    Each cluster chooses these names itself, so this is advice.

    ```sh
    #SBATCH --gres=gpu:a100:4
    module load cuda/12.4
    ```
    """,
)


ISOLATED_BUILD = register(
    "ROC905",
    "torch-in-isolated-build",
    Verdict.DIFFERS,
    """An extension is built against the torch of an isolated build, which is a CUDA build.

    pip and uv fetch `build-system.requires` from the default index into an environment of their
    own. `setup.py` then sees a CUDA torch, whatever is installed, and stops for want of `CUDA_HOME`
    or leaves the kernels out. It is not reported if `[tool.uv]` turns isolation off.

    ```toml
    [build-system]
    requires = ["setuptools", "torch"]
    ```

    Take torch out of the list, and install with `--no-build-isolation`.
    """,
)
