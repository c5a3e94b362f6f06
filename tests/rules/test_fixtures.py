import ast
from pathlib import PurePath

import pytest

from fixtures import FIXTURES, analyse, settings_for
from rocm_lsp.features.fixing import fix_all
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.registry import RULES
from rocm_lsp.syntax.formats import format_of
from rocm_lsp.text.edits import apply_edits

both_line_ends = pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])


def named(fixtures):
    return pytest.mark.parametrize("fixture", fixtures, ids=lambda fixture: fixture.name)


def sources(fixture):
    return [name for name in fixture.files if format_of(PurePath(name), text=fixture.files[name])]


@both_line_ends
@named(FIXTURES)
def test_findings(fixture, newline, tmp_path):
    fixture.write(tmp_path, newline)
    found = []
    for name in sources(fixture):
        analysis = analyse(tmp_path / name)
        for finding in analysis.findings:
            row = analysis.lines.position(finding.span.start)[0] + 1
            found.append((name, row, finding.rule.code, finding.verdict.value, finding.message))
    found, expected = sorted(found), sorted(fixture.expected)
    assert [each[:3] for each in found] == [each[:3] for each in expected]
    for (*_, verdict, message), (*_, wanted_verdict, part) in zip(found, expected, strict=True):
        assert verdict == (wanted_verdict or verdict)
        assert part in message


@both_line_ends
@named([fixture for fixture in FIXTURES if fixture.expected])
def test_fixes_parse_and_change_nothing_a_second_time(fixture, newline, tmp_path):
    fixture.write(tmp_path, newline)
    path = tmp_path / fixture.main
    analysis = analyse(path)
    for finding in analysis.findings:
        for fix in finding.fixes():
            text = apply_edits(analysis.text, fix.edits)
            if not any(each.verdict is Verdict.UNCHECKED for each in analysis.findings):
                assert all(
                    each.verdict is not Verdict.UNCHECKED for each in analyse(path, text).findings
                )
                if path.suffix == ".py":
                    ast.parse(text)
            assert text.count("\n") == text.count(newline)
            left = [each for each in analyse(path, text).findings if each.rule is finding.rule]
            assert len(left) < sum(each.rule is finding.rule for each in analysis.findings)
    for unsafe in (False, True):
        once = fix_all(Workspace(), path, analysis.text, settings_for(path), unsafe=unsafe).text
        assert fix_all(Workspace(), path, once, settings_for(path), unsafe=unsafe).text == once
        # A fixture that shows no fixed text says that there is no fix.
        wanted = (
            fixture.fixed.get(unsafe) or fixture.fixed.get(False) or fixture.files[fixture.main]
        )
        assert once == wanted.replace("\n", newline)


def test_every_rule_has_a_fixture():
    shown = {code for fixture in FIXTURES for _, _, code, *_ in fixture.expected}
    checks = {code for code, rule in RULES.items() if rule.verdict is not Verdict.UNCHECKED}
    assert checks - shown == {"ROC207"}, "Only a plan reports that, and `test_plan.py` shows it"
