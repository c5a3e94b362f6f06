import ast

import pytest
from msgspec.structs import replace

from fixtures import analyse, settings_for
from rocm_lsp.features.suppression import Suppressions
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.model import Rule
from rocm_lsp.syntax.formats import Format
from rocm_lsp.text.edits import Span, apply_edits
from rocm_lsp.text.lines import LineIndex

RULE = Rule("ROC101", "some-rule", Verdict.BREAKS, "")


def marked(source, kind=Format.PYTHON):
    """The suppressions of a source, and the span between its guillemets."""
    span = Span(source.index("«"), source.index("»") - 1)
    text = source.replace("«", "").replace("»", "")
    return text, Suppressions(LineIndex(text), kind), span


@pytest.mark.parametrize(
    "source",
    [
        "«x»  # rocm: ignore[ROC101]",
        "«x»  #rocm:ignore[ROC201, some-rule] because",
        "«x»  # type: ignore  # rocm: ignore[ROC1]",
        "«x»  # rocm: ignore",
        "«x»  # noqa: F401,ROC101",
        "«f(\n  1,  # rocm: ignore[ROC101]\n)»",
        "«x» + \\\n  1 + \\\n  2  # rocm: ignore[ROC101]",
        "«f»('''\n''')  # rocm: ignore[ROC101]",
        "«x»\n# rocm: ignore-file[ROC101]",
        "# rocm: ignore[ROC101]\n# why\n«x»",
        "# rocm: ignore[ROC101]\n1 + \\\n  «x»",
    ],
)
def test_hidden(source):
    _, suppressions, span = marked(source)
    assert suppressions.hides(RULE, span)


@pytest.mark.parametrize(
    "source",
    [
        "«x»  # rocm: ignore[ROC102]",
        "«x»  # rocm: ignore[]",
        "«x»  # rocm: ignore[ROC102",
        "«x»  # rocm: ignored",
        "«x»  # noqa",
        "«x»  # noqa: F401",
        "«x» = '# rocm: ignore[ROC101]'",
        "«x» = '''\n# rocm: ignore-file[ROC101]\n'''",
        "«x»\ny  # rocm: ignore[ROC101]",
        "«x»  # a comment \\\ny  # rocm: ignore[ROC101]",
        "y  # rocm: ignore[ROC101]\n«x»",
        "# y  # rocm: ignore[ROC101]\n«x»",
        "# noqa: ROC101\n«x»",
        "# rocm: ignore[ROC101]\n\n«x»",
        "# rocm: ignore[ROC101]\ny\n«x»",
        "«x»\n# rocm: ignore-file[ROC2]",
    ],
)
def test_not_hidden(source):
    _, suppressions, span = marked(source)
    assert not suppressions.hides(RULE, span)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("«x»", "x  # rocm: ignore[ROC101]"),
        ("«x»  # why\ny\n", "x  # why  # rocm: ignore[ROC101]\ny\n"),
        ("«x»  # rocm: ignore[ROC201,] why\n", "x  # rocm: ignore[ROC201, ROC101,] why\n"),
        ("«x»  # rocm: ignore[]\n", "x  # rocm: ignore[ROC101]\n"),
        ("«x» + \\\n 1\ny\n", "x + \\\n 1  # rocm: ignore[ROC101]\ny\n"),
        ("f('''\n«a»\n''')\ny\n", "f('''\na\n''')  # rocm: ignore[ROC101]\ny\n"),
        ("«f(\n 1)»\n", "f(  # rocm: ignore[ROC101]\n 1)\n"),
    ],
)
def test_suppress(source, expected, newline):
    text, suppressions, span = marked(source.replace("\n", newline))
    fixed = apply_edits(text, suppressions.suppress(RULE, span).edits)
    assert fixed == expected.replace("\n", newline)
    assert ast.dump(ast.parse(fixed)) == ast.dump(ast.parse(text))
    assert Suppressions(LineIndex(fixed)).hides(RULE, span)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("kind", "source"),
    [
        (Format.SHELL, "a\nif b; then\n  ¶\n  «x»\nfi\n"),
        (Format.SHELL, "a\n¶\nrun \\\n  «x» \\\n  b\n"),
        (Format.SHELL, "a\n¶\nssh b <<END\nc\n«x»\nEND\nd\n"),
        (Format.SHELL, "cat <<END\nEND\n¶\n«x»\n"),
        (Format.SHELL, "a\n¶\nsh -c 'b\n«x»'\n"),
        (Format.SHELL, "#!/bin/sh\n¶\n#SBATCH «x»\n"),
        (Format.DOCKERFILE, "FROM a\n¶\nRUN b \\\n\n  # c\n  && «x»\n"),
        (Format.DOCKERFILE, "FROM a\n¶\nRUN <<END\nb\n«x»\nEND\n"),
        (Format.DOCKERFILE, "# escape=`\nFROM a\n¶\nRUN b `\n  «x»\n"),
        (Format.REQUIREMENTS, "a\n¶\nb \\\n  «x»\n"),
        (Format.SETUP_CFG, "[a]\nb =\n  c\n  ¶\n  «x»\n"),
        (Format.PYPROJECT, 'a = [\n  "b",\n  ¶\n  "«x»",\n]\n'),
        (Format.PYPROJECT, 'é = 1\n¶\na = """\n«x»"""\n'),
        (Format.YAML, "é:\n  a: |\n    b\n\n  ¶\n  c: «x»\n"),
        (Format.YAML, "a:\n  ¶\n  - run: >\n      b\n      «x»\n"),
        (Format.NOTEBOOK, "if a:\n    ¶\n    %env «x»=1\n"),
        (Format.NOTEBOOK, "a\n¶\n!b \\\n  «x»\n"),
        (Format.NOTEBOOK, "%%bash\na\n¶\nb '\n«x»'\n"),
    ],
)
def test_other_formats_get_the_comment_above(kind, source, newline):
    bare = "".join(line for line in source.splitlines(True) if "¶" not in line)
    text, suppressions, span = marked(bare.replace("\n", newline), kind)
    assert not suppressions.hides(RULE, span)
    commented = source.replace("¶", "# rocm: ignore[ROC101]").replace("\n", newline)
    expected, after, moved = marked(commented, kind)
    assert apply_edits(text, suppressions.suppress(RULE, span).edits) == expected
    assert after.hides(RULE, moved)
    second = after.suppress(replace(RULE, code="ROC102"), moved)
    assert apply_edits(expected, second.edits) == expected.replace("101", "101, ROC102")


def test_a_bare_magic_stays_one():
    text, suppressions, span = marked("pip install «x»", Format.NOTEBOOK)
    fixed = apply_edits(text, suppressions.suppress(RULE, span).edits)
    assert fixed == "# rocm: ignore[ROC101]\n%pip install x"


@pytest.mark.parametrize(
    ("kind", "source", "is_hidden"),
    [
        (Format.REQUIREMENTS, "«x»  # rocm: ignore[ROC101]", True),
        (Format.SHELL, "«x» \\\n  a  # rocm: ignore[ROC101]", True),
        (Format.DOCKERFILE, "RUN a \\\n  # rocm: ignore[ROC101]\n  && «x»", True),
        (Format.YAML, "a: |\n  # rocm: ignore[ROC101]\n  «x»\n", True),
        (Format.YAML, "a: |\n  # rocm: ignore[ROC101]\n  b\n  «x»\n", False),
        (Format.YAML, "a: |\n  «x»\n  b  # rocm: ignore[ROC101]\n", False),
        (Format.NOTEBOOK, "!«x»  # rocm: ignore[ROC101]", True),
        (Format.NOTEBOOK, "!a\n«x» = '# rocm: ignore[ROC101]'", False),
    ],
)
def test_comments_in_other_formats(kind, source, is_hidden):
    _, suppressions, span = marked(source, kind)
    assert suppressions.hides(RULE, span) == is_hidden


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x  # rocm: ignore[ROC101]\n", "x\n"),
        ("x  # rocm: ignore", "x"),
        ("x  # rocm: ignore[ROC101] - see the wiki\n", "x  # see the wiki\n"),
        ("x  # rocm: ignore[ROC101]  # type: ignore\n", "x  # type: ignore\n"),
        ("x  # why  # rocm: ignore[nvidia-only-imprt]\n", "x  # why\n"),
        ("x  # noqa: ROC101\n", "x\n"),
        ("x  # noqa: ROC101, F821\n", "x  # noqa: F821\n"),
        ("if x:\n  # rocm: ignore[ROC101]\n  y\n", "if x:\n  y\n"),
        ("# rocm: ignore-file[ROC5]\nx\n", "x\n"),
        ("import tensorrt # rocm: ignore[ROC2, ROC1]", "import tensorrt # rocm: ignore[ROC1]"),
    ],
)
def test_an_unused_suppression_is_removed(source, expected, newline, tmp_path):
    text = source.replace("\n", newline)
    [finding] = analyse(tmp_path / "a.py", text).findings
    assert finding.rule.code == "ROC004"
    assert apply_edits(text, finding.fixes()[0].edits) == expected.replace("\n", newline)


@pytest.mark.parametrize(
    "text",
    [
        "import tensorrt  # rocm: ignore[ROC101]",
        "import tensorrt  # rocm: ignore",
        "x  # rocm: ignore[ROC101, ROC004]",
        "# rocm: ignore-file[ROC004]\nx  # rocm: ignore[ROC101]",
        "# rocm: ignore-file\nx",
        "x  # noqa: F821",
        "def f(:\n    import tensorrt  # rocm: ignore[ROC101]",
    ],
)
def test_a_suppression_that_may_be_needed_is_left(text, tmp_path):
    settings = replace(settings_for(tmp_path / "a.py"), select=("ROC004",), ignore=("ROC001",))
    assert not Workspace().analyse(tmp_path / "a.py", text, settings).findings
