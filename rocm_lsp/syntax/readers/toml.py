"""Reads TOML. tomli judges the syntax and decodes strings, and tree-sitter gives the places."""

import tomli
from tree_sitter import Node

from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import DEEPEST, Fault, check_depth, check_toml_keys
from rocm_lsp.syntax.readers.grammars import extent, parse
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.patterns import regex

_PLACE = regex(r" \(at (?:line (\d+), column \d+|end of document)\)")


def read_toml(text: str) -> Data:
    whole = Span(0, len(text))
    check_toml_keys(text)
    try:
        tomli.loads(text)
    except RecursionError:
        check_depth(DEEPEST + 1, whole)
    except ValueError as error:
        place = _PLACE.search(str(error))
        lines = LineIndex(text.rstrip())
        row = int(place[1]) - 1 if place and place[1] else len(lines.starts) - 1
        reason = f"it is not valid TOML ({_PLACE.sub('', str(error))})"
        raise Fault(reason, lines.line_span(row)) from None
    tree = parse("toml", text)
    if tree.has_error:
        raise Fault("it has syntax that is newer than TOML 1.0", whole)
    return _Reader(text).document(tree)


class _Reader:
    def __init__(self, text: str) -> None:
        self.file = Excerpt.at(text)

    def document(self, tree: Node) -> Data:
        root = self.pairs(tree, Data(), 0)
        for node in tree.named_children:
            if node.type in ("table", "table_array_element"):
                *outer, last = self.key(node.named_children[0])
                parent = _descend(root, outer)
                table = parent.table.get(last.text) or parent.put(last, Data())
                if node.type == "table_array_element":
                    table.items.append(table := Data())
                self.pairs(node, table, 0)
        return root

    def pairs(self, node: Node, table: Data, depth: int) -> Data:
        for pair in node.named_children:
            if pair.type == "pair":
                *outer, last = self.key(pair.named_children[0])
                _descend(table, outer).put(last, self.value(pair.named_children[1], depth + 1))
        return table

    def key(self, node: Node) -> list[Excerpt]:
        if node.type != "dotted_key":
            return [self.scalar(node)]
        return [key for part in node.named_children for key in self.key(part)]

    def value(self, node: Node, depth: int) -> Data:
        check_depth(depth, Span(*node.byte_range))
        if node.type == "array":
            inner = (each for each in node.named_children if each.type != "comment")
            return Data(items=[self.value(each, depth + 1) for each in inner])
        if node.type == "inline_table":
            return self.pairs(node, Data(), depth)
        return Data(self.scalar(node))

    def scalar(self, node: Node) -> Excerpt:
        written = self.file[extent(node)]
        if node.type not in ("string", "quoted_key"):
            return written
        return Excerpt.decoded(tomli.loads(f"value = {written.text}")["value"], written)


def _descend(table: Data, keys: list[Excerpt]) -> Data:
    for key in keys:
        table = table.table.get(key.text) or table.put(key, Data())
        table = table.items[-1] if table.items else table
    return table
