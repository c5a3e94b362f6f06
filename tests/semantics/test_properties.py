"""The two properties that make blocks safe to cache and to skip."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures import FIXTURES
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.syntax.document import Document

SOURCES = [f.files[f.main] for f in FIXTURES if f.main.endswith(".py")]
LINES = sorted({line for text in SOURCES for line in text.splitlines(keepends=True)})
PIECES = sorted({text[b.start : b.end] for text in SOURCES for b in Document(text).blocks})
SLIPS = ["(", ")", '"', '"""', "\n", "\r\n", "    ", "#", "\\", "\f", "🚀", "_", "not "]

seeded = settings(max_examples=120, derandomize=True, database=None, deadline=None)
programs = st.one_of(
    st.sampled_from(SOURCES),
    st.tuples(st.sampled_from(SOURCES), st.lists(st.sampled_from(PIECES), max_size=6)).map(
        lambda drawn: "".join([drawn[0], *drawn[1]])
    ),
)


@st.composite
def edited(draw, text):
    lines = text.splitlines(keepends=True) or [""]
    row = draw(st.integers(0, len(lines) - 1))
    kind = draw(st.sampled_from(["delete", "insert", "move", "slip"]))
    if kind == "slip":
        column = draw(st.integers(0, len(lines[row])))
        lines[row] = lines[row][:column] + draw(st.sampled_from(SLIPS)) + lines[row][column:]
    elif kind == "insert":
        lines.insert(row, draw(st.sampled_from(LINES + PIECES)))
    elif kind == "move":
        lines.insert(draw(st.integers(0, len(lines) - 1)), lines.pop(row))
    else:
        del lines[row]
    return "".join(lines)


def findings(workspace, root, text):
    analysis = workspace.analyse(root / "main.py", text, Settings.default(root))
    assert not analysis.errors, analysis.errors[0]
    return [each.without_fixes() for each in analysis.findings]


def test_incremental_equals_from_scratch(tmp_path):
    @seeded
    @given(programs, st.data())
    def check(text, data):
        workspace = Workspace()
        findings(workspace, tmp_path, text)
        for _ in range(4):
            text = data.draw(edited(text))
            assert findings(workspace, tmp_path, text) == findings(Workspace(), tmp_path, text)

    check()


def test_a_decorator_that_loses_its_definition_is_split_as_from_scratch(tmp_path):
    head, member, header = "import a\n\nb = 1\n", "    c = 1\n", "@attr.s\nclass C:\n"
    tail = '\n"""text"""\n@wrap\ndef run():\n    import tensorrt\n'
    workspace = Workspace()
    for text in (f"{head}\n{header}{member}{tail}", f"{head}{member}\n{header}{tail}"):
        assert findings(workspace, tmp_path, text) == findings(Workspace(), tmp_path, text)


def test_a_helpers_refusal_follows_the_order_of_its_parameters(tmp_path):
    helper = 'def check({}):\n    if kind == "trt" and torch.version.hip:\n        raise OSError\n'
    user = 'def run(a, b):\n    check(a, b)\n    if a == "trt":\n        import tensorrt\n'
    workspace = Workspace()
    for parameters, count in (("kind, size", 0), ("size, kind", 1)):
        assert len(findings(workspace, tmp_path, helper.format(parameters) + user)) == count


def test_a_star_import_counts_after_a_form_feed(tmp_path):
    text = "\x0cfrom torch.cuda.amp import *\n\nscaler = GradScaler()\n"
    assert [each.rule.code for each in findings(Workspace(), tmp_path, text)] == ["ROC501"]


def test_skipping_blocks_equals_checking_them_all(tmp_path):
    def checked(text):
        found = findings(Workspace(), tmp_path, text)
        # A skipped block's syntax error goes unseen, and one that is seen holds ROC004 back.
        return [f for f in found if f.verdict is not Verdict.UNCHECKED and f.rule.code != "ROC004"]

    def check(text):
        skipping = checked(text)
        with (
            mock.patch("rocm_lsp.features.analysis.may_matter", return_value=True),
            mock.patch(
                "rocm_lsp.features.analysis.blocks_to_check", lambda m: [*m.document.walk()]
            ),
        ):
            assert checked(text) == skipping

    for text in SOURCES:
        check(text)
    seeded(given(programs.flatmap(lambda text: st.one_of(st.just(text), edited(text))))(check))()


def test_an_edit_evaluates_only_what_read_the_block(tmp_path):
    text = (
        "import torch\n"
        "def helper():\n    return torch.version.hip\n"
        "def user():\n    return helper() or torch.version.cuda[0]\n"
        "def bystander():\n    return torch.cuda.is_available()\n"
        "def cold():\n    return 1\n"
    )
    workspace, path = Workspace(), tmp_path / "main.py"
    module = workspace.analyse(path, text, Settings.default(tmp_path)).module
    _, _, user, bystander, cold = module.document.blocks
    before = module.evaluate(user), module.evaluate(bystander)
    assert len(findings(workspace, tmp_path, text.replace("version.hip", "version.cuda"))) == 1
    assert module.evaluate(user) is not before[0]
    assert module.evaluate(bystander) is before[1]
    assert cold.parsed is None


def test_an_edit_that_makes_no_difference_stops_at_its_function(tmp_path):
    text = (
        "import torch\n"
        "class Trainer:\n"
        "    def reset(self):\n        self.step = 0\n"
        "    def train(self):\n        self.reset()\n"
        "        return self.step, torch.version.cuda[0]\n"
    )
    workspace, path = Workspace(), tmp_path / "main.py"
    module = workspace.analyse(path, text, Settings.default(tmp_path)).module
    train = module.document.blocks[1].children[1]
    before = module.evaluate(train)
    for body in ("self.step = start(1)", "self.step = 0\n        self.step = start("):
        assert len(findings(workspace, tmp_path, text.replace("self.step = 0", body))) == 1
        assert module.evaluate(train) is before
