"""ROC757: `torch.distributed` in ROCm's wheels for Windows."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.distributed import ask_if_available
from rocm_lsp.semantics.domain.events import Call, Failure
from rocm_lsp.semantics.domain.values import Atom, Const, Ref
from rocm_lsp.semantics.domain.worlds import union

_BACKEND_POSITIONS = {"init_process_group": 0, "new_group": 2}


@rule("ROC757", "distributed-on-windows", Verdict.BREAKS, Failure, Call)
def distributed_on_windows(context: Context, event: Failure | Call) -> Iterator[Report]:
    """ROCm wheels for Windows have no `"nccl"` backend, and older ones no `torch.distributed`.

    This is reported only if `platforms` has `windows`. Wheels built from mid-2026 have the package,
    with Gloo, so its use without a test is reported only if `min-torch` is below 2.14, and then
    once for a function.

    ```python
    rank = dist.get_rank() if dist.is_initialized() else 0
    ```

    For `is_initialized()`, the fix tests `is_available()` first. Choose the backend with
    `is_nccl_available()`.
    """
    if isinstance(event, Call):
        yield from _needs_nccl(context, event)
        return
    entry = event.cause
    # A bare name was imported, and is reported there.
    if entry and _is_absent(entry) and not isinstance(event.node, ast.Name):
        before = takewhile(lambda each: each is not event, context.events(Failure))
        failed = union(e.reach for e in before if e.in_helper and e.cause and _is_absent(e.cause))
        if worlds := context.fatal(event) & ~failed:
            fixes = partial(ask_if_available, context, event.node)
            once = (context.block, event.function)
            yield Report(entry.message, entry, worlds=worlds, fixes=fixes, once=once)


def _is_absent(entry: Entry) -> bool:
    return entry.kind is Kind.API and entry.fails_on == "windows"


def _needs_nccl(context: Context, call: Call) -> Iterator[Report]:
    package, _, function = call.callee.rpartition(".")
    if not package.startswith("torch.distributed") or function not in _BACKEND_POSITIONS:
        return
    backend = call.argument(_BACKEND_POSITIONS[function], "backend")
    if not backend or not (windows := context.worlds.by_platform.get("windows")):
        return
    for mask, atom in backend.value.alternatives:
        if _is_nccl(atom) and mask & windows & context.unprotected(call, "RuntimeError"):
            yield Report(
                'ROCm for Windows has no RCCL, so the `"nccl"` backend raises RuntimeError. Use '
                '`"gloo"` where `torch.distributed.is_nccl_available()` is false.',
                catalogue().get(Kind.BACKEND, "nccl"),
                call.node if call.in_helper else backend.node,
                causes=written_at(atom) if isinstance(atom, Const) else (),
            )


def _is_nccl(atom: Atom) -> bool:
    if isinstance(atom, Const) and isinstance(atom.value, str):
        return "nccl" in re.split("[:,]", atom.value.lower())
    return isinstance(atom, Ref) and atom.name.endswith(".Backend.NCCL")
