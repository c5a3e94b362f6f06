"""`glob`, `open` and paths, as far as they lead to C++ sources."""

from pathlib import Path

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.kernel_texts import stored_in, token_for
from rocm_lsp.semantics.domain.values import HOLE, Const, Value, just, sequence
from rocm_lsp.semantics.models.option_files import opened
from rocm_lsp.semantics.models.registry import first, positional, register
from rocm_lsp.semantics.shell.programs import tool
from rocm_lsp.syntax.formats import NATIVE_FILES


def _text(value: Value | None) -> str:
    return value.text() if value else ""


def _listed(frame: Frame, pattern: str) -> Value | None:
    if not pattern.endswith(NATIVE_FILES):
        return None
    project, folder = frame.module.project, frame.module.path.parent

    def spelled(path: Path) -> Value:
        start = folder if path.is_relative_to(folder) else project.index.top
        return just(Const(path.relative_to(start).as_posix()))

    found = project.native_files.matching(pattern, folder)
    return sequence(list, map(spelled, found)) if found else None


def _glob(frame: Frame, call: Call) -> Value | None:
    return _listed(frame, _text(next(iter(positional(call)), None)))


def _glob_below(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) != 2:
        return None
    folder, pattern = map(_text, values)
    return _listed(frame, f"{folder or HOLE}/{'**/' * (call.callee == '.rglob')}{pattern}")


def _contents(frame: Frame, call: Call) -> Value | None:
    path = _text(next(iter(positional(call)), None))
    return (
        just(Const(token_for(path), sample=True))
        if path.endswith(NATIVE_FILES)
        else opened(frame, path)
    )


def _same_text(_: Frame, call: Call) -> Value | None:
    """For what leaves C++ as it is, or only fills in its blanks."""
    value = next(iter(positional(call)), None)
    return value if any(stored_in(_text(value))) else None


def _dedented(frame: Frame, call: Call) -> Value | None:
    """The margin makes no difference to a shell."""
    is_command = any(tool(word) for word in _text(first(frame, call)).split())
    return first(frame, call) if is_command else _same_text(frame, call)


def _same_path(frame: Frame, call: Call) -> Value | None:
    return first(frame, call) if "/" in _text(first(frame, call)) else None


register(_glob, "glob.glob", "glob.iglob")
register(_glob_below, ".glob", ".rglob")
register(_contents, "open", "io.open", ".open", ".read_text")
register(_dedented, "textwrap.dedent")
register(_same_text, "string.Template", "jinja2.Template")
register(_same_text, ".read", ".substitute", ".safe_substitute", ".render")
register(_same_path, ".resolve", ".absolute", ".as_posix")
