"""Which build of torch is installed. `torch/version.py` is parsed, never run."""

import ast
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from rocm_lsp.features.files.project_files import until_changed
from rocm_lsp.semantics.project.installed import Environment, search_path

_FLAVOURS = {"hip": "ROCm", "cuda": "CUDA", "xpu": "Intel XPU"}


class TorchBuild(Struct, frozen=True):
    path: Path
    fields: Mapping[str, object]
    """The names that the file sets to a constant."""
    unreadable: str = ""
    """Why the file tells nothing."""

    @property
    def version(self) -> str:
        return str(self.fields.get("__version__"))

    @property
    def flavour(self) -> str:
        return next((name for key, name in _FLAVOURS.items() if self.fields.get(key)), "CPU")


def installed_torch(environment: Environment) -> TorchBuild | None:
    builds = (_read(folder / "torch" / "version.py") for folder in search_path(environment))
    return next(filter(None, builds), None)


@until_changed
def _read(path: Path) -> TorchBuild:
    try:
        statements = ast.parse(path.read_bytes(), path.name).body
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return TorchBuild(path, {}, str(error) or type(error).__name__)
    fields: dict[str, object] = {}
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(name)], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=value)
            ):
                if isinstance(value, ast.Constant):
                    fields[name] = value.value
                elif name in _FLAVOURS:
                    return TorchBuild(path, {}, f"it computes `{name}`")
    return TorchBuild(path, fields, "" if "__version__" in fields else "it sets no `__version__`")
