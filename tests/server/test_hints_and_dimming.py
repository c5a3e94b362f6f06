SOURCE = """\
import torch
from flags import IS_HIP
version = "😀", torch.version.cuda
if IS_HIP:
    pass
else:
    print("😀")
"""
CAPABILITIES = {
    "textDocument": {"diagnostic": {}, "publishDiagnostics": {"tagSupport": {"valueSet": [1, 2]}}},
    "workspace": {"diagnostics": {"refreshSupport": True}, "inlayHint": {"refreshSupport": True}},
}
HINTS = [(2, 34, "None on ROCm"), (3, 9, "always true on ROCm")]


def opened(client):
    (client.folder / "flags.py").write_text("import torch\nIS_HIP = torch.version.hip is not None")
    client.open(SOURCE)
    return client


def test_hints_and_dimming_follow_their_switches(start):
    client = opened(start().initialize(CAPABILITIES))

    def switch(**settings):
        client.notify("workspace/didChangeConfiguration", settings={"rocm-lsp": settings})
        for method in ("workspace/diagnostic/refresh", "workspace/inlayHint/refresh"):
            client.send(id=client.next_of(method)["id"], result=None)
        return client.hints(), client.pull()

    assert client.offered["inlayHintProvider"]
    assert client.hints() == HINTS
    [dimmed] = client.pull()
    assert (dimmed["severity"], dimmed["tags"]) == (4, [1])
    assert dimmed["range"] == {
        "start": {"line": 6, "character": 4},
        "end": {"line": 6, "character": 15},
    }
    assert switch(inlayHints=False) == ([], [dimmed])
    assert switch(dimBranches=False) == (HINTS, [])
    assert switch(exclude=["a.py"]) == ([], [])
    assert switch() == (HINTS, [dimmed])


def test_hints_are_refreshed_when_an_import_changes_and_only_tags_can_dim(start):
    client = opened(start().initialize({"workspace": CAPABILITIES["workspace"]}))
    assert client.codes() == []
    client.open("import torch\nIS_HIP = torch.version.hip is None", "flags.py")
    client.next_of("workspace/inlayHint/refresh")
    assert client.hints()[-1] == (3, 9, "always false on ROCm")


def test_a_branch_that_only_the_chosen_gpu_skips_names_it(start):
    dims = {"textDocument": {"publishDiagnostics": {"tagSupport": {"valueSet": [1]}}}}
    client = start().initialize(dims, initializationOptions={"gpus": ["RX 9070 XT"]})
    client.open(
        "import torch\nif torch.cuda.get_device_properties(0).warp_size == 64:\n    wide()\n"
    )
    assert "Not reached on RX 9070 XT" in [
        each["message"] for each in client.published()["diagnostics"]
    ]
