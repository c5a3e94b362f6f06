"""Objects that hold options as attributes, and what changes them: `setattr`, yacs and mmengine."""

import ast
import os
from pathlib import Path

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import NO_STORES, Frame
from rocm_lsp.semantics.domain.values import HOLE, NONE, UNKNOWN, Map, Seq, Unknown, Value, just
from rocm_lsp.semantics.models import hydra
from rocm_lsp.semantics.models.option_files import own_text
from rocm_lsp.semantics.models.registry import in_launch, positional, register
from rocm_lsp.semantics.python import containers, statements
from rocm_lsp.semantics.python.run_inputs import known_text

_BASES = "_base_"
_DEEPEST_BASE = 8


def _set_attribute(frame: Frame, call: Call) -> Value | None:
    if len(values := positional(call)) != 3:
        return None
    _assign(frame, call.arguments[0].node, values[1], values[2])
    return NONE


def _update(frame: Frame, call: Call) -> Value | None:
    """`vars(options).update(table)`, or the same of an `EasyDict`."""
    receiver, table = call.arguments[0], call.arguments[-1].value.only()
    is_known = isinstance(table, Map) and table.exact and len(call.arguments) == 2
    match receiver.node:
        case ast.Call(func=ast.Name("vars"), args=[holder]) | ast.Attribute(holder, "__dict__"):
            for pair in table.pairs if isinstance(table, Map) and is_known else [(UNKNOWN,) * 2]:
                _assign(frame, holder, *pair)
            return NONE
    if isinstance(own := receiver.value.only(), Unknown) and len(call.arguments) == 2:
        given = containers.keywords(call.arguments[1].value)
        if given or own.fields:
            fields = dict(own.fields) | given if given or is_known else {}
            statements.change(frame, receiver.node, just(Unknown(fields=tuple(fields.items()))))
            return NONE
    return None


def _assign(frame: Frame, holder: ast.AST, key: Value, value: Value) -> None:
    """After one whose name is not known, no option is."""
    if isinstance(holder, ast.Name):
        if (name := known_text(frame, key)).isidentifier():
            frame.mutate(f"{holder.id}.{name}", value)
        elif frame.evaluation.launch and isinstance(
            (frame.lookup(holder.id) or UNKNOWN).only(), Unknown
        ):
            frame.bind(holder.id, UNKNOWN)
            frame.mutate(holder.id, UNKNOWN)


def _merge_into(frame: Frame, call: Call) -> Value | None:
    """The methods of yacs and mmengine."""
    if len(call.arguments) != 2 or not isinstance(call.arguments[0].value.only(), Unknown):
        return None
    receiver, given = call.arguments
    match call.callee, given.value.only():
        case ".merge_from_file", _:
            changes = hydra.record_in(frame, known_text(frame, given.value))
        case ".merge_from_list", Seq(items=items, exact=True):
            words = [known_text(frame, each) for each in items]
            changes = hydra.overrides(map("=".join, zip(words[::2], words[1::2], strict=False)))
        case _:
            changes = hydra.overrides(()) if given.value == NONE else None
    after = hydra.merged_records(receiver.value, changes) if changes else UNKNOWN
    statements.change(frame, receiver.node, after)
    return NONE


def _clone(_: Frame, call: Call) -> Value | None:
    own = call.arguments[0].value
    return own if isinstance(atom := own.only(), Unknown) and atom.fields else None


def _from_python(frame: Frame, call: Call) -> Value | None:
    name = known_text(frame, call.arguments[0].value) if call.arguments else HOLE
    return _read(frame, frame.module.project.root / name, 0) if name.endswith(".py") else None


def _read(frame: Frame, path: Path, depth: int) -> Value:
    """The file's names, over those of the files that it lists as its bases."""
    project, path = frame.module.project, Path(os.path.normpath(path))
    if depth > _DEEPEST_BASE or own_text(project, path) is None:
        return UNKNOWN
    names = {name for block in project.imported(path).statements() for name in block.binds}
    values = {name: project.exported(path, name, NO_STORES) for name in sorted(names)}
    merged = UNKNOWN
    for _, base, _ in values.pop(_BASES, UNKNOWN).all_strings():
        merged = hydra.merged_records(merged, _read(frame, path.parent / base, depth + 1))
    return hydra.merged_records(merged, _as_record(values))


def _as_record(values: dict[str, Value]) -> Value:
    def field(value: Value) -> Value:
        inner = containers.keywords(value) if isinstance(value.only(), Map) else {}
        return _as_record(inner) if inner else value

    return just(Unknown(fields=tuple((name, field(each)) for name, each in values.items())))


register(_set_attribute, "setattr", "object.__setattr__")
register(in_launch(_update), ".update")
register(in_launch(_merge_into), ".merge_from_file", ".merge_from_list", ".merge_from_dict")
register(in_launch(_clone), ".clone")
register(
    in_launch(_from_python),
    *("mmengine.Config.fromfile", "mmengine.config.Config.fromfile", "mmcv.Config.fromfile"),
)
