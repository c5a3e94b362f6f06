"""What the checks of one file know and what they collect."""

from collections.abc import Callable, Hashable
from functools import cached_property

from msgspec import Struct, field

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Gpu, Verdict
from rocm_lsp.knowledge.releases import NO_PINS, Pins
from rocm_lsp.rules.model import SAME_CAUSE, Fix, Rule
from rocm_lsp.rules.project.remarks import Remark
from rocm_lsp.rules.registry import LIMIT, RULES, SYNTAX_ERROR
from rocm_lsp.rules.shared.rulings import Ruling
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LINE_END, LineIndex
from rocm_lsp.text.patterns import regex

_QUOTED_OR_COMMENT = regex(r"""("[^"\r\n]*"|'[^'\r\n]*')|(?<!\S)#(?!SBATCH)[^\r\n]*""")
_CUDA_TAG = regex(r"(?<![a-z])cu\d{3}")


class Review(Struct, dict=True):
    text: str
    gpus: tuple[Gpu, ...]
    platforms: tuple[str, ...]
    name: str = ""
    """The file's path within its project."""
    read: Callable[[str], str | None] = lambda name: None
    """The text of a file that this one names."""
    pins: Pins = NO_PINS
    installed: set[str] = field(default_factory=set)
    """What earlier commands of the file have asked for."""
    _remarks: dict[Hashable, Remark] = field(default_factory=dict)

    @property
    def remarks(self) -> list[Remark]:
        return sorted(self._remarks.values(), key=lambda remark: (remark.span, remark.rule.code))

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)

    @cached_property
    def uncommented(self) -> str:
        """The text in which a fix looks for what it might miss. No finding rests on it."""
        return _QUOTED_OR_COMMENT.sub(r"\1", self.text)

    @property
    def is_for_amd(self) -> bool:
        return Vendor.AMD in vendor_of(self.name)

    @property
    def is_only_for_amd(self) -> bool:
        return vendor_of(self.name) == Vendor.AMD

    @cached_property
    def cuda_tags(self) -> int:
        """How often it names a CUDA build, as in `cu128`."""
        return len(_CUDA_TAG.findall(self.uncommented))

    @property
    def named_gpus(self) -> tuple[Gpu, ...]:
        """Those of the `gpus` setting, if there is one."""
        return () if self.gpus == catalogue().default_gpus else self.gpus

    def add(self, remark: Remark, once: Hashable = None) -> None:
        """Of a rule's remarks with the same `once`, the first is kept, and lists the others."""
        first = self._remarks.setdefault((remark.rule, once or remark.span), remark)
        if first is not remark and first.message == remark.message:
            rows = {self.lines.position(each.span.start)[0] for each in (first, remark)}
            if len(rows) > 1:
                first.related.setdefault(remark.span, SAME_CAUSE)

    def note(
        self,
        rule: Rule,
        entry: Entry,
        where: Excerpt,
        verdict: Verdict | None = None,
        message: str = "",
        fix: Fix | None = None,
        once: Hashable = None,
    ) -> None:
        """With the entry's own verdict and message, unless others are given."""
        verdict, message = verdict or entry.verdict, message or entry.message
        fixes = (fix,) if fix else ()
        self.add(Remark(rule, verdict, message, where.span, entry.sources, fixes), once)

    def rule(
        self, ruling: Ruling | None, where: Excerpt, fix: Fix | None = None, once: Hashable = None
    ) -> None:
        if ruling:
            rule = RULES[ruling.code]
            self.note(rule, ruling.entry, where, ruling.verdict, ruling.message, fix, once)

    def relate(self, rule: Rule, cause: Excerpt, where: Excerpt, message: str) -> None:
        """List a place under the remark on its cause, in place of a remark of its own."""
        if remark := self._remarks.get((rule, cause.span)):
            remark.related.setdefault(where.span, message)

    def replacing(self, old: Excerpt, new: str, unsafe: str) -> Fix | None:
        home = old.home(self.text)
        return Fix(f"Replace with `{new}`", (Edit(home, new),), unsafe) if home else None

    def unread(self, fault: Fault, subject: str = "This file") -> None:
        start, end = fault.span
        rule = LIMIT if fault.past_limit else SYNTAX_ERROR
        line_end = LINE_END.search(self.text, start, end)
        span = Span(start, min(line_end.start() if line_end else end, start + 200))
        message = f"{subject} was not checked, because {fault.reason}."
        self.add(Remark(rule, rule.verdict, message, span))
