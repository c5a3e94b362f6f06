"""The lines that need a module which the project's build compiles."""

import ast
from collections.abc import Iterator
from itertools import filterfalse

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import catches
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.exits import gives_up
from rocm_lsp.syntax.nodes import dotted_name, names_in, walk
from rocm_lsp.syntax.trees import Tree

MISSING = "ModuleNotFoundError"


def rows_importing(module: Module, extension: str) -> Iterator[int]:
    """Those with no handler around them that goes on."""
    for block, node, _ in _imports(module, extension):
        if not catches(_handled_around(block.tree, node), MISSING):
            yield _row(module, block, node)


def rows_calling(module: Module, extension: str) -> Iterator[int]:
    """By a name that nothing else is bound to, as a fallback would be."""
    imports = [*_imports(module, extension)]
    for name in sorted({name for _, _, name in imports if name}):
        blocks = [each for each in module.containing(name) if each.mended()]
        nodes = [(block, node) for block in blocks for node in walk(*block.tree.statements)]
        own = {node for _, node, _ in imports}
        if not any(_gives_fallback(node, name) for _, node in nodes if node not in own):
            for block, node in nodes:
                is_call = isinstance(node, ast.Call) and f"{dotted_name(node.func)}.".startswith(
                    f"{name}."
                )
                if is_call and not catches(_handled_around(block.tree, node), "RuntimeError"):
                    yield _row(module, block, node)


def _gives_fallback(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Assign(targets=targets, value=value) if name in map(dotted_name, targets):
            return not isinstance(value, ast.Constant)
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return any((each.asname or each.name) == name for each in names)
    return isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name


def _imports(module: Module, extension: str) -> Iterator[tuple[Block, ast.AST, str]]:
    """Each with the name by which it gives the extension, or something of it."""
    for block in module.containing(extension.rpartition(".")[2]):
        for node in walk(*block.tree.statements) if block.mended() else ():
            for path, name in _imported(node):
                if _is_path_of(path, extension):
                    yield block, node, name
    for block in module.containing("import_module"):
        for call in module.evaluate(block).events:
            if isinstance(call, Call) and call.callee == "importlib.import_module":
                given = None if call.in_helper else call.argument(0, "name")
                if given and _is_path_of(given.value.text().lstrip(".").split("."), extension):
                    match block.tree.parent(call.node):
                        case ast.Assign(targets=[ast.Name(id=name)]) as statement:
                            yield block, statement, name
                        case _:
                            yield block, call.node, ""


def _is_path_of(path: list[str], extension: str) -> bool:
    """A relative import gives only the end of the name."""
    parts = extension.split(".")
    return bool(path) and path[-len(parts) :] == parts[-len(path) :]


def _imported(node: ast.AST) -> Iterator[tuple[list[str], str]]:
    """The parts of each name that a statement may import as a module, with what it binds."""
    if isinstance(node, ast.Import):
        yield from ((each.name.split("."), each.asname or each.name) for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        start = node.module.split(".") if node.module else []
        for each in node.names:
            yield from ((path, each.asname or each.name) for path in (start, [*start, each.name]))


def _row(module: Module, block: Block, node: ast.AST) -> int:
    return module.document.row(block) + block.tree.range(node)[0][0]


def _handled_around(tree: Tree, node: ast.AST) -> Iterator[str]:
    for suite, _ in tree.suites(node):
        if isinstance(suite.owner, ast.FunctionDef):
            break
        if isinstance(suite.owner, ast.Try) and suite.field == "body":
            for handler in filterfalse(gives_up, suite.owner.handlers):
                yield from names_in(handler.type) if handler.type else ["BaseException"]
