"""A blocking protocol client, thin enough that a stopwatch around it times the server."""

import json
import subprocess
import sysconfig
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import psutil

Message = dict[str, Any]
Position = tuple[int, int]


def program(name: str) -> str:
    """The one that is installed beside this Python."""
    return str(Path(sysconfig.get_path("scripts")) / name)


class Client:
    """Takes pushed diagnostics, as an editor with few capabilities does.

    One that `pulls` cannot be told of more later, so each answer that it gets is whole.
    """

    def __init__(self, tool: str, root: Path, *, pulls: bool = False) -> None:
        pipe, self._pulls = subprocess.PIPE, pulls
        self._process = subprocess.Popen(
            [program(tool), "server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=root
        )
        self._ids = count()
        self._versions: dict[Path, int] = {}
        self.answered: set[int] = set()
        folders = [{"uri": root.as_uri(), "name": root.name}]
        able = {"textDocument": {"diagnostic": {}}} if pulls else {}
        self.request("initialize", processId=None, capabilities=able, workspaceFolders=folders)
        self.notify("initialized")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    @property
    def megabytes(self) -> float:
        return psutil.Process(self._process.pid).memory_info().rss / 1e6

    def notify(self, method: str, /, **params: Any) -> None:
        self._send({"method": method, "params": params})

    def start(self, method: str, /, **params: Any) -> int:
        """Send a request without waiting for its answer."""
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        return number

    def request(self, method: str, /, **params: Any) -> Any:
        number = self.start(method, **params)
        answer = self._wait(lambda message: "method" not in message and message["id"] == number)
        if "error" in answer:
            raise RuntimeError(f"{method} failed: {answer['error']}")
        return answer["result"]

    def open(self, path: Path, text: str) -> list[Message]:
        self._versions[path] = 1
        document = {"uri": path.as_uri(), "languageId": "python", "version": 1, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)
        return self._diagnostics(path)

    def replace_rows(self, path: Path, start: int, end: int, text: str) -> list[Message]:
        return self.replace(path, (start, 0), (end, 0), text)

    def replace(self, path: Path, start: Position, end: Position, text: str) -> list[Message]:
        self._versions[path] += 1
        places = ({"line": row, "character": column} for row, column in (start, end))
        ends = dict(zip(("start", "end"), places, strict=True))
        self.notify(
            "textDocument/didChange",
            textDocument={"uri": path.as_uri(), "version": self._versions[path]},
            contentChanges=[{"range": ends, "text": text}],
        )
        return self._diagnostics(path)

    def settle(self) -> None:
        """Wait until the server has nothing left to do."""
        process = psutil.Process(self._process.pid)
        while process.cpu_percent(0.2) > 20:
            pass

    def close(self, path: Path) -> None:
        self.notify("textDocument/didClose", textDocument={"uri": path.as_uri()})

    def _diagnostics(self, path: Path) -> list[Message]:
        if self._pulls:
            document = {"uri": path.as_uri()}
            return self.request("textDocument/diagnostic", textDocument=document)["items"]
        wanted = (path.as_uri(), self._versions[path])

        def is_wanted(message: Message) -> bool:
            is_report = message.get("method") == "textDocument/publishDiagnostics"
            return is_report and wanted == (
                message["params"]["uri"],
                message["params"].get("version"),
            )

        return self._wait(is_wanted)["params"]["diagnostics"]

    def _send(self, message: Message) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()

    def _wait(self, is_wanted: Callable[[Message], bool]) -> Message:
        while not is_wanted(message := self._receive()):
            if "method" not in message:
                self.answered.add(message["id"])
            elif "id" in message:
                self._send({"id": message["id"], "result": None})
        return message

    def _receive(self) -> Message:
        headers = {}
        while line := self._process.stdout.readline().strip():
            name, _, value = line.partition(b":")
            headers[name.lower()] = value
        if not headers:
            raise RuntimeError("the server ended")
        return json.loads(self._process.stdout.read(int(headers[b"content-length"])))
