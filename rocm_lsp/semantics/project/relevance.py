"""The one rule of relevance, by which most code is neither parsed nor evaluated.

A block matters if it has something from the catalogue, or mentions a name that turns out to carry
something of the machine's. That is asked of a file's imports first, and only then of its blocks.
"""

from __future__ import annotations

import ast
import keyword
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rocm_lsp.knowledge.words import has_gpu_word, has_notable_word
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.frames import NO_STORES
from rocm_lsp.semantics.domain.guesses import is_unread, may_be_vendor_test
from rocm_lsp.semantics.domain.queries import ANY, DATA, FAIL, STOP, Need, Query
from rocm_lsp.semantics.domain.summaries import NOTHING_KNOWN
from rocm_lsp.semantics.domain.taint import is_data, may_be_at_fault, may_give_data, varies
from rocm_lsp.semantics.domain.values import (
    Atom,
    Class,
    Closure,
    Const,
    Function,
    Imported,
    Instance,
    Partial,
    Ref,
    Value,
)
from rocm_lsp.semantics.project import usages
from rocm_lsp.semantics.project.giving_up import calls_on_some_paths, never_returns
from rocm_lsp.semantics.project.headers import asks_machine
from rocm_lsp.semantics.project.lazy_attributes import hook_of
from rocm_lsp.semantics.python import objects, summaries
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR, ImportLine
from rocm_lsp.syntax.slices import Slice
from rocm_lsp.syntax.words import CLASS_NAME, IMPLICIT, Words
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module
    from rocm_lsp.semantics.project.project import Project


MOST_CLASSES = 16

_MANY_WARPS = regex(r"(?<![\w.])(?:32|1024)\b")
"""The one count that fits a block only with 32 lanes, and the threads that it is derived from."""
_KEYWORDS = frozenset(keyword.kwlist)


class Exposure(NamedTuple):
    """How code may get at what a value carries."""

    direct: bool = False
    """By reading or calling it."""
    owners: frozenset[Class | Imported] = frozenset()
    """Through an attribute of these classes or modules, of which none has been looked at yet."""

    def __bool__(self) -> bool:
        return self.direct or bool(self.owners)


_NOTHING, _DIRECT = Exposure(), Exposure(direct=True)


def is_relevant(module: Module, block: Block, query: Query = ANY) -> bool:
    """Whether what the block does may depend on the machine."""

    def compute() -> bool:
        module.depend_on(block)
        if _is_seed(module, block, query.need):
            return True
        found = _mentioned(module, block, block.words, asked := asked_by(module, block, query))
        return meets(module.project, found, block.words.attributes, asked)

    return module.project.memo.get((block, "relevant", query), compute, False)


def of_result(module: Module, block: Block, query: Query) -> Exposure:
    """What a function may give back or call back with, as far as its text shows."""
    if _is_cleared(module, block.name, query):
        return _NOTHING

    def compute() -> Exposure:
        module.depend_on(block)
        if not (block.gives_back or block.called_parameters or block.is_decorated):
            return _NOTHING
        slicer, with_tests = block.slicer, query.need is Need.ANY
        calls = (slicer.around(f"{n}(", with_tests=with_tests) for n in block.called_parameters)
        parts = [slicer.result(with_tests=with_tests), *calls]
        return united(_of_slice(module, block, part, query) for part in parts)

    return module.project.memo.get((block, "result", query), compute, _NOTHING)


def _is_cleared(module: Module, name: str, query: Query) -> bool:
    is_narrow = query.need is Need.DATA and not query.with_objects
    return is_narrow and module.project.carriers.is_cleared(module.path, name)


def asked_by(module: Module, block: Block, query: Query) -> Query:
    is_wider = query.need is Need.DATA and module.project.carriers.are_read_in(module.path, block)
    return query._replace(with_objects=True) if is_wider else query


def may_stop(module: Module, block: Block, query: Query = STOP) -> bool:
    """Whether it may raise or end the program on some machines and not on others."""

    def compute() -> bool:
        module.depend_on(block)
        if query == FAIL and module.has_gpu_word(block) and has_notable_word(block.slicer.spine):
            return True
        guarded_calls = (
            e for e in calls_on_some_paths(module, block) if is_guarded(module, block, e)
        )
        return (
            _of_slice(module, block, block.slicer.exits, ANY).direct
            or _of_slice(module, block, block.slicer.first_callees, query).direct
            or any(never_returns(module, block.owner, name) for name in guarded_calls)
        )

    return module.project.memo.get((block, "may stop", query), compute, False)


def may_pass(module: Module, caller: Block, callee: str, query: Query) -> bool:
    """Whether the block may have something to pass where it names the function."""
    module.depend_on(caller)
    if caller.name and _is_cleared(module, caller.name, query):
        return False
    part = caller.slicer.around(callee, with_tests=query.need is Need.ANY)
    part.words.names.pop(callee, None)
    return _of_slice(module, caller, part, query).direct


def is_decided(module: Module, block: Block, word: str) -> bool:
    """Whether the machine may decide if a statement with the word runs, or what it comes to."""

    def compute() -> bool:
        module.depend_on(block)
        part = block.slicer.around(word, with_tests=True, as_picks=True)
        return _of_slice(module, block, part, Query(Need.ANY, NO_STORES)).direct

    return module.project.memo.get((block, "decided", word), compute, False)


def is_guarded(module: Module, block: Block, word: str) -> bool:
    """Whether the machine may decide a test on the way to a statement with the word."""
    part = block.slicer.making(block.slicer.tests_before(word))
    return _of_slice(module, block, part, ANY).direct


def may_give(
    module: Module, block: Block, nodes: Iterable[ast.AST], attributes: Collection[str]
) -> bool:
    """Whether these expressions may give a reader of the attributes something of the machine's."""
    part = block.slicer.making(map(block.slicer.span_of, nodes))
    return meets(module.project, [_of_slice(module, block, part, ANY)], attributes, ANY)


def _of_slice(module: Module, block: Block, part: Slice, query: Query) -> Exposure:
    module.project.note_work(module.path)
    if _is_source(part, query.need):
        return _DIRECT
    if query.need is Need.ANY:
        if asks_machine(part.text):
            return _DIRECT
        if part.attempts and _of_slice(module, block, part.attempts, FAIL).direct:
            return _DIRECT
    query = asked_by(module, block, query)
    found = united(_mentioned(module, block, part.words, query))
    return _DIRECT if meets(module.project, [found], part.words.attributes, query) else found


def _is_source(part: Slice, need: Need) -> bool:
    if need is Need.WARPS:
        return _MANY_WARPS.search(part.text) is not None
    if need is Need.STOP or not has_notable_word(part.text):
        return False
    return need is not Need.DATA or may_give_data(part.text, part.code)


def meets(
    project: Project, found: Iterable[Exposure], attributes: Collection[str], query: Query
) -> bool:
    """Whether code that has these values and reads these attributes gets at anything."""
    whole = united(found)
    return whole.direct or any(carrying_attributes(project, whole, attributes, query))


def carrying_attributes(
    project: Project, found: Exposure, attributes: Collection[str], query: Query
) -> Iterator[str]:
    owners, seen = sorted(found.owners, key=_order), set(found.owners)
    for owner in owners:
        for label, each in _of_attributes(project, owner, attributes, query):
            if each.direct:
                yield label
            elif not each.owners <= seen:
                owners += sorted(each.owners - seen, key=_order)
                seen |= each.owners


def _order(owner: Class | Imported) -> tuple[str, str]:
    if isinstance(owner, Class):
        return str(owner.module.path), owner.block.name
    return str(owner.path), ""


def _of_attributes(
    project: Project, owner: Class | Imported, attributes: Collection[str], query: Query
) -> Iterator[tuple[str, Exposure]]:
    if isinstance(owner, Class):
        labels = member_names(owner).intersection(attributes)
        yield from ((label, of_member(owner, label, query)) for label in sorted(labels))
        return
    labels = project.words(owner.path).intersection(attributes) - IMPLICIT
    yield from ((label, of_export(project, owner.path, label, query)) for label in sorted(labels))
    below = project.submodules(owner.path, attributes)
    yield "", Exposure(False, frozenset(map(Imported, below)))


def _is_seed(module: Module, block: Block, need: Need) -> bool:
    if need is Need.WARPS:
        return _MANY_WARPS.search(block.code) is not None
    if need is Need.STOP:
        return False
    return module.has_gpu_word(block) or (need is Need.ANY and asks_machine(block.code))


def _mentioned(module: Module, block: Block, words: Words, query: Query) -> Iterator[Exposure]:
    for line in block.imports:
        for _, to in line.names:
            if to in words.names:
                yield from of_line(module, line, to, query)
            elif to == STAR and block.name:
                yield from of_import(module.project, module.path, line, query)
    rebound = block.binds.intersection(words.names) if not block.name else frozenset()
    for name in sorted(rebound):
        yield _of_earlier(module, block, name, query)
    if block.owner:
        owner = Class(module, block.owner)
        is_method = block.kind is BlockKind.FUNCTION
        labels = _read_of_self(module, block, words) if is_method else words.names
        for label in sorted(member_names(owner).intersection(labels) - {block.name} - rebound):
            yield of_member(owner, label, query)
        if is_method and "super" in words.names:
            yield from (of_member(base, block.name, query) for base in module.bases(owner.block))
    own = {block.name, *rebound} if not block.owner else ()
    for name in _less_tables(words.names):
        if name not in _KEYWORDS and name not in own and module.may_bind(name):
            found, outside = of_global(module, name, query)
            yield found
            for package in outside:
                names = (f"{package}.{label}" for label in words.attributes)
                yield Exposure(any(may_be_vendor_test(each, False) for each in names))


def _read_of_self(module: Module, method: Block, words: Words) -> Collection[str]:
    """By these words of the method, or by a function that they hand the object to."""
    labels = words.own_attributes
    for name in method.given_self:
        if name in words.names and module.may_bind(name):
            helper = module.project.exported(module.path, name, NO_STORES).only()
            if isinstance(helper, Function):
                labels |= helper.module.trait(helper.block, _attributes) - IMPLICIT
    return labels


def _attributes(block: Block) -> frozenset[str]:
    return block.words.attributes


def _less_tables(names: Collection[str]) -> Collection[str]:
    """Each class in a long table would have its file read, and none is known to be the one."""
    if len(names) <= MOST_CLASSES:
        return names
    classes = set(filter(CLASS_NAME.fullmatch, names))
    return names if len(classes) <= MOST_CLASSES else [n for n in names if n not in classes]


def _of_earlier(module: Module, block: Block, name: str, query: Query) -> Exposure:
    """What a name held before a statement that binds it again."""
    earlier = module.binder_before(name, block)
    if earlier is None:
        return _NOTHING

    def compute() -> Exposure:
        module.depend_on(earlier)
        lines = [line for line in earlier.imports if name in dict(line.names).values()]
        found = [each for line in lines for each in of_line(module, line, name, query)]
        return united(
            [*found, _of_binders(module, [earlier] * (not earlier.is_import), name, query)]
        )

    return module.project.memo.get((earlier, "leaves", name, query), compute, _NOTHING)


def of_line(module: Module, line: ImportLine, name: str, query: Query) -> Iterator[Exposure]:
    yield from of_import(module.project, module.path, line, query, name)
    for outside, is_sure in (
        _outside_names(module, line, name) if query.need is not Need.WARPS else ()
    ):
        yield _of_outside(outside, query, is_sure=is_sure)


def _outside_names(module: Module, line: ImportLine, name: str) -> Iterator[tuple[str, bool]]:
    """A star may or may not bring the name."""
    if not (line.level or module.find(line.module)):
        for label in (label for label, to in line.names if to in (name, STAR)):
            yield f"{line.module}.{name if label == STAR else label}".rstrip("."), label != STAR


def of_global(module: Module, name: str, query: Query) -> tuple[Exposure, tuple[str, ...]]:
    """Also the packages outside that it stands for, any flag of which may be a vendor test."""

    def compute() -> tuple[Exposure, tuple[str, ...]]:
        found, packages = list[Exposure](), list[str]()
        for line in module.imports_binding(name):
            found += of_line(module, line, name, query)
            if query.need is Need.ANY:
                packages += (
                    each for each, _ in _outside_names(module, line, name) if is_unread(each)
                )
        return united([*found, _of_definition(module, name, query)]), tuple(packages)

    nothing = (_NOTHING, tuple[str, ...]())
    return module.project.memo.get((module, "exposure", name, query), compute, nothing)


def _of_outside(name: str, query: Query, *, is_sure: bool = True) -> Exposure:
    if query.is_about_stops or not (is_sure or api(name)):
        return _NOTHING
    if query.need is Need.DATA:
        return Exposure(may_be_at_fault(name))
    return Exposure(
        has_gpu_word(name) or (query.need is Need.ANY and may_be_vendor_test(name, False))
    )


def _of_definition(module: Module, name: str, query: Query) -> Exposure:
    """Of a name that the module binds itself, and not by importing it."""
    blocks = [b for b in module.binders(name) if not b.is_import]
    setters = module.storing(name, None) if query.depth else []
    found = _of_binders(module, blocks, name, query)
    if any(may_store(module, block, name, query.deeper) for block in setters):
        value = module.globals(query.depth)(name)
        found = united([found, exposure(module.project, value, query) if value else _NOTHING])
    return found


def _of_binders(module: Module, blocks: list[Block], name: str, query: Query) -> Exposure:
    found = []
    for block in blocks:
        if block.kind is BlockKind.CLASS:
            found.append(_through(Class(module, block)))
        elif block.kind is BlockKind.FUNCTION:
            found.append(_of_function(module, block, query))
        elif name in (child.name for child in block.children):
            continue  # The definition itself is among the blocks.
        elif (bound := _of_statement(module, block, name, query)).direct:
            value = module.evaluate(block).names.get(name)
            found.append(exposure(module.project, value, query) if value else _NOTHING)
        else:
            found.append(bound)
    return united(found)


def _of_statement(module: Module, block: Block, name: str, query: Query) -> Exposure:
    if not block.imports:
        return _DIRECT if is_relevant(module, block, query) else _owners_in(module, block, query)

    # One `if` may hold the imports of a whole package.
    def compute() -> Exposure:
        module.depend_on(block)
        part = block.slicer.feeding(name, with_tests=query.need is Need.ANY)
        return _of_slice(module, block, part, query)

    return module.project.memo.get((block, "binds", name, query), compute, _NOTHING)


def _owners_in(module: Module, statement: Block, query: Query) -> Exposure:
    def compute() -> Exposure:
        module.depend_on(statement)
        found = united(_mentioned(module, statement, statement.words, query))
        # A class may be named by way of its module.
        modules = sorted((each for each in found.owners if isinstance(each, Imported)), key=_order)
        labels = frozenset(filter(CLASS_NAME.fullmatch, statement.words.attributes))
        named = (_of_attributes(module.project, each, labels, query) for each in modules)
        return united([found, *(each for pairs in named for _, each in pairs)])

    return module.project.memo.get((statement, "owners", query), compute, _NOTHING)


def may_store(module: Module, setter: Block, key: str, query: Query) -> bool:
    """A global may also be set to what the function's callers pass."""
    if _is_cleared(module, key, query):
        return False
    if of_store(module, setter, key, query).direct:
        return True
    module.depend_on(setter)
    if query.need is Need.WARPS or not setter.stores_parameter(key):
        return False

    return _is_given(module, setter, query.need)


def _is_given(module: Module, function: Block, need: Need) -> bool:
    """Whether a caller may pass it something, of its own or what it was passed itself."""

    def passes(user: Module, place: Block) -> bool:
        if may_pass(user, place, function.name, Query(need, NO_STORES)):
            return True
        named = place.slicer.around(function.name, with_tests=False).words.names
        hands_on = place.kind is BlockKind.FUNCTION
        return hands_on and not place.parameters.isdisjoint(named) and _is_given(user, place, need)

    def compute() -> bool:
        users = usages.mentioning(module, function)
        return any(passes(user, place) for user, place in users if not place.is_import)

    return module.project.memo.get((function, "is given", need), compute, False)


def of_import(
    project: Project, importer: Path, line: ImportLine, query: Query, bound: str | None = None
) -> Iterator[Exposure]:
    path = project.find(importer, line.module, line.level)
    for name, alias in line.names:
        if name == STAR and path:
            is_open = not bound
            is_there = bound and (bound in project.words(path) or "import *" in project.text(path))
            yield (
                of_export(project, path, bound, query) if bound and is_there else Exposure(is_open)
            )
        elif bound not in (None, alias):
            continue
        elif name and (submodule := project.submodule(importer, line, path, name)):
            yield _through(Imported(submodule))
            yield of_export(project, path, name, query) if path else _NOTHING
        elif path:
            yield of_export(project, path, name, query) if name else _through(Imported(path))


def of_export(project: Project, path: Path, name: str, query: Query) -> Exposure:
    def compute() -> Exposure:
        module = project.imported(path)
        if hook_of(module) and not module.binders(name):
            return exposure(project, project.exported(path, name, query.depth), query)
        return of_global(module, name, query)[0]

    return project.memo.get((path, "exposure", name, query), compute, _NOTHING)


def exposure(project: Project, value: Value, query: Query) -> Exposure:
    if _carries(value, query.need):
        return _DIRECT
    atoms = [atom for _, leaf in value.leaves() for _, atom in leaf.alternatives]
    if sum(isinstance(atom, Class | Imported) for atom in atoms) > MOST_CLASSES:
        return _NOTHING
    return united(_of_atom(project, atom, query) for atom in atoms)


def _carries(value: Value, need: Need) -> bool:
    if need in (Need.STOP, Need.FAIL):
        return False
    if need is Need.WARPS:
        return any(Const(32) in leaf.atoms() for _, leaf in value.leaves())
    return is_data(value) if need is Need.DATA else varies(value)


def _of_atom(project: Project, atom: Atom, query: Query) -> Exposure:
    if isinstance(atom, Function):
        return _of_function(atom.module, atom.block, query)
    if isinstance(atom, Class):
        return _through(atom)
    if isinstance(atom, Instance):
        fields = (exposure(project, value, query) for _, value in atom.fields)
        return united([*fields, _through(atom.of)])
    if isinstance(atom, Imported):
        is_module = not atom.name
        return _through(atom) if is_module else of_export(project, atom.path, atom.name, query)
    if isinstance(atom, Partial):
        return united(exposure(project, value, query) for value in atom.values)
    if isinstance(atom, Closure):
        home = atom.frame
        if query.need is Need.DATA and home.module.has_gpu_word(home.block):
            is_given = any(map(is_data, home.names.values()))
            return Exposure(is_given or has_notable_word(atom.text))
        return Exposure(bool(home.passed) or is_relevant(home.module, home.block, query))
    return _of_outside(atom.name, query) if isinstance(atom, Ref) else _NOTHING


def _of_function(module: Module, block: Block, query: Query) -> Exposure:
    def compute() -> Exposure:
        function = Function(module, block).unbound()
        if query.is_about_stops:
            is_asked = may_stop(module, block, Query(query.need, NO_STORES))
            summary = summaries.general(function, query) if is_asked else NOTHING_KNOWN
            return Exposure(summary.may_stop)
        if not (found := of_result(module, block, query)).direct:
            return found
        summary = summaries.general(function, query)
        if summary.hands_out:
            return _DIRECT
        return exposure(module.project, summary.result, query)

    return module.project.memo.get((block, "exposure", query), compute, _NOTHING)


def member_names(of: Class) -> frozenset[str]:
    def compute() -> frozenset[str]:
        inherited = map(member_names, of.module.bases(of.block))
        return of.module.own_members(of.block).union(*inherited)

    return of.module.project.memo.get((of.block, "member names"), compute, frozenset())


def of_member(of: Class, label: str, query: Query) -> Exposure:
    module, block = of.module, of.block

    def compute() -> Exposure:
        binders = module.binders(label, block) if label in module.own_members(block) else []
        found = [_of_binders(module, binders, label, query)]
        if not binders:
            bases = (base for base in module.bases(block) if label in member_names(base))
            found += (of_member(base, label, query) for base in bases)
            if inherited := objects.method(of, label):
                inherited.module.depend_on(inherited.block)
                replaced = module.own_members(block) & inherited.block.words.own_attributes
                found += (of_member(of, each, query) for each in sorted(replaced))
        for method in module.storing(f".{label}", block) if query.depth else ():
            stored = of_store(module, method, label, query.deeper)
            value = module.member(block, label, query) if stored.direct else None
            found.append(
                exposure(module.project, value, query) if value else stored._replace(direct=False)
            )
        return united(found)

    return module.project.memo.get((block, "exposure", label, query), compute, _NOTHING)


def heirs(owner: Class, name: str) -> Iterator[str]:
    """The inherited methods that give data only because this class replaces what they read."""
    for label in sorted(member_names(owner) - owner.module.own_members(owner.block)):
        method = objects.method(owner, label)
        if method and name in method.block.text and of_member(owner, label, DATA).direct:
            yield label


def of_store(module: Module, method: Block, label: str, query: Query) -> Exposure:
    """Only the statements that feed the attribute count, since a constructor sets a hundred."""
    if _is_cleared(module, label, query):
        return _NOTHING

    def compute() -> Exposure:
        module.depend_on(method)
        part = method.slicer.feeding(label, with_tests=query.need is Need.ANY)
        found = _of_slice(module, method, part, query)
        is_switch = query.need is Need.ANY and f".{label}" in method.constant_stores
        may_leave_first = is_switch and not found.direct and "return" in method.code
        return _DIRECT if may_leave_first and is_guarded(module, method, label) else found

    return module.project.memo.get((method, "stores", label, query), compute, _NOTHING)


def _through(owner: Class | Imported) -> Exposure:
    return Exposure(False, frozenset([owner]))


def united(found: Iterable[Exposure]) -> Exposure:
    owners = frozenset[Class | Imported]()
    for each in found:
        if each.direct:
            return _DIRECT
        owners |= each.owners
    return Exposure(False, owners) if owners else _NOTHING
