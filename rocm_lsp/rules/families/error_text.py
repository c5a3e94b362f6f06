"""ROC756: errors that are recognised by their wording."""

import ast
from collections.abc import Iterator
from functools import partial

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict, release_name
from rocm_lsp.rules.arms import branch_on
from rocm_lsp.rules.context import Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import condition_around, uses
from rocm_lsp.rules.fixes.error_text import match_shared_part
from rocm_lsp.semantics.domain.events import Comparison
from rocm_lsp.semantics.domain.facts import failing_worlds
from rocm_lsp.semantics.domain.values import Map, Seq
from rocm_lsp.text.patterns import regex

_OF_ANOTHER = regex(r"\w+ CUDA error")
"""torch puts no word before that."""
_AMD_MESSAGE = regex(r"(?:hip|roc)(?:blas|error|m error)")


@rule("ROC756", "nvidia-error-text", Verdict.DIFFERS, Comparison)
def nvidia_error_text(context: Context, event: Comparison) -> Iterator[Report]:
    """An error is recognised by NVIDIA's wording, which ROCm does not use.

    A retry or a fallback that depends on the match never happens. It is not reported if ROCm's
    wording, or a part that both share, is matched too, or if the text is only listed in a table.
    A match that only chooses between two errors to raise is advice.

    ```python
    except RuntimeError as error:
        if "CUDA out of memory" not in str(error):
            raise
    ```

    The fix matches the shared part. For "out of memory" it is unsafe, since other errors have
    those words too.
    """
    if not _is_search(event):
        return
    for mask, text, atom in event.left.all_strings(event.reach & context.worlds.amd):
        if atom.sample or not (found := _error_text(text)):
            continue
        entry, is_nvidias = found
        if (is_nvidias and context.is_amd_arm(event)) or context.enclosing(event.node, ast.Assert):
            continue
        missing = failing_worlds(entry, context.worlds)
        worlds = mask & context.targets(event)
        worlds &= missing if is_nvidias else ~missing & context.worlds.dated
        if worlds and not _also_matches(context, text, entry, is_nvidias):
            message = entry.message
            if entry.fixed_in and not is_nvidias:
                message = (
                    f"From torch {release_name(entry.fixed_in)} ROCm says `{entry.name}`, so this "
                    "match misses. Accept both wordings."
                )
            node = context.literal_or(atom, event.node)
            fixes = partial(match_shared_part, context, event, atom)
            verdict = Verdict.ADVICE if _only_rewords(context, event) else None
            once = condition_around(context, event.node)
            yield Report(message, entry, node, 0, verdict, written_at(atom), fixes, once)


def _only_rewords(context: Context, event: Comparison) -> bool:
    """Whether both arms do nothing but raise."""
    branch = branch_on(context, condition_around(context, event.node), True)
    arms = (branch.taken, branch.other) if branch else ()
    return bool(arms) and all([*map(type, arm.nodes)] == [ast.Raise] for arm in arms)


def _is_search(event: Comparison) -> bool:
    """Whether the left side is sought in a text. What is equal or in a table is the code's own."""
    is_table = all(isinstance(atom, Seq | Map) for atom in event.right.atoms())
    return event.operator in ("in", "not in") and not is_table


def _error_text(text: str) -> tuple[Entry, bool] | None:
    """The entry whose wording the text has, and whether that is NVIDIA's and not ROCm's."""
    lowered = text.lower()
    entries = sorted(catalogue().names(Kind.ERROR_TEXT).values(), key=lambda e: bool(e.fixed_in))
    for entry in entries:
        if entry.name.lower() in lowered:
            return None if _OF_ANOTHER.match(text) else (entry, True)
        if entry.fixed_in and entry.replacement.lower() in lowered:
            return entry, False
    return None


def _also_matches(context: Context, text: str, entry: Entry, is_nvidias: bool) -> bool:
    old, new = (entry.name, entry.replacement) if is_nvidias else (entry.replacement, entry.name)
    alternatives = (each for each in text.lower().split("|") if old.lower() in each)
    there = next(alternatives, text.lower()).replace(old.lower(), new.lower())
    values = (event.left for event in context.events(Comparison) if _is_search(event))
    patterns = (other.lower() for value in values for _, other, _ in value.all_strings())
    others = {each for pattern in (text.lower(), *patterns) for each in pattern.split("|")}
    if any(len(other) > 5 and (other in there or new.lower() in other) for other in others):
        return True
    # Beside other AMD messages than torch's, it is the text of some other program.
    if any(_AMD_MESSAGE.match(other) and not _error_text(other) for other in others):
        return True
    # A log has the name of the exception too.
    matches_any = any(e.startswith("out of memory") or "outofmemoryerror" in e for e in others)
    return "memory" in there and (matches_any or uses(context, "torch.cuda.OutOfMemoryError"))
