"""The strings of a Python file that hold C++, each with the offsets that it has in that file."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.builds import Source
from rocm_lsp.semantics.domain.kernel_texts import digest_of, is_cpp, written_text
from rocm_lsp.syntax.nodes import walk
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.modules import Module

_LITERAL = regex(
    r"""\#[^\r\n]*|(?P<prefix>\w*)(?P<quote>"{3}|'{3}|["'])(?P<body>(?:\\.|.)*?)(?P=quote)""",
    re.DOTALL,
)
_ESCAPE = regex(r"\\(?:\r\n|.)", re.DOTALL)
_FIELD = regex(r"\{\{|\}\}|\{[^{}]*\}")
_MEANINGS = {"n": " \n", "\\": " \\", '"': ' "', "'": " '"}


def may_have_kernels(text: str) -> bool:
    return "__global__" in text or "__device__" in text or "#include" in text or "#define" in text


def kernel_literals(module: Module) -> dict[int, Source]:
    """By their digests, in order."""

    def compute() -> dict[int, Source]:
        text, found = module.project.text(module.path), dict[int, Source]()
        for block in module.document.walk():
            if not may_have_kernels(block.text) or not block.mended():
                continue
            tree = block.tree
            for node in walk(*tree.statements):
                if is_cpp(written_text(node)) and not isinstance(
                    tree.parent(node), ast.Expr | ast.JoinedStr
                ):
                    start, end = module.document.span(block, node)
                    code = text[start:end]
                    has_lines = code.endswith(('"""', "'''")) and len(_LITERAL.findall(code)) == 1
                    source = Source(module.path, _contents(code), start, has_lines)
                    found.setdefault(digest_of(written_text(node)), source)
        return dict(sorted(found.items(), key=lambda item: item[1].start))

    return module.project.memo.get((module, "kernel literals"), compute, {})


def _contents(code: str) -> str:
    """As long as the code, with blanks for the quotes and a name for each field."""
    result = ""
    for found in _LITERAL.finditer(code):
        if (body := found["body"]) is not None:
            prefix = found["prefix"].lower()
            if "r" not in prefix:
                body = _ESCAPE.sub(lambda e: _MEANINGS.get(e[0][1], " " * len(e[0])), body)
            if "f" in prefix:
                body = _FIELD.sub(_unformatted, body)
            result = result.ljust(found.start("body")) + body
    return result


def _unformatted(field: re.Match[str]) -> str:
    return f"{field[0][0]} " if field[0] in ("{{", "}}") else "_" * len(field[0])
