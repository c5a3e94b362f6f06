import re
import runpy
from pathlib import Path

from fixtures import analyse
from rocm_lsp.cli.main import main

ROOT = Path(__file__).resolve().parent.parent


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `python docs/generate.py`"


def test_the_readme_shows_what_the_example_gives():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    analysis = analyse(ROOT / "docs" / "example" / "train.py")
    found = [
        (
            str(analysis.lines.position(finding.span.start)[0] + 1),
            finding.rule.code,
            finding.message,
        )
        for finding in analysis.findings
        if finding.verdict.is_problem
    ]
    assert re.findall(r"train\.py:(\d+):\d+: (ROC\d+) (?:\[\*\] )?(.*)", readme) == found


def test_the_readme_shows_the_plan_of_the_example(capsys):
    main(["plan", str(ROOT / "docs" / "example"), "--gpus=MI300X"])
    assert capsys.readouterr().out in (ROOT / "README.md").read_text(encoding="utf-8")


def test_links_between_pages_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
