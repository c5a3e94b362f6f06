"""Findings as diagnostics: pulled by the clients that can, pushed to the rest, never both."""

from collections.abc import Iterable

from lsprotocol import types

from rocm_lsp.features.results import Finding
from rocm_lsp.features.target_view import closed_branches
from rocm_lsp.features.workspace import AnyAnalysis
from rocm_lsp.rules.registry import SYNTAX_ERROR
from rocm_lsp.server import convert
from rocm_lsp.server.documents import Document
from rocm_lsp.server.notebooks import Notebook
from rocm_lsp.server.server import NAME, Server

ByUri = dict[str, list[types.Diagnostic]]


def register(server: Server) -> None:
    if server.session.client.pulls_diagnostics:
        options = types.DiagnosticOptions(
            identifier=NAME, inter_file_dependencies=True, workspace_diagnostics=False
        )
        server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, options)(pull)


def pull(
    server: Server, params: types.DocumentDiagnosticParams
) -> types.RelatedFullDocumentDiagnosticReport:
    uri = params.text_document.uri
    document = server.session.holder(uri)
    found = compute(server, document) if document and not _is_pushed(server, document) else {}
    return types.RelatedFullDocumentDiagnosticReport(found.get(uri, []))


def compute(server: Server, document: Document) -> ByUri:
    session = server.session
    found: ByUri = {uri: [] for uri in document.uris}
    with server.messages.containing_errors():
        analysis = session.analyse(document)
        for finding in shown(analysis):
            uri = document.part_at(finding.span.start).document.uri
            found[uri].append(convert.diagnostic(session, document, finding))
        if session.client.dims_code and not analysis.settings.excludes(analysis.path):
            for span, where in closed_branches(analysis).items():
                uri = document.part_at(span.start).document.uri
                found[uri].append(convert.dimmed(session, document, span, where))
    return found


def shown(analysis: AnyAnalysis) -> list[Finding]:
    """Syntax errors are left to the user's Python server."""
    if analysis.settings.excludes(analysis.path):
        return []
    return [finding for finding in analysis.findings if finding.rule is not SYNTAX_ERROR]


def push(server: Server, document: Document, found: ByUri) -> None:
    if _is_pushed(server, document):
        for uri, diagnostics in found.items():
            part = document.parts.get(uri)
            server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(
                    uri, diagnostics, part.document.version if part else None
                )
            )


def clear(server: Server, document: Document, uris: Iterable[str]) -> None:
    for uri in uris if _is_pushed(server, document) else ():
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


def _is_pushed(server: Server, document: Document) -> bool:
    """An editor pulls for the cell that was edited at best, though the others change with it."""
    return isinstance(document, Notebook) or not server.session.client.pulls_diagnostics


def ask_for_pull(server: Server) -> None:
    session = server.session
    if session.changed_unseen and session.client.refreshes_diagnostics:
        server.workspace_diagnostic_refresh(None)
    if (session.changed_unseen or session.hints_in_doubt) and session.client.refreshes_hints:
        server.workspace_inlay_hint_refresh(None)
    session.changed_unseen = session.hints_in_doubt = False
