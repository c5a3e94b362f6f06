"""The loop, driven by scripted findings so that it can be given fixes that misbehave."""

import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocm_lsp.features.fixing import fix_all, merge
from rocm_lsp.features.results import Finding
from rocm_lsp.features.rewriting import Rewrite
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.registry import RULES
from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.shrinking import shrunk


class Replacer:
    """A workspace that finds each key and offers its value."""

    def __init__(self, replacements, unsafe=""):
        self.replacements = replacements
        self.unsafe = unsafe

    def analyse(self, path, text, settings, language):
        self.text = text
        rule = RULES["ROC101"]
        findings = []
        for old, new in self.replacements.items():
            for match in re.finditer(old, text):
                span = Span(*match.span())
                fixes = partial(self.fixes, span, new)
                findings.append(Finding(rule, rule.verdict, "", span, fixes=fixes))
        return SimpleNamespace(findings=findings)

    def fixes(self, span, new):
        return [Fix("", (Edit(span, "" + new),), self.unsafe)]


def run(workspace, text, **options):
    return fix_all(workspace, Path("a.py"), text, None, **options)


def test_rounds_fold_into_small_edits_of_the_original():
    workspace = Replacer({"old": "mid", "mid": "newer", "old_x": "never"})
    fixed = run(workspace, "old_x = keep(old)")
    assert fixed.text == "newer_x = keep(newer)"
    assert fixed.edits == (Edit(Span(0, 3), "newer"), Edit(Span(13, 16), "newer"))
    assert workspace.text == "old_x = keep(old)"


def test_unsafe_and_unwanted_fixes_are_left():
    assert run(Replacer({"a": "b"}, "risky"), "a").text == "a"
    assert run(Replacer({"a": "b"}, "risky"), "a", unsafe=True).text == "b"
    assert run(Replacer({"a": "b"}), "a", wanted=lambda finding: False).text == "a"


@pytest.mark.parametrize(
    ("replacements", "reason"),
    [({"a": "("}, "syntax error"), ({"a": "b", "b": "a"}, "settle"), ({"a": None}, "TypeError")],
)
def test_a_bad_fix_costs_the_file_no_other(replacements, reason):
    workspace = Replacer({"x": "y", **replacements})
    fixed = run(workspace, "x = 0\na = 1\nx = 2\nx = 3")
    assert (fixed.text, fixed.findings_fixed) == ("y = 0\na = 1\ny = 2\ny = 3", 3)
    [sentence] = fixed.left_out
    assert "line 2" in sentence
    assert reason in sentence
    assert workspace.text == "x = 0\na = 1\nx = 2\nx = 3"


@settings(derandomize=True)
@given(*[st.lists(st.sampled_from(["a", "bb", " ", "    ", "\n", "\r\n", "("])).map("".join)] * 2)
def test_a_shrunk_edit_does_the_same_and_repeats_no_line(old, new):
    kept = "  # https://bot:hunter2@example.invalid\n"
    text, edit = f"<{old}{kept}>", Edit(Span(1, 1 + len(old + kept)), new + kept)
    edits = list(shrunk(text, edit))
    assert apply_edits(text, edits) == apply_edits(text, [edit])
    assert not any("hunter2" in each.text for each in edits)


def test_an_old_syntax_error_does_not_stop_fixing():
    assert run(Replacer({"a": "b"}), "a\nf(").text == "b\nf("


def test_equal_edits_merge_and_a_colliding_fix_waits_whole():
    shared, first, second = Edit.insert(0, "i"), Edit(Span(2, 5), "a"), Edit(Span(5, 6), "b")
    fixes = [
        Fix("", (shared, first)),
        Fix("", (Edit(Span(9, 10), "c"), Edit(Span(4, 5), "d"))),
        Fix("", (Edit.insert(0, "other"),)),
        Fix("", (shared, second)),
    ]
    assert merge(fixes) == ([shared, first, second], 2)


@given(st.text("abc", max_size=12), st.data())
def test_folded_edits_equal_the_rounds(original, data):
    rewrite, text = Rewrite(original), original
    for _ in range(3):
        cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=6)))
        spans = map(Span, cuts[::2], cuts[1::2])
        edits = [Edit(span, data.draw(st.text("XY", max_size=2))) for span in spans]
        rewrite.add(edits)
        text = apply_edits(text, edits)
    assert apply_edits(original, rewrite.edits()) == text
