"""A lens above a script's `if __name__ == "__main__":`, with the verdict for running it."""

import json
import re
from functools import partial
from pathlib import Path
from shlex import join
from typing import NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.server.documents import Document
from rocm_lsp.server.plans.commands import SHOW_PLACE, SHOW_PLAN
from rocm_lsp.server.plans.runs import Run, Runs
from rocm_lsp.server.protocol import Command, RequestId
from rocm_lsp.server.server import Server
from rocm_lsp.syntax.masking import mask
from rocm_lsp.text.patterns import regex

_MAIN = regex(r"""^if\b(?=.*\b__name__\b).*["']__main__["']""", re.MULTILINE)


class _Question(NamedTuple):
    path: Path
    settings: Settings


class Lenses:
    """A request is answered once its verdict is there, and holds up nothing meanwhile."""

    def __init__(self, server: Server, runs: Runs) -> None:
        self._server, self._runs = server, runs
        self._known: dict[_Question, types.Command | None] = {}
        self._under_way: dict[_Question, Run] = {}
        self._waiting: dict[RequestId, str] = {}
        """With their URIs."""
        self._saves = server.session.saves
        server.protocol.add_slow_feature(
            types.TEXT_DOCUMENT_CODE_LENS, Command(self._ask, self._cancel)
        )

    def follow_editor(self) -> None:
        """To be called after each message, which may have told of a save or of settings."""
        if self._saves != (saves := self._server.session.saves):
            had_any = bool(self._known)
            for run in self._under_way.values():
                self._runs.drop(run)
            self._saves, self._known, self._under_way = saves, {}, {}
            self._answer_waiting()
            if had_any and self._server.session.client.refreshes_lenses:
                self._server.workspace_code_lens_refresh(None)

    def _ask(self, request_id: RequestId, params: types.CodeLensParams) -> None:
        self._waiting[request_id] = params.text_document.uri
        self._answer_waiting()

    def _cancel(self, request_id: RequestId) -> None:
        """The run goes on, since the editor will ask again."""
        if self._waiting.pop(request_id, None):
            self._server.protocol.refuse(request_id, JsonRpcRequestCancelled("Cancelled"))

    def _answer_waiting(self) -> None:
        for request_id, uri in list(self._waiting.items()):
            if (lenses := self._lenses(self._server.session.documents.get(uri))) is not None:
                del self._waiting[request_id]
                self._server.protocol.answer(request_id, lenses)

    def _lenses(self, document: Document | None) -> list[types.CodeLens] | None:
        """None while the verdict is worked out."""
        if document is None or (row := _main_row(document)) is None:
            return []
        settings, problems = self._server.session.configure(document.path.parent)
        if problems or not settings.plan_lens or settings.excludes(document.path):
            return []
        if (question := _Question(document.path, settings)) not in self._known:
            self._start(question)
            return None
        start = types.Position(row, 0)
        command = self._known[question]
        return [types.CodeLens(types.Range(start, start), command)] if command else []

    def _start(self, question: _Question) -> None:
        if question not in self._under_way:
            path, settings = question
            # With none named, `plan` would ask the machine for its own.
            gpus = () if settings.gpu_names else (f"--gpus={each.name}" for each in settings.gpus)
            options = [*gpus, f"--command={join(['python', str(path)])}", "--output-format=json"]
            run = self._under_way[question] = Run(settings, options, partial(self._learn, question))
            self._runs.add(run)

    def _learn(self, question: _Question, output: str | None) -> None:
        del self._under_way[question]
        self._known[question] = None
        with self._server.messages.containing_errors():
            self._known[question] = self._command(question.path, output) if output else None
        self._answer_waiting()

    def _command(self, script: Path, output: str) -> types.Command | None:
        [judged] = json.loads(output)["commands"]
        verdict, uri_of = judged["verdict"], self._server.session.uri_of
        if judged["findings"]:
            first = judged["findings"][0]
            path, row = Path(first["filename"]), first["location"]["row"]
            title = f"ROCm: {verdict} at {path.name}:{row} ({first['code']})"
            return types.Command(title, SHOW_PLACE, arguments=[uri_of(path), row - 1])
        gaps = len(judged["not_examined"])
        title = "ROCm: no known blocker" + f", {gaps} not examined" * bool(gaps)
        return (
            types.Command(title, SHOW_PLAN, arguments=[uri_of(script)])
            if verdict == "clear"
            else None
        )


def _main_row(document: Document) -> int | None:
    text = document.lines.text
    if document.path.suffix != ".py" or "__main__" not in text or not document.path.is_file():
        return None
    starts = (each.start() for each in _MAIN.finditer(text))
    start = next((at for at in starts if mask(text).startswith("if", at)), None)
    return None if start is None else document.lines.position(start)[0]
