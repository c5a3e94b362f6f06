"""The tiles that a Triton kernel's loop loads and multiplies, for given constants."""

import ast
import operator
from collections.abc import Callable, Mapping
from itertools import zip_longest
from math import prod

from rocm_lsp.syntax.nodes import last_name, walk

Shape = tuple[int, ...]
"""A scalar has the empty one."""

_KEEP_SHAPE = ("advance", "multiple_of", "max_contiguous", "max_constancy", "to", "trans")
_BROADCAST = ("where", "minimum", "maximum")
_SCALARS = ("program_id", "num_programs", "cdiv", "min", "max")
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Mult: operator.mul,
    ast.FloorDiv: lambda left, right: left // (right or 1),
}


def pipelined_elements(kernel: ast.FunctionDef, constants: Mapping[str, int]) -> int:
    """How many one stage holds. It is 0 for all but a plain loop, in which nothing is guessed."""
    tiles = _Tiles(kernel, constants)
    return max(map(tiles.statement, kernel.body), default=0)


class _Tiles:
    def __init__(self, kernel: ast.FunctionDef, constants: Mapping[str, int]) -> None:
        self._constants = constants
        self._shapes: dict[str, Shape | None] = {each.arg: () for each in kernel.args.args}

    def statement(self, node: ast.stmt) -> int:
        """Gives the elements of the pipelined loop that it is or holds."""
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                self._shapes[name] = self._shape(value)
            case ast.AugAssign(ast.Name(name) as target, _, value):
                self._shapes[name] = _broadcast(self._shape(target), self._shape(value))
            case ast.For(ast.Name(name), ast.Call(function, _, [])) if (
                last_name(function) == "range"
            ):
                self._shapes[name] = ()
                return self._loop(node.body)
            case _:
                stored = (e for e in walk(node) if isinstance(getattr(e, "ctx", None), ast.Store))
                self._shapes |= dict.fromkeys(map(last_name, stored))
        return 0

    def _loop(self, body: list[ast.stmt]) -> int:
        if any(isinstance(each, ast.For | ast.While | ast.If) for each in walk(*body)):
            return max(map(self.statement, body))
        loaded: dict[str, ast.expr] = {}
        sizes: dict[ast.AST, int] = {}
        multiplied: set[ast.AST] = set()
        for statement in body:
            for call in (each for each in walk(statement) if isinstance(each, ast.Call)):
                if last_name(call.func) == "load":
                    sizes[call] = prod(self._shape(call) or (0,))
                elif last_name(call.func) == "dot":
                    multiplied.update(loaded.get(last_name(e), e) for e in call.args[:2])
            if isinstance(statement, ast.Assign):
                loaded[last_name(statement.targets[0])] = statement.value
            elif isinstance(statement, ast.AugAssign):
                loaded.pop(last_name(statement.target), None)
            self.statement(statement)
        # Triton schedules a chain of products, as attention has, in another way.
        products = sum(isinstance(e, ast.Call) and last_name(e.func) == "dot" for e in walk(*body))
        return sum(sizes.get(each, 0) for each in multiplied) if products == 1 else 0

    def _shape(self, node: ast.AST | None) -> Shape | None:
        match node:
            case ast.Constant():
                return ()
            case ast.Name(name):
                return self._shapes.get(name)
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
                return _broadcast(self._shape(left), self._shape(right))
            case ast.Subscript(value, ast.Tuple(axes)) if (shape := self._shape(value)) is not None:
                kept = iter(shape)
                return tuple(next(kept, 1) if isinstance(e, ast.Slice) else 1 for e in axes)
            case ast.Call():
                return self._of_call(node)
        return None

    def _of_call(self, call: ast.Call) -> Shape | None:
        name, given = last_name(call.func), call.args
        if name == "arange" and len(given) == 2:
            start, end = map(self._number, given)
            return None if start is None or end is None else (end - start,)
        if name == "make_block_ptr":
            named = (each.value for each in call.keywords if each.arg == "block_shape")
            block = next(iter([*given[4:5], *named]), None)
            sizes = [*map(self._number, getattr(block, "elts", [None]))]
            return tuple(filter(None, sizes)) if all(sizes) else None
        if name == "to" and isinstance(call.func, ast.Attribute):
            return self._shape(call.func.value)
        if name in (*_KEEP_SHAPE, "load") and given:
            return self._shape(given[0])
        if name in (*_BROADCAST, *_SCALARS):
            return _broadcast(*map(self._shape, given))
        return None

    def _number(self, node: ast.AST | None) -> int | None:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.Name(name):
                return self._constants.get(name)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                one, other = self._number(left), self._number(right)
                return None if one is None or other is None else _ARITHMETIC[type(sign)](one, other)
        return None


def _broadcast(*shapes: Shape | None) -> Shape | None:
    known = [each[::-1] for each in shapes if each is not None]
    if len(known) < len(shapes):
        return None
    return tuple(map(max, zip_longest(*known, fillvalue=1)))[::-1]
