"""Validates one layer of settings, from a file, an editor or the command line."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from rocm_lsp.features.config.settings import ALL, PLATFORMS, Settings
from rocm_lsp.features.files.patterns import compile_patterns
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import FAILING, Gpu, Release, Verdict
from rocm_lsp.knowledge.gpu_names import find_gpu, sibling_name
from rocm_lsp.knowledge.team_facts import read_facts

Schema = dict[str, object]

_FAILING = tuple(each.value for each in FAILING)
_RELEASE = r"(\d+)\.(\d+)(\.\d+)?"


class Options(Struct, frozen=True):
    """The valid keys of a layer, by their field in `Settings`, and what is wrong with the rest."""

    values: Mapping[str, Any] = field(default_factory=dict)
    problems: tuple[str, ...] = ()

    @classmethod
    def parse(cls, table: object, origin: str, *, from_user: bool = False) -> "Options":
        """`from_user` is for an editor or the command line, as against a project's files."""
        if not isinstance(table, dict):
            return cls(problems=(f"{origin}: expected a table of settings, found {table!r}",))
        values = {}
        problems = []
        for key, value in table.items():
            if key not in KEYS:
                known = [name for name, each in KEYS.items() if from_user or each.in_files]
                problems.append(f"{origin}: {_unknown('setting', key, known)}")
                continue
            try:
                if not (from_user or KEYS[key].in_files):
                    raise ValueError("only an editor or the command line may set this")
                values[key.replace("-", "_")] = KEYS[key].read(value)
                if key == "gpus":
                    values["gpu_names"] = _spelled(value)
            except ValueError as error:
                problems.append(f"{origin}: `{key}`: {error}")
        return cls(values, tuple(problems))

    def over(self, settings: Settings) -> Settings:
        """As in ruff, `ignore` adds to the layers below, unless `select` starts afresh."""
        inherited = () if "select" in self.values else settings.ignore
        values = {**self.values, "ignore": (*inherited, *self.values.get("ignore", ()))}
        return replace(settings, **values)


def _unknown(what: str, name: str, known: Collection[str]) -> str:
    spellings = {spelling.lower(): spelling for spelling in known}
    if nearest := get_close_matches(name.lower(), spellings, n=1):
        return f"unknown {what} `{name}`; did you mean `{spellings[nearest[0]]}`?"
    return f"unknown {what} `{name}`; expected one of {', '.join(known)}"


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"expected a list of strings, found {value!r}")
    return tuple(value)


def _rule_names() -> list[str]:
    # The rules import the parser, which is slow to load.
    from rocm_lsp.rules.registry import RULES

    rules = sorted(RULES.items())
    return [ALL, *(code for code, _ in rules), *(rule.name for _, rule in rules)]


def _selector_names() -> list[str]:
    names = _rule_names()
    prefixes = {code[:end] for code in names if code.startswith("ROC") for end in (3, 4, 5)}
    return [*names, *sorted(prefixes)]


def _selectors(value: object) -> tuple[str, ...]:
    selectors, known = _strings(value), _selector_names()
    for selector in selectors:
        if selector not in known:
            raise ValueError(_unknown("rule", selector, _rule_names()))
    return selectors


def _patterns(value: object) -> tuple[str, ...]:
    patterns = tuple(
        pattern.removeprefix(".") if pattern.startswith("./") else pattern
        for pattern in _strings(value)
    )
    compile_patterns(patterns)
    return patterns


def _per_file_ignores(value: object) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not isinstance(value, dict):
        raise ValueError(f"expected a table of patterns and their rules, found {value!r}")
    return tuple(zip(_patterns(list(value)), map(_selectors, value.values()), strict=True))


def _gpu_names() -> list[str]:
    gpus = catalogue().gpus
    return [*gpus, *(product for each in gpus.values() for product in each.products)]


def _unknown_gpu(name: str) -> str:
    gpus = catalogue().gpus
    if sibling := sibling_name(name, gpus.values()):
        return f"unknown GPU `{name}`; did you mean `{sibling}`?"
    return f"unknown GPU `{name}`; give the target that `rocminfo` prints, one of {', '.join(gpus)}"


def _gpus(value: object) -> tuple[Gpu, ...]:
    known = catalogue()
    chosen = set()
    for name in _strings(value):
        if (gpu := known.gpu(name)) is None:
            raise ValueError(_unknown_gpu(name))
        chosen.add(gpu)
    if not chosen:
        raise ValueError("name at least one GPU")
    return tuple(gpu for gpu in known.gpus.values() if gpu in chosen)


def _spelled(names: list[str]) -> tuple[str, ...]:
    found = (find_gpu(name, catalogue().gpus.values()) for name in names)
    return tuple(dict.fromkeys(each.name for each in found if each))


def _platforms(value: object) -> tuple[str, ...]:
    chosen = [name.lower() for name in _strings(value)]
    for name in chosen:
        if name not in PLATFORMS:
            raise ValueError(_unknown("platform", name, PLATFORMS))
    if not chosen:
        raise ValueError("name at least one platform")
    return tuple(name for name in PLATFORMS if name in chosen)


def _verdicts(value: object) -> tuple[Verdict, ...]:
    for name in (names := _strings(value)):
        if name not in _FAILING:
            raise ValueError(_unknown("verdict", name, _FAILING))
    return tuple(map(Verdict, names))


def _release(value: object) -> Release:
    if isinstance(value, float):
        raise ValueError('write the release in quotes, such as "2.10": as a number, 2.10 is 2.1')
    match = isinstance(value, str) and re.fullmatch(_RELEASE, value.strip())
    if not match:
        raise ValueError(f'expected a release such as "2.4", found {value!r}')
    return int(match[1]), int(match[2])


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, found {value!r}")
    return value


def _interpreter(value: object) -> Path | None:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"expected a path, found {value!r}")
    # `Path.expanduser` raises for an unknown user.
    return Path(os.path.expanduser(value)) if value else None  # noqa: PTH111


def _list_of(item: Schema, *, at_least: int = 0) -> Schema:
    return {"type": "array", "items": item, **({"minItems": at_least} if at_least else {})}


def schema_definitions() -> dict[str, Schema]:
    """What the schemas in `KEYS` refer to."""
    return {"rules": _list_of({"enum": _selector_names()})}


def _selectors_schema() -> Schema:
    return {"$ref": "#/definitions/rules"}


class Key(NamedTuple):
    read: Callable[[object], object]
    """Raises `ValueError` with a message for the user."""
    schema: Callable[[], Schema]
    """What `read` accepts, as JSON Schema."""
    description: str
    in_files: bool = True


KEYS = {
    "select": Key(_selectors, _selectors_schema, "The rules to report."),
    "ignore": Key(_selectors, _selectors_schema, "The rules to leave out."),
    "per-file-ignores": Key(
        _per_file_ignores,
        lambda: {"type": "object", "additionalProperties": _selectors_schema()},
        "Gitignore patterns, each with the rules to leave out in the files that match.",
    ),
    "exclude": Key(
        _patterns,
        lambda: _list_of({"type": "string"}),
        "Gitignore patterns for files and folders to skip. Imports still read them.",
    ),
    "fail-on": Key(
        _verdicts,
        lambda: _list_of({"enum": list(_FAILING)}),
        "The verdicts that make `check` exit with 1.",
    ),
    "facts": Key(
        read_facts,
        lambda: {
            "type": "object",
            "properties": {"module": {"type": "object"}, "api": {"type": "object"}},
            "additionalProperties": False,
        },
        "The team's own packages that are for NVIDIA, and its functions that test for a vendor.",
    ),
    "gpus": Key(
        _gpus,
        # Product names are spelled in many ways, so the list only suggests.
        lambda: _list_of({"type": "string", "examples": _gpu_names()}, at_least=1),
        "The GPUs that the code must run on, by gfx target or product name.",
    ),
    "platforms": Key(
        _platforms,
        lambda: _list_of({"enum": list(PLATFORMS)}, at_least=1),
        "The platforms that the code must run on.",
    ),
    "min-torch": Key(
        _release,
        lambda: {"type": "string", "pattern": f"^{_RELEASE}$"},
        "The oldest torch that the code supports. A fix that needs a newer one is unsafe.",
    ),
    "inlay-hints": Key(
        _switch, lambda: {"type": "boolean"}, "In an editor, show the target's values in line."
    ),
    "dim-branches": Key(
        _switch, lambda: {"type": "boolean"}, "In an editor, dim the code that ROCm never reaches."
    ),
    "plan-lens": Key(
        _switch, lambda: {"type": "boolean"}, "In an editor, show above a script whether it runs."
    ),
    "interpreter": Key(
        _interpreter,
        lambda: {"type": "string"},
        "The Python, or its environment's folder, whose packages are read. It is never run.",
        in_files=False,
    ),
}
