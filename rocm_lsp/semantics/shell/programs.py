"""Finds the program in a command."""

import re
from itertools import pairwise

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

PRINTERS = ("echo", "printf")
_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")

_WRAPPERS = (
    *("sudo", "env", "exec", "time", "nohup", "nice", "timeout", "watch", "stdbuf", "command"),
    *("srun", "mpirun", "mpiexec", "taskset", "numactl", "retry"),
)
_RUNNERS = ("conda", "mamba", "micromamba", "poetry", "uv")
_LOOKUPS = ("which", "type", "hash", "whereis")
_SHELLS = ("sh", "bash", "dash", "zsh")
_SMI_SETTINGS = {"-pm", "-pl", "-lgc", "-ac", "-mig", "mig", "--gpu-reset"}
_OPTION_OR_AMOUNT = regex(r"-.*|[\d.]+[smh]?")
_TAKES_VALUE = regex(r"[-+][a-z]*[oO]|--rcfile|--init-file")
_SCRIPT_OPTION = regex(r"-[a-z]*c[a-z]*")
_WELL_KNOWN = regex(r"(?:pip|python)[\d.]*|uv|docker|conda|apt(?:-get)?|(?:ba)?sh")


def base_name(program: str) -> str:
    return re.split(r"[/\\]", program)[-1].removesuffix(".exe")


def tool(program: str) -> Entry | None:
    return catalogue().get(Kind.TOOL, base_name(program))


def is_query(words: list[str]) -> bool:
    """Whether one of NVIDIA's tools is only asked something, and does no work."""
    options = set(words[1:])
    if base_name(words[0]) == "nvidia-smi":
        return not options & _SMI_SETTINGS
    return options <= {"--version", "-V", "-v", "--help", "--list-gpu-arch", "--list-gpu-code"}


def looked_for(words: list[Excerpt]) -> Excerpt | None:
    """The program that `command -v` or its like asks about."""
    texts = [word.text for word in words[:2]]
    if base_name(texts[0]) in _LOOKUPS or texts in (["command", "-v"], ["command", "-V"]):
        return next((word for word in words[1:] if not word.text.startswith("-")), None)
    return None


def unwrapped(words: list[Excerpt]) -> tuple[list[Excerpt], list[Excerpt]]:
    """The `NAME=value` words that wrappers such as `env` get, and the command that they run."""
    settings, index = [], 0
    while index < len(words) and not looked_for(words[index : index + 3]):
        name, start = base_name(words[index].text), index
        if name in _RUNNERS and [word.text for word in words[index + 1 : index + 2]] == ["run"]:
            index += 1
        elif name not in _WRAPPERS:
            break
        while (index := index + 1) < len(words):
            text, previous = words[index].text, words[index - 1].text
            may_be_value = previous.startswith("-") and "=" not in previous and previous != "--"
            if _ASSIGNMENT.match(text):
                settings.append(words[index])
            elif _is_program(text) or not (may_be_value or _OPTION_OR_AMOUNT.fullmatch(text)):
                break
        if index == len(words):
            return settings, words[start:]
    return settings, words[index:]


def runs_others(program: str) -> bool:
    return base_name(program) in (*_WRAPPERS, *_SHELLS)


def _is_program(word: str) -> bool:
    return bool(tool(word) or _WELL_KNOWN.fullmatch(base_name(word)))


def inner_script(words: list[Excerpt]) -> Excerpt | None:
    """What `bash -c` or `eval` is given."""
    if words[0].text == "eval" and words[1:]:
        spaced = [
            each for word in words[1:] for each in (Excerpt.standing_for(" ", word.span), word)
        ]
        return Excerpt.join(spaced[1:], Span(words[1].span.start, words[-1].span.end))
    if base_name(words[0].text) in _SHELLS:
        for before, word in pairwise(words):
            if _SCRIPT_OPTION.fullmatch(before.text):
                return word
            if not (word.text.startswith(("-", "+", HOLE)) or _TAKES_VALUE.fullmatch(before.text)):
                break  # It is a script, and any later `-c` is the script's own.
    return None
