"""Rewrites one use of a deprecated name, and says when that is unsafe."""

import ast
from collections.abc import Iterable
from functools import cached_property, partial

from msgspec import Struct, field

from rocm_lsp.knowledge.entries import Entry, Release, Verdict, release_name
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor, bound_name
from rocm_lsp.rules.fixes.imports import is_used
from rocm_lsp.rules.fixes.new_arguments import OldCall, new_arguments
from rocm_lsp.rules.model import Unfixable
from rocm_lsp.rules.safety.handlers import handled, warning_expected
from rocm_lsp.rules.safety.names import patched, type_tested
from rocm_lsp.semantics.domain.events import Call, Use
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.frames import catches
from rocm_lsp.syntax.nodes import dotted_name
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

AMP_MODULE = regex(r"torch\.(?:cuda|cpu)\.amp")
IMPORTED_BY_NAME = ("torch.nn.attention.sdpa_kernel", "torch.nn.attention.SDPBackend")
"""Nobody spells these out."""
_SUPPRESSION = regex(r"#.*(?:rocm: *ignore(?!\[(?![^\]]*(?:ROC5|deprecated)))|noqa:.*ROC5)")


def is_amp(entry: Entry) -> bool:
    return AMP_MODULE.match(entry.name) is not None


def too_new(name: str, oldest: Release) -> str:
    """Why the name cannot be relied on, if the oldest torch that gets to it lacks it."""
    since = (entry := api(name)) and entry.since
    if since and since > oldest:
        return f"it needs torch {release_name(since)}, and `min-torch` is {release_name(oldest)}"
    return ""


def root_of(node: ast.AST) -> str:
    return dotted_name(node).partition(".")[0]


class Plan(Struct, dict=True):
    short: bool
    """Leave out the arguments that only pin the old defaults."""
    edits: list[Edit] = field(default_factory=list)
    unsafe: str = ""
    imports: list[str] = field(default_factory=list)
    """The qualified names that the edits use, and that the file does not import yet."""
    uses: list[tuple[Editor, Use]] = field(default_factory=list)

    @cached_property
    def first_finding(self) -> ast.AST | None:
        reported = [(e.span(use.node), use.node) for e, use in self.uses if e.context.reach(use)]
        return min(reported, key=lambda each: each[0])[1] if reported else None

    def include(self, other: "Plan") -> None:
        self.edits += other.edits
        self.imports += other.imports
        self.uses += other.uses
        self.unsafe = self.unsafe or other.unsafe

    def respell(self, editor: Editor, use: Use) -> None:
        """Write the new name without help from the import that the old one came by."""
        new = use.entry.replacement
        if "#" in editor.text(use.node):
            raise Unfixable
        if isinstance(use.node, ast.Attribute) and is_sibling(use):
            self.edits.append(editor.rename(use.node, new.rpartition(".")[2]))
        else:
            self.edits.append(editor.replace(use.node, self._spelling(editor, use, new)))

    def carry_over(self, editor: Editor, use: Use) -> None:
        """Rewrite the arguments of a use, so that the new name does what the old one did."""
        context = editor.context
        callees = {call.callee for call in context.events_at(use.call, Call)}
        if len(callees) > 1 or use.through_variable or not root_of(use.node):
            raise Unfixable
        self.uses.append((editor, use))
        reason = too_new(use.entry.replacement, context.worlds.oldest(context.reach(use)))
        # The old amp classes derive from their replacements, which can stand for them as types.
        if is_amp(use.entry) and _is_instance_test(context, use):
            reason = reason or "objects of the new class pass the test too"
        elif not (is_amp(use.entry) and is_annotation(context, use)):
            spell = partial(self._spelling, editor, use)
            self.edits += new_arguments(OldCall(editor, use, self.short, spell))
            noticed = _noticed(context, use)
            reason = reason or noticed
        self.unsafe = self.unsafe or reason

    def _spelling(self, editor: Editor, use: Use, name: str) -> str:
        label = name.rpartition(".")[2]
        if name in IMPORTED_BY_NAME:
            for importer, event in editor.visible_imports(label, use):
                if event.name == name and editor.has_run(importer, event, use):
                    return bound_name(event)[0]
            if not is_used(editor, label):
                self.imports += [] if name in self.imports else [name]
                return label
        if is_spelled_in_full(use):
            return root_of(use.node) + name.removeprefix("torch")
        if (torch := editor.module_name("torch", use)) is None:
            raise Unfixable
        self.edits += torch.edits
        return torch.name + name.removeprefix("torch")


def _noticed(context: Context, use: Use) -> str:
    """Why the project may tell the new name from the old. Raises `Unfixable` if it means to."""
    old, new, field = use.name, use.entry.replacement, context.field(use.call or use.node)
    if old.endswith("Tensor"):
        # On a CPU build the old form raises the one, and the new form the other.
        def is_ready(names: Iterable[str]) -> bool:
            return catches(names, "TypeError") != catches(names, "AssertionError")

        reason = warning_expected(context, use.node, "UserWarning")
        return handled(context, use.node, is_ready) or reason or patched(context, old, "")
    reason = warning_expected(context, use.node, "FutureWarning", "DeprecationWarning")
    if not use.call and field != "decorator_list":
        reason = reason or "it is passed on, and its `__name__` changes"
    is_kept = field not in ("decorator_list", "context_expr")
    if is_kept and old.endswith((".autocast", ".GradScaler")):
        reason = reason or type_tested(context, old, new)
    return reason or patched(context, old, new)


def is_spelled_in_full(use: Use) -> bool:
    return dotted_name(use.node).partition(".")[2] == use.name.partition(".")[2]


def is_sibling(use: Use) -> bool:
    return use.name.rpartition(".")[0] == use.entry.replacement.rpartition(".")[0]


def is_annotation(context: Context, use: Use) -> bool:
    return context.block.tree.within(use.node, "annotation", "returns") is not None


def may_change(editor: Editor, use: Use) -> bool:
    """Whether the fix for another use may take this one along."""
    worlds = editor.context.worlds
    reach = editor.context.reach(use)
    start, end = editor.whole_lines(use.call or use.node)
    is_for_old_torch = reach and not reach & worlds.newest
    is_suppressed = _SUPPRESSION.search(editor.lines.text, start, end)
    return use.entry.verdict is Verdict.DEPRECATED and not (is_for_old_torch or is_suppressed)


def calls_and_annotations(
    editor: Editor, entry: Entry
) -> tuple[list[Use], list[tuple[Editor, Use]]]:
    """Of a class that has a wider one for its replacement: those that are free to change."""

    def find() -> tuple[list[Use], list[tuple[Editor, Use]]]:
        module, calls, annotations = editor.context.module, [], []
        for block in module.containing(entry.name.rpartition(".")[2]) if is_amp(entry) else ():
            user = editor.of(block)
            is_there = not too_new(
                entry.replacement, user.context.worlds.oldest(module.entry(block))
            )
            for use in user.context.events(Use) if isinstance(block.parse(), Tree) else ():
                if use.entry is entry and may_change(user, use):
                    if use.call:
                        calls.append(use)
                    elif is_annotation(user.context, use) and is_spelled_in_full(use) and is_there:
                        annotations.append((user, use))
        return calls, annotations if calls else []

    return editor.context.shared(("annotations", entry.name), find)


def _is_instance_test(context: Context, use: Use) -> bool:
    call = None if use.call else context.enclosing(use.node, ast.Call)
    return call is not None and dotted_name(call.func) in ("isinstance", "issubclass")
