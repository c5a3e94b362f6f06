"""Whether the settings that the old `autocast` always chose can matter to anyone."""

import ast
import builtins
from collections.abc import Collection, Iterator, Sequence

from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.values import Function
from rocm_lsp.semantics.index.search import IndexedFile
from rocm_lsp.semantics.index.usages import Role, Usage
from rocm_lsp.semantics.python.tensors import METHODS
from rocm_lsp.syntax.nodes import dotted_name, walk
from rocm_lsp.syntax.trees import Tree
from rocm_lsp.text.patterns import regex

_DEEPEST = 5
_SETS_CACHE = regex(r"(?:\b|set_autocast_)cache_enabled\b(?! *= *True\b)")
_COMPUTES = regex(
    r"(?:math|numpy|einops|torchvision\.ops|torchaudio\.functional)\..*"
    r"|torch\.(?:(?:nn\.functional|nn\.init|nn\.utils|linalg|fft|special|distributed|Tensor)\.)?"
    r"(?!\w*autocast|compile|vmap|cond)\w+"
)
_LAYER = regex(r"torch\.nn\.(?!Sequential|Module|\w*Parallel|Transformer)[A-Z]\w*")
_CALLS_BACK = ("map", "filter", "sorted", "next", "eval", "exec", "super", "getattr")


def cache_is_switched_off(context: Context) -> bool:
    """Whether some region of the project may, so that one within it would inherit that."""
    index = context.module.project.index
    return context.shared("cache", lambda: bool(index.search(["autocast"], _cache_settings)))


def _cache_settings(file: IndexedFile) -> Iterator[Usage | bool]:
    if file.is_python and _SETS_CACHE.search(file.text):
        yield True
    for usage in file.usages("autocast"):
        positional = [value for keyword, value in usage.arguments if not keyword]
        if usage.parts[-1] == "autocast" and len(positional) > 2 and positional[-1] != "True":
            yield usage


def hands_nothing_on(context: Context, region: ast.Call) -> bool:
    """Whether all that runs within the region is in sight, and opens no region of its own."""
    owner = context.parent(region)
    if isinstance(owner, ast.withitem) and isinstance(statement := context.parent(owner), ast.With):
        later = statement.items[statement.items.index(owner) + 1 :]
        return _only_computes(context, [*later, *statement.body], _DEEPEST)
    is_decorator = context.field(region) == "decorator_list" and isinstance(owner, ast.FunctionDef)
    return is_decorator and _only_computes(context, getattr(owner, "body", []), _DEEPEST)


def _only_computes(
    context: Context, code: Sequence[ast.AST], depth: int, lambdas: Collection[str] = ()
) -> bool:
    """`lambdas` are the parameters that were given code which has been looked at."""
    for node in walk(*code):
        if isinstance(node, ast.Yield | ast.YieldFrom | ast.Await):
            return False
        if isinstance(node, ast.Call) and dotted_name(node.func) not in lambdas:
            calls = [call for call in context.events_at(node, Call) if not call.in_helper]
            if not all(_is_plain(context, call, node, depth) for call in calls):
                return False
    return True


def _is_plain(context: Context, call: Call, node: ast.Call, depth: int) -> bool:
    if call.target:
        return depth > 0 and _is_plain_helper(context, call.target, node, depth - 1)
    name, written = call.callee, dotted_name(node.func)
    if written.rpartition(".")[0] == "self":
        return _is_torchs_layer(context, name)
    if name.startswith("."):
        return isinstance(node.func, ast.Attribute) and bool(METHODS.fullmatch(name[1:]))
    return bool(_COMPUTES.fullmatch(name)) or (hasattr(builtins, name) and name not in _CALLS_BACK)


def _is_plain_helper(context: Context, helper: Function, call: ast.Call, depth: int) -> bool:
    block, tree = helper.block, helper.block.parse()
    if not isinstance(tree, Tree) or not isinstance(
        function := tree.statements[0], ast.FunctionDef
    ):
        return False
    # An override or a decorator may be any code of the project.
    if (block.owner or function.decorator_list) and _some_region_inherits(context):
        return False
    names = [each.arg for each in function.args.args if each.arg != "self"]
    given = dict(zip(names, call.args, strict=False))
    given |= {each.arg: each.value for each in call.keywords if each.arg}
    lambdas = [name for name, value in given.items() if isinstance(value, ast.Lambda)]
    inner = Context(helper.module, block)
    return context.shared(
        ("plain", block, depth, *lambdas),
        lambda: _only_computes(inner, function.body, depth, lambdas),
    )


def _is_torchs_layer(context: Context, attribute: str) -> bool:
    """Whether the class gives the attribute nothing but one of torch's own layers."""
    owner, made = context.block.owner, []
    for block in context.module.storing(attribute, owner) if owner else ():
        if not isinstance(tree := block.parse(), Tree):
            return False
        inner = Context(context.module, block)
        for node in walk(tree.statements[0]):
            if isinstance(node, ast.Assign):
                if any(dotted_name(each) == f"self{attribute}" for each in node.targets):
                    value = node.value
                    arms = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
                    made += [[call.callee for call in inner.events_at(arm, Call)] for arm in arms]
    return bool(made) and all(names and all(map(_LAYER.fullmatch, names)) for names in made)


def _some_region_inherits(context: Context) -> bool:
    index = context.module.project.index
    return context.shared("inherits", lambda: bool(index.search(["autocast"], _inheriting)))


def _inheriting(file: IndexedFile) -> Iterator[Usage]:
    """Regions that may be switched on, and name no dtype. The old class never inherits one."""
    for usage in file.usages("autocast"):
        is_off = {("enabled", "False")} & {*usage.arguments}
        has_dtype = any(each == ("dtype", "") for each in usage.arguments)
        is_new = usage.name in ("torch.autocast", "torch.amp.autocast")
        if is_new and usage.role is not Role.IMPORTED and not (is_off or has_dtype):
            yield usage
