"""Finds the catalogued package, image, variable, tool or setting at a place in a project file."""

import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.rules.project.containers import image_entry
from rocm_lsp.rules.project.manifests import is_manifest
from rocm_lsp.rules.requirements import cuda_index, distribution
from rocm_lsp.syntax.formats import Format
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_REACH = 300
_TOKEN = regex(r"[\w./:@+-]+")
_NAME = regex(r"\w+")
_REQUIREMENT = regex(r"(?<![\w./:@-])([A-Za-z][\w.-]*)(?![\w./:-])(?:\[[\w, .-]*\])?(?:==[\w.+]+)?")
_KEY = regex(r"(runtime|driver)(?:ClassName)?[\"']?[:= ]+[\"']?$")
_COMMENT = regex(r"(?:^|\s)#")
_LISTS_PACKAGES = (Format.REQUIREMENTS, Format.PYPROJECT, Format.SETUP_CFG)
_INSTALLS = regex(r"\b(?:install|add)\s(?:[^\r\n;&|]|\\\r?\n)*$")


def subject_at(lines: LineIndex, kind: Format | None, offset: int) -> tuple[Span, Entry] | None:
    """It goes by the word alone, so that it also answers in code that the target never runs."""
    if kind is None or (kind is Format.YAML and not is_manifest(lines.text)):
        return None
    line = lines.line_span(lines.position(offset)[0])
    near = Span(max(line.start, offset - _REACH), min(line.end, offset + _REACH))
    if _COMMENT.search(lines.text[near.start : offset + 1]):
        return None
    found = _candidates(lines.text, kind, near, offset)
    return next(((Span(*match.span()), entry) for match, entry in found if entry), None)


def _candidates(
    text: str, kind: Format, near: Span, offset: int
) -> Iterator[tuple[re.Match[str], Entry | None]]:
    def here(pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        return (
            each for each in pattern.finditer(text, *near) if each.start() <= offset < each.end()
        )

    known = catalogue()
    for name in here(_NAME):
        yield name, known.get(Kind.VARIABLE, name[0])
    for token in here(_TOKEN):
        word = token[0].rstrip(":")
        key = _KEY.search(text, near.start, token.start())
        yield token, known.get(Kind.SETTING, f"{key[1]}={word}" if key else word)
        yield token, known.get(Kind.TOOL, word.rpartition("/")[2])
        yield from (
            (token, e) for name, e in known.names(Kind.PATH).items() if word.startswith(name)
        )
        if "://" in word:
            is_rocm = "pytorch.org/whl/" in word and "rocm" in word
            yield token, known.get(Kind.DISTRIBUTION, "torch") if is_rocm else cuda_index(word)
        elif "/" in word[1:] and kind not in _LISTS_PACKAGES:
            yield token, image_entry(word)
    is_conda = kind is Format.YAML and re.search(r"^dependencies:", text, re.MULTILINE)
    is_install = _INSTALLS.search(text, max(offset - 5 * _REACH, 0), offset)
    for request in here(_REQUIREMENT) if kind in _LISTS_PACKAGES or is_conda or is_install else ():
        normal = canonicalize_name(request[1])
        yield request, distribution(request[0]) or known.get(Kind.DISTRIBUTION, normal)
        yield request, None if kind in _LISTS_PACKAGES else known.get(Kind.PACKAGE, normal)
