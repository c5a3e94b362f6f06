"""The server as a process: it ends with its editor, even in the middle of an analysis."""

import logging
import os
import sys
from concurrent.futures import wait
from typing import NoReturn

from pygls.io_ import StdoutWriter

from rocm_lsp.features.deep_stack import start_with_deep_stack
from rocm_lsp.server.main_loop import MainLoop
from rocm_lsp.server.server import Server
from rocm_lsp.server.transport import Inbox, claim_stdio

_POLL_SECONDS = 1
_SECONDS_TO_FINISH = 3


def serve(*, has_cache: bool = True) -> NoReturn:
    stdin, stdout = claim_stdio()
    # Errors reach the editor's log through `Messages`; pygls would repeat them endlessly.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = Server(has_cache=has_cache)
    server.protocol.set_writer(StdoutWriter(stdout))
    inbox = Inbox(stdin)
    loop = start_with_deep_stack(MainLoop(server, inbox).run)
    while not wait([loop], _POLL_SECONDS).done:
        if inbox.closed.is_set():
            wait([loop], _SECONDS_TO_FINISH)
            break
        if server.editor and not server.editor.is_running():
            break
    if loop.done():
        loop.result()
    # Nothing needs saving, and an orderly exit could trip over the threads that still run.
    sys.stderr.flush()
    os._exit(0 if server.protocol.is_shut_down else 1)
