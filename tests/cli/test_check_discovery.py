import os
import sys

import pytest

from fixtures import settings_for
from rocm_lsp.cli import checker, parallel
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.discovery import Discovery
from rocm_lsp.features.files.sources import Source
from rocm_lsp.syntax.formats import Format

BAD = "import tensorrt\n"


def names(found):
    return [name for name, _ in found]


def test_gitignore(project, findings):
    files = ["a.py", "gen_a.py", "out/a.py", "src/gen_b.py", "src/gen_keep.py", "src/local.py"]
    project(dict.fromkeys(files, BAD))
    project({".gitignore": "gen_*\n!\nout/\n", "src/.gitignore": "!gen_keep.py\n"})
    project({".git/info/exclude": "local.py"})
    assert names(findings()) == ["a.py", "src/gen_keep.py"]
    assert names(findings("src")) == ["src/gen_keep.py"]
    assert names(findings("out", "gen_a.py")) == ["gen_a.py", "out/a.py"]


def test_exclusions_yield_to_named_paths(project, findings):
    project(dict.fromkeys(["a.py", "vendor/b.py", "env/lib/c.py", "node_modules/d.py"], BAD))
    project({"rocm-lsp.toml": 'exclude = ["vendor"]', "env/pyvenv.cfg": ""})
    assert names(findings()) == ["a.py"]
    assert names(findings("vendor", "env")) == ["env/lib/c.py", "vendor/b.py"]


def test_links_and_pipes_neither_hang_nor_end_a_run(project, findings):
    root = project({"real.py": BAD})
    (root / "alias.py").symlink_to("real.py")
    (root / "cycle").symlink_to(".")
    (root / "loop.py").symlink_to("loop.py")
    os.mkfifo(root / "pipe.py")
    assert findings() == [("loop.py", "ROC003"), ("pipe.py", "ROC003"), ("real.py", "ROC101")]


def test_an_unreadable_folder_is_a_finding(project, findings, monkeypatch):
    root = project({"a.py": BAD, "locked/b.py": BAD})
    scandir = os.scandir

    def refuse(path):
        if path == root / "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "scandir", refuse)
    assert findings() == [("a.py", "ROC101"), ("locked", "ROC003")]


@pytest.mark.parametrize(
    "data",
    [b"x = 1\ny = 2\n# caf\xe9\n", BAD.encode("utf-16"), b"# coding: nope\n", b"# coding: hex\n"],
)
def test_what_python_cannot_decode_is_unchecked(project, cli, findings, data):
    project({"a.py": data})
    assert findings() == [("a.py", "ROC003")]
    assert cli("check").status == 1


def test_every_known_format_is_found(project):
    known = ["Dockerfile", "a.ipynb", "a.py", "a.sh", "compose.yaml", "requirements/gpu.txt"]
    root = project(dict.fromkeys([*known, "LICENSE", "notes.txt"], ""))
    project({"train": "#!/usr/bin/env python3\n", "up": b"\xef\xbb\xbf#!/bin/sh\r\n"})
    project({"perl": "#!/usr/bin/perl\n"})
    os.mkfifo(root / "pipe")
    targets = Discovery(Options(), isolated=False).targets(["."])
    assert [str(each.path.relative_to(root)) for each in targets] == [*known, "train", "up"]


def test_a_file_in_no_known_format_is_not_taken_for_python(project, cli, findings):
    project({"README": BAD, "notes.md": BAD, "tool.cgi": f"#!/usr/bin/python\n{BAD}"})
    assert findings("README", "notes.md", "tool.cgi") == [("tool.cgi", "ROC101")]
    for arguments in (["README"], ["--stdin-filename", "README"]):
        result = cli("check", *arguments, stdin=BAD.encode())
        assert result.status == 0
        assert result.err == "warning: README: not checked, because it is in no known format\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_read_and_kept(encoding):
    source = Source.decode("\ufefftorch  # é\r\n".encode(encoding), Format.REQUIREMENTS)
    assert source.text == "torch  # é\r\n"
    assert source.encode("numpy\r\n") == "\ufeffnumpy\r\n".encode(encoding)


def test_a_stray_byte_in_a_script_is_kept():
    source = Source.decode(b"a  # caf\xe9\n", Format.SHELL)
    assert source.encode(source.text.replace("a ", "b ")) == b"b  # caf\xe9\n"


def test_bad_settings_and_missing_paths_spare_the_other_files(project, cli):
    project({"ok/a.py": BAD, "bad/a.py": BAD, "bad/b.py": BAD, "bad/rocm-lsp.toml": "selct = []"})
    result = cli("check", ".", "missing.py")
    assert result.status == 2
    assert result.err.count("did you mean `select`?") == 1
    assert "missing.py: no such file" in result.err
    assert "ok/a.py" in result.out


@pytest.fixture
def many_files(project, monkeypatch):
    monkeypatch.setattr(parallel, "FILES_PER_PROCESS", 4)
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    files = [f"m{number:02}.py" for number in range(16)]
    project(dict.fromkeys(files, BAD))
    return files


def test_processes_keep_the_order(many_files, findings):
    assert names(findings()) == many_files


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork sees the patch")
def test_workers_that_have_grown_large_are_replaced(many_files, findings, monkeypatch):
    pools, check_in_pool = [], parallel._check_in_pool
    monkeypatch.setattr(checker.Checker, "is_half_full", True)
    monkeypatch.setattr(parallel, "_check_in_pool", lambda *a: pools.append(a) or check_in_pool(*a))
    assert names(findings()) == many_files
    assert len(pools) >= 4


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork sees the patch")
def test_a_dying_process_costs_one_file(many_files, cli, monkeypatch):
    check_file = checker.Checker.check_file

    def die_on_one(self, target):
        return os._exit(9) if target.path.name == "m05.py" else check_file(self, target)

    monkeypatch.setattr(checker.Checker, "check_file", die_on_one)
    result = cli("check")
    assert result.status == 2
    assert result.err == "error: m05.py: the process checking it died\n"
    assert "15 problems" in result.out


def test_force_exclude_skips_named_paths_quietly(project, cli):
    project({"rocm-lsp.toml": 'exclude = ["vendor"]', "vendor/b.py": BAD, "README": BAD})
    result = cli("check", "--force-exclude", "vendor", "vendor/b.py", "README")
    assert (result.status, result.out, result.err) == (0, "", "")


def test_a_pattern_that_would_stall_is_passed_over_or_refused(cli, tmp_path):
    pattern = "*a" * 20 + "*b"
    (tmp_path / f"{'a' * 60}.py").write_text("import tensorrt\n")
    (tmp_path / ".gitignore").write_text(f"{pattern}\n")
    assert "ROC101" in cli("check").out
    assert "too many wildcards" in cli("check", "--exclude", pattern).err


def test_a_search_gives_each_file_the_settings_that_it_has_alone(project):
    folders = ["loose/a/b", "lib/pkg/sub/deep", "app/x/y/z", "app/x/own/deep", "app/x/y/req/deep"]
    project({f"{folder}/main.py": "" for folder in folders})
    project({"lib/pkg/__init__.py": "", "app/setup.py": "", "app/x/own/rocm-lsp.toml": ""})
    root = project({"app/x/y/req/requirements.txt": "torch>=2.7"})
    targets = Discovery(Options(), isolated=False).targets([str(root)])
    assert len({target.settings.root for target in targets}) == 5
    for target in targets:
        assert target.settings == settings_for(target.path)


def test_the_lock_that_emacs_leaves_is_no_file(tmp_path):
    (tmp_path / "train.py").write_text("")
    (tmp_path / ".#train.py").symlink_to("someone@somewhere.1234")
    targets = Discovery(Options(), isolated=True).targets([str(tmp_path)])
    assert [target.path.name for target in targets] == ["train.py"]


def test_the_samples_of_a_vendored_submodule_count_only_when_it_is_asked_for(project, findings):
    sample = "third_party/fast/sample.cu"
    project({".git/HEAD": "", "third_party/fast/.git": "", sample: "#include <mma.h>\n"})
    assert findings() == []
    assert names(findings("third_party/fast")) == [sample]
