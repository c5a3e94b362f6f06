"""The one rule of relevance, by which most code is neither parsed nor evaluated.

A block matters if it has something from the catalogue, or mentions a name that turns out to carry
something of the machine's. That is asked of a file's imports first, and only then of its blocks.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rocm_lsp.knowledge.words import has_gpu_word, has_notable_word
from rocm_lsp.semantics import summaries, usages
from rocm_lsp.semantics.facts import api
from rocm_lsp.semantics.frames import ALL_STORES
from rocm_lsp.semantics.guesses import is_unread, may_be_vendor_test
from rocm_lsp.semantics.headers import asks_machine
from rocm_lsp.semantics.notability import is_data, varies
from rocm_lsp.semantics.values import (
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
    just,
)
from rocm_lsp.syntax.blocks import IDENTIFIER, Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR, ImportLine, import_lines

if TYPE_CHECKING:
    from rocm_lsp.semantics.modules import Module
    from rocm_lsp.semantics.project import Project

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_ATTRIBUTE = re.compile(r"\.(\w+)")
_FIELD = re.compile(r"\{([^{}]*)\}")
_IMPLICIT = ("__init__", "__post_init__", "__call__", "__enter__", "__getitem__", "__bool__")
_WARPS_OPTION = "num_warps"
_MANY_WARPS = re.compile(r"(?<![\w.])(?:32|1024)\b")
"""The one count that fits a block only with 32 lanes, and the threads that it is derived from."""
_RECEIVERS = ("self", "cls", "super")
_NOT_NAMES = frozenset([*keyword.kwlist, *_RECEIVERS])


class Need(Enum):
    DATA = auto()
    """A value that can be at fault where it arrives. A yes or a no can only guard."""
    ANY = auto()
    """Also a guard: whatever differs between machines, raising included."""
    WARPS = auto()
    """A plain number, which matters only where it becomes a kernel's `num_warps`."""


class Exposure(NamedTuple):
    """How code may get at what a value carries."""

    direct: bool = False
    """By reading or calling it."""
    members: frozenset[str] = frozenset()
    """Through these attributes, at any depth."""

    def __bool__(self) -> bool:
        return self.direct or bool(self.members)

    def meets(self, attributes: Iterable[str]) -> bool:
        return self.direct or not self.members.isdisjoint(attributes)


_NOTHING, _DIRECT = Exposure(), Exposure(direct=True)


def is_relevant(module: Module, block: Block, need: Need = Need.ANY) -> bool:
    """Whether what the block does may depend on the machine."""
    return _meets(module, block, need).direct


def may_carry(module: Module, block: Block, need: Need) -> bool:
    """Whether what it returns or stores may, also as an object that it only hands on."""
    return bool(_meets(module, block, need))


def sets_warps(block: Block) -> bool:
    return _WARPS_OPTION in block.text and _WARPS_OPTION in block.uncommented


def _meets(module: Module, block: Block, need: Need) -> Exposure:
    def compute() -> Exposure:
        module.depend_on(block)
        if _is_seed(module, block, need):
            return _DIRECT
        code = _code_of(block)
        attributes, members = frozenset(_ATTRIBUTE.findall(code)), frozenset[str]()
        for each in _mentioned(module, block, code, attributes, need):
            if each.meets(attributes):
                return _DIRECT
            members |= each.members
        return Exposure(False, members)

    return module.project.memo.get((block, "meets", need), compute, _NOTHING)


def _is_seed(module: Module, block: Block, need: Need) -> bool:
    if need is Need.WARPS:
        return _MANY_WARPS.search(block.code) is not None
    return module.has_gpu_word(block) or (need is Need.ANY and asks_machine(block.code))


def _code_of(block: Block) -> str:
    """Masking hides the code in f-strings."""
    has_fields = "{" in block.text and ('f"' in block.text or "f'" in block.text)
    return " ".join([block.code, *_FIELD.findall(block.text)]) if has_fields else block.code


def _mentioned(
    module: Module, block: Block, code: str, attributes: frozenset[str], need: Need
) -> Iterator[Exposure]:
    project = module.project
    for line in import_lines(code) if "import" in code else ():
        yield from _of_import(project, module.path, line, need, lambda: attributes)
    names = dict.fromkeys(_NAME.findall(code))
    if block.owner:
        is_bound = any(name in names for name in _RECEIVERS)
        labels = attributes if block.kind is BlockKind.FUNCTION else names
        if is_bound or block.kind is not BlockKind.FUNCTION:
            owner = Class(module, block.owner)
            for label in sorted(member_names(owner).intersection(labels) - {block.name}):
                yield of_member(owner, label, need)
            if "super" in names:
                yield from (of_member(base, block.name, need) for base in module.bases(owner.block))
    is_own = block.kind is not BlockKind.STATEMENT and not block.owner
    for name in names:
        if name not in _NOT_NAMES and module.may_bind(name) and not (is_own and name == block.name):
            yield _of_global(module, name, attributes, need)


def _of_global(module: Module, name: str, attributes: frozenset[str], need: Need) -> Exposure:
    def compute() -> tuple[Exposure, tuple[Atom, ...]]:
        found, modules = [], list[Atom]()
        for line in module.imports_binding(name):
            for source, label in _sources(module.project, module.path, line, name):
                found.append(of_export(module.project, source, label, need) if label else _NOTHING)
                modules += [Imported(source)] * (not label)
            if need is not Need.WARPS and not (line.level or module.find(line.module)):
                for label in (label for label, to in line.names if to in (name, STAR)):
                    outside = f"{line.module}.{name if label == STAR else label}".rstrip(".")
                    is_there = label != STAR or api(outside)
                    found.append(Exposure(bool(is_there) and has_gpu_word(outside)))
                    modules += [Ref(outside)] * (need is Need.ANY)
        return _union([*found, _of_definition(module, name, need)]), tuple(modules)

    key = (module, "exposure", name, need)
    found, modules = module.project.memo.get(key, compute, (_NOTHING, tuple[Atom, ...]()))
    if found.direct or not modules:
        return found
    return _union([found, *(_of_module(module.project, m, attributes, need) for m in modules)])


def _of_definition(module: Module, name: str, need: Need) -> Exposure:
    """Of a name that the module binds itself, and not by importing it."""
    blocks = [b for b in module.binders(name) if not b.code.startswith(("import ", "from "))]
    setters = module.storing(name, None)
    if not (
        any(b.kind is BlockKind.CLASS or b.children or may_carry(module, b, need) for b in blocks)
        or any(may_store(module, block, name, need) for block in setters)
    ):
        return _NOTHING
    # Code at the top level sees the earlier values too.
    earlier = (module.evaluate(b).names.get(name) for b in blocks[:-1] if not b.name)
    values = filter(None, [module.globals(ALL_STORES)(name), *earlier])
    return _union(exposure(module.project, value, need) for value in values)


def may_store(module: Module, setter: Block, key: str, need: Need) -> bool:
    """A global may also be set to what the function's callers pass."""
    if may_carry(module, setter, need):
        return True
    is_passed = need is not Need.WARPS and setter.stores_parameter(key)
    return is_passed and any(is_relevant(*user, need) for user in usages.mentioning(module, setter))


def _of_module(project: Project, owner: Atom, attributes: Iterable[str], need: Need) -> Exposure:
    if isinstance(owner, Ref):
        names = (owner.name, *(f"{owner.name}.{label}" for label in attributes))
        return Exposure(is_unread(owner.name) and any(may_be_vendor_test(n, False) for n in names))
    assert isinstance(owner, Imported)
    is_package = owner.path.stem == "__init__"
    if not (is_package or file_may_carry(project, owner.path, need)):
        return _NOTHING
    found = []
    for label in sorted(project.words(owner.path).intersection(attributes)):
        found.append(of_export(project, owner.path, label, need))
    for path in project.submodules(owner.path, attributes):
        found.append(_of_module(project, Imported(path), attributes, need))
    return _union(found)


def _sources(
    project: Project, importer: Path, line: ImportLine, bound: str | None = None
) -> Iterator[tuple[Path, str]]:
    """Each file and name in it that the line takes. A module itself has an empty name."""
    path = project.find(importer, line.module, line.level)
    for name, alias in line.names:
        if name == STAR and path and bound:
            yield path, bound
        elif bound not in (None, alias):
            continue
        elif name and (submodule := project.submodule(importer, line, path, name)):
            yield submodule, ""
        elif path:
            yield path, name


def _of_import(
    project: Project,
    importer: Path,
    line: ImportLine,
    need: Need,
    attributes: Callable[[], Iterable[str]],
) -> Iterator[Exposure]:
    for path, name in _sources(project, importer, line):
        if name == STAR:
            yield Exposure(file_may_carry(project, path, need))
        elif name:
            yield of_export(project, path, name, need)
        elif path.stem == "__init__" or file_may_carry(project, path, need):
            yield _of_module(project, Imported(path), attributes(), need)


def of_export(project: Project, path: Path, name: str, need: Need) -> Exposure:
    def compute() -> Exposure:
        if not file_may_carry(project, path, need):
            return _NOTHING
        return _of_global(project.imported(path), name, project.words(path), need)

    return project.memo.get((path, "exposure", name, need), compute, _NOTHING)


def file_may_carry(project: Project, path: Path, need: Need) -> bool:
    """False spares splitting the file. Imports in functions may form cycles, so they all count."""

    def compute() -> bool:
        header = project.header(path)
        if header.has_gpu_word or header.may_hold_state or path.stem == "__init__":
            return True
        if need is Need.WARPS and _MANY_WARPS.search(project.text(path)):
            return True
        for line in header.imports:
            if not line.is_plain and project.find(path, line.module, line.level):
                return True
        if need is Need.ANY and _imports_vendor_test(header.imports):
            return True
        return any(_imported_by(project, path, header.imports, need))

    return project.memo.get((path, "may carry", need), compute, False)


def _imports_vendor_test(lines: Iterable[ImportLine]) -> bool:
    names = (f"{line.module}.{name}" for line in lines if not line.level for name, _ in line.names)
    return any(may_be_vendor_test(name, False) for name in names)


def _imported_by(
    project: Project, path: Path, lines: Iterable[ImportLine], need: Need
) -> Iterator[Exposure]:
    for line in lines:
        yield from _of_import(project, path, line, need, lambda: project.words(path))


def file_matters(project: Project, path: Path, need: Need) -> bool:
    """Whether any block of a file with no GPU word may be relevant."""
    header = project.header(path)
    for each in _imported_by(project, path, header.imports, need):
        if each.direct or (each.members and each.meets(project.words(path))):
            return True
    return header.may_hold_state and "global " in project.text(path)


def exposure(project: Project, value: Value, need: Need) -> Exposure:
    if _carries(value, need):
        return _DIRECT
    atoms = (atom for _, leaf in value.leaves() for _, atom in leaf.alternatives)
    return _union(_of_atom(project, atom, need) for atom in atoms)


def _carries(value: Value, need: Need) -> bool:
    if need is Need.WARPS:
        return any(Const(32) in leaf.atoms() for _, leaf in value.leaves())
    return is_data(value) if need is Need.DATA else varies(value)


def _of_atom(project: Project, atom: Atom, need: Need) -> Exposure:
    if isinstance(atom, Function):
        return _of_function(atom, need)
    if isinstance(atom, Class):
        return _of_class(atom, need)
    if isinstance(atom, Instance):
        fields = ((label, exposure(project, value, need)) for label, value in atom.fields)
        held = (Exposure(False, each.members | {label}) for label, each in fields if each)
        return _union([_of_class(atom.of, need), *held])
    if isinstance(atom, Imported) and atom.name:
        return of_export(project, atom.path, atom.name, need)
    if isinstance(atom, Partial):
        return _union(exposure(project, value, need) for value in atom.values)
    if isinstance(atom, Closure):
        home = atom.frame
        return _DIRECT if home.passed else _meets(home.module, home.block, need)
    if isinstance(atom, Ref) and need is Need.ANY:
        return Exposure(may_be_vendor_test(atom.name, False))
    return _NOTHING


def _of_function(function: Function, need: Need) -> Exposure:
    module, block = function.module, function.block

    def compute() -> Exposure:
        if not may_carry(module, block, need):
            return _NOTHING
        summary = summaries.summary_of(function.unbound(), ALL_STORES)
        if summary.hands_out or (need is Need.ANY and summary.may_stop):
            return _DIRECT
        if summary.holds_closure:
            return _meets(module, block, need)
        return exposure(module.project, summary.result, need)

    return module.project.memo.get((block, "exposure", need), compute, _NOTHING)


def _of_class(of: Class, need: Need) -> Exposure:
    def compute() -> Exposure:
        of.module.depend_on(of.block)
        found = [_of_class(base, need) for base in of.module.bases(of.block)]
        for label in sorted(of.module.own_members(of.block)):
            if each := of_member(of, label, need):
                is_direct = each.direct and label in _IMPLICIT
                found.append(Exposure(is_direct, each.members | {label}))
        return _union(found)

    return of.module.project.memo.get((of.block, "exposure", need), compute, _NOTHING)


def member_names(of: Class) -> frozenset[str]:
    def compute() -> frozenset[str]:
        inherited = map(member_names, of.module.bases(of.block))
        return of.module.own_members(of.block).union(*inherited)

    return of.module.project.memo.get((of.block, "member names"), compute, frozenset())


def of_member(of: Class, label: str, need: Need) -> Exposure:
    module, block = of.module, of.block

    def compute() -> Exposure:
        if label not in module.own_members(block):
            return _union(of_member(base, label, need) for base in module.bases(block))
        binders = module.binders(label, block)
        if not (
            any(b.kind is BlockKind.CLASS or may_carry(module, b, need) for b in binders)
            or any(
                stores_carried(module, b, label, need) for b in module.storing(f".{label}", block)
            )
        ):
            return _NOTHING
        value = module.member(block, label, ALL_STORES)
        return exposure(module.project, value, need) if value else _NOTHING

    return module.project.memo.get((block, "exposure", label, need), compute, _NOTHING)


def stores_carried(module: Module, method: Block, label: str, need: Need) -> bool:
    """Only the statements that feed the attribute count, since a constructor sets a hundred."""

    def compute() -> bool:
        module.depend_on(method)
        if (fed := method.feeding(label)) is None:
            return may_carry(module, method, need)
        text, code = fed
        if has_notable_word(text) if need is not Need.WARPS else _MANY_WARPS.search(code):
            return True
        attributes = frozenset(_ATTRIBUTE.findall(code)) - {label}
        code = " ".join(IDENTIFIER.findall(_ATTRIBUTE.sub("", code)))
        imports = "\n".join(line for line in method.code.split("\n") if "import " in line)
        return any(_mentioned(module, method, f"{imports}\n{code}", attributes, need))

    return module.project.memo.get((method, "stores", label, need), compute, False)


def is_worth_passing(project: Project, value: Value) -> bool:
    """Whether a callee may do something else with it than with an unknown value."""
    return bool(exposure(project, value, Need.ANY)) or isinstance(value.only(), Closure | Partial)


def of_class(of: Class, need: Need) -> Exposure:
    return exposure(of.module.project, just(of), need)


def _union(found: Iterable[Exposure]) -> Exposure:
    members = frozenset[str]()
    for each in found:
        if each.direct:
            return _DIRECT
        members |= each.members
    return Exposure(False, members) if members else _NOTHING
