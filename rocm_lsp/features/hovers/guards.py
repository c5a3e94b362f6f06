"""Finds what keeps the target away from a piece of code, for its hover."""

import ast

from rocm_lsp.features.prose import code_span
from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.domain.events import Event, Failure, Test
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.cells import row_in_cell


def guard_note(context: Context, event: Event, node: ast.AST) -> str:
    """One Markdown sentence, or nothing if the code is not guarded."""
    amd = context.worlds.amd
    if context.targets(event):
        if not Context(context.module, context.block, from_roots=True).targets(event):
            return "Every way here is guarded, so ROCm does not get here."
        around = (node, *context.block.tree.ancestors(node))
        for failure in context.events(Failure):
            if failure.node in around and failure.reach & amd and failure.handler:
                if failure.handler in context.block.tree.statements or context.parent(
                    failure.handler
                ):
                    line = _line(context, failure.handler)
                    return f"The handler on line {line} catches the failure."
        return ""
    if not context.reach(event):
        return ""
    inner: Block | None = context.block
    before = context.module.document.span(context.block, node).start
    while inner:
        scope = Context(context.module, inner)
        for test in reversed([*scope.events(Test)]):
            span = context.module.document.span(inner, test.node)
            if (
                span.end <= before
                and test.reach & amd
                and not (test.true & amd and test.false & amd)
            ):
                guard = code_span(context.module.document.text[span.start : span.end])
                line = _line(scope, test.node)
                return f"Guarded by {guard} on line {line}, so ROCm does not get here."
        inner = inner.parent
    return "ROCm does not get here."


def _line(context: Context, node: ast.AST) -> int:
    document = context.module.document
    return row_in_cell(document.lines, document.span(context.block, node).start) + 1
