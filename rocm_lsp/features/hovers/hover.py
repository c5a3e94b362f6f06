"""Explains what the thing under the cursor does on ROCm, and says nothing of anything else."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from rocm_lsp.features.analysis import Analysis
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.file_analysis import FileAnalysis
from rocm_lsp.features.hovers.guards import guard_note
from rocm_lsp.features.hovers.receivers import is_foreign, method_entry
from rocm_lsp.features.native_analysis import NativeAnalysis
from rocm_lsp.features.notebook_analysis import NotebookAnalysis
from rocm_lsp.features.prose import code_span, describe, plain, source_links, summary
from rocm_lsp.features.torch_build import installed_torch
from rocm_lsp.features.workspace import AnyAnalysis, python_of
from rocm_lsp.knowledge.arguments import argument_entry
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.knowledge.topics import TOPICS
from rocm_lsp.rules.arguments import catalogued_arguments
from rocm_lsp.rules.audience import listing
from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.domain import facts
from rocm_lsp.semantics.domain.events import Call, Import, Literal, Use
from rocm_lsp.semantics.domain.values import Const
from rocm_lsp.semantics.project.installed import find_environment
from rocm_lsp.syntax.formats import Format
from rocm_lsp.syntax.nodes import walk
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_WORD = regex(r"[\w+-]+")
_WHOLE_STRINGS = (Kind.BACKEND, Kind.PROVIDER, Kind.VARIABLE)


class Hover(Struct, frozen=True):
    span: Span
    markdown: str

    @property
    def plain(self) -> str:
        return plain(self.markdown)


class _Subject(NamedTuple):
    span: Span
    entry: Entry
    guard: str


def hover(analysis: AnyAnalysis, offset: int) -> Hover | None:
    python = python_of(analysis)
    subject = (
        _in_kernel(analysis, offset)
        or _outside_python(analysis, offset)
        or (_subject(python, offset) if python else None)
    )
    findings = [
        finding
        for finding in analysis.findings
        if finding.span.start <= offset < finding.span.end
        and finding.verdict is not Verdict.UNCHECKED
    ]
    # One harmless part of a faulty expression must not say that it works.
    if subject and subject.entry.verdict is Verdict.WORKS:
        subject = None if any(each.verdict.is_problem for each in findings) else subject
    sections = []
    if subject:
        sections.append(describe(subject.entry, _for_chosen_gpus(analysis.settings, subject.entry)))
        sections.append(_installed(analysis.settings, subject.entry))
        sections.append(subject.guard)
    for finding in findings:
        title = f"**{finding.rule.code} {finding.rule.name}**"
        is_said = subject and subject.entry.message in finding.message
        sections.append(f"Rule: {title}" if is_said else f"{title}: {summary(finding.rule)}")
        sections.append("" if subject else source_links(finding.sources))
    if not sections:
        return None
    return Hover(subject.span if subject else findings[0].span, "\n\n".join(filter(None, sections)))


def _in_kernel(analysis: AnyAnalysis, offset: int) -> _Subject | None:
    if not isinstance(analysis, NativeAnalysis) and not (
        isinstance(analysis, Analysis) and "__global__" in analysis.text
    ):
        return None
    from rocm_lsp.features.hovers.native_hover import subject_at

    found = subject_at(analysis.project, analysis.path, offset)
    return _Subject(*found, "") if found else None


def _outside_python(analysis: AnyAnalysis, offset: int) -> _Subject | None:
    kind, guard = None, ""
    if isinstance(analysis, FileAnalysis):
        kind, guard = analysis.format, analysis.guard
    elif isinstance(analysis, NotebookAnalysis):
        if any(each.span.start <= offset < each.span.end for each in analysis.translation.commands):
            kind = Format.SHELL
    if kind is None:
        return None
    from rocm_lsp.features.hovers.file_hover import subject_at

    if not (found := subject_at(analysis.lines, kind, offset)):
        return None
    is_excused = guard and found[1].verdict is not Verdict.WORKS
    return _Subject(*found, f"**Not reported in this file:** {guard}." if is_excused else "")


def _for_chosen_gpus(settings: Settings, entry: Entry) -> str:
    if not (entry.by_gpu and settings.gpu_names):
        return ""
    groups: dict[str, list[str]] = {}
    for name in settings.gpu_names:
        if gpu := catalogue().gpu(name):
            groups.setdefault(TOPICS[entry.by_gpu](gpu), []).append(name)
    return " ".join(f"On {listing(names)}, {clause}." for clause, names in groups.items())


def _installed(settings: Settings, entry: Entry) -> str:
    """What a field of `torch.version` holds in the user's environment."""
    owner, _, name = entry.name.rpartition(".")
    if owner != "torch.version" and entry.name not in ("torch.version", "torch.__version__"):
        return ""
    build = installed_torch(find_environment(settings.root, settings.interpreter))
    if build is None or build.unreadable:
        return ""
    values = (
        f"`{each}` is {code_span(repr(build.fields[each])) if each in build.fields else 'not set'}"
        for each in (("hip", "rocm", "cuda") if name == "version" else (name,))
    )
    torch = f"torch {code_span(build.version)}, built for {build.flavour}"
    return f"**Installed:** {torch}, where {', '.join(values)}."


def _subject(analysis: Analysis, offset: int) -> _Subject | None:
    document = analysis.module.document
    block = document.block_at(offset)
    if block is None or not block.mended():
        return None
    context = Context(analysis.module, block)
    candidates = [
        (span, entry, event)
        for event in context.evaluation.events
        if isinstance(event, Use | Import | Literal | Call) and not event.in_helper
        for span, entry in _named_by(analysis, context, event, offset)
    ]
    if not candidates:
        return _inferred(analysis, context, offset)
    span, entry, event = min(candidates, key=lambda each: each[0].end - each[0].start)
    if entry.name.startswith("torch.Tensor.") and is_foreign(analysis, offset):
        return None
    node = event.statement if isinstance(event, Import) else event.node
    guard = "" if entry.verdict is Verdict.WORKS else guard_note(context, event, node)
    return _Subject(span, entry, guard)


def _named_by(
    analysis: Analysis, context: Context, event: Use | Import | Literal | Call, offset: int
) -> Iterator[tuple[Span, Entry]]:
    node = event.statement if isinstance(event, Import) else event.node
    document = context.module.document
    span = document.span(context.block, node)
    if isinstance(event, Use) and isinstance(node, ast.Attribute):
        span = document.name_span(context.block, node)
    if not span.start <= offset < span.end:
        return
    if isinstance(event, Use):
        yield span, event.entry
    elif isinstance(event, Call):
        for argument, _, atom, entry in catalogued_arguments(event):
            given = document.span(context.block, argument.node)
            if isinstance(atom, Const) and given.start <= offset < given.end:
                yield given, entry
    elif isinstance(event, Import):
        yield from _in_import(context, event, offset)
    else:
        yield from _in_string(analysis.text, event, span, offset)


def _inferred(analysis: Analysis, context: Context, offset: int) -> _Subject | None:
    if not analysis.blocks:
        return None
    for node in walk(*context.block.tree.statements):
        if isinstance(node, ast.Attribute):
            span = context.module.document.name_span(context.block, node)
            if span.start <= offset < span.end and (entry := method_entry(analysis, node, offset)):
                return _Subject(span, entry, "")
    return None


def _in_import(context: Context, event: Import, offset: int) -> Iterator[tuple[Span, Entry]]:
    document, block, statement = context.module.document, context.block, event.statement
    named = [(document.span(block, event.node), event.name)]
    if isinstance(statement, ast.ImportFrom) and statement.module:
        named.append((document.name_span(block, statement), statement.module))
    for span, name in named:
        if span.start <= offset < span.end and (
            entry := facts.api(name) or facts.module_entry(name)
        ):
            yield span, entry


def _in_string(text: str, event: Literal, span: Span, offset: int) -> Iterator[tuple[Span, Entry]]:
    known = catalogue()
    for _, content, _ in event.value.strings():
        device = known.get(Kind.DEVICE, content.partition(":")[0])
        entries = [known.get(kind, content) for kind in _WHOLE_STRINGS]
        entries.append(device if device and device.verdict is Verdict.WORKS else None)
        entries += [argument_entry(content), known.get(Kind.TRACE_NAME, content)]
        entries.append(known.get(Kind.FLAG, content.partition("=")[0]))
        entries += [e for name, e in known.names(Kind.PATH).items() if content.startswith(name)]
        yield from ((span, entry) for entry in entries if entry and " " not in content)
    for word in _WORD.finditer(text, *span):
        if word.start() <= offset < word.end():
            entry = known.get(Kind.TOOL, word[0]) or known.get(Kind.VARIABLE, word[0])
            if entry:
                yield Span(*word.span()), entry
