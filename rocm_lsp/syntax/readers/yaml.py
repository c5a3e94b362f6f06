"""Reads YAML from the parser's events. An alias shares its anchor's data, and tags do nothing."""

from collections.abc import Iterator
from contextlib import suppress

import yaml

from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault, check_depth
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

MOST_REPEATED = 250_000
"""Characters that aliases may stand for, in all."""


def read_yaml(text: str) -> Data:
    """The documents are the items of the result."""
    try:
        return _Reader(text).stream()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        lines = LineIndex(text.rstrip())
        row = lines.position(mark.index if mark else 0)[0]
        raise Fault(f"it is not valid YAML ({problem})", lines.line_span(row)) from None


def scalars(text: str) -> Iterator[Span]:
    """Where they are written, as far as the text is valid."""
    with suppress(yaml.YAMLError):
        for event in _events(text):
            if isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
                start = event.start_mark.index
                yield Span(start, start + len(text[start : event.end_mark.index].rstrip()))


def _events(text: str) -> Iterator[yaml.Event]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    # A byte that was no UTF-8 becomes one `?`, which keeps the offsets.
    events: Iterator[yaml.Event] = yaml.parse(text.encode(errors="replace"), loader)
    return events


class _Reader:
    def __init__(self, text: str) -> None:
        self.file = Excerpt.at(text)
        self.events = _events(text)
        self.anchors: dict[str, tuple[Data, int]] = {}
        self.repeated = self.position = 0

    def stream(self) -> Data:
        starts = (event for event in self.events if isinstance(event, yaml.NodeEvent))
        return Data(items=[self.node(event, 0) for event in starts])

    def node(self, event: yaml.NodeEvent, depth: int) -> Data:
        assert event.start_mark and event.end_mark
        span = Span(event.start_mark.index, event.end_mark.index)
        check_depth(depth, span)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Fault("it is not valid YAML (an alias has no anchor before it)", span)
            data, size = self.anchors[event.anchor]
            self.repeated += size
            if self.repeated > MOST_REPEATED:
                reason = f"its aliases stand for more than {MOST_REPEATED:,} characters"
                raise Fault(reason, span, past_limit=True)
            return data
        repeated_before, self.position = self.repeated, span.end
        if isinstance(event, yaml.ScalarEvent):
            data = Data(Excerpt.decoded(event.value, self.file[span.start : span.end]))
        elif isinstance(event, yaml.SequenceStartEvent):
            data = Data(items=self.members(depth))
        else:
            data = self.mapping(self.members(depth))
        if event.anchor:
            written = self.position - span.start
            self.anchors[event.anchor] = data, written + self.repeated - repeated_before
        return data

    def members(self, depth: int) -> list[Data]:
        found = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            found.append(self.node(event, depth + 1))
        return found

    def mapping(self, members: list[Data]) -> Data:
        data = Data()
        for key, value in zip(members[::2], members[1::2], strict=True):
            if key.text != "<<":
                data.put(key.scalar, value)
                continue
            for base in value.each():
                for name, inherited in base.table.items():
                    if name not in data:
                        data.put(base.keys[name], inherited)
        return data
