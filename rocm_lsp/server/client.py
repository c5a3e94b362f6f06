"""What the editor can do, as far as it changes our answers."""

from operator import attrgetter
from typing import Any

from lsprotocol import types
from msgspec import Struct

_OF_LITERALS = (
    "code_action_literal_support",
    "is_preferred_support",
    "disabled_support",
    "data_support",
)


class Client(Struct, frozen=True):
    pulls_diagnostics: bool
    refreshes_diagnostics: bool
    shows_related_information: bool
    dims_code: bool
    refreshes_hints: bool
    refreshes_lenses: bool
    renders_markdown: bool
    resolves_edits: bool
    takes_actions: bool
    prefers_actions: bool
    shows_disabled_actions: bool
    checks_edit_versions: bool
    answers_configuration: bool
    registers_configuration: bool
    watches_files: bool
    shows_progress: bool
    shows_documents: bool

    @classmethod
    def of(cls, capabilities: types.ClientCapabilities) -> "Client":
        def get(name: str) -> Any:
            """`None` if the client left out any part of the dotted name."""
            try:
                return attrgetter(name)(capabilities)
            except AttributeError:
                return None

        pulls = get("text_document.diagnostic") is not None
        hover_formats = get("text_document.hover.content_format") or ()
        resolvable = get("text_document.code_action.resolve_support.properties") or ()
        tags = get("text_document.publish_diagnostics.tag_support.value_set") or ()
        return cls(
            pulls_diagnostics=pulls,
            refreshes_diagnostics=pulls and bool(get("workspace.diagnostics.refresh_support")),
            shows_related_information=bool(
                get("text_document.publish_diagnostics.related_information")
                or get("text_document.diagnostic.related_information")
            ),
            dims_code=types.DiagnosticTag.Unnecessary in tags,
            refreshes_hints=bool(get("workspace.inlay_hint.refresh_support")),
            refreshes_lenses=bool(get("workspace.code_lens.refresh_support")),
            renders_markdown=types.MarkupKind.Markdown in hover_formats[:1],
            resolves_edits=bool(get("text_document.code_action.data_support"))
            and "edit" in resolvable,
            # Each of the later capabilities is about such literals, and so implies them.
            takes_actions=any(get(f"text_document.code_action.{each}") for each in _OF_LITERALS),
            prefers_actions=bool(get("text_document.code_action.is_preferred_support")),
            shows_disabled_actions=bool(get("text_document.code_action.disabled_support")),
            checks_edit_versions=bool(get("workspace.workspace_edit.document_changes")),
            answers_configuration=bool(get("workspace.configuration")),
            registers_configuration=bool(
                get("workspace.did_change_configuration.dynamic_registration")
            ),
            watches_files=bool(get("workspace.did_change_watched_files.dynamic_registration")),
            shows_progress=bool(get("window.work_done_progress")),
            shows_documents=bool(get("window.show_document.support")),
        )
