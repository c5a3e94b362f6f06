"""Questions that several rules ask of a block. Events and values answer them, never its text."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Gpu, Kind, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.semantics.domain.events import (
    Binding,
    Call,
    Command,
    Event,
    Import,
    Literal,
    Test,
    Use,
    Variable,
)
from rocm_lsp.semantics.domain.facts import api, module_entry
from rocm_lsp.semantics.domain.values import NO_ORIGINS, Imported, Origins, Ref, Site, Value
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.nodes import last_name, walk
from rocm_lsp.text.patterns import regex

_AMDS_OWN = regex(r"(?<![a-z])hip|rocm|amd|migraphx|rsmi|/kfd|gcn", re.IGNORECASE)
"""Picks AMD's entries out of the catalogue."""
_GUESSED_ROCM = regex(
    r"guess (?:.*rocm.*|(?:.*\.)?(?:_?(?:is|has|on|uses?)_\w*)?(?:hip|amd|gfx|mi\d)\w*)",
    re.IGNORECASE,
)
"""The origin of a vendor test whose definition is out of sight."""
_OTHER_RUNTIMES = frozenset([
    *("ctranslate2", "faster_whisper", "whisperx", "onnxruntime", "tensorrt", "paddle"),
    *("paddleocr", "cupy", "faiss", "tensorflow", "jax"),
])  # fmt: skip


def knows_rocm(context: Context) -> bool:
    """Whether the block asks for AMD too: it tests for HIP, or uses a tool or library of ROCm."""
    return any(map(is_about_rocm, context.happenings))


def is_about_rocm(event: Event) -> bool:
    if any(_GUESSED_ROCM.fullmatch(o.name) or _is_amds(api(o.name)) for o in facts_of(event)):
        return True
    return any(map(_is_amds, entries_of(event)))


def uses_other_runtime(context: Context) -> bool:
    """Whether it serves a library for which an NVIDIA GPU or else the CPU is the very choice."""
    imported = (each.name for each in context.events(Import))
    called = (each.callee for each in context.events(Call))
    if any(name.partition(".")[0] in _OTHER_RUNTIMES for name in (*imported, *called)):
        return True
    entries = (entry for each in context.events(Literal) for entry in entries_of(each))
    return any(entry.kind is Kind.PROVIDER for entry in entries)


def uses(context: Context, *names: str) -> bool:
    """Whether the block reads one of these catalogued names, or a value that came from it."""
    for event in context.happenings:
        if isinstance(event, Use) and event.entry.name in names:
            return True
        if isinstance(event, Call) and event.attribute() in names:
            return True
        if any(origin.name in names for origin in facts_of(event)):
            return True
    return False


def blocks_with(context: Context, word: str) -> Iterator[Context]:
    """The file's blocks whose events are worth asking about the word. It only saves work."""
    blocks = (block for block in context.module.containing(word) if block.mended())
    return (Context(context.module, block) for block in blocks)


def file_imports(context: Context, package: str) -> bool:
    """Whether the file imports the package, be it from a module of the project that does."""
    for importer in blocks_with(context, package):
        if any(each.name.partition(".")[0] == package for each in importer.events(Import)):
            return True
    blocks = (b for b in context.module.containing("import ") if b.kind is BlockKind.STATEMENT)
    held = (value for block in blocks for value in context.module.evaluate(block).names.values())
    for atom in (atom for value in held for atom in value.atoms()):
        if isinstance(atom, Imported) and atom.name:
            found = context.module.project.exported(atom.path, atom.name).only()
            if isinstance(found, Ref) and found.name.partition(".")[0] == package:
                return True
    return False


def others_in_file(
    context: Context, call: Call, is_alike: Callable[[Context, Call], bool]
) -> list[Site] | None:
    """For the first of a file's calls that are one problem, the rest. None for any later one."""

    def spelling(each: Call) -> str:
        is_own = isinstance(each.node, ast.Call) and not each.in_helper
        return last_name(getattr(each.node, "func", None)) if is_own else ""

    if not (word := spelling(call)):
        return []
    users = (
        Context(each.module, each.block, from_roots=True) for each in blocks_with(context, word)
    )
    alike = (
        Site.of(user.module, user.block, each.node)
        for user in users
        for each in user.events(Call)
        if each.callee == call.callee and spelling(each) == word and is_alike(user, each)
    )
    if (first := next(alike, None)) and first.node is not call.node:
        return None
    return [site for site in dict.fromkeys(alike) if site.node is not call.node]


def events_in(context: Context, *nodes: ast.AST) -> Iterator[Event]:
    """What happens in these statements or expressions."""
    inside = set(walk(*nodes))
    return (event for event in context.happenings if event.node in inside)


def condition_around(context: Context, node: ast.AST) -> ast.AST:
    """The whole of the `and`, `or` and `not` that the expression is a part of."""
    while isinstance(up := context.parent(node), ast.BoolOp | ast.UnaryOp):
        node = up
    return node


def values_of(event: Event) -> list[Value]:
    """What the event assigns, returns or passes on."""
    if isinstance(event, Binding):
        return [event.value]
    return event.operands() if isinstance(event, Call) else []


def facts_of(event: Event) -> Origins:
    """The facts about the machine that went into the event's values, or chose between them."""
    if isinstance(event, Test):
        return event.origins
    values = values_of(event) or event.operands()
    return NO_ORIGINS.union(*(value.origins | value.guards for value in values))


def entries_of(event: Event) -> list[Entry]:
    """What the event uses of the catalogue: an API, a module, a tool, a variable or a path."""
    known, found = catalogue(), list[Entry | None]()
    if isinstance(event, Use | Import):
        found = [event.entry]
    elif isinstance(event, Call):
        found = [module_entry(event.callee), api(event.attribute())]
    elif isinstance(event, Variable):
        found = [known.get(Kind.VARIABLE, event.name)]
    elif isinstance(event, Command):
        found = [known.get(Kind.TOOL, word.rpartition("/")[2]) for word in event.words]
    elif isinstance(event, Literal):
        found = [entry for _, text, _ in event.value.strings() for entry in _named_by(text)]
    return [entry for entry in found if entry]


def _named_by(text: str) -> Iterator[Entry | None]:
    known, last = catalogue(), text.rpartition("/")[2]
    yield from (known.get(kind, text) for kind in (Kind.VARIABLE, Kind.PROVIDER, Kind.MODULE))
    yield known.get(Kind.TOOL, last)
    yield known.get(Kind.LIBRARY, last.partition(".")[0].removeprefix("lib"))
    yield from (entry for path, entry in known.names(Kind.PATH).items() if text.startswith(path))


def _is_amds(entry: Entry | None) -> bool:
    return entry is not None and _is_amds_name(entry.name)


@cache
def _is_amds_name(name: str) -> bool:
    return _AMDS_OWN.search(name) is not None


def in_project(context: Context, word: str) -> bool:
    """Whether any file has the word, as a launch script has the name of a variable that it sets."""
    return bool(context.module.project.mentions.files(word, context.module.path))


def on_gpus(context: Context, holds: Callable[[Gpu], bool]) -> Mask:
    return union(mask for gpu, mask in context.worlds.by_gpu.items() if holds(gpu))


def of_release(context: Context, worlds: Mask, verdict: Verdict) -> Verdict:
    """What only hits releases older than the one that gets installed is advice."""
    return verdict if worlds & context.worlds.latest else Verdict.ADVICE
