"""Adds names to the imports from torch that stand together, where isort would put them."""

from msgspec import Struct

from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_FROM_TORCH = regex(r"(?:from +(torch\b[\w.]*) +import\b|import +(torch\b[\w.]*))[^;]*")
_PLAIN_NAMES = regex(r"(\s*from \S+ import )(\w+(?: as \w+)?(?:, \w+(?: as \w+)?)*)")


class _Line(Struct):
    """A statement, which may take several rows, or a comment."""

    text: str

    @property
    def rank(self) -> tuple[bool, str] | None:
        found = _FROM_TORCH.match(self.text.lstrip())
        return (bool(found[1]), (found[1] or found[2]).lower()) if found else None


class ImportRun:
    """The statement on the lines `own`, with its neighbours. `code` is the masked text."""

    def __init__(self, lines: LineIndex, code: str, own: Span, line_length: int) -> None:
        self._file, self._code, self._line_length = lines, code, line_length
        first = lines.line(lines.position(own.start)[0])
        self._margin = first[: len(first) - len(first.lstrip())]
        spans = [own]
        while before := self._neighbour(lines.position(spans[0].start)[0] - 1, -1):
            spans.insert(0, before)
        self._own = len(spans) - 1
        while after := self._neighbour(lines.position(spans[-1].end)[0] + 1, 1):
            spans.append(after)
        self.span = Span(spans[0].start, spans[-1].end)
        self._lines = [_Line(lines.text[start:end]) for start, end in spans]
        ranks = [line.rank for line in self._lines if line.rank and line.rank[0]]
        self._is_sorted = ranks == sorted(ranks)
        self._merges = len(set(ranks)) == len(ranks)

    def replace_own(self, texts: list[str]) -> None:
        self._lines[self._own : self._own + 1] = map(_Line, texts)
        self._own += len(texts) - 1

    def add(self, module: str, name: str) -> None:
        """Without a module, as a plain `import`."""
        new = _Line(self._margin + (f"from {module} import {name}" if module else f"import {name}"))
        if any(line.rank == new.rank and self._merge(line, name) for line in self._lines):
            return
        place, rank = self._own + 1, new.rank
        ranked = [(at, line.rank) for at, line in enumerate(self._lines) if line.rank]
        if self._is_sorted and rank and ranked:
            place = max((at + 1 for at, other in ranked if other <= rank), default=0)
        self._lines.insert(place, new)
        self._own += place <= self._own + 1

    def edit(self) -> Edit:
        """One for the whole run, so that two fixes for it exclude each other."""
        if self._lines:
            return Edit(self.span, self._file.newline.join(line.text for line in self._lines))
        after = self._file.line_span(self._file.position(self.span.end)[0] + 1).start
        return Edit(Span(self.span.start, after), "")

    def _merge(self, line: _Line, name: str) -> bool:
        if not (plain := _PLAIN_NAMES.fullmatch(line.text)):
            return line.text.split() == ["import", *name.split()]
        names = plain[2].split(", ")
        if name in names:
            return True
        is_sorted = names == sorted(names, key=_by_kind)
        names = sorted([*names, name], key=_by_kind) if is_sorted else [*names, name]
        text = plain[1] + ", ".join(names)
        if not self._merges or " as " in text or len(text) > self._line_length:
            return False
        line.text = text
        return True

    def _neighbour(self, row: int, step: int) -> Span | None:
        """The import from torch that ends on this row, or starts on it."""
        rows = range(len(self._file.starts))
        other = row
        while other in rows:
            first, last = (self._file.line_span(each) for each in sorted((row, other)))
            code = self._code[first.start : last.end]
            if code.count("(") == code.count(")"):
                is_whole = self._code[last.end : last.end + 2].strip(" ")[:1] in ("\n", "")
                is_beside = code.startswith(self._margin) and _FROM_TORCH.fullmatch(
                    code, len(self._margin)
                )
                return Span(first.start, last.end) if is_beside and is_whole else None
            other += step
        return None


def _by_kind(name: str) -> tuple[bool, bool, str]:
    return not (name.isupper() and len(name) > 1), not name[0].isupper(), name.lower()
