"""The part of a block that feeds its result, one of its stores, or its decision to stop."""

import ast
import builtins
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from rocm_lsp.syntax.flow import EXIT, RESULT, Flow, Source, Test
from rocm_lsp.syntax.words import Words, words_of
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex
from rocm_lsp.text.ranges import Ranges

MOST_CALLEES = 6
"""What is made with more different calls than this is followed no further than its last step."""

_BUILTINS = frozenset(dir(builtins))
_IDENTIFIER = regex(r"[^\W\d]\w*")
_DEFERS = regex(r"\b(?:lambda|def|class)\b")
_EVERYDAY = ("logger.", "logging.", "warnings.", "time.", "os.", "np.")
_CONSTANT = regex(r"""True|False|None|-?\d+|"+|\[\]|\{\}""")


class Slice(NamedTuple):
    text: str
    code: str
    """The same with strings masked."""
    words: Words
    attempts: "Slice | None" = None
    """What it calls to see whether that raises."""


class Focus(NamedTuple):
    """The part of a block that decides whether some of its statements run."""

    names: frozenset[str]
    """Those that go into the tests on the way."""
    feeding: frozenset[str]
    """Those that go into the statements themselves."""
    last_row: int
    receivers: frozenset[str] = frozenset()
    """Those that go into the objects whose method is called there."""


class Slicer:
    """Of a block that does not parse, every slice is the whole."""

    def __init__(
        self, text: str, code: str, flow: Flow | None, normalised: Callable[[str], str]
    ) -> None:
        self._text, self._code, self._normalised = text, code, normalised
        self._flow = flow
        self._names: dict[Span, dict[str, None]] = {}
        self._foci: dict[str, Focus | None] = {}
        self._slices: dict[tuple[str, bool], Slice] = {}

    def feeding(self, name: str, *, with_tests: bool) -> Slice:
        """`name` is a variable's, or an attribute's without its owner.

        Tests can make a guard out of plain constants, but they bring no other data.
        """
        if (name, with_tests) not in self._slices:
            self._slices[name, with_tests] = self._closure(self._sources(name), with_tests)
        return self._slices[name, with_tests]

    def result(self, *, with_tests: bool) -> Slice:
        """A test that gives `True` or `False` may also answer by raising."""
        if with_tests and self._sources(EXIT) and self.is_written_out(RESULT):
            return self._closure([*self._sources(RESULT), *self._sources(EXIT)], with_tests)
        return self.feeding(RESULT, with_tests=with_tests)

    def around(self, word: str, *, with_tests: bool, as_picks: bool = False) -> Slice:
        """The statements that have the word, and all that feeds them."""
        statements = [
            each._replace(is_pick=each.is_pick or as_picks) for each in self._having(word)
        ]
        return self._closure(statements, with_tests)

    @cached_property
    def exits(self) -> Slice:
        """What decides whether it raises or ends the program."""
        exits = self._sources(EXIT)
        returns = [Source(Span(0, 0), each.tests, True) for each in self._sources(RESULT)]
        return self._closure([*exits, *returns] if exits else [], with_tests=True)

    @cached_property
    def callees(self) -> Slice:
        """What it calls for the effect, or on every path."""
        flow = self._flow
        return self._callees([*flow.calls, *flow.decorators]) if flow else self._whole

    @cached_property
    def first_callees(self) -> Slice:
        """Of those, the few at its start, where a function checks what it needs."""
        if not (flow := self._flow):
            return self._whole
        calls = (e for e in flow.calls if not (e.callee and self._is_everyday(e.callee)))
        return self._callees([*islice(calls, MOST_CALLEES), *flow.decorators])

    @cached_property
    def called_under_tests(self) -> list[str]:
        """The last names of what it calls for the effect, on some paths only."""
        spans = (e.callee for e in (self._flow.calls if self._flow else ()) if e.tests and e.callee)
        return sorted({self._code[slice(*each)].rpartition(".")[2] for each in spans})

    def _is_everyday(self, callee: Span) -> bool:
        return self._is_builtin(callee) or self._code.startswith(_EVERYDAY, callee.start)

    @cached_property
    def spine(self) -> str:
        """The text of what runs on every path, or under one test."""
        statements = self._having("")
        return "\n".join(self._text[slice(*s.span)] for s in statements if len(s.tests) < 2)

    @cached_property
    def outcome_names(self) -> frozenset[str]:
        """All that go into its result, or into whether it has one."""
        if not self._flow:
            return self.deciding_names
        checks = (n for e in self._flow.calls if self._is_check(e) for n in self._names_in(e.span))
        found = set(pending := [RESULT, EXIT, *checks])
        for source in (each for name in pending for each in self._sources(name)):
            for span in (source.span, *(test.span for test in source.tests)):
                pending += (fresh := self._names_in(span).keys() - found)
                found |= fresh
        return frozenset(found)

    @cached_property
    def effect_names(self) -> frozenset[str]:
        """Those that decide whether it makes a call for the effect, such as `die(message)`."""
        calls = self._flow.calls if self._flow else ()
        effects = (e for e in calls if e.callee and not self._is_everyday(e.callee))
        return self.behind(
            n for e in effects for test in e.tests for n in self._names_in(test.span)
        )

    @cached_property
    def deciding_names(self) -> frozenset[str]:
        return self.behind(self.tested())

    def focus(self, callee: str) -> Focus | None:
        """On the calls of a function. None if it may be called by another name, or later on."""
        if callee not in self._foci:
            self._foci[callee] = self._focus(callee)
        return self._foci[callee]

    def _focus(self, callee: str) -> Focus | None:
        codes = {each.span: self._code[slice(*each.span)] for each in self._having(callee)}
        if not self._flow or any(
            code.count(callee) != code.count(f"{callee}(")
            or callee not in code
            or _DEFERS.search(code)
            for code in codes.values()
        ):
            return None
        last = max((span.end for span in codes), default=0)
        feeding = self.behind(name for span in codes for name in self._names_in(span))
        row = LineIndex(self._text).position(last)[0]
        owners = (
            name
            for code in codes.values()
            for before in code.split(f".{callee}(")[:-1]
            for name in _IDENTIFIER.findall(before)[-1:]
        )
        picks = (each for name in feeding for each in self._sources(name) if each.is_pick)
        picking = (n for each in picks for test in each.tests for n in self._names_in(test.span))
        deciding = self.behind([*self.tested(callee), *picking])
        return Focus(deciding, feeding, row, self.behind(owners))

    def tested(self, word: str = "", rows: Collection[int] = ()) -> frozenset[str]:
        """The names in the tests on the way to a statement with the word, or on one of the rows."""
        if not self._flow:
            return frozenset(self._whole.words.names)
        return frozenset(n for span in self.tests_before(word, rows) for n in self._names_in(span))

    def tests_before(self, word: str, rows: Collection[int] = ()) -> list[Span]:
        assert self._flow
        statements = self._on(rows) or self._having(word)
        last = max((each.span.end for each in statements), default=0)
        ends = [*self._sources(EXIT), *self._flow.sources.get(RESULT, ())]
        spans = {test.span for each in (*statements, *ends) for test in each.tests}
        # These may test within an expression, or have a helper do it.
        spans.update(each.span for each in self._sources(EXIT))
        spans.update(each.span for each in statements if _has_test(self._code[slice(*each.span)]))
        spans.update(each.span for each in self._flow.calls if self._is_check(each))
        return sorted(span for span in spans if span.start <= last)

    def text_around(self, word: str) -> str:
        """Of the statements that have the word, without what feeds them."""
        return "\n".join(self._text[slice(*each.span)] for each in self._having(word))

    def making(self, spans: Iterable[Span]) -> Slice:
        """These, and all that feeds them."""
        return self._closure([*map(Source, spans)], with_tests=True)

    def span_of(self, node: ast.AST) -> Span:
        assert self._flow
        return self._flow.span(node)

    def behind(self, names: Iterable[str], *, through_calls: bool = True) -> frozenset[str]:
        """These and all that they are made from."""
        found = set(names)
        pending = list(found)
        while pending:
            for source in self._sources(pending.pop()):
                if source.callee and not (through_calls or self._only_reads(source.callee)):
                    continue
                pending += (fresh := self._names_in(source.span).keys() - found)
                found |= fresh
        return frozenset(found)

    def is_written_out(self, name: str) -> bool:
        sources = self._sources(name)
        return bool(sources) and all(_CONSTANT.fullmatch(self._code, *s.span) for s in sources)

    def _sources(self, name: str) -> list[Source]:
        if not self._flow:
            return [Source(Span(0, len(self._text)))]
        found = self._flow.sources.get(name, [])
        return [*found, *self._flow.decorators] if name == RESULT else found

    def _having(self, word: str) -> list[Source]:
        """All, if the word is only there under another name."""
        statements = self._flow.statements if self._flow else self._sources(word)
        return [each for each in statements if word in self._text[slice(*each.span)]] or statements

    def _on(self, rows: Collection[int]) -> list[Source]:
        lines = LineIndex(self._text)
        wanted = Ranges(range(start - 1, end + 1) for start, end in map(lines.line_span, rows))
        return [s for s in self._having("") if wanted.meet(range(*s.span))] if rows else []

    def _is_builtin(self, callee: Span) -> bool:
        return self._code[slice(*callee)] in _BUILTINS

    def _only_reads(self, callee: Span) -> bool:
        return self._is_builtin(callee) or self._code.endswith(_READERS, *callee)

    def _is_check(self, call: Source) -> bool:
        return _CHECK.fullmatch(self._code, *call.span) is not None

    def _closure(self, sources: list[Source], with_tests: bool) -> Slice:
        spans: dict[Span, None] = {}
        attempts: dict[Test, None] = {}
        seen, pending = {RESULT, EXIT}, list(sources)
        callees = set[str]()
        for source in pending:
            if source.callee and (callee := self._code[slice(*source.callee)]) not in _BUILTINS:
                callees.add(callee)
                if len(callees) > MOST_CALLEES:
                    return self._own(sources, with_tests)
            tests = source.tests if with_tests and source.is_pick else ()
            attempts |= dict.fromkeys(test for test in tests if test.is_attempt)
            for span in (source.span, *(test.span for test in tests)):
                if span not in spans:
                    spans[span] = None
                    for name in self._names_in(span):
                        if name not in seen:
                            seen.add(name)
                            pending += self._sources(name)
        found = self._slice(spans)
        if attempts and self._flow:
            tried = (
                s for s in self._flow.statements if any(t.span.covers(s.span) for t in attempts)
            )
            return found._replace(attempts=self._callees(tried))
        return found

    def _own(self, sources: list[Source], with_tests: bool) -> Slice:
        tests = (t for each in sources if with_tests and each.is_pick for t in each.tests)
        own = (each.callee or each.span for each in sources)
        return self._slice(dict.fromkeys([*own, *(t.span for t in tests if not t.is_attempt)]))

    def _callees(self, calls: Iterable[Source]) -> Slice:
        """A variable that is called, or whose method is, brings what it was made from."""
        spans = {each.callee or each.span: None for each in calls}
        pending = list(spans)
        for span in pending:
            for source in (each for name in self._names_in(span) for each in self._sources(name)):
                if (head := source.callee or source.span) not in spans:
                    spans[head] = None
                    pending.append(head)
        return self._slice(spans)

    def _names_in(self, span: Span) -> dict[str, None]:
        if span not in self._names:
            code = self._code[slice(*span)]
            has_fields = 'f"' in code
            found = _IDENTIFIER.findall(self._text[slice(*span)] if has_fields else code)
            self._names[span] = dict.fromkeys(found)
        return self._names[span]

    @cached_property
    def _whole(self) -> Slice:
        return self._slice([Span(0, len(self._text))])

    def _slice(self, spans: Iterable[Span]) -> Slice:
        text, code = (
            "\n".join(whole[slice(*span)] for span in spans) for whole in (self._text, self._code)
        )
        return Slice(text, code, words_of(text, self._normalised(code)))


_READERS = (".get", ".pop", ".lower", ".upper", ".strip", ".startswith")
_CHECK = regex(r"\w+\(\w+\)")


def _has_test(code: str) -> bool:
    return " if " in code or " and " in code or " or " in code
