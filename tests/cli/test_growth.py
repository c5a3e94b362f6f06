"""Ten times the input costs about ten times the work, counted in calls."""

import threading
from itertools import count

import pytest
from test_check_notebooks import notebook

LAUNCH = "CUDA_VISIBLE_DEVICES=0 python train.py --seed §\n"
FAULT = 'v§ = torch.version.cuda.split(".")\n'


def lines(head, line):
    return lambda size: head + "".join(line.replace("§", str(i)) for i in range(size))


def cell(head, line, **form):
    return lambda size: notebook(lines(head, line)(size), **form)


INPUTS = {
    "launches.sh": lines("", LAUNCH),
    "exports.sh": lines("", "export CUDA_VISIBLE_DEVICES=§\n"),
    "bangs.ipynb": cell("", f"!{LAUNCH}"),
    "loop.ipynb": cell("for x in y:\n", "    !nvidia-smi -i §\n"),
    "cell.ipynb": cell("import torch\n", FAULT),
    "string.ipynb": cell("import torch\n", FAULT, as_lines=False),
    "cells.ipynb": lambda size: notebook("import torch", *["!nvidia-smi\nv" + FAULT[2:]] * size),
    "ignores.py": lines("import torch\n", FAULT.replace("\n", "  # rocm: ignore[ROC101]\n")),
    "stacked.py": lines("import torch\n", "# rocm: ignore[ROC101]\n"),
    "Dockerfile": lines("FROM ubuntu\nRUN true \\\n", "  && pip install cupy-cuda12x \\\n"),
    "requirements.txt": lines("", "cupy-cuda12x==1.§\n"),
}


@pytest.mark.parametrize("options", ["--output-format=markdown", "--add-ignores --diff --advice"])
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
