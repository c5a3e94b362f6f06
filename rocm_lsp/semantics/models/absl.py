"""absl's flags, each read by `argparse` as an option of its own."""

from typing import Any

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import Option, Parser
from rocm_lsp.semantics.domain.values import HOLE, UNKNOWN, Unknown, Value, just
from rocm_lsp.semantics.models.command_lines import converter, parsed
from rocm_lsp.semantics.models.registry import register
from rocm_lsp.semantics.python.run_inputs import known_text

_KINDS = {"string": "str", "enum": "str", "integer": "int", "float": "float"}
_SWITCHES = ("bool", "boolean")


def _define(frame: Frame, call: Call) -> Value | None:
    launch, kind = frame.evaluation.launch, call.callee.rpartition("_")[2]
    named, default = call.argument(0, "name"), call.argument(1, "default")
    if not (launch and named and default) or HOLE in (name := known_text(frame, named.value)):
        return None
    flag, words = f"--{name}", launch.program.arguments
    settings: dict[str, Any] = {"default": default.value, "dest": "value"}
    if kind in _SWITCHES:
        spelled_out = {flag: f"{flag}=true", f"--no{name}": f"{flag}=false"}
        words = tuple(spelled_out.get(each, each) for each in words)
    settings["type"] = converter(_KINDS.get(kind, "a bool"))
    # argparse would take `--mode` for `--model`.
    own = [w for i, w in enumerate(words) if flag in (w.partition("=")[0], *words[i - 1 : i])]
    is_hidden = any(word.startswith("--flagfile") for word in words)
    options = None if is_hidden else parsed(Parser({flag: Option((flag,), settings)}), own)
    launch.flags[name] = value = options["value"] if options else UNKNOWN
    return just(Unknown(fields=(("value", value),)))


register(_define, *(f"absl.flags.DEFINE_{kind}" for kind in (*_KINDS, *_SWITCHES)))
