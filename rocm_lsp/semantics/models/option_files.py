"""Options that one run of a program reads from a YAML or JSON file of the project."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.folding import lift
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import UNKNOWN, Const, Map, Value, just, sequence
from rocm_lsp.semantics.models.registry import register

_LARGEST = 50_000
_MOST_PARTS = 2_000


class _Opened(NamedTuple):
    text: str


def opened(frame: Frame, name: str) -> Value | None:
    project = frame.module.project
    if not (frame.evaluation.launch and name.endswith((".yaml", ".yml", ".json"))):
        return None
    path = Path(os.path.normpath(project.root / name))
    is_own = project.exists(path) and path.resolve().is_relative_to(project.root.resolve())
    return just(Const(_Opened(project.text(path)))) if is_own else None


def _load(_: Frame, call: Call) -> Value | None:
    atom = call.arguments[0].value.only() if call.arguments else None
    if not (isinstance(atom, Const) and isinstance(atom.value, _Opened)):
        return None
    import yaml

    try:
        found = yaml.safe_load(atom.value.text) if len(atom.value.text) <= _LARGEST else None
        return None if found is None else _lifted(found, iter(range(_MOST_PARTS)))
    except (yaml.YAMLError, ValueError, RecursionError):
        return None


def _lifted(data: object, allowance: Iterator[int]) -> Value:
    """Aliases can stand for a great deal, hence the allowance."""
    if next(allowance, None) is None:
        raise ValueError
    if isinstance(data, dict):
        pairs = ((_lifted(k, allowance), _lifted(v, allowance)) for k, v in data.items())
        return just(Map(tuple(pairs)))
    if isinstance(data, list):
        return sequence(list, [_lifted(each, allowance) for each in data])
    return just(lift(data)) if isinstance(data, str | int | float | None) else UNKNOWN


register(_load, "yaml.safe_load", "yaml.load", "yaml.full_load", "json.load", "json.loads")
