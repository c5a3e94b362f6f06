"""The lines that `make` gives to a shell for its goals."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from rocm_lsp.text.patterns import regex

_LINE = regex(r"(?:[^\n\\]|\\.?)*\n", re.DOTALL)
_ASSIGNMENT = regex(r"(export +)?(?:override +)?([\w.-]+) *([:?+!]*)=(.*)", re.DOTALL)
_RULE = regex(r"([^:=]+)::?([^;=]*)")
_CONDITION = regex(r"(else +)?if(n?)(eq|def)\b *(.*)")
_REFERENCE = regex(r"\$(?:\$|[({]([^(){}]*(?:[({][^(){}]*[)}][^(){}]*)*)[)}]|(.))")
_UNKNOWN = "${VALUE}"
_DEEPEST = 10
_LONGEST = 10_000


class RecipeLine(NamedTuple):
    row: int
    text: str


class _Target(Struct):
    needs: list[str] = field(default_factory=list)
    recipe: list[RecipeLine] = field(default_factory=list)


class Makefile:
    def __init__(self, text: str, words: Sequence[str], environment: Mapping[str, str]) -> None:
        """`words` are those after `make`."""
        self._forced = dict(word.split("=", 1) for word in words if _ASSIGNMENT.match(word))
        self._values = {"MAKE": "make", **environment, **self._forced}
        self._exported = {*environment, *self._forced}
        self._targets: dict[str, _Target] = {}
        self._read(text.replace("\r\n", "\n") + "\n")
        first = self._values.get(".DEFAULT_GOAL") or next(iter(self._targets), "")
        goals = [word for word in words if "=" not in word and word[:1] != "-"]
        self._goals = [each for each in goals if not each.isdigit()] or [first]

    def lines(self) -> Iterator[RecipeLine]:
        """Prerequisites come first, and all are taken to be out of date."""
        pending, seen = [(goal, False) for goal in reversed(self._goals)], set[str]()
        while pending:
            name, is_ready = pending.pop()
            target = self._targets.get(name, _Target())
            if is_ready:
                for row, text in target.recipe:
                    yield RecipeLine(row, self._expanded(text.replace("$@", name)).lstrip("@+- \t"))
            elif name not in seen:
                seen.add(name)
                pending += [(name, True), *((each, False) for each in reversed(target.needs))]

    def environment(self, unknown: str) -> dict[str, str]:
        values = {name: self._expanded(self._values.get(name, "")) for name in self._exported}
        return {name: unknown if "$" in text else text for name, text in values.items()}

    def _read(self, text: str) -> None:
        current, row = list[_Target](), 0
        arms: list[bool | None] = []  # None is for the arms after the one that is taken.
        for written in _LINE.findall(text):
            line = re.sub(r"\s*\\\n\s*", " ", written).partition("#")[0].strip()
            if written.startswith("\t") and current:
                for target in current if all(arms) else ():
                    target.recipe.append(RecipeLine(row, written.rstrip()))
            elif not self._is_directive(line, arms) and all(arms):
                if assignment := _ASSIGNMENT.match(line):
                    self._assign(*assignment.groups(""))
                elif rule := _RULE.fullmatch(line):
                    names = (each for each in self._expanded(rule[1]).split() if each[0] != ".")
                    current = [self._targets.setdefault(name, _Target()) for name in names]
                    for target in current:
                        target.needs += self._expanded(rule[2]).split()
            row += written.count("\n")

    def _is_directive(self, line: str, arms: list[bool | None]) -> bool:
        condition = _CONDITION.match(line)
        if condition and not condition[1]:
            arms.append(self._holds(condition))
        elif (condition or line == "else") and arms:
            holds = not condition or self._holds(condition)
            arms[-1] = holds if arms[-1] is False else None
        elif line == "endif" and arms:
            arms.pop()
        return bool(condition) or line in ("else", "endif")

    def _holds(self, condition: re.Match[str]) -> bool:
        _, negation, kind, operands = condition.groups()
        left, _, right = self._expanded(operands).strip("()").partition(",")
        holds = bool(self._values.get(left)) if kind == "def" else left.strip() == right.strip()
        return holds != bool(negation)

    def _assign(self, export: str, name: str, sign: str, value: str) -> None:
        self._exported.update([name] if export else ())
        if name not in self._forced and not (sign == "?" and name in self._values):
            before = f"{self._values.get(name, '')} " if sign == "+" else ""
            value = self._expanded(value).replace("$", "$$") if ":" in sign else value
            self._values[name] = "$(shell )" if sign == "!" else f"{before}{value.strip()}".strip()

    def _expanded(self, text: str, depth: int = 0) -> str:
        left = _LONGEST

        def replacement(found: re.Match[str]) -> str:
            nonlocal left
            if found[0] == "$$":
                return "$"
            name = found[1] or found[2] or ""
            if depth > _DEEPEST or left < 0 or not name.replace("-", "_").isidentifier():
                return _UNKNOWN
            left -= len(value := self._expanded(self._values.get(name, ""), depth + 1)) + 1
            return value

        return _REFERENCE.sub(replacement, text)
