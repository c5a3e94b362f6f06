"""What holds for a project of several files. Each property is also seen to fail when broken."""

from random import Random
from unittest import mock

import pytest

from fixtures import FIXTURES
from oracle.generator import generate
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.semantics.project import project, spreading
from rocm_lsp.semantics.project.memo import Memo

SEEDS = range(300, 360)


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    programs = [*map(generate, SEEDS)]
    roots = [tmp_path_factory.mktemp("project") for _ in programs]
    for program, root in zip(programs, roots, strict=True):
        program.write(root)
    return [(root, program.files) for root, program in zip(roots, programs, strict=True)]


def findings(root, files, workspace=None):
    workspace, found = workspace or Workspace(), set()
    for name, text in files.items():
        analysis = workspace.analyse(root / name, text, Settings.default(root))
        assert not analysis.errors, analysis.errors[0]
        found.update((name, each.span, each.rule.code) for each in analysis.findings)
    return found


def with_nothing_skipped(root, files):
    with (
        mock.patch("rocm_lsp.features.analysis.may_matter", return_value=True),
        mock.patch("rocm_lsp.features.analysis.blocks_to_check", lambda m: [*m.document.walk()]),
    ):
        return findings(root, files)


def after_spreading(root, files):
    workspace = Workspace()
    workspace.spread(Settings.default(root), len(files))
    return findings(root, files, workspace)


def starting_afresh_after_spreading(root, files):
    with mock.patch("rocm_lsp.features.workspace.MOST_MODULES", -10_000), mock.patch("gc.collect"):
        return after_spreading(root, files)


def shedding_after_each_file(root, files):
    workspace, found = Workspace(), set()
    workspace.spread(Settings.default(root), len(files))
    with (
        mock.patch("rocm_lsp.features.workspace.MOST_NEW_OBJECTS", -1),
        mock.patch.multiple("gc", collect=mock.DEFAULT, freeze=mock.DEFAULT),
    ):
        workspace.seal()
        for name, text in files.items():
            found |= findings(root, {name: text}, workspace)
            workspace.close(root / name)
    return found


def sealed_before_edits(root, files):
    workspace = Workspace()
    workspace.seal()
    findings(root, files, workspace)
    return after_edits(root, files, workspace)


def in_another_order(root, files):
    return findings(root, dict(Random(0).sample(sorted(files.items()), len(files))))


def after_edits(root, files, workspace=None):
    """One file at a time loses its end, and gets it back."""
    workspace, random = workspace or Workspace(), Random(0)
    for name in random.sample(sorted(files), min(len(files), 2)):
        lines = files[name].splitlines(keepends=True)
        edited = files | {name: "".join(lines[: random.randint(0, len(lines))])}
        workspace.analyse(root / name, edited[name], Settings.default(root))
        findings(root, edited, workspace)
        workspace.analyse(root / name, files[name], Settings.default(root))
    return findings(root, files, workspace)


def differing(projects, other_way):
    return (
        root.name for root, files in projects if other_way(root, files) != findings(root, files)
    )


@pytest.mark.parametrize(
    "other_way",
    [
        with_nothing_skipped,
        after_spreading,
        starting_afresh_after_spreading,
        shedding_after_each_file,
        in_another_order,
        after_edits,
        sealed_before_edits,
    ],
)
def test_the_findings_are_the_same(projects, other_way):
    assert [*differing(projects, other_way)] == []


@pytest.fixture(scope="module")
def fixtures(tmp_path_factory):
    written, top = [], tmp_path_factory.mktemp("fixtures")
    for index, fixture in enumerate(FIXTURES):
        if all(name.endswith(".py") for name in fixture.files):
            (root := top / str(index)).mkdir()
            fixture.write(root)
            written.append((root, fixture.files))
    return written


@pytest.mark.parametrize("other_way", [after_spreading, shedding_after_each_file])
def test_a_run_over_the_whole_tree_changes_no_fixture(fixtures, other_way):
    assert [FIXTURES[int(name)].name for name in differing(fixtures, other_way)] == []


def test_a_result_that_outlives_its_tree_is_seen(fixtures):
    with mock.patch.object(project, "is_plain", return_value=True):
        assert any(differing(fixtures, shedding_after_each_file))


@pytest.mark.parametrize(
    ("other_way", "fault"),
    [
        (
            with_nothing_skipped,
            lambda: mock.patch("rocm_lsp.semantics.project.selection.is_relevant", _no),
        ),
        (after_spreading, lambda: mock.patch.object(spreading, "_may_mean", _no)),
        (starting_afresh_after_spreading, lambda: mock.patch.object(spreading, "_may_mean", _no)),
        (after_edits, lambda: mock.patch.object(Memo, "changed", _no)),
    ],
)
def test_a_broken_mechanism_is_seen(projects, other_way, fault):
    with fault():
        assert any(differing(projects, other_way))


def _no(*_):
    return False


def test_the_message_names_the_file_that_a_value_comes_from(tmp_path):
    (tmp_path / "env.py").write_text(
        "import torch\ndef release():\n    return torch.version.cuda\n"
    )
    text = "from env import release\nrelease().split()\n"
    [found] = Workspace().analyse(tmp_path / "a.py", text, Settings.default(tmp_path)).findings
    assert found.message.endswith("The value comes from `env.py`.")


def test_guarding_the_last_caller_clears_the_callee(tmp_path):
    call = "import torch\nfrom kernels import major\ndef {}():\n    {}major()\n"
    guard = "torch.version.cuda and "
    files = {
        "kernels.py": "import torch\ndef major():\n    return torch.version.cuda[0]\n",
        "a.py": call.format("a", guard),
        "b.py": call.format("b", ""),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    workspace = Workspace()
    assert [name for name, *_ in findings(tmp_path, files, workspace)] == ["kernels.py"]
    workspace.analyse(tmp_path / "b.py", call.format("b", guard), Settings.default(tmp_path))
    assert workspace.stale() == {tmp_path / "kernels.py"}
    assert not findings(tmp_path, files | {"b.py": call.format("b", guard)}, workspace)
    new = {"c.py": call.format("c", "")}
    workspace.analyse(tmp_path / "c.py", new["c.py"], Settings.default(tmp_path))
    assert findings(tmp_path, {"kernels.py": files["kernels.py"]}, workspace)


def test_a_closure_that_leads_far_is_dropped_without_a_problem(tmp_path):
    level = "def f{0}(g):\n    f{1}(lambda: g())\n    f{1}(lambda: [g()])\n"
    levels = "".join(level.format(n, n + 1) for n in range(40))
    (tmp_path / "far.py").write_text(levels + "def f40(g):\n    g()\n")
    text = "import far, torch\nfar.f0(lambda: torch.version.cuda)\ntorch.version.cuda.split()\n"
    with (
        mock.patch("rocm_lsp.semantics.domain.frames.MOST_STEPS", 5_000),
        mock.patch("rocm_lsp.semantics.python.invocation.MOST_SPECULATIVE_STEPS", 20),
    ):
        assert [code for _, _, code in findings(tmp_path, {"a.py": text})] == ["ROC201"]


@pytest.mark.parametrize("first", ["a.py", "b.py"])
def test_a_call_past_the_budget_is_reported_as_not_checked(tmp_path, first):
    """Each level passes two new values on, so that no two calls are alike."""
    level = "def f{0}(v):\n    f{1}([v[0], v, 1])\n    f{1}([v[0], v])\n"
    levels = "".join(level.format(n, n + 1) for n in range(40))
    (tmp_path / "far.py").write_text(levels + "def f40(v):\n    pass\n")
    text = "import far, torch\nfar.f0([torch.version.cuda])\ntorch.version.cuda.split()\n"
    files = dict.fromkeys([first, "a.py", "b.py"], text)
    with mock.patch("rocm_lsp.semantics.domain.frames.MOST_STEPS", 200):
        found = sorted((name, code) for name, _, code in findings(tmp_path, files))
    assert found == [(name, code) for name in ("a.py", "b.py") for code in ("ROC002", "ROC201")]
