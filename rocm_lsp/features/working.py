"""Finds the uses of CUDA in a file that need no change on ROCm."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from rocm_lsp.features.workspace import AnyAnalysis, python_of
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.domain.events import Call, Event, Use, Variable
from rocm_lsp.text.patterns import regex
from rocm_lsp.text.ranges import Ranges

_SOUNDS_LIKE_NVIDIA = regex(r"cuda|cudnn|cublas|nccl|nvtx", re.IGNORECASE)


def working_uses(analysis: AnyAnalysis) -> Counter[Entry]:
    """Those that the target reaches, that a porter might doubt, and that no finding marks."""
    uses: Counter[Entry] = Counter()
    python = python_of(analysis)
    if python is None or not _SOUNDS_LIKE_NVIDIA.search(python.text):
        return uses
    module, checked = python.module, set(python.blocks)
    marked = Ranges(range(each.span.start, each.span.end + 1) for each in analysis.findings)
    # Not only the checked blocks: those with nothing but everyday uses hold most of these.
    for block in module.document.walk():
        is_wanted = block in checked or _SOUNDS_LIKE_NVIDIA.search(block.uncommented)
        if not is_wanted or not block.mended():
            continue
        context = Context(module, block)
        used = [
            (module.document.span(block, node), entry)
            for event in context.evaluation.events
            if not event.in_helper
            for node, entry in _entries(event)
            if context.targets(event)
        ]
        # `torch.cuda.synchronize` is one use, and not also one of `torch.cuda`.
        longest = {span.start: (span, entry) for span, entry in sorted(used, key=itemgetter(0))}
        uses.update(
            entry
            for span, entry in longest.values()
            if _is_reassuring(entry) and not marked.meet(range(span.start, span.end + 1))
        )
    return uses


def _entries(event: Event) -> Iterator[tuple[ast.AST, Entry]]:
    known = catalogue()
    if isinstance(event, Use) and not event.through_variable:
        yield event.node, event.entry
    elif isinstance(event, Variable) and (entry := known.get(Kind.VARIABLE, event.name)):
        yield event.node, entry
    elif isinstance(event, Call) and (event.callee.startswith("torch.") or event.callee == ".to"):
        for argument in event.arguments:
            for _, text, _ in argument.value.strings():
                device = known.get(Kind.DEVICE, text.partition(":")[0])
                if entry := device or known.get(Kind.BACKEND, text):
                    yield argument.node, entry


def _is_reassuring(entry: Entry) -> bool:
    return entry.verdict is Verdict.WORKS and _SOUNDS_LIKE_NVIDIA.search(entry.name) is not None
