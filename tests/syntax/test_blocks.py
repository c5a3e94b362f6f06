import ast
from pathlib import Path
from textwrap import dedent
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rocm_lsp
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.document import Document
from rocm_lsp.syntax.nodes import text_in, walk
from rocm_lsp.syntax.trees import Tree, Unparsed, parse

AWKWARD = {
    "brackets at the margin": "x = [\n1,\n2,\n]\ny = f(a\n).b(\nc)\n",
    "code in a string": 'x = """\ndef f():\n  pass\n"""\ny = \'"""\'\nz = 1  # """\n',
    "backslash": "x = 1 + \\\n2\ny = 'a\\\nb'\n",
    "clauses": "try:\n  a\nexcept E:\n  b\n# note\nelse:\n  c\nfinally:\n  d\nelsewhere = 1\n",
    "decorators": "@a\n\n# note\n@b(\n1)\nasync def f(\n):\n  pass\nclass A: x = 1\n",
    "matrix product": "if a:\n  x = (b\n    @ c)\n  def f():\n    pass\ny = (a\n@ b)\n",
    "form feed": "a = 1\n\f\n\fdef f():\n\tpass\nb = '\u2028'\n",
    "class header": "class A(\n    B,\n):\n    x = (\n    1)\n\n    def f(self): ...\n",
    "class before a clause": "try:\n  class A:\n    pass\n  b = 1\nexcept E:\n  b = 2\n",
    "function before a clause": "if a:\n  def f():\n    pass\n  b = 1\nelse:\n  b = 2\n",
    "function further out": "if a:\n  if b:\n    def f():\n      pass\n  def g():\n    pass\n",
}


def starts(document):
    return [document.row(block) + 1 for block in document.blocks]


def functions(document):
    return [block for block in document.walk() if block.kind is BlockKind.FUNCTION]


def statement_rows(text):
    body = ast.parse(text).body
    return [min(n.lineno for n in (s, *getattr(s, "decorator_list", ()))) for s in body]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", AWKWARD.values(), ids=AWKWARD)
def test_blocks_are_pythons_statements(text, newline):
    document = Document(text.replace("\n", newline))
    assert starts(document) == statement_rows(text)
    assert all(isinstance(block.parse(), Tree) for block in document.walk())
    assert all(len(ast.parse(dedent(b.text)).body) == 1 for b in functions(document))


def test_our_own_source_splits_as_python_does():
    for path in Path(rocm_lsp.__file__).parent.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert starts(Document(text)) == statement_rows(text), path


@pytest.mark.parametrize("slip", ["f(1, [", "x = 'abc", 'x = """abc', "'''", "if", ")", "def", "@"])
def test_a_slip_costs_one_member(slip):
    member = '    def {}(self):\n        """It\'s documented."""\n        {}\n\n'
    members = [member.format(name, slip if name == "b" else "pass") for name in "abcd"]
    document = Document("class A:\n" + "".join(members) + "def after():\n    pass\n")
    broken = [block.name for block in document.walk() if isinstance(block.parse(), Unparsed)]
    assert [block.name for block in document.walk()] == ["A", "a", "b", "c", "d", "after"]
    assert broken == ["b"]


def test_an_edit_replaces_only_its_own_block():
    text = (
        "import a\n\nclass A:\n    def f(self):\n        pass\n\n    def g(self):\n        pass\n"
    )
    document = Document(text)
    before = list(document.walk())
    removed, added, edited = document.update(text.replace("pass", "x = 1\n        y = 2", 1))
    assert removed == added == []
    assert [(block, "pass" in old.text) for block, old in edited] == [(before[2], True)]
    assert list(document.walk()) == before
    assert document.row(before[3]) == 7

    removed, added, edited = document.update(document.text.replace("def f", "def h"))
    assert (removed, [block.name for block in added], edited) == ([before[2]], ["h"], [])


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "+".join("a" * 20_000),
        "x = a" + "()" * 5_000,
        "x = " + "[" * 200 + "]" * 200,
        "x = f'{" + "+".join("a" * 20_000) + "}'",
        "x = f'{a" + "('}')" * 5_000 + "}'",
        "x = (" + "'a'\n" * 5_000 + ")",
        "x = " + "lambda a, b: " * 5_000 + "0",
        "x = " + "(" * 40 + "a" + ("+a" * 900 + ")") * 40,
        "if a: pass\n" + "elif a: pass\n" * 3_000,
        "".join(f"{' ' * depth}if a:\n" for depth in range(90)) + " " * 90 + "pass",
        "x = '" + "a" * 1_000_000 + "'",
    ],
    ids=range(11),
)
def test_what_would_crash_the_parser_is_refused(text):
    refusal = parse(text)
    assert isinstance(refusal, Unparsed)
    assert refusal.past_limit


@pytest.mark.parametrize(
    "text",
    ["x = [" + "a.b + 1, " * 5_000 + "]", "x = f'''" + ":( a.b\n" * 2_000 + "{a:#x}'''"],
    ids=range(2),
)
def test_long_but_flat_code_is_parsed(text):
    assert isinstance(parse(text), Tree)


NEWER = {
    "type parameters": "class A[T]:\n  def f[\n    U: int = str,\n  ](self, é: U): return gpu\n",
    "alias": "type A[T] = list[T]; x = gpu\n",
    "same quotes": 'x = "é" f"a{d["é", gpu]!r:>3}\\n" f"{f"{y}"}"\n',
    "field over lines": 'x = f"{\n  gpu  # why\n}"\n',
    "template": 'x = t"a{gpu}"\n',
    "handlers": "try: a\nexcept A, B: gpu\n",
    "groups": "try: a\nexcept* A: gpu\n",
    "stars": "def f(*a: *T): return b[*gpu]\n",
}


@pytest.mark.parametrize("text", NEWER.values(), ids=NEWER)
def test_newer_syntax_keeps_its_names_in_place(text):
    tree = parse(text)
    names = [node for node in walk(*tree.statements) if isinstance(node, ast.Name)]
    assert "gpu" in [name.id for name in names]
    assert [tree.code(name) for name in names] == [name.id for name in names]


def test_a_newer_f_string_keeps_its_text():
    [statement] = parse('x = "a" f"{{b}}\\t{d["k"]}c"\n').statements
    assert "".join(map(text_in, statement.value.values)) == "a{b}\tc"


SNIPPETS = [
    "",
    "x",
    "(",
    ")",
    '"',
    '"""',
    "'''",
    "\n",
    "\n    ",
    "\n        y\n",
    "#",
    "\\",
    "@",
    "\r",
    "def g():",
]


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(st.data())
def test_an_update_splits_as_a_fresh_document_does(data):
    def shape(document):
        return [(b.kind, b.name, b.start, b.end, b.text, b.code) for b in document.walk()]

    method = '    @d\n    def f(self):\n        """Doc."""\n        return [a,\n            b]\n\n'
    text = f"import a\nclass A:\n{method * 3}def g(x):\n    return 'x'\nif a:\n{method}z = 1\n"
    document = Document(text)
    for _ in range(4):
        start = data.draw(st.integers(0, len(text)))
        end = start + data.draw(st.sampled_from([0, 0, 1, 12]))
        text = text[:start] + data.draw(st.sampled_from(SNIPPETS)) + text[end:]
        document.update(text)
        assert shape(document) == shape(Document(text))


def test_an_open_bracket_costs_no_pass_over_the_file():
    members = "".join(
        f"    def f{number}(self):\n        return {number}\n\n" for number in range(9)
    )
    document = Document(text := f"class A:\n{members}")
    with mock.patch("rocm_lsp.syntax.document.split", side_effect=AssertionError):
        [(edited, _)] = document.update(text.replace("return 4", "return g(4")).edited
        [added] = document.update(text.replace("    def f5", "    x = [\n    def f5")).added
    assert (edited.name, added.text) == ("f4", "    x = [\n")
