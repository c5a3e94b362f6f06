"""A fix of a project file spares NVIDIA machines, and leaves builds that belong together."""

import pytest

from fixtures import analyse, settings_for
from rocm_lsp.features.fixing import fix_all
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.catalogue import catalogue

WHL = "https://download.pytorch.org/whl"
CUDA_TORCH = f"--index-url {WHL}/cu128 torch==2.8.0"
FROZEN = "torch==2.4.0\nnvidia-cudnn-cu12==9.1.0.70\n"
SERVICE = "services:\n  app:\n    image: rocm/pytorch\n"
DRIVER = "gpus: [{ driver: nvidia }]\n"
POD = """\
apiVersion: v1
spec:
  containers:
    - image: rocm/pytorch
      resources: { limits: { nvidia.com/gpu: 1 }, requests: { nvidia.com/gpu: 1 } }
"""


def fixed(folder, name, text):
    (folder / ".git").mkdir(exist_ok=True)
    path = folder / name
    assert analyse(path, text).findings
    return fix_all(Workspace(), path, text, settings_for(path), unsafe=True).text


KEPT = {
    "a shared file": ("requirements.txt", f"-i {WHL}/cu128\ntorch==2.8.0\n"),
    "a shared script": ("install.sh", f"pip install {CUDA_TORCH}\n"),
    "a file for both": ("cuda_or_rocm.sh", f"pip install {CUDA_TORCH}\n"),
    "a CUDA image": ("Dockerfile.rocm", f"FROM nvidia/cuda:12.8\nRUN pip install {CUDA_TORCH}\n"),
    "an image by argument": (
        "Dockerfile",
        "# --build-arg BASE=nvidia/cuda:12.8\nARG BASE=rocm/dev-ubuntu-24.04\nFROM $BASE\n"
        "RUN pip install torch\n",
    ),
    "a stage by argument": (
        "Dockerfile",
        "ARG KIND=rocm\nFROM nvidia/cuda:12.8 AS on-cuda\nFROM rocm/dev-ubuntu-24.04 AS on-rocm\n"
        "FROM on-${KIND} AS common\nFROM common\nRUN pip install torch\n",
    ),
    "after a vendor's arm": (
        "install.sh",
        f"if command -v rocminfo; then pip install torch -i {WHL}/rocm6.4; fi\n"
        "pip install torchvision\n",
    ),
    "an index by variable": (
        "install.sh",
        f"if command -v rocminfo; then I={WHL}/rocm6.4; else I=$OWN; fi\n"
        "pip install torch --extra-index-url $I\n",
    ),
    "a companion that stays": ("Dockerfile", "FROM rocm/pytorch\nRUN pip install -U torch\n"),
    "another ROCm": ("Dockerfile", "FROM rocm/dev-ubuntu-24.04:10.2\nRUN pip install torch==2.8\n"),
    "no such option": ("Dockerfile", "FROM rocm/dev-ubuntu-24.04\nRUN poetry add torch\n"),
    "a loose pin": ("requirements-rocm.txt", f"--extra-index-url {WHL}/cu128\ntorch\nnumpy\n"),
    "a CUDA wheel": ("requirements-rocm.txt", f"-i {WHL}/cu128\ntorch==2.8.0\nxformers\n"),
    "a hash": ("requirements-rocm.txt", f"-i {WHL}/cu128\ntorch==2.8.0 --hash=sha256:00\n"),
    "a second tag": ("rocm.sh", f"pip install {CUDA_TORCH}\nwget $HOST/ext-cu128.tar\n"),
    "a new release": ("requirements-rocm.txt", f"-i {WHL}/cu132\ntorch==2.16.0\n"),
    "another user of a library": ("requirements.txt", f"{FROZEN}faster-whisper\n"),
    "another CUDA": ("requirements.txt", FROZEN.replace("2.4.0", "2.13.0")),
    "any torch": ("requirements.txt", FROZEN.replace("==2.4.0", "")),
    "the compiler": ("requirements.txt", FROZEN.replace("cudnn", "cuda-nvcc")),
    "a generated file": ("requirements.txt", f"{FROZEN}    # via torch\n"),
    "any image": ("run.sh", "docker run --runtime=nvidia app\napptainer run --nv app.sif\n"),
    "a CUDA container": ("rocm.sh", "docker run --runtime=nvidia nvidia/cuda:12.8\n"),
    "NVIDIA's ids": (
        "rocm.sh",
        "docker run --runtime=nvidia -e NVIDIA_VISIBLE_DEVICES=GPU-1f rocm/pytorch\n",
    ),
    "fewer than all": ("rocm.sh", "docker run --runtime=nvidia --env-file gpus.env rocm/pytorch\n"),
    "any service": ("compose.rocm.yaml", f"services:\n  app:\n    build: .\n    {DRIVER}"),
    "no variable": ("compose.yaml", f"{SERVICE}    runtime: rocm\n"),
    "an anchor": ("compose.yaml", f"x: &gpu\n  {DRIVER}{SERVICE}    <<: *gpu\n  cuda: *gpu\n"),
    "any pod": ("pod.yaml", POD.replace("rocm/pytorch", "app")),
    "a tied pod": ("pod.yaml", f"{POD}  nodeSelector: {{ nvidia.com/gpu.product: A100 }}\n"),
}
DEV = "FROM rocm/dev-ubuntu-24.04"
CHANGED = {
    "a file for AMD": ("rocm.sh", f"pip install {CUDA_TORCH}\n", "cu128", "rocm6.4"),
    "a variable": (
        "rocm.sh",
        f"T=cu121\npip install torch==2.5.1 -i {WHL}/$T\n",
        "cu121",
        "rocm6.2",
    ),
    "the image's ROCm": (
        "Dockerfile",
        f"{DEV}:6.3\nRUN pip install {CUDA_TORCH}\n",
        "cu128",
        "rocm6.3",
    ),
    "the newest": (
        "Dockerfile",
        "ARG BASE=rocm/dev-ubuntu-24.04\nFROM $BASE\nRUN pip install torch\n",
        "torch\n",
        f"torch --index-url {WHL}/rocm10.0\n",
    ),
    "torch's own index": (
        "Dockerfile",
        f"{DEV}\nRUN pip install torch -i {WHL}/rocm6.3\nRUN pip install torchvision\n",
        "torchvision",
        f"torchvision --index-url {WHL}/rocm6.3",
    ),
    "a frozen library": ("requirements.txt", FROZEN, "nvidia-cudnn-cu12==9.1.0.70\n", ""),
    "a runtime": (
        "run.sh",
        'docker run --runtime="nvidia" --rm rocm/pytorch\n',
        '"nvidia"',
        '"amd" -e AMD_VISIBLE_DEVICES=all',
    ),
    "a misnamed runtime": (
        "run.sh",
        "docker run --runtime rocm \\\n  app\n",
        "rocm",
        "amd -e AMD_VISIBLE_DEVICES=all",
    ),
    "its list": (
        "run.sh",
        "docker run --runtime=nvidia -e NVIDIA_VISIBLE_DEVICES=2,3 rocm/pytorch\n",
        "nvidia -e NVIDIA",
        "amd -e AMD",
    ),
    "a service's list": (
        "compose.yaml",
        f"{SERVICE}    runtime: nvidia\n    environment:\n      - NVIDIA_VISIBLE_DEVICES=1\n",
        "nvidia\n    environment:\n      - NVIDIA",
        "amd\n    environment:\n      - AMD",
    ),
    "a build for AMD": (
        "compose.yaml",
        f"services:\n  app:\n    build: {{ dockerfile: Dockerfile.rocm }}\n    {DRIVER}",
        "nvidia",
        "amd",
    ),
    "a driver": ("compose.yaml", f"{SERVICE}    {DRIVER}", "nvidia", "amd"),
    "CDI": ("run.sh", "podman run --device nvidia.com/gpu=all rocm/pytorch\n", "nvidia", "amd"),
    "Apptainer": ("run.sh", "apptainer run --nv docker://rocm/pytorch\n", "--nv", "--rocm"),
    "a pod": ("pod.yaml", POD, "nvidia", "amd"),
}


@pytest.mark.parametrize(("name", "text"), KEPT.values(), ids=KEPT)
def test_no_fix(tmp_path, name, text):
    assert fixed(tmp_path, name, text) == text


@pytest.mark.parametrize(("name", "text", "old", "new"), CHANGED.values(), ids=CHANGED)
def test_one_fix_leaves_nothing_to_report(tmp_path, name, text, old, new):
    wanted = text.replace(old, new)
    assert fixed(tmp_path, name, text) == wanted
    assert not analyse(tmp_path / name, wanted).findings


@pytest.mark.parametrize(
    "torch", [each for each in catalogue().releases if each.indexes], ids=lambda e: str(e.release)
)
def test_every_release_goes_with_its_companions_to_its_index(tmp_path, torch):
    pins = "torch=={}.{}.0\n".format(*torch.release)
    pins += f"torchvision=={torch.torchvision}\ntorchaudio=={torch.torchaudio}\n"
    text = fixed(tmp_path, "requirements-rocm.txt", f"--extra-index-url {WHL}/cu128\n{pins}")
    assert text == f"--extra-index-url {WHL}/rocm{torch.indexes[-1]}\n{pins}"
    assert not analyse(tmp_path / "requirements-rocm.txt", text).findings


def test_an_edit_holds_no_address_of_the_users(tmp_path):
    private = "https://me:s3cret@download.pytorch.org/whl"
    text = (
        f"pip install torch -i {private}/rocm6.3\npip install torchvision\n"
        f"pip install -U torch --extra-index-url {private}/rocm6.4\n"
        f"pip install torch==2.8.0 torchvision -i {private}/cu128\n"
    )
    findings = analyse(tmp_path / "rocm.sh", text).findings
    fixes = [fix for finding in findings for fix in finding.fixes()]
    assert len(fixes) == 3
    assert "s3cret" not in repr(fixes) + repr(findings)


def test_a_cuda_image_lists_the_torch_that_is_installed_in_it(tmp_path):
    text = f"FROM nvidia/cuda:12.8\nRUN pip install {CUDA_TORCH}\n"
    [finding] = analyse(tmp_path / "Dockerfile", text).findings
    assert [each.line[slice(*each.columns)] for each in finding.related] == [f"{WHL}/cu128"]
