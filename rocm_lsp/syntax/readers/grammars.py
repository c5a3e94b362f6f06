"""Runs tree-sitter's grammars."""

from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from rocm_lsp.text.patterns import regex

_NOT_ASCII = regex(r"[^\x01-\x7f]")


def parse(grammar: str, text: str) -> Node:
    """The byte offsets of the nodes are offsets into `text`."""
    # No grammar gives other characters a meaning, so one byte can stand for each.
    return Parser(language(grammar)).parse(_NOT_ASCII.sub(".", text).encode()).root_node


def extent(node: Node) -> slice:
    return slice(node.start_byte, node.end_byte)


@cache
def language(grammar: str) -> Language:
    return Language(import_module(f"tree_sitter_{grammar}").language())
