"""A line that does not parse yet changes no mark, hint or dimming on another line.

`KEYS=all pytest tests/syntax/test_typing.py` types every line of the fixtures, not a sample.
"""

import ast
import os
import random
import re
import warnings

from fixtures import FIXTURES, settings_for
from rocm_lsp.features.target_view import closed_branches, inlay_hints
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.syntax.magics import translate
from rocm_lsp.syntax.masking import mask
from rocm_lsp.syntax.slips.shapes import unclosed
from rocm_lsp.text.edits import Span

SAMPLE = None if os.environ.get("KEYS") == "all" else 25
PLACES = [
    (fixture, name, row)
    for fixture in FIXTURES
    if fixture.main.endswith(".py") and not any(e[2] < "ROC004" for e in fixture.expected)
    for name, text in fixture.files.items()
    if name.endswith(".py")
    for row, line in enumerate(text.split("\n"))
    if line.strip()
]
NEW_LINES = [
    'print("vendor\\n", x[0], f"{y}")',
    "self.lr = {'a': args.lr * 2}",
    "from torch.cuda import (amp as a)",
    "@functools.cache(1)",
    "def other(self, x: int = 0) -> int:",
    "class Other(Base):",
    "if torch.version.hip and not x:",
    "with open(x) as f:",
    "try:",
    "else:",
    "except ImportError:",
    '"""It is text."""',
    "raise RuntimeError('no')",
    "x = 1 + \\",
]


def parses(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return bool(ast.parse(translate(text).python if "__rocm_lsp" in text else text))
        except SyntaxError:
            return False


def margin(line):
    return line[: len(line) - len(line.lstrip())]


class Editor:
    """Types on one row of a file, and watches every other row of the main file."""

    def __init__(self, main, typed, lines, row):
        self.main, self.typed, self.lines, self.row = main, typed, lines, row
        self.workspace, self.settings = Workspace(), settings_for(main)

    def text(self, line):
        return "\n".join([*self.lines[: self.row], line, *self.lines[self.row + 1 :]])

    def shown(self, line):
        analysis = self.workspace.analyse(self.typed, self.text(line), self.settings)
        if self.typed != self.main:
            analysis = self.workspace.analyse(self.main, self.main.read_text(), self.settings)
        assert not analysis.errors, analysis.errors[0]
        typed = self.row if self.typed == self.main else None
        marks = [(f.span.start, f.rule.code, f.verdict, f.message) for f in analysis.findings]
        marks += inlay_hints(analysis, Span(0, len(analysis.text)))
        placed = {(*analysis.lines.position(at), *rest) for at, *rest in marks}
        dimmed = {
            (row, "dimmed")
            for span in closed_branches(analysis)
            for row in range(*(analysis.lines.position(at)[0] + (at == span.end) for at in span))
            if analysis.lines.line(row).strip()[:1] not in "#"
        }
        return {each for each in placed | dimmed if each[0] != typed and "ROC001" not in each}

    def blinks(self, line, absent):
        """The keys at which something differs from what `absent` in the line's place shows."""
        expected = self.shown(absent)
        keys = (line[:end] for end in range(len(margin(line)) + 1, len(line) + 1))
        broken = (typed for typed in keys if not parses(self.text(typed)))
        # Only a block with a GPU word has hints, and the line may bring the first.
        early = {each for each in self.shown(line) - expected if len(each) == 4}
        return {typed: wrong for typed in broken if (wrong := self.shown(typed) - early ^ expected)}


def editor_at(place, root, insert):
    fixture, name, row = place
    (root := root / str(len([*root.iterdir()]))).mkdir()
    fixture.write(root)
    lines = fixture.files[name].split("\n")
    lines[row:row] = [lines[row]] * insert
    return Editor(root / fixture.main, root / name, lines, row)


def retyping(editor):
    line = editor.lines[editor.row]
    header = re.match(r"\s*(?:el)?if(?= .*:$)", line)
    stand_ins = [f"{header[0]} unknown:"] if header else ["", f"{margin(line)}pass"]
    if line.endswith(":") and not header:
        return {}
    absent = next((each for each in stand_ins if parses(editor.text(each))), None)
    blinks = {} if absent is None else editor.blinks(line, absent)
    # Until its keyword is whole, nothing says that the line is a header.
    return {
        typed: wrong
        for typed, wrong in blinks.items()
        if len(typed) >= len(header[0] if header else "")
    }


def inserting(editor, line):
    if not parses(editor.text("")) or unclosed(mask("\n".join(editor.lines[: editor.row]))):
        return {}
    return editor.blinks(margin(editor.lines[editor.row]) + line, "")


def sample(seed):
    return random.Random(seed).sample(PLACES, SAMPLE or len(PLACES))


def test_typing_a_line_of_the_fixtures(tmp_path):
    for place in sample(1):
        assert not retyping(editor_at(place, tmp_path, insert=False)), (place[0].name, *place[1:])


def test_typing_a_new_line_into_the_fixtures(tmp_path):
    for index, place in enumerate(sample(2)):
        editor, line = editor_at(place, tmp_path, insert=True), NEW_LINES[index % len(NEW_LINES)]
        assert not inserting(editor, line), (place[0].name, *place[1:])


def test_a_half_typed_line_leaves_a_module_in_need_of_its_package(tmp_path):
    [fixture] = (each for each in FIXTURES if each.name.endswith("nothing without the package"))
    assert not inserting(editor_at((fixture, "main.py", 8), tmp_path, insert=True), "else:")


def test_a_half_typed_field_costs_only_its_row_of_a_kernel(tmp_path):
    [fixture] = (each for each in FIXTURES if each.name.endswith("judged by their route"))
    assert not retyping(editor_at((fixture, "main.py", 17), tmp_path, insert=False))
