"""The libcst tree of one block, with parents and positions computed on demand."""

import dataclasses
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import libcst as cst

from rocm_lsp.syntax.limits import refusal
from rocm_lsp.syntax.positions import Positions
from rocm_lsp.syntax.slips.mending import mend
from rocm_lsp.text.lines import LINE_END

# Code within the limits is walked recursively, by libcst and by us.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 15_000))

# Each node checks its fields as it is made, which is half of a parse. We build no trees by hand.
cst.CSTNode.__post_init__ = lambda _: None  # type: ignore[assignment, method-assign]

# `isinstance` is slow for libcst's abstract classes.
_NODE_TYPES = frozenset(
    each for each in vars(cst).values() if isinstance(each, type) and issubclass(each, cst.CSTNode)
)
_LAYOUT_FIELD = re.compile(r"whitespace|lines|^[lr]par$|^(header|footer|comma|semicolon|dot)$")


@dataclass(frozen=True)
class Unparsed:
    """Why a block does not parse as it is written."""

    reason: str
    past_limit: bool = False
    rows: tuple[int, ...] = (0,)
    """Where, counted from the block's first."""
    mended: "Tree | None" = None
    """The block without those rows."""
    mended_text: str = ""


class Tree:
    def __init__(self, module: cst.Module, indented: bool) -> None:
        self._module = module
        self._first_row = int(indented)
        self.statements: list[cst.BaseStatement] = list(module.body)
        if indented:
            wrapper = cst.ensure_type(self.statements[0], cst.If)
            self.statements[:1] = cst.ensure_type(wrapper.body, cst.IndentedBlock).body

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self._module)

    @cached_property
    def _parents(self) -> dict[cst.CSTNode, cst.CSTNode]:
        nodes = (node for statement in self.statements for node in walk(statement))
        return {child: node for node in nodes for child in children(node)}

    def range(self, node: cst.CSTNode) -> tuple[tuple[int, int], tuple[int, int]]:
        """Start and end as row and column, with rows counted from the block's first."""
        (first_row, start), (last_row, end) = self._positions.range(node)
        return (first_row - self._first_row, start), (last_row - self._first_row, end)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._parents.get(node)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while parent := self._parents.get(node):
            yield (node := parent)

    def code(self, node: cst.CSTNode) -> str:
        return self._module.code_for_node(node)


def parse(text: str) -> Tree | Unparsed:
    """Parse a block as it stands in its file, indented or not."""
    text = LINE_END.sub("\n", text) if "\r" in text else text
    indented = text.lstrip("\f")[:1] in (" ", "\t")
    parsed = _parse(text, indented)
    if isinstance(parsed, Unparsed) and not parsed.past_limit and (mended := mend(text)):
        if isinstance(tree := _parse(mended.text, indented and bool(mended.text.strip())), Tree):
            return Unparsed(parsed.reason, rows=mended.rows, mended=tree, mended_text=mended.text)
    return parsed


def _parse(text: str, indented: bool) -> Tree | Unparsed:
    if reason := refusal(text):
        return Unparsed(reason, past_limit=True)
    # The parser takes UTF-8, which has no lone surrogates; one stand-in each keeps the columns.
    source = ("if 1:\n" * indented + text + "\n").encode(errors="replace").decode()
    try:
        module = cst.parse_module(source)
        if indented and (len(module.body) > 1 or cst.ensure_type(module.body[0], cst.If).orelse):
            return Unparsed("it has a syntax error")
        return Tree(module, indented)
    except cst.ParserSyntaxError as error:
        row = min(max(error.raw_line - 1 - indented, 0), text.rstrip().count("\n"))
        return Unparsed("it has a syntax error", rows=(row,))
    except (cst.CSTValidationError, cst.CSTLogicError, SyntaxError):
        return Unparsed("it has a syntax error")


def children(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """Like `node.children`, but without layout and many times faster."""
    for name in _fields(type(node)):
        child = getattr(node, name)
        if type(child) in (tuple, list):
            yield from child
        elif type(child) in _NODE_TYPES:
            yield child


def walk(root: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The node and all below it, in no promised order."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending.extend(children(node))


def dotted_name(node: cst.CSTNode | None) -> str:
    """`a.b.c` for that expression; what is no name at its start is left out, as in `.b.c`."""
    if isinstance(node, cst.Attribute):
        return f"{dotted_name(node.value)}.{node.attr.value}"
    return node.value if isinstance(node, cst.Name) else ""


def code_names(root: cst.CSTNode) -> set[str]:
    return {node.value for node in walk(root) if isinstance(node, cst.Name)}


@cache
def _fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    names = (field.name for field in dataclasses.fields(kind))
    return tuple(name for name in names if not _LAYOUT_FIELD.search(name))
