"""Where code turns the target away on purpose. `check` has nothing to change there."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocm_lsp.features.causes import FAILING_IMPORT
from rocm_lsp.features.results import Finding
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.arms import Branch, Ending, branch_on
from rocm_lsp.rules.audience import gpu_names
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.families.versions import REFUSAL
from rocm_lsp.rules.registry import RULES
from rocm_lsp.semantics.domain.events import Call, Failure, Test
from rocm_lsp.semantics.domain.facts import is_absent, module_entry
from rocm_lsp.semantics.domain.frames import ALL_STORES, catches
from rocm_lsp.semantics.domain.values import Axis, Const, Ref
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.relevance import may_stop
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.exits import raised_instead
from rocm_lsp.syntax.nodes import dotted_name, last_name, walk
from rocm_lsp.text.edits import Span

_GIVES_UP = "Its handler gives up."
_IS_USED = "Its import is handled, but this needs it."
_STOPS = ("raise ", "assert ", "exit(")


class Refusal(NamedTuple):
    finding: Finding
    exception: str
    """What a caller would have to handle."""


def refusals_in(module: Module, checked: set[Block], found: list[Finding]) -> Iterator[Refusal]:
    """A file with nothing for `check` to look at is passed over, which saves a fifth of a plan."""
    told = [each.span for each in found if each.verdict is Verdict.BREAKS]
    for block in module.document.walk() if checked else ():
        has_exit = any(word in block.code for word in _STOPS)
        if (block in checked or (has_exit and may_stop(module, block))) and block.mended():
            context = Context(module, block)
            yield from _of_imports(context)
            yield from _of_tests(context, told) if has_exit else ()


def _of_imports(context: Context) -> Iterator[Refusal]:
    """Those whose handler only raises a clearer error, or leaves a name that is then used."""
    module, block = context.module, context.block
    for failure in filter(context.targets, context.events(Failure)):
        entry, raised = failure.cause, raised_instead(failure.handler)
        if not (entry and entry.kind is Kind.MODULE and entry.verdict is Verdict.BREAKS):
            continue
        if raised:
            span = module.document.span(block, failure.node)
            yield Refusal(_of_package(entry, _GIVES_UP, span), failure.exception)
        elif failure.handler and not block.name:
            for name in (name for line in block.imports for _, name in line.names):
                yield from _uses(module, name, entry) if _stays_empty(module, name) else ()


def guarded_imports(project: Project, path: Path) -> Iterator[Finding]:
    """All of NVIDIA's packages. An option may lead past the guard that keeps `check` quiet."""
    lines = (line for line in project.imports(path) if not line.level)
    names = (f"{line.module}.{name}".strip(".") for line in lines for name, _ in line.names)
    absent = {name.partition(".")[0] for name in names if _absent(name)}
    if not absent:
        return
    module = project.imported(path)
    for block in dict.fromkeys(b for name in sorted(absent) for b in module.holding(name)):
        for node in walk(*block.tree.statements) if block.imports and block.mended() else ():
            start = getattr(node, "module", "") or ""
            aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else ()
            entries = (_absent(f"{start}.{each.name}".strip(".")) for each in aliases)
            if entry := next(filter(None, entries), None):
                yield _of_package(entry, "", module.document.span(block, node))


def _absent(name: str) -> Entry | None:
    entry = module_entry(name)
    return entry if entry and entry.verdict is Verdict.BREAKS else None


def _stays_empty(module: Module, name: str) -> bool:
    value = module.globals(ALL_STORES)(name)
    atoms = value.atoms(module.project.worlds.amd) if value else []
    return all(
        e == Const(None) or (isinstance(e, Ref) and is_absent(module_entry(e.name))) for e in atoms
    )


def _uses(module: Module, name: str, entry: Entry) -> Iterator[Refusal]:
    for block in (
        each for each in module.holding(name) if each.mended() and name not in each.binds
    ):
        for call in (context := Context(module, block)).events(Call):
            is_named = (
                isinstance(call.node, ast.Call)
                and dotted_name(call.node.func).partition(".")[0] == name
            )
            is_open = not catches(call.caught, "AttributeError")
            if is_named and is_open and module_entry(call.callee) is entry:
                if any(map(context.targets, context.events_at(call.node, Call))):
                    span = module.document.span(block, call.node)
                    yield Refusal(_of_package(entry, _IS_USED, span), "AttributeError")


def _of_package(entry: Entry, remark: str, span: Span) -> Finding:
    message = f"{entry.message} {remark}".strip()
    return Finding(RULES[FAILING_IMPORT], entry.verdict, message, span, sources=entry.sources)


def _of_tests(context: Context, told: list[Span]) -> Iterator[Refusal]:
    for test in context.events(Test):
        if not isinstance(test.owner, ast.If | ast.Assert) or _is_tried(context, test.owner):
            continue
        if any(map(context.module.document.span(context.block, test.node).covers, told)):
            continue  # A rule says more of why it fails.
        for truth in (True, False):
            worlds = _refused(context, test, truth)
            branch = branch_on(context, test.node, truth) if worlds else None
            if branch and branch.taken.ending is Ending.REFUSES and not branch.other.stops:
                yield from _refusal(branch, test.owner, worlds)


def _refused(context: Context, test: Test, truth: bool) -> Mask:
    """The targets that have this outcome because of what they are, where NVIDIA need not."""
    this, other = (test.true, test.false) if truth else (test.false, test.true)
    nvidia, of_vendor = context.worlds.nvidia, [e for e in test.origins if e.axis & Axis.VENDOR]
    # A package that has a ROCm build is only assumed to be missing.
    is_assumed = any(each.assumed and module_entry(each.name) for each in of_vendor)
    if is_assumed or all(each.assumed for each in of_vendor) or not other & nvidia:
        return 0
    # With an option in the test, whether a run gets to the arm tells the rest.
    is_of_package = isinstance(test.node, ast.BoolOp) and all(
        module_entry(e.name) for e in of_vendor
    )
    is_enough = isinstance(test.owner, ast.If) and (is_of_package or not this & nvidia)
    return (this if is_enough else this & ~other) & context.targets(test)


def _is_tried(context: Context, node: ast.AST) -> bool:
    suites = (suite for suite, _ in context.block.tree.suites(node) if suite.field == "body")
    return any(isinstance(each.owner, ast.Try) and each.owner.handlers for each in suites)


def _refusal(branch: Branch, owner: ast.AST, worlds: Mask) -> Iterator[Refusal]:
    context, known = branch.context, branch.context.worlds
    match end := owner if isinstance(owner, ast.Assert) else branch.taken.nodes[-1]:
        case ast.Assert():
            raised = "AssertionError"
        case ast.Raise(exc=ast.Call(func=kind) | (ast.Name() as kind)):
            raised = last_name(kind)
        case ast.Expr(ast.Call(args=[] | [ast.Constant(0 | None)])) | ast.Raise():
            return  # It ends well, or hands on another failure.
        case _:
            raised = "SystemExit"
    is_all = worlds == known.amd & known.admitted
    who = "ROCm" if is_all else gpu_names(known, known.gpus_in(worlds))
    message = f"The code stops here on {who}, after a test of the machine."
    span = context.module.document.span(context.block, end)
    yield Refusal(Finding(REFUSAL, Verdict.BREAKS, message, span), raised)
