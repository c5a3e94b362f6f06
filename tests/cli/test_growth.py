"""Ten times the input costs about ten times the work, counted in calls."""

import threading
from itertools import count

import pytest
from test_check_notebooks import notebook

LAUNCH = "CUDA_VISIBLE_DEVICES=0 python train.py --seed §\n"
FAULT = 'v§ = torch.version.cuda.split(".")\n'


def lines(head, line):
    """No two sizes share a line, or the later one would find it in a cache."""
    return lambda size: head + "".join(line.replace("§", str(size + i)) for i in range(size))


def cell(head, line, **form):
    return lambda size: notebook(lines(head, line)(size), **form)


IMPORTED = "from torch.cuda.amp import autocast"
FIXABLE = {
    "imported": (IMPORTED, "def f§(x):\n    with autocast():\n        return x\n"),
    "in_full": ("", "def f§(x):\n    with torch.cuda.amp.autocast():\n        return x\n"),
    "one_function": (f"{IMPORTED}\ndef f(x):", "    with autocast():\n        x += §\n"),
    "top_level": ("", "s§ = torch.cuda.amp.GradScaler()\n"),
    "annotated": (
        "from torch.cuda.amp import GradScaler",
        "def f§(s: GradScaler):\n    return GradScaler()\n",
    ),
    "local_imports": ("", f"def f§(x):\n    {IMPORTED}\n    with autocast():\n        return x\n"),
    "renamed": ("from torch.cuda import memory_cached", "def f§():\n    return memory_cached()\n"),
    "attention": (
        "",
        "def f§(x):\n    with torch.backends.cuda.sdp_kernel(enable_math=False):\n        x()\n",
    ),
    "wording": ("", "def f§(x):\n    assert x.is_cuda, 'needs a CUDA device, §'\n"),
    "device": ("", "def f§(x):\n    return torch.ones(1, device='hip')\n"),
    "guarded": ("import tensorrt\ndef g(): pass", "def f§():\n    return tensorrt.Logger()\n"),
    "suffix": (
        "",
        "def f§():\n    return torch.cuda.get_device_properties(0).gcnArchName == 'gfx942'\n",
    ),
    "twin": ("", "os.environ['CUDA_LAUNCH_BLOCKING'] = '1'\n"),
    "tensor": ("", "def f§():\n    return torch.cuda.FloatTensor([§])\n"),
    "marker": ("", "def f§(e):\n    return 'CUBLAS_STATUS_ALLOC_FAILED' in str(e)\n"),
}
INPUTS = {
    "launches.sh": lines("", LAUNCH),
    "exports.sh": lines("", "export CUDA_VISIBLE_DEVICES=§\n"),
    "tools.sh": lines("", "n§=$(nvidia-smi -L | wc -l); /opt/rocm/bin/rocm-smi -d §\n"),
    "tools.py": lines("import os\ndef f():\n", "    n§ = os.popen('nvidia-smi -i §').read()\n"),
    "paths.py": lines("def f(use):\n", "    p§ = '/usr/local/cuda/§'\n    use(p§)\n"),
    "masks.py": lines("import os\ndef f():\n", "    os.environ['CUDA_VISIBLE_DEVICES'] = '§'\n"),
    "bangs.ipynb": cell("", f"!{LAUNCH}"),
    "loop.ipynb": cell("for x in y:\n", "    !nvidia-smi -i §\n"),
    "cell.ipynb": cell("import torch\n", FAULT),
    "string.ipynb": cell("import torch\n", FAULT, as_lines=False),
    "cells.ipynb": lambda size: notebook("import torch", *["!nvidia-smi\nv" + FAULT[2:]] * size),
    "ignores.py": lines("import torch\n", FAULT.replace("\n", "  # rocm: ignore[ROC101]\n")),
    "stacked.py": lines("import torch\n", "# rocm: ignore[ROC101]\n"),
    **{
        f"{name}.py": lines(f"import os, torch\n{head}\n", line)
        for name, (head, line) in FIXABLE.items()
    },
    "Dockerfile": lines("FROM ubuntu\nRUN true \\\n", "  && pip install cupy-cuda12x \\\n"),
    "requirements.txt": lines("", "cupy-cuda12x==1.§\n"),
}


@pytest.mark.parametrize(
    "options",
    ["--output-format=markdown", "--add-ignores --diff --advice", "--diff --unsafe-fixes --advice"],
)
@pytest.mark.parametrize("name", INPUTS)
def test_work_grows_in_step_with_the_input(project, cli, name, options):
    def calls(size):
        project({name: INPUTS[name](size)})
        counter = count()
        threading.setprofile(lambda *_: next(counter))
        try:
            result = cli("check", name, *options.split())
        finally:
            threading.setprofile(None)
        assert result.status < 2
        assert "ROC00" not in result.out.replace("ROC004", "")
        return next(counter)

    calls(1)
    assert calls(150) < 11 * calls(15)
