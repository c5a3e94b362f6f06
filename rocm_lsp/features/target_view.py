"""Shows code as the target sees it: the values that depend on the vendor, and the closed arms."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.features.native_analysis import NativeAnalysis
from rocm_lsp.features.workspace import AnyAnalysis, python_of
from rocm_lsp.knowledge.entries import Gpu
from rocm_lsp.rules.audience import gpu_names
from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.domain.events import Event, Test
from rocm_lsp.semantics.domain.facts import varies_by_gpu
from rocm_lsp.semantics.domain.folding import OPAQUE, ground
from rocm_lsp.semantics.domain.values import Axis, Origins, Value, axes
from rocm_lsp.semantics.domain.worlds import Mask, Worlds, stand_for_all
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.text.edits import Span

_SHOWN_FIRST = "gfx942"
"""Of many targets, the one whose value goes in the label."""


class Hint(NamedTuple):
    offset: int
    label: str
    tooltip: str = ""


def inlay_hints(file: AnyAnalysis, span: Span) -> list[Hint]:
    """At most one for a line, and a condition's outcome before a value."""
    if not (analysis := python_of(file)):
        return []
    by_row: dict[int, Hint] = {}
    for block in analysis.blocks if analysis.settings.inlay_hints else ():
        if span.touches(Span(block.start, block.end)) and block.mended():
            context = Context(analysis.module, block)
            for node, label, tooltip in (*_outcomes(context), *_values(context)):
                hint = _placed(analysis, analysis.module.document.span(block, node), label, tooltip)
                if span.start <= hint.offset <= span.end:
                    by_row.setdefault(analysis.lines.position(hint.offset)[0], hint)
    return sorted(by_row.values())


def _placed(analysis: Analysis, span: Span, label: str, tooltip: str) -> Hint:
    """Before `.split()` or `[0]` a hint would read as code, so it goes to the end of the line."""
    lines = analysis.lines
    if not lines.text.startswith((".", "["), span.end):
        return Hint(span.end, label, tooltip)
    code = lines.text[span.start : span.end]
    subject = f"{code.partition('(')[0].rpartition('.')[2]}()" if "(" in code else code
    end = lines.line_span(lines.position(span.end)[0]).end
    return Hint(end, f"{''.join(subject.split())} is {label}", tooltip)


def closed_branches(file: AnyAnalysis) -> dict[Span, str]:
    """The arms that a vendor test keeps every target out of, each with "ROCm" or the GPUs."""
    if isinstance(file, NativeAnalysis):
        return dict.fromkeys(file.closed_arms() if file.settings.dim_branches else (), "ROCm")
    if not (analysis := python_of(file)):
        return {}
    closed = {}
    for block in analysis.blocks if analysis.settings.dim_branches else ():
        for arm, where in _closed_arms(analysis.module, block):
            closed[_extent(analysis, block, arm)] = where
    return dict(sorted(closed.items()))


def _closed_arms(module: Module, block: Block) -> list[tuple[Sequence[ast.AST], str]]:
    # The memo keeps this function, which therefore must not hold a version of the whole text.
    def compute() -> list[tuple[Sequence[ast.AST], str]]:
        context, arms = Context(module, block), list[tuple[Sequence[ast.AST], str]]()
        for test, true, false in _vendor_tests(context):
            if isinstance(test.owner, ast.If | ast.IfExp) and not (true and false):
                if arm := test.owner.orelse if true else test.owner.body:
                    where = _where(context.worlds, context.worlds.amd, test.origins)
                    arms.append((arm if isinstance(arm, list) else [arm], where))
        return arms

    return module.project.memo.get((block, "closed"), compute, [])


def _extent(analysis: Analysis, block: Block, arm: Sequence[ast.AST]) -> Span:
    """A definition that ends the arm is a block of its own, of which the tree has one row."""
    document = analysis.module.document
    first = [*getattr(arm[0], "decorator_list", ()), arm[0]][0]
    start, end = document.span(block, first).start, document.span(block, arm[-1]).end
    for child in block.children:
        if child.start <= end < child.end:
            end = child.start + len(document.text[child.start : child.end].rstrip())
    return Span(start, end)


def _is_certain(origins: Origins) -> bool:
    return bool(axes(origins) & Axis.VENDOR) and not any(origin.assumed for origin in origins)


def _vendor_tests(context: Context) -> Iterator[tuple[Test, Mask, Mask]]:
    """Whole conditions that the vendor decides, with the targets in each arm."""
    tests = [test for test in context.events(Test) if not isinstance(test.owner, ast.BoolOp)]
    nodes = [test.node for test in tests]
    for test in tests:
        # A test in a loop that was unrolled has several outcomes.
        if (
            _is_certain(test.origins)
            and nodes.count(test.node) == 1
            and (targets := context.targets(test))
        ):
            true, false = test.true & targets, test.false & targets
            if true | false == targets and not true & false:
                yield test, true, false


def _outcomes(context: Context) -> Iterator[tuple[ast.AST, str, str]]:
    worlds = context.worlds
    for test, true, false in _vendor_tests(context):
        if not (true and false):
            where = _where(worlds, true | false, test.origins)
            yield test.node, f"always {'true' if true else 'false'} on {where}", ""
        elif not set(worlds.gpus_in(true)) & set(worlds.gpus_in(false)):
            yield test.node, f"true on {gpu_names(worlds, worlds.gpus_in(true))}", ""


def _where(worlds: Worlds, targets: Mask, origins: Origins) -> str:
    """It is "ROCm" only if other GPUs than the chosen ones would make no difference."""
    gpus = worlds.gpus_in(targets)
    depends = any(origin.on_target and varies_by_gpu(origin.name) for origin in origins)
    is_general = len(gpus) == len(worlds.gpus) and (stand_for_all(gpus) or not depends)
    return "ROCm" if is_general else gpu_names(worlds, gpus)


def _values(context: Context) -> Iterator[tuple[ast.AST, str, str]]:
    worlds = context.worlds
    for node, (reach, value) in context.evaluation.values.items():
        is_read_here = any(origin.site.node is node for origin in value.origins)
        is_flag = isinstance(context.parent(node), ast.Assign | ast.AnnAssign | ast.Return)
        if not (is_read_here or is_flag) or not _is_certain(value.origins | value.guards):
            continue
        targets = context.targets(Event(node, reach=reach))
        if not (shown := _by_gpu(worlds, value, targets)):
            continue
        groups: dict[str, list[Gpu]] = {}
        for gpu, text in shown.items():
            groups.setdefault(text, []).append(gpu)
        if len(groups) == 1:
            where = _where(worlds, targets, value.origins | value.guards)
            yield node, f"{next(iter(groups))} on {where}", ""
            continue
        first = next((gpu for gpu in shown if gpu.name == _SHOWN_FIRST), next(iter(shown)))
        lines = [f"{text} on {gpu_names(worlds, gpus)}" for text, gpus in groups.items()]
        yield node, f"{shown[first]} on {first.products[0]}", "\n".join(lines)


def _by_gpu(worlds: Worlds, value: Value, targets: Mask) -> dict[Gpu, str]:
    """The value on each target GPU, if it is one known and short thing on each."""
    options = ground([value], targets) if targets else []
    shown = {}
    for gpu in worlds.gpus_in(targets):
        here = [(item, sample) for mask, (item,), sample in options if mask & worlds.by_gpu[gpu]]
        if (
            len(here) != 1
            or here[0][1]
            or here[0][0] is OPAQUE
            or len(text := repr(here[0][0])) > 30
        ):
            return {}
        shown[gpu] = text
    return shown
