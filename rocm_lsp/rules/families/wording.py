"""ROC6xx: messages that tell an AMD user about the wrong vendor."""

import ast
import re
from collections.abc import Iterator

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.evidence import is_about_rocm
from rocm_lsp.rules.fixes.rewording import is_about_cuda_itself, reword, rewordings, spoken_text
from rocm_lsp.rules.fixes.scopes import occurrences
from rocm_lsp.semantics.domain.events import Call, Comparison, Failure, Literal, Test, Use
from rocm_lsp.semantics.domain.facts import api, module_entry
from rocm_lsp.semantics.domain.guesses import NVIDIA_PRODUCT
from rocm_lsp.semantics.domain.values import Value
from rocm_lsp.semantics.index.purposes import SHOWS_TEXT
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.syntax.blocks import BlockKind
from rocm_lsp.syntax.nodes import last_name
from rocm_lsp.text.patterns import regex

_MATCHES_TEXT = regex(r"^re\.|Regexp?$|\.(?:assert(?:Not)?In|filterwarnings|raises|warns)$")
_ABOUT_ONE_VENDOR = regex(
    r"(?<![a-z])(?:hip|rocm|amd|nv[a-z]+|cudnn|cublas|cute|toolkit|driver|capability|compiled|built"
    r"|install\w*|only|provider|tensor cores?|fa[34]|xpu|npu|mps|musa|mlu|hpu|tpu)(?![a-z])"
    r"|cuda[ >=v]*(?:\d|version)"
)
_ONLY_NVIDIAS = ("torch.cuda.get_device_capability", "torch.utils.cpp_extension.CUDA_HOME")
_PYTORCHS_OWN = ("No CUDA GPUs are available", "no CUDA-capable device is detected")


@rule("ROC601", "cuda-wording", Verdict.ADVICE, Literal)
def cuda_wording(context: Context, event: Literal) -> Iterator[Report]:
    """An assertion, exception or log message says "CUDA" where any GPU is meant.

    An AMD user who reads it goes looking for NVIDIA's software.

    ```python
    assert torch.cuda.device_count() > rank, "insufficient CUDA devices"
    ```

    The fix says "GPU". API and variable names, toolkit versions, messages in code that needs
    NVIDIA and text such as "CUDA out of memory" stay as they are. It is unsafe if a test, a
    handler, a warning filter or a doctest anywhere in the project may match the old words.
    """
    if not any("cuda" in text.lower() for _, text, _ in event.value.strings()):
        return
    text = spoken_text(event.node)
    if not rewordings(text) or not _is_message(context, event.node):
        return
    reach, worlds = context.reach(event), context.worlds
    if not reach or bool(reach & worlds.amd) != bool(reach & worlds.nvidia):
        return
    if (
        _names_a_vendor(text)
        or _is_in_vendor_code(context, event, text)
        or _is_matched_on(context, text)
    ):
        return
    message = 'This message says "CUDA", but AMD users see it too. Say "GPU".'
    yield Report(message, api("torch.cuda"), fixes=lambda: [reword(Editor(context), event.node)])


def _is_message(context: Context, node: ast.AST, follow: bool = True) -> bool:
    """Whether the value is only shown. With `follow`, also by way of a local variable."""
    match parent := context.parent(node):
        case ast.Assert():
            return node is parent.msg
        case _ if call := context.call_taking(node):
            if context.keyword_of(node) in ("", "msg", "message"):
                is_raised = isinstance(context.parent(call), ast.Raise)
                return is_raised or bool(SHOWS_TEXT.fullmatch(last_name(call.func)))
        case ast.Attribute(attr="format") | ast.BinOp() | ast.Call():
            return _is_message(context, parent, follow)
        case ast.IfExp() if node is not parent.test:
            return _is_message(context, parent, follow)
        case ast.Assign(targets=[ast.Name(name)]) if follow:
            found = occurrences(context.block.tree, name)
            reads = [each.node for each in found if not each.binds]
            is_local = all(each.scope for each in found)
            return is_local and bool(reads) and all(_is_message(context, n, False) for n in reads)
    return False


def _names_a_vendor(text: str) -> bool:
    lowered = text.lower()
    if NVIDIA_PRODUCT.search(lowered) or _ABOUT_ONE_VENDOR.search(lowered):
        return True
    packages = (
        e for e in catalogue().names(Kind.MODULE).values() if e.verdict is not Verdict.WORKS
    )
    return any(entry.title.lower() in lowered for entry in packages)


def _is_in_vendor_code(context: Context, event: Literal, text: str) -> bool:
    """Whether a test of the vendor leads to the message, or its code is for NVIDIA anyway."""
    if NVIDIA_PRODUCT.search(context.module.path.stem.lower()):
        return True
    above = set(context.block.tree.ancestors(event.node))
    tests = (test for test in context.events(Test) if test.owner in above)
    if any(
        is_about_rocm(test) or context.targets(test) & ~(test.true | test.false) for test in tests
    ):
        return True
    called = {call.target for call in context.events(Call) if call.target}
    contexts = [context, *(Context(each.module, each.block) for each in called)]
    # In a module that imports an NVIDIA-only package, "CUDA is required" is simply true.
    others = {each.module for each in contexts} - (
        set() if is_about_cuda_itself(text) else {context.module}
    )
    return any(map(_needs_nvidia, contexts)) or any(map(_cannot_load, others))


def _needs_nvidia(context: Context) -> bool:
    """Whether the block fails on AMD, calls an NVIDIA-only package or asks for a generation."""
    causes = (each.cause for each in context.events(Failure))
    return (
        any(cause and cause.fails_on == "amd" and not cause.since for cause in causes)
        or any(_is_nvidia_only(module_entry(call.callee)) for call in context.events(Call))
        or any(use.entry.name in _ONLY_NVIDIAS for use in context.events(Use))
    )


def _cannot_load(module: Module) -> bool:
    blocks = (b for b in module.containing("import ") if b.kind is BlockKind.STATEMENT)
    for context in (Context(module, block) for block in blocks if module.has_gpu_word(block)):
        if any(_is_nvidia_only(f.cause) and context.fatal(f) for f in context.events(Failure)):
            return True
    return False


def _is_nvidia_only(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.MODULE and entry.verdict is Verdict.BREAKS


def _is_matched_on(context: Context, text: str) -> bool:
    if any(known in text for known in (*catalogue().names(Kind.ERROR_TEXT), *_PYTORCHS_OWN)):
        return True
    module = context.module
    sought = module.project.memo.get((module, "sought"), lambda: _sought(module), frozenset[str]())
    return any(part in text for part in sought)


def _sought(module: Module) -> frozenset[str]:
    patterns = (pattern for value in _patterns(module) for _, pattern, _ in value.all_strings())
    parts = (part for pattern in patterns for part in re.split(r"\\.|[.*+?^$|()[\]{}]", pattern))
    # A bare "cuda" is a device type, which code compares with all the time.
    return frozenset(part for part in parts if "cuda" in part.lower() and part != "cuda")


def _patterns(module: Module) -> Iterator[Value]:
    """What the file compares text with, or searches it for."""
    blocks = (block for word in ("CUDA", "Cuda", "cuda ") for block in module.containing(word))
    for block in dict.fromkeys(blocks):
        if block.mended():
            other = Context(module, block)
            for comparison in other.events(Comparison):
                yield from comparison.operands()
            for call in other.events(Call):
                if _MATCHES_TEXT.search(call.callee):
                    yield from call.operands()
