"""Turns an expression into a call of a new private function."""

import libcst as cst
from libcst.metadata import ClassScope

from .moving import imports_for, new_module
from .sources import fresh_names, sources_of

_WORTH_A_HELPER = (
    *(cst.Call, cst.Attribute, cst.Subscript, cst.Comparison, cst.BooleanOperation),
    *(cst.BinaryOperation, cst.UnaryOperation, cst.IfExp),
)
_PLACES = {
    **dict.fromkeys((cst.Assign, cst.Return, cst.Expr, cst.Arg), "value"),
    **dict.fromkeys((cst.If, cst.IfExp, cst.Assert), "test"),
}
_TIED_TO_THE_FRAME = (cst.Yield, cst.Await, cst.NamedExpr, cst.Lambda, cst.GeneratorExp)
_FRAME_READERS = {"super", "locals", "vars", "eval", "exec"}


def extract_helper(files, random):
    return _extract(files, random, elsewhere=False)


def extract_helper_to_another_file(files, random):
    return _extract(files, random, elsewhere=True)


def _extract(files, random, elsewhere):
    choices = [
        (path, source, node)
        for path, source in sources_of(files).items()
        if not source.has_suppression
        for node in source.walk(source.tree)
        if _can_extract(source, node) and not (elsewhere and imports_for(source, node) is None)
    ]
    if not choices:
        return {}
    path, source, node = random.choice(choices)
    helper = "_" + next(fresh_names(files, random))
    signature = f"{helper}({', '.join(_locals(source, node))})"
    code = source.tree.code_for_node(node)
    returned = f"({code})" if "\n" in code else code
    text = f"def {signature}:\n    return {returned}\n"
    binder, created = cst.parse_statement(text), {}
    if elsewhere:
        text = "".join([*imports_for(source, node), text])
        binder, created = new_module(files, random, path, helper, text)
    outermost = list(source.ancestors(node))[-2]
    changes = {
        node: lambda _: cst.parse_expression(signature),
        outermost: lambda statement: cst.FlattenSentinel([binder, statement]),
    }
    return {path: source.replace(changes), **created}


def _can_extract(source, node):
    if not isinstance(node, _WORTH_A_HELPER):
        return False
    parent = source.parents[node]
    if type(parent) not in _PLACES or getattr(parent, _PLACES[type(parent)]) is not node:
        return False
    if node not in source.scopes or isinstance(source.scopes[node], ClassScope):
        return False
    if any(_is_compiled(source, each) for each in source.ancestors(node)):
        return False
    parts = list(source.walk(node))
    if any(isinstance(part, _TIED_TO_THE_FRAME) for part in parts):
        return False
    names = {part.value for part in parts if isinstance(part, cst.Name)}
    if names & _FRAME_READERS or any(n.startswith("__") and not n.endswith("__") for n in names):
        return False
    # An argument is read at once, even a local that is unbound where a short circuit skips it.
    if any(isinstance(part, cst.BooleanOperation | cst.IfExp) for part in parts):
        binders = [each for name in _locals(source, node) for each in source.scopes[node][name]]
        return all(isinstance(each.node, cst.Param) for each in binders)
    return True


def _is_compiled(source, node):
    """A kernel cannot call a plain function."""
    decorators = node.decorators if isinstance(node, cst.FunctionDef) else ()
    return any("jit" in source.tree.code_for_node(each) for each in decorators)


def _locals(source, node):
    """The names that the expression takes from the functions around it."""
    around, scope = set(), source.scopes[node]
    while scope is not source.top:
        around.add(scope)
        scope = scope.parent
    return list(dict.fromkeys(n.value for n in source.walk(node) if source.homes.get(n) in around))
