"""Reads a Dockerfile's instructions."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.grammars import extent, parse
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_BACKTICK_ESCAPES = regex(r"(?:#.*\n)*?#[ \t]*escape[ \t]*=[ \t]*`", re.IGNORECASE)
_COMMENT = regex(r"^[ \t]*#(?!!).*", re.MULTILINE)
_NO_HEREDOC = regex(r"<<<|<<(?= ?[\d$])")
_KEYWORD = regex(r"[A-Za-z]+((?:\s+--\S+)*)")


class Instruction(Struct, frozen=True):
    keyword: str
    """In upper case."""
    flags: list[Excerpt]
    body: Excerpt
    """What follows the flags, with its lines joined. A here-document keeps its lines."""
    words: list[Excerpt] | None
    """Those of the JSON form."""
    span: Span


def read_dockerfile(text: str) -> Iterator[Instruction | Fault]:
    file = Excerpt.at(text).with_line_feeds()
    escape = "`" if _BACKTICK_ESCAPES.match(file.text) else r"\\"
    # Docker joins lines before it parses them, and passes over blank ones as the grammar does not.
    file = file.without(_COMMENT).without(re.compile(rf"{escape}[ \t]*(?:(?:\n[ \t]*)*\n|\Z)"))
    tree = parse("containerfile", _NO_HEREDOC.sub(lambda m: "." * len(m[0]), file.text) + "\n")
    for node in [tree] if tree.is_error else tree.named_children:
        whole = file[extent(node)].strip()
        if node.type == "healthcheck_instruction" and node.children[-1].type == "cmd_instruction":
            node = node.children[-1]
            whole = file[extent(node)].strip()
        keyword = _KEYWORD.match(whole.text)
        if node.is_error or not keyword:
            if whole.text and node.type != "comment":
                yield Fault("it is not a valid instruction", whole.span)
            continue
        name = node.type.removesuffix("_instruction").upper()
        flags = whole[keyword.start(1) : keyword.end()].fields()
        body = whole[keyword.end() :].strip()
        yield Instruction(name, flags, body, _json_words(node, file), whole.span)


def _json_words(instruction: Node, file: Excerpt) -> list[Excerpt] | None:
    array = next((each for each in instruction.children if each.type == "json_string_array"), None)
    if array is None or array.has_error:
        return None
    words = []
    for string in array.named_children:
        written = file[extent(string)]
        try:
            value = json.loads(written.text)
        except ValueError:
            return None
        words.append(Excerpt.decoded(value, written))
    return words
