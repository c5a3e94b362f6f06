"""Which torch one file asks for. A file that cannot be read asks for none: it is another tool's."""

import ast
import configparser
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from rocm_lsp.features.files.project_files import (
    read_setup_cfg,
    read_text,
    read_toml,
    until_changed,
)
from rocm_lsp.knowledge.releases import alternatives_of
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.syntax.readers.data import lookup
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.requirements import read_requirements
from rocm_lsp.text.patterns import regex

_LARGEST = 1_000_000
_MOST_INCLUDES = 64
_INCLUDE = regex(r"(?:-r|--requirement|-c|--constraint|file:)[\s=]*(\S.*)")
_CLAUSE = r"(?:[<>!~=]=?|===)[ \t]*\d[\w.*+]*"
_INSTALLED = regex(
    rf"(?<![\w./-])(?:py)?(?P<name>torch(?:vision|audio)?)(?:-gpu|-cpu)?"
    rf"(?:[ \t]*(?P<clauses>{_CLAUSE}(?:[ \t]*[,|][ \t]*{_CLAUSE})*)"
    r"|[ \t]+(?P<exact>\d+\.\d[\d.*]*))"
    r"|\bpytorch/pytorch:(?P<tag>\d+\.\d+)|pytorch_(?:release_)?(?P<release>\d\.\d+)"
)
"""By pip or conda, or as an image."""
_ASSIGNED = regex(r"""^\s*(?:ARG |ENV |export )?(\w+)=["']?(\d[\w.+]*)""", re.MULTILINE)
_VARIABLE = regex(r"\$\{?(\w+)(?::?-([\w.+]*))?\}?")
_CONSTRAINT = regex(r"[\s<>!~^=v]*[\d*]|\w+://")
_COMMENT = regex(r"(?:^|\s)#.*")


class Demands(Struct):
    """Each is a requirement as pip would take it, of any package."""

    required: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    """Of extras and groups."""
    includes: list[Path] = field(default_factory=list)


@until_changed
def demands_of(path: Path) -> Demands:
    demands = Demands()
    with suppress(OSError, ValueError, SyntaxError, RecursionError, configparser.Error):
        if path.stat().st_size <= _LARGEST:
            readers = {
                Format.PYPROJECT: _pyproject,
                Format.SETUP_CFG: _setup_cfg,
                Format.PYTHON: _setup_py,
                **dict.fromkeys((Format.YAML, Format.DOCKERFILE, Format.SHELL), _installs),
            }
            readers.get(format_of(path) or Format.REQUIREMENTS, _requirements)(path, demands)
    return demands


def demands_with_includes(path: Path) -> Iterator[Demands]:
    paths = [path]
    for each in paths:
        if demands := demands_of(each):
            yield demands
            paths += [included for included in demands.includes if included not in paths]
            del paths[_MOST_INCLUDES:]


def _include(path: Path, name: str, demands: Demands) -> None:
    if "\0" not in name:
        demands.includes.append(Path(os.path.normpath(path.parent / name.strip())))


def _requirements(path: Path, demands: Demands) -> None:
    for words in read_requirements(Excerpt.at(read_text(path))):
        if named := _INCLUDE.match(" ".join(word.text for word in words)):
            _include(path, named[1], demands)
        else:
            is_editable = words[0].text in ("-e", "--editable") and len(words) > 1
            demands.required.append(words[is_editable].text)


def _pyproject(path: Path, demands: Demands) -> None:
    document = read_toml(path)
    demands.required += _listed(lookup(document, "project", "dependencies"))
    demands.required += _listed(lookup(document, "tool", "poetry", "dependencies"))
    demands.optional += _listed(lookup(document, "project", "optional-dependencies"))
    demands.optional += _listed(lookup(document, "dependency-groups"))
    for tool in ("poetry", "pdm", "hatch", "uv", "pixi"):
        demands.optional += _listed(lookup(document, "tool", tool))
    for name in _listed(lookup(document, "tool", "setuptools", "dynamic", "dependencies")):
        _include(path, name, demands)


def _listed(value: object) -> Iterator[str]:
    """The strings in it, with Poetry's `name = constraint` as pip would write that."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (each for item in value for each in _listed(item))
    elif isinstance(value, dict):
        for key, item in value.items():
            name = key.lower().removeprefix("py")
            is_torch = re.fullmatch("torch(?:vision|audio)?", name) and _constraints(item)
            yield from _in_poetrys_way(name, item) if is_torch else _listed(item)


def _constraints(value: object) -> list[str]:
    choices = value if isinstance(value, list) else [value]
    found = (lookup(each, "version") or lookup(each, "url") or each for each in choices)
    return [each for each in found if isinstance(each, str) and _CONSTRAINT.match(each)]


def _in_poetrys_way(name: str, value: object) -> Iterator[str]:
    for constraint in _constraints(value):
        if "://" in constraint:
            yield f"{name} @ {constraint}"
            continue
        yield from (name + each for each in alternatives_of(constraint))


def _setup_cfg(path: Path, demands: Demands) -> None:
    parser = read_setup_cfg(path)
    required = parser.get("options", "install_requires", fallback="").strip()
    for name in required.removeprefix("file:").split(",") if required.startswith("file:") else ():
        _include(path, name, demands)
    demands.required += required.splitlines()
    if parser.has_section(section := "options.extras_require"):
        demands.optional += (
            line for _, text in parser.items(section) for line in text.splitlines()
        )


def _setup_py(path: Path, demands: Demands) -> None:
    """Its strings. One that only says `torch` counts in a list with a telling name."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(path.read_bytes())
    constants: dict[str, object] = {
        target.id: node.value.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    for text, label in _labelled_strings(tree, "", constants):
        if re.fullmatch(r"\S+\.(?:txt|in)", text) and "extra" not in label:
            _include(path, text, demands)
        for line in map(str.strip, _COMMENT.sub("", text).splitlines()):
            if re.search("extra|tests?_|setup_", label):
                demands.optional.append(line)
            elif re.search(r"\d", line) or re.search("req|dep", label):
                demands.required.append(line)


def _labelled_strings(
    node: ast.AST, label: str, constants: dict[str, object]
) -> Iterator[tuple[str, str]]:
    """Each with the names of the variables and keywords that it goes to."""

    def text_of(part: ast.AST) -> str:
        match part:
            case ast.JoinedStr(values=parts):
                return "".join(map(text_of, parts))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return text_of(left) + text_of(right)
            case ast.FormattedValue(value=value):
                return text_of(value)
        return str(getattr(part, "value", constants.get(getattr(part, "id", ""), "")))

    match node:
        case (
            ast.Constant(value=str()) | ast.JoinedStr() | ast.BinOp(left=ast.Constant(value=str()))
        ):
            yield text_of(node), label
            return
        case ast.keyword(arg=str(name)) | ast.Assign(targets=[ast.Name(name)]):
            label += f" {name.lower()}"
        case ast.Assign(targets=[ast.Subscript(value=ast.Name(name))]):
            label += f" {name.lower()}"
    for child in ast.iter_child_nodes(node):
        yield from _labelled_strings(child, label, constants)


def _installs(path: Path, demands: Demands) -> None:
    """Of a conda environment, an image or a script."""
    text = _COMMENT.sub("", read_text(path))
    values = dict(_ASSIGNED.findall(text))
    expanded = _VARIABLE.sub(lambda found: values.get(found[1]) or found[2] or "", text)
    for found in _INSTALLED.finditer(expanded):
        constraint = found["clauses"] or found["exact"] or found["tag"] or found["release"]
        demands.required += _in_poetrys_way(found["name"] or "torch", constraint)
