"""Import statements, and the calls that import or look for a module."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.semantics.domain import facts
from rocm_lsp.semantics.domain.events import Call, Import, ModuleImport
from rocm_lsp.semantics.domain.frames import STARS, Frame
from rocm_lsp.semantics.domain.guesses import assume, is_other_vendor
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Axis,
    Const,
    Imported,
    Ref,
    Value,
    join,
    just,
    sequence,
)
from rocm_lsp.semantics.python import access, launched
from rocm_lsp.syntax.exits import IMPORT_OR_SKIP
from rocm_lsp.syntax.import_lines import ImportLine

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module


def import_statement(frame: Frame, node: ast.Import) -> None:
    for alias in node.names:
        module = alias.name
        bound = module if alias.asname else module.partition(".")[0]
        name = alias.asname or bound
        if found := frame.module.find(module):
            _inside(frame, node, found)
            path = frame.module.find(bound)
            frame.bind(name, just(Imported(path)) if path else UNKNOWN)
        else:
            _outside(frame, node, alias, module)
            frame.bind(name, just(Ref(bound)))


def from_statement(frame: Frame, node: ast.ImportFrom) -> None:
    module, level = node.module or "", node.level
    path = frame.module.find(module, level)
    if path:
        _inside(frame, node, path, tuple(alias.name for alias in node.names))
    if node.names[0].name == STARS:
        if not (path or level):
            _outside(frame, node, node.names[0], module)
        earlier = frame.names.get(STARS, sequence(list, ())).leaves(depth=1)
        source = just(Imported(path) if path else Ref(module))
        frame.names[STARS] = sequence(list, [*(star for _, star in [*earlier][1:]), source])
        return
    for alias in node.names:
        label = alias.name
        qualified = f"{module}.{label}".lstrip(".")
        value = _taken(frame.module, module, level, label)
        if isinstance(atom := value.only(), Imported) and not path:
            _inside(frame, node, atom.path)
        elif not (path or level):
            _outside(frame, node, alias, qualified)
        frame.bind(alias.asname or label, value)


def bound_by(importer: Module, line: ImportLine, name: str) -> Value | None:
    label = next((label for label, to in reversed(line.names) if to == name), None)
    return _taken(importer, line.module, line.level, label) if label else None


def _taken(importer: Module, module: str, level: int, label: str) -> Value:
    qualified = f"{module}.{label}".lstrip(".")
    if path := importer.find(module, level):
        return just(Imported(path, label))
    submodule = importer.find(qualified, level)
    return just(Imported(submodule) if submodule else Ref("." * level + qualified))


def _inside(frame: Frame, node: ast.AST, path: Path, names: tuple[str, ...] = ()) -> None:
    """The failure of a plain import at the top is its module's affair: see `loading`."""
    caught, is_by_name = frame.caught(), isinstance(node, ast.Call)
    if not frame.is_helper or is_by_name:
        event = ModuleImport(node, path, names, caught, is_by_name)
        event.reach, event.function = frame.reach, frame.function
        frame.evaluation.imports.append(event)
    if frame.evaluation.launch:
        launched.load(frame, node, (path, *frame.module.project.submodules(path, names)))
        launched.import_lazily(frame, node, path, names)
    if not caught:
        return
    for name, exception, failing in frame.advisor.failures_to_load(frame.module.path, path, names):
        if failing & frame.reach & frame.worlds.amd:
            frame.origin(name, Axis.VENDOR, node)
            frame.fail(node, exception, failing)


def _outside(
    frame: Frame, statement: ast.Import | ast.ImportFrom, alias: ast.AST, name: str
) -> None:
    entry, catchers = facts.api(name), frame.evaluation.catchers
    frame.emit(Import(alias, statement, name, entry or facts.module_entry(name, frame.worlds)))
    _load(frame, statement, name)
    while name and not entry:
        entry = facts.api(name := name.rpartition(".")[0])
    if entry and entry.verdict is Verdict.WORKS and name.startswith("triton.") and catchers:
        # ROCm's torch brings this along, so a fallback for its absence is not for the target.
        frame.origin(entry.name, Axis.VENDOR, alias, assumed=True)
    if entry and entry.since:
        frame.origin(entry.name, Axis.RELEASE, alias)
        frame.fail(alias, "ImportError", frame.worlds.before(entry.since), entry)
    if entry and facts.is_missing(entry):
        frame.fail(alias, "ImportError", facts.failing_worlds(entry, frame.worlds), entry)


def _load(frame: Frame, node: ast.AST, name: str) -> None:
    entry = facts.module_entry(name, frame.worlds)
    if entry and facts.is_absent(entry):
        if not frame.evaluation.catchers and _has_stand_in(frame, name.partition(".")[0]):
            return
        frame.origin(entry.name, Axis.VENDOR, node, assumed=entry.verdict is not Verdict.BREAKS)
        frame.fail(node, "ModuleNotFoundError", frame.worlds.amd, entry)
    elif frame.evaluation.catchers and (_is_other_vendors(name) or _is_unbuilt(frame, name)):
        frame.origin(name, Axis.VENDOR, node, assumed=True)
        frame.fail(node, "ModuleNotFoundError", frame.worlds.amd)


def _has_stand_in(frame: Frame, package: str) -> bool:
    """This function, or a statement of its module, puts one in `sys.modules`."""
    blocks = (e for e in frame.module.containing(".modules") if e is frame.block or not e.name)
    return any(each.mended() and package in each.targets.faked_modules for each in blocks)


def _is_unbuilt(frame: Frame, module: str) -> bool:
    launch = frame.evaluation.launch
    return launch is not None and launch.fails_to_build(module)


def _is_other_vendors(module: str) -> bool:
    package = module.partition(".")[0]
    return is_other_vendor(package) or package == "intel_extension_for_pytorch"


def _names(frame: Frame, call: Call) -> list[tuple[int, str]]:
    argument = call.argument(0, "name")
    found = argument.value.strings(frame.reach) if argument else ()
    return [(mask, name) for mask, name, _ in found if not frame.module.find(name)]


def find_spec(frame: Frame, call: Call) -> Value:
    def answer(name: str) -> Value:
        return just(Const(True)) if name == "torch" else _presence(frame, call.node, name, None)

    return join((mask, answer(name)) for mask, name in _names(frame, call))


def is_loaded(frame: Frame, node: ast.AST, name: Value) -> Value:
    """`name in sys.modules`."""
    return join((mask, _presence(frame, node, text, False)) for mask, text, _ in name.strings())


def _presence(frame: Frame, node: ast.AST, module: str, absent: object) -> Value:
    entry = facts.module_entry(module, frame.worlds)
    if entry and facts.is_absent(entry):
        return facts.presence(frame, node, entry, absent)
    return assume(frame, node, module, absent) if _is_other_vendors(module) else UNKNOWN


def import_module(frame: Frame, call: Call) -> Value:
    names = _names(frame, call)
    argument = call.argument(0, "name")
    written = argument.value if argument else UNKNOWN
    paths = {name: _own_module(frame, name) for _, name, _ in written.strings()}

    def load(atom: Atom) -> Value:
        if not (isinstance(atom, Const) and (path := paths.get(str(atom.value)))):
            return UNKNOWN
        _inside(frame, call.node, path)
        return just(Imported(path))

    if paths and all(paths.values()):
        return access.each(frame, written, load)
    if len(names) != 1:
        return UNKNOWN
    name = names[0][1]
    if call.callee != IMPORT_OR_SKIP:
        _load(frame, call.node, name)
    elif facts.is_absent(facts.module_entry(name, frame.worlds)):
        frame.origin(name, Axis.VENDOR, call.node)
        frame.reach &= ~frame.worlds.amd
    return just(Ref(name.partition(".")[0] if call.callee == "__import__" else name))


def _own_module(frame: Frame, name: str) -> Path | None:
    rest = name.lstrip(".")
    is_plain = all(part.isidentifier() for part in rest.split("."))
    return frame.module.find(rest, len(name) - len(rest)) if is_plain else None


def metadata(frame: Frame, call: Call) -> Value | None:
    for mask, name in _names(frame, call):
        if name == "torch" and call.callee.endswith("version"):
            return facts.known_value(frame, call.node, "torch.__version__")
        if _is_absent_distribution(name):
            frame.origin(name, Axis.VENDOR, call.node, assumed=True)
            frame.fail(call.node, "PackageNotFoundError", mask & frame.worlds.amd)
    return UNKNOWN


def _is_absent_distribution(name: str) -> bool:
    entry: Entry | None = catalogue().get(Kind.DISTRIBUTION, name.lower().replace("_", "-"))
    absent = facts.is_absent(facts.module_entry(name.replace("-", "_")))
    return absent or (entry is not None and entry.verdict.is_problem)
