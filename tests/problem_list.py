"""Runs the workspace check, and reads the editor's list of problems."""

BAD = "import tensorrt\n"
COMMAND = "rocm-lsp.checkWorkspace"
EAGER = "from rocm_lsp.server import main_loop\nmain_loop.IDLE_SECONDS = 0.05\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # The server must never see the file half written.
        (folder / "next.tmp").write_text(text, encoding="utf-8")
        (folder / "next.tmp").replace(folder / name)


def check(client, **params):
    return client.request("workspace/executeCommand", command=COMMAND, **params)


def begin(client, **params):
    client.send(
        id="check", method="workspace/executeCommand", params={"command": COMMAND, **params}
    )


def listed(client):
    """What the editor's list of problems holds."""
    return {
        uri.removeprefix(client.uri("") + "/"): [each["code"] for each in found]
        for uri, found in client.shown.items()
    }


def await_list(client, expected):
    while listed(client) != expected:
        client.next_of("textDocument/publishDiagnostics")
