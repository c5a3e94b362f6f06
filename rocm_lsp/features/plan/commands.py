"""Finds the commands that a project tells people to run."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import normpath
from pathlib import Path
from shlex import join, quote
from typing import NamedTuple

from rocm_lsp.features.plan.following import Follower
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.syntax.formats import Format, format_of
from rocm_lsp.text.patterns import regex

MOST_COMMANDS = 50
_FENCED = regex(
    r"^[ \t]*(?:(?:[-*]|\d+\.) +)?(```+|~~~+)[ \t]*(\w*)[^\n`]*\n(.*?)"
    # A fence that names a language closes none, so the block before it was left open.
    r"(?:(?=^[ \t]*\1\w+[ \t]*$)|^[ \t]*\1|\1[ \t]*$)",
    re.MULTILINE | re.DOTALL,
)
_COMMENT = regex(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_SHELLS = ("", "sh", "bash", "shell", "console", "zsh", "text", "commandline")
_LINE = r"((?:[^\n\\#]|\\[ \t]*\n?|(?<=\S)#)+)"
_COMMAND = regex(r"^[ \t]*(?:[$>] )?" + _LINE, re.MULTILINE)
_STARTER = r"(?:[A-Z_]+=\S+ )*(?:python[\d.]*|torchrun|accelerate|bash|sh|cd) [\w./-]"
_AMONG_CODE = regex(rf"^[ \t]*(?:[$!] ?)?(?={_STARTER}){_LINE}", re.MULTILINE)
"""Many pages mark their commands as Python."""
_INDENTED = regex(r"^(?: {3,}|\t@?)(?:\$ )?((?:[^\n\\]|\\\n?)+)", re.MULTILINE)
_SET_OFF = regex(r"^(?:> ?| {4,}|\t)(?:\$ )?((?:[^\n\\`]|\\\n?)+)$", re.MULTILINE)
_INLINE = regex(r"(?<!`)`{1,3}(?=(?:python[\d.]*|torchrun|bash|sh) )([^`\n]+)`")
_CD = regex(r"(?:^|&& *)cd +([\w./-]+) *$")
_OF_IMAGE = regex(r"^(?:CMD|ENTRYPOINT)[ \t]+(.+)", re.MULTILINE)
_ONLY_A_FILE = regex(r"\w[\w/-]*\.py(?: {2,}[A-Za-z]+ .*)?")
"""Alone, or in a table of the project's files."""
_MENTION = regex(r"`[\w./-]+\.py`")
"""In a sentence among commands. A shell would run the file."""
_SCRIPT = regex(r" (?:\./)?(\w[\w/-]*\.(?:py|sh))(?!\S)")
_PLACEHOLDER = regex(r"<[\w ./:|-]+>")
_NOT_RUNS = ("setup.py", "conftest.py")


class Command(NamedTuple):
    text: str
    folder: Path
    found_at: Line | None = None

    @property
    def shell(self) -> str:
        """With an unknown value for each placeholder, such as `<path>`."""
        return _PLACEHOLDER.sub("$VALUE", self.text)


def commands_of(follower: Follower, folder: Path) -> list[Command]:
    """Those that lead to the project's Python, and are written in the folder."""
    found: list[Command] = []
    tried = set[tuple[str, Path]]()
    programs = set[object]()
    for command in _candidates(follower):
        is_inside = command.found_at and command.found_at.path.is_relative_to(folder)
        if is_inside and command[:2] not in tried:
            tried.add(command[:2])
            starts = follower.starts(command.shell, command.folder)
            run = (each.program for each in starts if each.program and each.program.tests is None)
            own = tuple(each for each in run if each.path.name not in _NOT_RUNS)
            if own and own not in programs:
                programs.add(own)
                found.append(command)
    return found or [*_scripts_in(follower, folder)]


def _scripts_in(follower: Follower, folder: Path) -> Iterator[Command]:
    """For a project that writes no command down."""
    for path in sorted(folder.glob("*.py")):
        is_read = path.name not in _NOT_RUNS and follower.text(path)
        if is_read and follower.project.imported(path).is_script:
            yield Command(f"python {quote(path.name)}", folder, Line(path, 0))


def most_telling(follower: Follower, commands: list[Command]) -> list[Command]:
    """As many as are judged, in their order. One for each script comes before any second one."""
    counts, ranks = Counter[frozenset[Path]](), list[tuple[int, int]]()
    for index, command in enumerate(commands):
        starts = follower.starts(command.shell, command.folder)
        scripts = frozenset(each.program.path for each in starts if each.program)
        ranks.append((counts[scripts], index))
        counts[scripts] += 1
    return [commands[i] for i in sorted(index for _, index in sorted(ranks)[:MOST_COMMANDS])]


def _candidates(follower: Follower) -> Iterator[Command]:
    root, project = follower.root, follower.project
    files = [path for path in project.index.files() if path.is_relative_to(root)]
    files = [path for path in files if not project.native_files.is_vendored(path)]
    pages = (path for path in files if path.suffix in (".md", ".rst"))
    texts = {
        path: _as_shown(follower.text(path) or "")
        for path in sorted(pages, key=_prominence)
        if not path.stem.upper().startswith(("CHANGE", "CONTRIB", "HISTORY"))
    }
    for path, text in texts.items():
        yield from _placed(follower, _in_page(path, text))
    for name, (_, _, line) in follower.console_scripts.items():
        yield Command(name, root, line)
    for path in files:
        if format_of(path) is Format.SHELL:
            yield Command(f"bash {quote(path.relative_to(root).as_posix())}", root, Line(path, 0))
    makefile = root / "Makefile"
    yield from _matching(
        _INDENTED, makefile, re.sub(r"\$\((\w+)\)", r"${\1}", follower.text(makefile) or "")
    )
    for path in sorted(root.glob("*Dockerfile*")):
        for command in _matching(_OF_IMAGE, path, follower.text(path) or ""):
            with suppress(ValueError, TypeError):
                command = command._replace(text=join(json.loads(command.text)))
            yield command
    for path, text in texts.items():
        yield from _placed(follower, _matching(_INLINE, path, text))


def _prominence(page: Path) -> tuple[object, ...]:
    """A command that is translated is cited from the English page."""
    return len(page.parts), page.stem != "README", "en" not in page.parts, page


def _as_shown(page: str) -> str:
    """Each line keeps its number."""
    return _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), page.replace("\r\n", "\n"))


def _in_page(path: Path, text: str) -> Iterator[Command]:
    prose, done = _INDENTED if path.suffix == ".rst" else _SET_OFF, 0
    for block in _FENCED.finditer(text):
        yield from _matching(prose, path, text, done, block.start())
        form = _COMMAND if block[2].lower() in _SHELLS else _AMONG_CODE
        yield from _matching(form, path, text, *block.span(3))
        done = block.end()
    yield from _matching(prose, path, text, done)


def _placed(follower: Follower, commands: Iterable[Command]) -> Iterator[Command]:
    """A page's `cd` holds for the commands after it that have a script there."""
    current = None
    for command in commands:
        if step := _CD.search(command.text):
            parts, bases = Path(step[1]).parts, (current or command.folder, command.folder)
            # The first part may be the name of the clone.
            ways = (base.joinpath(*parts[skip:]) for skip in (0, 1) for base in bases)
            current = next((Path(normpath(way)) for way in ways if way.is_dir()), None)
        starts = follower.starts(command.shell, current) if current and not step else ()
        is_there = current and any(start.program for start in starts)
        yield command._replace(folder=current if current and is_there else _home(follower, command))


def _home(follower: Follower, command: Command) -> Path:
    """A page may take the folder for granted. That is clear if only one has the script."""
    script = _SCRIPT.search(command.text)
    if not script or any(each.program for each in follower.starts(command.shell, command.folder)):
        return command.folder
    parts = Path(script[1]).parts
    match [e for e in follower.files_by_name.get(parts[-1], ()) if e.parts[-len(parts) :] == parts]:
        case [path] if path.parents[len(parts) - 1].is_relative_to(follower.root):
            return path.parents[len(parts) - 1]
    return command.folder


def _matching(pattern: re.Pattern[str], path: Path, text: str, *span: int) -> Iterator[Command]:
    for found in pattern.finditer(text, *span):
        line = re.sub(r"\s*\\+[ \t]*\n\s*(?:> )?", " ", found[1]).strip().removeprefix("> ")
        if line and not (_ONLY_A_FILE.fullmatch(line) or _MENTION.search(line)):
            yield Command(line, path.parent, Line(path, text.count("\n", 0, found.start(1))))
