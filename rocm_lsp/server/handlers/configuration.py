"""The editor's settings, and its news of files on disk."""

import re
from pathlib import Path
from typing import Any

from lsprotocol import types
from msgspec.structs import replace

from rocm_lsp.features.config.configuration import CONFIG_FILE, PROJECT_FILES, SECTION
from rocm_lsp.features.config.options import Options
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.server.documents import document_path
from rocm_lsp.server.server import Server

LIST_GPUS = "rocm-lsp/listGpus"

# An editor keeps these in our section for its own use.
_CLIENT_KEYS = ("enable", "path", "trace")
_WATCHED = ("*.py", CONFIG_FILE, *PROJECT_FILES)


def register(server: Server) -> None:
    server.feature(types.INITIALIZED)(initialized)
    server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(did_change_configuration)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(did_change_watched_files)
    server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(did_change_workspace_folders)
    server.feature(LIST_GPUS)(list_gpus)


def read_initialization_options(server: Server, table: object) -> None:
    for wrapper in ("settings", SECTION):
        if isinstance(table, dict) and wrapper in table:
            table = table[wrapper]
    session = server.session
    session.editor_options = replace(session.editor_options, at_start=_parse(table))


def initialized(server: Server, params: types.InitializedParams) -> None:
    client = server.session.client
    wanted: dict[str, object] = {}
    if client.registers_configuration:
        # Given a section, VS Code would send its value, which is blind to workspace folders.
        options = {} if client.answers_configuration else {"section": SECTION}
        wanted[types.WORKSPACE_DID_CHANGE_CONFIGURATION] = options
    if client.watches_files:
        watchers = [{"globPattern": f"**/{name}"} for name in _WATCHED]
        wanted[types.WORKSPACE_DID_CHANGE_WATCHED_FILES] = {"watchers": watchers}
    if wanted:
        registrations = [types.Registration(name, name, each) for name, each in wanted.items()]
        server.client_register_capability(types.RegistrationParams(registrations))
    _ask_for_section(server)


def did_change_configuration(server: Server, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and SECTION in params.settings:
        _adopt_sections(server, {None: params.settings[SECTION]})
    else:
        _ask_for_section(server)


def did_change_watched_files(server: Server, params: types.DidChangeWatchedFilesParams) -> None:
    server.session.surroundings_changed(change.uri for change in params.changes)


def did_change_workspace_folders(
    server: Server, params: types.DidChangeWorkspaceFoldersParams
) -> None:
    server.session.set_folders(server.folders())
    _ask_for_section(server)


def list_gpus(server: Server, params: Any) -> list[dict[str, object]]:
    """Every known GPU, and whether the settings for the document at `uri` target it."""
    session = server.session
    folder = document_path(str(getattr(params, "uri", "")), session.folder).parent
    settings = session.configure(folder).settings
    return [
        {
            "name": gpu.name,
            "family": gpu.family,
            "products": gpu.products,
            "target": gpu in settings.gpus,
            "chosenAs": [name for name in (gpu.name, *gpu.products) if name in settings.gpu_names],
        }
        for gpu in catalogue().gpus.values()
    ]


def _ask_for_section(server: Server) -> None:
    if not server.session.client.answers_configuration:
        return
    scopes: dict[Path | None, str | None] = {None: None}
    scopes.update(server.session.folders.items() if server.workspace.folders else ())
    items = [types.ConfigurationItem(uri, SECTION) for uri in scopes.values()]
    server.workspace_configuration(
        types.ConfigurationParams(items),
        lambda tables: _adopt_sections(server, dict(zip(scopes, tables or (), strict=False))),
    )


def _adopt_sections(server: Server, tables: dict[Path | None, object]) -> None:
    """The table under `None` is for files outside every workspace folder."""
    session = server.session
    session.editor_options = replace(
        session.editor_options,
        section=_parse(tables.get(None)),
        by_root=tuple((root, _parse(table)) for root, table in tables.items() if root),
    )
    session.surroundings_changed()


def _parse(table: object) -> Options:
    """Editors write an unset value as null, and often spell keys in camelCase."""
    if isinstance(table, dict):
        table = {
            re.sub(r"(?<=[a-z])(?=[A-Z])", "-", key).lower(): value
            for key, value in table.items()
            if value is not None and key not in _CLIENT_KEYS
        }
    # Lua cannot tell an empty table from an empty list.
    return Options.parse(table or {}, "editor settings", from_user=True)
