"""Writes PyTorch's name for a device or a backend in place of AMD's."""

import ast
import re
from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.fixes.scopes import local_reads, reads_or_itself
from rocm_lsp.rules.model import Fix, Unfixable
from rocm_lsp.rules.safety.handlers import handled, ready_for
from rocm_lsp.rules.safety.places import place
from rocm_lsp.semantics.domain.events import Argument, Call, Comparison, Failure
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.index.search import IndexedFile
from rocm_lsp.semantics.index.usages import Phrase, Role, Usage
from rocm_lsp.syntax.nodes import last_name, walk
from rocm_lsp.text.edits import Edit, Span

REFUSALS = ("RuntimeError", "NotImplementedError", "ValueError", "AssertionError")
"""What torch raises for a device or a backend that it does not have."""


def respell(
    context: Context, call: Call, argument: Argument, mask: Mask, atom: Const, entry: Entry
) -> list[Fix]:
    """`mask` has the worlds in which the argument is that string."""
    if atom.site is None or atom.site.module is not context.module:
        return []
    off_target = mask & context.reach(call) & ~context.worlds.amd
    unsafe = handled(context, call.node, ready_for(*REFUSALS)) if off_target else ""
    if call.callee == "torch.device" and not call.in_helper:
        unsafe = _compared(context, call.node) or unsafe
    is_direct = argument.node is atom.site.node or (
        isinstance(argument.node, ast.IfExp | ast.BinOp | ast.BoolOp)
        and argument.node is context.parent(atom.site.node)
    )
    if call.in_helper or not is_direct:
        if off_target or not _is_only_use(context, entry.name):
            unsafe = unsafe or "the string may have other uses"
    edit = _edit(Editor(context).of(atom.site.block), atom.site.node, entry)
    return [Fix(f'Replace "{entry.name}" with "{entry.replacement}"', (edit,), unsafe)]


def _edit(editor: Editor, string: ast.AST, entry: Entry) -> Edit:
    text, start = editor.text(string), editor.span(string).start
    if not (found := re.search(rf"""(?<=["':]){entry.name}(?=["':,])""", text, re.IGNORECASE)):
        raise Unfixable
    new = text[: found.start()] + entry.replacement + text[found.end() :]
    if isinstance(choice := editor.context.parent(string), ast.IfExp):
        other = choice.orelse if choice.body is string else choice.body
        has_effect = any(isinstance(node, ast.NamedExpr) for node in walk(choice.test))
        if editor.text(other) == new and not has_effect and "#" not in editor.text(choice):
            return editor.replace(choice, new)
    return Edit(Span(start + found.start(), start + found.end()), entry.replacement)


def _is_only_use(context: Context, name: str) -> bool:
    return len(context.module.project.index.search([name], _strings, name)) == 1


def _strings(file: IndexedFile, name: str) -> Iterator[Phrase]:
    return (each for each in file.phrases(name) if re.match(rf"{name}\b(?! )", each.text))


def _compared(context: Context, device: ast.AST) -> str:
    """A device that is only held against others is a vendor test, which NVIDIA would then pass."""
    tree = context.block.tree
    if any(_is_operand(context, each) for each in reads_or_itself(tree, device)):
        raise Unfixable
    holder = context.enclosing(device, ast.Assign)
    name = last_name(holder.targets[0]) if holder else ""
    if name and local_reads(tree, device) is None:
        for usage in context.module.project.index.search([name], _comparisons, name):
            if usage.path == context.module.path or usage.is_imported:
                return f"{place(context, usage)} compares `{name}`"
    return ""


def _is_operand(context: Context, node: ast.AST) -> bool:
    parent = context.parent(node)
    if isinstance(parent, ast.Tuple | ast.List | ast.Set | ast.Attribute):
        return _is_operand(context, parent)
    is_key = context.field(node) == "keys"
    return is_key or isinstance(parent, ast.Compare)


def _comparisons(file: IndexedFile, name: str) -> Iterator[Usage]:
    return (usage for usage in file.usages(name) if usage.role is Role.COMPARED)


def ask_for_vendor(context: Context, event: Comparison, atom: Const, entry: Entry) -> list[Fix]:
    """`"cuda"` alone would send NVIDIA down the arm for AMD."""
    test, editor = event.node, Editor(context)
    if not isinstance(test, ast.Compare) or event.operator not in ("==", "!="):
        return []
    if not atom.site or atom.site.node not in (test.left, test.comparators[0]):
        return []
    if len(test.ops) > 1 or not (torch := editor.module_name("torch", event)):
        return []
    (start, _), edit = editor.span(test), _edit(editor, atom.site.node, entry)
    old = editor.text(test)
    new = old[: edit.span.start - start] + edit.text + old[edit.span.end - start :]
    hip = f"{torch.name}.version.hip"
    new += f" and {hip} is not None" if event.operator == "==" else f" or {hip} is None"
    edits = (editor.replace_loosely(test, new), *torch.edits)
    return [Fix("Test `torch.version.hip`", edits, "an arm that has never run then runs on ROCm")]


def use_cuda_module(context: Context, failure: Failure, entry: Entry) -> list[Fix]:
    node, parent = failure.node, context.parent(failure.node)
    if not isinstance(node, ast.Attribute) or not isinstance(parent, ast.Attribute):
        return []
    off_target = context.reach(failure) & ~context.worlds.amd
    unsafe = handled(context, node, ready_for(failure.exception)) if off_target else ""
    if parent.attr == "is_available":
        if unsafe:
            raise Unfixable  # It serves as a vendor test, which NVIDIA would then pass.
        unsafe = "it is true on NVIDIA too"
    edit = Editor(context).rename(node, entry.replacement.rpartition(".")[2])
    return [Fix(f"Replace with `{entry.replacement}`", (edit,), unsafe)]
