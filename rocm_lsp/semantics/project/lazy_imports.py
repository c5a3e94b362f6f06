"""What lies behind a line in a function that loads something which the target lacks."""

from collections.abc import Iterable

from rocm_lsp.semantics.domain.events import Event, Failure
from rocm_lsp.semantics.domain.values import Site
from rocm_lsp.semantics.project import usages
from rocm_lsp.semantics.project.loading import Blocker, has_no_build, may_lack
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.reach import is_exported
from rocm_lsp.syntax.blocks import Block, BlockKind


def failing_imports(events: Iterable[Event]) -> list[Failure]:
    failures = (each for each in events if isinstance(each, Failure) and each.function)
    return [e for e in failures if has_no_build(e.cause) and not (e.handler or e.in_helper)]


def blocker_before(
    module: Module, block: Block, failures: list[Failure], event: Event
) -> Blocker | None:
    """The first of these that every path to the event goes through."""
    tree, amd = block.tree, module.project.worlds.amd
    for failure in failures:
        is_same = isinstance(event, Failure) and event.cause is failure.cause
        if failure.cause and failure.function is event.function and not is_same:
            suite, statement = next(tree.suites(failure.node))
            is_before = tree.range(statement)[1] <= tree.range(event.node)[0]
            if (
                is_before
                and tree.is_in(event.node, suite)
                and not event.reach & amd & ~failure.reach
            ):
                return Blocker(Site.of(module, block, failure.node), failure.cause, failure.reach)
    return None


def blocker_of_calls(module: Module, block: Block) -> Blocker | None:
    """For a helper whose every use lies behind one."""
    if block.kind is not BlockKind.FUNCTION or block.owner:
        return None
    found: list[Blocker | None] = []
    for user, place in usages.mentioning(module, block):
        if not place.is_import:
            user.depend_on(place)
            if not may_lack(module.project, place):
                return None
            evaluation = user.evaluate(place)
            failures = failing_imports(evaluation.events)
            uses = usages.usages_in(user, place, evaluation, module, block)
            found += (blocker_before(user, place, failures, each.reference) for each in uses)
    return found[0] if found and all(found) and not is_exported(module, block) else None
