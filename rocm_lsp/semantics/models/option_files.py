"""Options that one run of a program reads from a YAML, JSON or TOML file of the project."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import tomli

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.folding import lift
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import (
    HOLE,
    UNKNOWN,
    Const,
    Map,
    Unknown,
    Value,
    just,
    sequence,
)
from rocm_lsp.semantics.models.registry import register
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.project import Project

_LARGEST = 50_000
_MOST_PARTS = 2_000
_OPEN = regex(rf"\$\{{|^\?\?\?$|{HOLE}")


class _Opened(NamedTuple):
    text: str


def opened(frame: Frame, name: str) -> Value | None:
    project = frame.module.project
    if not (frame.evaluation.launch and name.endswith((".yaml", ".yml", ".json", ".toml"))):
        return None
    # What is not known of its start is mostly `__file__`.
    _, unseen, tail = name.rpartition(f"{HOLE}/")
    folders = [*frame.module.path.parents[:2], project.root] if unseen else [project.root]
    text = next(filter(None, (own_text(project, folder / tail) for folder in folders)), None)
    return None if text is None else just(Const(_Opened(text)))


def own_text(project: "Project", path: Path) -> str | None:
    """Of a file within the project."""
    path = Path(os.path.normpath(path))
    is_own = project.exists(path) and path.resolve().is_relative_to(project.root.resolve())
    return project.text(path) if is_own else None


def parsed_yaml(text: str) -> Any:
    import yaml

    with suppress(yaml.YAMLError, ValueError, RecursionError):
        return yaml.safe_load(text) if len(text) <= _LARGEST else None
    return None


def lifted(data: object, *, as_records: bool = False) -> Value:
    """Raises `ValueError` if it has too many parts. A record's strings may be interpolated."""
    allowance = iter(range(_MOST_PARTS))  # Aliases can stand for a great deal.

    def value(part: object) -> Value:
        if next(allowance, None) is None:
            raise ValueError
        if isinstance(part, dict) and as_records:
            return just(Unknown(fields=tuple((str(k), value(v)) for k, v in part.items())))
        if isinstance(part, dict):
            return just(Map(tuple((value(k), value(v)) for k, v in part.items())))
        if isinstance(part, list):
            return sequence(list, [*map(value, part)])
        if as_records and isinstance(part, str) and _OPEN.search(part):
            return UNKNOWN
        return just(lift(part)) if isinstance(part, str | int | float | None) else UNKNOWN

    return value(data)


def _load(_: Frame, call: Call) -> Value | None:
    return contents(call.arguments[0].value, call.callee) if call.arguments else None


def contents(file: Value | None, reader: str) -> Value | None:
    atom = file.only() if file else None
    if isinstance(atom, Const) and isinstance(atom.value, _Opened):
        with suppress(ValueError, RecursionError):
            text = atom.value.text
            is_toml = reader.startswith("toml") and len(text) <= _LARGEST
            found = tomli.loads(text) if is_toml else parsed_yaml(text)
            return None if found is None else lifted(found)
    return None


register(_load, "yaml.safe_load", "yaml.load", "yaml.full_load", "json.load", "json.loads")
register(_load, "tomllib.load", "tomli.load", "toml.load")
