"""`os` and `pathlib`: paths and environment variables."""

from __future__ import annotations

import posixpath

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.folding import reject_none
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import Extent
from rocm_lsp.semantics.domain.taint import is_notable
from rocm_lsp.semantics.domain.values import NONE, UNKNOWN, Value, join
from rocm_lsp.semantics.domain.worlds import EVERYWHERE
from rocm_lsp.semantics.models.builtin_containers import dictionary
from rocm_lsp.semantics.models.registry import as_text, in_launch, positional, pure, register
from rocm_lsp.semantics.python import environment, operators


def _get_variable(frame: Frame, call: Call) -> Value | None:
    if not (values := positional(call)):
        return None
    default = call.argument(1, "default")
    found = environment.read(frame, call.node, values[0], default.value if default else NONE)
    if frame.evaluation.launch:
        return found
    if values[1:] and is_notable(values[1]) and not values[1].origins:
        return join([(EVERYWHERE, found), (EVERYWHERE, values[1])])
    defaults = (value for value in values[1:] if value.origins or value.guards)
    return found.derived(*defaults)


def _needs_text(frame: Frame, call: Call) -> Value | None:
    """It says nothing of the result."""
    for value in positional(call)[:1]:
        reject_none(frame, call.node, value)
    return None


def _set_variable(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) == 2:
        extent = Extent.IF_UNSET if call.callee.endswith("default") else Extent.FOR_CHILDREN
        environment.write(frame, call.node, values[0], values[1], extent)
    return UNKNOWN


def _update_variables(frame: Frame, call: Call) -> Value:
    for table in (*positional(call), dictionary(frame, call)):
        environment.write_all(frame, call.node, table, Extent.ALWAYS)
    return NONE


register(pure(operators.join_path, takes_opaque=True), "os.path.join", "pathlib.Path")
register(pure(as_text), "os.path.realpath", "os.path.abspath", "os.fspath")
register(in_launch(pure(posixpath.splitext)), "os.path.splitext")
register(in_launch(pure(posixpath.basename)), "os.path.basename")
register(_needs_text, "os.path.exists", "os.path.isdir", "os.path.isfile", "os.path.dirname")
register(_needs_text, "os.path.normpath", "os.path.expanduser", "decimal.Decimal")
register(_get_variable, "os.getenv", "os.environ.get")
register(_set_variable, "os.putenv", "os.environ.setdefault")
register(_update_variables, "os.environ.update")
