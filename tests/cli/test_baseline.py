import pytest

OLD = 'import torch\n\nfirst = torch.device("rocm")\n'
# As the first release with baselines wrote it. Every later one must read it.
FORMAT_1 = '# rocm-lsp baseline, format 1\n["a.py", "ROC301", "8b297ddf2c01"]\n'
OPTION = "--baseline=accepted.txt"


def test_the_format_is_as_it_was_released(project, cli):
    root = project({"a.py": OLD})
    assert cli("check", OPTION, "--update-baseline").status == 0
    assert (root / "accepted.txt").read_text() == FORMAT_1


def test_only_a_new_problem_fails(project, cli, findings):
    moved = "import torch\n\n\n\nfirst = torch.device(\n    'rocm',\n)\n"
    project({"a.py": moved, "accepted.txt": "\ufeff" + FORMAT_1.replace("\n", "\r\n")})
    assert cli("check", OPTION).status == 0
    project({"a.py": moved + 'second = torch.device("rocm")\n'})
    assert cli("check", OPTION).status == 1
    assert findings(OPTION) == [("a.py", "ROC301")]


def test_an_update_of_some_files_keeps_the_others(project, cli):
    root = project({"a.py": OLD, "b.py": OLD, "accepted.txt": FORMAT_1})
    cli("check", "b.py", OPTION, "--update-baseline")
    assert (root / "accepted.txt").read_text().count("ROC301") == 2


@pytest.mark.parametrize("text", ["notes\n", FORMAT_1 + "<<<<<<< HEAD\n"])
def test_another_file_is_refused_and_left_alone(project, cli, text):
    root = project({"a.py": OLD, "accepted.txt": text})
    result = cli("check", OPTION, "--update-baseline")
    assert (result.status, (root / "accepted.txt").read_text()) == (2, text)
    assert "accepted.txt" in result.err


def test_fail_on_chooses_the_verdicts_that_fail(project, cli):
    project({"a.py": OLD, "rocm-lsp.toml": 'fail-on = ["differs"]'})
    assert cli("check").status == 0
    assert cli("check", "--fail-on=breaks").status == 1
