"""SARIF 2.1.0, for code scanning services."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from rocm_lsp.cli.reports import Diagnostic, Location, Run, Suggestion
from rocm_lsp.cli.terminal import Palette
from rocm_lsp.features.files.repository import repository_of
from rocm_lsp.features.prose import plain, summary
from rocm_lsp.knowledge.entries import Verdict

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"
_LEVELS = {Verdict.BREAKS: "error", Verdict.ADVICE: "note"}

_Object = dict[str, object]


def render(run: Run, palette: Palette) -> Iterator[str]:
    from importlib.metadata import version  # Dear, and the other formats have no need of it.

    root = repository_of(Path.cwd()) or Path.cwd()
    codes = sorted({each.code for each in run.diagnostics})
    driver = {"name": "rocm-lsp", "version": version("rocm-lsp"), "rules": [*map(_rule, codes)]}
    invocation = {
        "executionSuccessful": not run.errors,
        "toolExecutionNotifications": [
            {"level": "error", "message": _message(error)} for error in run.errors
        ],
    }
    log = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(each, codes.index(each.code), root) for each in run.diagnostics],
    }
    yield json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [log]}, indent=2)


def _rule(code: str) -> _Object:
    # The rules import the parser, which is slow to load.
    from rocm_lsp.rules.registry import RULES

    rule = RULES[code]
    return {
        "id": code,
        "name": rule.name,
        "shortDescription": {"text": rule.name.replace("-", " ").capitalize()},
        "fullDescription": {"text": _literal(plain(summary(rule)))},
        "help": {"text": _literal(plain(rule.explanation)), "markdown": _literal(rule.explanation)},
        "defaultConfiguration": {"level": _LEVELS.get(rule.verdict, "warning")},
    }


def _result(found: Diagnostic, rule_index: int, root: Path) -> _Object:
    artifact = _artifact(found.path, root)
    cell = found.start.cell
    where = f"Cell {cell}, line {found.start.row}: " if cell else ""
    result: _Object = {
        "ruleId": found.code,
        "ruleIndex": rule_index,
        "level": _LEVELS.get(found.verdict, "warning"),
        "message": _message(where + found.message),
        "locations": [_location(artifact, _region(*found.in_file))],
        "relatedLocations": [
            {"id": index, "message": _message(message)}
            | _location(_artifact(path, root), _region(start))
            for index, (path, start, message) in enumerate(found.notes)
            if not start.cell
        ],
        "properties": {"verdict": found.verdict.value, "sources": found.sources},
    }
    # SARIF cannot mark a fix as unsafe, or place one in a cell.
    if found.fix and found.fix.replacements and not found.fix.unsafe and not cell:
        result["fixes"] = [_fix(found.fix, artifact)]
    return result


def _fix(fix: Suggestion, artifact: _Object) -> _Object:
    replacements = [
        {"deletedRegion": _region(start, end), "insertedContent": {"text": text}}
        for start, end, text in fix.replacements
    ]
    return {
        "description": _message(fix.title),
        "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements}],
    }


def _artifact(path: Path, root: Path) -> _Object:
    if not path.is_relative_to(root):
        return {"uri": path.as_uri()}
    return {"uri": quote(os.fsencode(path.relative_to(root).as_posix())), "uriBaseId": _ROOT}


def _location(artifact: _Object, region: _Object) -> _Object:
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _region(start: Location, end: Location | None = None) -> _Object:
    region: _Object = {"startLine": start.row, "startColumn": start.column}
    return region | {"endLine": end.row, "endColumn": end.column} if end else region


def _message(text: str) -> _Object:
    """Even in plain text, SARIF reads `[a](b)` as a link."""
    return {"text": _literal(text).replace("](", "] (")}


def _literal(text: str) -> str:
    """Single braces would be placeholders."""
    return text.replace("{", "{{").replace("}", "}}")
