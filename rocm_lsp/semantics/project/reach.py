"""Who gets to a block. Reach starts at roots, and is asked backwards from a would-be finding.

The search keeps no result but its steps, so that neither cycles nor the order of files matter.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.semantics.domain.events import Call, ModuleImport, Reference
from rocm_lsp.semantics.domain.frames import NO_STORES, THOROUGH, catches
from rocm_lsp.semantics.domain.values import Seq, just
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.index.items import module_name
from rocm_lsp.semantics.index.search import has_word
from rocm_lsp.semantics.project import gates, tables, usages
from rocm_lsp.semantics.project.loading import passing
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.parameters import as_called, as_inherited, up_to
from rocm_lsp.semantics.project.relevance import is_guarded
from rocm_lsp.semantics.project.roots import choosing, entering, is_in_copy, starting
from rocm_lsp.semantics.project.usages import is_test
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.import_lines import STAR
from rocm_lsp.text.patterns import regex

MOST_STEPS = 200
"""Uses that one search follows. Past that, the block counts as reached."""

_SCRIPTS = ("__main__", "setup")
_QUOTED_PATH = regex(r"""["']([\w.]+)\Z""")
_NO_HANDLER = frozenset[str]()


class Place(NamedTuple):
    module: Module
    block: Block | None = None
    """A function's body, the instances of a class or, with none, the loading of the module."""


class Step(NamedTuple):
    """One way into a place."""

    source: Place | None
    """None for a root."""
    worlds: Mask = EVERYWHERE
    caught: frozenset[str] = _NO_HANDLER
    is_call: bool = True
    """Whether a handler around the source also stands around the place."""


_Use = tuple[Step, bool]
"""With whether it is sure to be of that definition."""


def reaching(module: Module, block: Block, in_function: bool, exception: str = "") -> Mask:
    """The worlds that get there with no handler around for the exception."""
    start = _way_into(module, block, in_function)
    assert start.source
    worlds = (
        start.worlds & gates.registration(module, block) & entering(module.project, module.path)
    )
    return worlds & _reached(start.source, exception)


def _reached(place: Place, exception: str) -> Mask:
    worlds = place.module.project.worlds
    gpus = worlds.amd | worlds.nvidia
    # What no GPU gets to is dead code or is loaded in a way that is not seen; neither is a guard.
    return _searched(place, exception) | ~gpus if _searched(place, "") else _unseen(place)


def _unseen(place: Place) -> Mask:
    """The worlds that may come by a way that is not known."""
    return starting(place.module.project, place.module.path)


def _searched(place: Place, exception: str) -> Mask:
    project = place.module.project
    gpus = project.worlds.amd | project.worlds.nvidia
    key = (place.block or place.module, "reach", exception)
    return project.memo.get(key, lambda: _search(place, gpus, exception), gpus)


def _way_into(module: Module, block: Block, in_function: bool) -> Step:
    entry = module.entry(block) & passing(module, block)
    if in_function and block.kind is BlockKind.FUNCTION:
        return Step(Place(module, block), entry & gates.admitted(module, block))
    return Step(Place(module), entry, is_call=not in_function)


def _search(start: Place, wanted: Mask, exception: str) -> Mask:
    found = in_cycles = steps = 0
    has_root, amd = False, start.module.project.worlds.amd
    seen = {(start, exception): wanted}
    stack = [(_steps_to(start), wanted, exception)]
    while stack and found != wanted:
        ways, worlds, exception = stack[-1]
        step = next(ways, None) if worlds & ~found else None
        if step is None:
            stack.pop()
            continue
        if (steps := steps + 1) > MOST_STEPS:
            return found | wanted & _unseen(start)
        if exception and catches(step.caught, exception):
            has_root = True
            continue
        worlds &= step.worlds
        # A way that a guard has closed to the targets need not be followed to its end.
        if step.source is None or (worlds and not worlds & amd):
            found, has_root = found | worlds, True
            continue
        state = (step.source, exception if step.is_call else "")
        # All the functions of a class or a module share the search for it.
        if _is_function(start) and not _is_function(step.source):
            if reached := _searched(step.source, ""):
                found, has_root = (
                    found | worlds & (_searched(*state) if state[1] else reached),
                    True,
                )
                continue
        if fresh := worlds & ~seen.get(state, 0):
            seen[state] = seen.get(state, 0) | fresh
            stack.append((_steps_to(step.source), fresh, state[1]))
        else:
            in_cycles |= worlds
    # Those that only use one another are roots as a whole.
    return found if has_root else in_cycles


def _is_function(place: Place) -> bool:
    return place.block is not None and place.block.kind is BlockKind.FUNCTION


def _steps_to(place: Place) -> Iterator[Step]:
    module, block = place
    if block is None:
        return _loaders(module)
    module.depend_on_existence(block)
    return _users(module, block)


def _from(module: Module, block: Block, use: Reference | ModuleImport) -> Step:
    way = _way_into(module, block, use.function is not None)
    if block.kind is BlockKind.CLASS:
        way = Step(Place(module, block), way.worlds)  # A base is used with its subclass.
    is_call = isinstance(use, ModuleImport) or use.arguments is not None
    return Step(
        way.source,
        way.worlds & use.reach,
        use.caught if is_call else _NO_HANDLER,
        way.is_call and is_call,
    )


def _by_name(user: Module, block: Block, named: Module, name: str) -> Step:
    """A name in a string may mean anything, so it is not worth asking who gets to its function."""
    way = _way_into(user, block, False)
    worlds = way.worlds & starting(named.project, named.path) & _quoting(user, block, name)
    return Step(way.source, worlds, is_call=False)


def _quoting(user: Module, block: Block, name: str) -> Mask:
    """The worlds that get to the strings with the name, where the block chooses among them."""
    user.depend_on(block)
    if "if " not in block.code or not (block.mended() and is_guarded(user, block, name)):
        return EVERYWHERE
    paths = user.evaluate(block, THOROUGH).quoted_paths
    found = [worlds for text, worlds in paths.items() if has_word(text, name)]
    return union(found) if found else EVERYWHERE


def _users(module: Module, block: Block) -> Iterator[Step]:
    owner, name = block.owner, block.name
    offered = choosing(module, block)
    root = Step(Place(module, owner), offered, is_call=name.startswith("__"))
    is_offered = owner and not name.startswith("_") and is_exported(module, owner)
    if is_offered or _is_root(module, block) or usages.is_named_elsewhere(module, block):
        yield root
    if _is_root(module, block):
        return
    is_used = False
    # What needs no evaluation comes first, since the search ends once every world is found.
    for package, place in usages.mentioning(module, block, only="__init__") if not owner else ():
        if _exports(package, place, name):
            yield Step(Place(package), offered & _exporting(package, place, module), is_call=False)
            is_used = True
    if not owner:
        yield from _star_exports(module, name)
    for user, place in usages.quoting(module, block):
        # Beside the function itself, as in `register("run", run)`, it is only a label.
        is_label = not owner and name in place.words.names and name not in place.binds
        if place.owner is not block and not (is_label and "__all__" not in place.code):
            is_near = user.path.parent in module.path.parents[:2]
            step = _by_name(user, place, module, name)
            step = step._replace(worlds=step.worlds & offered)
            yield root if owner else step if is_near else root._replace(worlds=step.worlds)
    for user, place in usages.mentioning(module, block):
        if place.is_import or place.owner is block:
            continue
        for step, is_sure in _uses_by(user, place, module, block):
            if not (owner or step.is_call) and block.kind is BlockKind.FUNCTION:
                # To put one vendor's function away beside another's is not to choose it.
                yield step._replace(worlds=step.worlds & offered)
            elif is_sure or not owner:
                yield step
            else:
                yield step._replace(worlds=step.worlds & _reached(Place(module, owner), ""))
            if owner or is_sure:
                is_used |= is_test(module.path) or not is_test(user.path)
    for place in _looking_up(module, block) if not is_used else ():
        for step, is_sure in _uses_in(module, place, module, block):
            is_used |= is_sure
            yield from [step] * is_sure
    if not is_used:
        yield root._replace(worlds=~module.project.worlds.amd) if _is_spare(module, block) else root
    elif not owner and (stored := gates.registered(module, block)):
        yield root._replace(worlds=stored & offered)


def _looking_up(module: Module, block: Block) -> list[Block]:
    """Those of its own class or file that may get at it by a name which they put together."""
    places = module.containing("getattr(" if block.owner else "globals()")
    return [each for each in places if each.owner is block.owner and each is not block]


def _is_spare(module: Module, block: Block) -> bool:
    """It came with a copy of another project, and nothing so much as names it."""
    if block.owner or block.is_decorated or not is_in_copy(module.project, module.path):
        return False
    own = set(block.walk())
    others = (each for each in module.holding(block.name) if each not in own)
    is_named = any(has_word(each.uncommented, block.name) for each in others)
    return not is_named and usages.files_with(module, block.name) in ([], [module.path])


def _uses_by(user: Module, place: Block, module: Module, block: Block) -> Iterator[_Use]:
    """A table hands its functions to its readers, in the worlds in which it holds them."""
    own = _uses_in(user, place, module, block)
    if not (own and (readers := tables.readers(user, place))):
        yield from own
        return
    held = union(step.worlds for step, _ in own)
    for step, is_sure in (e for each in readers for e in _uses_in(user, each, module, block)):
        yield step._replace(worlds=step.worlds & held), is_sure


def _uses_in(user: Module, place: Block, module: Module, block: Block) -> list[_Use]:
    def compute() -> list[_Use]:
        module.depend_on_existence(block)
        if block.name not in up_to(user, place, block.name).references:
            return []
        evaluation = as_inherited(user, place, module, block) or as_called(user, place, block.name)
        found = usages.usages_in(user, place, evaluation, module, block)
        return [(_from(user, place, each.reference), each.is_sure) for each in found]

    return module.project.memo.get((place, "uses", block), compute, [])


def _is_root(module: Module, block: Block) -> bool:
    """Python, torch or a test runner calls it, or its package offers it."""
    name = block.name
    if name.startswith("__") and name.endswith("__"):
        return True
    if block.owner:
        return usages.is_called_implicitly(name) or name in gates.SET_UP or name.startswith("test")
    if is_test(module.path) and name.lower().startswith("test"):
        return True
    return module.path.stem == "__init__" and _is_offered(module, name)


def _is_offered(package: Module, name: str) -> bool:
    if name.startswith("_") or _is_private(package):
        return False
    names, is_whole = _listed(package)
    return name in names or not is_whole


def _is_private(module: Module) -> bool:
    """Whether it is in a package such as `_backends`, which only the project itself is to use."""
    path: Path | None = module.path
    while path and (above := module.project.package_of(path)):
        if path.stem == "__init__" and path.parent.name.startswith("_"):
            return True
        path = above
    return False


def _listed(module: Module) -> tuple[frozenset[str], bool]:
    """The names in `__all__`, and whether there is one that has no others."""

    def compute() -> tuple[frozenset[str], bool]:
        value = module.may_bind("__all__") and module.globals(NO_STORES)("__all__")
        atoms = value.atoms() if value else []
        names = (text for each in atoms for _, text, _ in just(each).all_strings())
        return frozenset(names), bool(atoms) and all(isinstance(a, Seq) and a.exact for a in atoms)

    return module.project.memo.get((module, "__all__"), compute, (frozenset[str](), False))


def _exports(module: Module, block: Block, name: str) -> bool:
    if module.path.stem != "__init__" or block.owner or block.name:
        return False
    bound = (to for line in block.imports for label, to in line.names if label == name)
    return any(_is_offered(module, each) for each in bound)


def _exporting(package: Module, block: Block, module: Module) -> Mask:
    """An import that only a type checker sees stands for a lazy one."""
    imports = package.evaluate(block).imports
    # The other arm may take the same name from another module.
    own = [
        each for each in imports if _loads(module, each.path, each.names) or _holds(each, module)
    ]
    worlds = 0
    for each in own or imports:
        is_real = each.reach & package.project.worlds.real
        worlds |= each.reach if is_real else starting(module.project, module.path)
    return worlds & package.entry(block)


def _holds(imported: ModuleImport, module: Module) -> bool:
    path = imported.path
    return path.stem == "__init__" and module.path.is_relative_to(path.parent)


def is_exported(module: Module, block: Block) -> bool:
    def compute() -> bool:
        module.depend_on_existence(block)
        return _find_export(module, block)

    return module.project.memo.get((block, "exported"), compute, True)


def _find_export(module: Module, block: Block) -> bool:
    if _is_root(module, block) or any(_star_exports(module, block.name)):
        return True
    if block.name in _listed(module)[0]:
        return True
    packages = usages.mentioning(module, block, only="__init__")
    return any(_exports(package, place, block.name) for package, place in packages)


def _star_exports(module: Module, name: str) -> Iterator[Step]:
    path = module.project.package_of(module.path)
    if path and _is_offered(module, name) and "*" in module.project.text(path):
        package = module.project.imported(path)
        for block in package.containing("*"):
            for each in package.evaluate(block).imports if block.imports else ():
                if each.path == module.path and STAR in each.names:
                    yield Step(Place(package), _exporting(package, block, module), is_call=False)


def _loaders(module: Module) -> Iterator[Step]:
    project, path = module.project, module.path
    root = Step(None, starting(project, path))
    is_package = path.stem == "__init__"
    if _is_script(module) or (is_package and not project.package_of(path)):
        yield root
        return
    name, is_loaded = module_name(path), False
    # Whoever imports it has to get through its package, which the project may guard.
    package = project.package_of(path)
    if package and any(part.startswith("_") for part in (name, package.parent.name)):
        root = Step(Place(project.imported(package)))
    if is_run := usages.is_run_elsewhere(module):
        yield root
    # The search ends once every world is found, so the plain imports come first.
    others = [*_may_load(module, package)]
    for is_dear in (False, True):
        for other in others:
            for step in _loads_in(module, other, name, is_dear):
                is_loaded |= not is_test(other)
                yield step
    if not (is_loaded or is_run):
        yield root


def _may_load(module: Module, package: Path | None) -> Iterator[Path]:
    """Thousands of files have a name such as `utils`, but from afar the package is named too."""
    path = module.path
    own = f"{path.parent}{os.sep}" if path.stem == "__init__" else str(path)
    inside = f"{package.parent}{os.sep}" if package else ""
    naming = set(usages.files_with(module, package.parent.name)) if package else set()
    for other in usages.files_with(module, module_name(path)):
        if other.suffix == ".py" and not str(other).startswith(own):
            if str(other).startswith(inside) or other in naming or other.parent in path.parents[:2]:
                yield other


def _is_script(module: Module) -> bool:
    path = module.path
    return path.suffix != ".py" or path.stem in _SCRIPTS or is_test(path) or module.is_script


def _loads_in(module: Module, other: Path, name: str, is_dear: bool) -> list[Step]:
    def compute() -> list[Step]:
        return [*_find_loads(module, other, name, is_dear)]

    return module.project.memo.get((module, "loaded in", other, is_dear), compute, [])


def _find_loads(module: Module, other: Path, name: str, is_dear: bool) -> Iterator[Step]:
    project = module.project
    is_imported = any(
        _loads(module, project.find(other, line.module, line.level), [n for n, _ in line.names])
        or (line.module.rpartition(".")[2] == module.path.parent.name and name in dict(line.names))
        for line in project.imports(other)
        if name in line.module or name in dict(line.names)
    )
    is_near = other.parent in module.path.parents[:2]
    is_dynamic = is_near and ("import_module" in project.text(other) or other.stem == "__init__")
    if not is_imported and not _is_named(module, project.text(other), is_dynamic):
        return
    user = project.imported(other)
    blocks = [block for block in user.containing(name) if has_word(block.uncommented, name)]
    is_resolved = False
    for block in dict.fromkeys([*blocks, *user.containing("import_module")]):
        if "import" not in block.code or (block.is_import and not block.children) == is_dear:
            continue
        for each in as_called(user, block, "import").imports:
            if _loads(module, each.path, each.names):
                is_resolved |= each.is_by_name
                if each.reach & project.worlds.real:
                    yield _from(user, block, each)
                elif other.stem == "__init__":
                    yield Step(Place(user), starting(project, module.path), is_call=False)
    for block in blocks if is_dear and not is_resolved else ():
        if _is_named(module, block.uncommented, is_dynamic):
            step = _by_name(user, block, module, name)
            yield step._replace(caught=_around_dynamic_imports(user, block))


def _is_named(module: Module, text: str, alone: bool) -> bool:
    """In a string: after a dot, after its package or, if it may be, alone."""
    name, package = module_name(module.path), module.path.parent.name
    for found in re.finditer(rf"""{re.escape(name)}[.:"']""", text):
        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        if alone and before.endswith(("'", '"')) and found[0][-1] in "'\"":
            return True
        if before.endswith(".") and (path := _QUOTED_PATH.search(before[-200:])):
            if path[1] == "." or f".{path[1]}".endswith(f".{package}."):
                return True
    return False


def _loads(module: Module, imported: Path | None, names: list[str] | tuple[str, ...]) -> bool:
    path = module.path
    if imported is None:
        return False
    if imported == path or (path.stem == "__init__" and imported.is_relative_to(path.parent)):
        return True
    return module_name(path) in names and imported == module.project.package_of(path)


def _around_dynamic_imports(module: Module, block: Block) -> frozenset[str]:
    """A module that is named in a string is loaded by that file, or by one that it is handed to."""
    calls = (event for event in module.evaluate(block).events if isinstance(event, Call))
    homes = dict.fromkeys([module, *(call.target.module for call in calls if call.target)])
    handlers = [
        event.caught
        for home in homes
        for loader in home.containing("import_module")
        for event in home.evaluate(loader).events
        if isinstance(event, Call) and event.callee == "importlib.import_module"
    ]
    is_handled = handlers and all(catches(each, "ModuleNotFoundError") for each in handlers)
    return frozenset(["ImportError"] if is_handled else [])
