"""What a project's front page, install script and image say of installing it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from rocm_lsp.features.files.project_files import read_text
from rocm_lsp.semantics.shell.records import Place, Run
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.patterns import regex

_PAGES = (
    *("[Rr][Ee][Aa][Dd][Mm][Ee].md", "README.rst", "INSTALL.md", "docs/[Ii][Nn][Ss][Tt]*.md"),
    *("setup.sh", "install.sh", "Dockerfile"),
)
_LARGEST = 1_000_000
_INSTALL = regex(r"\b(?:pip3?|mim) install (?:[^\n\\`]|\\\r?\n)+")
_SETS_INDEX = regex(r"\b(?:PIP|UV)_\w*INDEX|\bpip3? config\b")
_PYTHON = regex(r"\b(?:conda|mamba) create\b.*\bpython ?==? ?(3\.\d+)|\buv venv\b.* (3\.\d+)")
_FOLDER = regex(r"(?:\./)?\w[\w./-]{0,200}")
_TORCH = regex(r"torch==(\d+\.\d+)")
_HARMLESS_OPTIONS = (
    *("-U", "--upgrade", "-q", "--quiet", "--user"),
    *("--no-cache-dir", "--no-deps", "--no-build-isolation"),
)


def named_python(root: Path) -> str:
    found = (each for text in _texts(root) for each in _PYTHON.finditer(text))
    return next((each[1] or each[2] for each in found), "")


def named_requirements(root: Path) -> Iterator[list[str]]:
    """For each command. Not those from another index, whose names may be a stranger's."""
    commands = _installs(text for text in _texts(root) if not _SETS_INDEX.search(text))
    return (words for words in commands if not any(word.startswith("-") for word in words))


def named_files(root: Path) -> Iterator[str]:
    for words in _installs(_texts(root)):
        if len(words) == 2 and words[0] == "-r":
            yield words[1]


def named_folders(root: Path) -> Iterator[str]:
    for words in _installs(_texts(root)):
        # Without a slash, pip takes a word for a name, unless it follows `-e`.
        paths = (word for before, word in pairwise(["", *words]) if "/" in word or before == "-e")
        yield from (each for each in paths if _FOLDER.fullmatch(each) and (root / each).is_dir())


def creates_environment(root: Path) -> bool:
    return any("env create" in text for text in _texts(root))


def named_torch(root: Path) -> str:
    """The release, if the pages name only one."""
    words = (word for each in _installs(_texts(root)) for word in each)
    releases = {found[1] for word in words if (found := _TORCH.match(word))}
    return releases.pop() if len(releases) == 1 else ""


def _installs(texts: Iterable[str]) -> Iterator[list[str]]:
    for line in (each for text in texts for each in _INSTALL.findall(text)):
        runner = Runner(line)
        with suppress(Fault):
            runner.script(Excerpt.at(line), Place())
        for step in (each for each in runner.steps[:1] if isinstance(each, Run)):
            yield [each.text for each in step.words[2:] if each.text not in _HARMLESS_OPTIONS]


def _texts(root: Path) -> Iterator[str]:
    for path in (each for pattern in _PAGES for each in sorted(root.glob(pattern))):
        with suppress(OSError, ValueError):
            if 0 < path.stat().st_size < _LARGEST:
                yield read_text(path)
