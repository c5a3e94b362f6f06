"""A client that sends whatever it is told to, and sees every message in order."""

import json
import subprocess
import sys
import threading
from copy import deepcopy
from itertools import count

from rocm_lsp.text.lines import LINE_END

_SECONDS_UNTIL_HUNG = 300
_UNIT_BYTES = {"utf-8": 1, "utf-16": 2, "utf-32": 4}


class RawClient:
    def __init__(self, folder, prelude="", command=None, **popen):
        """`prelude` is Python that runs in the server's process first, to plant a fault."""
        script = f"{prelude}\nfrom rocm_lsp.cli.main import main\nmain(['server'])"
        self.folder = folder
        self.process = subprocess.Popen(
            command or [sys.executable, "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **popen,
        )
        self.seen = []
        self.shown = {}
        """By URI, the diagnostics last published, unless there were none."""
        self._ids = count(1)
        self._watchdog = threading.Timer(_SECONDS_UNTIL_HUNG, self.process.kill)
        self._watchdog.start()

    def stop(self):
        self._watchdog.cancel()
        with self.process:
            self.process.kill()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send_body(self, body):
        self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def send(self, **message):
        self.send_body(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, **params):
        self.send(method=method, params=params)

    def read_until(self, wanted):
        while True:
            header = self.process.stdout.readline()
            assert header.startswith(b"Content-Length: ")
            while self.process.stdout.readline().strip():
                pass
            self.seen.append(json.loads(self.process.stdout.read(int(header.split()[1]))))
            if self.seen[-1].get("method") == "textDocument/publishDiagnostics":
                params = self.seen[-1]["params"]
                self.shown[params["uri"]] = params["diagnostics"]
                self.shown = {uri: found for uri, found in self.shown.items() if found}
            if wanted(self.seen[-1]):
                return self.seen[-1]

    def answer_to(self, request_id):
        return self.read_until(lambda each: "method" not in each and each["id"] == request_id)

    def next_of(self, method):
        return self.read_until(lambda each: each.get("method") == method)

    def seen_of(self, method):
        return [each["params"] for each in self.seen if each.get("method") == method]

    def request(self, method, **params):
        request_id = next(self._ids)
        self.send(id=request_id, method=method, **({"params": params} if params else {}))
        return self.answer_to(request_id)

    def initialize(self, capabilities=None, *, takes_actions=True, **params):
        params = {"processId": None, "rootUri": self.folder.as_uri(), **params}
        capabilities = deepcopy(capabilities or {})
        if takes_actions:
            actions = capabilities.setdefault("textDocument", {}).setdefault("codeAction", {})
            actions["codeActionLiteralSupport"] = {"codeActionKind": {"valueSet": []}}
            actions["isPreferredSupport"] = True
        answer = self.request("initialize", capabilities=capabilities, **params)
        self.offered = answer["result"]["capabilities"]
        self.notify("initialized")
        return self

    def uri(self, name="a.py"):
        return name if ":" in name else (self.folder / name).as_uri()

    def open(self, text, name="a.py", language="python"):
        item = {"uri": self.uri(name), "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", textDocument=item)

    def close(self, name="a.py"):
        self.notify("textDocument/didClose", textDocument={"uri": self.uri(name)})

    def change(self, version, change, name="a.py"):
        document = {"uri": self.uri(name), "version": version}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[change])

    def published(self, name="a.py"):
        """The next publication for a document."""
        while True:
            params = self.next_of("textDocument/publishDiagnostics")["params"]
            if params["uri"] == self.uri(name):
                return params

    def codes(self, name="a.py"):
        return [each["code"] for each in self.published(name)["diagnostics"]]

    def hover(self, line=0, character=0, name="a.py"):
        position = {"line": line, "character": character}
        document = {"uri": self.uri(name)}
        return self.request("textDocument/hover", textDocument=document, position=position)

    def actions(self, line, name="a.py", **context):
        start, end = {"line": line, "character": 0}, {"line": line, "character": 999}
        return self.request(
            "textDocument/codeAction",
            textDocument={"uri": self.uri(name)},
            range={"start": start, "end": end},
            context={"diagnostics": [], **context},
        )["result"]

    def pull(self, name="a.py"):
        answer = self.request("textDocument/diagnostic", textDocument={"uri": self.uri(name)})
        return answer["result"]["items"]

    def hints(self, name="a.py"):
        """Each as its line, column and label."""
        range_ = {"start": {"line": 0, "character": 0}, "end": {"line": 9999, "character": 0}}
        document = {"uri": self.uri(name)}
        hints = self.request("textDocument/inlayHint", textDocument=document, range=range_)
        return [
            (each["position"]["line"], each["position"]["character"], each["label"])
            for each in hints["result"]
        ]


def position_after(text, encoding="utf-16"):
    """Counted as an editor does, and with none of the server's code."""
    lines = LINE_END.split(text)
    codec = encoding if encoding == "utf-8" else f"{encoding}-le"
    units = len(lines[-1].encode(codec, "surrogatepass")) // _UNIT_BYTES[encoding]
    return {"line": len(lines) - 1, "character": units}


def applied(text, edits, encoding="utf-16"):
    """Raises if a position is not in the text."""
    starts = [0, *(end.end() for end in LINE_END.finditer(text))]

    def offset(position):
        offsets = range(starts[position["line"]], len(text) + 1)
        return next(n for n in offsets if position_after(text[:n], encoding) == position)

    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: offset(edit["range"]["start"])):
        start = offset(edit["range"]["start"])
        assert start >= done
        pieces += [text[done:start], edit["newText"]]
        done = offset(edit["range"]["end"])
    return "".join([*pieces, text[done:]])
