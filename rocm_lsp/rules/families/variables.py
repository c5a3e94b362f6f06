"""ROC65x: environment variables that ROCm reads otherwise, or not at all."""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec import Struct, field

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.knowledge.visibility import CUDA_MASK
from rocm_lsp.rules.accesses import access, deleted, statement_of
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import blocks_with
from rocm_lsp.rules.fixes.twin_variable import mirror
from rocm_lsp.rules.shared.rulings import reported
from rocm_lsp.rules.shared.variables import (
    MOST_COMPARED,
    OVERRIDES_LAUNCHER,
    Access,
    forced_override,
    is_override,
    lacks_twin,
    twin_takes_same_value,
)
from rocm_lsp.rules.surroundings import per_block
from rocm_lsp.semantics.domain.events import Literal, Variable
from rocm_lsp.semantics.domain.worlds import union
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.trees import Suite


@rule("ROC651", "cuda-visible-devices-alone", Verdict.ADVICE, Variable)
def cuda_visible_devices_alone(context: Context, event: Variable) -> Iterator[Report]:
    """`CUDA_VISIBLE_DEVICES` is used alone, but `HIP_VISIBLE_DEVICES` overrides it on ROCm.

    On its own the variable works. Under a launcher that sets the HIP one, writing it has no
    effect and reading it gives the wrong GPUs.

    ```python
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    ```

    The fix writes both variables, or reads the HIP one first. It is unsafe because a write then
    overrides the launcher's choice on ROCm, as it already does on NVIDIA.
    """
    if event.name != CUDA_MASK:
        return
    if event.value:
        yield from _without_twin("ROC651", context, event, OVERRIDES_LAUNCHER)
    elif not context.enclosing(event.node, ast.JoinedStr, ast.Assert):
        unsafe = "a stray `HIP_VISIBLE_DEVICES` then counts on NVIDIA too"
        yield from _without_twin("ROC651", context, event, unsafe)


@rule("ROC652", "ignored-variable", Verdict.ADVICE, Variable)
def ignored_variable(context: Context, event: Variable) -> Iterator[Report]:
    """An environment variable is set that ROCm does not read.

    ```python
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
    ```

    Where ROCm has a variable that takes the same value, the fix sets that too.
    """
    entry = catalogue().get(Kind.VARIABLE, event.name)
    if entry and entry.rule == "ignored-variable":
        yield from _without_twin("ROC652", context, event, "")


def _without_twin(code: str, context: Context, event: Variable, unsafe: str) -> Iterator[Report]:
    if not (targets := context.targets(event)):
        return
    is_handled = partial(_is_handled, context, event)
    if ruling := lacks_twin(access(context, event, targets), _alike(context, event), is_handled):
        fix = partial(mirror, context, event, ruling.entry, unsafe)
        yield from reported(
            code, ruling, fixes=fix if twin_takes_same_value(ruling.entry) else tuple
        )


def _alike(context: Context, event: Variable) -> Iterator[Access]:
    for other in islice(blocks_with(context, event.name), MOST_COMPARED):
        settings = (
            each for each in other.events(Variable) if each.name == event.name and each.value
        )
        yield from (access(other, each, each.reach) for each in islice(settings, MOST_COMPARED))


class _Places(Struct):
    """Where a block names a variable."""

    statements: set[ast.AST] = field(default_factory=set)
    accessing: set[ast.AST] = field(default_factory=set)
    """The statements that read or set it."""
    suites: set[Suite] = field(default_factory=set)


@per_block
def _places(context: Context) -> dict[str, _Places]:
    found: dict[str, _Places] = {}
    for event in context.happenings:
        names = [event.name] if isinstance(event, Variable) else []
        if isinstance(event, Literal):
            # In a command line, it is set as `NAME=value`.
            words = (word for _, text, _ in event.value.strings() for word in text.split())
            names = [text for _, text, _ in event.value.strings()]
            names += (word.partition("=")[0] for word in words if "=" in word)
        for name in names:
            places = found.setdefault(name, _Places())
            places.statements.add(statement := statement_of(context, event.node))
            places.accessing.update([statement] * isinstance(event, Variable))
            places.suites.update(each for each, _ in context.block.tree.suites(statement))
    return found


def _is_handled(context: Context, event: Variable, twin: str) -> bool:
    """Whether the twin stands beside it, or the file deals with that in its own way."""
    statement = statement_of(context, event.node)
    suite = context.block.tree.suite(statement)
    beside = _places(context).get(twin, _Places())
    if statement in beside.statements:
        return True
    if isinstance(statement, ast.stmt) and suite in beside.suites:
        return True
    for other in blocks_with(context, twin):
        its, ours = (_places(other).get(name, _Places()) for name in (twin, event.name))
        at_import = other.block.kind is BlockKind.STATEMENT and not other.block.parent
        # A line that only mirrors one variable into the other says nothing about the other lines.
        mirrors = set() if context.parent(statement) is None and at_import else ours.accessing
        if its.statements - mirrors or twin in deleted(other):
            return True
    return False


@rule("ROC654", "forced-gfx-override", Verdict.DIFFERS, Variable)
def forced_gfx_override(context: Context, event: Variable) -> Iterator[Report]:
    """`HSA_OVERRIDE_GFX_VERSION` is set for every user, so their GPU poses as another.

    Kernels for the wrong instruction set then fault or hang. `setdefault` is no protection, since
    owners of supported cards leave the variable unset. A value that is set under a condition, or
    in a file that is named for a card, is not reported.

    ```python
    os.environ.setdefault("HSA_OVERRIDE_GFX_VERSION", "10.3.0")
    ```
    """
    if not event.value or not is_override(event.name):
        return
    worlds, targets = context.worlds, context.targets(event)
    if len(worlds.gpus_in(targets)) == len(worlds.gpus):
        gpus = worlds.gpus_in(union(mask for mask, _, _ in event.value.strings(targets)))
        setting = access(context, event, targets)
        yield from reported("ROC654", forced_override(setting, gpus, context.module.path.name))
