"""Expands macros, and keeps for each token the place where it is written."""

import re
from functools import cached_property, lru_cache
from itertools import accumulate
from operator import is_
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from rocm_lsp.text.patterns import regex

MOST_TOKENS = 300_000
"""That the macros of one source may produce."""
DEEPEST = 100
_LONG_ARGUMENT = 40
_TOKEN = regex(
    r"""[A-Za-z_]\w*|\.?\d(?:[eEpP][+-]|[\w.'])*|"[^"]*"|'[^']*'|\#\#|<<<|>>>|\.\.\.|::|->"""
    r"|(?:<<|>>|[-+*/%&|^!=<>])=|<<|>>|&&|\|\||\+\+|--|\S"
)
_HEAD = regex(r"(\w+)(?:\(([^)]*)\))?")
AT_USE = Path()
"""The file of the tokens that are written where the macro is used."""
_REST = "__VA_ARGS__"


class Token(NamedTuple):
    text: str
    path: Path | None
    """None for what the compiler, torch or a flag defines."""
    start: int
    is_pasted: bool = False
    is_final: bool = False


class Overgrown(Exception):
    """The expansion is past a limit."""


def tokens_of(code: str, path: Path | None, start: int) -> list[Token]:
    return [Token(each[0], path, start + each.start()) for each in _TOKEN.finditer(code)]


class Macro(Struct, frozen=True, dict=True):
    name: str
    parameters: tuple[str, ...] | None
    code: str
    path: Path | None = None
    start: int = 0

    @cached_property
    def body(self) -> list[Token]:
        return tokens_of(self.code, self.path, self.start)


@lru_cache(4096)
def read_macro(definition: str, path: Path | None = None, start: int = 0) -> Macro | None:
    if not (head := _HEAD.match(definition)):
        return None
    parameters = None if head[2] is None else tuple(re.findall(r"\w+(?:\.\.\.)?|\.\.\.", head[2]))
    return Macro(head[1], parameters, definition[head.end() :], path, start + head.end())


class Expansion:
    """What one use of a macro becomes. The offsets of its own tokens count from its start."""

    def __init__(self, tokens: list[Token], asked: dict[str, Macro | None], size: int) -> None:
        self.tokens, self.asked, self.size = tokens, asked, size
        self.has_pasted = any(token.is_pasted for token in tokens)
        texts = [
            token.text
            if after
            and after[1:3] == (token.path, token.start + len(token.text))
            and not token.is_pasted
            else f"{token.text} "
            for token, after in zip(tokens, [*tokens[1:], None], strict=False)
        ]
        self.text = "".join([" ", *texts])
        self.starts = [*accumulate(map(len, texts), initial=1)]


@lru_cache(16384)
def _expansions_of(code: str) -> list[Expansion]:
    """Those that were last made of this code. Sources share headers, and edits leave most alone."""
    return []


class Expander:
    def __init__(self, macros: dict[str, Macro]) -> None:
        self.macros = macros
        self._asked: dict[str, Macro | None] = {}
        self._produced = 0

    def expansion(self, code: str) -> Expansion:
        known, before, get = _expansions_of(code), self._produced, self.macros.get
        for each in known:
            if all(map(is_, map(get, each.asked), each.asked.values())):
                if before + each.size <= MOST_TOKENS:
                    self._produced += each.size
                    return each
        self._asked = {}
        tokens = self._expand(tokens_of(code, AT_USE, 0))
        known[:] = [Expansion(tokens, self._asked, self._produced - before), *known[:3]]
        return known[0]

    def _expand(self, tokens: list[Token], active: tuple[str, ...] = ()) -> list[Token]:
        result: list[Token] = []
        pending = tokens[::-1]
        while pending:
            token = pending.pop()
            macro = None
            if not token.is_final and token.text.isidentifier():
                macro = self._asked[token.text] = self.macros.get(token.text)
            if macro is None or macro.name in active:
                result.append(token._replace(is_final=True) if macro else token)
                continue
            arguments = [] if macro.parameters is None else _take_arguments(pending)
            if arguments is None:
                result.append(token)
                continue
            body = self._substituted(macro, arguments, active)
            self._produced += len(body) + 1
            if self._produced > MOST_TOKENS or len(active) > DEEPEST:
                raise Overgrown
            expanded = self._expand(body, (*active, macro.name))
            # A name at its end may take the arguments that follow.
            if expanded and pending and pending[-1].text == "(":
                pending.append(expanded.pop())
            result += expanded
        return result

    def _substituted(
        self, macro: Macro, arguments: list[list[Token]], active: tuple[str, ...]
    ) -> list[Token]:
        given, body, result = _bound(macro.parameters or (), arguments), macro.body, list[Token]()
        if not given and "##" not in macro.code:
            return body
        seen, is_joined = set[str](), False
        for index, token in enumerate(body):
            before = body[index - 1].text if index else ""
            after = body[index + 1].text if index + 1 < len(body) else ""
            if token.text == "##" or (token.text == "#" and after in given):
                continue
            new = given.get(token.text, [token])
            if token.text in given and before == "#":
                new = [token._replace(text='""')]
            elif token.text in given and "##" not in (before, after):
                # A body that a dispatching macro repeats would only repeat its findings.
                is_repeat = token.text in seen and len(new) > _LONG_ARGUMENT
                new = [token._replace(text="0")] if is_repeat else self._expand(new, (*active, ""))
                seen.add(token.text)
            if before == "##" and is_joined and result:
                if result[-1].text == ",":
                    result[-1:] = result[-1:] if new else []
                elif new:
                    joined = result.pop().text + new[0].text
                    place = body[max(index - 2, 0)]
                    new = [place._replace(text=joined, is_pasted=True), *new[1:]]
            is_joined = bool(new) or (is_joined and before == "##")
            result += new
        return result


def _take_arguments(pending: list[Token]) -> list[list[Token]] | None:
    """Each but the last ends with its comma."""
    if not pending or pending[-1].text != "(":
        return None
    arguments: list[list[Token]] = [[]]
    depth = 0
    for index in range(len(pending) - 2, -1, -1):
        token = pending[index]
        depth += (token.text == "(") - (token.text == ")")
        if depth < 0:
            del pending[index:]
            return arguments
        arguments[-1].append(token)
        if token.text == "," and not depth:
            arguments.append([])
    return None


def _bound(parameters: tuple[str, ...], arguments: list[list[Token]]) -> dict[str, list[Token]]:
    given = {}
    for index, name in enumerate(parameters):
        if name.endswith("..."):
            given[name[:-3] or _REST] = [token for each in arguments[index:] for token in each]
        else:
            own = arguments[index] if index < len(arguments) else []
            given[name] = own[:-1] if index + 1 < len(arguments) else own
    return given
