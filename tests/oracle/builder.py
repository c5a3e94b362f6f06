"""Fills in routes, and spreads them over the files of a project."""

import re
from dataclasses import dataclass
from textwrap import dedent, indent

from .ends import IMPORTS
from .links import LINKS, OWN_FILE
from .names import Names, Scope

_HOLE = re.compile(r"^( *)\$(before|body|filler)$", re.MULTILINE)
_REFERENCE = re.compile(r"@(\w+)")
_MAINS = (
    "$body",
    'if __name__ == "__main__":\n    $body',
    'def main():\n    $body\n\nif __name__ == "__main__":\n    main()',
)


@dataclass(frozen=True)
class Code:
    statements: str = ""
    header: tuple[str, ...] = ()
    """The imports and definitions that they need at the top of whichever file they end up in."""

    def __add__(self, other):
        statements = "\n".join(filter(None, [self.statements, other.statements]))
        return Code(statements, self.header + other.header)


class Builder:
    def __init__(self, random):
        self.files = {}
        self.links = []
        self._random = random
        self._names = Names(random)
        self._torch = random.choice(["torch", "torch", self._names.fresh()])

    def fresh(self):
        return self._names.fresh()

    def fill(self, template, **known):
        return Scope(self._names, torch=self._torch, **known).fill(template)

    def apply(self, route, before, body, **known):
        """The code that runs `before`, takes the route and runs `body`."""
        scope = Scope(self._names, torch=self._torch, **known)
        use, definitions = dedent(route.use).strip(), dedent(route.definitions).strip()
        if not route.moves_sink:
            use += "\n$body"
        holes = {"before": before, "body": body}
        access = Code()
        if definitions:
            link = self._link_for(route)
            keys = list(dict.fromkeys(_REFERENCE.findall(use)))
            access, references = self._define(link, definitions, keys, scope, holes)
            use = _REFERENCE.sub(lambda match: references[match[1]], use)
        return (Code() if route.moves_source else before) + access + self._expand(use, scope, holes)

    def finish(self, code):
        main = self._expand(self._random.choice(_MAINS), Scope(self._names), {"body": code})
        self._write("main.py", main)

    def _link_for(self, route):
        if "$module" in route.use:
            return OWN_FILE
        may_be_root = route.moves_source and not route.moves_sink
        link = self._random.choice([each for each in LINKS if may_be_root or not each.exports])
        self.links.append(link.name)
        return link

    def _define(self, link, template, keys, scope, holes):
        """Returns the code that gives access to the definitions, and how each key is then spelt."""
        if not link.home:
            scope.update({key: scope.fill(link.reference, name=scope[key]) for key in keys})
            code = self._expand(template, scope, holes)
            return Code(header=(*code.header, code.statements)), {key: scope[key] for key in keys}
        aliases = {scope[key]: self.fresh() for key in keys}
        place = Scope(
            self._names,
            m=scope["module"],
            names=", ".join(aliases),
            aliases=", ".join(f"{name} as {alias}" for name, alias in aliases.items()),
        )
        self._write(place.fill(link.home), self._expand(template, scope, holes))
        for path, text in link.files.items():
            self._write(place.fill(path), Code(place.fill(text)))
        statement = place.fill(link.statement)
        references = {
            key: place.fill(link.reference, name=scope[key], alias=aliases[scope[key]])
            for key in keys
        }
        return (Code(statement) if link.is_lazy else Code(header=(statement,))), references

    def _expand(self, template, scope, holes):
        header = []

        def insert(match):
            code = self._filler() if match[2] == "filler" else holes[match[2]]
            header.extend(code.header)
            return indent(code.statements, match[1]) or "\0"

        text = re.sub("\0\n|\n\0|\0", "", _HOLE.sub(insert, template))
        return Code(scope.fill(text), tuple(header))

    def _filler(self):
        name = self.fresh()
        steps = (f"{name} = {name} * {step} % 97" for step in range(2, 101))
        return Code("\n".join([f"{name} = 1", *steps]))

    def _write(self, path, code):
        text = "\n\n".join(filter(None, dict.fromkeys([*code.header, code.statements])))
        alias = "" if self._torch == "torch" else f" as {self._torch}"
        needs = {f"{self._torch}.": f"import torch{alias}", **IMPORTS}
        imports = "\n".join(line for mark, line in needs.items() if mark in text)
        self.files[path] = f"{imports}\n\n{text}\n".lstrip("\n")
