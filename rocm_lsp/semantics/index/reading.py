"""Reads the usages and phrases of one item, or of a file that is not Python."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from rocm_lsp.semantics.index.expectations import caught_by, expected_by, expected_in, last_name
from rocm_lsp.semantics.index.items import ImportedName, Item, absolute_name, imports_in
from rocm_lsp.semantics.index.purposes import purpose_of
from rocm_lsp.semantics.index.usages import Phrase, Purpose, Role, Usage
from rocm_lsp.syntax.blocks import IDENTIFIER, BlockKind
from rocm_lsp.syntax.limits import refusal
from rocm_lsp.syntax.masking import mask
from rocm_lsp.syntax.nodes import fields
from rocm_lsp.text.lines import LINE_END
from rocm_lsp.text.patterns import regex

Meanings = Mapping[str, tuple[str, ...]]
"""What each name that a file imports may stand for."""

_DOTTED = regex(r"\.?[^\W\d]\w*(?:[.:][^\W\d]\w*)*")
_BETWEEN_VALUES = regex(r"""["'=]|: |grep(?: -\w+)* | [|>&]""")
_PROSE = (".md", ".rst")
_PATCHERS = ("patch", "object", "multiple", "setattr", "delattr", "spy")
_MODULE_TABLE_PATCHERS = ("dict", "setitem", "update", "setdefault")
LOADERS = ("import_module", "__import__", "importorskip", "run_module")
_DISPATCHERS = ("register", "dispatch", "multimethod")


class Reading(Struct, dict=True):
    usages: list[Usage] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)

    @cached_property
    def by_row(self) -> dict[int, list[Usage]]:
        found: dict[int, list[Usage]] = {}
        for usage in self.usages:
            found.setdefault(usage.row, []).append(usage)
        return found

    @cached_property
    def by_word(self) -> dict[str, list[Usage]]:
        found: dict[str, list[Usage]] = {}
        for usage in self.usages:
            for word in set(usage.parts):
                found.setdefault(word, []).append(usage)
        return found


def meanings_of(imports: Iterable[ImportedName]) -> Meanings:
    meanings: dict[str, tuple[str, ...]] = {}
    for each in imports:
        meanings[each.bound] = (*dict.fromkeys([*meanings.get(each.bound, ()), each.meaning]),)
    return meanings


def read_item(path: Path, item: Item, meanings: Meanings) -> Reading:
    reader = _Reader(Reading(), meanings)
    outside = item.name if item.kind is BlockKind.STATEMENT else item.name[:-1]
    reader.code(item.text, Usage(path, item.row, Role.PASSED, "", scope=outside))
    return reader.reading


def read_other(path: Path, text: str) -> Reading:
    """Prose counts for its doctests alone. Settings and scripts may name or match anything."""
    reader = _Reader(Reading(), {})
    reader.doctests(text, Usage(path, 0, Role.PASSED, ""))
    for row, line in enumerate(LINE_END.split(text) if path.suffix not in _PROSE else ()):
        if not line.lstrip().startswith("#"):
            purpose = Purpose.SOUGHT if "grep" in line else Purpose.UNKNOWN
            pieces = filter(None, _BETWEEN_VALUES.split(line))
            reader.reading.phrases += (Phrase(path, row, purpose, piece) for piece in pieces)
            names = (name.replace(":", ".") for name in _DOTTED.findall(line))
            reader.reading.usages += (Usage(path, row, Role.NAMED, n) for n in names if "." in n)
    return reader.reading


def _parse(text: str) -> ast.Module | None:
    """The first row of the text is line 2."""
    text = LINE_END.sub("\n", text)
    opener = "if 1:\n" if text.lstrip("\f")[:1] in (" ", "\t") else "\n"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return None if refusal(text) else ast.parse(opener + text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


class _Reader(Struct):
    reading: Reading
    meanings: Meanings
    parents: dict[ast.AST, ast.AST] = field(default_factory=dict)

    def code(self, text: str, start: Usage) -> None:
        """`start` has the first row, and all else that holds for the whole text."""
        if tree := _parse(text):
            self._visit(tree, start)
        else:
            self._unreadable(text, start)

    def doctests(self, text: str, start: Usage) -> None:
        if ">>>" not in text:
            return
        from doctest import DocTestParser  # It brings unittest and pdb.

        start = replace(start, in_doctest=True, scope=(), handled=frozenset())
        try:
            examples = DocTestParser().get_examples(LINE_END.sub("\n", text))
        except ValueError:
            self._unreadable(text, start)
            return
        imports = imports_in(start.path, mask("".join(each.source for each in examples)))
        reader = _Reader(self.reading, meanings_of(imports))
        for example in examples:
            raised = IDENTIFIER.findall((example.exc_msg or "").partition(":")[0])[-1:]
            here = replace(start, row=start.row + example.lineno, handled=frozenset(raised))
            reader.code(example.source, here)
            self.reading.phrases.append(Phrase(here.path, here.row, Purpose.SOUGHT, example.want))

    def _unreadable(self, text: str, start: Usage) -> None:
        for offset, line in enumerate(LINE_END.split(text)):
            here = replace(start, row=start.row + offset)
            self.reading.phrases.append(Phrase(here.path, here.row, Purpose.UNKNOWN, line))
            for name in _DOTTED.findall(line):
                self._add(name, Role.UNREADABLE, here.row, here)

    def _visit(self, node: ast.AST, around: Usage) -> None:
        children = [child for _, child in fields(node)]
        self.parents |= dict.fromkeys(children, node)
        inside: Sequence[ast.AST] = []
        inner = around
        row = around.row + getattr(node, "lineno", 2) - 2
        match node:
            case ast.Name() | ast.Attribute():
                name, receiver = _chain(node)
                self._add(name, self._role(node), row, around, self._call_of(node))
                children = [receiver] if receiver else []
                self._note_chain(node)
            case ast.Constant(value=str(text)):
                self._string(node, text, row, around)
            case ast.Import() | ast.ImportFrom():
                self._import(node, row, around)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                inside = node.body
                scope = (*around.scope, node.name)
                inner = replace(around, scope=scope, handled=expected_in(node))
            case ast.ClassDef():
                inside, inner = node.body, replace(around, scope=(*around.scope, node.name))
            case ast.With() | ast.AsyncWith():
                managers = (expected_by(item.context_expr) for item in node.items)
                inner = replace(around, handled=around.handled.union(*managers))
                inside = [*node.body, *node.items[1:]]
            case ast.Call():
                self._attribute_by_name(node, row, around)
                if expected := expected_by(node):
                    inside, inner = node.args, replace(around, handled=around.handled | expected)
            case _ if handlers := getattr(node, "handlers", None):
                inside = vars(node)["body"]
                inner = replace(around, handled=around.handled.union(*map(caught_by, handlers)))
        enclosed = set(inside)
        for child in children:
            self._visit(child, inner if child in enclosed else around)

    def _note_chain(self, node: ast.AST) -> None:
        while isinstance(node, ast.Attribute):
            self.parents[node.value], node = node, node.value

    def _add(
        self, name: str, role: Role, row: int, around: Usage, call: ast.Call | None = None
    ) -> None:
        root, dot, rest = name.partition(".")
        meanings = self.meanings.get(root)
        for meaning in meanings or [root]:
            usage = Usage(
                around.path,
                row,
                role,
                meaning + dot + rest,
                meanings is not None,
                around.scope,
                around.handled,
                tuple(_arguments(call)) if call else (),
                around.in_doctest,
            )
            self.reading.usages.append(usage)

    def _add_as_written(self, name: str, role: Role, row: int, around: Usage) -> None:
        is_imported = role is Role.IMPORTED
        usage = replace(around, row=row, role=role, name=name, is_imported=is_imported)
        self.reading.usages.append(usage)

    def _import(self, node: ast.Import | ast.ImportFrom, row: int, around: Usage) -> None:
        start = ""
        if isinstance(node, ast.ImportFrom):
            start = absolute_name(around.path, "." * node.level + (node.module or "")) + "."
        for alias in node.names:
            self._add_as_written(start + alias.name, Role.IMPORTED, row, around)

    def _call_of(self, node: ast.AST) -> ast.Call | None:
        parent = self.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def _role(self, node: ast.Name | ast.Attribute) -> Role:
        if not isinstance(node.ctx, ast.Load):
            return Role.REPLACED
        parent = self.parents[node]
        if self._call_of(node) or node in getattr(parent, "decorator_list", ()):
            return Role.CALLED
        holder: ast.AST = node
        while isinstance(parent, ast.Tuple | ast.List | ast.Set | ast.BinOp):
            holder, parent = parent, self.parents[parent]
        match parent:
            case ast.ClassDef():
                return Role.SUBCLASSED
            case ast.MatchClass() | ast.Call(func=ast.Name("isinstance" | "issubclass")):
                return Role.INSTANCE_TEST
            case ast.Compare() | ast.MatchValue():
                return Role.COMPARED
            case ast.Dict(keys=keys) if holder in keys:
                return Role.COMPARED
            case ast.Call() if _attribute_asked_for(parent) and parent.args[0] is node:
                return Role.PROBED  # The attribute is a usage of its own.
        return self._in_annotation(node) or Role.PASSED

    def _in_annotation(self, node: ast.AST) -> Role | None:
        while isinstance(parent := self.parents[node], ast.expr):
            node = parent
        if node not in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return None
        function = self.parents[self.parents[parent]] if isinstance(parent, ast.arg) else None
        decorators = map(last_name, getattr(function, "decorator_list", ()))
        return Role.COMPARED if set(decorators) & set(_DISPATCHERS) else Role.ANNOTATES

    def _attribute_by_name(self, call: ast.Call, row: int, around: Usage) -> None:
        """As in `getattr(owner, "name")` and `patch.multiple(owner, name=value)`."""
        function = last_name(call)
        labels = filter(None, [_attribute_asked_for(call)])
        if function == "multiple" and call.args:
            labels = filter(None, [each.arg for each in call.keywords])
        roles = {"hasattr": Role.PROBED, "getattr": Role.PASSED}
        for label in labels:
            owner = call.args[0]
            name = owner.value if isinstance(owner, ast.Constant) else _chain(owner)[0]
            self._add(f"{name!s}.{label}", roles.get(function, Role.REPLACED), row, around)

    def _string(self, node: ast.AST, text: str, row: int, around: Usage) -> None:
        self.doctests(text, replace(around, row=row))
        self.reading.phrases.append(Phrase(around.path, row, purpose_of(node, self.parents), text))
        if _DOTTED.fullmatch(text):
            role = self._in_annotation(node)
            if role:
                self._add(text, role, row, around)
            else:
                role = self._role_of_string(node)
                self._add_as_written(text.replace(":", "."), role, row, around)

    def _role_of_string(self, node: ast.AST) -> Role:
        parent = self.parents[node]
        while isinstance(parent, ast.JoinedStr | ast.BinOp | ast.keyword | ast.Dict):
            node, parent = parent, self.parents[parent]
        if isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Store):
            return Role.REPLACED if last_name(parent.value) == "modules" else Role.NAMED
        if not isinstance(parent, ast.Call):
            return Role.NAMED
        function = last_name(parent)
        if function in LOADERS:
            return Role.IMPORTED
        if function in _MODULE_TABLE_PATCHERS:
            first = parent.args[0] if parent.args else parent
            tables = [_chain(parent.func)[0], _chain(first)[0], str(getattr(first, "value", ""))]
            return Role.REPLACED if any("sys.modules" in each for each in tables) else Role.NAMED
        is_target = function in _PATCHERS and node in (*parent.args[:1], *parent.keywords[:1])
        return Role.REPLACED if is_target and function != "multiple" else Role.NAMED


def _chain(node: ast.AST) -> tuple[str, ast.AST | None]:
    """The dotted name, and the expression at its start if that is no name."""
    labels = []
    while isinstance(node, ast.Attribute):
        labels.append(node.attr)
        node = node.value
    is_name = isinstance(node, ast.Name)
    return ".".join([getattr(node, "id", ""), *reversed(labels)]), None if is_name else node


def _attribute_asked_for(call: ast.Call) -> str:
    match call.args:
        case [ast.Name() | ast.Attribute() | ast.Call(), ast.Constant(value=str(label)), *_]:
            if last_name(call) in (*_PATCHERS, "getattr", "hasattr") and label.isidentifier():
                return label
    return ""


def _arguments(call: ast.Call) -> Iterator[tuple[str, str]]:
    def constant(node: ast.expr) -> str:
        return repr(node.value)[:20] if isinstance(node, ast.Constant) else ""

    for each in call.args:
        yield "*" if isinstance(each, ast.Starred) else "", constant(each)
    for keyword in call.keywords:
        yield keyword.arg or "**", constant(keyword.value)
