"""What goes wrong around a run. Signals need a process of their own."""

import os
import signal
import subprocess
import sys

import pytest

from rocm_lsp.rules.registry import CHECKS, RULES
from rocm_lsp.semantics.domain.events import Import

OLD = "import torch\nscaler = torch.cuda.amp.GradScaler()\n"
NEW = 'import torch\nscaler = torch.amp.GradScaler("cuda")\n'
IN_PARALLEL = """
from rocm_lsp.cli import parallel
parallel.FILES_PER_PROCESS, parallel._cores = 1, lambda: 2
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /dev/full")


def run(preparation, *arguments, stdout=subprocess.PIPE):
    """Returns only when every process of the run has closed its standard error."""
    script = f"import os, signal, sys\n{preparation}\nfrom rocm_lsp.cli.main import main"
    command = [sys.executable, "-c", f"{script}\nsys.exit(main())", "check", *arguments]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def contents(root):
    return {path.name: path.read_text() for path in root.iterdir()}


def test_a_kill_at_any_step_of_a_rewrite_leaves_the_file_whole(project):
    """One process forks a run for each line of the rewrite, and kills it there."""
    root = project({"a.py": OLD})
    preparation = f"""
import itertools, pathlib, threading
from rocm_lsp.cli.main import main
from rocm_lsp.features.files import sources

def trace(frame, event, argument):
    if frame.f_code is sources._replace.__code__:
        if next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

main(["check", "--output-format=github"])
for last in itertools.count():
    pathlib.Path("a.py").write_text({OLD!r})
    if not os.fork():
        steps = itertools.count()
        threading.settrace(trace)
        os._exit(main(["check", "--fix", "--output-format=github"]))
    status = os.wait()[1]
    print(repr(pathlib.Path("a.py").read_text()), status, file=sys.stderr)
    if status != signal.SIGKILL:
        sys.exit()
"""
    outcomes = run(preparation).stderr.splitlines()
    assert set(outcomes) == {f"{OLD!r} 9", f"{NEW!r} 9", f"{NEW!r} 0"}
    assert (root / "a.py").read_text() == NEW


def test_a_write_that_is_cut_short_leaves_the_file_whole(project):
    root = project({"a.py": OLD})
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))"
    result = run(f"import resource\nsys.dont_write_bytecode = True\n{limit}", "--fix")
    assert (result.returncode, result.stderr) == (2, "error: a.py: not fixed: File too large\n")
    assert contents(root) == {"a.py": OLD}


@pytest.mark.parametrize("setup", ["", IN_PARALLEL], ids=["alone", "in parallel"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_is_quiet_and_leaves_no_draft(project, setup, number):
    names = [f"{index}.py" for index in range(8)]
    root = project(dict.fromkeys(names, OLD))
    result = run(f"{setup}\nos.fsync = lambda _: os.killpg(0, {int(number)})", "--fix")
    assert (result.returncode, result.stdout, result.stderr) == (128 + number, "", "")
    assert sorted(contents(root)) == names
    assert set(contents(root).values()) <= {OLD, NEW}


def test_workers_end_with_a_killed_run(project):
    project({"a.py": OLD, "b.py": OLD})
    kill = "parent = os.getpid()\nos.fsync = lambda _: os.kill(parent, signal.SIGKILL)"
    assert run(IN_PARALLEL + kill, "--fix", "a.py", "b.py").returncode == -signal.SIGKILL


def test_a_closed_pipe_ends_quietly(project):
    project({"a.py": OLD})
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as stream:
        result = run("", stdout=stream)
    assert (result.returncode, result.stderr) == (1, "")


def test_a_report_that_cannot_be_written_is_an_error(project):
    project({"a.py": ""})
    with open("/dev/full", "wb") as stream:  # noqa: PTH123
        result = run("", stdout=stream)
    assert (result.returncode, result.stderr) == (2, "error: [Errno 28] No space left on device\n")


def test_a_bug_in_a_rule_costs_that_rule(project, cli, monkeypatch):
    def fail(context, event):
        raise RuntimeError("a bug")

    project({"a.py": f"{OLD}import tensorrt  # rocm: ignore[ROC101]\n"})
    monkeypatch.setitem(CHECKS, Import, [(RULES["ROC101"], fail)])
    result = cli("check", "--advice")
    assert result.status == 2
    assert "ROC101 failed" in result.err
    assert "ROC501" in result.out
    assert "ROC004" not in result.out
