"""Our results in the protocol's terms."""

from collections.abc import Iterable

from lsprotocol import types

from rocm_lsp.features.results import Finding, Related
from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.model import Rule
from rocm_lsp.server.documents import Document
from rocm_lsp.server.server import NAME
from rocm_lsp.server.session import Session
from rocm_lsp.text.edits import Edit, Span
from rocm_lsp.text.secrets import without_secrets

_SEVERITIES = {
    Verdict.BREAKS: types.DiagnosticSeverity.Warning,
    Verdict.DIFFERS: types.DiagnosticSeverity.Warning,
    Verdict.DEPRECATED: types.DiagnosticSeverity.Information,
    Verdict.UNCHECKED: types.DiagnosticSeverity.Information,
}
_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))


def location(session: Session, document: Document, span: Span) -> types.Location:
    part = document.part_at(span.start)
    return types.Location(part.document.uri, part.range(session.positions, span))


def diagnostic(session: Session, document: Document, finding: Finding) -> types.Diagnostic:
    related = finding.related if session.client.shows_related_information else ()
    return types.Diagnostic(
        range=location(session, document, finding.span).range,
        message=without_secrets(finding.message),
        severity=_severity(finding),
        code=finding.rule.code,
        code_description=types.CodeDescription(finding.sources[0]) if finding.sources else None,
        source=NAME,
        tags=[types.DiagnosticTag.Deprecated] if finding.verdict is Verdict.DEPRECATED else None,
        related_information=[_related(session, document, each) for each in related] or None,
    )


def about_file(rule: Rule, message: str) -> types.Diagnostic:
    severity = _SEVERITIES[rule.verdict]
    return types.Diagnostic(_TOP, without_secrets(message), severity, rule.code, source=NAME)


def from_closed_cell(found: types.Diagnostic, cell: int) -> types.Diagnostic:
    """Cells have no URIs until the editor opens their notebook, so the message gives the place.

    `data` gives it too, for an editor that can go there.
    """
    message = f"Cell {cell}, line {found.range.start.line + 1}: {found.message}"
    data = {"cell": cell, "range": found.range}
    return types.Diagnostic(
        _TOP, message, found.severity, found.code, found.code_description, NAME, data=data
    )


def dimmed(session: Session, document: Document, span: Span, where: str) -> types.Diagnostic:
    return types.Diagnostic(
        range=location(session, document, span).range,
        message=f"Not reached on {where}",
        severity=types.DiagnosticSeverity.Hint,
        source=NAME,
        tags=[types.DiagnosticTag.Unnecessary],
    )


def workspace_edit(
    session: Session, document: Document, edits: Iterable[Edit]
) -> types.WorkspaceEdit:
    changes: dict[str, list[types.TextEdit]] = {}
    for edit in sorted(edits, key=lambda edit: edit.span):
        place = location(session, document, edit.span)
        changes.setdefault(place.uri, []).append(types.TextEdit(place.range, edit.text))
    if not session.client.checks_edit_versions:
        return types.WorkspaceEdit(changes=changes)
    versioned = []
    for uri, in_part in changes.items():
        version = document.parts[uri].document.version
        target = types.OptionalVersionedTextDocumentIdentifier(uri, version)
        versioned.append(types.TextDocumentEdit(target, in_part))
    return types.WorkspaceEdit(document_changes=versioned)


def _severity(finding: Finding) -> types.DiagnosticSeverity:
    if finding.verdict is Verdict.BREAKS and finding.at_import:
        return types.DiagnosticSeverity.Error
    return _SEVERITIES.get(finding.verdict, types.DiagnosticSeverity.Hint)


def _related(
    session: Session, document: Document, related: Related
) -> types.DiagnosticRelatedInformation:
    if related.path == document.path:
        span = Span(*(document.lines.offset(related.row, column) for column in related.columns))
        place = location(session, document, span)
    else:
        range_ = session.positions.range_in_line(related.row, related.line, related.columns)
        place = types.Location(session.uri_of(related.path), range_)
    return types.DiagnosticRelatedInformation(place, without_secrets(related.message))
