"""What a rule is, and what a fix is."""

from msgspec import Struct

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.text.edits import Edit

SAME_CAUSE = "This line has the same cause."


class Rule(Struct, frozen=True, eq=False):
    code: str
    name: str
    verdict: Verdict
    explanation: str
    """Markdown whose first paragraph is a summary. `explain`, hovers and the docs show it."""
    only_in_plans: bool = False


class Fix(Struct, frozen=True):
    title: str
    edits: tuple[Edit, ...]
    """Two fixes may hold an equal edit, such as one import; it is then applied once."""
    unsafe: str = ""
    """Why the program may behave differently afterwards. Empty for a safe fix."""
    editor_only: bool = False
    """It is worth having only where someone chooses it for this one place."""
    claims: tuple[Edit, ...] = ()
    """The change in larger edits, if `edits` are too small to show what it collides with."""


class Unfixable(Exception):
    """No mechanical change is sure to be right here."""
