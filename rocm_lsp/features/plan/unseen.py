"""The problems of loaded modules that a run may get to by a call which was not followed."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rocm_lsp.features.plan.deciding import block_at, called_as, naming, users_of
from rocm_lsp.features.plan.problems import Problems
from rocm_lsp.semantics.domain.values import Ref
from rocm_lsp.semantics.project.decorated_commands import uses_command_library
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.tracing import Trace
from rocm_lsp.semantics.project.usages import is_called_implicitly
from rocm_lsp.syntax.blocks import Block, BlockKind
from rocm_lsp.syntax.nodes import has_decorator

_ONLY_WRAP = ("torch", "triton", "dataclasses", "functools", "typing", "pytest", "numba")


class Unseen:
    def __init__(self, project: Project, problems: Problems) -> None:
        self._project, self._problems = project, problems
        self._leading_to = cache(self._find_leading)

    def gaps(self, trace: Trace) -> Iterator[tuple[Line, str]]:
        files, told = frozenset(trace.files), set[tuple[Block, str]]()
        for path in sorted(files):
            for row, problems in self._problems.in_file(path).items():
                line, code = Line(path, row), problems[0].finding.rule.code
                is_open = line not in trace.reached and not problems[0].is_guarded
                block = block_at(self._project, line) if is_open else None
                if not (block and block.name) or (block, code) in told:
                    continue
                for module, each, is_unnamed in self._leading_to(line, files):
                    is_entered = Line(module.path, module.document.row(each)) in trace.entered
                    is_named = each.name in trace.unresolved and (
                        each is block or (each.owner is not None and not is_entered)
                    )
                    is_hook = is_unnamed and _is_hook(module, each, trace)
                    is_hook |= _is_implicit(each, trace)
                    is_anything = trace.is_dynamic and each is block
                    if is_named or (not is_entered and (is_hook or is_anything)):
                        how = "has" if each is block else "leads to"
                        yield line, f"`{each.name}` {how} {code}, and may be called unseen."
                        told.add((block, code))
                        break

    def _find_leading(self, line: Line, files: frozenset[Path]) -> list[tuple[Module, Block, bool]]:
        """The functions, each with whether no code names it."""
        project = self._project
        own = project.imported(line.path), block_at(project, line)
        found = dict.fromkeys([own, *(each[1:] for each in users_of(project, [line], files))])
        return [
            (module, block, not any(naming(project, called_as(module.path, block), files)))
            for module, block in found
            if block and block.kind is BlockKind.FUNCTION
        ]


def _is_hook(module: Module, function: Block, trace: Trace) -> bool:
    """Whether it is registered, or may replace a method of a library's class that is in use."""
    if owner := function.owner:
        return _is_registered(module, owner) or ("(" in owner.code and owner.name in trace.named)
    return _is_registered(module, function) and not uses_command_library(module)


def _is_implicit(method: Block, trace: Trace) -> bool:
    """Python calls it for an operator, an assignment or a new class."""
    if not (method.owner and method.owner.name in trace.named and method.definition):
        return method.name == "__init_subclass__"
    is_setter = has_decorator(method.definition, "setter")
    return is_setter or (is_called_implicitly(method.name) and method.name != "__init__")


def _is_registered(module: Module, block: Block) -> bool:
    """By a decorator that does more than wrap it."""
    names = filter(module.may_bind, block.header_calls if block.is_decorated else ())
    atoms = (module.project.exported(module.path, name).only() for name in names)
    return any(not (isinstance(e, Ref) and e.name.partition(".")[0] in _ONLY_WRAP) for e in atoms)
