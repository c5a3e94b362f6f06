"""Finds the refactorings for a selection."""

from collections.abc import Iterator

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.features.notebook_analysis import NotebookAnalysis
from rocm_lsp.features.workspace import AnyAnalysis
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.refactorings import accelerator, device_choice, vendor_test
from rocm_lsp.rules.safety.vetting import vetted
from rocm_lsp.semantics.domain.events import Literal, Use
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.edits import Span


def refactorings(analysis: AnyAnalysis, span: Span) -> list[Fix]:
    if isinstance(analysis, NotebookAnalysis):
        return analysis.confined(refactorings(analysis.python, span))
    if not isinstance(analysis, Analysis):
        return []
    block = analysis.module.document.block_at(span.start)
    if block is None or not isinstance(block.parse(), Tree):
        return []
    context = Context(analysis.module, block)
    return list(dict.fromkeys(vetted(context, lambda: _offers(Editor(context), span))))


def _offers(editor: Editor, span: Span) -> Iterator[Fix]:
    for literal in editor.context.events(Literal):
        if not literal.in_helper and editor.span(literal.node).touches(span):
            yield from device_choice.for_literal(editor, literal)
    for use in editor.context.events(Use):
        if not use.in_helper and editor.span(use.call or use.node).touches(span):
            yield from device_choice.for_cuda_method(editor, use)
            yield from vendor_test.for_availability(editor, use)
            yield from accelerator.for_cuda_call(editor, use)
