"""One source with its headers, for the GPUs that get the same code. Rules ask it and no text."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import attrgetter

from rocm_lsp.knowledge.entries import Gpu
from rocm_lsp.semantics.domain.builds import Place, Recipe, Route, Source
from rocm_lsp.semantics.native.bodies import Assembly, Body, Call, Use
from rocm_lsp.semantics.native.expressions import Expression, Variable
from rocm_lsp.semantics.native.predefined import RETIRED, on_gpu
from rocm_lsp.semantics.native.preprocessor import Conditional, Headers, Preprocessor
from rocm_lsp.semantics.native.streams import Stream, Visit
from rocm_lsp.syntax.native.declarations import declarations
from rocm_lsp.syntax.native.definitions import split
from rocm_lsp.syntax.native.scanning import closing, revealed
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

MOST_STEPS = 500_000
"""Of working out types and values. Past them, the rest are unknown."""
_START = attrgetter("start")
_STRING = regex(r'"([^"]*)"')


class Unit:
    def __init__(
        self, sources: Sequence[Source], recipe: Recipe, gpu: Gpu, headers: Headers
    ) -> None:
        self.sources, self.recipe, self.gpus, self._headers = sources, recipe, [gpu], headers
        self.read = Preprocessor(sources, recipe, gpu, headers)
        self.steps = MOST_STEPS
        self.unparsed: dict[Place, str] = {}
        self.bodies: list[Body] = []
        self._by_stream: dict[Stream, list[Body]] = {}
        for stream in self.read.streams:
            parts, unclosed = split(stream.code)
            self._by_stream[stream] = [Body(self, stream, *part) for part in parts]
            self.bodies += self._by_stream[stream]
            if unclosed is not None:
                self.unparsed[stream.spot(unclosed, unclosed + 1).place] = (
                    "The definitions after this brace were not told apart, because it never closes."
                )
        self._variables: dict[str, list[Variable]] = {}

    def serves(self, gpu: Gpu) -> bool:
        return all(on_gpu(name, gpu) == value for name, value in self.read.of_gpu.items())

    @cached_property
    def on_nvidia(self) -> Preprocessor:
        return Preprocessor(self.sources, self.recipe, None, self._headers)

    def nvidias_arm(self, conditional: Conditional) -> int | None:
        """The target's own, if NVIDIA does not get there."""
        return self.on_nvidia.conditionals.get(conditional.place, conditional).taken

    def arguments_for(self, template: Body, name: str) -> Iterator[Expression]:
        """The types that a template's parameter is given, or values to deduce them from."""
        own = [each.name for each in template.parameters if each.is_of_template]
        kinds = [e.declaration.type for e in template.parameters if not e.is_of_template]
        deducing = [i for i, kind in enumerate(kinds) if kind and kind.text == name.encode()][:1]
        for use in self.uses([template.definition.name]) if name in own else ():
            if use.body is template or not use.body.is_instantiated:
                continue
            outer = [*islice(use.expression.ancestors(), 3)]
            lists = (each.field("arguments") for each in outer)
            for listed in islice(filter(None, lists), 1):
                is_written = listed.kind == "template_argument_list"
                for index in [own.index(name)] if is_written else deducing:
                    yield from listed.parts[index : index + 1]

    def holding(self, names: Collection[str]) -> list[Body]:
        numbers = {number for name in names for number in self._by_word.get(name, ())}
        return [self.bodies[number] for number in sorted(numbers)]

    def uses(self, names: Collection[str]) -> Iterator[Use]:
        sought = frozenset(names)
        return (use for body in self.holding(sought) for use in body.uses(sought))

    def calls(
        self, names: Collection[str], within: Body | None = None, qualifier: str = ""
    ) -> Iterator[Call]:
        """Of functions that are no members, in code that the compiler checks."""
        for use in within.uses(names) if within else self.uses(names):
            is_own_head = use.start < len(use.body.definition.head)
            if use.qualifier == qualifier and use.is_called and not is_own_head:
                if use.body.is_instantiated and (call := self._call(use)):
                    yield call

    def functions(self, name: str) -> list[Body]:
        """Its definitions and declarations."""
        return self._by_name.get(name, [])

    def variables(self, name: str) -> list[Variable]:
        """Those outside functions."""
        if name not in self._variables:
            self._variables[name] = [
                Variable(body, each)
                for body in self.holding([name])
                if not body.definition.head
                for each in declarations(body.definition).get(name, ())
                if "parameter" not in each.whole.type
            ]
        return self._variables[name]

    def declares(self, name: str) -> bool:
        """Whether the project has a thing of its own by that name, in any scope."""
        return name in self._by_name or any(
            name in declarations(body.definition) for body in self.holding([name])
        )

    def aliases(self, namespace: str) -> set[str]:
        texts = (body.definition.text for body in self.holding([namespace]))
        alias = re.compile(rf"\bnamespace\s+(\w+)\s*=\s*(?:::)?{namespace}\s*;")
        return {name for text in texts for name in alias.findall(text)}

    def extends(self, namespace: str) -> bool:
        """Whether the project puts names of its own in it."""
        opening = re.compile(rf"\bnamespace\s+{namespace}\s*\{{")
        return any(opening.search(stream.code) for stream in self.read.streams)

    def assembly(self) -> Iterator[Assembly]:
        for use in self.uses(["asm", "__asm", "__asm__"]):
            text = use.body.definition.text
            opening = text.find("(", use.start)
            parts = text[opening : closing(text, opening)].partition(":")[::2]
            strings = map(_STRING.findall, parts)
            template, constraints = ([*map(revealed, each)] for each in strings)
            yield Assembly(use, "".join(template), constraints)

    def body_at(self, stream: Stream, offset: int) -> Body | None:
        """The function whose braces are around it."""
        bodies = self._by_stream[stream]
        after = bisect_left(bodies, offset, key=_START)
        for body in bodies[max(after - 1, 0) : after]:
            own = body.definition
            if own.head and len(own.head) < offset - body.start < len(own.text):
                return body
        return None

    def bodies_in(self, stream: Stream, span: Span) -> list[Body]:
        bodies = self._by_stream[stream]
        return bodies[slice(*(bisect_left(bodies, offset, key=_START) for offset in span))]

    @cached_property
    def retired_guards(self) -> list[Conditional]:
        found = (each for each in self.read.conditionals.values() if each.reads & RETIRED)
        return [each for each in found if each.reads.isdisjoint(self.read.macros)]

    def is_compiled(self, place: Place) -> bool:
        for each in self.read.conditionals.values():
            whole = each.visit.place(
                Span(each.directives[0].span.start, each.directives[-1].span.end)
            )
            if whole.path == place.path and whole.span.covers(place.span):
                if not each.written(each.taken).span.covers(place.span):
                    return False
        return True

    def visit_at(self, place: Place) -> Visit:
        own = [each for each in self.read.visits if each.source.path == place.path]
        around = (e for e in own if 0 <= place.span.start - e.source.start <= len(e.source.text))
        return next(around, Visit(Source(place.path, "", has_lines=False), False))

    def source_at(self, place: Place) -> Source:
        return self.visit_at(place).source

    def code_at(self, place: Place) -> str:
        """As it is written, less its comments."""
        visit = self.visit_at(place)
        start, end = (offset - visit.source.start for offset in place.span)
        return visit.code[start:end]

    def between(self, before: Place, after: Place) -> Place | None:
        """One whole argument, without the space around it."""
        start, end = before.span.end, after.span.start
        if before.path != after.path or not 0 < end - start < 500:
            return None
        code = self.code_at(before._replace(span=before.span._replace(start=start, end=end)))
        if "#" in code or ";" in code or code.count("(") != code.count(")") or not code.strip():
            return None
        start += len(code) - len(code.lstrip())
        return before._replace(
            span=before.span._replace(start=start, end=start + len(code.strip()))
        )

    @cached_property
    def instantiated(self) -> set[Body]:
        # Kernels that are compiled at run time are instantiated by name, from Python.
        is_open = self.recipe.route is Route.RAW or self.sources[0].path.suffix == ".cuh"
        return self._reached(lambda b: not b.is_template or (is_open and b.definition.is_kernel))

    @cached_property
    def emitted(self) -> set[Body]:
        return self._reached(lambda body: body.definition.is_kernel and body.is_instantiated)

    def _reached(self, is_root: Callable[[Body], bool]) -> set[Body]:
        """By names alone. A member needs its class too, and an operator only that."""
        reached, names = set[Body](), {""}
        pending = [*filter(is_root, self.bodies)]
        waiting: list[Body] = []
        while pending:
            reached.update(pending)
            new = set[str]().union(*(body.definition.words for body in pending)) - names
            names |= new
            waiting += (body for name in new for body in self._needing.get(name, ()))
            pending = [b for b in waiting if not b.owners or b.owners[-1].name in names]
            waiting = [*set(waiting).difference(pending)]
            pending = [*set(pending) - reached]
        return reached

    @cached_property
    def _needing(self) -> dict[str, list[Body]]:
        found: dict[str, list[Body]] = {}
        for body in self.bodies:
            name = body.definition.name
            is_implicit = not (body.definition.head and name.isidentifier())
            found.setdefault(
                body.owners[-1].name if body.owners and is_implicit else name, []
            ).append(body)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Body]]:
        found: dict[str, list[Body]] = {}
        for body in self.bodies:
            if body.definition.head or "=" not in body.definition.text.partition("(")[0]:
                found.setdefault(body.definition.name, []).append(body)
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        found = defaultdict[str, list[int]](list)
        for number, body in enumerate(self.bodies):
            for word in body.definition.words:
                found[word].append(number)
        return found

    def _call(self, use: Use) -> Call | None:
        for outer in use.expression.ancestors():
            given = outer.field("arguments") if outer.kind == "call_expression" else None
            if given:
                return Call(use, outer, given.parts)
            if outer.kind not in ("qualified_identifier", "template_function"):
                if outer.node.has_error and use.body.definition.head:
                    message = (
                        "This call was not checked, because the code around it does not parse."
                    )
                    self.unparsed[use.spot.place] = message
                break
        return None


def units_of(
    sources: Sequence[Source], recipe: Recipe, gpus: Iterable[Gpu], headers: Headers
) -> list[Unit]:
    units: list[Unit] = []
    for gpu in gpus:
        if same := next((unit for unit in units if unit.serves(gpu)), None):
            same.gpus.append(gpu)
        else:
            units.append(Unit(sources, recipe, gpu, headers))
    return units
