"""Adds assignments that nothing reads."""

from functools import partial

import libcst as cst

from .sources import MISLEADING, NEUTRAL, fresh_names, sources_of

_VALUES = ("64", "32", "None", '"relationship"', '"left hip"', '"ajax"', "[1, 2]")
_OF_TORCH = ("torch.int64", "torch.float64", "torch.float32", "torch.bfloat16")


def add_unrelated_lines(files, random):
    """One in each block, other than a class's."""
    fresh = fresh_names(files, random, NEUTRAL + MISLEADING)
    changed = {}
    for path, source in sources_of(files).items():
        changes = {}
        for block in source.walk(source.tree):
            if not isinstance(block, cst.Module | cst.IndentedBlock) or not block.body:
                continue
            if isinstance(source.parents.get(block), cst.ClassDef):
                continue
            first = int(_must_lead(block.body[0]) or block is source.tree)
            first = max([first, *(at + 1 for at, s in enumerate(block.body) if _is_future(s))])
            place = random.randint(first, len(block.body))
            has_torch = _has_torch(source, block.body[max(place - 1, 0)])
            value = random.choice(_OF_TORCH if has_torch and random.random() < 0.5 else _VALUES)
            line = cst.parse_statement(f"{next(fresh)} = {value}")
            changes[block] = partial(_insert, line, place)
        changed[path] = source.replace(changes)
    return changed


def _must_lead(statement):
    """A docstring."""
    match statement:
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString())]):
            return True
    return False


def _is_future(statement):
    match statement:
        case cst.SimpleStatementLine(body=[cst.ImportFrom(module=cst.Name("__future__"))]):
            return True
    return False


def _has_torch(source, statement):
    """Whether a plain `import torch` has run by then."""
    outermost = [statement, *source.ancestors(statement)][-2]
    earlier = source.tree.body[: source.tree.body.index(outermost)]
    is_imported = any(source.tree.code_for_node(s).strip() == "import torch" for s in earlier)
    return is_imported and all(
        each.scope is source.top for each in source.scopes[statement]["torch"]
    )


def _insert(line, place, block):
    return block.with_changes(body=[*block.body[:place], line, *block.body[place:]])
