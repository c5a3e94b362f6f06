"""pygls's dispatch, made to answer every request and to leave documents to us."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcParseError,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import LanguageServerProtocol

from rocm_lsp.server.transport import Unparsable
from rocm_lsp.text.secrets import without_secrets

RequestId = int | str


class Command(NamedTuple):
    """It answers later, with `answer` or `refuse`. pygls would need an event loop for that."""

    start: Callable[[RequestId, Any], None]
    cancel: Callable[[RequestId], None]


class MalformedNotification(Exception):
    """There is no way to answer one, so the caller has to deal with it."""


class Protocol(LanguageServerProtocol):
    # pygls's handlers for these split lines at form feeds, clamp columns wrongly and leak an
    # entry per edit. Without them, ours are called directly.
    lsp_text_document__did_open: Any = None
    lsp_text_document__did_change: Any = None
    lsp_text_document__did_close: Any = None
    lsp_notebook_document__did_open: Any = None
    lsp_notebook_document__did_change: Any = None
    lsp_notebook_document__did_close: Any = None
    lsp_work_done_progress_cancel: Any = None

    def add_command(self, name: str, command: Command) -> None:
        # pygls lists it among the capabilities, and never gets to call it.
        self.fm.commands[name] = command

    def add_slow_feature(self, method: str, command: Command) -> None:
        self.fm.feature(method)(lambda _: None)
        self._slow_features[method] = command

    @cached_property
    def _slow_features(self) -> dict[str, Command]:
        return {}

    @property
    def is_initialized(self) -> bool:
        return hasattr(self, "server_capabilities")

    @property
    def is_shut_down(self) -> bool:
        return self._shutdown

    def receive(self, message: object, is_cancelled: Callable[[object], bool]) -> None:
        """Handle one decoded message to its end."""
        match message:
            case Unparsable():
                self.refuse(None, JsonRpcParseError(f"The message is not JSON: {message}"))
            case {"jsonrpc": "2.0", "method": str(method), "id": int() | str() as request_id}:
                try:
                    self._admit(method)
                    if is_cancelled(request_id):
                        raise JsonRpcRequestCancelled
                    request = self._structure(message)
                    if method == types.WORKSPACE_EXECUTE_COMMAND:
                        self._execute(request_id, request.params)
                        return
                    if method in self._slow_features:
                        self._start(method, self._slow_features[method], request_id, request.params)
                        return
                except JsonRpcException as error:
                    self.refuse(request_id, error)
                else:
                    self.handle_message(request)
            case {"method": types.CANCEL_REQUEST, "params": {"id": int() | str() as request_id}}:
                for command in (*self.fm.commands.values(), *self._slow_features.values()):
                    command.cancel(request_id)
            case {"jsonrpc": "2.0", "method": str()}:
                if self.is_initialized:
                    try:
                        self.handle_message(self._structure(message))
                    except JsonRpcException as error:
                        raise MalformedNotification(error.message) from error
            case {"id": _, "result": _} | {"id": _, "error": _}:
                self.handle_message(self._structure(message))
            case {"id": int() | str() as request_id}:
                self.refuse(request_id, JsonRpcInvalidRequest("Not a JSON-RPC 2.0 request"))
            case _:
                self.refuse(None, JsonRpcInvalidRequest("Not a JSON-RPC 2.0 message"))

    def answer(self, request_id: RequestId, result: object) -> None:
        self._send_data({"jsonrpc": self.VERSION, "id": request_id, "result": result})

    def refuse(self, request_id: RequestId | None, error: JsonRpcException) -> None:
        # Plain data, because lsprotocol would leave out an id of null.
        details = {"code": error.code, "message": without_secrets(error.message)}
        self._send_data({"jsonrpc": self.VERSION, "id": request_id, "error": details})

    def _execute(self, request_id: RequestId, params: types.ExecuteCommandParams) -> None:
        if params.command not in self.fm.commands:
            raise JsonRpcInvalidParams(f"There is no command {params.command}")
        self._start(params.command, self.fm.commands[params.command], request_id, params)

    def _start(self, name: str, command: Command, request_id: RequestId, params: object) -> None:
        try:
            command.start(request_id, params)
        except JsonRpcException:
            raise
        except Exception as error:
            raise JsonRpcInternalError(f"{name} failed: {error}") from error

    def _admit(self, method: str) -> None:
        if self.is_shut_down:
            raise JsonRpcInvalidRequest("The server has been shut down")
        if method == types.INITIALIZE and self.is_initialized:
            raise JsonRpcInvalidRequest("The server is already initialized")
        if method != types.INITIALIZE and not self.is_initialized:
            raise JsonRpcServerNotInitialized("Send `initialize` first")

    def _structure(self, message: Any) -> Any:
        if "method" in message:
            message.setdefault("params", None)
        try:
            return self.structure_message(message)
        except JsonRpcException as error:
            subject = message.get("method", "a response")
            raise JsonRpcInvalidParams(f"Invalid parameters for {subject}") from error
