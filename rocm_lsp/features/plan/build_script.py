"""What a project's `setup.py` declares on the target."""

from dataclasses import dataclass, field
from pathlib import Path

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.launches import Program
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.semantics.project.tracing import Tracer

_SETUP = ("setuptools.setup", "distutils.core.setup")
_EXTENSION = "torch.utils.cpp_extension.CUDAExtension"


@dataclass
class BuildScript:
    path: Path
    required: list[str] = field(default_factory=list)
    pythons: str = ""
    extensions: dict[str, Line] = field(default_factory=dict)
    """The compiled modules, each with the call that describes it."""


def read_build_script(project: Project) -> BuildScript:
    script = BuildScript(project.root / "setup.py")
    if not project.exists(script.path):
        return script

    def given(call: Call, position: int | None, keyword: str) -> list[str]:
        argument = call.argument(position, keyword)
        found = argument.value.all_strings(project.worlds.amd) if argument else ()
        return [text for _, text, _ in found if HOLE not in text]

    program = Program(script.path, ("install",))
    for line, call in Tracer(project, lambda _: (), (*_SETUP, _EXTENSION)).trace(program).calls:
        if call.callee == _EXTENSION:
            script.extensions |= dict.fromkeys(given(call, 0, "name"), line)
        else:
            texts = given(call, None, "install_requires")
            script.required += (each for text in texts for each in text.splitlines())
            script.pythons = "".join(given(call, None, "python_requires")[:1])
    return script
