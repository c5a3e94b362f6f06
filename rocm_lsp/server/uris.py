"""URIs as paths and back, also where the editor and the server run on different systems."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from rocm_lsp.text.patterns import regex

CELL_SCHEME = "vscode-notebook-cell"
WSL_DRIVES = "/mnt"

_DRIVE = regex(r"/?([A-Za-z]):(?=/|$)")
_WSL_HOSTS = ("wsl$", "wsl.localhost")
_REMOTE_AUTHORITY = regex(r"[+:]")
"""As in `wsl+Ubuntu`, `ssh-remote+gpu` or code-server's `host:8080`. No share is named so."""


def file_path(uri: str) -> Path | None:
    name = file_name(uri, sys.platform == "win32", os.environ.get("WSL_DISTRO_NAME", ""))
    return Path(name).absolute() if name else None


def file_name(uri: str, on_windows: bool, wsl_distribution: str = "") -> str | None:
    """Where the server finds the file, with forward slashes. A cell has none of its own."""
    try:
        scheme, host, path, _, _ = urlsplit(uri)
    except ValueError:
        return None
    host, path = (unquote(part, errors="surrogateescape") for part in (host, path))
    if scheme not in ("file", "vscode-remote") or not path or "\0" in host + path:
        return None
    if scheme != "file" or host.lower() == "localhost":
        host = ""
    elif _DRIVE.fullmatch(host):
        host, path = "", f"/{host}{path}"
    elif not host and path.startswith("//"):
        host, _, in_share = path.lstrip("/").partition("/")
        path = f"/{in_share}"
    if host:
        _, distribution, *rest = path.split("/")
        if host.lower() in _WSL_HOSTS and distribution.lower() == wsl_distribution.lower():
            return "/" + "/".join(rest)
        return f"//{host}{path}"
    if (drive := _DRIVE.match(path)) and (on_windows or wsl_distribution):
        letter, in_drive = drive[1].lower(), path[drive.end() :] or "/"
        return f"{letter}:{in_drive}" if on_windows else f"{WSL_DRIVES}/{letter}{in_drive}"
    return path


def notebook_of(uri: str) -> str:
    """The URI of the file that holds a cell. Any other URI stays as it is."""
    scheme, _, rest = uri.partition(":")
    if scheme != CELL_SCHEME or not rest.startswith("/"):
        return uri
    authority = rest.split("/")[2] if rest.startswith("//") else ""
    is_remote = _REMOTE_AUTHORITY.search(unquote(authority))
    return f"{'vscode-remote' if is_remote else 'file'}:{rest}"


def uri_in(folders: Mapping[Path, str], path: Path) -> str:
    """It starts as the editor spelled the folder, since only the editor knows what it can open."""
    if holders := [folder for folder in folders if folder in path.parents]:
        folder = max(holders)
        name = quote(path.relative_to(folder).as_posix(), errors="surrogateescape")
        return f"{folders[folder].removesuffix('/')}/{name}"
    return path.absolute().as_uri()
