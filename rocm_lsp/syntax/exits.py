"""The calls that may stop a function, as `raise` does."""

import ast
from collections.abc import Iterator

from rocm_lsp.syntax.nodes import dotted_name, last_name, walk

ENDS = ("sys.exit", "os._exit", "os.abort", "exit", "quit", "pytest.fail")
SKIPS = ("pytest.skip", "pytest.xfail")
SKIPS_IF = {"skipif": True, "skipIf": True, "skipUnless": False}
"""The decorators that skip a test, with the outcome of the condition for which they do."""
ALWAYS_SKIPS = ("pytest.mark.skip", "unittest.skip")
REQUIREMENTS = ("torch._check", "torch._assert", "triton.language.static_assert")
"""They raise unless their first argument holds."""
IMPORT_OR_SKIP = "pytest.importorskip"
TEST_METHOD = "skipTest"
PARSER_METHODS = ("error", "exit", "fail", "abort")


def last_names(*names: str) -> frozenset[str]:
    return frozenset(name.rpartition(".")[2] for name in names)


MAY_STOP = last_names(*ENDS, *SKIPS, *REQUIREMENTS, IMPORT_OR_SKIP, TEST_METHOD, *PARSER_METHODS)
"""What such a call ends in, for a reader that resolves no names."""


def raised_instead(handler: ast.AST | None) -> str:
    """The exception with which a handler always ends, if it does."""
    match handler:
        case ast.ExceptHandler() if _branches(handler):
            return ""
        case ast.ExceptHandler(body=[*_, ast.Raise(exc=ast.Call(func=kind))]):
            return last_name(kind)
        case ast.ExceptHandler(body=[*_, ast.Expr(ast.Call(func=callee))]):
            return "SystemExit" * (dotted_name(callee) in ENDS)
    return ""


def gives_up(handler: ast.ExceptHandler) -> bool:
    """With another exception, or with the one that it took."""
    is_raise = isinstance(handler.body[-1], ast.Raise) and not _branches(handler)
    return is_raise or bool(raised_instead(handler))


def _branches(handler: ast.ExceptHandler) -> bool:
    return any(isinstance(each, ast.If | ast.Try) for each in handler.body)


def on_every_path(function: ast.FunctionDef | None) -> Iterator[ast.Raise | ast.Call]:
    """What it raises or calls for the effect, before anything may return."""
    for statement in function.body if function else ():
        match statement:
            case (
                (ast.Raise() as found)
                | ast.Expr(ast.Call() as found)
                | ast.Return(ast.Call() as found)
            ):
                yield found
        if any(isinstance(each, ast.Return | ast.Yield) for each in walk(statement)):
            return
