"""No secret in a URL reaches any output."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from test_check_notebooks import notebook

from rocm_lsp.cli.describing import Describer
from rocm_lsp.cli.formats import FORMATS
from rocm_lsp.cli.patches import patch
from rocm_lsp.cli.reports import Mode
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.prose import code_span
from rocm_lsp.features.results import Finding
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.registry import RULES
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.secrets import without_secrets

URL = "https://bot:hunter2@example.invalid/simple"
MARKED = [
    "https://«bot:hunter2»@example.invalid/simple",
    "https://«bot:p@hunter2»@example.invalid/simple",
    "https://«bot:12/hunter2»@example.invalid/simple",
    "https://«bot:p@ss/x?y#hunter2»@nexus/simple",
    "git+https://«hunter2»@example.invalid/o/r.git@v1.0#egg=x&subdirectory=y",
    "https://example.invalid/c.whl?token=«hunter2»",
    "https://example.invalid/c.whl?sv=«1»&sig=«hunter2%2F»#sha256=abc",
    "https://example.invalid/c.whl?«hunter2»",
    "https://example.invalid/c.whl#access_token=«hunter2»",
    "https://example.invalid/t/«hunter2»/x",
    "https://example.invalid/«hunter2Xk29dLq08sPzV»/simple",
    "https://example.invalid/a/«ghp_hunter2hunter2»/simple",
    "https://dl.cloudsmith.io/«hunter2»/org/repo/python/simple/",
    "https://pypi.fury.io/«hunter2»/me/",
]
URLS = [each.replace("«", "").replace("»", "") for each in MARKED]
SCALER = "scaler = torch.cuda.amp.GradScaler()"


@pytest.mark.parametrize(
    "marked",
    [
        *MARKED,
        r'"https:\/\/«bot:hunter2»@example.invalid\/t\/«hunter2»\/x\n",',
        "pip --proxy «bot:hunter2»@proxy:80",
        "https://«a:it's»@h.invalid,https://«b:${X:-c}»@i.invalid",
        "https://h.invalid/a?next=«https://b:c@i.invalid/»&token=«d»",
        "git+https://github.com/o/r.git@v1.0 git+ssh://git@github.com/o/r@main",
        "https://${USER}:$PASSWORD@h.invalid https://__token__:${{ secrets.X }}@h.invalid?t={t}",
        "https://download.pytorch.org/whl/cu121/torch-2.1.0%2Bcu121-cp310-cp310-linux_x86_64.whl",
        "https://pytorch.org/docs/hip.html#tf32 https://discuss.pytorch.org/t/a-topic/1",
        'docker://nvidia/cuda:12.1@sha256:abc ["tcp://localhost:80","x@y.com"] a[b:c@d.e]',
    ],
)
def test_only_the_secrets_become_stars(marked):
    parts = marked.replace("»", "«").split("«")
    starred = ("*" * len(part) if index % 2 else part for index, part in enumerate(parts))
    assert without_secrets("".join(parts)) == "".join(starred)


@pytest.mark.parametrize(
    "options",
    [
        *(f"--output-format={form}" for form in FORMATS),
        *("--statistics", "--diff --unsafe-fixes", "--diff --add-ignores"),
    ],
)
def test_no_output_has_a_secret(project, cli, options):
    def each(line):
        return "".join(line.replace("§", url) + "\n" for url in URLS)

    project(
        {
            "requirements.txt": each("cupy-cuda12x @ §") + f"torch=2 {URL}\n",
            "utf16/requirements.txt": each("cupy-cuda12x @ §").encode("utf-16"),
            "install.sh": each(
                "pip install cupy-cuda12x -i '§'\nconda install -c '§' pytorch-cuda"
            ),
            "Dockerfile": "FROM rocm/pytorch\n" + each("RUN pip install torch -i '§/whl/cu121'"),
            "a.py": "import torch\n" + each(f"{SCALER}  # §\nimport tensorrt  # §"),
            "b.py": each("print('CUDA failed: §')  # rocm: ignore[§]"),
            "a.ipynb": notebook(each("!pip install cupy-cuda12x -i '§'")),
            "bad/rocm-lsp.toml": f"gpus = ['{URL}']\n'{URL}' = 1\n",
            "bad/a.py": "import tensorrt\n",
        }
    )
    result = cli("check", "--advice", *options.split())
    assert "ROC103" in result.out + result.err
    assert "example.invalid" in result.err
    assert "hunter2" not in (result.out + result.err).replace("\0", "")


@pytest.mark.parametrize("command", ["doctor", f"explain {URL}", f"check --{URL}", f"check {URL}"])
def test_no_other_command_repeats_one(project, cli, command):
    project({"rocm-lsp.toml": f"gpus = ['{URL}']\n"})
    result = cli(*command.split())
    assert "example.invalid" in result.out + result.err
    assert "hunter2" not in result.out + result.err


def test_nor_does_a_traceback_or_a_hover(cli, monkeypatch):
    monkeypatch.setattr("rocm_lsp.cli.check.run_check", lambda _: int(URL))
    assert "'https://***********@example.invalid/simple'" in cli("check").err
    assert "hunter2" not in code_span(f"{'x' * 58} {URL}")


@pytest.mark.parametrize(("span", "new"), [((0, 0), URL), ((8, 20), "bot:hunter2@a.")])
def test_an_edit_that_holds_one_is_withheld(span, new):
    path, rule = Path("a.sh"), RULES["ROC901"]
    describer = Describer(path, Contents(path, URL.encode()), Mode())
    finding, fix = Finding(rule, rule.verdict, "", Span(0, 1)), Fix("", (Edit(Span(*span), new),))
    assert describer.diagnostic(finding, [fix], shown=True).fix.replacements == ()


def test_an_edit_beside_one_is_given(project, cli):
    project({"a.py": f"import torch\n{SCALER}  # {URL}\n"})
    [found] = json.loads(cli("check", "--output-format=json").out)
    assert found["fix"]["edits"]


def test_a_diff_that_would_change_such_a_line_is_a_comment(project, cli):
    project({"a.py": f"import torch\n{SCALER}  # {URL}\n", "b.py": f"import torch\n{SCALER}\n"})
    result = cli("check", "--diff")
    comment, _, rest = result.out.partition("\n--- b.py\n")
    assert result.status == 1
    assert comment.startswith("# a.py: only shown, as a line that changes has a secret")
    assert all(line.startswith("# ") for line in comment.split("\n"))
    assert '\n+scaler = torch.amp.GradScaler("cuda")' in rest


@pytest.mark.parametrize("tool", ["patch -p0 --fuzz=0 -s -f", "git apply -p0"])
def test_any_other_diff_applies(tmp_path, tool):
    if not shutil.which(tool.split()[0]):
        pytest.skip("it is not installed")
    chance, file = random.Random(1), tmp_path / "a.txt"
    for _ in range(150):
        old = [chance.choice([URL, *"abcdefg"]) for _ in range(chance.randint(1, 25))]
        changes = [["new"], [], ["a", "new"]]
        new = [
            each
            for line in old
            for each in (
                chance.choice(changes) if line != URL and chance.random() < 0.2 else [line]
            )
        ]
        ending = chance.choice(["", "\n"]) if URL not in old[-3:] else "\n"
        old, new = (("\n".join(lines) + ending).encode() for lines in (old, new))
        diff = patch(Path("a.txt"), old, new)
        assert b"hunter2" not in diff
        assert b"only shown" not in diff
        if diff and new:
            file.write_bytes(old)
            zero = ["--unidiff-zero"] * ("git" in tool and b"--unidiff-zero" in diff)
            subprocess.run([*tool.split(), *zero], input=diff, cwd=tmp_path, check=True)
            assert file.read_bytes() == new, diff.decode()
