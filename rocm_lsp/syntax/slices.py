"""The statements that feed a function's result or one of its stores, from its text alone."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from rocm_lsp.syntax.words import Words, words_of
from rocm_lsp.text.edits import Span

_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_REST = r".*(?:\n(?P=margin)[ \t)\]}].*)*"
_FEEDS = re.compile(
    r"^(?P<margin> *|\t*)(?:"
    r"(?:(?:if|elif|else)\b[^\n]*?: *)?(?P<result>return|yield)\b"
    r"|(?P<nested>(?:async +)?(?:def|class) +\w+)"
    r"|(?P<assigned>[(\[*]?\w[\w.,* ]*[)\]]?)(?:\[[^\]\n]*\] *)*(?::[^=\n]*|[+|])?=(?!=)"
    r"|(?P<changed>[\w.]+)(?:\[[^\]\n]*\])*\.(?:append|extend|insert|add|update|setdefault)\("
    r"|(?P<imported>from|import) "
    rf"){_REST}",
    re.MULTILINE,
)
_IN_HEADER = re.compile(r"(?:\bfor\b([\w ,()*]*)\bin\b|\bas +(\w+)|(\w+) *:=).*")
_DECIDES = re.compile(
    r"\b(?:if|elif|while|assert|match)\b(?: \([^:]*|.*)|[\w.]+ (?:and|or)\b|\n\s+\w+\(\w+\)(?=\n)"
)
_OWNER = re.compile(r"\b\w+\.")
_CONSTANT = re.compile(r"""\s*(?:True|False|None|-?\d+|"+|\[\]|\{\})?\s*""")
_SWITCH = re.compile(r"""\s*(?:True|False|None|-?\d+|"+)\s*""")
_RESULT = "return"


class Slice(NamedTuple):
    text: str
    words: Words
    has_choice: bool
    """Whether the tests around its statements may decide what it comes to."""


class Slicer:
    def __init__(self, text: str, code: str, normalised: Callable[[str], str]) -> None:
        self._text, self._code, self._normalised = text, code, normalised

    @cached_property
    def result(self) -> Slice:
        return self.feeding(_RESULT)

    def feeding(self, name: str) -> Slice:
        """`name` is a variable's, or an attribute's without its owner."""
        names, spans = {name: None}, dict[Span, None]()
        pending = [name]
        has_choice = len(self._sources.get(name, ())) > 1
        while pending:
            for span in self._sources.get(pending.pop(), ()):
                spans[span] = None
                has_choice |= _SWITCH.fullmatch(self._code, *span) is not None
                found = dict.fromkeys(_IDENTIFIER.findall(self._code, *span))
                pending += (each for each in found if each not in names and each != _RESULT)
                names |= found
        text, code = (
            "\n".join(whole[slice(*s)] for s in spans) for whole in (self._text, self._code)
        )
        return Slice(text, words_of(text, self._normalised(code)), has_choice)

    @cached_property
    def deciding(self) -> frozenset[str]:
        """The names that its conditions are made from, or that it has a helper test."""
        found = (_IDENTIFIER.findall(each) for each in _DECIDES.findall(self._code))
        return self.behind({name for names in found for name in names})

    def behind(self, names: set[str]) -> frozenset[str]:
        """These and all that they are made from."""
        pending = list(names)
        for name in pending:
            for span in self._sources.get(name, ()) if name != _RESULT else ():
                fresh = set(_IDENTIFIER.findall(self._code, *span)) - names
                names, pending[len(pending) :] = names | fresh, fresh
        return frozenset(names)

    def is_written_out(self, name: str) -> bool:
        spans = self._sources.get(name, [])
        return bool(spans) and all(_CONSTANT.fullmatch(self._code, *span) for span in spans)

    @cached_property
    def _sources(self) -> dict[str, list[Span]]:
        """By the last part of each name, the code that goes into it."""
        code, found = self._code, dict[str, list[Span]]()
        position = code.find("\n", code.find("def ")) + 1 if "def " in code else 0
        if ": return " in code[:position]:
            found[_RESULT] = [Span(code.index(": return ") + 9, position)]
        while statement := _FEEDS.search(code, position):
            kind, (start, position) = statement.lastgroup or "", statement.span()
            if kind == "result":
                targets, start = _RESULT, statement.end(kind)
            elif kind == "assigned":
                targets, start = statement[kind], code.index("=", statement.end(kind)) + 1
            else:
                targets = statement[0] if kind == "imported" else statement[kind]
            for name in _IDENTIFIER.findall(_OWNER.sub("", targets)):
                found.setdefault(name, []).append(Span(start, position))
        for header in _IN_HEADER.finditer(code):
            line = Span(code.rfind("\n", 0, header.start()) + 1, header.end())
            for name in _IDENTIFIER.findall(header[header.lastindex or 0]):
                found.setdefault(name, []).append(line)
        return found
