"""One file: what its names hold, and which worlds get to each of its blocks."""

from __future__ import annotations

import traceback
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import rocm_lsp.semantics.models  # noqa: F401 (they register themselves)
from rocm_lsp.knowledge.words import has_notable_word
from rocm_lsp.semantics.domain import facts
from rocm_lsp.semantics.domain.frames import (
    ALL_STORES,
    NO_STORES,
    STARS,
    THOROUGH,
    Evaluation,
    Frame,
    Lookup,
    Names,
    below,
)
from rocm_lsp.semantics.domain.queries import AS_WRITTEN, Need, Query
from rocm_lsp.semantics.domain.taint import varies
from rocm_lsp.semantics.domain.values import (
    NONE,
    UNKNOWN,
    Class,
    Function,
    Imported,
    Ref,
    Value,
    join,
    just,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.project import parameters, relevance
from rocm_lsp.semantics.project.usages import may_assign
from rocm_lsp.semantics.python import imports
from rocm_lsp.semantics.python.definitions import run_block
from rocm_lsp.syntax.binders import Binders, may_exit
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.cells import CELL_BREAK
from rocm_lsp.syntax.document import Change, Document
from rocm_lsp.syntax.import_lines import ImportLine
from rocm_lsp.syntax.slices import Focus

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.project import Project

T = TypeVar("T")

MOST_STAR_IMPORTS = 40

_ANY_EXIT = "raise"
"""The name that blocks which may stop the import are indexed under. No variable can have it."""

_is_thin: Callable[[Block], bool] = attrgetter("is_thin")
_stores: Callable[[Block], frozenset[str]] = attrgetter("stores")
_whole_stores: Callable[[Block], frozenset[str]] = attrgetter("as_mended.stores")
_constant_stores: Callable[[Block], frozenset[str]] = attrgetter("constant_stores")
_flags: Callable[[Block], frozenset[str]] = attrgetter("flags")

_CYCLE: Value | None = UNKNOWN
_UNDER_WAY: Value | None = just(Ref("under way"))
_FEW_BINDERS = 8

Scope = Block | None
"""A class, or None for the module."""


class Module:
    def __init__(self, project: Project, path: Path, text: str) -> None:
        self.project, self.path = project, path
        self.document = Document(text)
        self.edited: set[Block] = set()
        """Those that have come or changed since the file was split."""
        self._memo = project.memo
        self._binders: dict[Scope, Binders] = {}
        self._asked: set[str] = set()
        """The names whose binders a result has read."""
        self._containing: dict[str, list[Block]] = {}
        self._names: dict[Scope, frozenset[str]] = {}
        self._has_gpu_word: dict[Block, bool] = {}

    def update(self, text: str) -> Change:
        removed, added, edited = change = self.document.update(text)
        self.edited.difference_update(removed)
        self.edited.update(added, (block for block, _ in edited))
        if removed or added or edited:
            self._memo.changed(self)
        for block in removed:
            self._forget(block)
        if removed or added:
            self._names.clear()
            self._memo.changed((self, "structure"))
        for block in (*removed, *added):
            self._binders.pop(block.owner, None)
            if self._asked:
                exits = [_ANY_EXIT] if may_exit(block) else []
                self._rebind([*block.binds, *block.stores, *exits], self._memo.forget)
        texts = [block.text for block in (*removed, *added)]
        words = [word for word in self._containing if any(word in text for text in texts)]
        self._reword(words, self._memo.forget)
        reworded: set[str] = set()
        for block, before in edited:
            self._has_gpu_word.pop(block, None)
            self._memo.forget((block, "version"))
            self._memo.changed(block)
            if changed := block.stores ^ before.stores:
                self._names.clear()
                self._rebind(changed, self._memo.changed)
                self._memo.changed((self, "structure"))
            reworded.update(w for w in self._containing if (w in block.text) != (w in before.text))
        self._reword(sorted(reworded), self._memo.changed)
        return change

    def discard(self) -> None:
        """Forget all that was computed from the file, and break the cycles that would keep it."""
        for block in self.document.walk():
            self._forget(block)
            block.parent = None
        self._rebind(self._asked, self._memo.forget)
        self._memo.forget((self, "structure"))
        self._memo.forget(self)
        self._names.clear()
        for word in self._containing:
            self._memo.forget((self, "mentions", word))
        self.document, self._binders, self._containing = Document(""), {}, {}

    def _forget(self, block: Block) -> None:
        self._memo.forget(block)
        self._memo.forget((block, "exists"))
        self._memo.forget((block, "version"))
        self._binders.pop(block, None)
        self._has_gpu_word.pop(block, None)

    def _ask_for_binders(self, name: str) -> None:
        self._asked.add(name)
        self._memo.read((self, "binders", name))

    def _rebind(self, names: Iterable[str], tell: Callable[[Hashable], None]) -> None:
        for name in self._asked.intersection(names):
            tell((self, "binders", name))

    def _reword(self, words: list[str], tell: Callable[[Hashable], None]) -> None:
        for word in words:
            self._containing[word] = self.document.having(word)
            tell((self, "mentions", word))

    def depend_on(self, block: Block) -> None:
        """On its text."""
        self._memo.read(block)

    def depend_on_version(self, block: Block) -> None:
        """The result is of no use once the block has been edited."""
        self._memo.read((block, "version"))

    def depend_on_existence(self, block: Block) -> None:
        self._memo.read((block, "exists"))

    def depend_on_structure(self) -> None:
        """On which blocks it has. An edited statement is a new block, but a function is not."""
        self._memo.read((self, "structure"))

    def depend_on_rows(self) -> None:
        """On where its blocks stand, which any edit may change."""
        self._memo.read(self)

    def find(self, name: str, level: int = 0) -> Path | None:
        """The project's file for a module that this one imports."""
        return self.project.find(self.path, name, level)

    def has_gpu_word(self, block: Block) -> bool:
        if block not in self._has_gpu_word:
            found = has_notable_word(block.text) and has_notable_word(block.uncommented)
            teams_words = self.project.worlds.facts.words
            self._has_gpu_word[block] = found or any(map(block.mentions, teams_words))
        return self._has_gpu_word[block]

    @property
    def is_script(self) -> bool:
        return any(block.is_script_body for block in self.containing("__main__"))

    def containing(self, word: str) -> list[Block]:
        """The blocks whose text holds the word."""
        self._memo.read((self, "mentions", word))
        for block in self._with_text(word):
            self.depend_on(block)
        return self._with_text(word)

    def holding(self, word: str) -> list[Block]:
        """The same, for a caller that will say which of their texts it depends on."""
        self._memo.read((self, "mentions", word))
        return self._with_text(word)

    def is_unnamed(self, block: Block) -> bool:
        return all(each is block for each in self.holding(block.name))

    def statements(self) -> list[Block]:
        """Those at the top level."""
        self.depend_on_structure()
        return [block for block in self.document.blocks if block.kind is BlockKind.STATEMENT]

    def binders(self, name: str, scope: Scope = None) -> list[Block]:
        """The blocks that may bind the name, those under a condition too."""
        found = self._bound_by(name, scope)
        inner = (c for block in found if not block.name for c in block.walk() if c.name == name)
        return [*found, *inner]

    def binder_before(self, name: str, block: Block) -> Block | None:
        blocks = self._bound_by(name, block.owner)
        while block.parent is not block.owner and block.parent:
            block = block.parent
        index = bisect_left(blocks, block.start, key=lambda each: each.start)
        return blocks[index - 1] if index else None

    def may_bind(self, name: str) -> bool:
        """A quick test, which most of a function's names fail."""
        self._ask_for_binders(name)
        names = self._bound_names(None)
        return name in names or STARS in names

    def own_members(self, of: Block) -> frozenset[str]:
        """What a class binds or its methods store, without its bases."""

        def compute() -> frozenset[str]:
            self.depend_on_existence(of)
            self.depend_on_structure()
            return self._bound_names(of)

        return self._memo.get((of, "members"), compute, frozenset())

    def _bound_names(self, scope: Scope) -> frozenset[str]:
        if scope not in self._names:
            blocks = scope.children if scope else self.document.blocks
            names = {name for block in blocks for name in block.binds}
            if scope:
                names.update(key[1:] for block in blocks for key in block.stores if key[0] == ".")
            else:
                setters = self._with_text("global ")
                names.update(key for block in setters for key in block.stores if key[0] != ".")
            self._names[scope] = frozenset(names)
        return self._names[scope]

    def imports_binding(self, name: str) -> list[ImportLine]:
        blocks = dict.fromkeys([*self._bound_by(name, None), *self._star_imports()])
        wanted = (name, STARS) if self._star_imports() else (name,)
        lines = (line for block in blocks if not block.name for line in block.imports)
        return [line for line in lines if any(to in wanted for _, to in line.names)]

    def trait(self, block: Block, of: Callable[[Block], T]) -> T:
        """For a caller that depends on nothing else in the block's text."""

        def compute() -> T:
            self.depend_on(block)
            return of(block)

        found = self._memo.get((block, of), compute, None)
        return of(block) if found is None else found

    def is_seed(self, block: Block) -> bool:
        return self.trait(block, self.has_gpu_word)

    def is_thin(self, block: Block) -> bool:
        return self.trait(block, _is_thin)

    def stores_of(self, block: Block) -> frozenset[str]:
        return self.trait(block, _stores)

    def _with_text(self, word: str) -> list[Block]:
        if word not in self._containing:
            self._containing[word] = self.document.having(word)
        return self._containing[word]

    def evaluate(self, block: Block, depth: int = ALL_STORES) -> Evaluation:
        """Evaluate the block as though every world got to it; `entry` tells which do."""
        depth = depth if block.kind is BlockKind.FUNCTION else THOROUGH
        fallback = Evaluation(self.project.worlds, depth)
        return self._memo.get((block, depth), lambda: self.run(block, depth), fallback)

    def signature(self, function: Block) -> Evaluation:
        """Of its defaults and decorators alone."""

        def compute() -> Evaluation:
            self.depend_on(function)
            definition = function.definition
            # A body may stand on the header's own line.
            row = function.tree.range(definition.body[0])[0][0] - 1 if definition else 0
            return self.run(function, THOROUGH, focus=Focus(frozenset(), function.words.all, row))

        return self._memo.get(
            (function, "signature"), compute, Evaluation(self.project.worlds, THOROUGH)
        )

    def run(
        self, block: Block, depth: int, given: Names | None = None, focus: Focus | None = None
    ) -> Evaluation:
        self.depend_on(block)
        self.project.note_work(self.path)
        worlds = self.project.worlds
        evaluation = Evaluation(worlds, depth, launch=self.project.launch)
        if tree := block.mended():
            if focus:
                evaluation.focus = focus
                evaluation.last_line = tree.first_row + focus.last_row
            outer = self._before(_outermost(block), None)
            inner = self._before(block, block.owner) if block.owner else None
            enclosing: Lookup = (lambda name: inner(name) or outer(name)) if inner else outer
            frame = Frame(evaluation, self, block, worlds.all, enclosing, outer)
            if not block.owner:
                frame.globals = frame.lookup
            try:
                run_block(frame, tree, given or {})
            except Exception:
                evaluation.error = traceback.format_exc(limit=-20)
        return evaluation

    def definition(self, block: Block) -> Value:
        self._memo.read((block, "exists"))
        return just(Class(self, block) if block.kind is BlockKind.CLASS else Function(self, block))

    def globals(self, depth: int, reader: Block | None = None) -> Lookup:
        """Finds names as functions see them, once the module has been imported.

        A `reader` that caches its result in a name is taken to run for the first time.
        """

        depth = min(depth, ALL_STORES)

        found: dict[str, Value | None] = {}

        def lookup(name: str) -> Value | None:
            if name not in found:
                but = reader if reader and name in reader.stores else None
                key = (self, "global", name, depth, but)
                found[name] = self._memo.get(key, lambda: self._global(name, depth, but), _CYCLE)
            return found[name]

        return lookup

    def member(
        self, of: Block, name: str, query: Query = AS_WRITTEN, reader: Block | None = None
    ) -> Value | None:
        """An attribute of a class or its instances, with what methods store."""
        but = reader if reader and f".{name}" in reader.stores else None
        key = (of, "member", name, query, but)
        return self._memo.get(key, lambda: self._member(of, name, query, but), None)

    def storing(self, key: str, scope: Scope) -> list[Block]:
        """The methods that may assign `.attribute`, or the functions that may change a global."""
        self._ask_for_binders(key)
        blocks = scope.children if scope else self._with_text(key)
        return [b for b in blocks if key in b.stores and key in self.trait(b, _whole_stores)]

    def entry(self, block: Block) -> Mask:
        """The worlds in which the block's definition or statement is reached."""
        parent = block.parent
        if parent is None:
            reach = EVERYWHERE
            exits = self._bound_by(_ANY_EXIT, None)
            for index in reversed(range(bisect_left(exits, block.start, key=lambda b: b.start))):
                if exits[index].code.startswith(CELL_BREAK):
                    break
                reach &= self.evaluate(exits[index]).exit
            return reach
        evaluation = self.evaluate(parent)
        if parent.kind is BlockKind.CLASS:
            return self.entry(parent) & evaluation.exit
        return self.entry(parent) & evaluation.children.get(block, EVERYWHERE)

    def _before(self, block: Block, scope: Scope) -> Lookup:
        while block.parent is not scope and block.parent:
            block = block.parent
        found: dict[str, Value | None] = {}

        def lookup(name: str) -> Value | None:
            if name not in found:
                found[name] = self._bound(name, scope, block)
            return found[name]

        return lookup

    def _bound(self, name: str, scope: Scope, before: Block | None = None) -> Value | None:
        value = self._last_bound(name, scope, before)
        return value if value or scope or name == STARS else self._star_imported(name, before)

    def _last_bound(self, name: str, scope: Scope, before: Block | None) -> Value | None:
        blocks = self._bound_by(name, scope)
        if before and not (scope or before.name) and self.project.launch:
            blocks = sorted({*blocks, *self._may_change(name, blocks)}, key=lambda b: b.start)
        end = bisect_left(blocks, before.start, key=lambda b: b.start) if before else len(blocks)
        for index in reversed(range(end)):
            block = blocks[index]
            if block.kind is not BlockKind.STATEMENT:
                return self.definition(block)
            if block.is_plain_import and name != STARS:
                if value := imports.bound_by(self, block.imports[0], name):
                    return value
                continue
            if value := self.evaluate(block).names.get(name):
                return value
            if not block.mended():
                child = next((child for child in block.children if child.name == name), None)
                if child:
                    return self.definition(child)
            if index > _FEW_BINDERS and self._memo.has_room:
                if (value := self._bound_above(name, scope, block)) is not _UNDER_WAY:
                    return value
        return None

    def _may_change(self, name: str, binders: list[Block]) -> Iterator[Block]:
        """The statements like `resolve(name)` or `name.enable()`, which may change the object."""
        if any(not (each.name or each.is_import) for each in binders):
            for block in self.holding(name):
                if not (block.parent or block.name) and "(" in block.code and block.mentions(name):
                    yield block

    def _bound_above(self, name: str, scope: Scope, block: Block) -> Value | None:
        """Spares each of many lines like `os.environ[key] = value` the way up past the others."""

        def compute() -> Value | None:
            self._memo.read((block, "exists"))
            return self._last_bound(name, scope, block)

        return self._memo.get((block, "above", name), compute, _UNDER_WAY)

    def _star_imports(self) -> list[Block]:
        blocks = self._bound_by(STARS, None)
        # A package that gathers hundreds of modules would have them all read for each name.
        return blocks if sum(block.star_imports for block in blocks) <= MOST_STAR_IMPORTS else []

    def _star_imported(self, name: str, before: Block | None) -> Value | None:
        for block in reversed(self._star_imports()):
            stars = None if before and block.start >= before.start else self.evaluate(block)
            sources = stars and stars.names.get(STARS)
            for _, source in reversed([*sources.leaves(depth=1)]) if sources else ():
                atom = source.only()
                if isinstance(atom, Ref) and facts.api(f"{atom.name}.{name}"):
                    return just(Ref(f"{atom.name}.{name}"))
                if isinstance(atom, Imported) and self.project.defines(atom.path, name):
                    return just(Imported(atom.path, name))
        return None

    def _global(self, name: str, depth: int, but: Block | None) -> Value | None:
        value, query = self._bound(name, None), Query(Need.ANY, depth)
        if value and not isinstance(value.only(), Function | Class | Imported | Ref):
            if self.project.launch and self._is_set_from_outside(name):
                return UNKNOWN
            return self._with_stores(value, None, name, query, but)
        is_set = name in self._bound_names(None)
        return self._with_stores(value, None, name, query, but) if not value and is_set else value

    def _is_set_from_outside(self, name: str) -> bool:
        """As by `settings.name = value`, however the module is imported."""
        project, itself = self.project, Imported(self.path)
        for path in project.mentions.files(name, self.path):
            if path.suffix == ".py" and may_assign(project.text(path), name):
                user = project.imported(path)
                for owner in user.owners_assigned(name):
                    first, *rest = owner.split(".")
                    held = project.exported(path, first, NO_STORES).only()
                    if held == itself or (rest and rest[-1] == self.path.stem):
                        return True
        return False

    def counters(self) -> frozenset[str]:
        """The attributes that it counts up or down."""

        def compute() -> frozenset[str]:
            blocks = (*self.containing("+="), *self.containing("-="))
            return frozenset[str]().union(*(each.targets.stepped for each in blocks))

        return self._memo.get((self, "counters"), compute, frozenset())

    def owners_assigned(self, label: str) -> list[str]:
        """The objects, as they are written, whose attribute of this name is assigned."""

        def compute() -> list[str]:
            blocks = (b for b in self.containing(f".{label}") if may_assign(b.code, label))
            names = (each.rpartition(".") for b in blocks for each in b.targets.assigned)
            return sorted({owner for owner, _, last in names if last == label})

        return self._memo.get((self, "assigned", label), compute, list[str]())

    def _member(self, of: Block, name: str, query: Query, but: Block | None) -> Value | None:
        self.depend_on(of)
        value = self._bound(name, of)
        if value is None:
            inherited = (b.module.member(b.block, name, query, but) for b in self.bases(of))
            value = next(filter(None, inherited), None)
        return self._with_stores(value, of, f".{name}", query, but)

    def bases(self, of: Block) -> Iterator[Class]:
        for _, base in self.evaluate(of).result.leaves(depth=1):
            atom = base.only()
            if isinstance(atom, Imported) and atom.name:
                atom = self.project.exported(atom.path, atom.name).only()
            if isinstance(atom, Class):
                yield atom

    def _with_stores(
        self, value: Value | None, scope: Scope, key: str, query: Query, but: Block | None
    ) -> Value | None:
        depth = query.depth
        blocks = [block for block in self.storing(key, scope) if block is not but] if depth else []
        relevant = [block for block in blocks if self._stores_relevant(block, key, query.deeper)]
        if blocks and not relevant and not (value and varies(value)):
            return UNKNOWN
        stores = [self._stored(block, key, below(depth), block in relevant) for block in blocks]
        if stores == [UNKNOWN] and relevant and query.need is Need.ANY and depth == ALL_STORES:
            stores = [self._stored_choice(relevant[0], key, below(depth))]
        values = [each for each in (value, *stores) if each]
        # A `None` only holds the place of what the machine is later asked for.
        filled = union(each.covered for each in values if each.origins)
        options = [(~filled if each == NONE else EVERYWHERE, each) for each in values]
        return join(options) if options else None

    def _stores_relevant(self, block: Block, key: str, query: Query) -> bool:
        if self.project.launch and key[0] != "." and "global " in block.code:
            return True  # It may keep the options.
        if query.need is Need.DATA and key in self.trait(block, _flags):
            query = Query(Need.ANY, query.depth)
        queries = [query, *[Query(Need.WARPS, query.depth)] * bool(self.holding("num_warps"))]
        if key[0] != ".":
            return any(relevance.may_store(self, block, key, query) for query in queries)
        return any(relevance.of_store(self, block, key[1:], query) for query in queries)

    def _stored(self, block: Block, key: str, depth: int, is_relevant: bool) -> Value | None:
        if key[0] != ".":
            self.depend_on(block)
        # In a launch, what a cache is filled with would rest on every caller's arguments.
        is_cache = self.project.launch and "global " not in block.code
        if is_relevant and key[0] != "." and not is_cache and block.stores_parameter(key):
            return parameters.with_arguments(self, block, block.slicer.behind({key})).names.get(key)
        is_plain = is_relevant or key in self.trait(block, _constant_stores)
        return self.evaluate(block, depth).names.get(key) if is_plain else UNKNOWN

    def _stored_choice(self, block: Block, key: str, depth: int) -> Value | None:
        """For a test of it, the calls that feed it are followed too, as `choose(options)` is."""

        def compute() -> Value | None:
            self.depend_on(block)
            names = block.slicer.behind({key.lstrip(".")})
            focus = Focus(names, names, block.code.count("\n", 0, block.code.rfind(key)))
            found = self.run(block, depth, focus=focus).names.get(key) or UNKNOWN
            # Doubt may come from any test in the function, and would silence too much.
            is_known = found.atoms(self.project.worlds.amd) and not found.doubt
            return found if is_known and found.is_by_vendor else UNKNOWN

        return self._memo.get((block, "stored choice", key, depth), compute, _CYCLE)

    def _bound_by(self, name: str, scope: Scope) -> list[Block]:
        self._ask_for_binders(name)
        if scope not in self._binders:
            self._binders[scope] = Binders(scope.children if scope else self.document.blocks)
        binders = self._binders[scope]
        return binders.exits if name == _ANY_EXIT else binders.of(name)


def _outermost(block: Block) -> Block:
    while block.parent:
        block = block.parent
    return block
