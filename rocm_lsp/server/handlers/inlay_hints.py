"""The target's values, shown in line."""

from lsprotocol import types

from rocm_lsp.features.target_view import Hint, inlay_hints
from rocm_lsp.server.server import Server
from rocm_lsp.text.edits import Span
from rocm_lsp.text.secrets import without_secrets


def register(server: Server) -> None:
    server.feature(types.TEXT_DOCUMENT_INLAY_HINT)(answer)


def answer(server: Server, params: types.InlayHintParams) -> list[types.InlayHint]:
    session = server.session
    if not (opened := session.find(params.text_document.uri)):
        return []
    document, part = opened
    span = part.span(session.positions, params.range)

    def hints() -> list[Hint]:
        analysis = session.analyse(document)
        return [] if analysis.settings.excludes(analysis.path) else inlay_hints(analysis, span)

    return [
        types.InlayHint(
            part.range(session.positions, Span(hint.offset, hint.offset)).start,
            without_secrets(hint.label),
            tooltip=without_secrets(hint.tooltip) or None,
            padding_left=True,
        )
        for hint in session.attempt(hints) or ()
    ]
