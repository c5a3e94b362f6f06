"""Python's uses of environment variables, as the shared rules take them."""

import ast
from collections.abc import Iterator

from rocm_lsp.knowledge.visibility import HIP_MASK, OUTER_MASK
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.evidence import events_in
from rocm_lsp.rules.shared.variables import Access, is_override
from rocm_lsp.rules.surroundings import arms_to, assigned_to, nodes, per_block
from rocm_lsp.semantics.domain.events import Call, Literal, Test, Variable
from rocm_lsp.semantics.domain.values import HOLE, Const, Site
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.syntax.nodes import arguments_of, dotted_name, is_simple, names_in, text_in, walk


def setters(context: Context, event: Variable) -> Mask:
    """The targets that set it. Behind any vendor test, AMD's own variable is meant for AMD."""
    targets = context.targets(event)
    return targets or (_lost(context) if event.name in (HIP_MASK, OUTER_MASK) else 0)


@per_block
def _lost(context: Context) -> Mask:
    return union(context.targets(test) & ~(test.true | test.false) for test in context.events(Test))


def access(context: Context, event: Variable, worlds: Mask) -> Access:
    if event.value is None:
        return Access(event.name)
    atoms = event.value.atoms(worlds)
    strings = [(text, atom.site) for _, text, atom in event.value.strings(worlds)]
    texts = [text for text, _ in strings] + [HOLE] * (len(strings) < max(len(atoms), 1))
    statement = statement_of(context, event.node)
    spelled_out = (
        text for text, site in strings if site and _is_in_statement(context, site, statement)
    )
    arms = arms_to(context, event.node)
    return Access(
        event.name,
        tuple(dict.fromkeys(texts)),
        tuple(spelled_out),
        _source(context, event),
        tuple(arms),
        event.in_helper or any(_is_optional(context, *arm, worlds) for arm in arms),
    )


def _is_in_statement(context: Context, site: Site, statement: ast.AST) -> bool:
    if context.is_here(site):
        return statement_of(context, site.node) is statement
    called = (each.target for each in events_in(context, statement) if isinstance(each, Call))
    return site.block.is_thin and any(each and each.block is site.block for each in called)


def statement_of(context: Context, node: ast.AST) -> ast.AST:
    """The first of the simple statements on its line, or its part of a compound one's header."""
    tree = context.block.tree
    for up in tree.ancestors(node):
        if is_simple(up):
            siblings = tree.siblings(up) if up.col_offset else [up]
            return next(each for each in siblings if (each.end_lineno or 0) >= up.lineno)
        if isinstance(up, ast.stmt):
            break
        node = up
    return node


def _source(context: Context, event: Variable) -> str:
    node = event.node
    if event.in_helper or not (value := _given(context, node)):
        return ""
    earlier = assigned_to(context, value.id) if isinstance(value, ast.Name) else []
    reads = context.events_at(earlier[0] if len(earlier) == 1 else value, Variable)
    if len(reads) == 1 and reads[0].name != event.name:
        return f"${reads[0].name}"
    # In a loop over the names, `new[name] = old[name]` gives each a list of its own.
    keys = names_in(node.slice) if isinstance(node, ast.Subscript) else set()
    return "" if keys & names_in(value) else context.uncommented(value)


def _given(context: Context, node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and (arguments := arguments_of(node)):
        return last.value if isinstance(last := arguments[-1], ast.keyword) else last
    holder = context.enclosing(node, ast.Assign, ast.Dict)
    if isinstance(holder, ast.Dict):
        pairs = zip(holder.keys, holder.values, strict=True)
        return next((value for key, value in pairs if node in walk(key or value, value)), None)
    return holder.value if isinstance(holder, ast.Assign) else None


def _is_optional(context: Context, arm: ast.AST, is_inside: bool, worlds: Mask) -> bool:
    owner = context.parent(arm) if is_inside else arm
    if not isinstance(owner, ast.If):
        return isinstance(owner, ast.match_case | ast.ExceptHandler)
    if tests := context.events_at(owner.test, Test):
        if not any(test.true & test.false & worlds for test in tests):
            return False
    # Owners of supported cards leave the override unset, so a test of that holds for them.
    literals = (each for node in walk(owner.test) for each in context.events_at(node, Literal))
    asks_override = any(is_override(t) for each in literals for _, t, _ in each.value.strings())
    return not asks_override and "__name__" not in names_in(owner.test)


def removed_by(call: Call) -> Iterator[str]:
    if call.callee.endswith((".pop", ".unsetenv")) and call.arguments:
        atoms = call.arguments[0].value.atoms()
        yield from (str(atom.value) for atom in atoms if isinstance(atom, Const))


@per_block
def deleted(context: Context) -> frozenset[str]:
    """The keys of `del environ["NAME"]`, for which there is no event."""
    statements = (node for node in nodes(context) if isinstance(node, ast.Delete))
    return frozenset(map(text_in, walk(*statements)))


def sets_own_environment(event: Variable) -> bool:
    """Rather than that of a child process."""
    node = event.node
    owner = node.value if isinstance(node, ast.Subscript) else getattr(node, "func", None)
    return "environ" in dotted_name(owner).split(".")
