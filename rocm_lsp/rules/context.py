"""What a rule may ask about the block in which an event happened."""

import ast
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import TypeVar

from rocm_lsp.semantics.domain.events import Binding, Call, Event, Exit, Failure, Test
from rocm_lsp.semantics.domain.frames import catches
from rocm_lsp.semantics.domain.values import Const, Origin, Site, Value
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask
from rocm_lsp.semantics.project.gates import past_marks
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.parameters import as_called
from rocm_lsp.semantics.project.reach import reaching
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.masking import without_comments
from rocm_lsp.syntax.nodes import text_in

E = TypeVar("E", bound=Event)
_READ_HERE = "The value is read here."
WRITTEN_HERE = "The string is written here."
NAMED_HERE = "The function gets that name here."

N = TypeVar("N", bound=ast.AST)
T = TypeVar("T")


class Context:
    def __init__(
        self, module: Module, block: Block, *, from_roots: bool = False, rows: Collection[int] = ()
    ) -> None:
        """Without `from_roots` the block is judged alone, which is quick and errs towards reach.

        `rows` are those of the block that are asked about, if not all.
        """
        self.module, self.block, self._from_roots = module, block, from_roots
        self.evaluation = (
            as_called(module, block, rows=rows) if from_roots else module.evaluate(block)
        )
        self.worlds = module.project.worlds
        self.stopped: Mask = 0
        """Worlds that are taken to have failed before."""
        self._entries: dict[tuple[bool, str], Mask] = {}

    def reach(self, event: Event, exception: str = "") -> Mask:
        """The worlds that get to the event."""
        if not event.reach & self.worlds.real:
            return 0
        in_function = event.function is not None
        key = (in_function, exception if self._from_roots else "")
        if key not in self._entries:
            if self._from_roots:
                self._entries[key] = reaching(self.module, self.block, *key)
            else:
                is_body = in_function and self.block.kind is BlockKind.FUNCTION
                gate = past_marks(self.module, self.block) if is_body else EVERYWHERE
                self._entries[key] = self.module.entry(self.block) & gate
        return event.reach & self._entries[key] & self.worlds.real & ~self.stopped

    def targets(self, event: Event, exception: str = "") -> Mask:
        amd = self.worlds.amd & self.worlds.admitted
        return self.reach(event, exception) & amd if event.reach & amd else 0

    def is_amd_arm(self, event: Event) -> bool:
        """Whether the code is written for ROCm, in that NVIDIA never gets there."""
        if isinstance(event, Failure):
            event = Event(event.node, reach=event.attempted, function=event.function)
        return not self.reach(event) & self.worlds.nvidia

    def fatal(self, failure: Failure) -> Mask:
        """The target worlds in which nothing handles the failure."""
        return 0 if failure.handler else self.targets(failure, failure.exception)

    def unprotected(self, call: Call, exception: str) -> Mask:
        """The target worlds that make the call with no handler around for the exception."""
        return 0 if catches(call.caught, exception) else self.targets(call, exception)

    def events(self, kind: type[E]) -> Iterator[E]:
        return (event for event in self.happenings if isinstance(event, kind))

    @cached_property
    def happenings(self) -> list[Event]:
        """The block's events, with those of the thin helpers that it calls, told at their calls.

        A helper answers for its own faults, but to name an expression takes no evidence away.
        """
        told = (_with_thin_helper(each, {self.block}) for each in self.evaluation.events)
        return [event for events in told for event in events]

    def events_at(self, node: ast.AST | None, kind: type[E]) -> list[E]:
        return [event for event in self._by_node.get(node, ()) if isinstance(event, kind)]

    @cached_property
    def _by_node(self) -> dict[ast.AST | None, list[Event]]:
        by_node: dict[ast.AST | None, list[Event]] = {}
        for event in self.happenings:
            by_node.setdefault(event.node, []).append(event)
        return by_node

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that is done once for all the fixes of a file. Findings must not rest on it."""
        plans, key = self.module.project.plans, (self.module, key)
        if key not in plans:
            plans[key] = compute()
        result: T = plans[key]
        return result

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self.block.tree.parent(node)

    def enclosing(self, node: ast.AST, *kinds: type[N]) -> N | None:
        return next((up for up in self.block.tree.ancestors(node) if isinstance(up, kinds)), None)

    def field(self, node: ast.AST) -> str:
        return self.block.tree.field(node)

    def call_taking(self, node: ast.AST) -> ast.Call | None:
        """The call that the expression is an argument of."""
        if isinstance(up := self.parent(node), ast.keyword | ast.Starred):
            node = up
        call = self.parent(node)
        return call if isinstance(call, ast.Call) and call.func is not node else None

    def keyword_of(self, argument: ast.AST) -> str:
        return (up.arg or "") if isinstance(up := self.parent(argument), ast.keyword) else ""

    def key_of(self, value: ast.AST) -> str:
        """Its keyword, or its key in a dictionary. A call that it goes into counts as itself."""
        value = value if self.keyword_of(value) else self.call_taking(value) or value
        if isinstance(up := self.parent(value), ast.Dict) and self.field(value) == "values":
            return next(text_in(k) for k, v in zip(up.keys, up.values, strict=True) if v is value)
        return self.keyword_of(value)

    def code(self, node: ast.AST) -> str:
        return self.block.tree.code(node)

    def uncommented(self, node: ast.AST) -> str:
        """Its code, for searching: a comment must never change a finding."""
        return without_comments(self.code(node))

    def is_here(self, site: Site | None) -> bool:
        return site is not None and site.block is self.block

    def literal_or(self, atom: Const, fallback: ast.AST) -> ast.AST | Site:
        """What to mark for a string: its own literal, if this file has it."""
        if atom.site is None or atom.site.module is not self.module:
            return fallback
        return atom.site.node if self.is_here(atom.site) else atom.site


def _with_thin_helper(event: Event, seen: set[Block]) -> Iterator[Event]:
    helper = event.target if isinstance(event, Call) and not event.in_helper else None
    if isinstance(event, Call) and helper and helper.block not in seen and is_spelled_out(event):
        for own in helper.module.evaluate(helper.block).events:
            if own.function and not isinstance(own, Binding | Test | Exit):
                for each in map(copy, _with_thin_helper(own, {*seen, helper.block})):
                    each.inner = each.inner or Site.of(helper.module, helper.block, each.node)
                    each.node, each.function = event.node, event.function
                    each.reach &= event.reach
                    if isinstance(each, Call):
                        each.caught |= event.caught
                    yield each
    yield event


def came_from(value: Value, *names: str) -> list[tuple[Site, str]]:
    """Where the value read one of these facts, for `Report.causes`."""
    if not (known := value.all_origins()):
        return []
    origins = [each for each in known if each.name in names and each.on_target]
    origins.sort(key=lambda o: (o.site.module.path, o.site.block.start, o.site.place[1:]))
    return [(origin.site, _READ_HERE) for origin in origins]


def written_at(atom: Const) -> list[tuple[Site, str]]:
    return [(atom.site, WRITTEN_HERE)] if atom.site else []


def is_helpers_own(event: Event, causes: Iterable[tuple[Site, str]]) -> bool:
    """The string at fault is in a helper, so the caller only passed some other argument."""
    if not event.in_helper:
        return False
    strings = {atom.site for value in event.operands() for _, _, atom in value.all_strings()}
    is_data = all(isinstance(each, Site | Origin) for each in event.passed)
    return is_data and any(site in strings and site not in event.passed for site, _ in causes)


def is_spelled_out(call: Call) -> bool:
    """Whether it is of a thin helper, whose own events stand beside it."""
    return call.target is not None and call.target.module.is_thin(call.target.block)
