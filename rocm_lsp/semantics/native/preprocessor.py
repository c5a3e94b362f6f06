"""Follows the directives of a source and of the project's own headers, for one target."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field

from rocm_lsp.knowledge.entries import Gpu
from rocm_lsp.knowledge.hip_names import hip_names
from rocm_lsp.semantics.domain.builds import Options, Place, Recipe, Route, Source
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.native.macros import (
    MOST_TOKENS,
    Expander,
    Expansion,
    Macro,
    Overgrown,
    read_macro,
)
from rocm_lsp.semantics.native.predefined import (
    OF_ONE_GPU,
    ONLY_NVIDIA_DEFINES,
    RETIRED,
    on_gpu,
    starting_macros,
)
from rocm_lsp.semantics.native.streams import Include, Stream, Visit
from rocm_lsp.syntax.formats import HOST_SOURCES
from rocm_lsp.syntax.native.arithmetic import calculated
from rocm_lsp.syntax.native.scanning import WORD, Directive, closing, revealed, scan, words_in
from rocm_lsp.syntax.readers.faults import MOST_CHARACTERS
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

MOST_INCLUDES = 2_000
DEEPEST_INCLUDE = 64
HEADER = regex(r'"([^"\n]+)"|<([^>\n]+)>')
_DEFINED = regex(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_HAS_INCLUDE = regex(r"\b__has_include\s*\(([^)]*)\)")
_OPENING = regex(r"\s*\(")
_READ_BY_HIPIFY = (".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".in", ".hpp")
_A_SWITCH = regex(r"[A-Z\d_]*(?:USE|WITH|ENABLE|BUILD|HAS|HAVE)[A-Z\d_]*|[A-Z]+_(?:ROCM|HIP)")


class Headers(Protocol):
    def find(self, name: str, beside: Path | None, options: Options) -> Source | None:
        """The project's own file. `beside` is the includer, if the name is in quotes."""


class Conditional(Struct, eq=False):
    visit: Visit
    directives: list[Directive]
    """The last is its `#endif`, once that has been seen."""
    stream: Stream
    extent: Span
    """Of the code that it lets through, in the stream."""
    reads: set[str] = field(default_factory=set)
    taken: int | None = None

    @property
    def place(self) -> Place:
        return self.visit.place(self.directives[0].span)

    def arm(self, index: int | None) -> Span:
        """Within the source's own text. It is empty for none."""
        if index is None or index + 1 >= len(self.directives):
            return Span(self.directives[0].span.end, self.directives[0].span.end)
        return Span(self.directives[index].span.end, self.directives[index + 1].span.start)

    def written(self, index: int | None) -> Place:
        """An arm, less the blank space and the comments around its code."""
        (start, end), code = self.arm(index), self.code(index)
        start += len(code) - len(code.lstrip())
        return self.visit.place(Span(start, min(start + len(code.strip()), end)))

    def code(self, index: int | None) -> str:
        return self.visit.code[slice(*self.arm(index))]


class Preprocessor:
    """With no GPU it stands for NVIDIA, of which only the directives are of interest."""

    def __init__(
        self, sources: Sequence[Source], recipe: Recipe, gpu: Gpu | None, headers: Headers
    ) -> None:
        self.recipe, self.gpu, self._headers = recipe, gpu, headers
        self.is_kernel_source = sources[0].path.suffix not in HOST_SOURCES
        self.macros = dict(starting_macros(recipe, bool(gpu), self.is_kernel_source))
        self.streams: list[Stream] = []
        self.visits: list[Visit] = []
        self.includes: list[Include] = []
        self.conditionals: dict[Place, Conditional] = {}
        self.errors: dict[Place, list[Conditional]] = {}
        """Each `#error`, with the conditionals around it."""
        self.removed: dict[str, Place] = {}
        """By `#undef`."""
        self.limits: dict[Place, str] = {}
        self.of_gpu: dict[str, int | None] = {}
        """What it asked about the GPU. Another with the same answers gets the same code."""
        self._options = recipe.amd if gpu else recipe.nvidia
        self._expander = Expander(self.macros)
        self._once: set[Path] = set()
        self._is_overgrown = False
        stream = Stream()
        forced = (headers.find(path.name, path, self._options) for path in self._options.forced)
        for source in (*filter(None, forced), *sources):
            self._read(Visit(source, bool(gpu) and recipe.route is not Route.RAW), stream, 0)
        self.streams.append(stream)

    def _read(self, visit: Visit, stream: Stream, depth: int) -> None:
        if len(visit.source.text) > MOST_CHARACTERS:
            reason = f"it is longer than {MOST_CHARACTERS:,} characters"
            self.limits[visit.place(Span(0, 1))] = f"This file was not checked, because {reason}."
            return
        self.visits.append(visit)
        code, directives = scan(visit.source.text)
        around: list[Conditional] = []
        position = skipped = 0
        is_active = True
        for directive in directives:
            if is_active:
                self._code(visit, stream, code, Span(position, directive.span.start))
            position, name = directive.span.end, directive.name
            if name.startswith("if") and not is_active:
                skipped += 1
            elif skipped:
                skipped -= name == "endif"
            elif name.startswith("if") or (around and name.startswith(("el", "endif"))):
                around += [
                    Conditional(visit, [], stream, Span(stream.length, 0))
                ] * name.startswith("if")
                is_active = self._next_arm(around[-1], directive)
                if name == "endif":
                    done = around.pop()
                    done.extent = Span(done.extent.start, stream.length)
                    self.conditionals.setdefault(done.place, done)
            elif is_active:
                self._obey(visit, directive, around, depth)
        if is_active:
            self._code(visit, stream, code, Span(position, len(code)))

    def _next_arm(self, conditional: Conditional, directive: Directive) -> bool:
        conditional.directives.append(directive)
        if directive.name == "endif":
            return True
        if conditional.taken is not None:
            conditional.reads |= words_in(directive.body)
            return False
        if directive.name == "else" or self._holds(conditional, directive):
            conditional.taken = len(conditional.directives) - 1
        return conditional.taken is not None

    def _holds(self, conditional: Conditional, directive: Directive) -> bool:
        visit, test = conditional.visit, directive.body
        if directive.name.endswith("def"):
            test = f"{'!' * directive.name.endswith('ndef')}defined {test.partition(' ')[0]}"
        test = _HAS_INCLUDE.sub(lambda found: str(int(self._has(visit, found[1]))), test)
        test = self._renamed(visit, test)
        conditional.reads |= words_in(test)

        def definedness(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            return str(int(name in self.macros or self._assumed(name) is not None))

        if expansion := self._expanded(visit, directive.span, _DEFINED.sub(definedness, test)):
            conditional.reads.update(expansion.asked)
        test = _DEFINED.sub(definedness, expansion.text) if expansion else "0"
        return bool(
            calculated(re.sub(r"\b(?!(?:true|and|or|not)\b)[A-Za-z_]\w*", self._as_number, test))
        )

    def _as_number(self, name: re.Match[str]) -> str:
        return str(self._assumed(name[0]) or 0)

    def _assumed(self, name: str) -> int | None:
        """Where the flags are out of sight, a switch that names AMD is taken to be on."""
        if self.gpu and OF_ONE_GPU.fullmatch(name):
            return self.of_gpu.setdefault(name, on_gpu(name, self.gpu))
        if self._options.are_macros_known or name in RETIRED | ONLY_NVIDIA_DEFINES:
            return None
        is_on = self.gpu and _A_SWITCH.fullmatch(name) and vendor_of(name) is Vendor.AMD
        return 1 if is_on and name not in self.removed else None

    def _has(self, visit: Visit, header: str) -> bool:
        name = revealed(header).strip(' "<>')
        is_foreign = vendor_of(name) is (Vendor.NVIDIA if self.gpu else Vendor.AMD)
        return not is_foreign or (visit.is_converted and hip_names().converts(f" {name}"))

    def _renamed(self, visit: Visit, code: str) -> str:
        renames = hip_names().renames
        return WORD.sub(lambda w: renames.get(w[0], w[0]), code) if visit.is_converted else code

    def _obey(
        self, visit: Visit, directive: Directive, around: list[Conditional], depth: int
    ) -> None:
        source, body, place = visit.source, directive.body, visit.place(directive.span)
        if directive.name == "define":
            if macro := read_macro(body, source.path, source.start + directive.body_start):
                self.macros[macro.name] = self.macros[self._renamed(visit, macro.name)] = macro
        elif directive.name == "undef":
            for name in (body, self._renamed(visit, body)):
                self.macros.pop(name, None)
                self.removed.setdefault(name, place)
        elif directive.name == "pragma" and body == "once":
            self._once.add(source.path)
        elif directive.name == "error":
            self.errors.setdefault(place, list(around))
        elif directive.name == "include":
            self._include(visit, directive, depth)

    def _include(self, visit: Visit, directive: Directive, depth: int) -> None:
        body = directive.body
        if body[:1] not in '"<':
            expansion = self._expanded(visit, directive.span, body)
            body = expansion.text.replace(" ", "") if expansion else ""
        if not (named := HEADER.match(revealed(body))):
            return
        name, beside = named[1] or named[2], visit.source.path if named[1] else None
        source = self._headers.find(name, beside, self._options)
        include = Include(visit, directive, name, source is not None)
        self.includes.append(include)
        if source is None or source.path in self._once:
            return
        if depth >= DEEPEST_INCLUDE or len(self.visits) >= MOST_INCLUDES:
            reason = f"includes go on past {DEEPEST_INCLUDE} levels or {MOST_INCLUDES:,} files"
            self.limits[include.place] = f"This header was not followed, because {reason}."
            self._once.add(source.path)
            return
        stream = Stream()
        self._read(Visit(source, self._converts(include, source.path), include), stream, depth + 1)
        self.streams.append(stream)

    def _converts(self, include: Include, header: Path) -> bool:
        if not (include.visit.is_converted and include.is_spaced):
            return False
        options = self._options
        if self.recipe.route is Route.EXTENSION or not options.are_folders_known:
            return header.suffix in _READ_BY_HIPIFY
        return header.suffix in _READ_BY_HIPIFY and any(map(header.is_relative_to, options.folders))

    def _code(self, visit: Visit, stream: Stream, code: str, span: Span) -> None:
        text = code[span.start : span.end]
        if not self.gpu or text.isspace():
            return
        done = 0
        names = frozenset() if self._is_overgrown else words_in(text).intersection(self.macros)
        for found in _search_for(names).finditer(text) if names else ():
            start, end = found.span()
            if start < done or (start and (text[start - 1].isalnum() or text[start - 1] == "_")):
                continue
            if _takes_arguments(self.macros, self.macros[found[0]]):
                opening = _OPENING.match(text, end)
                end = (opening and closing(text, opening.end() - 1)) or end
            use = Span(span.start + start, span.start + end)
            if (expansion := self._expanded(visit, use, text[start:end])) is None:
                break
            stream.copy(visit, text[done:start], span.start + done)
            stream.expansion(visit, use, expansion)
            done = end
        stream.copy(visit, f"{text[done:]}\n", span.start + done)

    def _expanded(self, visit: Visit, use: Span, code: str) -> Expansion | None:
        try:
            return self._expander.expansion(code)
        except Overgrown:
            if not self._is_overgrown:
                self.limits[visit.place(use)] = (
                    "Macros were not expanded from here on, because they nest too deeply or "
                    f"produce more than {MOST_TOKENS:,} tokens."
                )
            self._is_overgrown = True
            return None


def _takes_arguments(macros: dict[str, Macro], macro: Macro) -> bool:
    return macro.parameters is not None or bool(macro.body and macro.body[-1].text in macros)


@lru_cache(512)
def _search_for(names: frozenset[str]) -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(sorted(names))})\b")
