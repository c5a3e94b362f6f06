"""Tells whether a call installs packages."""

import re

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.values import Function
from rocm_lsp.text.patterns import regex

_PIP = regex(r"""\bpip3?\b(?:["', ]{1,6}install\b|\.main\(| \{)""")
_RUNS = regex(r"\b(?:subprocess|system|popen|check_output|check_call|run|main)\b", re.IGNORECASE)
_OUT_OF_SIGHT = regex(
    r"^(?:ultralytics|yolov5)\..*check_requirements$|^pip\.(?:_internal\.)?main$"
    r"|\.(?:run_pip|pip_install)$"
)
"""Well-known installers whose source is not in the project."""
_DEEPEST = 3
_SHORT = 6
"""Lines. A function with fewer may only pass its arguments on."""


def is_installer(call: Call, depth: int = 0) -> bool:
    if (function := call.target) is None:
        return _OUT_OF_SIGHT.search(call.callee) is not None
    key = (function.block, "installs", depth)
    return function.module.project.memo.get(key, lambda: _runs_installer(function, depth), False)


def _runs_installer(function: Function, depth: int) -> bool:
    module, block = function.module, function.block
    module.depend_on(block)
    if _PIP.search(block.uncommented) and _RUNS.search(block.code):
        return not _only_advises(function)
    hints = re.search("pip|install|requirements", block.code) or block.code.count("\n") < _SHORT
    if depth == _DEEPEST or not hints:
        return False
    calls = (event for event in module.evaluate(block).events if isinstance(event, Call))
    return any(is_installer(call, depth + 1) for call in calls)


def _only_advises(function: Function) -> bool:
    """Whether "pip install" is only part of a message."""
    events = function.module.evaluate(function.block).events
    callees = (event.callee for event in events if isinstance(event, Call))
    return not any(
        re.search(r"^(?:subprocess|pip)\.|^os\.(?:system|popen)|^\.run", name) for name in callees
    )
