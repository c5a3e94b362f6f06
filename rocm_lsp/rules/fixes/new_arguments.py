"""For each deprecated call, the edits that give its replacement the same meaning."""

import ast
import re
from collections.abc import Callable
from itertools import groupby

from msgspec import Struct

from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Unfixable
from rocm_lsp.rules.safety.regions import cache_is_switched_off, hands_nothing_on
from rocm_lsp.semantics.domain.events import Use
from rocm_lsp.syntax.nodes import arguments_of, is_constant
from rocm_lsp.text.edits import Edit, Span

_AUTOCAST_PARAMETERS = ("enabled", "dtype", "cache_enabled")
_PURE_RENAMES = (
    "memory_cached",
    "max_memory_cached",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "current_device_idx",
    "set_device_idx",
)
_SDP_BACKENDS = {
    "enable_flash": "FLASH_ATTENTION",
    "enable_math": "MATH",
    "enable_mem_efficient": "EFFICIENT_ATTENTION",
    "enable_cudnn": "CUDNN_ATTENTION",
}
_DTYPES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "Bool": "bool",
}


class OldCall(Struct):
    editor: Editor
    use: Use
    short: bool
    """Leave out the arguments that only pin the old defaults."""
    spell: Callable[[str], str]
    """How to write one of torch's qualified names here. Asking may add an import."""

    @property
    def is_for_cpu(self) -> bool:
        return self.use.name.startswith("torch.cpu.")

    @property
    def equals(self) -> str:
        """As the call's other keywords have it."""
        written = map(self.editor.text, self.use.call.keywords if self.use.call else ())
        spaced = (re.match(r"\w+\s+=", each) for each in written)
        return " = " if any(spaced) else "="

    @property
    def device(self) -> str:
        return self.editor.string("cpu" if self.is_for_cpu else "cuda", self.use.node)


def new_arguments(old: OldCall) -> list[Edit]:
    call, name = old.use.call, old.use.entry.name.rpartition(".")[2]
    if name in _PURE_RENAMES:
        return []
    rewrite = _REWRITES.get(name)
    if (
        call
        and rewrite
        and not any(_borrows_parentheses(old.editor, call, each) for each in call.args)
    ):
        return rewrite(old, call)
    decorates = old.editor.context.field(old.use.node) == "decorator_list"
    if decorates and rewrite is _device_type_last:
        return [Edit.insert(old.editor.span(old.use.node).end, f"(device_type={old.device})")]
    raise Unfixable


def _borrows_parentheses(editor: Editor, call: ast.Call, argument: ast.expr) -> bool:
    """Such an argument cannot take a keyword, or have company."""
    if isinstance(argument, ast.NamedExpr):
        return not editor.is_parenthesised(argument)
    return editor.span(argument).end == editor.span(call).end


def _device_first(old: OldCall, call: ast.Call) -> list[Edit]:
    return [old.editor.prepend_argument(call, old.device)]


def _device_type_last(old: OldCall, call: ast.Call) -> list[Edit]:
    return [old.editor.append_argument(call, f"device_type{old.equals}{old.device}")]


def _autocast(old: OldCall, call: ast.Call) -> list[Edit]:
    editor = old.editor
    is_unpacked = any(isinstance(each, ast.Starred) for each in call.args)
    if is_unpacked or len(call.args) > len(_AUTOCAST_PARAMETERS):
        raise Unfixable
    named = dict(zip(_AUTOCAST_PARAMETERS, call.args, strict=False))
    given = named | {each.arg or "**": each.value for each in call.keywords}
    # Even a region that is switched off hands its dtype and cache on to those inside it.
    pinned = []
    is_off = is_constant(given.get("enabled"), False)
    if not old.short and not (is_off and hands_nothing_on(editor.context, call)):
        if "dtype" not in given:
            pinned.append(
                f"dtype{old.equals}"
                + old.spell("torch.bfloat16" if old.is_for_cpu else "torch.float16")
            )
        if "cache_enabled" not in given and cache_is_switched_off(editor.context):
            pinned.append(f"cache_enabled{old.equals}True")
    if pinned and "**" in given:
        raise Unfixable
    if not given:
        return [editor.append_argument(call, ", ".join([old.device, *pinned]))]
    insertions = [
        editor.prepend_argument(call, old.device),
        *(
            Edit.insert(editor.outer_span(arg).start, name + old.equals)
            for name, arg in named.items()
        ),
        *(editor.append_argument(call, text) for text in pinned),
    ]
    together = groupby(insertions, lambda edit: edit.span)
    return [Edit(span, "".join(edit.text for edit in edits)) for span, edits in together]


def _sdp_kernel(old: OldCall, call: ast.Call) -> list[Edit]:
    given = dict(zip(_SDP_BACKENDS, call.args, strict=False))
    given |= {each.arg or "**": each.value for each in call.keywords}
    editor = old.editor
    is_literal = all(is_constant(each, True) or is_constant(each, False) for each in given.values())
    if not is_literal or not given.keys() <= _SDP_BACKENDS.keys() or "#" in editor.text(call):
        raise Unfixable
    if editor.is_parenthesised(call.func):
        raise Unfixable
    enabled = [name for name in _SDP_BACKENDS if not is_constant(given.get(name), False)]
    backends = old.spell("torch.nn.attention.SDPBackend") if enabled else ""
    allowed = [f"{backends}.{_SDP_BACKENDS[name]}" for name in enabled]
    span, lines = editor.span(call), editor.whole_lines(call)
    text = f"([{', '.join(allowed)}])"
    around = (lines.end - lines.start) - (span.end - span.start)
    length = around + len(old.spell(old.use.entry.replacement) + text)
    if length > editor.line_length and not editor.context.enclosing(call, ast.JoinedStr):
        unit, start = editor.indent_unit, editor.lines.newline + editor.indentation(call)
        rows = ["(", f"{unit}[", *(f"{unit * 2}{each}," for each in allowed), f"{unit}]", ")"]
        text = start.join(rows)
    return [Edit(Span(editor.span(call.func).end, span.end), text)]


def _tensor(old: OldCall, call: ast.Call) -> list[Edit]:
    """Only a list is surely data: a number or a variable may be a size."""
    match arguments_of(call):
        case [ast.List() | ast.ListComp()]:
            dtype = _DTYPES[old.use.name.rpartition(".")[2].removesuffix("Tensor")]
            options = f"dtype={old.spell(f'torch.{dtype}')}, device={old.device}"
            return [old.editor.append_argument(call, options)]
    raise Unfixable


_REWRITES: dict[str, Callable[[OldCall, ast.Call], list[Edit]]] = {
    "autocast": _autocast,
    "GradScaler": _device_first,
    "custom_fwd": _device_type_last,
    "custom_bwd": _device_type_last,
    "get_autocast_gpu_dtype": _device_first,
    "sdp_kernel": _sdp_kernel,
    "FloatTensor": _tensor,
}
