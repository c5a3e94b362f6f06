"""The options of Hydra and OmegaConf: YAML files of the project, changed by `key=value` words."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import (
    HOLE,
    UNKNOWN,
    Const,
    Imported,
    Seq,
    Unknown,
    Value,
    just,
)
from rocm_lsp.semantics.models.option_files import lifted, own_text, parsed_yaml
from rocm_lsp.semantics.models.registry import in_launch, positional, register
from rocm_lsp.semantics.python import calls, launched
from rocm_lsp.semantics.python.run_inputs import known_text

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.project import Project

_MOST_FILES = 60
_SELF = "_self_"
_GLOBAL = "@package _global_"

Table = dict[Any, Any]


def composed(project: "Project", folder: Path, path: str, name: str, words: Sequence[str]) -> Value:
    """What `hydra.main` hands to its function. `folder` is that of the script."""
    pairs = dict(word.lstrip("+").split("=", 1) for word in words if _is_override(word))
    name = _option(words, "--config-name", "-cn") or name
    folder /= _option(words, "--config-path", "-cp") or path
    groups = {key: value for key, value in pairs.items() if project.entries(folder) & {key}}
    files = _Files(project, folder, groups)
    if (table := files.table("", name)) is None:
        return UNKNOWN
    for group, option in files.unused.items():
        table = _merged(table, files.table(group, option) or {group: HOLE})
    changes = (f"{key}={value}" for key, value in pairs.items() if key not in groups)
    return _record(_merged(table, _from_words(changes)))


class _Files:
    def __init__(self, project: "Project", folder: Path, choices: dict[str, str]) -> None:
        self._project, self._folder, self._choices = project, folder, choices
        self._allowance = iter(range(1, _MOST_FILES))
        self.unused = dict(choices)

    def table(self, group: str, name: str) -> Table | None:
        """The file with its defaults, under the key of its group."""
        path = self._folder / group / f"{name.removesuffix('.yaml')}.yaml"
        text = own_text(self._project, path) if next(self._allowance, None) else None
        if text is None or (own := _table_in(text)) is None:
            return None
        listed = own.pop("defaults", None)
        defaults = listed if isinstance(listed, list) else []
        for key in () if _GLOBAL in text else reversed([*filter(None, group.split("/"))]):
            own = {key: own}
        table: Table = {}
        for each in defaults if _SELF in defaults else [*defaults, _SELF]:
            found = own if each == _SELF else self._default(group, each)
            table = _merged(table, found or {})
        return table

    def _default(self, group: str, entry: object) -> Table | None:
        if not isinstance(entry, dict) or len(entry) != 1:
            return self.table(group, str(entry))
        [(key, option)] = entry.items()
        key = str(key).rpartition(" ")[2]  # After `override` or `optional`.
        inner = key[1:] if key.startswith("/") else f"{group}/{key}".lstrip("/")
        self.unused.pop(inner, None)
        return self.table(inner, str(self._choices.get(inner, option)))


def _table_in(text: str) -> Table | None:
    """One with too many parts is refused before it is merged."""
    table = parsed_yaml(text) or {}
    return table if isinstance(table, dict) and _record(table) is not UNKNOWN else None


def _is_override(word: str) -> bool:
    return "=" in word and not word.startswith(("-", "~"))


def _option(words: Sequence[str], *names: str) -> str:
    split = [part for word in words for part in word.split("=", word.startswith("-"))]
    return next((after for word, after in pairwise(split) if word in names), "")


def _from_words(words: Iterable[str]) -> Table:
    table: Table = {}
    for key, _, text in (word.partition("=") for word in words if _is_override(word)):
        value: Any = parsed_yaml(text) if HOLE not in text else HOLE
        for part in reversed(key.split(".")):
            value = {part: value}
        table = _merged(table, value)
    return table


def _merged(under: Table, over: Table) -> Table:
    both = (key for key in over if isinstance(under.get(key), dict) and isinstance(over[key], dict))
    return under | over | {key: _merged(under[key], over[key]) for key in both}


def _record(table: Table) -> Value:
    with suppress(ValueError, RecursionError):
        return lifted(table, as_records=True)
    return UNKNOWN


def _load(frame: Frame, call: Call) -> Value | None:
    return record_in(frame, known_text(frame, call.arguments[0].value)) if call.arguments else None


def record_in(frame: Frame, name: str) -> Value | None:
    """The options in one of the project's YAML files."""
    project = frame.module.project
    table = _table_in(own_text(project, project.root / name) or "")
    return _record(table) if table else None


def overrides(words: Iterable[str]) -> Value:
    # The mark tells an empty set of changes from options that are not known.
    return _record({_SELF: True, **_from_words(words)})


def _from_command_line(frame: Frame, call: Call) -> Value | None:
    if not (launch := frame.evaluation.launch):
        return None
    if not call.arguments:
        return overrides(launch.program.arguments)
    row = call.arguments[0].value.only()
    is_known = isinstance(row, Seq) and row.exact
    words = [known_text(frame, each) for each in row.items] if isinstance(row, Seq) else []
    return overrides(words) if is_known and HOLE not in words else None


def _merge(frame: Frame, call: Call) -> Value | None:
    values = positional(call) if frame.evaluation.launch else []
    merged = values[0] if values else None
    for each in values[1:]:
        merged = merged_records(merged or UNKNOWN, each)
    return merged


def merged_records(under: Value, over: Value) -> Value:
    low, high = under.only(), over.only()
    if not (isinstance(low, Unknown) and isinstance(high, Unknown) and high.fields):
        return over
    fields = dict(low.fields)
    fields |= {name: merged_records(fields.get(name, UNKNOWN), each) for name, each in high.fields}
    return just(Unknown(fields=tuple(fields.items())))


def _get(frame: Frame, call: Call) -> Value | None:
    match [each.only() for each in positional(call)[:2]] if frame.evaluation.launch else []:
        case [Unknown(fields=fields), Const(value=str(key))]:
            return dict(fields).get(key)
    return None


def _instantiate(frame: Frame, call: Call) -> Value | None:
    """With the keywords of the call over those of the file."""
    given = [each for each in call.arguments[1:] if each.keyword]
    return _built(frame, call.node, call.arguments[0].value, given) if call.arguments else None


def _built(frame: Frame, node: ast.AST, table: Value, given: list[Argument]) -> Value | None:
    fields = dict(atom.fields) if isinstance(atom := table.only(), Unknown) else {}
    target = fields.get("_target_", UNKNOWN).only()
    if not isinstance(target, Const):
        return None
    replaced = {each.keyword for each in given}
    arguments = [
        Argument(node, _built(frame, node, value, []) or value, name)
        for name, value in fields.items()
        if not name.startswith("_") and name not in replaced
    ]
    module, _, name = str(target.value).rpartition(".")
    if not (path := frame.module.find(module)):
        return UNKNOWN
    launched.load(frame, node, [path])
    if "_partial_" in fields:
        return just(Imported(path, name))
    event = Call(node, ".", [*arguments, *given])
    return calls.invoke(frame, event, just(Imported(path, name)), False)


register(in_launch(_instantiate), "hydra.utils.instantiate", "hydra.utils.call")
register(in_launch(_load), "omegaconf.OmegaConf.load")
register(
    _from_command_line,
    "omegaconf.OmegaConf.from_cli",
    "omegaconf.OmegaConf.from_dotlist",
)
register(_merge, "omegaconf.OmegaConf.merge")
register(_get, ".get")
