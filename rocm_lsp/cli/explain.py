"""`rocm-lsp explain`."""

import os
import sys
from collections.abc import Iterable
from functools import partial

from rocm_lsp.cli.status import Status
from rocm_lsp.cli.terminal import complain
from rocm_lsp.features.error_logs import PIECE, read_log
from rocm_lsp.features.explain import explain, explain_error, nearest_names


def run_explain(words: list[str]) -> Status:
    if words in ([], ["-"]):
        if sys.stdin.isatty() and not words:
            complain("give a rule, a name or an error's text, or pipe a log in")
            return Status.ERROR
        return _explain_log(iter(partial(sys.stdin.buffer.read, PIECE), b""))
    text = " ".join(words)
    is_name = len(text.split()) == 1
    if is_name and (explanation := explain(text)):
        print(explanation.rstrip())
        return Status.CLEAN
    if not is_name or read_log([os.fsencode(text)]).errors:
        return _explain_log([os.fsencode(text)], fallback=explain(text))
    nearest = " or ".join(f"`{each}`" for each in nearest_names(text))
    hint = f"; did you mean {nearest}?" if nearest else ""
    complain(f"no rule or API is named `{text}`{hint}")
    return Status.ERROR


def _explain_log(pieces: Iterable[bytes], fallback: str | None = None) -> Status:
    log = read_log(pieces)
    explanation = "\n\n".join(map(explain_error, log.errors)) or fallback
    print(explanation or "This error is not known.", flush=True)
    if log.frames or any(each.codes for each in log.errors):
        from rocm_lsp.cli.suspects import print_suspects

        print_suspects(log)
    return Status.CLEAN if explanation else Status.PROBLEMS
