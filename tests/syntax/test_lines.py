import random

from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LineIndex


def test_an_edited_index_equals_a_fresh_one():
    chance = random.Random(0)

    def text(most):
        return "".join(chance.choices("ab\r\n", k=chance.randrange(most)))

    for _ in range(3000):
        lines = LineIndex(text(14))
        span = Span(*sorted(chance.randint(0, len(lines.text)) for _ in range(2)))
        edited = lines.edited(Edit(span, text(4)))
        assert edited.starts == LineIndex(edited.text).starts
