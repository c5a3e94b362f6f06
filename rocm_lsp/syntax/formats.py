"""Tells which format a file is in."""

import io
import tokenize
from enum import Enum
from fnmatch import translate
from pathlib import PurePath

from rocm_lsp.text.patterns import regex


class Format(Enum):
    PYTHON = "Python"
    NOTEBOOK = "notebook"
    SHELL = "shell"
    DOCKERFILE = "Dockerfile"
    REQUIREMENTS = "requirements"
    PYPROJECT = "TOML"
    SETUP_CFG = "INI"
    YAML = "YAML"
    CMAKE = "CMake"
    NATIVE = "CUDA C++"


HOST_SOURCES = (".cpp", ".cc", ".cxx", ".c")
NATIVE_SOURCES = (".cu", *HOST_SOURCES)
NATIVE_FILES = (*NATIVE_SOURCES, ".cuh", ".h", ".hpp", ".hxx", ".inl")


_NAMES = {
    Format.PYTHON: ("*.py", "*.pyw", "*.pyi"),
    Format.NOTEBOOK: ("*.ipynb",),
    Format.SHELL: ("*.sh", "*.bash", "*.sbatch", "*.slurm", "*.pbs"),
    Format.YAML: ("*.yml", "*.yaml"),
    Format.NATIVE: tuple(f"*{suffix}" for suffix in NATIVE_FILES),
    Format.CMAKE: ("cmakelists.txt",),
    Format.PYPROJECT: ("pyproject.toml",),
    Format.SETUP_CFG: ("setup.cfg",),
    Format.REQUIREMENTS: ("*requirements*.txt", "*requirements*.in", "*constraints*.txt"),
    Format.DOCKERFILE: (
        *("dockerfile", "dockerfile[._-]*", "*[._-]dockerfile"),
        *("containerfile", "containerfile[._-]*", "*[._-]containerfile"),
    ),
}
_PATTERNS = {kind: regex("|".join(map(translate, names))) for kind, names in _NAMES.items()}
_NOT_DOCKERFILES = (
    *(".dockerignore", ".md", ".rst", ".txt", ".json", ".toml", ".go", ".js", ".ts", ".rs"),
    *(".j2", ".jinja", ".jinja2", ".in", ".tpl", ".tmpl", ".template", ".png", ".svg", ".ipynb"),
)
_LANGUAGES = {
    Format.PYTHON: ("python",),
    Format.SHELL: ("shellscript", "sh", "bash", "shell script"),
    Format.DOCKERFILE: ("dockerfile", "containerfile"),
    Format.REQUIREMENTS: ("pip-requirements", "requirements"),
    Format.NATIVE: ("cuda", "cuda-cpp"),
    Format.YAML: ("yaml", "dockercompose", "yaml.docker-compose"),
}
_INTERPRETERS = {
    Format.PYTHON: regex(r"#![^\r\n]*\bpython"),
    Format.SHELL: regex(r"#![^\r\n]*[/ ](?:ba|da)?sh(?!\S)"),
}


def format_of(path: PurePath, language: str = "", text: str = "") -> Format | None:
    """By the file's name, else by its shebang, else by an editor's language id."""
    return (
        _by_name(path)
        or next((kind for kind, line in _INTERPRETERS.items() if line.match(text)), None)
        or next((kind for kind, ids in _LANGUAGES.items() if language.lower() in ids), None)
    )


def _by_name(path: PurePath) -> Format | None:
    name = path.name.lower()
    if name.endswith((".txt", ".in")) and path.parent.name in ("requirements", "constraints"):
        return Format.REQUIREMENTS
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.match(name)), None)
    return None if kind is Format.DOCKERFILE and name.endswith(_NOT_DOCKERFILES) else kind


def encoding_of_python(data: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
