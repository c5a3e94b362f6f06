"""A module's own table of functions. To stand in it is no use of one: to read the table is."""

import ast

from rocm_lsp.semantics.index.search import has_word
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.usages import files_with
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import walk

_MOST_READERS = 8
_WRITTEN_OUT = (ast.Dict, ast.List, ast.Tuple, ast.Name, ast.Constant, ast.Attribute)


def readers(module: Module, block: Block) -> list[Block]:
    """Empty unless the block is such a table, and all of its readers are functions of its file."""
    if block.kind is not BlockKind.STATEMENT or block.parent or module.path.stem == "__init__":
        return []

    def compute() -> list[Block]:
        module.depend_on(block)
        if not (name := _name_of_table(block)):
            return []
        others = (each for each in module.containing(name) if each is not block)
        found = [each for each in others if has_word(each.uncommented, name)]
        if len(found) > _MOST_READERS or any(e.kind is not BlockKind.FUNCTION for e in found):
            return []
        return found if set(files_with(module, name)) <= {module.path} else []

    return module.project.memo.get((block, "readers"), compute, list[Block]())


def _name_of_table(block: Block) -> str:
    match block.tree.statements if block.mended() else []:
        case [ast.Assign([ast.Name(name)], table)] | [ast.AnnAssign(ast.Name(name), _, table)]:
            is_table = isinstance(table, ast.Dict | ast.List | ast.Tuple)
            parts = (e for e in walk(table) if isinstance(e, ast.expr)) if table else ()
            return name if is_table and all(isinstance(e, _WRITTEN_OUT) for e in parts) else ""
    return ""
