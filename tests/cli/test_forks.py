import pytest

PROBE = "import torch\n\n\ndef major():\n    return torch.version.cuda.split('.')[0]\n"
GUARDED = "import torch\nfrom app.probe import major\n\nif torch.version.cuda:\n    major()\n"


@pytest.mark.parametrize(("package", "expected"), [("app", []), ("plugin", ["ROC201"])])
def test_a_name_in_a_fork_of_the_package_is_not_ours(project, findings, package, expected):
    project(
        {
            ".git/HEAD": "",
            "ours/pyproject.toml": "",
            "ours/app/__init__.py": "",
            "ours/app/probe.py": PROBE,
            "ours/app/main.py": GUARDED,
            "theirs/pyproject.toml": "",
            f"theirs/{package}/__init__.py": "",
            f"theirs/{package}/hooks.py": "HOOKS = ['app.probe:major']\n",
        }
    )
    assert [code for _, code in findings("ours")] == expected
