"""Narrows "is there a GPU" to one vendor's."""

from collections.abc import Iterator

from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.evidence import condition_around
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.domain.events import Use

_TESTS = {"an AMD GPU (ROCm)": "is not None", "an NVIDIA GPU": "is None"}


def for_availability(editor: Editor, use: Use) -> Iterator[Fix]:
    context, call = editor.context, use.call
    if use.name != "torch.cuda.is_available" or not call:
        return
    reach = context.reach(use)
    condition = editor.text(condition_around(context, call))
    if not (reach & context.worlds.amd and reach & context.worlds.nvidia):
        return
    if "version.hip" not in condition and (torch := editor.module_name("torch", use)):
        for vendor, test in _TESTS.items():
            text = f"{editor.text(call)} and {torch.name}.version.hip {test}"
            yield Fix(f"Test for {vendor} only", (editor.replace_loosely(call, text), *torch.edits))
