import gc
import os
import weakref

from fixtures import analyse
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.target_view import closed_branches
from rocm_lsp.features.workspace import Workspace

USER = "from probe import ok\nif ok():\n    import tensorrt\n"
GUARD = "import torch\ndef ok():\n    return not torch.version.hip\n"
NO_GUARD = "import torch\ndef ok():\n    return torch.cuda.is_available()\n"


def test_an_unsaved_helper_counts_until_it_is_closed(tmp_path):
    workspace, user, probe = Workspace(), tmp_path / "user.py", tmp_path / "probe.py"
    probe.write_text(GUARD)
    assert not analyse(user, USER, workspace).findings
    analyse(probe, GUARD + "# an edit elsewhere\ndef other(): ...\n", workspace)
    analyse(user, USER, workspace)
    analyse(probe, GUARD + "# an edit elsewhere\ndef another(): ...\n", workspace)
    assert not workspace.stale()
    analyse(probe, NO_GUARD, workspace)
    assert workspace.stale() == {user}
    assert analyse(user, USER, workspace).findings
    workspace.close(probe)
    assert workspace.stale() == {user}
    assert not analyse(user, USER, workspace).findings


def test_a_helper_that_appears_or_changes_on_disk_counts(tmp_path):
    workspace, user, probe = Workspace(), tmp_path / "user.py", tmp_path / "probe.py"
    assert analyse(user, USER, workspace).findings
    for stamp, (text, reported) in enumerate([(GUARD, False), (NO_GUARD, True)]):
        probe.write_text(text)
        os.utime(probe, (stamp, stamp))
        assert workspace.stale() == {user}
        assert bool(analyse(user, USER, workspace).findings) == reported


def test_the_disk_is_looked_at_only_when_asked(tmp_path):
    workspace, user = Workspace(), tmp_path / "user.py"
    assert analyse(user, USER, workspace).findings
    (tmp_path / "probe.py").write_text(GUARD)
    assert not workspace.stale(on_disk=False)
    assert workspace.stale() == {user}


def test_unsaved_text_outlives_the_results_that_are_forgotten(tmp_path):
    workspace, user, probe = Workspace(), tmp_path / "user.py", tmp_path / "probe.py"
    probe.write_text(NO_GUARD)
    analyse(probe, GUARD, workspace)
    before = analyse(user, USER, workspace)
    workspace.forget_projects()
    after = analyse(user, USER, workspace)
    assert after.project is not before.project
    assert not after.findings


def test_a_finding_points_at_where_its_value_came_from(tmp_path):
    (tmp_path / "build.py").write_text("import torch\nCUDA = torch.version.cuda\n")
    (finding,) = analyse(tmp_path / "user.py", "from build import CUDA\nCUDA[0]\n").findings
    (related,) = finding.related
    assert (related.path.name, related.row) == ("build.py", 1)
    assert related.line[slice(*related.columns)] == "torch.version.cuda"


def test_a_change_in_an_included_requirements_file_makes_its_includer_stale(tmp_path):
    included, path = tmp_path / "index.txt", tmp_path / "Dockerfile"
    text = "FROM rocm/pytorch\nCOPY . .\nRUN pip install -r index.txt\n"
    included.write_text("numpy\n")
    workspace, settings = Workspace(), Settings.default(tmp_path)
    assert not workspace.analyse(path, text, settings).findings
    assert not workspace.stale()
    included.write_text("torch==2.5.1\n")
    assert workspace.stale() == {path}
    assert workspace.analyse(path, text, settings).findings


def test_what_is_cached_for_a_block_keeps_no_old_version_of_the_file(tmp_path):
    workspace, path = Workspace(), tmp_path / "main.py"
    text = "import torch\nif torch.version.cuda:\n    pass\nimport tensorrt\n"
    first = analyse(path, text, workspace)
    assert first.findings and closed_branches(first)
    old = weakref.ref(first.lines)
    del first
    assert closed_branches(analyse(path, f"{text}x = 1\n", workspace))
    gc.collect()
    assert old() is None
