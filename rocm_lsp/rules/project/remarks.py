"""What a check of a project file gives."""

from msgspec import Struct, field

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.model import Fix, Rule
from rocm_lsp.text.edits import Span


class Remark(Struct, frozen=True):
    """Its span and edits are offsets into the text that was checked."""

    rule: Rule
    verdict: Verdict
    message: str
    span: Span
    sources: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    related: dict[Span, str] = field(default_factory=dict)
