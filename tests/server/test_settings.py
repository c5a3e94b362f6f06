from problem_list import BAD, EAGER, await_list, check, write

ASKS = {"workspace": {"configuration": True, "workspaceFolders": True}}


def answer_configuration(client, by_scope):
    question = client.next_of("workspace/configuration")
    scopes = [item.get("scopeUri") for item in question["params"]["items"]]
    client.send(id=question["id"], result=[by_scope[scope] for scope in scopes])


def test_each_workspace_folder_has_its_own_settings(start):
    client = start()
    outer, inner = ({"uri": client.uri(name), "name": name} for name in ("a", "a/b"))
    sections = {None: None, outer["uri"]: {"ignore": ["ROC1"]}, inner["uri"]: {"ignore": None}}
    client.initialize(ASKS, workspaceFolders=[outer])
    answer_configuration(client, sections)
    for name, codes in {"x.py": ["ROC101"], "a/x.py": [], "a/b/x.py": []}.items():
        client.open(BAD, name)
        assert client.codes(name) == codes

    client.notify("workspace/didChangeWorkspaceFolders", event={"added": [inner], "removed": []})
    answer_configuration(client, sections)
    assert client.codes("a/b/x.py") == ["ROC101"]

    client.notify("workspace/didChangeWorkspaceFolders", event={"added": [], "removed": [outer]})
    answer_configuration(client, sections)
    assert client.codes("a/x.py") == ["ROC101"]


def test_a_change_on_disk_is_noticed_while_the_editor_is_silent(start, tmp_path):
    client = start().initialize()
    client.open(BAD)
    assert client.codes() == ["ROC101"]
    (tmp_path / "rocm-lsp.toml").write_text('ignore = ["ROC101"]')
    assert client.codes() == []


def test_an_open_file_follows_what_it_reads_with_no_watcher(start, tmp_path):
    client = start(EAGER).initialize()
    client.open(
        'import torch\nfrom vendor import READY\nif READY:\n    torch.version.cuda.split(".")'
    )
    client.published()
    for test, codes in {"cuda.is_available()": ["ROC201"], "version.cuda is not None": []}.items():
        write(tmp_path, {"vendor.py": f"import torch\nREADY = torch.{test}"})
        await_list(client, {"a.py": codes} if codes else {})

    client.open("cupy-cuda12x\n", "requirements.txt", "")
    assert client.codes("requirements.txt")
    write(tmp_path, {"requirements-rocm.txt": "numpy\n"})
    assert not client.codes("requirements.txt")
    write(tmp_path, {"requirements-rocm.txt": "-r requirements.txt\n"})
    assert client.codes("requirements.txt")


def test_the_list_of_gpus_marks_the_documents_targets(start, tmp_path):
    (tmp_path / "rocm-lsp.toml").write_text('gpus = ["MI300X"]')
    gpus = start().initialize().request("rocm-lsp/listGpus", uri=(tmp_path / "a.py").as_uri())
    targets = {gpu["name"]: gpu["target"] for gpu in gpus["result"]}
    assert [name for name in targets if targets[name]] == ["gfx942"]
    assert "gfx1100" in targets
    assert [name for gpu in gpus["result"] for name in gpu["chosenAs"]] == ["MI300X"]


def test_a_secret_in_a_url_is_in_no_message(start, tmp_path):
    url = "https://bot:hunter2@example.invalid/whl/cu124"
    write(
        tmp_path,
        {"sub/rocm-lsp.toml": f'gpus = ["{url}"]', "run.sh": f"pip install torch -i {url}"},
    )
    client = start().initialize()
    check(client)
    client.open(BAD, "sub/a.py")
    client.published("sub/a.py")
    client.open(f"x = 1  # rocm: ignore[{url}]\n", "b.py")
    assert client.published("b.py")
    client.request("workspace/executeCommand", command=url)
    assert client.shown[client.uri("run.sh")]
    assert str(client.seen).count("example.invalid") >= 3
    assert "hunter2" not in str(client.seen)
