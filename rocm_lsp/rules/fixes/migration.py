"""Moves a deprecated name to its replacement, together with the import that it came from."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor, bound_name
from rocm_lsp.rules.fixes.imports import (
    change_imports,
    in_scope,
    is_exported,
    is_in_quoted_annotation,
    is_used,
)
from rocm_lsp.rules.fixes.replacement import (
    AMP_MODULE,
    IMPORTED_BY_NAME,
    Plan,
    calls_and_annotations,
    is_sibling,
    is_spelled_in_full,
    may_change,
    root_of,
    too_new,
)
from rocm_lsp.rules.fixes.scopes import scope_at
from rocm_lsp.rules.model import Fix, Unfixable
from rocm_lsp.rules.safety.names import borrowed
from rocm_lsp.semantics.domain.events import Import, Use
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.syntax.nodes import dotted_name
from rocm_lsp.text.edits import Edit

MOST_SHARING = 20
"""Findings whose fix is one and the same. Of more, only the first has it."""

_SHORT_IS_UNSAFE = "it inherits the settings of an autocast region around it, and hands them on"


class _Move(NamedTuple):
    """What becomes of one name of an import statement, and of all its uses."""

    source: Import
    home: str | None
    """What it imports instead; None if it is no longer needed."""
    plan: Plan


def migrate(context: Context, use: Use) -> list[Fix]:
    editor = Editor(context)
    title = f"Replace with `{use.entry.replacement}`"
    fixes = []
    if exact := _plan(editor, use, short=False):
        fixes.append(Fix(title, tuple(exact.edits), exact.unsafe))
    if use.entry.name.endswith(".autocast") and (short := _plan(editor, use, short=True)):
        if not exact or exact.edits != short.edits:
            unsafe = "; ".join(filter(None, [short.unsafe, _SHORT_IS_UNSAFE]))
            fixes.append(Fix(f"{title}, with its own defaults", tuple(short.edits), unsafe))
    return fixes


def _plan(editor: Editor, use: Use, short: bool) -> Plan | None:
    plans = []
    for way in (_with_import, _alone):
        with suppress(Unfixable):
            plans.append(way(editor, use, short))
            if not plans[-1].unsafe:
                return plans[-1]
    return plans[0] if plans else None


def _alone(editor: Editor, use: Use, short: bool) -> Plan:
    """Write this use without the import that it came by, and leave that be."""
    plan = Plan(short)
    if not is_spelled_in_full(use):
        name = root_of(use.node)
        scope = scope_at(editor.context.block.tree, name, use.node)
        if not editor.context.shared(("own", name, scope), lambda: _is_own(editor, name, scope)):
            raise Unfixable
        plan.unsafe = "" if scope else borrowed(editor.context, name)
    plan.respell(editor, use)
    plan.carry_over(editor, use)
    if plan.imports:
        plan.edits.append(_import_for(editor, use, plan.imports))
    # An annotation with the old class would no longer describe the object.
    calls, annotations = calls_and_annotations(editor, use.entry)
    if use.call and (len(annotations) <= MOST_SHARING or use.node is calls[0].node):
        for user, other in annotations:
            plan.respell(user, other)
    return plan


def _is_own(editor: Editor, name: str, scope: ast.AST | None) -> bool:
    """Not if it has a stand-in, or if another module of the project decides what it means."""
    bindings = [(user, found.node) for user, found in in_scope(editor, name, scope) if found.binds]
    return len(bindings) < 2 and all(
        user.context.events_at(node, Import) for user, node in bindings
    )


def _import_for(editor: Editor, use: Use, names: list[str]) -> Edit:
    """Beside an import of torch, unless an older torch gets there than gets to the use."""
    worlds = editor.context.worlds
    is_guarded = not too_new(use.entry.replacement, worlds.oldest(editor.context.reach(use)))
    for importer, event in editor.visible_imports("torch", use):
        if event.name.partition(".")[0] == "torch" and editor.has_run(importer, event, use):
            oldest = worlds.oldest(importer.context.reach(event))
            if not (is_guarded and too_new(use.entry.replacement, oldest)):
                return change_imports(importer, event.statement, {}, names)
    around = editor.context.block.tree.ancestors(use.node)
    statement = next((up for up in around if isinstance(up, ast.With) or editor.own_line(up)), None)
    if not use.function or statement is None:
        raise Unfixable
    module = names[0].rpartition(".")[0]
    labels = ", ".join(sorted(name.rpartition(".")[2] for name in names))
    return editor.insert_before(statement, f"from {module} import {labels}")


def _with_import(editor: Editor, use: Use, short: bool) -> Plan:
    """Change every name of the use's import statement that can change, with all their uses."""
    importer, source = _source(editor, use)

    def plan_statement() -> Plan | None:
        with suppress(Unfixable):
            return _for_statement(importer, source, short)
        return None

    plan = editor.context.shared(("statement", source.node, short), plan_statement)
    # If each of a thousand uses had the edits for all, there would be a million.
    if plan is None or (len(plan.uses) > MOST_SHARING and use.node is not plan.first_finding):
        raise Unfixable
    return plan


def _for_statement(importer: Editor, source: Import, short: bool) -> Plan:
    own = _move(importer, source, short)
    moves = []
    for sibling in importer.context.events(Import):
        if sibling.statement is source.statement:
            with suppress(Unfixable):
                moves.append(own if sibling is source else _move(importer, sibling, short))
    moves = [move for move in moves if own.plan.unsafe or not move.plan.unsafe]
    plan = Plan(short, unsafe=own.plan.unsafe)
    for move in moves:
        plan.include(move.plan)
    homes = {move.source.node: move.home for move in moves}
    plan.edits.append(change_imports(importer, source.statement, homes, plan.imports))
    return plan


def _source(editor: Editor, use: Use) -> tuple[Editor, Import]:
    """The import that is there for the sake of this use."""
    name = root_of(use.node)
    scope = scope_at(editor.context.block.tree, name, use.node)
    for importer, event in editor.visible_imports(name, use) if name else ():
        bound, meaning = bound_name(event)
        if (
            bound == name
            and event.function is scope
            and f"{use.name}.".startswith(f"{event.name}.")
        ):
            if meaning != "torch" or AMP_MODULE.fullmatch(event.name):
                return importer, event
    raise Unfixable


def _move(editor: Editor, source: Import, short: bool) -> _Move:
    name, meaning = bound_name(source)
    plan, home = Plan(short), _new_home(source.name)
    if meaning == "torch":  # `import torch.cuda.amp` binds `torch`, which stays.
        if home is None:
            raise Unfixable
        uses = list(_uses_under(editor, source.name))
    else:
        uses = list(_uses_through(editor, source))
    if not uses or not all(may_change(user, use) for user, use in uses):
        raise Unfixable
    oldest = editor.context.worlds.oldest(editor.context.reach(source))
    new_name = home.rpartition(".")[2] if home else name
    is_renamed = name == meaning.rpartition(".")[2] != new_name and meaning != "torch"
    if is_renamed and is_used(editor, new_name):
        home = None
    if home is None and is_in_quoted_annotation(editor, name):
        raise Unfixable
    for user, use in uses:
        if home is None and isinstance(use.node, ast.Attribute) and is_sibling(use):
            raise Unfixable  # The module is still needed for the new name.
        if home is None or meaning == "torch":
            plan.respell(user, use)
        else:  # Also an edit that changes nothing keeps another fix off this use.
            plan.edits.append(
                user.replace(use.node, new_name if is_renamed else user.text(use.node))
            )
        plan.carry_over(user, use)
        if home or plan.imports:
            plan.unsafe = plan.unsafe or too_new(use.entry.replacement, oldest)
    return _Move(source, home, plan)


def _new_home(name: str) -> str | None:
    """What an import of this name should bring in instead, if a name of its own is of any use."""
    if AMP_MODULE.fullmatch(name):
        return "torch.amp"
    entry = api(name)
    if entry and entry.verdict is Verdict.DEPRECATED and entry.replacement.count(".") > 1:
        return None if entry.replacement in IMPORTED_BY_NAME else entry.replacement
    return None


def _uses_through(editor: Editor, source: Import) -> Iterator[tuple[Editor, Use]]:
    """Every use of what the import binds. Each has to be a name from the catalogue."""
    name = bound_name(source)[0]
    line = editor.lines.text[slice(*editor.whole_lines(source.node))]
    is_class_member = editor.context.block.owner is not None
    if source.function is None and (is_exported(editor, name) or "F401" in line or is_class_member):
        raise Unfixable
    if source.function is None and borrowed(editor.context, name):
        raise Unfixable
    for user, found in in_scope(editor, name, source.function):
        if not found.binds:
            yield user, _use_at(user.context, _whole_name(user.context, found.node))
        elif found.node is not source.node:
            raise Unfixable


def _uses_under(editor: Editor, module: str) -> Iterator[tuple[Editor, Use]]:
    """Every use of a submodule that is spelled in full."""
    for user, found in in_scope(editor, "torch"):
        node = _whole_name(user.context, found.node)
        if not found.binds and f"{dotted_name(node)}.".startswith(f"{module}."):
            yield user, _use_at(user.context, node)


def _whole_name(context: Context, node: ast.AST) -> ast.AST:
    while isinstance(parent := context.parent(node), ast.Attribute):
        node = parent
    return node


def _use_at(context: Context, node: ast.AST) -> Use:
    uses = context.events_at(node, Use)
    if len({use.name for use in uses}) != 1:
        raise Unfixable
    return uses[0]
