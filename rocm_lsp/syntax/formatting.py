"""What a project's formatter or linter is set to. Settings that cannot be read say nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.faults import Fault, check_size
from rocm_lsp.syntax.readers.ini import read_ini
from rocm_lsp.text.patterns import regex

FORMATTER_FILES = (
    *(".ruff.toml", "ruff.toml", "pyproject.toml", ".style.yapf", "setup.cfg", "tox.ini"),
    *(".flake8", ".pre-commit-config.yaml"),
)
"""In one folder, the first to say something decides."""

_QUOTES = {"double": '"', "single": "'", '"': '"', "'": "'"}
_LENGTH_KEYS = ("line-length", "column-limit", "max-line-length")
_TOOLS = ("ruff", "black", "pyink", "yapf", "style", "flake8", "pycodestyle", "autopep8")
_HOOK = regex(r"^[ \t-]*id: *([\w-]+)((?:\n(?![ \t]*- (?:id|repo):).*){0,8})", re.MULTILINE)
_LENGTH_OPTION = regex(r"""(?:line-length|-l)[=\s"',]+(\d{2,3})\b""")


class Formatting(NamedTuple):
    quote: str = ""
    line_length: int = 0

    def over(self, other: "Formatting") -> "Formatting":
        return Formatting(self.quote or other.quote, self.line_length or other.line_length)


def read_formatting(name: str, text: str) -> Formatting:
    found = Formatting()
    try:
        check_size(text)
        for each in _of_hooks(text) if name.endswith(".yaml") else _of_tables(name, text):
            found = found.over(each)
    except Fault:
        pass
    return found


def _of_tables(name: str, text: str) -> Iterator[Formatting]:
    if name.endswith(".toml"):
        from rocm_lsp.syntax.readers.toml import read_toml

        document = read_toml(text)
        tools = document["tool"].table if name == "pyproject.toml" else {"ruff": document}
    else:
        tools = read_ini(text).table
    for tool in filter(tools.__contains__, _TOOLS):
        settings = _flat(tools[tool]) | _flat(tools[tool]["format"])
        quote = _QUOTES.get(settings.get("quote-style") or settings.get("inline-quotes") or "", "")
        if (tool == "black" and settings.get("skip-string-normalization") != "true") or (
            "format" in tools[tool] and "quote-style" not in settings
        ):
            quote = '"'
        lengths = (settings.get(key, "") for key in _LENGTH_KEYS)
        yield Formatting(quote, next((int(n) for n in lengths if re.fullmatch(r"\d{2,3}", n)), 0))


def _flat(table: Data) -> dict[str, str]:
    values = {key: value.strings() for key, value in table.table.items()}
    return {key.lower().replace("_", "-"): each[0].text for key, each in values.items() if each}


def _of_hooks(text: str) -> Iterator[Formatting]:
    for hook, rest in _HOOK.findall(text):
        if hook == "double-quote-string-fixer":
            yield Formatting("'")
        elif hook in ("black", "ruff-format", "ruff", "flake8"):
            length = _LENGTH_OPTION.search(rest)
            yield Formatting(line_length=int(length[1]) if length else 0)
