"""`explain`, given an error or a log."""

import textwrap

import pytest

from rocm_lsp.features.error_logs import read_log
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.rules.registry import RULES

MESSAGES = catalogue().names(Kind.MESSAGE)
DRESSES = {
    "plain": lambda text: text,
    "ranks": lambda text: textwrap.indent(textwrap.fill(text, 24), "[rank3]: "),
    "ray": lambda text: textwrap.indent(textwrap.fill(text, 24), "\x1b[36m(Worker pid=77)\x1b[0m "),
    "slurm": lambda text: textwrap.indent(textwrap.fill(text, 24), " 12: "),
    "box": lambda text: "\n".join(f"│ {text[at : at + 17]} │" for at in range(0, len(text), 17)),
    "colours": lambda text: text.replace(" ", "\x1b[1;31m "),
}


@pytest.mark.parametrize("dress", DRESSES)
def test_each_message_is_found_however_it_is_shown(dress):
    for name, entry in MESSAGES.items():
        log = DRESSES[dress](f"RuntimeError: {name} at the first step")
        assert entry in read_log([f"loss 1.5\n{log}\n".encode()]).errors, name


def test_a_message_is_found_across_pieces_and_in_utf16():
    text = "HIP error: HIPBLAS_STATUS_NOT_SUPPORTED when calling"
    pieces = [bytes([byte]) for byte in text.encode("utf-16")]
    assert [each.name for each in read_log(pieces).errors] == ["HIPBLAS_STATUS_NOT_SUPPORTED"]


def test_messages_name_rules_that_exist():
    assert {code for entry in MESSAGES.values() for code in entry.codes} <= RULES.keys()


def test_an_error_gets_its_cause_and_remedy(project, cli):
    project({})
    done = cli("explain", "invalid device function")
    assert done.status == 0
    assert "Likely cause: torch or an extension has no kernels" in done.out
    assert "PYTORCH_ROCM_ARCH" in done.out


def test_unknown_text_is_not_known(project, cli):
    project({})
    done = cli("explain", "the moon is made of cheese")
    assert (done.status, done.out) == (1, "This error is not known.\n")


def test_a_log_leads_to_the_findings_of_the_project(project, cli):
    project(
        {
            "requirements.txt": "torch==2.8.0+cu128\n",
            "app/train.py": "import torch\ntorch.version.cuda[0]\n",
            "app/other.py": "import tensorrt\n",
        }
    )
    log = (
        '[rank0]:   File "/srv/job/app/train.py", line 2, in <module>\n'
        "[rank0]: RuntimeError: Found no NVIDIA driver on your system.\n"
    )
    _, on_lines, leading = cli("explain", stdin=log.encode()).out.split("\n\n")
    assert "app/train.py:2:1: ROC201" in on_lines
    assert "requirements.txt:1:1: ROC103" in leading
    assert "ROC101" not in on_lines + leading
