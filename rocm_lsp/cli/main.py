"""The entry point. Each command is imported when it runs, so none pays for another."""

import gc
import io
import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from rocm_lsp.cli.arguments import parse_arguments
from rocm_lsp.cli.status import Status
from rocm_lsp.cli.terminal import complain


def run_and_exit() -> NoReturn:
    gc.set_threshold(1_000_000)  # Imports make no garbage.
    status = main()
    gc.freeze()  # Or Python would spend a tenth of a check on freeing trees as it exits.
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A report that is sent to a file is UTF-8, also on Windows.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        # The reader has had enough.
        _discard_output()
        return Status.PROBLEMS
    except OSError as error:
        complain(str(error))
        _discard_output()
        return Status.ERROR
    except Exception:
        # Python's own status for this is 1, which would read as "problems found".
        complain(f"internal error\n{traceback.format_exc()}")
        return Status.ERROR
    return status


def _discard_output() -> None:
    """Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: Namespace) -> int:
    if arguments.command == "server":
        from rocm_lsp.server.process import serve

        serve(has_cache=not arguments.no_cache)
    if arguments.command == "explain":
        from rocm_lsp.cli.explain import run_explain

        return run_explain(arguments.words)
    if arguments.command == "plan":
        from rocm_lsp.cli.plan import run_plan

        return run_plan(arguments)
    if arguments.command == "clean":
        from rocm_lsp.features.cache.folder import shrink

        print(f"Removed {shrink(0) / 1e6:.1f} MB from the cache.")
        return Status.CLEAN
    if arguments.command == "doctor":
        from rocm_lsp.cli.doctor import run_doctor

        return run_doctor(arguments)
    from rocm_lsp.cli.check import run_check

    return run_check(arguments)
