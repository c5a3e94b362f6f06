from pathlib import Path

from problem_list import write

MAIN = """\
import argparse


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--export", action="store_true")
    if {}parser.parse_args().export:
        import engine


if __name__ == "__main__":
    main()
"""
CLEAR, BLOCKED = MAIN.format(""), MAIN.format("not ")
FILES = {"engine.py": "\nimport tensorrt\n", "README.md": "```sh\npython a.py --export\n```\n"}
CAPABLE = {
    "window": {"showDocument": {"support": True}},
    "workspace": {"codeLens": {"refreshSupport": True}},
}


def opened(start, folder, text, **options):
    write(folder, {**FILES, "a.py": text})
    client = start().initialize(CAPABLE, **options)
    client.open(text)
    return client


def lenses(client):
    return client.request("textDocument/codeLens", textDocument={"uri": client.uri()})["result"]


def shown_by(client, command):
    client.request("workspace/executeCommand", **{k: command[k] for k in ("command", "arguments")})
    return client.seen_of("window/showDocument")[-1]


def test_the_lens_goes_to_the_blocker(start, tmp_path):
    client = opened(start, tmp_path, BLOCKED)
    assert "codeLensProvider" in client.offered
    [lens] = lenses(client)
    assert lens["range"]["start"]["line"] == 10
    assert lens["command"]["title"] == "ROCm: blocked at engine.py:2 (ROC101)"
    shown = shown_by(client, lens["command"])
    assert (shown["uri"], shown["selection"]["start"]["line"]) == (client.uri("engine.py"), 1)


def test_the_lens_follows_a_save_and_opens_the_plan(start, tmp_path):
    client = opened(start, tmp_path, BLOCKED)
    lenses(client)
    write(tmp_path, {"a.py": f"\n{CLEAR}"})
    client.change(2, {"text": f"\n{CLEAR}"})
    client.notify("textDocument/didSave", textDocument={"uri": client.uri()})
    client.next_of("workspace/codeLens/refresh")
    [lens] = lenses(client)
    assert (lens["range"]["start"]["line"], lens["command"]["title"]) == (
        11,
        "ROCm: no known blocker",
    )
    page = Path(shown_by(client, lens["command"])["uri"].removeprefix("file://")).read_text()
    assert "python a.py --export" in page
    assert "blocked" in page


def test_the_editors_settings_count(start, tmp_path):
    client = opened(start, tmp_path, BLOCKED, initializationOptions={"ignore": ["ROC101"]})
    assert lenses(client)[0]["command"]["title"] == "ROCm: no known blocker"
    client = opened(start, tmp_path, BLOCKED, initializationOptions={"planLens": False})
    assert lenses(client) == []


def test_only_a_script_has_one(start, tmp_path):
    assert lenses(opened(start, tmp_path, f'"""\n{BLOCKED}"""\n')) == []


def test_other_requests_do_not_wait_for_it_and_it_can_be_cancelled(start, tmp_path):
    client = opened(start, tmp_path, BLOCKED)
    client.send(
        id="lens", method="textDocument/codeLens", params={"textDocument": {"uri": client.uri()}}
    )
    client.hover()
    client.notify("$/cancelRequest", id="lens")
    assert client.answer_to("lens")["error"]["code"] == -32800


def test_a_plan_that_fails_says_so(start, tmp_path):
    client = opened(start, tmp_path, BLOCKED)
    write(tmp_path, {"rocm-lsp.toml": "gpus = 1"})
    assert "error" in client.request("workspace/executeCommand", command="rocm-lsp.showPlan")
    assert "No plan was made" in client.seen_of("window/showMessage")[-1]["message"]
