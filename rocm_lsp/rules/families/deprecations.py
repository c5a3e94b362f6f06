"""ROC5xx: names that PyTorch is retiring, on every vendor."""

import ast
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.migration import migrate
from rocm_lsp.rules.fixes.replacement import is_amp
from rocm_lsp.rules.outcomes import where_written
from rocm_lsp.semantics.domain.events import Call, Use
from rocm_lsp.syntax.nodes import is_simple, walk
from rocm_lsp.syntax.trees import Suite


def _report(context: Context, use: Use) -> Iterator[Report]:
    # The arm of a version test that the newest torch does not take is there for a reason.
    if context.reach(use) & context.worlds.newest and not _is_fallback(context, use):
        if _is_fallback(*where_written(context, use)):
            return
        yield Report(use.entry.message, use.entry, fixes=lambda: migrate(context, use))


def _is_fallback(context: Context, use: Use) -> bool:
    """Whether it stands in for its replacement: in a handler, after `or`, or as a default."""
    statement = next(filter(is_simple, context.block.tree.ancestors(use.node)), use.node)
    for call in (call for node in walk(statement) for call in context.events_at(node, Call)):
        if call.callee == "getattr" and len(call.arguments) == 3 and not call.in_helper:
            if call.attribute() == use.entry.replacement:
                return True
    handler = context.enclosing(use.node, ast.ExceptHandler)
    attempt = context.parent(handler) if handler else None
    return isinstance(attempt, ast.Try) and any(
        other.name == use.entry.replacement
        and context.block.tree.is_in(other.node, Suite(attempt, "body"))
        for other in context.events(Use)
    )


@rule("ROC501", "deprecated-amp", Verdict.DEPRECATED, Use)
def deprecated_amp(context: Context, use: Use) -> Iterator[Report]:
    """`torch.cuda.amp` and `torch.cpu.amp` are deprecated in favour of `torch.amp`.

    The old names work on ROCm as they do on NVIDIA, and the device stays `"cuda"`. The old-torch
    arm of a version test is not reported.

    ```python
    with torch.cuda.amp.autocast(use_amp):
        loss = model(batch)
    ```

    The fix changes an import and its calls together, and names positional arguments, whose order
    differs. The old `autocast` always chose float16, while the new one inherits the dtype of an
    enclosing region, so the safe fix spells it out; the short spelling is a second, unsafe choice.
    A region that is switched off needs no dtype if it calls nothing that may open another.

    A fix is unsafe if `min-torch` lacks the new name, or if the project patches either name, takes
    the import from this file, expects the warning or tests for the old class, which new objects
    fail. Base classes and references that are not called get no fix.
    """
    if use.entry.verdict is Verdict.DEPRECATED and is_amp(use.entry) and not use.through_variable:
        yield from _report(context, use)


@rule("ROC502", "deprecated-name", Verdict.DEPRECATED, Use)
def deprecated_name(context: Context, use: Use) -> Iterator[Report]:
    """A GPU function or constructor of PyTorch is deprecated.

    It behaves on ROCm as it does on NVIDIA. The old-torch arm of a version test is not reported,
    nor is a typed tensor class such as `torch.cuda.FloatTensor` that is only named.

    ```python
    used = torch.cuda.memory_cached()
    ```

    There is a fix where the new spelling follows from the old one alone. It is unsafe as for
    ROC501, and where the function is passed on rather than called.
    """
    if use.entry.verdict is Verdict.DEPRECATED and not is_amp(use.entry):
        if use.call if use.entry.name.endswith("Tensor") else not use.through_variable:
            yield from _report(context, use)
