"""A run with the cache prints what a run without it does, whatever has happened in between."""

import os
import time
import zlib
from random import Random
from unittest import mock

import pytest

from fixtures import FIXTURES
from oracle.generator import generate
from rocm_lsp.cli import checker, parallel
from rocm_lsp.features.cache import folder, results
from rocm_lsp.semantics.domain.inputs import Inputs

CHECK = ("check", "--advice", "--output-format=json")
BAD = "import torch\n\n\ndef major():\n    return torch.version.cuda.split('.')[0]\n"
GUARDED = "import torch\nfrom probe import major\n\nif torch.version.cuda:\n    major()\n"
SEVERAL = [each.files for each in FIXTURES if len(each.files) > 1]


@pytest.fixture(autouse=True)
def as_for_a_large_tree(monkeypatch):
    monkeypatch.setattr(checker, "FEWEST_FOR_A_TREE", 1)


@pytest.fixture
def run(cli):
    def run(*arguments):
        time.sleep(0.015)  # What has changed only just now is not kept.
        return cli(*arguments or CHECK)

    return run


@pytest.fixture
def checked(monkeypatch):
    """The names of the files that are analysed."""
    names, check_file = [], checker.Checker.check_file

    def noting(self, target):
        names.append(target.path.name)
        return check_file(self, target)

    monkeypatch.setattr(checker.Checker, "check_file", noting)
    return names


def disturb(root, files, chance):
    """An edit, a rename, a deletion, a file's return, a new user of a name, or new settings."""
    name = chance.choice(sorted(files))
    path, lines = root / name, files[name].splitlines(keepends=True)
    match chance.choice(["cut", "cut", "drop", "rename", "delete", "restore", "copy", "settings"]):
        case "cut":
            path.write_text("".join(lines[: chance.randint(0, len(lines))]))
        case "drop":
            path.write_text("".join(line for line in lines if chance.random() < 0.85))
        case "rename" if path.exists():
            path.rename(path.with_name(f"old_{path.name}"))
        case "delete":
            path.unlink(missing_ok=True)
        case "copy":
            path.with_name(f"new_{path.name}").write_text(files[name].replace("if ", "if not "))
        case "settings":
            settings = ['gpus = ["gfx1100"]', 'ignore = ["ROC2"]', 'min-torch = "2.9"']
            (root / "rocm-lsp.toml").write_text(chance.choice(settings))
        case _:
            path.write_text(files[name])


def differing(tmp_path, monkeypatch, run, seeds):
    for seed in seeds:
        chance, root = Random(seed), tmp_path / str(seed)
        files = generate(seed).files if seed % 2 else chance.choice(SEVERAL)
        (root / ".git").mkdir(parents=True)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        monkeypatch.chdir(root)
        run()
        for step in range(4):
            disturb(root, files, chance)
            if run() != run(*CHECK, "--no-cache"):
                yield seed, step


def test_cached_equals_fresh(tmp_path, monkeypatch, run):
    seeds = range(int(os.environ.get("CACHE_TRIALS", "30")))
    assert [*differing(tmp_path, monkeypatch, run, seeds)] == []


def test_a_forgotten_input_is_seen(tmp_path, monkeypatch, run):
    with mock.patch.object(Inputs, "note"):
        assert any(differing(tmp_path, monkeypatch, run, range(60)))


def test_a_new_caller_is_seen_in_a_file_that_nothing_had_read(project, run):
    project({"probe.py": BAD, "user.py": GUARDED, "plain.py": ""})
    assert run().status == 0
    project({"plain.py": "import probe\n\nprobe.major()\n"})
    assert run().status == 1


def test_only_what_an_edit_bears_on_is_checked_again(project, run, checked):
    project({"probe.py": BAD, "user.py": GUARDED, "other.py": "import tensorrt\n", "plain.py": ""})
    first = run()
    checked.clear()
    project({"plain.py": "", "notes.log": "A file that is written as it was has not changed."})
    assert (run(), checked) == (first, [])
    project({"user.py": GUARDED.replace("torch.version.cuda", "True")})
    assert "ROC201" in run().out
    assert checked == ["probe.py", "user.py"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project, run):
    path = project({"a.py": "import tensorrt\n"}) / "a.py"
    before = path.stat()
    with mock.patch("rocm_lsp.features.cache.states._COARSEST_TICK", 0):
        assert run().status == 1
        path.write_text("import textwrap\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert run().status == 0


def test_a_file_that_changes_during_a_run_is_not_kept(project, run):
    path = project({"a.py": "import tensorrt\n"}) / "a.py"
    save = results.Cache.save
    with mock.patch.object(results.Cache, "save", lambda self: (path.write_text(""), save(self))):
        assert run().status == 1
    assert run().status == 0


def test_a_new_test_makes_a_fix_unsafe(project, run):
    project({"a.py": 'def run(x):\n    assert x.is_cuda, "x must be a CUDA tensor"\n'})
    project({"b.py": 'import torch\nassert torch.cuda.is_available(), "CUDA is not available"\n'})
    before = run()
    project({"test_b.py": 'import pytest\npytest.raises(Exception, match="CUDA is not available")'})
    assert before != run() == run(*CHECK, "--no-cache")


def test_a_changed_environment_is_seen(project, run):
    packages = ".venv/lib/python3.12/site-packages"
    user = "import probes\n\nif probes.is_fast():\n    import tensorrt\n"
    project({"a.py": user, ".venv/pyvenv.cfg": "version = 3.12.1", f"{packages}/x": ""})
    outputs = [run()]
    for answer in ("torch.version.hip is None", "torch.version.hip is not None"):
        project({f"{packages}/probes.py": f"import torch\ndef is_fast():\n    return {answer}\n"})
        outputs.append(run())
        assert outputs[-1] == run(*CHECK, "--no-cache") != outputs[-2]


def test_an_upgrade_starts_afresh(project, run, checked):
    project({"a.py": BAD})
    run()
    with mock.patch.object(results, "_our_version", lambda: "later"):
        run()
    assert checked == ["a.py", "a.py"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_what_workers_find_is_kept(project, run, monkeypatch, checked, method):
    project({"probe.py": BAD, "user.py": GUARDED, **{f"m{n}.py": BAD for n in range(4)}})
    with monkeypatch.context() as patch:
        patch.setattr(parallel, "FILES_PER_PROCESS", 1)
        patch.setattr(parallel, "_cores", lambda: 2)
        patch.setattr(parallel, "_START_METHOD", method)
        first = run()
    assert (run(), checked) == (first, [])
    project({"user.py": GUARDED.replace("torch.version.cuda", "True")})
    assert first != run() == run(*CHECK, "--no-cache")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:],
        lambda data: zlib.compress(b"[1, 2]"),
        lambda data: zlib.compress(b"[" * 100_000),
    ],
)
def test_a_damaged_cache_costs_only_time(project, run, cache_home, damage):
    project({"a.py": BAD})
    first = run()
    [file] = cache_home.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert run() == first


def test_a_cache_that_cannot_be_written_costs_only_time(project, run, cache_home):
    project({"a.py": BAD})
    expected = run(*CHECK, "--no-cache")
    assert not cache_home.exists()
    with mock.patch("zlib.compress", side_effect=OSError(28, "No space left on device")):
        assert run() == expected
    assert [*cache_home.iterdir()] == []
    cache_home.rmdir()
    cache_home.write_text("It is no folder.")
    assert run() == expected


def test_a_relative_folder_is_not_used(project, run, monkeypatch):
    root = project({"a.py": BAD})
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    monkeypatch.setenv("HOME", "home")
    run()
    assert [each.name for each in root.iterdir()] == ["a.py"]


def test_no_word_of_a_file_is_stored(project, run, cache_home):
    line = 'torch.cuda.amp.autocast(enabled=login("hunter2"))  # sk-12ab34cd\n'
    project({"a.py": f"import torch\n{line}", "requirements.txt": "tensorrt  # key=opensesame\n"})
    first = run("check")
    [file] = cache_home.iterdir()
    stored = zlib.decompress(file.read_bytes()).decode()
    for secret in ("hunter2", "12ab34cd", "opensesame"):
        assert secret in first.out
        assert secret not in stored
    assert run("check") == first


def test_the_cache_is_bounded_and_can_be_emptied(project, run, cache_home, monkeypatch):
    project({f"{name}/a.py": BAD for name in "abc"})
    run("check", "a")
    [oldest] = cache_home.iterdir()
    monkeypatch.setattr(folder, "MOST_BYTES", int(oldest.stat().st_size * 2.5))
    run("check", "b"), run("check", "c")
    assert (len([*cache_home.iterdir()]), oldest.exists()) == (2, False)
    (cache_home / "notes.txt").write_text("It is not ours.")
    assert run("clean").status == 0
    assert [each.name for each in cache_home.iterdir()] == ["notes.txt"]


def test_a_busy_folder_above_the_project_spoils_nothing(project, run, checked, monkeypatch):
    root = project({"app/main.py": "import torch\n\nscaler = torch.cuda.amp.GradScaler()\n"})
    save = results.Cache.save

    def save_after_a_stranger(self):
        (root / "history").touch()
        save(self)

    monkeypatch.setattr(results.Cache, "save", save_after_a_stranger)
    assert run(*CHECK, "app").out == run(*CHECK, "app").out
    assert checked == ["main.py"]
    project({"ruff.toml": "[format]\nquote-style = 'single'\n"})
    assert run(*CHECK, "app").out == run(*CHECK, "--no-cache", "app").out
    assert len(checked) == 3
