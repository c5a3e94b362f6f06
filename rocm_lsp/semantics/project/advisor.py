"""What the evaluator of one definition asks about the rest of the project."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.frames import NO_STORES, Frame
from rocm_lsp.semantics.domain.queries import ANY, DATA, Query
from rocm_lsp.semantics.domain.values import (
    Axes,
    Axis,
    Class,
    Function,
    Instance,
    Unknown,
    Value,
    axes,
)
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project import (
    giving_up,
    loading,
    namesakes,
    registries,
    relevance,
    settled_options,
)
from rocm_lsp.semantics.python import objects
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.words import IMPLICIT

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project


class Advisor:
    def __init__(self, project: Project) -> None:
        self._project = project

    def widened(self, frame: Frame, query: Query) -> Query:
        return relevance.asked_by(frame.module, frame.block, query)

    def is_relevant(self, module: Module, block: Block, query: Query) -> bool:
        return relevance.is_relevant(module, block, query)

    def exposes(self, values: Iterable[Value], attributes: Collection[str], query: Query) -> bool:
        """Whether code that has these values and reads these attributes gets at anything."""
        found = (relevance.exposure(self._project, each, query) for each in values)
        return relevance.meets(self._project, found, attributes, query)

    def data_members(self, of: Class, attributes: Collection[str]) -> list[str]:
        labels = sorted(relevance.member_names(of).intersection(attributes) - IMPLICIT)
        return [label for label in labels if relevance.of_member(of, label, DATA).direct]

    def may_matter(self, frame: Frame, function: Function, query: Query) -> bool:
        """Whether the caller may get something out of the function's result."""
        found = relevance.of_result(function.module, function.block, query)
        if found and frame.is_helper:
            return True
        attributes = frame.block.words.attributes - IMPLICIT
        is_met = relevance.meets(self._project, [found], attributes, query)
        return is_met or _override_carries(function, query)

    def may_stop(self, function: Function, query: Query) -> bool:
        is_own = relevance.may_stop(function.module, function.block, query)
        return is_own or any(_override_carries(function, each) for each in (query, ANY))

    def always_stops(self, function: Function) -> bool:
        return giving_up.always_stops(function)

    def doubt_of_store(self, method: Function, key: str) -> Axes:
        """How what the method assigns to `.attribute` may depend on the machine."""
        module, block = method.module, method.block

        def compute() -> Axes:
            if not relevance.of_store(module, block, key[1:], Query(depth=NO_STORES)).direct:
                return Axis.NONE
            stored = module.evaluate(block, NO_STORES).names.get(key)
            return stored.doubt | axes(stored.guards) if stored else Axis.VENDOR

        return self._project.memo.get((block, "doubt", key), compute, Axis.VENDOR)

    def settled(self, module: Module, label: str) -> Unknown | None:
        return settled_options.settled(module, label)

    def answer_by_name(self, module: Module, label: str) -> bool | None:
        return namesakes.answer(module, label)

    def registry(self, name: str) -> Mapping[str, Function | Class | None]:
        return registries.registry(self._project, name)

    def failures_to_load(
        self, importer: Path, path: Path, names: Iterable[str]
    ) -> Iterator[tuple[str, str, Mask]]:
        """For each module that the import loads: what it fails on, how, and in which worlds."""
        for each in (path, *self._project.submodules(path, names)):
            passing, blocker = loading.load_of(self._project, importer, each)
            if blocker:
                yield blocker.entry.name, blocker.exception, ~passing | blocker.worlds
            else:
                yield path.stem, "ModuleNotFoundError", ~passing


def _override_carries(method: Function, query: Query) -> bool:
    """An inherited method may use what the subclass replaces."""
    if not objects.is_inherited(method) or not method.receiver:
        return False
    of = method.receiver.of if isinstance(method.receiver, Instance) else method.receiver
    method.module.depend_on(method.block)
    labels = of.module.own_members(of.block) & method.block.words.own_attributes
    overrides = sorted(labels - {method.block.name})
    return any(relevance.of_member(of, label, query).direct for label in overrides)
