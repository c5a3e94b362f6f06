import re
import runpy
from pathlib import Path

import pytest

from rocm_lsp.cli.main import main

ROOT = Path(__file__).resolve().parent.parent


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `python docs/generate.py`"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="a fix's safety goes by the repository")
def test_the_readme_shows_what_the_example_gives(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    main(["check", "docs/example/train.py", "--output-format=concise"])
    shown = capsys.readouterr()
    assert f"```text\n{shown.out}{shown.err}```" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_readme_shows_the_plan_of_the_example(capsys):
    main(["plan", str(ROOT / "docs" / "example"), "--gpus=MI300X"])
    assert capsys.readouterr().out in (ROOT / "README.md").read_text(encoding="utf-8")


def test_links_between_pages_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
